/* A range model at a point, over rows. None of these allocates, and threads may call them at once. */
#ifndef RCAL_CALIB_FIT_LIKELIHOOD_H
#define RCAL_CALIB_FIT_LIKELIHOOD_H

#include "calib/fit/observations.h"

RCAL_BEGIN_C

typedef struct {
    const rcal_observations *rows;
    rcal_range_model model;
    const double *point;
} rcal_range_state;

/* The weighted log-likelihood of some rows of one group. Adds its partials to `gradient`, by slot. */
double rcal_range_log_likelihood(const rcal_range_state *state, size_t group, size_t begin, size_t end,
                                 double *gradient);

/* The same over all rows. */
double rcal_range_total_log_likelihood(const rcal_range_state *state, double *gradient);

/* Outputs for the rows begin to end - 1, from index 0. Each may be null. */
typedef struct {
    double *distance; /* from the tag to the beacon, with the geometry terms */
    double *residual; /* the range minus its mean */
    double *log_density, *cdf;
} rcal_range_pointwise;

void rcal_range_evaluate(const rcal_range_state *state, size_t begin, size_t end,
                         const rcal_range_pointwise *out);

/* Draws a new range for every row. */
void rcal_range_replicate(const rcal_range_state *state, rcal_random *random, double *range);

RCAL_END_C

#endif
