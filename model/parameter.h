/* The one table of parameters. Priors, options, the names of draws, the calibration file, its validation,
 * `check` and the report's labels all read it. */
#ifndef RCAL_MODEL_PARAMETER_H
#define RCAL_MODEL_PARAMETER_H

#include "model/numeric/status.h"

#include <stdbool.h>
#include <stddef.h>

RCAL_BEGIN_C

typedef enum {
    /* The noise of one measurement (model/noise.h). */
    RCAL_SIGMA,
    RCAL_PI_NLOS,
    RCAL_TAU,
    RCAL_NU,
    RCAL_PI_OUTLIER,
    RCAL_OUTLIER_SCALE,
    RCAL_NOISE_GROWTH,
    RCAL_NOISE_PARAMETERS,

    /* The mean range of a path from a tag to a beacon (model/sensor/path.h). */
    RCAL_KAPPA = RCAL_NOISE_PARAMETERS,
    RCAL_CURVE,
    RCAL_TIME_OFFSET,
    RCAL_CLOCK_DRIFT,
    RCAL_LEVER_X,
    RCAL_LEVER_Y,
    RCAL_LEVER_Z,
    RCAL_TAG_HEIGHT,
    RCAL_TAG_OFFSET,
    RCAL_BEARING_COS,
    RCAL_BEARING_SIN,
    RCAL_CREEP,
    RCAL_BETA,
    RCAL_HEIGHT,
    RCAL_BEACON_X,
    RCAL_BEACON_Y,
    RCAL_BEACON_Z,
    RCAL_PATH_END,

    /* What one error shares with the next (model/sensor/memory.h). */
    RCAL_CORRELATED_SIGMA = RCAL_PATH_END,
    RCAL_CORRELATION_LENGTH,
    RCAL_CORRELATION_TIME,
    RCAL_BLOCKAGE,
    RCAL_BLOCKAGE_GROWTH,
    RCAL_BLOCKAGE_LENGTH,
    RCAL_BLOCKAGE_DELAY,
    RCAL_DIFFERENCE_SIGMA, /* only beside ranges; alone, differences have root 2 times sigma */
    RCAL_RADIO_END,

    /* The odometry, and the motion that stands in for it. */
    RCAL_ODOMETRY_SCALE = RCAL_RADIO_END,
    RCAL_ODOMETRY_ANGLE,
    RCAL_TURN_LEAD,
    RCAL_SLIP_BY_TIME,
    RCAL_SLIP_BY_DISTANCE,
    RCAL_TURN_GAIN,
    RCAL_GYRO_BIAS,
    RCAL_HEADING_NOISE,
    RCAL_ACCELERATION_NOISE,

    /* What else a track needs when it is estimated too (filter/smooth/problem.h). */
    RCAL_VERTICAL_NOISE,
    RCAL_SPIN_NOISE,
    RCAL_TURNING_NOISE,
    RCAL_GYRO_WANDER,
    RCAL_CURRENT,
    RCAL_TRUTH_NOISE,
    RCAL_TRUTH_DRIFT,
    RCAL_TRUTH_DRIFT_TIME,
    RCAL_OFFSET_SPREAD,
    RCAL_SURVEY_SD,
    RCAL_PARAMETER_COUNT
} rcal_parameter_id;

/* The optional parts of a range model. */
typedef enum {
    RCAL_TERM_SCALE = 1 << 0, /* every base but `offset` has it */
    RCAL_TERM_LAG = 1 << 1,
    RCAL_TERM_LEVER = 1 << 2,
    RCAL_TERM_CURVE = 1 << 3,
    RCAL_TERM_RISE = 1 << 4,
    RCAL_TERM_HEIGHTS = 1 << 5,
    RCAL_TERM_OUTLIERS = 1 << 6,
    RCAL_TERM_GROWTH = 1 << 7,
    RCAL_TERM_SURVEY = 1 << 8,
    RCAL_TERM_BEARING = 1 << 9,
    RCAL_TERM_DRIFT = 1 << 10,
    RCAL_TERM_CREEP = 1 << 11,
    RCAL_TERM_BLOCKED = 1 << 12,
    RCAL_TERM_CORRELATED = 1 << 13, /* the data decide it for every model alike, so no name shows it */
    RCAL_TERM_TIMED = 1 << 14,      /* likewise: that correlation fades with time, and not with travel */
    RCAL_TERM_END = 1 << 15,
    RCAL_ALL_TERMS = RCAL_TERM_END - 1
} rcal_range_term;

