/* One simulated data set, as each kind of sensor model makes and fits it. */
#pragma once

#include "calib/sbc/sbc.h"
#include "sampler/sample.h"

typedef struct {
    const char *model;
    size_t observations;
    rcal_random random;
    const rcal_priors *fit_priors;
    rcal_sample_options sampler;
} rcal_trial;

typedef struct {
    /* The quantities that made the data, then those of each thinned draw. */
    double truth[RCAL_SBC_MAX_QUANTITIES], draws[RCAL_SBC_DRAWS][RCAL_SBC_MAX_QUANTITIES];
    double least_ess;
    size_t divergences;
} rcal_trial_outcome;

typedef struct {
    /* Fills in the parameters of the model that `model` names. */
    rcal_status (*describe)(rcal_sbc_model *model, rcal_error *error);
    /* Takes the trial by value, so that a second call fits the same data. */
    rcal_status (*run)(rcal_trial trial, rcal_trial_outcome *outcome, rcal_error *error);
} rcal_trial_kind;

extern const rcal_trial_kind rcal_trial_of_ranges, rcal_trial_of_odometry, rcal_trial_without_truth;

#define RCAL_NO_TRUTH_WORD "+no-truth"

/* Takes a word that no model's name has out of this one. */
bool rcal_trial_take_word(char *name, const char *word);

/* The row, over all chains, of the kth thinned draw. */
static inline size_t rcal_trial_row(const rcal_draws *draws, size_t k) {
    return k * draws->chains * draws->length / RCAL_SBC_DRAWS;
}

/* Sets the outcome's ESS and divergences from a fit's draws, whose first columns are the parameters. */
rcal_status rcal_trial_diagnose(const rcal_draws *draws, size_t parameters, rcal_trial_outcome *outcome,
                                rcal_error *error);
