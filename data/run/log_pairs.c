/* Reads ranges taken at tape-measured distances, or between beacons. */
#include "data/run/logs.h"

#include <math.h>

enum { DISTANCE, RANGE, BEACON, FROM, LINK };
static const rcal_field fields[] = {
    {"distance", RCAL_QUANTITY_LENGTH,
     "truedistance distance truerange truth groundtruth true actual reference tape dist d"},
    {"range", RCAL_QUANTITY_LENGTH, RCAL_RANGE_NAMES " rng r"},
    {"beacon", RCAL_QUANTITY_ID, "to toid " RCAL_BEACON_NAMES},
    {"from", RCAL_QUANTITY_ID, "from fromid"},
    {"link", RCAL_QUANTITY_ID, "link linkid placement"}};
static const rcal_column_layout layouts[] = {{2, "distance=1,range=2", false}, {1, "range=1", false}, {0}};

/* The id of a static run's radio when the file gives none. */
static const char unnamed[] = "0";

/* A radio's own log calls its reading "distance", and has no column for the true one. */
static void take_distance_from(const rcal_placement *placement, rcal_records *records) {
    rcal_binding *distance = &records->bindings[DISTANCE];
    if (isnan(placement->distance) || distance->mapped ||
        (rcal_records_has(records, DISTANCE) && rcal_records_has(records, RANGE)))
        return;
    if (!rcal_records_has(records, RANGE))
        records->bindings[RANGE] = *distance;
    *distance = (rcal_binding){.origin = RCAL_CONSTANT};
    records->values[DISTANCE].number = placement->distance;
    rcal_notes_add(records->source.notes, RCAL_NOTE_FINDING, "%s: the distance is taken to be %g m",
                   records->source.path, placement->distance);
}

static bool is_one_placement(const rcal_records *records) {
    return records->bindings[DISTANCE].origin == RCAL_CONSTANT;
}

static rcal_status find_link(const rcal_records *records, json_t *links, rcal_placement *placement,
                             int *link) {
    const char *name = records->values[LINK].text;
    const json_t *known = json_object_get(links, name);
    if (!*name && !is_one_placement(records))
        *link = -1;
    else if (known)
        *link = (int)json_integer_value(known);
    else if (json_object_set_new_nocheck(links, name, json_integer(*link = placement->links++)) != 0)
        return RCAL_OUT_OF_MEMORY(records->source.error);
    return RCAL_OK;
}

/* NaN unless both are surveyed. */
static double surveyed_distance(const rcal_run *survey, const char *from, const char *to) {
    const int i = rcal_run_find_beacon(survey, from);
    const int j = rcal_run_find_beacon(survey, to);
    if (i < 0 || j < 0)
        return NAN;
    return rcal_beacon_distance(&survey->beacons[i], &survey->beacons[j]);
}

static rcal_status add_pair(rcal_records *records, json_t *links, rcal_placement *placement,
                            rcal_roster *roster, rcal_rows *pairs) {
    rcal_value *values = records->values;
    if (values[DISTANCE].number < 0)
        return rcal_records_fail(records, "the distance is negative");
    /* Once a row has named its radio, one that does not has no place, unless the file is one placement. */
    values[BEACON].required |= *values[BEACON].text && !is_one_placement(records);
    rcal_pair pair = {.distance = hypot(values[DISTANCE].number, placement->rise),
                      .range = values[RANGE].number,
                      .has_from = *values[FROM].text};
    if (isnan(pair.distance) && placement->survey)
        pair.distance = surveyed_distance(placement->survey, values[FROM].text, values[BEACON].text);
    if (!isfinite(pair.distance) && (placement->survey || !pair.has_from || isinf(pair.distance))) {
        rcal_tally_add(&values[DISTANCE].blanks, rcal_table_line(records->table));
        return RCAL_OK;
    }
    RCAL_TRY(rcal_roster_find(roster, records, *values[BEACON].text ? values[BEACON].text : unnamed,
                              &pair.beacon));
    if (pair.has_from && pair.beacon >= 0)
        RCAL_TRY(rcal_roster_find(roster, records, values[FROM].text, &pair.from));
    if (pair.beacon < 0 || pair.from < 0)
        return RCAL_OK;
    if (pair.has_from && pair.from == pair.beacon)
        return rcal_records_fail(records, "from and to are both '%s'; a range needs two radios",
                                 roster->run->beacons[pair.from].id);
    RCAL_TRY(find_link(records, links, placement, &pair.link));
    return rcal_rows_add(pairs, &pair, rcal_table_line(records->table), records->source.error);
}

/* When nine rows in ten of a placement name one radio, the other ids were garbled on the serial line. */
static void repair_ids(const rcal_source *source, const rcal_run *run, rcal_rows *rows, size_t first) {
    rcal_pair *pairs = rows->items;
    size_t counts[RCAL_MAX_BEACONS] = {0};
    int usual = 0;
    for (size_t i = first; i < rows->count; i++)
        if (++counts[pairs[i].beacon] > counts[usual])
            usual = pairs[i].beacon;
    rcal_tally garbled = {0};
    for (size_t i = first; 10 * counts[usual] >= 9 * (rows->count - first) && i < rows->count; i++) {
        if (pairs[i].beacon != usual)
            rcal_tally_add(&garbled, rows->lines[i]);
        pairs[i].beacon = usual;
    }
    rcal_tally_warn(&garbled, source, "took # with another id for the file's usual beacon, '%s'",
                    run->beacons[usual].id);
}

rcal_status rcal_read_pairs(const rcal_source *source, rcal_placement *placement, rcal_roster *roster,
                            rcal_rows *pairs) {
    RCAL_AUTO(rcal_records) records = {0};
    RCAL_TRY(rcal_records_open(&records, source, (rcal_schema){fields, RCAL_COUNT(fields), layouts}));
    const bool has_both_ends = rcal_records_has(&records, FROM) && rcal_records_has(&records, BEACON);
    const bool is_taped = rcal_records_has(&records, DISTANCE) && rcal_records_has(&records, BEACON);
    if (placement->beside_ranges && !has_both_ends && !is_taped) {
        rcal_notes_add(source->notes, RCAL_NOTE_WARNING,
                       "%s is ignored: beside a run's ranges, pairs need the columns from and to, or beacon "
                       "and distance",
                       source->path);
        return RCAL_OK;
    }
    take_distance_from(placement, &records);
    /* An import may be adding ranges between beacons to a run. */
    const bool needs_distance =
        !has_both_ends || (source->is_run && !placement->beside_ranges && !placement->survey);
    RCAL_TRY(rcal_records_require(&records, needs_distance ? DISTANCE : RANGE,
                                  placement->beside_ranges && has_both_ends ? FROM
                                  : has_both_ends                           ? BEACON
                                                                            : RANGE));
    const size_t first = pairs->count;
    json_auto_t *links = json_object();
    rcal_status status = RCAL_OK;
    while (rcal_records_next(&records, &status))
        RCAL_TRY(add_pair(&records, links, placement, roster, pairs));
    RCAL_TRY(status);
    if (pairs->count == first && !placement->beside_ranges)
        records.rows = 0;
    if (pairs->count > first && is_one_placement(&records) && !has_both_ends)
        repair_ids(source, roster->run, pairs, first);
    return rcal_records_report(&records);
}
