/* Playing a study's episodes on threads. */
#include "filter/study/episodes/worker.h"
#include "model/numeric/scratch.h"

#include <string.h>

typedef struct {
    rcal_study *study;
    size_t shard, shards;
    void (*progress)(const char *stage, double share);
    size_t passed;
    rcal_status status;
    rcal_error *error;
} job;

/* The mixture engine draws no random numbers, so with nothing else random every seed repeats the first. */
static bool repeat_first_seed(const rcal_study *study, size_t index) {
    const rcal_episode_options *options = &study->options;
    rcal_episode *episode = &study->episodes[index];
    const rcal_episode *first = &study->episodes[index % (study->episode_count / options->seeds)];
    if (episode->seed == 0 || !first->done || options->filter.engine != RCAL_ENGINE_MIXTURE ||
        episode->policy == RCAL_POLICY_RANDOM || options->contamination.share > 0)
        return false;
    memcpy(episode->errors, first->errors, study->windows * sizeof *episode->errors);
    if (episode->map_errors)
        memcpy(episode->map_errors, first->map_errors, study->windows * sizeof *episode->map_errors);
    episode->wrong_windows = first->wrong_windows;
    episode->counterfactuals = first->counterfactuals;
    episode->done = true;
    return true;
}

static rcal_status play_trial(rcal_worker *worker, rcal_study *study, size_t trial, rcal_error *error) {
    const size_t policies = study->options.policy_count;
    rcal_episode *episodes[RCAL_POLICY_COUNT];
    size_t count = 0;
    for (size_t i = trial * policies; i < (trial + 1) * policies; i++)
        if (!repeat_first_seed(study, i))
            episodes[count++] = &study->episodes[i];
    return count ? rcal_worker_play(worker, episodes, count, error) : RCAL_OK;
}

/* Shards take the trials in turn. */
static void play_seed(job *work, const rcal_world *world, size_t seed) {
    rcal_study *study = work->study;
    const size_t trials = rcal_study_trials(study);
    const size_t per_seed = trials / study->options.seeds;
#pragma omp parallel
    {
        rcal_worker worker = {.world = world};
        rcal_error cause;
        rcal_status status = RCAL_OK;
#pragma omp for schedule(dynamic)
        for (size_t trial = seed * per_seed; trial < (seed + 1) * per_seed; trial++) {
            if (status == RCAL_OK && trial % work->shards == work->shard)
                status = play_trial(&worker, study, trial, &cause);
            size_t passed;
#pragma omp atomic capture
            passed = ++work->passed;
            if (work->progress)
                work->progress("episodes", (double)passed / (double)trials);
        }
#pragma omp critical(rcal_study_failure)
        if (status != RCAL_OK)
            work->status = RCAL_FAIL(work->error, status, "%s", cause.message);
        rcal_worker_free(&worker);
    }
}

rcal_status rcal_study_run(rcal_study *study, size_t shard, size_t shards,
                           void (*progress)(const char *stage, double share), rcal_error *error) {
    rcal_world world;
    job work = {.study = study, .shard = shard, .shards = shards, .progress = progress, .error = error};
    work.status = rcal_world_create(&world, study, error);
    for (size_t seed = 0; work.status == RCAL_OK && seed < study->options.seeds; seed++) {
        rcal_world_choose_seed(&world, seed);
        play_seed(&work, &world, seed);
    }
    rcal_world_free(&world);
    return work.status;
}

/* The middle one of the first seed's episodes that had a hard decision, or null. */
static const rcal_episode *typical_episode(const rcal_study *study) {
    const size_t count = study->episode_count / study->options.seeds;
    size_t hard = 0;
    for (size_t i = 0; i < count; i++)
        hard += study->episodes[i].counterfactuals.decisions > 0;
    for (size_t i = 0, seen = 0; i < count; i++)
        if (study->episodes[i].counterfactuals.decisions > 0 && seen++ == hard / 2)
            return &study->episodes[i];
    return NULL;
}

rcal_status rcal_study_example(const rcal_study *study, rcal_example_decision *example, rcal_error *error) {
    example->count = 0;
    const rcal_episode *typical = typical_episode(study);
    if (!typical)
        return RCAL_OK;
    rcal_episode again = *typical;
    RCAL_SCRATCH(double, errors, 2 * study->windows, error);
    again.errors = errors;
    again.map_errors = typical->map_errors ? again.errors + study->windows : NULL;
    RCAL_AUTO(rcal_world) world = {0};
    RCAL_AUTO(rcal_worker) worker = {.world = &world, .example = example};
    RCAL_TRY(rcal_world_create(&world, study, error));
    rcal_world_choose_seed(&world, again.seed);
    return rcal_worker_play(&worker, (rcal_episode *[]){&again}, 1, error);
}
