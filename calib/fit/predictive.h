/* What a fit predicts: leave-one-out scores and the binned check. With memory in the model, a row's
 * likelihood is given the rows before it. */
#pragma once

#include "calib/fit/fit.h"

/* Draws of a model as points, to be evaluated on rows. It borrows both. */
typedef struct {
    const rcal_observations *rows;
    rcal_range_model model;
    size_t chains, length, stride, whole_length;
    const double **columns; /* by slot; null where it is not fitted */
} rcal_range_points;

/* Takes every `stride`th draw of each chain, finding the model's columns by name. */
rcal_status rcal_range_points_create(const rcal_observations *rows, rcal_range_model model,
                                     const rcal_draws *draws, size_t stride, rcal_range_points *points,
                                     rcal_error *error);
void rcal_range_points_free(rcal_range_points *points);

/* The point of one of them, counted over all chains. */
void rcal_range_points_at(const rcal_range_points *points, size_t draw, double *point);

/* It borrows the points. */
rcal_pointwise_likelihood rcal_range_pointwise_likelihood(const rcal_range_points *points);

/* Fills the fit's `loo` and `ppc`. `inflation` is the dependence's. */
rcal_status rcal_range_assess(rcal_range_fit *fit, const rcal_range_fit_options *options, double inflation,
                              rcal_error *error);

/* LOO-PIT in `loo->pit`, for a figure: of about `most` rows, from about 500 draws. */
rcal_status rcal_range_loo_pit(const rcal_range_fit *fit, size_t most, rcal_loo *loo, rcal_error *error);
