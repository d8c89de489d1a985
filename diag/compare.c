#include "diag/compare.h"

#include "diag/stacking.h"
#include "diag/totals.h"
#include "model/numeric/random.h"
#include "model/numeric/scratch.h"
#include "model/numeric/vector.h"

#include <string.h>

static bool share_a_subsample(const rcal_loo *one, const rcal_loo *other) {
    return one->corrections && other->corrections && one->evaluated == other->evaluated &&
           memcmp(one->rows, other->rows, one->evaluated * sizeof *one->rows) == 0;
}

/* On a shared subsample the two models' errors largely cancel. `scratch` holds one value a sampled row. */
static double subsampling_dse(const rcal_loo *model, const rcal_loo *reference, double *scratch) {
    if (!share_a_subsample(model, reference))
        return hypot(model->subsampling_se, reference->subsampling_se);
    for (size_t i = 0; i < model->evaluated; i++)
        scratch[i] = model->corrections[i] - reference->corrections[i];
    return rcal_sampled_total_se(scratch, model->evaluated, model->observations);
}

/* The cluster-robust standard error: a block's sum is compared with what its size would predict, so that
 * unequal blocks add no scatter of their own. `sums` and `sizes` start zeroed. */
static double block_dse(const double *differences, size_t count, const rcal_blocks *blocks, double *sums,
                        double *sizes) {
    const double mean = gsl_stats_mean(differences, 1, count);
    for (size_t i = 0; i < count; i++) {
        sums[blocks->of[i]] += differences[i] - mean;
        sizes[blocks->of[i]]++;
    }
    size_t occupied = 0;
    for (size_t block = 0; block < blocks->count; block++)
        if (sizes[block] > 0)
            sums[occupied++] = sums[block];
    return rcal_total_se(sums, occupied);
}

rcal_status rcal_loo_difference(const rcal_loo *model, const rcal_loo *reference, const rcal_blocks *blocks,
                                rcal_elpd_difference *difference, rcal_error *error) {
    const size_t count = model->observations, block_count = blocks ? blocks->count : 0;
    *difference = (rcal_elpd_difference){0};
    if (count != reference->observations)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "models of %zu and %zu observations cannot be compared",
                         count, reference->observations);
    if (model == reference)
        return RCAL_OK;
    for (size_t i = 0; blocks && i < count; i++)
        if (blocks->of[i] >= block_count)
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "observation %zu lies in no block", i + 1);
    RCAL_SCRATCH(double, scratch, count + 2 * block_count + 1, error);
    for (size_t i = 0; i < count; i++)
        scratch[i] = model->pointwise_elpd[i] - reference->pointwise_elpd[i];
    difference->elpd_diff = model->elpd - reference->elpd;
    difference->dse = blocks
                          ? block_dse(scratch, count, blocks, scratch + count, scratch + count + block_count)
                          : rcal_total_se(scratch, count);
    difference->subsampling_dse = subsampling_dse(model, reference, scratch);
    return RCAL_OK;
}

rcal_status rcal_compare(const rcal_loo *const *models, size_t count, const rcal_blocks *blocks,
                         rcal_comparison *rows, rcal_error *error) {
    if (count == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "there are no models to compare");
    size_t best = 0;
    for (size_t m = 0; m < count; m++) {
        rows[m] = (rcal_comparison){0};
        for (size_t other = 0; other < count; other++)
            rows[m].rank += models[other]->elpd > models[m]->elpd ||
                            (other < m && models[other]->elpd == models[m]->elpd);
        best = rows[m].rank == 0 ? m : best;
    }
    for (size_t m = 0; m < count; m++)
        RCAL_TRY(rcal_loo_difference(models[m], models[best], blocks, &rows[m].difference, error));
    return rcal_stack(models, count, rows, error);
}

/* Each model's weight in one bootstrap replicate. Dirichlet weights are normalised exponentials. */
static void weigh_replicate(const rcal_loo *const *models, size_t count, rcal_random random,
                            double *weights) {
    enum { BATCH = 256 };
    const size_t observations = models[0]->observations;
    double total = 0, best = -INFINITY, sum = 0;
    for (size_t first = 0; first < observations; first += BATCH) {
        const size_t size = observations - first < BATCH ? observations - first : BATCH;
        double shares[BATCH];
        for (size_t i = 0; i < size; i++)
            shares[i] = rcal_random_exponential(&random);
        total += rcal_sum(size, shares);
        for (size_t m = 0; m < count; m++)
            weights[m] += rcal_dot(size, shares, models[m]->pointwise_elpd + first);
    }
    for (size_t m = 0; m < count; m++) {
        weights[m] *= (double)observations / total;
        best = fmax(best, weights[m]);
    }
    for (size_t m = 0; m < count; m++)
        sum += weights[m] = exp(weights[m] - best);
    for (size_t m = 0; m < count; m++)
        weights[m] /= sum;
}

rcal_status rcal_compare_pseudo_bma(const rcal_loo *const *models, size_t count, uint64_t seed,
                                    rcal_comparison *rows, rcal_error *error) {
    /* R's loo and ArviZ take 1,000 replicates, for an error of up to 0.016. Small data can afford more. */
    const size_t replicates = (size_t)fmax(1000, fmin(20000, 1e6 / (double)models[0]->observations));
    RCAL_SCRATCH(double, weights, (replicates * count), error);
#pragma omp parallel for
    for (size_t replicate = 0; replicate < replicates; replicate++)
        weigh_replicate(models, count, rcal_random_seed(seed, replicate), weights + replicate * count);
    for (size_t m = 0; m < count; m++)
        rows[m].pseudo_bma_weight = gsl_stats_mean(weights + m, count, replicates);
    return RCAL_OK;
}
