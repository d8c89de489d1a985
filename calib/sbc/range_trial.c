/* Measurements along a simulated drive or flight, fitted as `fit` fits them. */
#include "calib/fit/fit.h"
#include "calib/sbc/trial.h"
#include "data/simulate/simulate.h"

#include <stdio.h>
#include <string.h>

enum { MOST_SLOTS = 256 };

typedef struct {
    rcal_range_model model;
    rcal_run run;
    rcal_observations rows;
} design;

static void design_free(design *plan) {
    rcal_observations_free(&plan->rows);
    rcal_run_free(&plan->run);
}

/* Plain models see distances alone, from all over a large site. The rest need a path that turns, changes
 * speed and is ranged often enough for an error to last. */
static rcal_status read_name(const char *given, size_t observations, rcal_range_model *model,
                             rcal_simulation *s, rcal_error *error) {
    char name[RCAL_NAME_SIZE];
    snprintf(name, sizeof name, "%s", given);
    const bool correlated = rcal_trial_take_word(name, "+correlated"),
               flies = rcal_trial_take_word(name, "+flight");
    s->difference_share = rcal_trial_take_word(name, "+differences");
    s->tag_count = rcal_trial_take_word(name, "+tags") ? 2 : 0;
    s->has_odometry = false;
    s->range_rate = (double)observations / s->duration;
    RCAL_TRY(rcal_range_model_parse(name, model, error));
    model->terms |= correlated ? RCAL_TERM_CORRELATED : 0;
    if (strcmp(name, given) == 0 && !(model->terms & (RCAL_GEOMETRY_TERMS | RCAL_MEMORY_TERMS)))
        return RCAL_OK;
    s->size = 15;
    s->duration = 100;
    s->range_rate = (double)observations / s->duration;
    s->reverse_share = 0.2;
    s->beacon_height = flies || model->terms & RCAL_TERM_RISE ? 4 : 0;
    s->climb = flies ? 4 : 0;
    s->tilt = flies ? 0.2 : 0;
    return RCAL_OK;
}

/* The design must be freed on failure too. */
static rcal_status design_create(const char *name, size_t observations, uint64_t seed, design *plan,
                                 rcal_error *error) {
    *plan = (design){0};
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.seed = seed;
    RCAL_TRY(read_name(name, observations, &plan->model, &simulation, error));
    RCAL_TRY(rcal_simulate(&simulation, &plan->run, error));
    const rcal_observation_source source = {&plan->run, 1,
                                            .geometry = plan->model.terms & RCAL_GEOMETRY_TERMS};
    return rcal_observations_create(&source, &plan->rows, error);
}

static rcal_status describe(rcal_sbc_model *model, rcal_error *error) {
    RCAL_AUTO(design) plan = {0};
    RCAL_TRY(design_create(model->name, RCAL_SBC_MIN_OBSERVATIONS, 0, &plan, error));
    rcal_range_parameter parameters[MOST_SLOTS];
    const size_t count = rcal_range_parameters(&plan.rows, plan.model, NULL, parameters);
    if (count >= RCAL_SBC_MAX_QUANTITIES)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%s has %zu parameters, and a study takes %d", model->name,
                         count, RCAL_SBC_MAX_QUANTITIES - 1);
    for (; model->quantity_count < count; model->quantity_count++)
        snprintf(model->quantities[model->quantity_count], RCAL_NAME_SIZE, "%s",
                 parameters[model->quantity_count].name);
    return RCAL_OK;
}

/* The likelihood is on the fit's rows, which depend on the data and not on the true point. */
static void measure(const rcal_range_estimate *estimate, const double *point, double *quantities) {
    const rcal_range_posterior *posterior = &estimate->posterior;
    for (size_t i = 0; i < posterior->dimension; i++)
        quantities[i] = point[posterior->parameters[i].slot];
    quantities[posterior->dimension] = rcal_range_total_log_likelihood(
        &(rcal_range_state){estimate->state.rows, estimate->state.model, point}, NULL);
}

/* The ranges are drawn at the poses of the true lag, and go into the run as well, since a fit makes its rows
 * again at the lag that it finds. */
static rcal_status simulate_from_prior(design *plan, rcal_random *random, double *point, rcal_error *error) {
    RCAL_AUTO(rcal_range_posterior) prior = {0};
    RCAL_TRY(rcal_range_posterior_create(&plan->rows, plan->model, NULL, 1, &prior, error));
    rcal_range_prior_point(&prior, random, point);
    rcal_observation_source source = plan->rows.source;
    source.lagged = point;
    RCAL_AUTO(rcal_observations) lagged = {0};
    RCAL_TRY(rcal_observations_create(&source, &lagged, error));
    double *range = plan->rows.column[RCAL_COLUMN_RANGE];
    rcal_range_replicate(&(rcal_range_state){&lagged, plan->model, point}, random, range);
    for (size_t i = 0; i < lagged.count; i++)
        plan->run.ranges[(size_t)lagged.column[RCAL_COLUMN_INDEX][i]].range = range[i];
    return RCAL_OK;
}

static rcal_status fit_design(const design *plan, const rcal_trial *trial, const double *truth,
                              rcal_trial_outcome *outcome, rcal_error *error) {
    rcal_range_estimate *estimate = NULL;
    rcal_range_fit_options options = {.sampler = trial->sampler};
    options.sampler.target_acceptance = 0;
    RCAL_AUTO(rcal_range_fit) fit = {0};
    RCAL_TRY(rcal_range_estimate_create(&plan->rows, plan->model, trial->fit_priors, NULL, &estimate, error));
    RCAL_TRY(rcal_range_fit_run(estimate, &options, &fit, error));
    measure(fit.estimate, truth, outcome->truth);
    for (size_t k = 0; k < RCAL_SBC_DRAWS; k++) {
        double point[MOST_SLOTS] = {0};
        rcal_range_fit_point(&fit, rcal_trial_row(&fit.draws, k), point);
        measure(fit.estimate, point, outcome->draws[k]);
    }
    return rcal_trial_diagnose(&fit.draws, fit.estimate->posterior.dimension, outcome, error);
}

static rcal_status run(rcal_trial trial, rcal_trial_outcome *outcome, rcal_error *error) {
    RCAL_AUTO(design) plan = {0};
    double truth[MOST_SLOTS] = {0};
    RCAL_TRY(design_create(trial.model, trial.observations, rcal_random_bits(&trial.random), &plan, error));
    RCAL_TRY(simulate_from_prior(&plan, &trial.random, truth, error));
    return fit_design(&plan, &trial, truth, outcome, error);
}

const rcal_trial_kind rcal_trial_of_ranges = {describe, run};
