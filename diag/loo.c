#include "diag/loo.h"

#include "diag/psis.h"
#include "diag/totals.h"
#include "model/numeric/random.h"
#include "model/numeric/vector.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Values a call: enough observations for a likelihood to vectorise along them, within 2 MB. */
enum { BLOCK_VALUES = 256000, MOST_ROWS = 64 };

rcal_loo_options rcal_loo_defaults(void) {
    return (rcal_loo_options){.r_eff = 1, .sample_size = 4000, .seed = 1};
}

void rcal_loo_free(rcal_loo *loo) {
    if (!loo)
        return;
    free(loo->pointwise_elpd);
    free(loo->rows);
    free(loo->pareto_k);
    free(loo->pointwise_p);
    free(loo->pit);
    free(loo->corrections);
    *loo = (rcal_loo){0};
}

static bool allocate(rcal_loo *loo, bool pit) {
    const bool subsampled = loo->evaluated < loo->observations;
    loo->pointwise_elpd = calloc(loo->observations, sizeof(double));
    loo->rows = calloc(loo->evaluated, sizeof(size_t));
    loo->pareto_k = calloc(loo->evaluated, sizeof(double));
    loo->pointwise_p = calloc(loo->evaluated, sizeof(double));
    loo->pit = pit ? calloc(loo->evaluated, sizeof(double)) : NULL;
    loo->corrections = subsampled ? calloc(loo->evaluated, sizeof(double)) : NULL;
    return loo->pointwise_elpd && loo->rows && loo->pareto_k && loo->pointwise_p && (loo->pit || !pit) &&
           (loo->corrections || !subsampled);
}

/* Knuth's selection sampling, which yields the rows in order, and all of them when all are wanted. */
static void choose_rows(rcal_loo *loo, const rcal_loo_options *options) {
    enum { SUBSAMPLE_STREAM = 0x100 };
    rcal_random random = rcal_random_seed(options->seed, SUBSAMPLE_STREAM);
    const size_t stretch = options->sample_stretch, stretches = loo->observations / stretch;
    if (loo->corrections)
        memcpy(loo->pointwise_elpd, options->approximate_elpd, loo->observations * sizeof(double));
    for (size_t k = 0, chosen = 0; k < stretches; k++)
        if (rcal_random_index(&random, stretches - k) < (loo->evaluated - chosen) / stretch)
            for (size_t i = 0; i < stretch; i++)
                loo->rows[chosen++] = k * stretch + i;
}

typedef struct {
    const rcal_pointwise_likelihood *likelihood;
    rcal_psis *psis;
    double *log_likelihood, *below;
} worker;

/* An observation whose log-likelihood is not finite gets an elpd of NaN. */
static void evaluate_block(const worker *work, size_t first, size_t count, rcal_loo *loo) {
    const rcal_pointwise_likelihood *likelihood = work->likelihood;
    likelihood->fill(likelihood->context, loo->rows[first], count, work->log_likelihood, work->below);
    for (size_t i = first, offset = 0; i < first + count; i++, offset += loo->draws) {
        rcal_psis_estimate estimate;
        if (!rcal_psis_run(work->psis, work->log_likelihood + offset,
                           work->below ? work->below + offset : NULL, &estimate))
            estimate = (rcal_psis_estimate){.elpd = NAN};
        double *elpd = &loo->pointwise_elpd[loo->rows[i]];
        if (loo->corrections)
            loo->corrections[i] = estimate.elpd - *elpd;
        *elpd = estimate.elpd;
        loo->pareto_k[i] = estimate.k;
        loo->pointwise_p[i] = estimate.p_loo;
        if (loo->pit)
            loo->pit[i] = estimate.pit;
    }
}

