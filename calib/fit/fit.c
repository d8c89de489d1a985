#include "calib/fit/fit.h"

#include "calib/fit/route.h"

#include <stdio.h>
#include <stdlib.h>

static size_t draw_count(const rcal_draws *draws) {
    return draws->chains * draws->length;
}

/* Fills a column with the mean of a parameter over the runs, for one beacon or with -1 for the robot. */
static void average_runs(const rcal_range_posterior *posterior, rcal_parameter_id id, int beacon,
                         size_t column, rcal_draws *draws) {
    double *mean = rcal_draws_column(draws, column), runs = 0;
    for (size_t k = 0; k < posterior->dimension; k++) {
        const rcal_slot *slot = &posterior->rows->slots[posterior->parameters[k].slot];
        if (slot->id != id || slot->beacon != beacon || slot->superseded)
            continue;
        snprintf(draws->names[column], RCAL_NAME_SIZE, beacon < 0 ? "%.*s" : "%.*s[%s]",
                 (int)strcspn(slot->name, "["), slot->name,
                 beacon < 0 ? "" : posterior->rows->beacons[beacon].id);
        runs++;
        for (size_t s = 0; s < draw_count(draws); s++)
            mean[s] += (rcal_draws_column(draws, k)[s] - mean[s]) / runs;
    }
}

/* Returns how many derived columns there are, and fills them unless `draws` is null. */
static size_t derive(const rcal_range_posterior *posterior, rcal_draws *draws) {
    const bool several = posterior->rows->source.run_count > 1;
    size_t column = posterior->dimension;
    if (posterior->model.terms & RCAL_TERM_CORRELATED && (column++, draws)) {
        const double *white = rcal_draws_column(draws, posterior->first_noise);
        const double *lasting = rcal_draws_find(draws, rcal_parameter_at(RCAL_CORRELATED_SIGMA)->name);
        snprintf(draws->names[column - 1], RCAL_NAME_SIZE, "%s", rcal_parameter_at(RCAL_SIGMA)->name);
        for (size_t s = 0; s < draw_count(draws); s++)
            rcal_draws_column(draws, column - 1)[s] = hypot(white[s], lasting[s]);
    }
    for (int j = posterior->model.terms & RCAL_TERM_LAG ? -1 : 0;
         several && j < (int)posterior->rows->beacon_count; j++, column++)
        if (draws)
            average_runs(posterior, j < 0 ? RCAL_TIME_OFFSET : RCAL_BETA, j, column, draws);
    return column - posterior->dimension;
}

rcal_status rcal_range_prior_draws(const rcal_range_posterior *posterior, size_t count, uint64_t seed,
                                   rcal_draws *draws, rcal_error *error) {
    RCAL_TRY(rcal_draws_create(draws, posterior->dimension + derive(posterior, NULL), 1, count, error));
    rcal_random random = rcal_random_seed(seed, 0);
    for (size_t s = 0; s < count; s++) {
        double point[posterior->rows->slot_count];
        rcal_range_prior_point(posterior, &random, point);
        for (size_t k = 0; k < posterior->dimension; k++) {
            const size_t slot = posterior->parameters[k].slot;
            rcal_draws_column(draws, k)[s] = point[slot] + posterior->rows->slots[slot].origin;
        }
    }
    for (size_t k = 0; k < posterior->dimension; k++)
        memcpy(draws->names[k], posterior->parameters[k].name, RCAL_NAME_SIZE);
    derive(posterior, draws);
    return RCAL_OK;
}

rcal_status rcal_range_fit_name(rcal_range_fit *fit, const rcal_draws *coordinates, rcal_error *error) {
    const rcal_range_posterior *posterior = &fit->estimate->posterior;
    const size_t dimension = posterior->dimension, count = draw_count(coordinates),
                 named = dimension + derive(posterior, NULL);
    rcal_draws *draws = &fit->draws;
    rcal_draws_free(draws);
    RCAL_TRY(
        rcal_draws_create(draws, named + RCAL_STATISTICS, coordinates->chains, coordinates->length, error));
#pragma omp parallel for if (dimension > 32)
    for (size_t s = 0; s < count; s++) {
        double position[dimension], point[posterior->rows->slot_count];
        for (size_t k = 0; k < dimension; k++)
            position[k] = rcal_draws_column(coordinates, k)[s];
        rcal_range_to_point(posterior, position, point);
        for (size_t k = 0; k < dimension; k++)
            rcal_draws_column(draws, k)[s] = point[posterior->parameters[k].slot];
    }
    memcpy(fit->mean, posterior->rows->rest, posterior->rows->slot_count * sizeof *fit->mean);
    for (size_t k = 0; k < dimension; k++) {
        const size_t slot = posterior->parameters[k].slot;
        double *column = rcal_draws_column(draws, k);
        memcpy(draws->names[k], posterior->parameters[k].name, RCAL_NAME_SIZE);
        fit->mean[slot] = rcal_sum(count, column) / (double)count;
        for (size_t s = 0; s < count; s++)
            column[s] += posterior->rows->slots[slot].origin;
    }
    derive(posterior, draws);
    rcal_draws_copy_columns(coordinates, dimension, RCAL_STATISTICS, draws, named);
    return RCAL_OK;
}

static rcal_status sample_and_diagnose(rcal_range_fit *fit, rcal_route *route,
                                       const rcal_sample_options *sampler, rcal_error *error) {
    RCAL_AUTO(rcal_sample_result) sampled = {0};
    RCAL_TRY(rcal_route_sample(route, sampler, &sampled, error));
    fit->gradients = route->gradients;
    fit->reruns = sampled.reruns;
    RCAL_TRY(rcal_range_fit_name(fit, &sampled.draws, error));
    rcal_sample_result_free(&sampled); /* before the diagnosis takes its own memory */
    rcal_diagnosis_options limits = rcal_diagnosis_defaults();
    limits.tree_depth_limit = sampler->max_depth;
    rcal_diagnosis_free(&fit->diagnosis);
    return rcal_diagnose(&fit->draws, &limits, &fit->diagnosis, error);
}

