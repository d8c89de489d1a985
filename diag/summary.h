/* The summary of each column of draws: moments, intervals, r_hat, ESS and Monte Carlo errors
 * (Vehtari, Gelman, Simpson, Carpenter and Buerkner 2021), in the conventions of R's posterior package. */
#ifndef RCAL_DIAG_SUMMARY_H
#define RCAL_DIAG_SUMMARY_H

#include "model/numeric/draws.h"

#include <stdbool.h>

RCAL_BEGIN_C

/* Tail ESS looks at this quantile and its mirror image. ArviZ uses 0.11. */
#define RCAL_TAIL_PROBABILITY 0.05

/* A number that the draws do not define is NaN. */
typedef struct {
    char name[RCAL_NAME_SIZE];
    size_t column; /* in the draws */
    double mean, sd;
    double eti89_lb, eti89_ub; /* the 5.5% and 94.5% quantiles */
    double ess_bulk, ess_tail, ess_mean;
    double r_hat; /* infinite when every chain is stuck at its own value */
    double mcse_mean, mcse_sd;
    bool constant, not_finite;
    bool identical_chains; /* two chains that move hold the same values */
} rcal_summary;

/* Fills each summary from the column that its `column` names, on threads. */
rcal_status rcal_summarise(const rcal_draws *draws, double tail_probability, rcal_summary *summaries,
                           size_t count, rcal_error *error);

RCAL_END_C

#endif
