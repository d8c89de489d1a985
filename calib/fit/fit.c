#include "calib/fit/fit.h"

#include "calib/fit/predictive.h"
#include "model/numeric/vector.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static size_t draw_count(const rcal_draws *draws) {
    return draws->chains * draws->length;
}

static void average_runs(const rcal_range_posterior *posterior, size_t beacon, rcal_draws *draws) {
    const rcal_observations *rows = posterior->rows;
    const size_t column = posterior->dimension + beacon;
    double *mean = rcal_draws_column(draws, column), runs = 0;
    snprintf(draws->names[column], RCAL_NAME_SIZE, "beta[%s]", rows->beacons[beacon].id);
    for (size_t g = 0; g < rows->group_count; g++) {
        if (rows->groups[g].beacon != beacon)
            continue;
        const double *offset = rcal_draws_column(draws, posterior->first_offset + g);
        runs++;
        for (size_t s = 0; s < draw_count(draws); s++)
            mean[s] += (offset[s] - mean[s]) / runs;
    }
}

/* Stretching a logarithm or a logit moves the mean, so the draws slide along that scale until it is back. */
static void restore_mean(const rcal_prior *prior, double mean, double *values, size_t count) {
    const double goal = rcal_prior_unconstrain(prior, mean);
    for (int pass = 0; pass < 30; pass++) {
        const double slide = goal - rcal_prior_unconstrain(prior, rcal_sum(count, values) / (double)count);
        if (!(fabs(slide) > 1e-6))
            break;
        for (size_t s = 0; s < count; s++)
            values[s] = rcal_prior_constrain(prior, rcal_prior_unconstrain(prior, values[s]) + slide).value;
    }
}

/* Replaces the fit's draws with those of these coordinates. Widened ones keep the fit's mean; others set it.
 */
static rcal_status name_draws(rcal_range_fit *fit, const rcal_draws *coordinates, bool widened,
                              rcal_error *error) {
    const rcal_range_posterior *posterior = &fit->estimate->posterior;
    const size_t dimension = posterior->dimension, count = draw_count(coordinates);
    const size_t averages = posterior->rows->source.run_count > 1 ? posterior->rows->beacon_count : 0;
    rcal_draws *draws = &fit->draws;
    rcal_draws_free(draws);
    const rcal_status status = rcal_draws_create(draws, dimension + averages + RCAL_STATISTICS,
                                                 coordinates->chains, coordinates->length, error);
    if (status != RCAL_OK)
        return status;
    for (size_t s = 0; s < count; s++) {
        double position[RCAL_MAX_SLOTS], point[RCAL_MAX_SLOTS];
        for (size_t k = 0; k < dimension; k++)
            position[k] = rcal_draws_column(coordinates, k)[s];
        rcal_range_to_point(posterior, position, point);
        for (size_t k = 0; k < dimension; k++)
            rcal_draws_column(draws, k)[s] = point[posterior->parameters[k].slot];
    }
    for (size_t k = 0; k < dimension; k++) {
        memcpy(draws->names[k], posterior->parameters[k].name, RCAL_NAME_SIZE);
        double *mean = &fit->mean[posterior->parameters[k].slot], *column = rcal_draws_column(draws, k);
        if (widened)
            restore_mean(&posterior->parameters[k].prior, *mean, column, count);
        else
            *mean = rcal_sum(count, column) / (double)count;
    }
    for (size_t j = 0; j < averages; j++)
        average_runs(posterior, j, draws);
    memcpy(draws->names[dimension + averages], coordinates->names[dimension],
           RCAL_STATISTICS * sizeof *draws->names);
    memcpy(rcal_draws_column(draws, dimension + averages), rcal_draws_column(coordinates, dimension),
           RCAL_STATISTICS * count * sizeof *draws->values);
    return RCAL_OK;
}

