/* The body between two keyframes, and the rows that are written about it. */
#pragma once

#include "filter/smooth/problem_private.h"

/* Each axis is a weighted sum of the keyframes' states, plus the odometry's bulge from the straight line. */
typedef struct {
    rcal_body body;
    double heading;
    size_t keyframe;
    double share;                                            /* of the segment, by time */
    double by_position[2][RCAL_AXES], by_rate[2][RCAL_AXES]; /* of the earlier keyframe and the later */
    double bulge[2], scale;
    double slack[3]; /* m^2; the variance on each axis, given the keyframes */
} rcal_between;

/* The segment that holds a time, or the nearest. */
size_t rcal_segment_at(const rcal_problem *p, const rcal_leg_state *leg, double time);

/* The odometry's velocity is filled only if asked for. */
void rcal_between_at(const rcal_problem *p, const double *point, size_t keyframe, double time, bool velocity,
                     rcal_between *out);

/* Adds the slopes of something that changes so with the body's x, y, z and heading. */
void rcal_between_push(const rcal_problem *p, const rcal_between *at, const double by_axis[RCAL_AXES],
                       rcal_sparse *row);

/* Adds to a slope, keeping the columns in order. */
static inline void rcal_sparse_push(rcal_sparse *row, size_t column, double slope, bool is_state) {
    size_t at = row->count;
    while (at > 0 && row->column[at - 1] > column)
        at--;
    if (at > 0 && row->column[at - 1] == column) {
        row->slope[at - 1] += slope;
        return;
    }
    for (size_t k = row->count++; k > at; k--) {
        row->column[k] = row->column[k - 1];
        row->slope[k] = row->slope[k - 1];
    }
    row->column[at] = (uint16_t)column;
    row->slope[at] = slope;
    row->states += is_state;
}

/* `end` is 0 for the row's keyframe and 1 for the next. */
static inline void rcal_push_state(const rcal_problem *p, rcal_sparse *row, size_t end, int state,
                                   double slope) {
    rcal_sparse_push(row, end * p->factor.stride + (size_t)state, slope, true);
}

static inline void rcal_push_unknown(const rcal_problem *p, rcal_sparse *row, int unknown, double slope) {
    if (unknown != RCAL_KNOWN)
        rcal_sparse_push(row, 2 * p->factor.stride + (size_t)unknown, slope, false);
}

static inline void rcal_row_begin(rcal_row *row, size_t keyframe, bool curved, bool yields) {
    row->jacobian.keyframe = (uint32_t)keyframe;
    row->jacobian.count = row->jacobian.states = 0;
    row->residual = row->fixed = 0;
    row->term_count = 0;
    row->curved = curved;
    row->yields = yields;
}

static inline void rcal_row_add_term(rcal_row *row, rcal_parameter_id parameter, double factor) {
    row->parameter[row->term_count] = (uint8_t)parameter;
    row->factor[row->term_count++] = factor;
}

/* Whether an axis moves by white acceleration in this leg, and the parameter that says how much. */
static inline bool rcal_axis_coasts(const rcal_problem *p, const rcal_leg_state *leg, size_t axis) {
    return p->states.rate[axis] != RCAL_NO_STATE && (axis == 2 || !leg->given.odometry);
}

static inline rcal_parameter_id rcal_axis_noise(size_t axis) {
    return axis < 2 ? RCAL_ACCELERATION_NOISE : axis == 2 ? RCAL_VERTICAL_NOISE : RCAL_SPIN_NOISE;
}
