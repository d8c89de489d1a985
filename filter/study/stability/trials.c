#include "filter/study/stability/trials_private.h"

#include "filter/replay/score.h"
#include "filter/study/stability/merging.h"
#include "model/numeric/order.h"

#include <math.h>
#include <stdlib.h>

static const double MEMORY_SHARE = 0.01;
static const double GOLDEN_ANGLE = 2.399963229728653; /* spreads any number of directions evenly */

/* [time][trial] */
typedef double distances[RCAL_SWEEP_POINTS + 1][RCAL_MAX_SWEEP_TRIALS];

typedef struct {
    distances nudged, kidnapped;
} trial_curves;

/* Gives the filter the pose in a row of the guide as its prior, and returns the replay from that row. */
static rcal_replay_options start_from_guide(const rcal_sweep_plan *plan, rcal_filter *filter, size_t row,
                                            rcal_replay_options replay) {
    const rcal_pose *pose = &plan->guide.poses[row];
    const rcal_start start = {pose->x, pose->y, pose->heading, NAN, NAN};
    rcal_filter_reset(filter, &start, plan->options->filter.seed, row);
    replay.from = plan->options->from + fmax(pose->time - plan->guide.start, 0);
    return replay;
}

/* The last row up to this many seconds into the guide, so that no trial starts in a silence. */
static size_t row_before(const rcal_replay_track *guide, double seconds) {
    size_t row = 0;
    while (row + 1 < guide->count && guide->poses[row + 1].time - guide->start <= seconds)
        row++;
    return row;
}

static rcal_status score_stretch(const rcal_sweep_plan *plan, const rcal_run *run, rcal_filter *filter,
                                 rcal_score *score, rcal_error *error) {
    rcal_replay_options replay = rcal_replay_defaults();
    replay.duration = plan->sizes->duration - (plan->guide.poses[0].time - plan->guide.start);
    replay = start_from_guide(plan, filter, 0, replay);
    const rcal_score_options scoring = rcal_score_defaults();
    rcal_replay_track track;
    rcal_status status = rcal_replay(filter, run, &replay, &track, error);
    if (status == RCAL_OK)
        status = rcal_replay_score(&track, run, &scoring, score, error);
    rcal_replay_track_free(&track);
    return status;
}

static rcal_status measure_tracking(const rcal_sweep_plan *plan, rcal_filter *filter, rcal_setting *setting,
                                    rcal_error *error) {
    rcal_score clean = {0}, spoiled = {0};
    rcal_status status = score_stretch(plan, &plan->yardstick, filter, &clean, error);
    if (status == RCAL_OK)
        status = score_stretch(plan, &plan->spoiled, filter, &spoiled, error);
    setting->rmse = clean.all.rmse;
    setting->coverage = clean.coverage_90;
    setting->wild_rmse = spoiled.all.rmse;
    return status;
}

static rcal_blob blob_at(const rcal_replay_track *track, size_t row) {
    const double *covariance = track->covariances[row];
    return (rcal_blob){.x = track->poses[row].x,
                       .y = track->poses[row].y,
                       .xx = covariance[0],
                       .xy = covariance[1],
                       .yy = covariance[2]};
}

/* Fills the trial's column of the curve. Returns the seconds after the disturbance from which the estimates
 * stay within the radius of each other, or infinity. */
static double compare_copies(const rcal_sweep_plan *plan, const rcal_replay_track *calm,
                             const rcal_replay_track *disturbed, const rcal_kidnap *kidnap, size_t trial,
                             distances curve) {
    const double interval = plan->sizes->horizon / RCAL_SWEEP_POINTS;
    double distance = hypot(kidnap->dx, kidnap->dy), recovered = INFINITY;
    size_t point = 0;
    for (size_t row = 0; row < calm->count && row < disturbed->count; row++) {
        const double time = calm->poses[row].time - calm->start - kidnap->after;
        if (time <= 0)
            continue;
        for (; point <= RCAL_SWEEP_POINTS && (double)point * interval < time; point++)
            curve[point][trial] = distance;
        const rcal_blob a = blob_at(calm, row), b = blob_at(disturbed, row);
        distance = rcal_wasserstein_distance(&a, &b);
        recovered = hypot(a.x - b.x, a.y - b.y) < plan->sizes->radius ? fmin(recovered, time) : INFINITY;
    }
    for (; point <= RCAL_SWEEP_POINTS; point++)
        curve[point][trial] = distance;
    return recovered;
}

