/* The leave-one-out estimate for one observation. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A workspace for one shape of draws; one a thread. */
typedef struct rcal_psis rcal_psis;

typedef struct {
    double elpd, p_loo, k, pit;
} rcal_psis_estimate;

/* An r_eff of 0 is estimated from each observation's likelihood. Null when memory runs out. */
rcal_psis *rcal_psis_create(size_t chains, size_t length, double r_eff);
void rcal_psis_free(rcal_psis *psis);

/* `below` is as in diag/loo.h. Returns false when a log-likelihood is not finite. */
bool rcal_psis_run(rcal_psis *psis, const double *log_likelihood, const double *below,
                   rcal_psis_estimate *estimate);
