/* Reads ranges: a row each, or a column a beacon. */
#include "data/run/logs_private.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TIME, RANGE, BEACON, X, Y, Z };
static const rcal_field fields[] = {
    RCAL_TIME_FIELD,   {"range", RCAL_QUANTITY_LENGTH, RCAL_RANGE_ALIASES " distance dist rng r d"},
    RCAL_BEACON_FIELD, RCAL_X_FIELD,
    RCAL_Y_FIELD,      RCAL_Z_FIELD};
/* The second is the CMU logs': time, robot, beacon, range. */
static const rcal_layout layouts[] = {
    {3, "time=1,beacon=2,range=3", false}, {4, "time=1,beacon=3,range=4", false}, {0}};

static rcal_status add_range(const rcal_records *records, rcal_roster *roster, const char *id, double range,
                             rcal_rows *rows) {
    rcal_range row = {records->values[TIME].number, range, 0, rcal_table_line(records->table)};
    const rcal_status status = rcal_roster_find(roster, records, id, &row.beacon);
    return status == RCAL_OK ? rcal_rows_add(rows, &row, row.line, records->source.error) : status;
}

static bool is_new_range(void *item, void *last_kept, void *context) {
    (void)last_kept;
    const rcal_range *range = item;
    rcal_range *previous = (rcal_range *)context + range->beacon;
    const bool repeats = previous->line && previous->time == range->time && previous->range == range->range;
    *previous = *range;
    return !repeats;
}

/* Closes a file, tidies its rows and moves them to the end of `ranges`. */
static rcal_status finish_file(rcal_records *records, rcal_status status, rcal_rows *rows,
                               rcal_rows *ranges) {
    const rcal_source source = records->source;
    status = rcal_records_close(records, status);
    if (status == RCAL_OK)
        status = rcal_rows_put_in_order(rows, &source);
    if (status == RCAL_OK) {
        rcal_range previous[RCAL_MAX_BEACONS] = {0};
        const rcal_tally repeats = rcal_rows_filter(rows, is_new_range, previous);
        rcal_tally_report(&repeats, source.path, "skipped", "repeating the time, beacon and range of another",
                          RCAL_NOTE_WARNING, source.notes);
    }
    if (!ranges->items) {
        *ranges = *rows;
        return status;
    }
    size_t count = 0;
    rcal_range *items = rcal_rows_release(rows, &count);
    for (size_t i = 0; status == RCAL_OK && i < count; i++)
        status = rcal_rows_add(ranges, &items[i], items[i].line, source.error);
    free(items);
    return status;
}

static rcal_status take_position(const rcal_records *records, rcal_beacon *beacon) {
    const rcal_value *values = records->values;
    if (isnan(values[X].number) || isnan(values[Y].number))
        return RCAL_OK;
    if (!isnan(beacon->x) && (beacon->x != values[X].number || beacon->y != values[Y].number))
        return RCAL_FAIL(
            records->source.error, RCAL_BAD_INPUT,
            "%s:%d: x and y change between the ranges of beacon '%s', so they are not its position; "
            "give a file of beacons",
            records->source.path, rcal_table_line(records->table), beacon->id);
    beacon->x = values[X].number;
    beacon->y = values[Y].number;
    beacon->z = values[Z].number;
    return RCAL_OK;
}

static void name_beacon_after_file(rcal_records *records) {
    rcal_binding *binding = &records->bindings[BEACON];
    const char *name = basename(records->source.path);
    const char *extension = strrchr(name, '.');
    binding->origin = RCAL_CONSTANT;
    snprintf(binding->constant, sizeof binding->constant, "%.*s",
             (int)(extension ? (size_t)(extension - name) : strlen(name)), name);
    rcal_notes_add(records->source.notes, RCAL_NOTE_WARNING,
                   "%s has no beacon column, so its ranges are taken to be from beacon '%s'",
                   records->source.path, binding->constant);
}

rcal_status rcal_read_ranges(const rcal_source *source, rcal_roster *roster, rcal_rows *ranges) {
    rcal_records records;
    rcal_rows rows = {.size = sizeof(rcal_range)};
    const size_t count = roster->survey ? BEACON + 1 : RCAL_COUNT(fields);
    rcal_status status = rcal_records_open(&records, source, (rcal_schema){fields, count, layouts});
    if (status == RCAL_OK && source->may_guess && !rcal_records_has(&records, BEACON))
        name_beacon_after_file(&records);
    if (status == RCAL_OK)
        status = rcal_records_require(&records, TIME, BEACON);
    while (rcal_records_next(&records, &status)) {
        status =
            add_range(&records, roster, records.values[BEACON].text, records.values[RANGE].number, &rows);
        if (status == RCAL_OK && !roster->survey) {
            const rcal_range *added = (const rcal_range *)rows.items + rows.count - 1;
            status = take_position(&records, &roster->run->beacons[added->beacon]);
        }
    }
    return finish_file(&records, status, &rows, ranges);
}

