/* The inside of a problem. Times are counted from each leg's first range. */
#pragma once

#include "filter/smooth/banded.h"
#include "filter/smooth/problem.h"
#include "filter/smooth/reckoning.h"

enum { RCAL_ROW_TERMS = 4, RCAL_WIDEST_ROW = 64, RCAL_NO_STATE = -1 };

/* residual - slope step ~ Normal(shift, variance) */
typedef struct {
    rcal_sparse jacobian;
    double residual;
    /* The variance of its Gaussian noise is `fixed` plus each factor times the square of that parameter. */
    double fixed, factor[RCAL_ROW_TERMS];
    uint8_t parameter[RCAL_ROW_TERMS], term_count;
    bool curved;      /* the Jacobian depends on the point */
    bool yields;      /* `inflation` follows a residual that is far too large */
    double inflation; /* of that variance */
    double shift, variance;
    double fitted, spread; /* after a solve: the residual less the shift, and the variance of the fit */
} rcal_row;

/* x, y, z and the heading. */
enum { RCAL_AXES = 4, RCAL_FACING = 3 };

/* Where each state is in a keyframe, or RCAL_NO_STATE. Those before `moving` say where the body is. */
typedef struct {
    int position[RCAL_AXES], rate[RCAL_AXES];
    int moving, gyro_wander, current, truth_drift, common, lasting, count;
} rcal_states;

/* The odometry from a keyframe to the next, along and across its chord. An error in the heading swings what
 * follows it; `swing` is the end's displacement by a radian of it. */
typedef struct {
    double direction[2], length;
    double by_bias[2], by_gain[2], swing[2];
    double bend_by_time[2],
        bend_by_turn[2]; /* variance that the net error does not explain, per unit noise */
} rcal_chord;

/* A keyframe, and the segment that starts at it. */
typedef struct {
    double time;
    size_t leg;
    size_t first_pose, pose_count; /* of the truth */
    bool suspect;                  /* its motion */
    rcal_reckoned reckoned;
    size_t node; /* of the reckoning: the last that is not later */
    rcal_chord chord;
    double slack;  /* m^2 on each axis; what the odometry's noise adds over the segment */
    double travel; /* m over it */
    double fading; /* minus the log of the lasting errors' correlation across it */
    double course; /* rad; the start's. It stands for a heading, and held still it cannot flip at a stop */
    double shifted, turned; /* m and rad; the most that the last step moved either end */
} rcal_keyframe;

typedef struct {
    rcal_leg given;
    double origin; /* on the log's clock */
    size_t first_keyframe, end_keyframe, first_row;
    rcal_reckoning reckoning;
    double gain, bias; /* that it was integrated with */
    double anchor[RCAL_AXES];
} rcal_leg_state;

/* Whether one of a measurement's paths is blocked. */
typedef struct {
    double usual, kept; /* the chance with no past, and that of being as the link's last measurement was */
    double ratio;       /* of the measurement's own likelihoods, blocked over clear */
    double lift;        /* what all else multiplies the odds of pi_nlos by */
} rcal_blocking;

/* A link, during a pass along its measurements. */
typedef struct {
    double odds, chance, travel;
    double later; /* the likelihood ratio of those that follow */
} rcal_blockage_chain;

struct rcal_problem {
    rcal_problem_spec spec;
    rcal_states states;
    rcal_leg_state *legs;
    rcal_keyframe *keyframes;
    int *owners; /* [keyframe][lasting state]: the link whose error it is, or -1 */
    /* The measurements; then a row for each state of each keyframe; the truth's; the baselines;
     * the priors. */
    rcal_row *rows;
    size_t measurement_count, first_truth, first_baseline, first_prior, row_count;
    rcal_left_out *left_out;
    rcal_blocking (*blocking)[RCAL_MOST_PATHS]; /* for each measurement; null unless paths block */
    rcal_blockage_chain *chains;
    uint16_t *columns;
    double *slopes;
    rcal_banded factor, covariance;
    /* Vectors: where the rows were linearised, the solve's step from there, and their sum. */
    double *point, *step, *estimate;
    double *tilt;          /* the correction's slope, for each unknown */
    double *front, *spare; /* scratch: for an inversion, and two vectors for each part */
    double log_determinant;
    bool has_step, has_cavities;
};

/* Sums over many rows are made in two parts, however many threads there are, so that these change no digit.
 */
enum { RCAL_MOST_PARTS = 2 };

static inline size_t rcal_problem_parts(const rcal_problem *p) {
    return p->row_count > RCAL_ROWS_A_TASK ? RCAL_MOST_PARTS : 1;
}

static inline size_t rcal_problem_dimensions(const rcal_problem *p) {
    return p->spec.spatial ? 3 : 2;
}

static inline size_t rcal_link_count(const rcal_run *run) {
    return run->beacon_count * (run->tag_count > 0 ? run->tag_count : 1);
}

static inline size_t rcal_link_index(const rcal_run *run, const rcal_range *measurement, int beacon) {
    return (size_t)measurement->tag * run->beacon_count + (size_t)beacon;
}

/* A value plus its unknown, at a point. */
static inline double rcal_value_at(const rcal_problem *p, const double *point, double value, int unknown) {
    return unknown == RCAL_KNOWN ? value
                                 : value + point[rcal_banded_shared_start(&p->factor) + (size_t)unknown];
}

/* The row that says how a state came to this keyframe. */
static inline rcal_row *rcal_state_row(const rcal_problem *p, size_t keyframe, int state) {
    return p->rows + p->measurement_count + keyframe * (size_t)p->states.count + (size_t)state;
}

static inline double rcal_row_gaussian(const rcal_row *row, const double *value) {
    double variance = row->fixed;
    for (size_t t = 0; t < row->term_count; t++)
        variance += row->factor[t] * value[row->parameter[t]] * value[row->parameter[t]];
    return variance;
}

/* What a row's weight is multiplied by: a prior's dispersion, and otherwise 1. */
static inline double rcal_row_emphasis(const rcal_problem *p, const rcal_row *row) {
    const rcal_row *priors = p->rows + p->first_prior;
    return row >= priors && p->spec.unknowns[row - priors].dispersion > 1
               ? p->spec.unknowns[row - priors].dispersion
               : 1;
}

static inline double rcal_widening_of(const rcal_problem *p, size_t unknown) {
    return sqrt(rcal_row_emphasis(p, p->rows + p->first_prior + unknown));
}

/* Whether a measurement's own noise is one of its row's terms. Otherwise it needs a site. */
static inline bool rcal_problem_is_gaussian(const rcal_problem *p) {
    const double *value = p->spec.value;
    return p->spec.family == RCAL_FAMILY_NORMAL && value[RCAL_PI_OUTLIER] == 0 &&
           value[RCAL_NOISE_GROWTH] == 0 && p->spec.wild_density == 0;
}
