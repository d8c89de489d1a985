#include "filter/study/stability/sweep.h"

#include "filter/replay/track.h"
#include "filter/study/stability/trials.h"
#include "model/noise.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/truth/truth.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_RANGES = 60, LEAST_HORIZON_RANGES = 200, MOST_HORIZON_RANGES = 2000, HORIZONS_IN_STRETCH = 3 };
static const double USUAL_HORIZON = 20; /* s */

/* In units of the position's usual uncertainty: a nudge is a plausible error and a jump is not. */
static const double NUDGE = 2, RADIUS = 4, LEAST_JUMP = 12;

rcal_sweep_options rcal_sweep_defaults(void) {
    return (rcal_sweep_options){.filter = rcal_filter_defaults(),
                                .slips = {0, 1e-12, 1e-8, 1e-6, 1e-4, 1e-2},
                                .slip_count = 6,
                                .inflations = {0.25, 0.5, 1, 2, 4},
                                .inflation_count = 5,
                                .trials = 12,
                                .duration = NAN,
                                .horizon = NAN};
}

/* The values and the current one, sorted and distinct. Returns their count. */
static size_t merge_values(const double *values, size_t count, double current, double *merged) {
    double all[RCAL_MAX_SWEEP_VALUES + 1] = {current};
    memcpy(all + 1, values, count * sizeof *values);
    size_t kept = 0;
    for (size_t rank = 0; rank <= count; rank++) {
        merged[kept] = rcal_select(all, count + 1, rank);
        kept += kept == 0 || merged[kept] != merged[kept - 1];
    }
    return kept;
}

static void lay_out_settings(const rcal_sweep_options *options, rcal_sweep *sweep) {
    double slips[RCAL_MAX_SWEEP_VALUES + 1] = {0}, inflations[RCAL_MAX_SWEEP_VALUES + 1] = {0};
    const rcal_filter_options *current = &options->filter;
    sweep->slip_count = merge_values(options->slips, options->slip_count, current->slip, slips);
    sweep->inflation_count =
        merge_values(options->inflations, options->inflation_count, current->inflation, inflations);
    for (size_t i = 0; i < sweep->slip_count * sweep->inflation_count; i++) {
        rcal_setting *setting = &sweep->settings[i];
        setting->slip = slips[i / sweep->inflation_count];
        setting->inflation = inflations[i % sweep->inflation_count];
        if (setting->slip == current->slip && setting->inflation == current->inflation)
            sweep->current = i;
    }
}

static rcal_status choose_times(rcal_sweep_plan *plan, rcal_sweep *sweep, rcal_error *error) {
    const rcal_run *run = plan->run;
    const rcal_sweep_options *options = plan->options;
    const rcal_range *ranges = run->ranges;
    size_t first = 0;
    while (first < run->range_count && ranges[first].time - ranges[0].time < options->from)
        first++;
    size_t end = first;
    while (end < run->range_count && (isnan(options->duration) ? end - first < RCAL_SWEEP_RANGES
                                                               : ranges[end].time - ranges[0].time <=
                                                                     options->from + options->duration))
        end++;
    if (end - first < LEAST_RANGES || ranges[end - 1].time == ranges[first].time)
        return RCAL_FAIL(
            error, RCAL_BAD_INPUT,
            "%s: measuring how a filter forgets takes %d ranges at different times, and the stretch has %zu",
            run->name, LEAST_RANGES, end - first);
    plan->first_range = first;
    plan->range_count = end - first;
    sweep->cut_short = isnan(options->duration) && end < run->range_count;
    sweep->duration = ranges[end - 1].time - ranges[0].time - options->from;
    sweep->range_interval = sweep->duration / (double)(end - first);
    const double usual = fmin(fmax(USUAL_HORIZON, LEAST_HORIZON_RANGES * sweep->range_interval),
                              MOST_HORIZON_RANGES * sweep->range_interval);
    sweep->horizon =
        isnan(options->horizon) ? fmin(usual, sweep->duration / HORIZONS_IN_STRETCH) : options->horizon;
    const double longest = sweep->duration / (1 + RCAL_SETTLING_SHARE);
    if (!(sweep->horizon > 0 && sweep->horizon <= longest))
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s: a stretch of %.1f s has room for a horizon of %.1f s, not %g s", run->name,
                         sweep->duration, longest, sweep->horizon);
    return RCAL_OK;
}

static rcal_status trace_guide(rcal_sweep_plan *plan, rcal_error *error) {
    rcal_replay_options replay = rcal_replay_defaults();
    replay.from = plan->options->from;
    replay.duration = plan->sizes->duration;
    replay.smooth = true;
    RCAL_AUTO_POINTER(rcal_filter) filter = NULL;
    RCAL_TRY(rcal_filter_create(&filter, plan->calibration, plan->run->beacons, plan->run->beacon_count,
                                &plan->options->filter, error));
    RCAL_TRY(rcal_replay(filter, plan->run, &replay, &plan->guide, error));
    if (plan->guide.count == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: the filter could use none of the ranges",
                         plan->run->name);
    return RCAL_OK;
}

