/* A range model at its posterior mode: cheap enough for a search, and the start of a fit. */
#pragma once

#include "calib/fit/posterior.h"

typedef struct rcal_range_estimate {
    rcal_range_state state; /* every row, at the model's own lag, and the mode */
    rcal_range_posterior posterior;
    rcal_mode mode;
    double log_evidence; /* Laplace's, with normalised priors; NaN when no peak was found */
    bool moved_prior;    /* an offset was so far outside its default prior that the prior was centred on it */
    /* What the members above point to. */
    rcal_observations lagged;
    double *point;
} rcal_range_estimate;

/* Borrows the rows. `start` may be null, or an estimate of a nearby model on these rows or a sample
 * of them. */
rcal_status rcal_range_estimate_create(const rcal_observations *rows, rcal_range_model model,
                                       const rcal_priors *priors, const rcal_range_estimate *start,
                                       rcal_range_estimate **estimate, rcal_error *error);

/* The same, but the rows stay at the lag that they were made at, and any other is reached in a
 * straight line. */
rcal_status rcal_range_estimate_try(const rcal_observations *rows, rcal_range_model model,
                                    const rcal_priors *priors, const rcal_range_estimate *start,
                                    rcal_range_estimate **estimate, rcal_error *error);

/* Makes the rows of such an estimate again at its own lag, if that has moved, and climbs on them. */
rcal_status rcal_range_estimate_settle(rcal_range_estimate *estimate, const rcal_priors *priors,
                                       rcal_error *error);

/* An estimate that was found elsewhere, at this point. Its `mode` has only a dimension. Free it on failure
 * too. */
rcal_status rcal_range_estimate_at(const rcal_observations *rows, rcal_range_model model,
                                   const rcal_priors *priors, const double *point,
                                   rcal_range_estimate **estimate, rcal_error *error);

/* Fails, saying what the rows lack for one of the model's terms. */
rcal_status rcal_range_refuse_terms(const rcal_observations *rows, rcal_range_model model, rcal_error *error);
void rcal_range_estimate_free(rcal_range_estimate *estimate);
RCAL_ALLOW_AUTO_POINTER(rcal_range_estimate)

/* Laplace's sd of each slot, and 0 for those not fitted. */
void rcal_range_estimate_sds(const rcal_range_estimate *estimate, double *sds);