/* The time, and a field for each surveyed beacon. */
typedef struct {
    rcal_field fields[1 + RCAL_MAX_BEACONS];
    char aliases[RCAL_MAX_BEACONS][12 * RCAL_ID_SIZE];
} wide_schema;

static void describe_wide(const rcal_run *run, wide_schema *schema) {
    static const char *const prefixes[] = {"",  "range",  "distance", "dist", "r",
                                           "d", "anchor", "beacon",   "a"};
    schema->fields[TIME] = fields[TIME];
    for (size_t j = 0; j < run->beacon_count; j++) {
        char key[RCAL_ID_SIZE];
        char *aliases = schema->aliases[j];
        rcal_name_key(run->beacons[j].id, key, sizeof key);
        int length = snprintf(aliases, sizeof schema->aliases[j], "%srange", key);
        for (size_t i = 0; i < RCAL_COUNT(prefixes); i++)
            length += snprintf(aliases + length, sizeof schema->aliases[j] - (size_t)length, " %s%s",
                               prefixes[i], key);
        schema->fields[1 + j] = (rcal_field){run->beacons[j].id, RCAL_QUANTITY_LENGTH, aliases};
    }
}

static rcal_status check_wide_columns(const rcal_records *records) {
    const rcal_source *source = &records->source;
    size_t found = 0;
    for (size_t field = 1; field < records->schema.count; field++)
        if (rcal_records_has(records, field))
            found++;
        else
            rcal_notes_add(source->notes, RCAL_NOTE_WARNING, "%s has no column for beacon '%s'", source->path,
                           records->schema.fields[field].name);
    for (size_t column = 0; found > 0 && column < rcal_table_columns(records->table); column++)
        if (!rcal_column_is_bound(records->bindings, records->schema.count, column))
            rcal_notes_add(source->notes, RCAL_NOTE_WARNING,
                           "%s: ignored column %zu (%.60s), which names no beacon", source->path, column + 1,
                           rcal_table_name(records->table, column));
    if (found > 0)
        return RCAL_OK;
    return RCAL_FAIL(source->error, RCAL_BAD_INPUT,
                     "%s:%d: no column is named after a beacon; map them as ID=COLUMN[:UNIT]", source->path,
                     rcal_table_line(records->table));
}

static rcal_status add_wide_row(rcal_records *records, rcal_roster *roster, rcal_rows *rows) {
    rcal_status status = RCAL_OK;
    for (size_t field = 1; status == RCAL_OK && field < records->schema.count; field++) {
        rcal_value *value = &records->values[field];
        if (!isnan(value->number))
            status = add_range(records, roster, records->schema.fields[field].name, value->number, rows);
        else if (rcal_records_has(records, field))
            rcal_tally_add(&value->blanks, rcal_table_line(records->table));
    }
    return status;
}

rcal_status rcal_read_wide_ranges(const rcal_source *source, rcal_roster *roster, rcal_rows *ranges) {
    if (!roster->survey)
        return RCAL_FAIL(source->error, RCAL_BAD_INPUT,
                         "ranges with a column a beacon need a file of beacons");
    wide_schema *schema = malloc(sizeof *schema);
    if (!schema)
        return RCAL_OUT_OF_MEMORY(source->error);
    describe_wide(roster->run, schema);
    rcal_records records;
    rcal_rows rows = {.size = sizeof(rcal_range)};
    rcal_status status = rcal_records_open(
        &records, source, (rcal_schema){schema->fields, 1 + roster->run->beacon_count, NULL});
    if (status == RCAL_OK)
        status = rcal_records_require(&records, TIME, TIME);
    if (status == RCAL_OK)
        status = check_wide_columns(&records);
    while (rcal_records_next(&records, &status))
        status = add_wide_row(&records, roster, &rows);
    if (status == RCAL_OK && records.rows > 0 && rows.count == 0)
        status = RCAL_FAIL(source->error, RCAL_BAD_INPUT, "%s: every range is empty", source->path);
    status = finish_file(&records, status, &rows, ranges);
    free(schema);
    return status;
}
