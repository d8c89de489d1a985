/* A range model's draws and diagnostics. */
#pragma once

#include "calib/fit/estimate.h"
#include "diag/compare.h"
#include "sampler/sample.h"

typedef struct {
    rcal_sample_options sampler; /* a target acceptance of 0 picks one that suits the model */
    bool may_lengthen; /* a fit that narrowly fails to converge is repeated once, three times as long */
    bool is_rival;     /* it is there for comparison, so a good stand-in's draws will do */
} rcal_range_fit_options;

/* Takes over the estimate, on failure too. */
rcal_status rcal_range_fit_run(rcal_range_estimate *estimate, const rcal_range_fit_options *options,
                               rcal_range_fit *fit, rcal_error *error);
void rcal_range_fit_free(rcal_range_fit *fit);

/* Creates one chain of draws from the priors, with the columns of a fit's parameters. */
rcal_status rcal_range_prior_draws(const rcal_range_posterior *posterior, size_t count, uint64_t seed,
                                   rcal_draws *draws, rcal_error *error);

/* Replaces the fit's draws and mean with those of these coordinates, which the sampler's
 * statistics follow. */
rcal_status rcal_range_fit_name(rcal_range_fit *fit, const rcal_draws *coordinates, rcal_error *error);

/* Chains that mix, but too slowly to pass, as between the two ways in which a mixture can be empty. */
bool rcal_is_merely_short(const rcal_diagnosis *diagnosis);

/* A Gaussian's summary, with NaN for what only draws have. */
rcal_summary rcal_normal_summary(const char *name, double mean, double sd);

/* One for each parameter, from its mode and each slot's sd. The caller frees them; they have room for
 * RCAL_PARAMETER_COUNT more. Null when memory runs out. */
rcal_summary *rcal_range_summarise_mode(const rcal_range_state *mode, const double *sds, size_t *count);

/* The point of one draw, counted over all chains. */
void rcal_range_fit_point(const rcal_range_fit *fit, size_t draw, double *point);