/* With d the distance from the tag to beacon j, and b the beacon's bearing in the body frame, a range has
 * mean
 *
 *     (1 + kappa) d + curve log(1 + d) + offset[j] + tag_offset + bearing_cos cos 2b + bearing_sin sin 2b
 *
 * Each sd is of the value in a new run, and a filter learns the value within it. */
typedef struct {
    double kappa;
    double curve;            /* m */
    double time_offset;      /* s; added to a range's time, it gives the truth's and the odometry's */
    double lever_x, lever_y; /* m; the tag in the body frame, x forward and y left */
    double tag_height;       /* m; added to the truth's z */
    double lever_z, tag_offset, bearing_cos, bearing_sin; /* m */
    double curve_sd, time_offset_sd, lever_x_sd, lever_y_sd, lever_z_sd, tag_height_sd;
    double tag_offset_sd; /* of what all the tag's ranges share, so that more beacons do not average it out */
    double bearing_cos_sd, bearing_sin_sd;
} rcal_range_mean;

typedef enum {
    RCAL_PRIOR_UNSET,
    RCAL_PRIOR_NORMAL,      /* mean, sd; on the real line */
    RCAL_PRIOR_HALF_NORMAL, /* sd; positive, sampled as its logarithm */
    RCAL_PRIOR_GAMMA,       /* shape, rate; likewise */
    RCAL_PRIOR_LOGNORMAL,   /* mean and sd of the log; likewise */
    RCAL_PRIOR_BETA,        /* a, b; between 0 and 1, sampled as its logit */
    RCAL_PRIOR_CAUCHY       /* centre, scale; on the real line */
} rcal_prior_kind;

/* Its kind also sets the transform that frees the parameter for the sampler. */
typedef struct {
    rcal_prior_kind kind;
    double a, b;
} rcal_prior;

/* What a value belongs to, and so where it carries over. */
typedef enum {
    RCAL_SCOPE_RADIO, /* the radios, wherever they go */
    RCAL_SCOPE_ROBOT, /* the robot and how its tags are mounted */
    RCAL_SCOPE_SITE,  /* these beacons in these places */
    RCAL_SCOPE_RUN    /* one log */
} rcal_scope;

typedef enum { RCAL_ONCE, RCAL_EACH_BEACON, RCAL_EACH_TAG, RCAL_EACH_RUN } rcal_repetition;

/* A double inside rcal_calibration. One under `unseen` is also in each beacon's entry. */
typedef struct {
    const char *path; /* as C spells it, such as "mean.kappa"; null when the calibration holds none */
    size_t offset;
} rcal_member;

typedef struct {
    const char *name, *unit, *label;
    unsigned term; /* that brings it into a range model; 0 when the base does */
    rcal_prior prior;
    rcal_scope scope;
    rcal_repetition each;
    rcal_member value, sd;
    double low, high; /* what a calibration may hold */
    /* The sd that robots and sites show in practice, which a filter is given when the fit could not see the
     * parameter. Priors are wider, so as to admit the unusual. */
    double typical_sd;
} rcal_parameter;

const rcal_parameter *rcal_parameter_at(rcal_parameter_id id);

/* The parameter that a name such as "beta[5]" refers to, or RCAL_PARAMETER_COUNT. */
rcal_parameter_id rcal_parameter_find(const char *name);

/* "lag" for RCAL_TERM_LAG, and so on. */
const char *rcal_term_name(unsigned term);

RCAL_END_C

#endif