double rcal_draw_jump(const rcal_sweep *sizes, rcal_random *random) {
    return sizes->least_jump * pow(sizes->most_jump / sizes->least_jump, rcal_random_uniform(random));
}

/* Every setting meets the same moments and disturbances, so that its differences are its own. */
static rcal_status run_trial(const rcal_sweep_plan *plan, rcal_filter *filter, size_t trial,
                             trial_curves *curves, double *recovery, rcal_error *error) {
    const rcal_sweep *sizes = plan->sizes;
    const double settling = RCAL_SETTLING_SHARE * sizes->horizon;
    const double place = ((double)trial + 0.5) / (double)sizes->trials, angle = GOLDEN_ANGLE * (double)trial;
    rcal_random random = rcal_random_seed(plan->options->filter.seed, trial);
    const double jump = rcal_draw_jump(sizes, &random);
    const double turn = 2 * RCAL_PI * rcal_random_uniform(&random);
    const rcal_kidnap disturbances[] = {
        {NAN, 0, 0, 0},
        {settling, sizes->nudge * cos(angle), sizes->nudge * sin(angle), 0},
        {settling, jump * cos(angle), jump * sin(angle), turn},
    };
    rcal_replay_options replay = rcal_replay_defaults();
    replay.duration = settling + sizes->horizon;
    const size_t row = row_before(&plan->guide, place * (sizes->duration - replay.duration));
    rcal_replay_track tracks[RCAL_COUNT(disturbances)] = {{0}};
    rcal_status status = RCAL_OK;
    for (size_t copy = 0; status == RCAL_OK && copy < RCAL_COUNT(tracks); copy++) {
        replay.kidnap = disturbances[copy];
        replay = start_from_guide(plan, filter, row, replay);
        status = rcal_replay(filter, plan->run, &replay, &tracks[copy], error);
    }
    compare_copies(plan, &tracks[0], &tracks[1], &disturbances[1], trial, curves->nudged);
    *recovery = compare_copies(plan, &tracks[0], &tracks[2], &disturbances[2], trial, curves->kidnapped);
    for (size_t copy = 0; copy < RCAL_COUNT(tracks); copy++)
        rcal_replay_track_free(&tracks[copy]);
    return status;
}

static rcal_status run_trials(const rcal_sweep_plan *plan, rcal_filter *filter, trial_curves *curves,
                              rcal_setting *setting, rcal_error *error) {
    const size_t trials = plan->sizes->trials;
    const double horizon = plan->sizes->horizon;
    for (size_t trial = 0; trial < trials; trial++) {
        double recovery;
        const rcal_status status = run_trial(plan, filter, trial, curves, &recovery, error);
        if (status != RCAL_OK)
            return status;
        setting->unrecovered += isinf(recovery) ? 1 : 0;
        setting->recovery += fmin(recovery, horizon) / (double)trials;
    }
    for (size_t point = 0; point <= RCAL_SWEEP_POINTS; point++) {
        setting->nudged[point] = rcal_median(curves->nudged[point], trials);
        setting->kidnapped[point] = rcal_median(curves->kidnapped[point], trials);
    }
    setting->rate = rcal_decay_rate(setting->nudged, RCAL_SWEEP_POINTS + 1, horizon / RCAL_SWEEP_POINTS);
    setting->memory = setting->rate > 0 ? -log(MEMORY_SHARE) / setting->rate : INFINITY;
    return RCAL_OK;
}

rcal_status rcal_measure_setting(const rcal_sweep_plan *plan, rcal_setting *setting, rcal_error *error) {
    rcal_filter_options options = plan->options->filter;
    options.slip = setting->slip;
    options.inflation = setting->inflation;
    rcal_filter *filter = NULL;
    trial_curves *curves = malloc(sizeof *curves);
    rcal_status status = curves ? rcal_filter_create(&filter, plan->calibration, plan->run->beacons,
                                                     plan->run->beacon_count, &options, error)
                                : RCAL_OUT_OF_MEMORY(error);
    if (status == RCAL_OK)
        status = measure_tracking(plan, filter, setting, error);
    if (status == RCAL_OK)
        status = run_trials(plan, filter, curves, setting, error);
    rcal_filter_free(filter);
    free(curves);
    return status;
}
