/* What a finished study shows. */
#include "filter/study/episodes/episodes.h"
#include "filter/study/episodes/overlap.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/numeric/text.h"

#include <float.h>
#include <math.h>

size_t rcal_study_done(const rcal_study *study) {
    size_t done = 0;
    for (size_t i = 0; i < study->episode_count; i++)
        done += study->episodes[i].done;
    return done;
}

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
    return rcal_episode_lock(study, rcal_episode_errors(episode));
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
    const size_t trials = rcal_study_trials(study);
    for (size_t t = 0; t < trials; t++) {
        const rcal_lock lock = lock_that_counts(study, rcal_study_episode(study, t, policy));
        scratch[t] = lock.lock;
        out->mean_lock += lock.lock;
        out->never_locked += lock.never;
        out->wrong_windows += rcal_study_episode(study, t, policy)->wrong_windows;
    }
    out->mean_lock /= (double)trials;
    out->never_locked /= (double)trials;
    out->wrong_windows /= (double)trials;
    out->median_lock = rcal_median(scratch, trials);
    size_t count = 0;
    for (size_t t = 0; t < trials; t++) {
        const double *errors = rcal_study_episode(study, t, policy)->errors;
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
    const size_t trials = rcal_study_trials(study);
    for (size_t c = 0; c < RCAL_MAP_CHECKPOINTS; c++) {
        for (size_t t = 0; t < trials; t++)
            scratch[t] = rcal_study_episode(study, t, policy)->map_errors[checkpoint_window(study, c)];
        out->map_error[c] = median_error(scratch, trials);
    }
    size_t mapped = 0, strayed = 0;
    for (size_t t = 0; t < trials; t++) {
        const rcal_episode *episode = rcal_study_episode(study, t, policy);
        mapped += episode->map_errors[checkpoint_window(study, 1)] < summary->map_radius;
        strayed += rcal_episode_lock(study, episode->errors).worst >= summary->stray_radius;
    }
    out->mapped = (double)mapped / (double)trials;
    out->strayed = (double)strayed / (double)trials;
}