/* Sizes the disturbances by the ranges' noise, the geometry's dilution of it, and the track's extent. */
static rcal_status choose_distances(const rcal_sweep_plan *plan, rcal_sweep *sweep, rcal_error *error) {
    const rcal_replay_track *guide = &plan->guide;
    RCAL_SCRATCH(double, values, guide->count, error);
    for (size_t row = 0; row < guide->count; row++)
        values[row] = sqrt(guide->covariances[row][0] + guide->covariances[row][2]);
    const rcal_noise *noise = &plan->calibration->noise;
    const double range_sd = rcal_noise_sigma_at(noise, plan->calibration->pivot_distance);
    const double uncertainty = fmax(range_sd, rcal_median(values, guide->count));
    const rcal_pose *middle = &guide->poses[guide->count / 2];
    for (size_t row = 0; row < guide->count; row++)
        values[row] = hypot(guide->poses[row].x - middle->x, guide->poses[row].y - middle->y);
    sweep->nudge = NUDGE * uncertainty;
    sweep->radius = RADIUS * uncertainty;
    sweep->least_jump = LEAST_JUMP * uncertainty;
    sweep->most_jump = fmax(sweep->least_jump, rcal_quantile(values, guide->count, 0.9));
    return RCAL_OK;
}

/* The guide's first row that has a truth, or its count. */
static size_t first_with_truth(const rcal_run *run, const rcal_replay_track *guide) {
    rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    rcal_pose pose;
    size_t row = 0;
    while (row < guide->count && !rcal_truth_at(&truth, guide->poses[row].time, &pose))
        row++;
    return row;
}

/* Each burst is of consecutive ranges, too long by as much as a kidnap would make them. */
static void spoil_ranges(const rcal_sweep *sweep, uint64_t seed, rcal_run *run) {
    rcal_random random = rcal_random_seed(seed, RCAL_MAX_SWEEP_TRIALS);
    for (size_t burst = 1; burst * RCAL_BURST_PERIOD + RCAL_LONGEST_BURST <= run->range_count; burst++)
        for (size_t i = 0; i <= burst % RCAL_LONGEST_BURST; i++)
            run->ranges[burst * RCAL_BURST_PERIOD + i].range += rcal_draw_jump(sweep, &random);
}

static rcal_status prepare_scoring(rcal_sweep_plan *plan, rcal_sweep *sweep, rcal_error *error) {
    const rcal_run *run = plan->run;
    plan->reference = *run;
    const size_t first_scored = first_with_truth(run, &plan->guide);
    sweep->scored_by_truth = first_scored < plan->guide.count;
    const size_t wild_end = RCAL_WILD_RANGES + (sweep->scored_by_truth ? first_scored : 0);
    plan->wild_count = wild_end < plan->range_count ? wild_end : plan->range_count;
    if (!sweep->scored_by_truth) {
        plan->reference.truth = plan->guide.poses;
        plan->reference.truth_count = plan->guide.count;
    }
    plan->spoiled = plan->reference;
    plan->spoiled.ranges = malloc(run->range_count * sizeof *run->ranges);
    if (!plan->spoiled.ranges)
        return RCAL_OUT_OF_MEMORY(error);
    memcpy(plan->spoiled.ranges, run->ranges, run->range_count * sizeof *run->ranges);
    spoil_ranges(sweep, plan->options->filter.seed, &plan->spoiled);
    return RCAL_OK;
}

/* Reports the failure of the lowest index, whichever thread meets it. */
static rcal_status measure_settings(const rcal_sweep_plan *plan, rcal_sweep *sweep, rcal_error *error) {
    const size_t count = sweep->slip_count * sweep->inflation_count;
    size_t done = 0, first_failed = count;
    rcal_status status = RCAL_OK;
#pragma omp parallel for schedule(dynamic)
    for (size_t i = 0; i < count; i++) {
        rcal_error cause;
        const rcal_status outcome = rcal_measure_setting(plan, &sweep->settings[i], &cause);
#pragma omp critical
        {
            if (outcome != RCAL_OK && i < first_failed) {
                first_failed = i;
                status = RCAL_FAIL(error, outcome, "%s", cause.message);
            }
            if (plan->options->progress)
                plan->options->progress("sweeping", (double)++done / (double)count);
        }
    }
    const size_t columns = sweep->inflation_count;
    for (size_t i = 0; i < count; i++) {
        const rcal_setting *nudged = &sweep->settings[sweep->current / columns * columns + i % columns];
        sweep->settings[i].rate = nudged->rate;
        sweep->settings[i].memory = nudged->memory;
    }
    return status;
}

rcal_status rcal_sweep_run(const rcal_calibration *calibration, const rcal_run *run,
                           const rcal_sweep_options *options, rcal_sweep *sweep, rcal_error *error) {
    memset(sweep, 0, sizeof *sweep);
    sweep->trials = options->trials;
    lay_out_settings(options, sweep);
    rcal_sweep_plan plan = {.calibration = calibration, .run = run, .options = options, .sizes = sweep};
    rcal_status status = choose_times(&plan, sweep, error);
    if (status == RCAL_OK)
        status = trace_guide(&plan, error);
    if (status == RCAL_OK)
        status = choose_distances(&plan, sweep, error);
    if (status == RCAL_OK)
        status = prepare_scoring(&plan, sweep, error);
    if (status == RCAL_OK)
        status = measure_settings(&plan, sweep, error);
    if (status == RCAL_OK)
        rcal_sweep_recommend(sweep);
    free(plan.spoiled.ranges);
    rcal_replay_track_free(&plan.guide);
    return status;
}
