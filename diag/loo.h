/* Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao
 * and Gabry 2024), in the conventions of R's loo package. Memory never holds draws times observations. */
#ifndef RCAL_DIAG_LOO_H
#define RCAL_DIAG_LOO_H

#include "model/numeric/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

RCAL_BEGIN_C

typedef struct {
    size_t observations;
    size_t chains, length; /* there are chains * length draws, one chain after another */
    /* Writes observations first .. first + count - 1 as [observation][draw]; called from several threads
     * at once. `below` is null unless LOO-PIT is wanted. It takes the probability, given each draw, that
     * a replicate falls below the observation: the predictive CDF, or 0 or 1 from one replicate. */
    void (*fill)(const void *context, size_t first, size_t count, double *log_likelihood, double *below);
    const void *context;
} rcal_pointwise_likelihood;

typedef struct {
    double r_eff; /* effective draws per draw (default 1); 0 estimates it for each observation */
    bool pit;
    /* Subsampling, by the difference estimator of Magnusson, Andersen, Jonasson and Vehtari (2020).
     * Given a cheap elpd for every observation (the log-likelihood at the posterior mean will do), PSIS
     * runs on `sample_size` of them. Models that share a seed and a size share the sample. */
    const double *approximate_elpd; /* null (the default) runs PSIS on all */
    size_t sample_size;
    uint64_t seed;
    /* A power of two, or 0 for 1: the sample is of whole stretches of so many neighbours. */
    size_t sample_stretch;
} rcal_loo_options;

typedef struct {
    size_t observations, draws;
    double elpd, se, p_loo;
    double subsampling_se;  /* the error that subsampling adds to elpd; 0 without it */
    double *pointwise_elpd; /* [observations]; the approximation outside a subsample */

    /* The observations that PSIS ran on: all of them, or the subsample. */
    size_t evaluated;
    size_t *rows; /* [evaluated], ascending */
    /* [evaluated]. Infinite where the tail cannot be fitted; NaN where the likelihood is the same in every
     * draw, which makes the estimate exact. */
    double *pareto_k;
    double *pointwise_p; /* [evaluated] */
    double *pit;         /* [evaluated], or null */
    double *corrections; /* [evaluated]: PSIS minus the approximation; null without subsampling */
    double max_k, k_threshold;
    size_t high_k; /* how many lie above the threshold */
} rcal_loo;

rcal_loo_options rcal_loo_defaults(void);

/* Null options mean the defaults. A log-likelihood that is not finite is bad input. */
rcal_status rcal_loo_compute(const rcal_pointwise_likelihood *likelihood, const rcal_loo_options *options,
                             rcal_loo *loo, rcal_error *error);
void rcal_loo_free(rcal_loo *loo);

RCAL_END_C

#endif
