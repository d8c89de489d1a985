/* Which episodes a study has. */
#include "filter/study/episodes/episodes.h"

#include "filter/replay/player.h"
#include "filter/replay/score.h"
#include "model/layout.h"
#include "model/truth/truth.h"

#include <math.h>
#include <stdlib.h>

rcal_episode_options rcal_episode_defaults(bool hide) {
    rcal_episode_options options = {
        .filter = rcal_filter_defaults(), .window = 2, .from = 5, .seeds = 2, .hide = hide};
    options.duration = hide ? 100 : 40;
    options.every = hide ? 100 : 20;
    options.counterfactuals = !hide;
    const rcal_policy lost[] = {RCAL_POLICY_ALL,     RCAL_POLICY_ROUND_ROBIN, RCAL_POLICY_RANDOM,
                                RCAL_POLICY_NEAREST, RCAL_POLICY_SPREAD,      RCAL_POLICY_EIG};
    const rcal_policy mapping[] = {RCAL_POLICY_ROUND_ROBIN, RCAL_POLICY_SPREAD, RCAL_POLICY_EIG,
                                   RCAL_POLICY_MAP};
    options.policy_count = hide ? RCAL_COUNT(mapping) : RCAL_COUNT(lost);
    for (size_t p = 0; p < options.policy_count; p++)
        options.policies[p] = (hide ? mapping : lost)[p];
    return options;
}

void rcal_study_free(rcal_study *study) {
    free(study->starts);
    free(study->episodes);
    free(study->storage);
    *study = (rcal_study){0};
}

/* An episode can be judged when most of its windows have a truth and both its halves have ranges. A known
 * start needs a truth too. */
static bool is_usable(const rcal_study *study, rcal_truth *truth, double start) {
    const rcal_run *run = study->run;
    const double begin = run->ranges[0].time + start, lag = study->calibration->mean.time_offset;
    rcal_pose pose;
    if (study->options.hide && !rcal_truth_at(truth, begin + lag, &pose))
        return false;
    size_t scored = 0;
    for (size_t k = 1; k <= study->windows; k++)
        scored += rcal_truth_at(truth, begin + (double)k * study->options.window + lag, &pose);
    const size_t half = (study->windows + 1) / 2, first = rcal_first_range_from(run, begin);
    const size_t middle = rcal_first_range_from(run, begin + (double)half * study->options.window);
    const size_t last = rcal_first_range_from(run, begin + study->options.duration);
    return 2 * scored > study->windows && first < middle && (middle < last || study->windows == 1);
}

static rcal_status find_starts(rcal_study *study, size_t per_start, rcal_error *error) {
    const rcal_episode_options *options = &study->options;
    const rcal_run *run = study->run;
    const char *name = run->name;
    const double length = run->ranges[run->range_count - 1].time - run->ranges[0].time;
    const double starts = floor((length - options->from - options->duration) / options->every) + 1;
    if (!(starts >= 1))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s lasts %.1f s, too short for an episode of %g s from %g s",
                         name, length, options->duration, options->from);
    const double windows = starts * (double)per_start * (double)options->seeds * (double)study->windows;
    if (windows > RCAL_MAX_STUDY_WINDOWS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "a study of %.0f windows in all is past the limit of %d",
                         windows, RCAL_MAX_STUDY_WINDOWS);
    study->starts = malloc((size_t)starts * sizeof *study->starts);
    if (!study->starts)
        return RCAL_OUT_OF_MEMORY(error);
    rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    for (size_t k = 0; k < (size_t)starts; k++) {
        const double start = options->from + (double)k * options->every;
        if (is_usable(study, &truth, start))
            study->starts[study->start_count++] = start;
    }
    study->starts_left_out = (size_t)starts - study->start_count;
    if (study->start_count == 0)
        return RCAL_FAIL(
            error, RCAL_BAD_INPUT,
            "%s: no episode has both ranges and a truth; the ranges run from %.3f to %.3f s, and the "
            "truth from %.3f to %.3f s",
            name, run->ranges[0].time, run->ranges[0].time + length, run->truth[0].time,
            run->truth[run->truth_count - 1].time);
    return RCAL_OK;
}

static void list_trials(rcal_study *study, size_t seed, int hidden) {
    for (size_t start = 0; start < study->start_count; start++)
        for (size_t p = 0; p < study->options.policy_count; p++) {
            double *errors = study->storage + study->episode_count * (hidden < 0 ? 1 : 2) * study->windows;
            study->episodes[study->episode_count++] =
                (rcal_episode){.policy = study->options.policies[p],
                               .seed = seed,
                               .start = start,
                               .hidden = hidden,
                               .errors = errors,
                               .map_errors = hidden < 0 ? NULL : errors + study->windows};
        }
}

static rcal_status list_episodes(rcal_study *study, size_t per_start, rcal_error *error) {
    const bool hide = study->options.hide;
    const size_t count = study->start_count * per_start * study->options.seeds;
    study->episodes = calloc(count + 1, sizeof *study->episodes);
    study->storage = calloc(count * study->windows + 1, (hide ? 2 : 1) * sizeof *study->storage);
    if (!study->episodes || !study->storage)
        return RCAL_OUT_OF_MEMORY(error);
    for (size_t seed = 0; seed < study->options.seeds; seed++) {
        if (!hide)
            list_trials(study, seed, -1);
        for (size_t j = 0; hide && j < study->run->beacon_count; j++)
            if (!isnan(study->run->beacons[j].x))
                list_trials(study, seed, (int)j);
    }
    return RCAL_OK;
}

rcal_status rcal_study_plan(rcal_study *study, const rcal_calibration *calibration, const rcal_run *run,
                            const rcal_episode_options *options, rcal_error *error) {
    *study = (rcal_study){.options = *options, .calibration = calibration, .run = run};
    if (options->duration / options->window > RCAL_MAX_EPISODE_WINDOWS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "an episode of %.0f windows is past the limit of %d",
                         options->duration / options->window, RCAL_MAX_EPISODE_WINDOWS);
    const size_t surveyed = rcal_surveyed_count(run);
    if (run->range_count == 0 || run->truth_count < 2 || surveyed == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s: episodes need timed ranges, a truth and a surveyed beacon", run->name);
    if (options->filter.differences)
        return RCAL_FAIL(
            error, RCAL_BAD_INPUT,
            "%s/tdoa.csv: episodes compare which beacon to ping, and cannot take time differences",
            run->name);
    study->windows = (size_t)((options->duration + RCAL_CLOCK_SLACK) / options->window);
    study->options.duration = (double)study->windows * options->window;
    if (!(options->lock_radius > 0))
        study->options.lock_radius = rcal_lock_radius(run);
    if (options->contamination.delay == 0)
        study->options.contamination.delay = 10 * calibration->noise.value[RCAL_SIGMA];
    const size_t per_start = options->policy_count * (options->hide ? surveyed : 1);
    rcal_status status = find_starts(study, per_start, error);
    if (status == RCAL_OK)
        status = list_episodes(study, per_start, error);
    if (status != RCAL_OK)
        rcal_study_free(study);
    return status;
}