/* Seeds and hidden beacons share their start's data, so a start is one observation. */
static rcal_policy_difference compare(const rcal_study *study, size_t first, size_t second,
                                      double *by_start) {
    const size_t trials = rcal_study_trials(study), repeats = trials / study->start_count;
    for (size_t s = 0; s < study->start_count; s++)
        by_start[s] = 0;
    for (size_t t = 0; t < trials; t++) {
        const rcal_episode *a = rcal_study_episode(study, t, first),
                           *b = rcal_study_episode(study, t, second);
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

/* A share of episodes too small to choose by. */
static const double rare = 0.02;

rcal_policy_difference rcal_study_difference(const rcal_study_summary *summary, rcal_policy first,
                                             rcal_policy second) {
    for (size_t k = 0; k < summary->difference_count; k++) {
        const rcal_policy_difference *d = &summary->differences[k];
        if (d->first == first && d->second == second)
            return *d;
        if (d->first == second && d->second == first)
            return (rcal_policy_difference){first, second, 0 - d->mean, 0 - d->high, 0 - d->low};
    }
    return (rcal_policy_difference){.first = first, .second = second};
}

#define say(summary, ...) rcal_append((summary)->recommendation, "", __VA_ARGS__)

static void say_interval(rcal_study_summary *summary, rcal_policy_difference difference) {
    if (!isnan(difference.low))
        say(summary, " (95%% interval %.2f to %.2f s)", difference.low, difference.high);
}

/* `all` is the ceiling and no schedule, so it wins only when it is alone. */
static const rcal_policy_summary *fastest(const rcal_study *study, const rcal_study_summary *summary) {
    const rcal_policy_summary *best = &summary->policies[0];
    for (const rcal_policy_summary *p = best + 1; p < summary->policies + study->options.policy_count; p++)
        if (p->policy != RCAL_POLICY_ALL &&
            (best->policy == RCAL_POLICY_ALL || p->mean_lock < best->mean_lock))
            best = p;
    return best;
}

/* An interval that is merely wide proves no match, so the means must be close too. */
static bool matches(const rcal_study *study, const rcal_study_summary *summary,
                    const rcal_policy_summary *policy, const rcal_policy_summary *best) {
    const rcal_policy_difference behind = rcal_study_difference(summary, policy->policy, best->policy);
    return !(behind.low > 0) && behind.mean <= fmax(study->options.window / 2, 0.1 * best->mean_lock) &&
           policy->never_locked <= best->never_locked + rare && !(policy->strayed > best->strayed + rare);
}

static void compare_with_round_robin(const rcal_study *study, rcal_study_summary *summary) {
    bool listed = false;
    for (size_t p = 0; p < study->options.policy_count; p++)
        listed |= study->options.policies[p] == RCAL_POLICY_ROUND_ROBIN;
    if (!listed || summary->recommended == RCAL_POLICY_ROUND_ROBIN)
        return;
    const rcal_policy_difference lead =
        rcal_study_difference(summary, RCAL_POLICY_ROUND_ROBIN, summary->recommended);
    say(summary, ", %.2f s sooner than round-robin", lead.mean);
    say_interval(summary, lead);
    if (!(lead.low > 0))
        say(summary, ", a lead that this run is too short to confirm");
}

/* The simplest policy that does about as well as the best, and why. */
static void recommend(const rcal_study *study, rcal_study_summary *summary) {
    const rcal_policy_summary *best = fastest(study, summary), *chosen = best;
    /* The policies are numbered from the simplest. */
    for (const rcal_policy_summary *p = summary->policies;
         p < summary->policies + study->options.policy_count; p++)
        if (p->policy != RCAL_POLICY_ALL && p->policy < chosen->policy && matches(study, summary, p, best))
            chosen = p;
    summary->recommended = chosen->policy;
    const char *name = rcal_policy_names[chosen->policy],
               *goal = study->options.hide ? "a beacon" : "the robot";
    if (chosen->never_locked > 0.5) {
        say(summary,
            "No policy here finds %s reliably: %s does best, and fails in %.0f%% of episodes. Check the "
            "calibration "
            "and the beacons' layout, or try a shorter window, longer episodes or a wider lock radius.",
            goal, name, 100 * chosen->never_locked);
        return;
    }
    say(summary, "Use %s: it finds %s in %.2f s on average", name, goal, chosen->mean_lock);
    compare_with_round_robin(study, summary);
    say(summary, ".");
    if (chosen != best) {
        const rcal_policy_difference behind = rcal_study_difference(summary, chosen->policy, best->policy);
        say(summary, " It is simpler than %s, which gains only %.2f s", rcal_policy_names[best->policy],
            behind.mean);
        say_interval(summary, behind);
        say(summary, ".");
    }
    if (chosen->never_locked > 0)
        say(summary, " It still fails in %.1f%% of episodes.", 100 * chosen->never_locked);
}

rcal_status rcal_study_summarise(const rcal_study *study, rcal_study_summary *summary, rcal_error *error) {
    const rcal_episode_options *options = &study->options;
    const size_t missing = study->episode_count - rcal_study_done(study);
    if (missing > 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%zu of the study's %zu episodes are missing", missing,
                         study->episode_count);
    RCAL_SCRATCH(double, scratch, rcal_study_trials(study) * study->windows + 1, error);
    *summary = (rcal_study_summary){.map_radius = options->lock_radius * 2 / 3,
                                    .stray_radius = options->lock_radius * 5 / 3,
                                    .counterfactuals = pool_counterfactuals(study)};
    for (size_t c = 0; c < RCAL_MAP_CHECKPOINTS; c++)
        summary->checkpoints[c] = (double)(checkpoint_window(study, c) + 1) * options->window;
    for (size_t p = 0; p < options->policy_count; p++) {
        rcal_policy_summary *out = &summary->policies[p];
        *out = (rcal_policy_summary){.policy = options->policies[p],
                                     .episodes = rcal_study_trials(study),
                                     .map_error = {NAN, NAN, NAN},
                                     .mapped = NAN,
                                     .strayed = NAN};
        summarise_locks(study, p, scratch, out);
        if (options->hide)
            summarise_map(study, summary, p, scratch, out);
        for (size_t q = 0; q < p; q++)
            summary->differences[summary->difference_count++] = compare(study, p, q, scratch);
    }
    recommend(study, summary);
    return RCAL_OK;
}
