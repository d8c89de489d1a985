#include "model/calibration.h"

#include <math.h>
#include <string.h>

rcal_calibration rcal_calibration_ideal(double sigma) {
    return (rcal_calibration){.noise = {.family = RCAL_FAMILY_NORMAL, .value = {[RCAL_SIGMA] = sigma}},
                              .odometry = {NAN, NAN, NAN, NAN, NAN, NAN, NAN},
                              .motion = {NAN, NAN, NAN, NAN}};
}

typedef struct {
    const char *name;
    double value, low, high;
    bool may_be_unknown;
} bounded;

static rcal_status check_bounds(const bounded *fields, size_t count, rcal_error *error) {
    for (const bounded *field = fields; field < fields + count; field++) {
        const bool inside = field->value >= field->low && field->value <= field->high;
        if (!inside && !(field->may_be_unknown && isnan(field->value)))
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s is %g, outside %g to %g", field->name, field->value,
                             field->low, field->high);
    }
    return RCAL_OK;
}

/* Past any radio's reach, yet small enough to square in single precision. */
static const double far = 1e8;

static rcal_status check_beacon(const rcal_beacon_calibration *beacon, rcal_error *error) {
    const bounded fields[] = {{"a beacon's offset", beacon->offset, -far, far, false},
                              {"a beacon's offset_sd", beacon->offset_sd, 0, far, false},
                              {"a beacon's height", beacon->height, -far, far, false}};
    return check_bounds(fields, RCAL_COUNT(fields), error);
}

rcal_status rcal_calibration_validate(const rcal_calibration *calibration, rcal_error *error) {
    const rcal_calibration *c = calibration;
    if ((unsigned)c->noise.family >= RCAL_FAMILY_COUNT)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the noise family is unknown");
    const rcal_noise_parameter invalid = rcal_noise_find_invalid(&c->noise);
    if (invalid != RCAL_NOISE_PARAMETERS)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s cannot be %g", rcal_noise_parameter_name(invalid),
                         c->noise.value[invalid]);
    const bounded fields[] = {{"kappa", c->mean.kappa, -0.99, 100, false},
                              {"curve", c->mean.curve, -far, far, false},
                              {"time_offset", c->mean.time_offset, -1e6, 1e6, false},
                              {"lever_x", c->mean.lever_x, -far, far, false},
                              {"lever_y", c->mean.lever_y, -far, far, false},
                              {"tag_height", c->mean.tag_height, -far, far, false},
                              {"the correlation's share", c->correlation.share, 0, 1, false},
                              {"the correlation's time", c->correlation.time, 0, 1e9, false},
                              {"kappa_sd", c->kappa_sd, 0, 100, false},
                              {"pivot_distance", c->pivot_distance, 0, far, false},
                              {"min_distance", c->min_distance, 0, far, false},
                              {"max_distance", c->max_distance, c->min_distance, far, false},
                              {"offset_drift", c->offset_drift, 0, far, false},
                              {"s", c->odometry.s, -1e4, 1e4, true},
                              {"alpha", c->odometry.alpha, -2 * RCAL_PI, 2 * RCAL_PI, true},
                              {"sig0", c->odometry.sig0, 0, far, true},
                              {"sig1", c->odometry.sig1, 0, far, true},
                              {"turn_gain", c->odometry.turn_gain, -1e4, 1e4, true},
                              {"gyro_bias", c->odometry.gyro_bias, -100, 100, true},
                              {"heading_noise", c->odometry.heading_noise, 0, 100, true},
                              {"acceleration_noise", c->motion.acceleration_noise, 0, far, true},
                              {"speed", c->motion.speed, 0, far, true},
                              {"height", c->motion.height, -far, far, true},
                              {"height_sd", c->motion.height_sd, 0, far, true}};
    rcal_status status = check_bounds(fields, RCAL_COUNT(fields), error);
    if (status == RCAL_OK)
        status = check_beacon(&c->unseen, error);
    for (size_t j = 0; status == RCAL_OK && j < c->beacon_count; j++)
        status = check_beacon(&c->beacons[j], error);
    return status;
}

const rcal_beacon_calibration *rcal_calibration_beacon(const rcal_calibration *calibration, const char *id) {
    for (size_t j = 0; j < calibration->beacon_count; j++)
        if (strncmp(calibration->beacons[j].id, id, RCAL_ID_SIZE) == 0)
            return &calibration->beacons[j];
    return &calibration->unseen;
}

double rcal_calibration_rise(const rcal_calibration *calibration, const rcal_beacon *beacon) {
    if (isnan(beacon->z))
        return hypot(calibration->mean.tag_height, rcal_calibration_beacon(calibration, beacon->id)->height);
    const double floor_height = isnan(calibration->motion.height) ? 0 : calibration->motion.height;
    return floor_height + calibration->mean.tag_height - beacon->z;
}
