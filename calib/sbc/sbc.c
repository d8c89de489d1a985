#include "calib/sbc/sbc.h"

#include "calib/sbc/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Thinned draws must be nearly independent, or the extreme ranks come up too often. A fit with less ESS
 * than there are thinned draws is repeated with longer chains. */
enum { FIRST_LENGTH = 250, LONGEST_LENGTH = 4000, LENGTHENING = 4 };

rcal_sbc_plan rcal_sbc_defaults(void) {
    return (rcal_sbc_plan){
        .models = "offset,scale,nlos,odometry", .replicates = 1000, .observations = 100, .seed = 1};
}

static const rcal_trial_kind *kind_of(const rcal_sbc_model *model) {
    if (strstr(model->name, RCAL_NO_TRUTH_WORD))
        return &rcal_trial_without_truth;
    return strcmp(model->name, "odometry") == 0 ? &rcal_trial_of_odometry : &rcal_trial_of_ranges;
}

static rcal_status add_model(rcal_sbc *study, const char *name, size_t length, rcal_error *error) {
    if (study->model_count == RCAL_SBC_MAX_MODELS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "a study holds at most %d models", RCAL_SBC_MAX_MODELS);
    rcal_sbc_model *model = &study->models[study->model_count++];
    snprintf(model->name, sizeof model->name, "%.*s", (int)length, name);
    for (const rcal_sbc_model *other = study->models; other < model; other++)
        if (strcmp(other->name, model->name) == 0)
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "the model %s is listed twice", model->name);
    RCAL_TRY(kind_of(model)->describe(model, error));
    /* Without the track, a draw has no likelihood of its own. */
    if (kind_of(model) != &rcal_trial_without_truth)
        snprintf(model->quantities[model->quantity_count++], RCAL_NAME_SIZE, "log_likelihood");
    return RCAL_OK;
}

rcal_status rcal_sbc_create(const rcal_sbc_plan *plan, rcal_sbc *study, rcal_error *error) {
    *study = (rcal_sbc){.plan = *plan};
    if (plan->replicates < 1 || plan->replicates > RCAL_SBC_MAX_REPLICATES)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the replicates must number 1 to %d",
                         RCAL_SBC_MAX_REPLICATES);
    if (plan->observations < RCAL_SBC_MIN_OBSERVATIONS || plan->observations > RCAL_SBC_MAX_OBSERVATIONS)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the observations must number %d to %d",
                         RCAL_SBC_MIN_OBSERVATIONS, RCAL_SBC_MAX_OBSERVATIONS);
    const char *name = plan->models;
    do {
        const size_t length = strcspn(name, ",");
        RCAL_TRY(add_model(study, name, length, error));
        name += length;
    } while (*name++);
    study->replicates = calloc(study->model_count * plan->replicates, sizeof *study->replicates);
    return study->replicates ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
}

void rcal_sbc_free(rcal_sbc *study) {
    if (!study)
        return;
    free(study->replicates);
    study->replicates = NULL;
}

/* Mixes in the model's name rather than its place in the list, which a user may change. */
static rcal_random random_for(uint64_t seed, const char *model, size_t replicate) {
    for (const char *letter = model; *letter; letter++) {
        rcal_random mixer = rcal_random_seed(seed, (unsigned char)*letter);
        seed = rcal_random_bits(&mixer);
    }
    return rcal_random_seed(seed, replicate);
}