static double spread_of(const rcal_range_fit *fit, size_t k) {
    const double *column = rcal_draws_column(&fit->draws, k),
                 mean = fit->mean[fit->estimate->posterior.parameters[k].slot];
    double squares = 0;
    for (size_t s = 0; s < draw_count(&fit->draws); s++)
        squares += (column[s] - mean) * (column[s] - mean);
    return sqrt(squares);
}

static rcal_status widen(rcal_range_fit *fit, const rcal_dependence *dependence, rcal_draws *coordinates,
                         rcal_error *error) {
    const size_t terms = fit->estimate->posterior.first_noise;
    double before[RCAL_MAX_SLOTS];
    for (size_t k = 0; k < terms; k++)
        before[k] = spread_of(fit, k);
    rcal_status status = rcal_dependence_widen(dependence, fit->estimate, coordinates, error);
    if (status == RCAL_OK)
        status = name_draws(fit, coordinates, true, error);
    for (size_t k = 0; status == RCAL_OK && k < terms; k++)
        fit->widening = fmax(fit->widening, spread_of(fit, k) / before[k]);
    return status;
}

static rcal_status sample(rcal_range_fit *fit, const rcal_sample_options *wanted, rcal_sample_result *sampled,
                          rcal_error *error) {
    const rcal_range_estimate *estimate = fit->estimate;
    const rcal_density density = rcal_range_density(&estimate->posterior);
    rcal_sample_options options = *wanted;
    options.mode = &estimate->mode;
    options.initial = estimate->mode.position;
    if (options.target_acceptance == 0) {
        /* Mixtures have steep walls where a component fades out. */
        const rcal_range_model model = estimate->state.model;
        const bool mixture = model.family == RCAL_FAMILY_NLOS || model.terms & RCAL_TERM_OUTLIERS;
        options.target_acceptance = mixture ? 0.9 : rcal_sample_defaults().target_acceptance;
    }
    const rcal_status status = rcal_sample(&density, &options, sampled, error);
    fit->gradients += sampled->gradients;
    fit->reruns = sampled->reruns;
    return status;
}

static rcal_status diagnose(rcal_range_fit *fit, const rcal_sample_options *sampler, rcal_error *error) {
    rcal_diagnosis_options limits = rcal_diagnosis_defaults();
    limits.tree_depth_limit = sampler->max_depth;
    rcal_diagnosis_free(&fit->diagnosis);
    return rcal_diagnose(&fit->draws, &limits, &fit->diagnosis, error);
}

/* Chains that mix, but too slowly to pass, as between the two ways in which a mixture can be empty. */
static bool is_merely_short(const rcal_diagnosis *diagnosis) {
    return !diagnosis->converged && diagnosis->health.divergences == 0 && diagnosis->max_r_hat < 1.05;
}

static rcal_status sample_enough(rcal_range_fit *fit, const rcal_range_fit_options *options,
                                 rcal_sample_result *sampled, rcal_error *error) {
    rcal_sample_options sampler = options->sampler;
    for (bool may_lengthen = options->may_lengthen;; may_lengthen = false) {
        rcal_status status = sample(fit, &sampler, sampled, error);
        if (status == RCAL_OK)
            status = name_draws(fit, &sampled->draws, false, error);
        if (status == RCAL_OK)
            status = diagnose(fit, &sampler, error);
        if (status != RCAL_OK || !may_lengthen || !is_merely_short(&fit->diagnosis))
            return status;
        rcal_sample_result_free(sampled);
        sampler.draws *= 3;
    }
}

