/* Reads the survey of the beacons. */
#include "data/run/logs_private.h"

#include <math.h>

enum { BEACON, X, Y, Z };
static const rcal_field fields[] = {RCAL_BEACON_FIELD, RCAL_X_FIELD, RCAL_Y_FIELD, RCAL_Z_FIELD};
static const rcal_layout layouts[] = {
    {3, "beacon=1,x=2,y=3", false}, {4, "beacon=1,x=2,y=3,z=4", false}, {0}};

static bool is_same(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

static rcal_status add_beacon(const rcal_records *records, rcal_roster *roster) {
    const rcal_source *source = &records->source;
    const rcal_value *values = records->values;
    const int line = rcal_table_line(records->table);
    const size_t known = roster->run->beacon_count;
    int index = 0;
    const rcal_status status = rcal_roster_find(roster, records, values[BEACON].text, &index);
    if (status != RCAL_OK)
        return status;
    rcal_beacon *beacon = &roster->run->beacons[index];
    if (isnan(values[X].number) != isnan(values[Y].number))
        return RCAL_FAIL(
            source->error, RCAL_BAD_INPUT,
            "%s:%d: beacon '%s' has only one of x and y; give both, or neither if it is unsurveyed",
            source->path, line, beacon->id);
    if ((size_t)index < known &&
        !(is_same(beacon->x, values[X].number) && is_same(beacon->y, values[Y].number) &&
          is_same(beacon->z, values[Z].number)))
        return RCAL_FAIL(source->error, RCAL_BAD_INPUT,
                         "%s:%d: beacon '%s' is listed twice, at different places", source->path, line,
                         beacon->id);
    beacon->x = values[X].number;
    beacon->y = values[Y].number;
    beacon->z = values[Z].number;
    return RCAL_OK;
}

rcal_status rcal_read_beacons(const rcal_source *source, rcal_roster *roster) {
    rcal_records records;
    rcal_status status =
        rcal_records_open(&records, source, (rcal_schema){fields, RCAL_COUNT(fields), layouts});
    if (status == RCAL_OK)
        status = rcal_records_require(&records, BEACON, Y);
    if (status == RCAL_OK)
        records.values[X].required = records.values[Y].required = false;
    rcal_tally without_z = {0};
    while (rcal_records_next(&records, &status)) {
        status = add_beacon(&records, roster);
        if (isnan(records.values[Z].number) && !isnan(records.values[X].number))
            rcal_tally_add(&without_z, rcal_table_line(records.table));
    }
    bool some_have_z = false;
    for (size_t j = 0; j < roster->run->beacon_count; j++)
        some_have_z |= !isnan(roster->run->beacons[j].z);
    if (some_have_z)
        rcal_tally_report(&without_z, source->path, "kept", "where z is empty or not finite",
                          RCAL_NOTE_WARNING, source->notes);
    roster->survey = source->path;
    return rcal_records_close(&records, status);
}
