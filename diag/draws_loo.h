/* Leave-one-out from draws that store their log-likelihood, as Stan's generated quantities do. */
#pragma once

#include "diag/loo.h"
#include "model/numeric/draws_source.h"

typedef struct {
    const char *log_likelihood; /* the vector's name; default "log_lik" */
    double r_eff;               /* as in rcal_loo_options */
    /* For LOO-PIT: the observations, or null, and the vector that replicates them (default "y_rep").
     * Ties, which discrete data have, are broken at random. */
    const double *observed;
    size_t observed_count;
    const char *replicates;
    uint64_t seed;
} rcal_draws_loo_options;

rcal_draws_loo_options rcal_draws_loo_defaults(void);

/* True for "log_lik.3", "log_lik[3]" and "log_lik.2.1" as elements of "log_lik". */
bool rcal_is_element_of(const char *name, const char *vector);

/* Observations are the vector's elements in the order of their indices, whatever that of the columns. */
rcal_status rcal_draws_loo(const rcal_draws_source *source, const rcal_draws_loo_options *options,
                           rcal_loo *loo, rcal_error *error);
