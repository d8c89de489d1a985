#include "model/calibration.h"

#include "model/calibration_fields.h"
#include "model/noise.h"

#include <math.h>
#include <string.h>

rcal_calibration rcal_calibration_ideal(double sigma) {
    return (rcal_calibration){.noise = {.family = RCAL_FAMILY_NORMAL, .value = {[RCAL_SIGMA] = sigma}},
                              .odometry = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, 0, 0, 0},
                              .motion = {NAN, NAN, NAN, NAN, 0, 0}};
}

static rcal_status check_holder(rcal_holder holder, const void *base, rcal_error *error) {
    rcal_calibration_field fields[RCAL_MOST_FIELDS];
    const size_t count = rcal_calibration_fields(holder, fields);
    for (const rcal_calibration_field *field = fields; field < fields + count; field++) {
        const double value = rcal_field_value(base, field);
        if (!(value >= field->low && value <= field->high) && !(field->may_be_unknown && isnan(value)))
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s%s is %g, outside %g to %g",
                             holder == RCAL_HOLDER_BEACON ? "a beacon's " : "", field->key, value, field->low,
                             field->high);
    }
    return RCAL_OK;
}

rcal_status rcal_calibration_validate(const rcal_calibration *calibration, rcal_error *error) {
    const rcal_calibration *c = calibration;
    if ((unsigned)c->noise.family >= RCAL_FAMILY_COUNT)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the noise family is unknown");
    const rcal_parameter_id invalid = rcal_noise_find_invalid(&c->noise);
    if (invalid != RCAL_NOISE_PARAMETERS)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s cannot be %g", rcal_parameter_at(invalid)->name,
                         c->noise.value[invalid]);
    if (c->tag_count > RCAL_MAX_TAGS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "more tags than the limit of %d", RCAL_MAX_TAGS);
    RCAL_TRY(check_holder(RCAL_HOLDER_CALIBRATION, c, error));
    if (c->max_distance < c->min_distance)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "max_distance is %g, below min_distance", c->max_distance);
    for (size_t j = 0; j < c->beacon_count; j++)
        RCAL_TRY(check_holder(RCAL_HOLDER_BEACON, &c->beacons[j], error));
    for (size_t t = 0; t < c->tag_count; t++)
        RCAL_TRY(check_holder(RCAL_HOLDER_TAG, &c->tags[t].mean, error));
    return RCAL_OK;
}

const rcal_beacon_calibration *rcal_calibration_beacon(const rcal_calibration *calibration, const char *id) {
    for (size_t j = 0; j < calibration->beacon_count; j++)
        if (strncmp(calibration->beacons[j].id, id, RCAL_ID_SIZE) == 0)
            return &calibration->beacons[j];
    return &calibration->unseen;
}
