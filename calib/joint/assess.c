#include "calib/joint/assess.h"

#include "model/numeric/scratch.h"

#include <gsl/gsl_statistics_double.h>
#include <stdlib.h>

enum { REPLICATES = 2000 };

static const rcal_left_out *left_out_of(const rcal_joint_estimate *e, const rcal_observations *rows,
                                        size_t run, size_t row) {
    return rcal_problem_left_out(e->problem, run) + (size_t)rows->column[RCAL_COLUMN_INDEX][row];
}

/* No importance sampling is needed, so no Pareto k is defined. Leverages add up to the
 * effective parameters. */
static rcal_status score(const rcal_joint_estimate *e, const rcal_observations *rows, rcal_loo *loo,
                         rcal_error *error) {
    const size_t n = rows->count;
    size_t longest = 1;
    for (size_t k = 0; k < e->log->run_count; k++)
        longest = e->log->runs[k].range_count > longest ? e->log->runs[k].range_count : longest;
    *loo = (rcal_loo){.observations = n,
                      .evaluated = n,
                      .max_k = NAN,
                      .k_threshold = 0.7,
                      .pointwise_elpd = malloc(n * sizeof(double)),
                      .rows = malloc(n * sizeof(size_t)),
                      .pareto_k = malloc(n * sizeof(double)),
                      .pointwise_p = malloc(n * sizeof(double)),
                      .pit = malloc(n * sizeof(double))};
    RCAL_SCRATCH(double, pit, longest, error);
    if (!loo->pointwise_elpd || !loo->rows || !loo->pareto_k || !loo->pointwise_p || !loo->pit)
        return RCAL_OUT_OF_MEMORY(error);
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        if (group == rows->groups || group->run != group[-1].run)
            rcal_problem_pit(e->problem, group->run, pit);
        for (size_t i = group->begin; i < group->end; i++) {
            const rcal_left_out *left_out = left_out_of(e, rows, group->run, i);
            loo->rows[i] = i;
            loo->pareto_k[i] = NAN;
            loo->pit[i] = pit[(size_t)rows->column[RCAL_COLUMN_INDEX][i]];
            loo->elpd += loo->pointwise_elpd[i] = left_out->log_density;
            loo->p_loo += loo->pointwise_p[i] = left_out->leverage;
        }
    }
    loo->se = n > 1 ? sqrt((double)n) * gsl_stats_sd(loo->pointwise_elpd, 1, n) : NAN;
    return RCAL_OK;
}

/* A bin's replicated mean is normal about its predicted one, by the central limit. */
typedef struct {
    size_t count;
    double mean[RCAL_MAX_BINS], variance[RCAL_MAX_BINS];
    uint64_t seed;
} predictions;

static void fill_replicate(const void *context, size_t replicate, double *means) {
    const predictions *p = context;
    rcal_random random = rcal_random_seed(p->seed, ((uint64_t)1 << 32) + replicate);
    for (size_t b = 0; b < p->count; b++)
        means[b] = p->mean[b] + sqrt(p->variance[b]) * rcal_random_normal(&random);
}

static rcal_noise_component moments_of(const rcal_joint_estimate *e, rcal_measurement_kind kind) {
    rcal_noise noise = {.family = e->model.range.family};
    memcpy(noise.value, e->value, sizeof noise.value);
    noise = rcal_row_noise(&noise, kind);
    rcal_noise_component parts[RCAL_MAX_NOISE_COMPONENTS], all = {1, 0, 0};
    for (size_t k = 0, count = rcal_noise_components(&noise, parts); k < count; k++) {
        all.mean += parts[k].weight * parts[k].mean;
        all.variance += parts[k].weight * (parts[k].variance + parts[k].mean * parts[k].mean);
    }
    all.variance -= all.mean * all.mean;
    return all;
}

/* `bias` is the fitted mean less the true value. Where paths stay blocked, a bin has only so many independent
 * rows. */
static void predict_bins(const rcal_joint_estimate *e, const rcal_observations *rows, const rcal_bins *bins,
                         const double *bias, predictions *p) {
    const double repeats = 1 + 2 * e->blockage.value[RCAL_BLOCKAGE_LENGTH] / (rows->usual_travel + 1e-9);
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        const rcal_noise_component noise = moments_of(e, group->kind);
        for (size_t i = group->begin; i < group->end; i++) {
            const int b = rcal_bins_find(bins, rows->column[RCAL_COLUMN_TRUE][i]);
            if (b < 0)
                continue;
            const rcal_left_out *left_out = left_out_of(e, rows, group->run, i);
            const double stretch = 1 + e->value[RCAL_NOISE_GROWTH] * left_out->distance,
                         size = (double)bins->bin[b].count;
            p->mean[b] += (bias[i] + stretch * noise.mean) / size;
            p->variance[b] +=
                (left_out->variance + repeats * stretch * stretch * noise.variance) / (size * size);
        }
    }
}

static rcal_status check_bins(const rcal_joint_estimate *e, uint64_t seed, rcal_range_fit *fit,
                              rcal_error *error) {
    const rcal_observations *rows = fit->estimate->state.rows;
    const double *truth = rows->column[RCAL_COLUMN_TRUE];
    RCAL_SCRATCH(double, bias, 2 * rows->count, error);
    double *observed = bias + rows->count;
    rcal_range_evaluate(&fit->estimate->state, 0, rows->count, &(rcal_range_pointwise){.residual = bias});
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++)
        for (size_t i = group->begin; i < group->end; i++) {
            bias[i] = rows->column[RCAL_COLUMN_RANGE][i] - truth[i] - bias[i];
            observed[i] = bias[i] + left_out_of(e, rows, group->run, i)->residual;
        }
    rcal_bins bins;
    RCAL_TRY(rcal_bins_lay(truth, observed, rows->count, &bins, error));
    predictions p = {.count = bins.count, .seed = seed};
    predict_bins(e, rows, &bins, bias, &p);
    return rcal_binned_check_run(&bins, &(rcal_replicates){REPLICATES, fill_replicate, &p}, &fit->ppc, error);
}

rcal_status rcal_joint_assess(const rcal_joint_estimate *e, uint64_t seed, rcal_range_fit *fit,
                              rcal_error *error) {
    const rcal_observations *rows = fit->estimate->state.rows;
    fit->left_out = calloc(rows->count, sizeof *fit->left_out);
    if (!fit->left_out)
        return RCAL_OUT_OF_MEMORY(error);
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++)
        for (size_t i = group->begin; i < group->end; i++) {
            fit->left_out[i][0] = left_out_of(e, rows, group->run, i)->residual;
            fit->left_out[i][1] = left_out_of(e, rows, group->run, i)->variance;
        }
    RCAL_TRY(score(e, rows, &fit->loo, error));
    fit->loo.draws = fit->draws.chains * fit->draws.length;
    return check_bins(e, seed, fit, error);
}