/* Called by every thread. Returns false when memory runs out. */
static bool evaluate_share(const rcal_pointwise_likelihood *likelihood, const rcal_loo_options *options,
                           rcal_loo *loo) {
    /* A subsample's stretches are apart. */
    size_t block = loo->corrections ? options->sample_stretch : MOST_ROWS;
    while (block > 1 && block * loo->draws > BLOCK_VALUES)
        block /= 2;
    const worker work = {.likelihood = likelihood,
                         .psis = rcal_psis_create(likelihood->chains, likelihood->length, options->r_eff),
                         .log_likelihood = calloc(block * loo->draws, sizeof(double)),
                         .below = loo->pit ? calloc(block * loo->draws, sizeof(double)) : NULL};
    const bool ready = work.psis && work.log_likelihood && (work.below || !loo->pit);
#pragma omp for schedule(dynamic) nowait
    for (size_t first = 0; first < loo->evaluated; first += block)
        if (ready)
            evaluate_block(&work, first, first + block < loo->evaluated ? block : loo->evaluated - first,
                           loo);
    rcal_psis_free(work.psis);
    free(work.log_likelihood);
    free(work.below);
    return ready;
}

static void add_up(rcal_loo *loo, size_t stretch) {
    const double expansion = (double)loo->observations / (double)loo->evaluated;
    loo->k_threshold = fmin(1 - 1 / log10((double)loo->draws), 0.7);
    loo->max_k = NAN;
    for (size_t row = 0; row < loo->observations; row++)
        loo->elpd += loo->pointwise_elpd[row];
    for (size_t i = 0; i < loo->evaluated; i++) {
        loo->p_loo += expansion * loo->pointwise_p[i];
        loo->max_k = fmax(loo->max_k, loo->pareto_k[i]);
        loo->high_k += loo->pareto_k[i] > loo->k_threshold;
        /* The pointwise values already hold each correction once. */
        if (loo->corrections)
            loo->elpd += (expansion - 1) * loo->corrections[i];
    }
    loo->se = rcal_total_se(loo->pointwise_elpd, loo->observations);
    if (!loo->corrections)
        return;
    /* The stretches are what was sampled, so each correction stands as its stretch's mean. */
    for (size_t first = 0; first < loo->evaluated; first += stretch) {
        const double mean = rcal_sum(stretch, loo->corrections + first) / (double)stretch;
        for (size_t i = first; i < first + stretch; i++)
            loo->corrections[i] = mean;
    }
    loo->subsampling_se =
        sqrt((double)stretch) * rcal_sampled_total_se(loo->corrections, loo->evaluated, loo->observations);
}

static rcal_status evaluate(const rcal_pointwise_likelihood *likelihood, const rcal_loo_options *options,
                            rcal_loo *loo, rcal_error *error) {
    if (!allocate(loo, options->pit))
        return RCAL_OUT_OF_MEMORY(error);
    choose_rows(loo, options);
    bool done = true;
#pragma omp parallel reduction(&& : done)
    done = evaluate_share(likelihood, options, loo);
    if (!done)
        return RCAL_OUT_OF_MEMORY(error);
    for (size_t row = 0; row < loo->observations; row++)
        if (!isfinite(loo->pointwise_elpd[row]))
            return RCAL_FAIL(error, RCAL_BAD_INPUT,
                             "the log-likelihood of observation %zu is not finite in every draw", row + 1);
    add_up(loo, options->sample_stretch);
    return RCAL_OK;
}

rcal_status rcal_loo_compute(const rcal_pointwise_likelihood *likelihood, const rcal_loo_options *options,
                             rcal_loo *loo, rcal_error *error) {
    rcal_loo_options chosen = options ? *options : rcal_loo_defaults();
    const size_t observations = likelihood->observations, draws = likelihood->chains * likelihood->length;
    const bool subsampled = chosen.approximate_elpd && chosen.sample_size < observations;
    chosen.sample_stretch = subsampled && chosen.sample_stretch ? chosen.sample_stretch : 1;
    chosen.sample_size -= chosen.sample_size % chosen.sample_stretch;
    *loo = (rcal_loo){0};
    if (observations == 0 || draws < 2)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "LOO needs at least one observation and two draws");
    if (!(chosen.r_eff >= 0 && isfinite(chosen.r_eff)))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "r_eff must be positive, or 0 to estimate it");
    if (subsampled && chosen.sample_size < 2)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "a LOO subsample needs at least two observations");

    loo->observations = observations;
    loo->draws = draws;
    loo->evaluated = subsampled ? chosen.sample_size : observations;
    const rcal_status status = evaluate(likelihood, &chosen, loo, error);
    if (status != RCAL_OK)
        rcal_loo_free(loo);
    return status;
}
