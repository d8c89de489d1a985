/* Ranges at the distances of a simulated drive among four beacons, fitted as `fit` fits them. */
#include "calib/fit/fit.h"
#include "calib/sbc/trial_private.h"
#include "data/simulate/simulate.h"

#include <stdio.h>

enum { BEACONS = 4, SLOTS = RCAL_RADIO_END + 6 * BEACONS };

typedef struct {
    rcal_range_model model;
    rcal_run run;
    rcal_observations rows;
} design;

static void design_free(design *plan) {
    rcal_observations_free(&plan->rows);
    rcal_run_free(&plan->run);
}

/* The design must be freed on failure too. */
static rcal_status design_create(const char *name, size_t observations, uint64_t seed, design *plan,
                                 rcal_error *error) {
    *plan = (design){0};
    rcal_status status = rcal_range_model_parse(name, &plan->model, error);
    if (status == RCAL_OK && (plan->model.terms & RCAL_GEOMETRY_TERMS))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s has a geometry term, which sbc does not simulate", name);
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.seed = seed;
    simulation.beacon_count = BEACONS;
    simulation.range_rate = (double)observations / simulation.duration;
    simulation.has_odometry = false;
    if (status == RCAL_OK)
        status = rcal_simulate(&simulation, &plan->run, error);
    const rcal_observation_source source = {.runs = &plan->run, .run_count = 1};
    return status == RCAL_OK ? rcal_observations_create(&source, &plan->rows, error) : status;
}

static rcal_status describe(rcal_sbc_model *model, rcal_error *error) {
    design plan;
    const rcal_status status = design_create(model->name, RCAL_SBC_MIN_OBSERVATIONS, 0, &plan, error);
    if (status == RCAL_OK) {
        rcal_range_parameter parameters[SLOTS];
        model->quantity_count = rcal_range_parameters(&plan.rows, plan.model, NULL, parameters);
        for (size_t i = 0; i < model->quantity_count; i++)
            snprintf(model->quantities[i], RCAL_NAME_SIZE, "%s", parameters[i].name);
    }
    design_free(&plan);
    return status;
}

static void measure(const rcal_range_posterior *posterior, const design *plan, const double *point,
                    double *quantities) {
    double gradient[SLOTS] = {0};
    for (size_t i = 0; i < posterior->dimension; i++)
        quantities[i] = point[posterior->parameters[i].slot];
    quantities[posterior->dimension] =
        rcal_range_total_log_likelihood(&(rcal_range_state){&plan->rows, plan->model, point}, gradient);
}

static rcal_status simulate_from_prior(design *plan, rcal_random *random, double *truth, rcal_error *error) {
    rcal_range_posterior prior;
    const rcal_status status = rcal_range_posterior_create(&plan->rows, plan->model, NULL, 1, &prior, error);
    if (status != RCAL_OK)
        return status;
    double point[SLOTS] = {0};
    rcal_range_prior_point(&prior, random, point);
    rcal_range_replicate(&(rcal_range_state){&plan->rows, plan->model, point}, random,
                         plan->rows.column[RCAL_COLUMN_RANGE]);
    measure(&prior, plan, point, truth);
    rcal_range_posterior_free(&prior);
    return RCAL_OK;
}

static rcal_status fit_design(const design *plan, const rcal_trial *trial, rcal_trial_outcome *outcome,
                              rcal_error *error) {
    rcal_range_estimate *estimate = NULL;
    rcal_range_fit_options options = {.sampler = trial->sampler};
    options.sampler.target_acceptance = 0;
    rcal_range_fit fit;
    rcal_status status =
        rcal_range_estimate_create(&plan->rows, plan->model, trial->fit_priors, NULL, &estimate, error);
    if (status == RCAL_OK)
        status = rcal_range_fit_run(estimate, &options, &fit, error);
    if (status != RCAL_OK)
        return status;
    const rcal_range_posterior *posterior = &fit.estimate->posterior;
    for (size_t k = 0; k < RCAL_SBC_DRAWS; k++) {
        double point[SLOTS] = {0};
        rcal_range_fit_point(&fit, rcal_trial_row(&fit.draws, k), point);
        measure(posterior, plan, point, outcome->draws[k]);
    }
    status = rcal_trial_diagnose(&fit.draws, posterior->dimension, outcome, error);
    rcal_range_fit_free(&fit);
    return status;
}

static rcal_status run(rcal_trial trial, rcal_trial_outcome *outcome, rcal_error *error) {
    design plan;
    rcal_status status =
        design_create(trial.model, trial.observations, rcal_random_bits(&trial.random), &plan, error);
    if (status == RCAL_OK)
        status = simulate_from_prior(&plan, &trial.random, outcome->truth, error);
    if (status == RCAL_OK)
        status = fit_design(&plan, &trial, outcome, error);
    design_free(&plan);
    return status;
}

const rcal_trial_kind rcal_range_trial = {describe, run};
