/* What a fit predicts: leave-one-out scores and the binned check. */
#ifndef RCAL_CALIB_FIT_PREDICTIVE_H
#define RCAL_CALIB_FIT_PREDICTIVE_H

#include "calib/fit/fit.h"

RCAL_BEGIN_C

/* Above this many rows PSIS runs on a sample of them. */
enum { RCAL_FULL_LOO_ROWS = 20000 };

/* Draws of a model as points, to be evaluated on rows. */
typedef struct {
    const rcal_observations *rows; /* borrowed */
    rcal_range_model model;
    size_t chains, length;
    double *points; /* [draw][slot] */
} rcal_range_points;

/* Takes every `stride`th draw of each chain, finding the model's columns by name. */
rcal_status rcal_range_points_create(const rcal_observations *rows, rcal_range_model model,
                                     const rcal_draws *draws, size_t stride, rcal_range_points *points,
                                     rcal_error *error);
void rcal_range_points_free(rcal_range_points *points);

/* It borrows the points. */
rcal_pointwise_likelihood rcal_range_pointwise_likelihood(const rcal_range_points *points);

rcal_status rcal_range_loo(const rcal_range_fit *fit, uint64_t seed, rcal_loo *loo, rcal_error *error);

/* LOO-PIT in `loo->pit`, for a figure: of about `most` rows, from about 500 draws. */
rcal_status rcal_range_loo_pit(const rcal_range_fit *fit, size_t most, rcal_loo *loo, rcal_error *error);

/* `inflation` is the dependence's, or 1. */
rcal_status rcal_range_binned_check(const rcal_range_fit *fit, double inflation, uint64_t seed,
                                    rcal_binned_check *check, rcal_error *error);

RCAL_END_C

#endif
