/* Chooses among the sampled models by PSIS-LOO. */
#include "calib/calibrate_private.h"

#include <stdio.h>

static double deficit_of(const rcal_calibrate_result *r, size_t k) {
    return -r->comparison[k].difference.elpd_diff;
}

/* By over 4 nats and two standard errors (Sivula et al. 2022), with rows counted as the posterior counts
 * them.
 */
static bool is_clearly_worse(const rcal_calibrate_result *r, size_t k) {
    const rcal_elpd_difference *gap = &r->comparison[k].difference;
    const double weight = rcal_range_row_weight(r->fits[k].estimate->state.model);
    return weight * deficit_of(r, k) > 4 &&
           deficit_of(r, k) > 2 * hypot(gap->dse / sqrt(weight), gap->subsampling_dse);
}

static size_t size_of(const rcal_calibrate_result *r, size_t k) {
    return r->fits[k].estimate->mode.dimension;
}

static bool has_scale(const rcal_calibrate_result *r, size_t k) {
    return r->fits[k].estimate->state.model.terms & RCAL_TERM_SCALE;
}

/* Rough draws of the search's result, with their warning, mislead less than good draws of a model that it
 * rejected. */
static bool is_usable(const rcal_calibrate_result *r, size_t k) {
    return r->fits[k].diagnosis.converged || (k == r->found && r->fits[k].diagnosis.max_r_hat < 1.1);
}

/* Leaving kappa out does not measure it, and the search has weighed its result against every simpler
 * neighbour. */
static bool is_preferred(const rcal_calibrate_result *r, size_t k, size_t other) {
    if (has_scale(r, k) != has_scale(r, other))
        return has_scale(r, k);
    if (is_usable(r, k) != is_usable(r, other))
        return is_usable(r, k);
    if (k == r->found || other == r->found)
        return k == r->found;
    if (size_of(r, k) != size_of(r, other))
        return size_of(r, k) < size_of(r, other);
    return deficit_of(r, k) < deficit_of(r, other);
}

static void give_reason(rcal_calibrate_result *r) {
    const char *name = r->fits[r->chosen].name;
    const char *score = r->details->joint ? "LOO" : "PSIS-LOO";
    const size_t size = sizeof r->reason;
    size_t next = r->chosen;
    for (size_t k = 0; k < r->fit_count; k++)
        next = k != r->chosen && (next == r->chosen || deficit_of(r, k) < deficit_of(r, next)) ? k : next;
    if (!r->fits[r->chosen].diagnosis.converged)
        snprintf(r->reason, size,
                 "%s is chosen but did not converge, and no simpler model would do, so "
                 "do not rely on it.",
                 name);
    else if (r->fit_count == 1)
        snprintf(r->reason, size, "%s is chosen as the only model fitted.", name);
    else if (r->chosen == r->best)
        snprintf(r->reason, size,
                 "%s is chosen because it converged and predicts best by %s; %s is %.1f behind (se %.1f).",
                 name, score, r->fits[next].name, deficit_of(r, next), r->comparison[next].difference.dse);
    else
        snprintf(r->reason, size, "%s is chosen %s: by %s it is %.1f behind %s (se %.1f).", name,
                 !has_scale(r, r->best) ? "because it measures the scale error"
                 : r->chosen == r->found && size_of(r, r->chosen) > size_of(r, r->best)
                     ? "because the search's evidence favours it"
                     : "as the simplest converged model not clearly worse than the best",
                 score, deficit_of(r, r->chosen), r->fits[r->best].name,
                 r->comparison[r->chosen].difference.dse);
}

rcal_status rcal_calibrate_choose(rcal_calibrate_result *result, rcal_error *error) {
    const rcal_loo *loos[RCAL_MAX_FITS];
    for (size_t k = 0; k < result->fit_count; k++)
        loos[k] = &result->fits[k].loo;
    RCAL_TRY(rcal_compare(loos, result->fit_count, NULL, result->comparison, error));
    for (size_t k = 0; k < result->fit_count; k++)
        result->best = deficit_of(result, k) < deficit_of(result, result->best) ? k : result->best;
    result->chosen = result->best;
    for (size_t k = 0; k < result->fit_count; k++)
        if (!is_clearly_worse(result, k) && is_preferred(result, k, result->chosen))
            result->chosen = k;
    give_reason(result);
    return RCAL_OK;
}
