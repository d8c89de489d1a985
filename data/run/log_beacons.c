/* Reads the survey of the beacons. */
#include "data/run/logs.h"

#include <math.h>

enum { BEACON, X, Y, Z, SD };
static const rcal_field fields[] = {{"beacon", RCAL_QUANTITY_ID, RCAL_BEACON_NAMES},
                                    {"x", RCAL_QUANTITY_LENGTH, RCAL_X_NAMES},
                                    {"y", RCAL_QUANTITY_LENGTH, RCAL_Y_NAMES},
                                    {"z", RCAL_QUANTITY_LENGTH, RCAL_Z_NAMES},
                                    {"sd", RCAL_QUANTITY_LENGTH, "sd"},
                                    {"sd_x", RCAL_QUANTITY_LENGTH, "sdx"},
                                    {"sd_y", RCAL_QUANTITY_LENGTH, "sdy"}};
static const rcal_column_layout layouts[] = {
    {3, "beacon=1,x=2,y=3", false}, {4, "beacon=1,x=2,y=3,z=4", false}, {0}};

static bool is_same(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

static rcal_status add_beacon(rcal_records *records, rcal_roster *roster) {
    const rcal_value *values = records->values;
    const size_t known = roster->run->beacon_count;
    char key[2];
    rcal_name_key(values[BEACON].text, key, sizeof key);
    if (!*key && isnan(values[X].number) && isnan(values[Y].number)) { /* a rule or a fence */
        rcal_tally_add(&records->values[BEACON].blanks, rcal_table_line(records->table));
        return RCAL_OK;
    }
    int index = 0;
    RCAL_TRY(rcal_roster_find(roster, records, values[BEACON].text, &index));
    if (index < 0)
        return RCAL_OK;
    rcal_beacon *beacon = &roster->run->beacons[index];
    if (isnan(values[X].number) != isnan(values[Y].number))
        return rcal_records_fail(
            records, "beacon '%s' has only one of x and y; give both, or neither if it is unsurveyed",
            beacon->id);
    if ((size_t)index < known &&
        !(is_same(beacon->x, values[X].number) && is_same(beacon->y, values[Y].number) &&
          is_same(beacon->z, values[Z].number)))
        return rcal_records_fail(records, "beacon '%s' is listed twice, at different places", beacon->id);
    beacon->x = values[X].number;
    beacon->y = values[Y].number;
    beacon->z = values[Z].number;
    return isnan(beacon->x) ? RCAL_OK : rcal_position_sd(records, SD, &roster->sds[index]);
}

rcal_status rcal_read_beacons(const rcal_source *source, rcal_roster *roster) {
    RCAL_AUTO(rcal_records) records = {0};
    RCAL_TRY(rcal_records_open(&records, source, (rcal_schema){fields, RCAL_COUNT(fields), layouts}));
    if (source->y_up)
        rcal_records_turn_y_up(&records, Y);
    RCAL_TRY(rcal_records_require(&records, BEACON, Y));
    records.values[X].required = records.values[Y].required = false;
    rcal_tally without_z = {0};
    bool some_have_z = false;
    rcal_status status = RCAL_OK;
    while (rcal_records_next(&records, &status)) {
        RCAL_TRY(add_beacon(&records, roster));
        some_have_z |= !isnan(records.values[Z].number);
        if (isnan(records.values[Z].number) && !isnan(records.values[X].number))
            rcal_tally_add(&without_z, rcal_table_line(records.table));
    }
    RCAL_TRY(status);
    if (some_have_z)
        rcal_tally_warn(&without_z, source, "kept # where z is empty or not finite");
    rcal_roster_close_survey(roster, source->path);
    return rcal_records_report(&records);
}