static rcal_status run_replicate(rcal_sbc *study, size_t job, const rcal_priors *fit_priors,
                                 rcal_error *error) {
    const rcal_sbc_model *model = &study->models[job / study->plan.replicates];
    const size_t number = job % study->plan.replicates;
    rcal_trial trial = {.model = model->name,
                        .observations = study->plan.observations,
                        .random = random_for(study->plan.seed, model->name, number),
                        .fit_priors = fit_priors,
                        .sampler = rcal_sample_defaults()};
    trial.sampler.seed = rcal_random_bits(&trial.random);
    trial.sampler.max_reruns = 2;
    rcal_trial_outcome outcome;
    for (trial.sampler.draws = FIRST_LENGTH;; trial.sampler.draws *= LENGTHENING) {
        rcal_error cause;
        const rcal_status status = kind_of(model)->run(trial, &outcome, &cause);
        if (status != RCAL_OK)
            return RCAL_FAIL(error, status, "%s, replicate %zu: %s", model->name, number + 1, cause.message);
        if (outcome.least_ess >= RCAL_SBC_DRAWS || trial.sampler.draws >= LONGEST_LENGTH)
            break;
    }
    rcal_sbc_replicate *replicate = &study->replicates[job];
    *replicate = (rcal_sbc_replicate){.done = true,
                                      .draws = trial.sampler.chains * trial.sampler.draws,
                                      .divergences = outcome.divergences};
    for (size_t k = 0; k < RCAL_SBC_DRAWS; k++)
        for (size_t i = 0; i < model->quantity_count; i++)
            replicate->ranks[i] += outcome.draws[k][i] < outcome.truth[i];
    return RCAL_OK;
}

rcal_status rcal_sbc_run(rcal_sbc *study, const rcal_sbc_options *options, rcal_error *error) {
    if (options->shard >= options->shards)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "there is no shard %zu of %zu", options->shard + 1,
                         options->shards);
    const size_t jobs = study->model_count * study->plan.replicates;
    const size_t mine = options->shard < jobs ? (jobs - options->shard - 1) / options->shards + 1 : 0;
    size_t finished = 0, first_failure = mine;
    rcal_status status = RCAL_OK;
#pragma omp parallel for schedule(dynamic)
    for (size_t i = 0; i < mine; i++) {
        rcal_error cause;
        const rcal_status outcome =
            run_replicate(study, options->shard + i * options->shards, options->wrong_priors, &cause);
#pragma omp critical(rcal_sbc_progress)
        {
            if (outcome != RCAL_OK && i < first_failure) {
                first_failure = i;
                status = RCAL_FAIL(error, outcome, "%s", cause.message);
            }
            if (options->progress)
                options->progress("fitting simulated data", (double)++finished / (double)mine);
        }
    }
    return status;
}

static rcal_status judge_model(const rcal_sbc *study, size_t index, size_t *ranks, rcal_sbc_verdict *verdict,
                               rcal_error *error) {
    const rcal_sbc_model *model = &study->models[index];
    const size_t count = study->plan.replicates;
    const rcal_sbc_replicate *replicates = study->replicates + index * count;
    for (size_t r = 0; r < count; r++) {
        if (!replicates[r].done)
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "replicate %zu of %s is missing: merge every shard",
                             r + 1, model->name);
        verdict->divergent_fits[index] += replicates[r].divergences > 0;
    }
    for (size_t i = 0; i < model->quantity_count; i++) {
        for (size_t r = 0; r < count; r++)
            ranks[r] = replicates[r].ranks[i];
        rcal_uniformity *uniformity = &verdict->quantities[index][i];
        RCAL_TRY(rcal_rank_uniformity(ranks, count, RCAL_SBC_DRAWS + 1, uniformity, error));
        verdict->uniform &= uniformity->p_value >= verdict->threshold;
    }
    return RCAL_OK;
}

rcal_status rcal_sbc_judge(const rcal_sbc *study, rcal_sbc_verdict **verdict, rcal_error *error) {
    *verdict = calloc(1, sizeof **verdict);
    size_t *ranks = calloc(study->plan.replicates, sizeof *ranks), quantities = 0;
    rcal_status status = *verdict && ranks ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
    for (size_t m = 0; m < study->model_count; m++)
        quantities += study->models[m].quantity_count;
    if (status == RCAL_OK) {
        (*verdict)->uniform = true;
        (*verdict)->threshold = RCAL_SBC_FALSE_ALARM / (double)quantities;
    }
    for (size_t m = 0; status == RCAL_OK && m < study->model_count; m++)
        status = judge_model(study, m, ranks, *verdict, error);
    free(ranks);
    if (status != RCAL_OK) {
        free(*verdict);
        *verdict = NULL;
    }
    return status;
}
