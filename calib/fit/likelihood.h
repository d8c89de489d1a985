/* A range model at a point, over rows. None of these allocates, and threads may call them at once. */
#pragma once

#include "calib/fit/observations.h"
#include "model/noise.h"

typedef struct {
    const rcal_observations *rows;
    rcal_range_model model;
    const double *point;
} rcal_range_state;

/* The model with another's account of correlation. */
static inline rcal_range_model rcal_range_model_like(rcal_range_model model, rcal_range_model other) {
    return (rcal_range_model){model.family, model.terms | (other.terms & RCAL_CORRELATION_TERMS),
                              other.inflation, other.repeats};
}

/* What one row counts for in the posterior. */
static inline double rcal_range_row_weight(rcal_range_model model) {
    return 1 / ((model.inflation > 1 ? model.inflation : 1) * (1 + model.repeats));
}

/* The log-likelihood of one series. Unless `gradient` is null, adds its partials there, by slot. */
double rcal_range_log_likelihood(const rcal_range_state *state, size_t group, double *gradient);

/* The same over all rows. */
double rcal_range_total_log_likelihood(const rcal_range_state *state, double *gradient);

/* Outputs for the rows begin to end - 1, from index 0. Each may be null. With memory in the model, the last
 * four are given the rows before. */
typedef struct {
    double *residual;   /* the measurement minus its mean */
    double *innovation; /* what is new in it, on the scale of a usual row at distance 0 */
    double *log_density, *cdf;
    double *redrawn; /* a new measurement from `random`, minus this one */
    rcal_random *random;
} rcal_range_pointwise;

void rcal_range_evaluate(const rcal_range_state *state, size_t begin, size_t end,
                         const rcal_range_pointwise *out);

/* Draws a new measurement for every row. */
void rcal_range_replicate(const rcal_range_state *state, rcal_random *random, double *range);

/* The noise of one range, knowing nothing of those before it: its sigma includes the correlated part, and its
 * tau a wall's least delay. */
rcal_noise rcal_range_state_noise(const rcal_range_state *state);
