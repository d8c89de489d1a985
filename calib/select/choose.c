/* Chooses the simplest converged model that is not clearly worse than the best. */
#include "calib/calibrate_private.h"
#include "model/numeric/vector.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static rcal_status compare_loo(rcal_calibrate_result *r, rcal_error *error) {
    const rcal_loo *loos[RCAL_MAX_FITS];
    for (size_t k = 0; k < r->fit_count; k++)
        loos[k] = &r->fits[k].loo;
    if (!r->dependence.correlated)
        return rcal_compare(loos, r->fit_count, NULL, r->comparison, error);
    size_t *labels = malloc(r->rows.count * sizeof *labels);
    if (!labels)
        return RCAL_OUT_OF_MEMORY(error);
    rcal_range_blocks_label(&r->dependence.blocks, &r->rows, labels);
    const rcal_blocks blocks = {r->dependence.blocks.count, labels};
    const rcal_status status = rcal_compare(loos, r->fit_count, &blocks, r->comparison, error);
    free(labels);
    return status;
}

static void find_deficits(rcal_calibrate_result *r) {
    const rcal_range_blocks *blocks = &r->dependence.blocks;
    const bool held_out = r->dependence.correlated;
    double elpd[RCAL_MAX_FITS][RCAL_MAX_BLOCKS] = {0}, total[RCAL_MAX_FITS] = {0};
    for (size_t k = 0; k < r->fit_count; k++) {
        if (held_out)
            rcal_range_held_out(r->fits[k].estimate, blocks, elpd[k]);
        else
            rcal_range_blocks_sum(blocks, &r->rows, r->fits[k].loo.pointwise_elpd, elpd[k]);
        total[k] = held_out ? rcal_sum(blocks->count, elpd[k]) : r->fits[k].loo.elpd;
        if (total[k] > total[r->best])
            r->best = k;
    }
    for (size_t k = 0; k < r->fit_count; k++) {
        r->deficit[k] = rcal_range_gain_of(elpd[r->best], elpd[k], blocks->count);
        if (!held_out) {
            r->deficit[k].elpd = -r->comparison[k].difference.elpd_diff;
            r->deficit[k].se = r->comparison[k].difference.dse;
        }
    }
}

static size_t size_of(const rcal_calibrate_result *r, size_t k) {
    return r->fits[k].estimate->mode.dimension;
}

static bool is_preferred(const rcal_calibrate_result *r, size_t k, size_t other) {
    if (r->fits[k].diagnosis.converged != r->fits[other].diagnosis.converged)
        return r->fits[k].diagnosis.converged;
    if (size_of(r, k) != size_of(r, other))
        return size_of(r, k) < size_of(r, other);
    return r->deficit[k].elpd < r->deficit[other].elpd;
}

/* The least bad of the models that are simpler than the chosen one, or `fit_count`. */
static size_t best_simpler(const rcal_calibrate_result *r) {
    size_t found = r->fit_count;
    for (size_t k = 0; k < r->fit_count; k++)
        if (size_of(r, k) < size_of(r, r->chosen) &&
            (found == r->fit_count || r->deficit[k].elpd < r->deficit[found].elpd))
            found = k;
    return found;
}

static void give_reason(rcal_calibrate_result *r) {
    const char *name = r->fits[r->chosen].name,
               *measure = r->dependence.correlated ? "held-out blocks" : "PSIS-LOO";
    const size_t simpler = best_simpler(r), size = sizeof r->reason;
    char rival[RCAL_RANGE_NAME_SIZE + 128] = "";
    if (simpler < r->fit_count)
        snprintf(rival, sizeof rival, "; the simpler %s %s %.1f behind (se %.1f)", r->fits[simpler].name,
                 rcal_range_gain_is_clear(&r->deficit[simpler]) ? "is" : "did not converge, and is",
                 r->deficit[simpler].elpd, r->deficit[simpler].se);
    if (!r->fits[r->chosen].diagnosis.converged)
        snprintf(r->reason, size,
                 "%s is chosen but did not converge, and no model that converged predicts nearly as well, so "
                 "do not rely on it.",
                 name);
    else if (r->fit_count == 1)
        snprintf(r->reason, size, "%s is chosen as the only model fitted.", name);
    else if (r->chosen == r->best)
        snprintf(r->reason, size, "%s is chosen because it converged and predicts best by %s%s.", name,
                 measure, rival);
    else
        snprintf(r->reason, size,
                 "%s is chosen as the simplest converged model not clearly worse than the best: by %s it is "
                 "%.1f nats behind %s (se %.1f)%s.",
                 name, measure, r->deficit[r->chosen].elpd, r->fits[r->best].name, r->deficit[r->chosen].se,
                 rival);
}

/* A few blocks cannot show that any model predicts better, but they can show a scale error. With very few,
 * a hint of one is enough, since most radios have one. */
static void keep_plain_scale_error(rcal_calibrate_result *r) {
    if (rcal_diagnosis_find(&r->fits[r->chosen].diagnosis, "kappa"))
        return;
    const bool few = r->dependence.correlated && r->dependence.blocks.count < RCAL_FEWEST_BLOCKS;
    const double least_sds = few ? 1 : 4;
    const rcal_range_fit *left = &r->fits[r->chosen];
    const rcal_range_model wanted = {left->estimate->state.model.family,
                                     left->estimate->state.model.terms | RCAL_TERM_SCALE};
    for (size_t k = 0; k < r->fit_count; k++) {
        const rcal_range_fit *fit = &r->fits[k];
        const rcal_summary *kappa = rcal_diagnosis_find(&fit->diagnosis, "kappa");
        if (!rcal_range_model_equal(fit->estimate->state.model, wanted) || !fit->diagnosis.converged ||
            fabs(kappa->mean) < least_sds * kappa->sd)
            continue;
        r->chosen = k;
        snprintf(r->reason, sizeof r->reason,
                 "%s is chosen because its scale error is %.1f sds from zero, though there are too few "
                 "independent data to show that it predicts better than %s.",
                 fit->name, fabs(kappa->mean) / kappa->sd, left->name);
    }
}

rcal_status rcal_calibrate_choose(rcal_calibrate_result *result, rcal_error *error) {
    const rcal_status status = compare_loo(result, error);
    if (status != RCAL_OK)
        return status;
    find_deficits(result);
    result->chosen = result->best;
    for (size_t k = 0; k < result->fit_count; k++)
        if (!rcal_range_gain_is_clear(&result->deficit[k]) && is_preferred(result, k, result->chosen))
            result->chosen = k;
    give_reason(result);
    keep_plain_scale_error(result);
    return RCAL_OK;
}
