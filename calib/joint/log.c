#include "calib/joint/log.h"

#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/truth/truth.h"

#include <stdlib.h>

enum { SAMPLES = 512 };

bool rcal_run_reckons(const rcal_run *run) {
    for (size_t i = 0; i < run->step_count; i++)
        if (run->steps[i].distance != 0 || run->steps[i].lateral != 0)
            return true;
    return false;
}

bool rcal_truth_is_dense(const rcal_run *run) {
    const rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    bool moves = false;
    for (size_t i = 1; i < run->truth_count && !moves; i++)
        moves = run->truth[i].x != run->truth->x || run->truth[i].y != run->truth->y;
    return run->truth_count > 1 && !(moves && rcal_truth_is_waypoints(&truth));
}

rcal_run rcal_run_laid_on(const rcal_run *run, rcal_pose *poses, size_t count) {
    rcal_run laid = *run;
    laid.truth = poses;
    laid.truth_count = count;
    laid.step_count = laid.shift_count = 0;
    return laid;
}

void rcal_laid_runs_free(rcal_run *runs, size_t count) {
    for (size_t k = 0; runs && k < count; k++)
        free(runs[k].truth);
    free(runs);
}

/* Whether some series ranges over more than a few times its own noise, outliers aside. In a sparse log the
 * steps are mostly travel and hide the noise, but no radio's is a fifth of the distance. */
static bool ranges_vary(const rcal_observations *rows, size_t run) {
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        const double *range = rows->column[RCAL_COLUMN_RANGE] + group->begin;
        const size_t size = group->end - group->begin, count = size - 1 < SAMPLES ? size - 1 : SAMPLES;
        double values[SAMPLES], steps[SAMPLES];
        for (size_t k = 0; k < count; k++) {
            const size_t i = k * (size - 1) / count;
            values[k] = range[i];
            steps[k] = fabs(range[i + 1] - range[i]);
        }
        /* Noise alone spans 3.5 of its median steps, and a reading that is rounded may not step at all. */
        if (group->run == run && count >= 2 &&
            (rcal_quantile(values, count, 0.95) - rcal_quantile(values, count, 0.05) >
                 6 * rcal_quantile(steps, count, 0.75) ||
             rcal_quantile(values, count, 0.75) - rcal_quantile(values, count, 0.25) >
                 rows->usual_distance / 5))
            return true;
    }
    return false;
}

static bool moves(const rcal_joint_log *log, size_t k) {
    const rcal_run *run = &log->runs[k];
    double travel = 0;
    for (size_t i = 0; i < run->step_count; i++)
        travel += fabs(run->steps[i].distance) + fabs(run->steps[i].lateral);
    return travel > 10 * log->rough[k].spread || ranges_vary(&log->rows, k);
}

/* The upper quartile, over strides long enough to outweigh a rough track's noise. */
static double speed_of(const rcal_rough *rough) {
    double speeds[SAMPLES];
    size_t count = 0;
    const rcal_pose *from = rough->poses;
    for (const rcal_pose *to = from; to < rough->poses + rough->count && count < SAMPLES; to++)
        if (to->time >= from->time + 2) {
            speeds[count++] = hypot(to->x - from->x, to->y - from->y) / (to->time - from->time);
            from = to;
        }
    return count > 0 ? rcal_quantile(speeds, count, 0.75) : 1;
}

static rcal_status place_tag(const rcal_joint_log *log, size_t k, size_t tag, rcal_rough *rough,
                             rcal_error *error) {
    RCAL_SCRATCH(rcal_range, ranges, log->runs[k].range_count, error);
    rcal_run alone = log->runs[k];
    alone.beacons = log->rough[k].beacons;
    alone.ranges = ranges;
    alone.truth_count = alone.range_count = 0;
    for (size_t i = 0; i < log->runs[k].range_count; i++)
        if ((size_t)log->runs[k].ranges[i].tag == tag)
            alone.ranges[alone.range_count++] = log->runs[k].ranges[i];
    return rcal_rough_find(&alone, log->tag_height, NULL, 0, rough, error);
}

/* Without odometry the body's frame is the tags': the first is on the left and the second on the right. */
static rcal_status face_by_tags(rcal_joint_log *log, size_t k, rcal_error *error) {
    rcal_rough tags[2] = {{0}}, *rough = &log->rough[k];
    rcal_status status = place_tag(log, k, 0, &tags[0], error);
    if (status == RCAL_OK)
        status = place_tag(log, k, 1, &tags[1], error);
    double gaps[SAMPLES];
    size_t count = 0, at[2] = {0, 0};
    for (size_t i = 0; status == RCAL_OK && i < rough->count; i++) {
        for (size_t t = 0; t < 2; t++)
            while (at[t] + 1 < tags[t].count && tags[t].poses[at[t]].time < rough->poses[i].time)
                at[t]++;
        const rcal_pose *left = &tags[0].poses[at[0]], *right = &tags[1].poses[at[1]];
        rough->poses[i].heading = atan2(right->x - left->x, left->y - right->y);
        if (i % (rough->count / SAMPLES + 1) == 0)
            gaps[count++] = hypot(left->x - right->x, left->y - right->y);
    }
    if (status == RCAL_OK && !log->odometry) {
        log->lever[0][1] = rcal_median(gaps, count) / 2;
        log->lever[1][1] = -log->lever[0][1];
    }
    log->facing = true;
    rcal_rough_free(&tags[0]);
    rcal_rough_free(&tags[1]);
    return status;
}

