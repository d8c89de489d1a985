/* Reads ranges, a row each or a column a beacon, and time differences. */
#include "data/run/logs.h"

#include "data/run/bodies.h"
#include "model/kind.h"
#include "model/numeric/scratch.h"

#include <math.h>
#include <string.h>

#define TAG_NAMES "tag tagid tagname mobile mobileid requester requesterid initiator initiatorid fromid from"

enum { TIME, RANGE, BEACON, TAG, X, Y, Z, REFERENCE = X };
static const rcal_field range_fields[] = {
    {"time", RCAL_QUANTITY_TIME, RCAL_TIME_NAMES},
    {"range", RCAL_QUANTITY_LENGTH, RCAL_RANGE_NAMES " distance dist dis rng r d"},
    {"beacon", RCAL_QUANTITY_ID, RCAL_BEACON_NAMES},
    {"tag", RCAL_QUANTITY_ID, TAG_NAMES},
    {"x", RCAL_QUANTITY_LENGTH, RCAL_X_NAMES},
    {"y", RCAL_QUANTITY_LENGTH, RCAL_Y_NAMES},
    {"z", RCAL_QUANTITY_LENGTH, RCAL_Z_NAMES}};
/* The second is the CMU logs': time, robot, beacon, range. */
static const rcal_column_layout range_layouts[] = {
    {3, "time=1,beacon=2,range=3", false}, {4, "time=1,beacon=3,range=4", false}, {0}};

/* Names such as idA and idB do not say which is the reference, so they need a mapping. */
static const rcal_field reference_field = {
    "reference", RCAL_QUANTITY_ID,
    "reference referenceid referencebeacon referenceanchor ref refid refanchor"};
/* For the value of a kind with a reference, where it has more names than its own. */
static const char *const value_names[RCAL_KIND_COUNT] = {
    [RCAL_KIND_DIFFERENCE] = "difference rangedifference distancedifference distancediff diff tdoa"};

/* `row` comes with its kind and value. Its beacon is -1 when it is left out. */
static rcal_status add_row(rcal_records *records, rcal_roster *roster, const char *id, size_t tag_field,
                           rcal_range *row, rcal_rows *rows) {
    int tag = -1;
    int reference = 0;
    row->time = records->values[TIME].number;
    row->line = rcal_table_line(records->table);
    row->beacon = -1;
    RCAL_TRY(rcal_roster_find_tag(roster, records, tag_field, &tag));
    if (tag >= 0 && !rcal_is_distance(row->kind))
        RCAL_TRY(rcal_roster_find(roster, records, records->values[REFERENCE].text, &reference));
    if (tag >= 0 && reference >= 0)
        RCAL_TRY(rcal_roster_find(roster, records, id, &row->beacon));
    if (row->beacon < 0)
        return RCAL_OK;
    if (!rcal_is_distance(row->kind) && reference == row->beacon)
        return rcal_records_fail(records, "beacon '%s' is its own reference; a difference needs two beacons",
                                 roster->run->beacons[reference].id);
    row->tag = (short)tag;
    row->reference = (short)reference;
    return rcal_rows_add(rows, row, row->line, records->source.error);
}

enum { LATEST_SLOTS = 2 * RCAL_MAX_BEACONS };

/* The context holds the latest row of each beacon, reference and tag, hashed. */
static bool is_new_range(void *item, void *last_kept, void *context) {
    (void)last_kept;
    const rcal_range *row = item;
    rcal_range *latest =
        (rcal_range *)context + (row->beacon + 43 * row->reference + 769 * row->tag) % LATEST_SLOTS;
    const bool repeats = latest->line && latest->time == row->time && latest->range == row->range &&
                         latest->beacon == row->beacon && latest->reference == row->reference &&
                         latest->tag == row->tag;
    *latest = *row;
    return !repeats;
}

