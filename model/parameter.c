#include "model/parameter.h"

#include "model/calibration.h"

#include <string.h>

/* clang-format off */
#define IN(member) {#member, offsetof(rcal_calibration, member)}
#define IN_NOISE(id) {"noise.value", offsetof(rcal_calibration, noise.value[id])}
#define NOWHERE {NULL, 0}
#define NORMAL(mean, sd) {RCAL_PRIOR_NORMAL, mean, sd}
#define HALF_NORMAL(sd) {RCAL_PRIOR_HALF_NORMAL, sd, 0}
#define GAMMA(shape, rate) {RCAL_PRIOR_GAMMA, shape, rate}
#define LOGNORMAL(mean, sd) {RCAL_PRIOR_LOGNORMAL, mean, sd}
#define BETA(a, b) {RCAL_PRIOR_BETA, a, b}
/* About the survey, which is usually good to centimetres and sometimes wrong by metres. */
#define SURVEY {RCAL_PRIOR_CAUCHY, 0, 0.05}
#define FAR RCAL_FAR

static const rcal_parameter table[RCAL_PARAMETER_COUNT] = {
    [RCAL_SIGMA] = {"sigma", "m", "noise", 0,
        HALF_NORMAL(1), RCAL_SCOPE_RADIO, RCAL_ONCE, IN_NOISE(RCAL_SIGMA), NOWHERE, 1e-12, FAR, 0},
    [RCAL_PI_NLOS] = {"pi_nlos", "", "share of delayed ranges", 0,
        BETA(1, 9), RCAL_SCOPE_SITE, RCAL_ONCE, IN_NOISE(RCAL_PI_NLOS), NOWHERE, 0, 1, 0},
    [RCAL_TAU] = {"tau", "m", "mean delay", 0,
        GAMMA(2, 1), RCAL_SCOPE_SITE, RCAL_ONCE, IN_NOISE(RCAL_TAU), NOWHERE, 1e-12, FAR, 0},
    [RCAL_NU] = {"nu", "", "degrees of freedom", 0,
        GAMMA(2, 0.1), RCAL_SCOPE_RADIO, RCAL_ONCE, IN_NOISE(RCAL_NU), NOWHERE, 1e-2, 1e6, 0},
    [RCAL_PI_OUTLIER] = {"pi_outlier", "", "share of outliers", RCAL_TERM_OUTLIERS,
        BETA(1, 19), RCAL_SCOPE_RADIO, RCAL_ONCE, IN_NOISE(RCAL_PI_OUTLIER), NOWHERE, 0, 1, 0},
    [RCAL_OUTLIER_SCALE] = {"outlier_scale", "m", "size of outliers", RCAL_TERM_OUTLIERS,
        LOGNORMAL(1, 1.5), RCAL_SCOPE_RADIO, RCAL_ONCE, IN_NOISE(RCAL_OUTLIER_SCALE), NOWHERE, 1e-12, FAR, 0},
    [RCAL_NOISE_GROWTH] = {"noise_growth", "1/m", "growth of the noise", RCAL_TERM_GROWTH,
        HALF_NORMAL(0.5), RCAL_SCOPE_RADIO, RCAL_ONCE, IN_NOISE(RCAL_NOISE_GROWTH), NOWHERE, 0, 1e6, 0},

    [RCAL_KAPPA] = {"kappa", "", "scale error", RCAL_TERM_SCALE,
        NORMAL(0, 0.1), RCAL_SCOPE_RADIO, RCAL_ONCE, IN(mean.kappa), IN(kappa_sd), -0.99, 100, 0.03},
    [RCAL_CURVE] = {"curve", "m", "bend of the bias", RCAL_TERM_CURVE,
        NORMAL(0, 0.5), RCAL_SCOPE_RADIO, RCAL_ONCE, IN(mean.curve), IN(mean.curve_sd), -FAR, FAR, 0},
    [RCAL_TIME_OFFSET] = {"time_offset", "s", "lag", RCAL_TERM_LAG,
        NORMAL(0, 1), RCAL_SCOPE_RUN, RCAL_EACH_RUN, IN(mean.time_offset), IN(mean.time_offset_sd),
        -1e6, 1e6, 0.15},
    [RCAL_CLOCK_DRIFT] = {"clock_drift", "s/s", "drift of the ranges' clock", RCAL_TERM_DRIFT,
        NORMAL(0, 1e-3), RCAL_SCOPE_RUN, RCAL_EACH_RUN, NOWHERE, NOWHERE, -1, 1, 0},
    [RCAL_LEVER_X] = {"lever_x", "m", "tag's place ahead of the centre", RCAL_TERM_LEVER,
        NORMAL(0, 0.5), RCAL_SCOPE_ROBOT, RCAL_EACH_TAG, IN(mean.lever_x), IN(mean.lever_x_sd), -FAR, FAR, 0.15},
    [RCAL_LEVER_Y] = {"lever_y", "m", "tag's place left of the centre", RCAL_TERM_LEVER,
        NORMAL(0, 0.5), RCAL_SCOPE_ROBOT, RCAL_EACH_TAG, IN(mean.lever_y), IN(mean.lever_y_sd), -FAR, FAR, 0.15},
    [RCAL_LEVER_Z] = {"lever_z", "m", "tag's place above the centre", RCAL_TERM_LEVER,
        NORMAL(0, 0.5), RCAL_SCOPE_ROBOT, RCAL_EACH_TAG, IN(mean.lever_z), IN(mean.lever_z_sd), -FAR, FAR, 0},
    [RCAL_TAG_HEIGHT] = {"tag_rise", "m", "tag above its stated height", RCAL_TERM_RISE,
        NORMAL(0, 1), RCAL_SCOPE_ROBOT, RCAL_ONCE, IN(mean.tag_height), IN(mean.tag_height_sd), -FAR, FAR, 0.2},
    [RCAL_TAG_OFFSET] = {"tag_offset", "m", "offset of the tag", 0,
        NORMAL(0, 1), RCAL_SCOPE_RADIO, RCAL_EACH_TAG, IN(mean.tag_offset), IN(mean.tag_offset_sd), -FAR, FAR, 0},
    [RCAL_BEARING_COS] = {"bearing_cos", "m", "bias fore and aft", RCAL_TERM_BEARING,
        NORMAL(0, 0.1), RCAL_SCOPE_ROBOT, RCAL_EACH_TAG, IN(mean.bearing_cos), IN(mean.bearing_cos_sd),
        -FAR, FAR, 0},
    [RCAL_BEARING_SIN] = {"bearing_sin", "m", "bias on the diagonals", RCAL_TERM_BEARING,
        NORMAL(0, 0.1), RCAL_SCOPE_ROBOT, RCAL_EACH_TAG, IN(mean.bearing_sin), IN(mean.bearing_sin_sd),
        -FAR, FAR, 0},
    [RCAL_CREEP] = {"creep", "m/s", "creep of the offsets", RCAL_TERM_CREEP,
        NORMAL(0, 1e-3), RCAL_SCOPE_RUN, RCAL_EACH_RUN, NOWHERE, NOWHERE, -FAR, FAR, 0},
    [RCAL_BETA] = {"beta", "m", "offset", 0,
        NORMAL(0, 1), RCAL_SCOPE_RADIO, RCAL_EACH_BEACON, IN(unseen.offset), IN(unseen.offset_sd), -FAR, FAR, 0.3},
    [RCAL_HEIGHT] = {"height", "m", "height between tag and beacon", RCAL_TERM_HEIGHTS,
        HALF_NORMAL(3), RCAL_SCOPE_SITE, RCAL_EACH_BEACON, IN(unseen.height), NOWHERE, -FAR, FAR, 0.5},
    [RCAL_BEACON_X] = {"beacon_x", "m", "beacon's x", RCAL_TERM_SURVEY,
        SURVEY, RCAL_SCOPE_SITE, RCAL_EACH_BEACON, IN(unseen.x), IN(unseen.x_sd), -1e15, 1e15, 0.03},
    [RCAL_BEACON_Y] = {"beacon_y", "m", "beacon's y", RCAL_TERM_SURVEY,
        SURVEY, RCAL_SCOPE_SITE, RCAL_EACH_BEACON, IN(unseen.y), IN(unseen.y_sd), -1e15, 1e15, 0.03},
    [RCAL_BEACON_Z] = {"beacon_z", "m", "beacon's z", RCAL_TERM_SURVEY,
        SURVEY, RCAL_SCOPE_SITE, RCAL_EACH_BEACON, IN(unseen.z), IN(unseen.z_sd), -1e15, 1e15, 0.03},

    [RCAL_CORRELATED_SIGMA] = {"sigma_correlated", "m", "noise that lasts", RCAL_TERM_CORRELATED,
        LOGNORMAL(-2.5, 1.2), RCAL_SCOPE_SITE, RCAL_ONCE, NOWHERE, NOWHERE, 0, FAR, 0},
    [RCAL_CORRELATION_LENGTH] = {"correlation_length", "m", "travel that it lasts", RCAL_TERM_CORRELATED,
        LOGNORMAL(0.5, 1.5), RCAL_SCOPE_SITE, RCAL_ONCE, IN(correlation.length), NOWHERE, 0, FAR, 0},
    [RCAL_CORRELATION_TIME] = {"correlation_time", "s", "time that it lasts", RCAL_TERM_TIMED,
        LOGNORMAL(1, 2), RCAL_SCOPE_SITE, RCAL_ONCE, IN(correlation.time), NOWHERE, 0, 1e9, 0},
    [RCAL_BLOCKAGE] = {"blockage", "", "log odds of a blocked path, beyond pi_nlos", RCAL_TERM_BLOCKED,
        NORMAL(0, 1), RCAL_SCOPE_SITE, RCAL_EACH_BEACON, IN(unseen.blockage), NOWHERE, -100, 100, 0},
    [RCAL_BLOCKAGE_GROWTH] = {"blockage_growth", "", "growth of those odds with distance", RCAL_TERM_BLOCKED,
        NORMAL(1, 2), RCAL_SCOPE_SITE, RCAL_ONCE, IN(blockage.growth), NOWHERE, -100, 100, 0},
    [RCAL_BLOCKAGE_LENGTH] = {"blockage_length", "m", "travel that a blockage lasts", RCAL_TERM_BLOCKED,
        LOGNORMAL(1, 1.5), RCAL_SCOPE_SITE, RCAL_ONCE, IN(blockage.length), NOWHERE, 0, FAR, 0},
    /* A calibration holds it as part of tau. */
    [RCAL_BLOCKAGE_DELAY] = {"blockage_delay", "m", "delay that every blocked range has", RCAL_TERM_BLOCKED,
        HALF_NORMAL(1), RCAL_SCOPE_SITE, RCAL_ONCE, NOWHERE, NOWHERE, 0, FAR, 0},
    [RCAL_DIFFERENCE_SIGMA] = {"difference_sigma", "m", "noise of a time difference", 0,
        HALF_NORMAL(1.5), RCAL_SCOPE_RADIO, RCAL_ONCE, IN(difference_sigma), NOWHERE, 0, FAR, 0},

    [RCAL_ODOMETRY_SCALE] = {"s", "", "true over reported distance", 0,
        NORMAL(1, 0.05), RCAL_SCOPE_ROBOT, RCAL_ONCE, IN(odometry.s), IN(odometry.s_sd), -1e4, 1e4, 0.05},
    [RCAL_ODOMETRY_ANGLE] = {"alpha", "rad", "angle from the heading to the motion", 0,
        NORMAL(0, 0.1), RCAL_SCOPE_ROBOT, RCAL_ONCE, IN(odometry.alpha), NOWHERE, -2 * RCAL_PI, 2 * RCAL_PI, 0},
    [RCAL_TURN_LEAD] = {"turn_lead", "", "share of a step's turn, beyond half, that comes before its travel", 0,
        NORMAL(0, 0.25), RCAL_SCOPE_ROBOT, RCAL_ONCE, IN(odometry.turn_lead), NOWHERE, -0.5, 0.5, 0},
    [RCAL_SLIP_BY_TIME] = {"sig0", "m", "slip in a second", 0,
        HALF_NORMAL(0.1), RCAL_SCOPE_ROBOT, RCAL_ONCE, IN(odometry.sig0), NOWHERE, 0, FAR, 0},
    [RCAL_SLIP_BY_DISTANCE] = {"sig1", "m", "slip in a metre", 0,
        HALF_NORMAL(0.1), RCAL_SCOPE_ROBOT, RCAL_ONCE, IN(odometry.sig1), NOWHERE, 0, FAR, 0},
    [RCAL_TURN_GAIN] = {"turn_gain", "", "true over reported turn", 0,
        NORMAL(1, 0.1), RCAL_SCOPE_ROBOT, RCAL_ONCE, IN(odometry.turn_gain), IN(odometry.turn_gain_sd),
        -1e4, 1e4, 0.02},
    [RCAL_GYRO_BIAS] = {"gyro_bias", "rad/s", "gyro bias", 0,
        NORMAL(0, 0.02), RCAL_SCOPE_RUN, RCAL_EACH_RUN, IN(odometry.gyro_bias), NOWHERE, -100, 100, 0.01},
    [RCAL_HEADING_NOISE] = {"heading_noise", "rad", "heading noise in a second", 0,
        HALF_NORMAL(0.05), RCAL_SCOPE_ROBOT, RCAL_ONCE, IN(odometry.heading_noise), NOWHERE, 0, 100, 0},
    [RCAL_ACCELERATION_NOISE] = {"acceleration_noise", "m/s", "change of velocity in a second", 0,
        HALF_NORMAL(2), RCAL_SCOPE_ROBOT, RCAL_ONCE, IN(motion.acceleration_noise), NOWHERE, 0, FAR, 0},

    [RCAL_VERTICAL_NOISE] = {"vertical_acceleration_noise", "m/s", "change of climb rate in a second", 0,
        HALF_NORMAL(1), RCAL_SCOPE_ROBOT, RCAL_ONCE, NOWHERE, NOWHERE, 0, FAR, 0},
    [RCAL_SPIN_NOISE] = {"spin_noise", "rad/s", "change of turn rate in a second", 0,
        HALF_NORMAL(1), RCAL_SCOPE_ROBOT, RCAL_ONCE, NOWHERE, NOWHERE, 0, FAR, 0},
    [RCAL_TURNING_NOISE] = {"turning_noise", "rad", "heading noise in a radian of turning", 0,
        HALF_NORMAL(0.05), RCAL_SCOPE_ROBOT, RCAL_ONCE, IN(odometry.turning_noise), NOWHERE, 0, 100, 0},
    [RCAL_GYRO_WANDER] = {"gyro_wander", "rad/s", "wander of the gyro bias", 0,
        HALF_NORMAL(0.005), RCAL_SCOPE_ROBOT, RCAL_ONCE, NOWHERE, NOWHERE, 0, FAR, 0},
    [RCAL_CURRENT] = {"current", "m/s", "drift that the odometry does not see", 0,
        HALF_NORMAL(0.3), RCAL_SCOPE_SITE, RCAL_ONCE, NOWHERE, NOWHERE, 0, FAR, 0},
    [RCAL_TRUTH_NOISE] = {"truth_noise", "m", "jitter of the truth", 0,
        HALF_NORMAL(2), RCAL_SCOPE_RUN, RCAL_ONCE, NOWHERE, NOWHERE, 0, FAR, 0},
    [RCAL_TRUTH_DRIFT] = {"truth_drift", "m", "drift of the truth", 0,
        HALF_NORMAL(2), RCAL_SCOPE_RUN, RCAL_ONCE, NOWHERE, NOWHERE, 0, FAR, 0},
    [RCAL_TRUTH_DRIFT_TIME] = {"truth_drift_time", "s", "time that it lasts", 0,
        LOGNORMAL(4, 1.5), RCAL_SCOPE_RUN, RCAL_ONCE, NOWHERE, NOWHERE, 0, FAR, 0},
    [RCAL_OFFSET_SPREAD] = {"offset_spread", "m", "spread of the beacons' offsets", 0,
        HALF_NORMAL(0.3), RCAL_SCOPE_RADIO, RCAL_ONCE, NOWHERE, NOWHERE, 0, FAR, 0},
    [RCAL_SURVEY_SD] = {"survey_sd", "m", "error of the survey", 0,
        HALF_NORMAL(0.5), RCAL_SCOPE_SITE, RCAL_ONCE, NOWHERE, NOWHERE, 0, FAR, 0},
};

static const char *const term_names[] = {"scale", "lag", "lever", "curve", "rise", "heights", "outliers",
    "growth", "survey", "bearing", "drift", "creep", "blocked", "correlated", "timed"};
/* clang-format on */
_Static_assert(1U << RCAL_COUNT(term_names) == RCAL_TERM_END, "a name for each term");

const rcal_parameter *rcal_parameter_at(rcal_parameter_id id) {
    return &table[id];
}

rcal_parameter_id rcal_parameter_find(const char *name) {
    const size_t length = strcspn(name, "[");
    rcal_parameter_id id = 0;
    while (id < RCAL_PARAMETER_COUNT &&
           (strlen(table[id].name) != length || strncmp(table[id].name, name, length) != 0))
        id++;
    return id;
}

const char *rcal_term_name(unsigned term) {
    return term_names[__builtin_ctz(term)];
}