static rcal_status place_run(rcal_joint_log *log, size_t k, rcal_error *error) {
    rcal_run run = log->runs[k];
    if (run.range_count == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s: runs of pairs.csv and runs of ranges.csv cannot be mixed; with no truth, put "
                         "pairs.csv in the drive's folder",
                         run.name);
    run.step_count = rcal_run_reckons(&run) ? run.step_count : 0;
    rcal_rough *rough = &log->rough[k];
    RCAL_TRY(rcal_rough_find(&run, log->tag_height, k > 0 ? log->rough : NULL, log->runs[0].beacon_count,
                             rough, error));
    if (run.step_count == 0 && run.tag_count > 1)
        RCAL_TRY(face_by_tags(log, k, error));
    if (k > 0 && rough->mapped)
        return RCAL_FAIL(
            error, RCAL_BAD_INPUT,
            "%s: it shares fewer than two mapped beacons with %s, so the two have no common frame: "
            "calibrate them apart",
            run.name, log->runs[0].name);
    for (size_t i = 0; i < run.pair_count; i++)
        log->taped |= !isnan(run.pairs[i].distance);
    log->truth |= run.truth_count > 0;
    log->speed = fmax(log->speed, speed_of(rough));
    log->laid[k] = rcal_run_laid_on(&run, rough->poses, rough->count);
    return RCAL_OK;
}

/* A lag needs a second clock, and a lever arm a heading. Only a truth can tell a bend in the ranges from one
 * in the track. */
static unsigned possible_terms(const rcal_joint_log *log) {
    unsigned terms = log->rows.possible_terms;
    if (!log->odometry && !log->truth)
        terms &= ~(unsigned)(RCAL_TERM_LAG | RCAL_TERM_DRIFT);
    if (!log->odometry && !log->facing)
        terms &= ~(unsigned)(RCAL_TERM_LEVER | RCAL_TERM_BEARING);
    return terms;
}

rcal_status rcal_joint_log_observe(rcal_joint_log *log, bool geometry, rcal_error *error) {
    const rcal_observation_source source = {log->laid, log->run_count, log->tag_height, geometry};
    rcal_observations_free(&log->rows);
    RCAL_TRY(rcal_observations_create(&source, &log->rows, error));
    log->possible_terms = possible_terms(log);
    return RCAL_OK;
}

static rcal_status prepare(rcal_joint_log *log, bool geometry, rcal_error *error) {
    for (size_t k = 0; k < log->run_count; k++)
        log->odometry |= rcal_run_reckons(&log->runs[k]);
    for (size_t k = 0; k < log->run_count; k++)
        RCAL_TRY(place_run(log, k, error));
    RCAL_TRY(rcal_joint_log_observe(log, geometry, error));
    for (size_t k = 0; k < log->run_count; k++)
        if (log->runs[k].truth_count > 0 || moves(log, k))
            return RCAL_OK;
    return RCAL_FAIL(
        error, RCAL_BAD_INPUT,
        "%s: the robot never moves and there is no truth, so its place cannot be told from the beacons' "
        "offsets: drive among the beacons for a minute or more, or give its position in truth.csv",
        log->runs[0].name);
}

rcal_status rcal_joint_log_create(const rcal_run *runs, size_t run_count, double tag_height, bool geometry,
                                  const rcal_priors *priors, rcal_joint_log *log, rcal_error *error) {
    *log = (rcal_joint_log){runs,
                            run_count,
                            priors,
                            calloc(run_count, sizeof *log->rough),
                            calloc(run_count, sizeof *log->laid),
                            tag_height};
    const rcal_status status =
        log->rough && log->laid ? prepare(log, geometry, error) : RCAL_OUT_OF_MEMORY(error);
    if (status != RCAL_OK)
        rcal_joint_log_free(log);
    return status;
}

void rcal_joint_log_free(rcal_joint_log *log) {
    for (size_t k = 0; log->rough && k < log->run_count; k++)
        rcal_rough_free(&log->rough[k]);
    rcal_observations_free(&log->rows);
    free(log->rough);
    free(log->laid);
    *log = (rcal_joint_log){0};
}
