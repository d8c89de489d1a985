/* What a finished study shows. */
#include "filter/study/episodes/overlap_private.h"
#include "filter/study/episodes/recommend_private.h"
#include "model/numeric/order.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

rcal_lock rcal_episode_lock(const rcal_study *study, const double *errors) {
    rcal_lock out = {0};
    for (size_t k = 0; k < study->windows; k++) {
        if (isnan(errors[k]))
            continue;
        out.worst = fmax(out.worst, errors[k]);
        out.never = errors[k] >= study->options.lock_radius;
        if (out.never)
            out.lock = (double)(k + 1) * study->options.window;
    }
    if (out.never)
        out.lock = study->options.duration;
    return out;
}

static rcal_lock lock_that_counts(const rcal_study *study, const rcal_episode *episode) {
    return rcal_episode_lock(study, episode->map_errors ? episode->map_errors : episode->errors);
}

static size_t trial_count(const rcal_study *study) {
    return study->episode_count / study->options.policy_count;
}

static const rcal_episode *episode_of(const rcal_study *study, size_t trial, size_t policy) {
    return &study->episodes[trial * study->options.policy_count + policy];
}

/* Infinite errors would make the interpolation NaN. */
static double median_error(double *errors, size_t count) {
    for (size_t i = 0; i < count; i++)
        errors[i] = fmin(errors[i], DBL_MAX / 4);
    const double median = rcal_median(errors, count);
    return median >= DBL_MAX / 16 ? INFINITY : median;
}

static void summarise_locks(const rcal_study *study, size_t policy, double *scratch,
                            rcal_policy_summary *out) {
    const size_t trials = trial_count(study);
    for (size_t t = 0; t < trials; t++) {
        const rcal_lock lock = lock_that_counts(study, episode_of(study, t, policy));
        scratch[t] = lock.lock;
        out->mean_lock += lock.lock;
        out->never_locked += lock.never;
        out->wrong_windows += episode_of(study, t, policy)->wrong_windows;
    }
    out->mean_lock /= (double)trials;
    out->never_locked /= (double)trials;
    out->wrong_windows /= (double)trials;
    out->median_lock = rcal_median(scratch, trials);
    size_t count = 0;
    for (size_t t = 0; t < trials; t++) {
        const double *errors = episode_of(study, t, policy)->errors;
        for (size_t k = study->windows / 2; k < study->windows; k++)
            if (!isnan(errors[k]))
                scratch[count++] = errors[k];
    }
    out->median_error = median_error(scratch, count);
}

static size_t checkpoint_window(const rcal_study *study, size_t checkpoint) {
    static const size_t tenths[RCAL_MAP_CHECKPOINTS] = {1, 3, 10};
    return (study->windows * tenths[checkpoint] + 9) / 10 - 1;
}

static void summarise_map(const rcal_study *study, const rcal_study_summary *summary, size_t policy,
                          double *scratch, rcal_policy_summary *out) {
    const size_t trials = trial_count(study);
    for (size_t c = 0; c < RCAL_MAP_CHECKPOINTS; c++) {
        for (size_t t = 0; t < trials; t++)
            scratch[t] = episode_of(study, t, policy)->map_errors[checkpoint_window(study, c)];
        out->map_error[c] = median_error(scratch, trials);
    }
    size_t mapped = 0, strayed = 0;
    for (size_t t = 0; t < trials; t++) {
        const rcal_episode *episode = episode_of(study, t, policy);
        mapped += episode->map_errors[checkpoint_window(study, 1)] < summary->map_radius;
        strayed += rcal_episode_lock(study, episode->errors).worst >= summary->stray_radius;
    }
    out->mapped = (double)mapped / (double)trials;
    out->strayed = (double)strayed / (double)trials;
}

/* Seeds and hidden beacons share their start's data, so a start is one observation. */
static rcal_policy_difference compare(const rcal_study *study, size_t first, size_t second,
                                      double *by_start) {
    const size_t trials = trial_count(study), repeats = trials / study->start_count;
    for (size_t s = 0; s < study->start_count; s++)
        by_start[s] = 0;
    for (size_t t = 0; t < trials; t++) {
        const rcal_episode *a = episode_of(study, t, first), *b = episode_of(study, t, second);
        by_start[a->start] +=
            (lock_that_counts(study, a).lock - lock_that_counts(study, b).lock) / (double)repeats;
    }
    const rcal_overlap_mean paired =
        rcal_mean_with_overlap(study->starts, by_start, study->start_count, study->options.duration);
    return (rcal_policy_difference){study->options.policies[first], study->options.policies[second],
                                    paired.mean, paired.low, paired.high};
}

static rcal_counterfactuals pool_counterfactuals(const rcal_study *study) {
    rcal_counterfactuals pooled = {0};
    for (size_t i = 0; i < study->episode_count; i++)
        pooled.decisions += study->episodes[i].counterfactuals.decisions;
    for (size_t i = 0; pooled.decisions > 0 && i < study->episode_count; i++) {
        const rcal_counterfactuals *own = &study->episodes[i].counterfactuals;
        for (size_t m = 0; m < RCAL_MISPLACED_COUNT; m++)
            pooled.misplaced[m] += own->misplaced[m] * (double)own->decisions / (double)pooled.decisions;
    }
    return pooled;
}

rcal_status rcal_study_summarise(const rcal_study *study, rcal_study_summary *summary, rcal_error *error) {
    const rcal_episode_options *options = &study->options;
    size_t missing = 0;
    for (size_t i = 0; i < study->episode_count; i++)
        missing += !study->episodes[i].done;
    if (missing > 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%zu of the study's %zu episodes are missing", missing,
                         study->episode_count);
    double *scratch = malloc((trial_count(study) * study->windows + 1) * sizeof *scratch);
    if (!scratch)
        return RCAL_OUT_OF_MEMORY(error);
    *summary = (rcal_study_summary){.map_radius = options->lock_radius * 2 / 3,
                                    .stray_radius = options->lock_radius * 5 / 3,
                                    .counterfactuals = pool_counterfactuals(study)};
    for (size_t c = 0; c < RCAL_MAP_CHECKPOINTS; c++)
        summary->checkpoints[c] = (double)(checkpoint_window(study, c) + 1) * options->window;
    for (size_t p = 0; p < options->policy_count; p++) {
        rcal_policy_summary *out = &summary->policies[p];
        *out = (rcal_policy_summary){.policy = options->policies[p],
                                     .episodes = trial_count(study),
                                     .map_error = {NAN, NAN, NAN},
                                     .mapped = NAN,
                                     .strayed = NAN};
        summarise_locks(study, p, scratch, out);
        if (options->hide)
            summarise_map(study, summary, p, scratch, out);
        for (size_t q = 0; q < p; q++)
            summary->differences[summary->difference_count++] = compare(study, p, q, scratch);
    }
    free(scratch);
    rcal_study_recommend(study, summary);
    return RCAL_OK;
}