/* Chains that are merely short run again at three times the length. */
static rcal_status sample_enough(rcal_range_fit *fit, rcal_route *route,
                                 const rcal_range_fit_options *options, rcal_error *error) {
    rcal_sample_options sampler = options->sampler;
    /* A chain that crawls along a cliff of the surrogate is not worth a rival's wait, or a rough answer's. */
    if ((options->is_rival || rcal_route_is_poor(route)) && rcal_route_can_retreat(route) &&
        sampler.max_depth > RCAL_PILOT_DEPTH)
        sampler.max_depth = RCAL_PILOT_DEPTH;
    RCAL_TRY(sample_and_diagnose(fit, route, &sampler, error));
    if (!options->may_lengthen || !rcal_is_merely_short(&fit->diagnosis) || rcal_route_is_poor(route))
        return RCAL_OK;
    sampler.draws *= 3;
    return sample_and_diagnose(fit, route, &sampler, error);
}

/* Chains that fail leave their surrogate, unless they only lack the length that the caller refused. */
static rcal_status sample_by_best_route(rcal_range_fit *fit, const rcal_range_fit_options *options,
                                        rcal_error *error) {
    RCAL_AUTO(rcal_route) route = {0};
    RCAL_TRY(rcal_route_choose(fit->estimate, &options->sampler, options->is_rival, &route, error));
    RCAL_TRY(sample_enough(fit, &route, options, error));
    if (!fit->diagnosis.converged && (options->may_lengthen || !rcal_is_merely_short(&fit->diagnosis)) &&
        rcal_route_can_retreat(&route)) {
        RCAL_TRY(rcal_route_retreat(&route, &options->sampler, error));
        RCAL_TRY(sample_enough(fit, &route, options, error));
    }
    fit->efficiency = route.exact ? 1 : route.efficiency;
    return RCAL_OK;
}

bool rcal_is_merely_short(const rcal_diagnosis *diagnosis) {
    return !diagnosis->converged && diagnosis->health.divergences == 0 && diagnosis->max_r_hat < 1.05;
}

rcal_status rcal_range_fit_run(rcal_range_estimate *estimate, const rcal_range_fit_options *options,
                               rcal_range_fit *fit, rcal_error *error) {
    *fit = (rcal_range_fit){.estimate = estimate};
    rcal_range_model_name(estimate->state.model, fit->name);
    fit->mean = calloc(estimate->state.rows->slot_count, sizeof *fit->mean);
    const rcal_status status =
        fit->mean ? sample_by_best_route(fit, options, error) : RCAL_OUT_OF_MEMORY(error);
    if (status != RCAL_OK)
        rcal_range_fit_free(fit);
    return status;
}

void rcal_range_fit_free(rcal_range_fit *fit) {
    if (!fit)
        return;
    rcal_range_estimate_free(fit->estimate);
    rcal_draws_free(&fit->draws);
    rcal_diagnosis_free(&fit->diagnosis);
    rcal_loo_free(&fit->loo);
    free(fit->mean);
    free(fit->left_out);
    *fit = (rcal_range_fit){0};
}

void rcal_range_fit_point(const rcal_range_fit *fit, size_t draw, double *point) {
    const rcal_range_posterior *posterior = &fit->estimate->posterior;
    memcpy(point, posterior->rows->rest, posterior->rows->slot_count * sizeof *point);
    for (size_t k = 0; k < posterior->dimension; k++) {
        const size_t slot = posterior->parameters[k].slot;
        point[slot] = rcal_draws_column(&fit->draws, k)[draw] - posterior->rows->slots[slot].origin;
    }
}

rcal_summary rcal_normal_summary(const char *name, double mean, double sd) {
    const double reach = 1.598193139922817; /* the normal's 94.5% quantile */
    rcal_summary summary = {"",  0,   mean, sd, mean - reach * sd, mean + reach * sd, NAN, NAN,
                            NAN, NAN, NAN,  NAN};
    snprintf(summary.name, sizeof summary.name, "%s", name);
    return summary;
}

rcal_summary *rcal_range_summarise_mode(const rcal_range_state *mode, const double *sds, size_t *count) {
    const rcal_observations *rows = mode->rows;
    const double *point = mode->point;
    rcal_range_parameter *parameters = calloc(rows->slot_count, sizeof *parameters);
    rcal_summary *summaries =
        parameters ? calloc(rows->slot_count + RCAL_PARAMETER_COUNT, sizeof *summaries) : NULL;
    *count = summaries ? rcal_range_parameters(rows, mode->model, NULL, parameters) : 0;
    for (size_t k = 0; k < *count; k++) {
        const size_t slot = parameters[k].slot;
        summaries[k] =
            rcal_normal_summary(parameters[k].name, point[slot] + rows->slots[slot].origin, sds[slot]);
    }
    if (summaries && mode->model.terms & RCAL_TERM_CORRELATED) {
        const double white = point[RCAL_SIGMA], lasting = point[RCAL_CORRELATED_SIGMA],
                     sigma = hypot(white, lasting);
        summaries[(*count)++] =
            rcal_normal_summary(rcal_parameter_at(RCAL_SIGMA)->name, sigma,
                                hypot(white * sds[RCAL_SIGMA], lasting * sds[RCAL_CORRELATED_SIGMA]) / sigma);
    }
    free(parameters);
    return summaries;
}