rcal_status rcal_range_fit_run(rcal_range_estimate *estimate, const rcal_range_fit_options *options,
                               rcal_range_fit *fit, rcal_error *error) {
    *fit = (rcal_range_fit){.estimate = estimate, .gradients = estimate->gradients, .widening = 1};
    rcal_range_model_name(estimate->state.model, fit->name);
    fit->mean = calloc(rcal_slot_count(estimate->state.rows), sizeof *fit->mean);
    const rcal_dependence *dependence = options->dependence;
    const bool correlated = dependence && dependence->correlated;
    rcal_sample_result sampled = {0};
    rcal_status status = fit->mean ? sample_enough(fit, options, &sampled, error) : RCAL_OUT_OF_MEMORY(error);
    /* Importance sampling needs the draws of the posterior itself, so LOO comes before any widening. */
    if (status == RCAL_OK && options->assess)
        status = rcal_range_loo(fit, options->sampler.seed, &fit->loo, error);
    if (status == RCAL_OK && correlated)
        status = widen(fit, dependence, &sampled.draws, error);
    if (status == RCAL_OK && correlated)
        status = diagnose(fit, &options->sampler, error);
    rcal_sample_result_free(&sampled);
    if (status == RCAL_OK && options->assess)
        status = rcal_range_binned_check(fit, correlated ? dependence->inflation : 1, options->sampler.seed,
                                         &fit->ppc, error);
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
    *fit = (rcal_range_fit){0};
}

void rcal_range_fit_point(const rcal_range_fit *fit, size_t draw, double *point) {
    const rcal_range_posterior *posterior = &fit->estimate->posterior;
    memset(point, 0, rcal_slot_count(posterior->rows) * sizeof *point);
    for (size_t k = 0; k < posterior->dimension; k++)
        point[posterior->parameters[k].slot] = rcal_draws_column(&fit->draws, k)[draw];
}

rcal_status rcal_range_fit_dependence(const rcal_range_estimate *estimate, const rcal_priors *priors,
                                      rcal_dependence *dependence, rcal_error *error) {
    const rcal_range_state *state = &estimate->state;
    if (state->model.terms & RCAL_TERM_SCALE)
        return rcal_dependence_find(state, dependence, error);
    const rcal_range_model scaled = {state->model.family, state->model.terms | RCAL_TERM_SCALE};
    rcal_range_estimate *fuller;
    rcal_status status = rcal_range_estimate_create(state->rows, scaled, priors, estimate, &fuller, error);
    if (status == RCAL_OK)
        status = rcal_dependence_find(&fuller->state, dependence, error);
    rcal_range_estimate_free(fuller);
    return status;
}

void rcal_range_fit_explain(const rcal_range_fit *fit, const rcal_dependence *dependence, rcal_notes *notes) {
    const rcal_range_estimate *estimate = fit->estimate;
    if (dependence && dependence->correlated)
        rcal_notes_add(
            notes, RCAL_NOTE_FINDING,
            "Errors are %s (lag-1 correlation %.2f), so %.3g ranges tell as much as one independent range. "
            "Intervals are up to %.1f times wider for it, from the scatter between %zu %s.",
            dependence->blocks.by_link ? "shared within a placement" : "correlated in time",
            dependence->autocorrelation[1], dependence->inflation, fit->widening, dependence->blocks.count,
            dependence->blocks.by_link ? "placements" : "blocks");
    const size_t line_terms = estimate->posterior.first_noise;
    if (dependence && dependence->blocks.by_link && dependence->blocks.count < line_terms + 3)
        rcal_notes_add(
            notes, RCAL_NOTE_WARNING,
            "%zu placements are too few for the %zu parameters of the mean: they cannot show the error that "
            "a placement's ranges share, so the intervals may be far too narrow. Measure at more distances.",
            dependence->blocks.count, line_terms);
    if (estimate->moved_prior)
        rcal_notes_add(notes, RCAL_NOTE_FINDING,
                       "Offsets far outside their default prior have that prior centred on them.");
    if (estimate->posterior.tilt)
        rcal_notes_add(notes, RCAL_NOTE_FINDING,
                       "For sampling, the %zu ranges were condensed to %zu weighted rows with the same mode "
                       "and noise shape.",
                       estimate->state.rows->count, estimate->condensed.count);
}
