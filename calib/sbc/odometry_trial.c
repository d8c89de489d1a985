/* Odometry windows of assorted lengths, fitted as `fit` fits them. */
#include "calib/odometry/posterior.h"
#include "calib/sbc/trial.h"
#include "model/numeric/scratch.h"

#include <stdio.h>

/* In metres: a second's travel from a crawl to a run. */
static const double SHORTEST = 0.2, LONGEST = 4;

static rcal_status describe(rcal_sbc_model *model, rcal_error *error) {
    (void)error;
    model->quantity_count = RCAL_ODOMETRY_PARAMETERS;
    for (rcal_odometry_parameter i = 0; i < RCAL_ODOMETRY_PARAMETERS; i++)
        snprintf(model->quantities[i], RCAL_NAME_SIZE, "%s", rcal_odometry_parameter_name(i));
    return RCAL_OK;
}

static void append_log_likelihood(const rcal_odometry_posterior *posterior, double *quantities) {
    double gradient[RCAL_ODOMETRY_PARAMETERS];
    quantities[RCAL_ODOMETRY_PARAMETERS] =
        rcal_odometry_log_likelihood(&posterior->sums, quantities, gradient);
}

static rcal_status run(rcal_trial trial, rcal_trial_outcome *outcome, rcal_error *error) {
    RCAL_SCRATCH(rcal_odometry_window, windows, trial.observations, error);
    for (rcal_odometry_parameter i = 0; i < RCAL_ODOMETRY_PARAMETERS; i++) {
        const rcal_prior prior = rcal_priors_get(NULL, rcal_odometry_parameter_name(i));
        outcome->truth[i] = rcal_prior_draw(&prior, &trial.random);
    }
    for (size_t i = 0; i < trial.observations; i++) {
        const double length = SHORTEST + (LONGEST - SHORTEST) * rcal_random_uniform(&trial.random);
        windows[i] = rcal_odometry_draw(outcome->truth, length, &trial.random);
    }
    rcal_odometry_posterior posterior;
    rcal_odometry_posterior_init(&posterior, windows, trial.observations, trial.fit_priors);
    append_log_likelihood(&posterior, outcome->truth);

    RCAL_AUTO(rcal_sample_result) fit = {0};
    RCAL_TRY(rcal_odometry_sample(&posterior, &trial.sampler, &fit, error));
    for (size_t k = 0; k < RCAL_SBC_DRAWS; k++) {
        for (size_t i = 0; i < RCAL_ODOMETRY_PARAMETERS; i++)
            outcome->draws[k][i] = rcal_draws_column(&fit.draws, i)[rcal_trial_row(&fit.draws, k)];
        append_log_likelihood(&posterior, outcome->draws[k]);
    }
    return rcal_trial_diagnose(&fit.draws, RCAL_ODOMETRY_PARAMETERS, outcome, error);
}

const rcal_trial_kind rcal_trial_of_odometry = {describe, run};