/* Tidies a file's rows and moves them to the end of `ranges`. */
static rcal_status finish_file(const rcal_records *records, rcal_rows *rows, rcal_rows *ranges) {
    const rcal_source *source = &records->source;
    RCAL_TRY(rcal_rows_finish(rows, records));
    if (!source->verbatim) {
        rcal_range latest[LATEST_SLOTS] = {0};
        const rcal_tally repeats = rcal_rows_filter(rows, is_new_range, latest);
        rcal_tally_warn(&repeats, source, "skipped # repeating the time, beacon and range of another");
    }
    if (!ranges->items) {
        *ranges = *rows;
        *rows = (rcal_rows){0};
    }
    const rcal_range *items = rows->items;
    for (size_t i = 0; i < rows->count; i++)
        RCAL_TRY(rcal_rows_add(ranges, &items[i], items[i].line, source->error));
    return RCAL_OK;
}

static rcal_status take_position(const rcal_records *records, rcal_beacon *beacon) {
    const rcal_value *values = records->values;
    if (isnan(values[X].number) || isnan(values[Y].number))
        return RCAL_OK;
    if (!isnan(beacon->x) && (beacon->x != values[X].number || beacon->y != values[Y].number))
        return rcal_records_fail(records,
                                 "x and y change between the ranges of beacon '%s', so they are not its "
                                 "position; give a file of beacons",
                                 beacon->id);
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

rcal_status rcal_read_ranges(const rcal_source *source, rcal_measurement_kind kind, rcal_roster *roster,
                             rcal_rows *ranges) {
    RCAL_AUTO(rcal_records) records = {0};
    RCAL_AUTO(rcal_rows) rows = {.size = sizeof(rcal_range)};
    const bool is_range = rcal_is_distance(kind);
    const bool has_positions = is_range && !roster->survey && !source->is_run;
    const char *name = rcal_kinds[kind].column;
    const rcal_field fields[] = {range_fields[TIME],
                                 {name, RCAL_QUANTITY_LENGTH, value_names[kind] ? value_names[kind] : name},
                                 range_fields[BEACON],
                                 range_fields[TAG],
                                 reference_field};
    const rcal_text mapping = rcal_format("time=1,beacon=2,reference=3,%s=4", name);
    const rcal_column_layout layouts[] = {{4, mapping.text, false}, {0}};
    RCAL_TRY(rcal_records_open(
        &records, source,
        is_range ? (rcal_schema){range_fields, has_positions ? Z + 1 : TAG + 1, range_layouts}
                 : (rcal_schema){fields, RCAL_COUNT(fields), layouts}));
    if (has_positions && source->y_up)
        rcal_records_turn_y_up(&records, Y);
    if (is_range && !source->is_run && !rcal_records_has(&records, BEACON))
        name_beacon_after_file(&records);
    RCAL_TRY(rcal_records_require(&records, TIME, BEACON));
    if (!is_range)
        RCAL_TRY(rcal_records_require(&records, REFERENCE, REFERENCE));
    RCAL_AUTO(rcal_bodies) tags = {0};
    rcal_status status = RCAL_OK;
    while (rcal_records_next(&records, &status)) {
        rcal_range row = {.range = records.values[RANGE].number, .kind = kind};
        RCAL_TRY(add_row(&records, roster, records.values[BEACON].text, TAG, &row, &rows));
        if (has_positions && row.beacon >= 0)
            RCAL_TRY(take_position(&records, &roster->run->beacons[row.beacon]));
        const rcal_range *first = rows.items;
        if (!source->is_run && first && row.beacon == first->beacon && row.reference == first->reference &&
            row.tag == first->tag)
            RCAL_TRY(rcal_bodies_watch(&tags, &records, row.range, 0));
    }
    RCAL_TRY(status);
    char column[RCAL_ITEM_SIZE];
    char condition[RCAL_ITEM_SIZE];
    /* Only a warning, since a column that marks blocked paths does the same. */
    if (rcal_bodies_describe(&tags, &records, column, condition))
        rcal_notes_add(source->notes, RCAL_NOTE_WARNING,
                       "%s: the ranges jump with %s. If it names tags on one body, map it as tag=COLUMN; if "
                       "different robots, import one, as with --%s-where '%s'",
                       source->path, column, is_range ? "ranges" : rcal_kinds[kind].word, condition);
    return finish_file(&records, &rows, ranges);
}

/* The time, the tag, and a field for each surveyed beacon. */
enum { WIDE_TAG = 1, WIDE_BEACONS };
typedef struct {
    rcal_field fields[WIDE_BEACONS + RCAL_MAX_BEACONS];
    char aliases[RCAL_MAX_BEACONS][12 * RCAL_ID_SIZE];
} wide_schema;

static void describe_wide(const rcal_run *run, wide_schema *schema) {
    static const char *const prefixes[] = {"",  "range",  "distance", "dist", "r",
                                           "d", "anchor", "beacon",   "a"};
    schema->fields[TIME] = range_fields[TIME];
    schema->fields[WIDE_TAG] = range_fields[TAG];
    for (size_t j = 0; j < run->beacon_count; j++) {
        char key[RCAL_ID_SIZE];
        char *aliases = schema->aliases[j];
        rcal_name_key(run->beacons[j].id, key, sizeof key);
        int length = snprintf(aliases, sizeof schema->aliases[j], "%srange", key);
        for (size_t i = 0; i < RCAL_COUNT(prefixes); i++)
            length += snprintf(aliases + length, sizeof schema->aliases[j] - (size_t)length, " %s%s",
                               prefixes[i], key);
        schema->fields[WIDE_BEACONS + j] = (rcal_field){run->beacons[j].id, RCAL_QUANTITY_LENGTH, aliases};
    }
}

static rcal_status check_wide_columns(const rcal_records *records) {
    const rcal_source *source = &records->source;
    size_t found = 0;
    for (size_t field = WIDE_BEACONS; field < records->schema.count; field++)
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
    return found > 0 ? RCAL_OK
                     : rcal_records_fail(records,
                                         "no column is named after a beacon; map them as ID=COLUMN[:UNIT]");
}

static rcal_status add_wide_row(rcal_records *records, rcal_roster *roster, rcal_rows *rows) {
    for (size_t field = WIDE_BEACONS; field < records->schema.count; field++) {
        rcal_value *value = &records->values[field];
        rcal_range row = {.range = value->number};
        if (!isnan(value->number))
            RCAL_TRY(add_row(records, roster, records->schema.fields[field].name, WIDE_TAG, &row, rows));
        else if (rcal_records_has(records, field))
            rcal_tally_add(&value->blanks, rcal_table_line(records->table));
    }
    return RCAL_OK;
}

rcal_status rcal_read_wide_ranges(const rcal_source *source, rcal_roster *roster, rcal_rows *ranges) {
    if (!roster->survey)
        return RCAL_FAIL(source->error, RCAL_BAD_INPUT,
                         "ranges with a column a beacon need a file of beacons");
    RCAL_SCRATCH(wide_schema, schema, 1, source->error);
    describe_wide(roster->run, schema);
    RCAL_AUTO(rcal_records) records = {0};
    RCAL_AUTO(rcal_rows) rows = {.size = sizeof(rcal_range)};
    RCAL_TRY(rcal_records_open(
        &records, source, (rcal_schema){schema->fields, WIDE_BEACONS + roster->run->beacon_count, NULL}));
    RCAL_TRY(rcal_records_require(&records, TIME, TIME));
    RCAL_TRY(check_wide_columns(&records));
    rcal_status status = RCAL_OK;
    while (rcal_records_next(&records, &status))
        RCAL_TRY(add_wide_row(&records, roster, &rows));
    RCAL_TRY(status);
    if (records.rows > 0 && rows.count == 0)
        return RCAL_FAIL(source->error, RCAL_BAD_INPUT, "%s: every range is empty", source->path);
    return finish_file(&records, &rows, ranges);
}
