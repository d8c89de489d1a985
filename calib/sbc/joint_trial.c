/* A drive with odometry and no truth, fitted as `fit` fits it. */
#include "calib/joint/joint.h"
#include "calib/sbc/trial.h"
#include "data/simulate/simulate.h"

#include <stdio.h>

/* Each beacon gets a study's number of observations. */
enum { BEACONS = 4 };

/* The default priors admit robots that no range could follow, so a study takes these. The simulator has no
 * noise that grows with turning. */
static const struct {
    rcal_parameter_id id;
    rcal_prior prior;
} narrowed[] = {{RCAL_SIGMA, {RCAL_PRIOR_HALF_NORMAL, 0.3, 0}},
                {RCAL_SLIP_BY_TIME, {RCAL_PRIOR_HALF_NORMAL, 0.03, 0}},
                {RCAL_SLIP_BY_DISTANCE, {RCAL_PRIOR_HALF_NORMAL, 0.03, 0}},
                {RCAL_HEADING_NOISE, {RCAL_PRIOR_HALF_NORMAL, 0.005, 0}},
                {RCAL_TURNING_NOISE, {RCAL_PRIOR_HALF_NORMAL, 1e-5, 0}}};

/* The offsets follow them. */
static const rcal_parameter_id ranked[] = {
    RCAL_KAPPA,     RCAL_SIGMA,        RCAL_ODOMETRY_SCALE,   RCAL_TURN_GAIN,
    RCAL_GYRO_BIAS, RCAL_SLIP_BY_TIME, RCAL_SLIP_BY_DISTANCE, RCAL_HEADING_NOISE};

static rcal_status read_name(const char *given, rcal_range_model *model, bool *correlated,
                             rcal_error *error) {
    char name[RCAL_NAME_SIZE];
    snprintf(name, sizeof name, "%s", given);
    rcal_trial_take_word(name, RCAL_NO_TRUTH_WORD);
    *correlated = rcal_trial_take_word(name, "+correlated");
    RCAL_TRY(rcal_range_model_parse(name, model, error));
    if (model->terms != RCAL_TERM_SCALE)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s: %s goes with scale, nlos or student, and +correlated alone", given,
                         RCAL_NO_TRUTH_WORD);
    return RCAL_OK;
}

static rcal_status describe(rcal_sbc_model *model, rcal_error *error) {
    for (size_t k = 0; k < RCAL_COUNT(ranked); k++)
        snprintf(model->quantities[model->quantity_count++], RCAL_NAME_SIZE, "%s",
                 rcal_parameter_at(ranked[k])->name);
    for (int j = 1; j <= BEACONS; j++)
        snprintf(model->quantities[model->quantity_count++], RCAL_NAME_SIZE, "beta[%d]", j);
    return read_name(model->name, &(rcal_range_model){0}, &(bool){false}, error);
}

static rcal_status simulate_from_prior(rcal_trial *trial, const rcal_priors *priors, rcal_family_kind family,
                                       bool correlated, double *truth, rcal_run *run, rcal_error *error) {
    double value[RCAL_PARAMETER_COUNT];
    for (rcal_parameter_id id = 0; id < RCAL_PARAMETER_COUNT; id++) {
        const rcal_prior prior = rcal_priors_at(priors, id, true);
        value[id] = rcal_prior_draw(&prior, &trial->random);
    }
    const double lasting = correlated ? value[RCAL_CORRELATED_SIGMA] : 0;
    value[RCAL_SIGMA] = hypot(value[RCAL_SIGMA], lasting);
    rcal_simulation s = rcal_simulation_defaults();
    s.seed = rcal_random_bits(&trial->random);
    s.site_seed = rcal_random_bits(&trial->random);
    s.beacon_count = BEACONS;
    s.size = 20;
    s.duration = 120;
    s.range_rate = (double)(BEACONS * trial->observations) / s.duration;
    s.has_truth = false;
    s.mean.kappa = value[RCAL_KAPPA];
    s.offset_mean = value[RCAL_BETA];
    s.offset_sd = value[RCAL_OFFSET_SPREAD];
    s.noise = (rcal_noise){family, {value[RCAL_SIGMA], value[RCAL_PI_NLOS], value[RCAL_TAU], value[RCAL_NU]}};
    s.multipath = (rcal_correlation){pow(lasting / value[RCAL_SIGMA], 2), 0,
                                     correlated ? value[RCAL_CORRELATION_LENGTH] : 0};
    s.odometry = (rcal_odometry_calibration){value[RCAL_ODOMETRY_SCALE],
                                             0,
                                             value[RCAL_SLIP_BY_TIME],
                                             value[RCAL_SLIP_BY_DISTANCE],
                                             value[RCAL_TURN_GAIN],
                                             value[RCAL_GYRO_BIAS],
                                             .heading_noise = value[RCAL_HEADING_NOISE]};
    for (size_t k = 0; k < RCAL_COUNT(ranked) + BEACONS; k++)
        truth[k] =
            k < RCAL_COUNT(ranked) ? value[ranked[k]] : rcal_simulated_offset(&s, k - RCAL_COUNT(ranked));
    return rcal_simulate(&s, run, error);
}

static rcal_status record(const rcal_trial *trial, const rcal_draws *draws, rcal_trial_outcome *outcome,
                          rcal_error *error) {
    rcal_sbc_model model = {0};
    snprintf(model.name, sizeof model.name, "%s", trial->model);
    RCAL_TRY(describe(&model, error));
    for (size_t q = 0; q < model.quantity_count; q++)
        for (size_t k = 0; k < RCAL_SBC_DRAWS; k++)
            outcome->draws[k][q] = rcal_draws_find(draws, model.quantities[q])[rcal_trial_row(draws, k)];
    return rcal_trial_diagnose(draws, draws->columns - RCAL_STATISTICS, outcome, error);
}

static rcal_status run(rcal_trial trial, rcal_trial_outcome *outcome, rcal_error *error) {
    rcal_priors priors = {0};
    for (size_t k = 0; k < RCAL_COUNT(narrowed); k++)
        priors.chosen[narrowed[k].id] = narrowed[k].prior;
    rcal_range_model model;
    bool correlated;
    RCAL_AUTO(rcal_run) drive = {0};
    RCAL_TRY(read_name(trial.model, &model, &correlated, error));
    RCAL_TRY(simulate_from_prior(&trial, &priors, model.family, correlated, outcome->truth, &drive, error));
    for (rcal_parameter_id id = 0; id < RCAL_PARAMETER_COUNT; id++)
        priors.chosen[id] =
            rcal_priors_changed(trial.fit_priors, id) ? trial.fit_priors->chosen[id] : priors.chosen[id];
    RCAL_AUTO_POINTER(rcal_joint) joint = NULL;
    RCAL_AUTO(rcal_observations) rows = {0};
    RCAL_AUTO(rcal_range_fit) fit = {0};
    RCAL_TRY(rcal_joint_create(&(rcal_observation_source){.runs = &drive, .run_count = 1}, &priors, &joint,
                               error));
    RCAL_TRY(rcal_joint_estimate_named(&joint->log, model, !correlated, &joint->leader, error));
    RCAL_TRY(rcal_joint_lay(joint, &rows, error));
    RCAL_TRY(rcal_joint_fit(joint, &rows, joint->leader->model.range,
                            &(rcal_range_fit_options){.sampler = trial.sampler}, false, &fit, error));
    return record(&trial, &fit.draws, outcome, error);
}

const rcal_trial_kind rcal_trial_without_truth = {describe, run};
