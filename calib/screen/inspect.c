#include "calib/screen/inspect.h"

#include "calib/odometry/motion.h"
#include "calib/odometry/turning.h"
#include "calib/screen/rough_fit_private.h"
#include "model/layout.h"
#include "model/numeric/order.h"

#include <math.h>
#include <stdlib.h>

static void describe_times(const rcal_run *run, rcal_inspection *found) {
    rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    size_t covered = 0;
    found->start_time = run->ranges[0].time;
    found->duration = run->ranges[run->range_count - 1].time - found->start_time;
    found->longest_silence = 0;
    for (size_t i = 0; i < run->range_count; i++) {
        rcal_pose pose;
        covered += rcal_truth_at(&truth, run->ranges[i].time, &pose);
        if (i > 0)
            found->longest_silence =
                fmax(found->longest_silence, run->ranges[i].time - run->ranges[i - 1].time);
    }
    found->coverage = run->truth_count ? (double)covered / (double)run->range_count : NAN;
}

static rcal_pair pair_at(const rcal_run *run, rcal_truth *truth, double tag_height, size_t i) {
    if (run->pair_count)
        return run->pairs[i];
    const rcal_range *row = &run->ranges[i];
    return (rcal_pair){rcal_screen_distance(run, tag_height, truth, row, 0), row->range, row->beacon, -1};
}

/* `errors` has room for every range, and `next` for every beacon. */
static void describe_beacons(const rcal_run *run, double tag_height, double *errors, size_t *next,
                             rcal_inspection *found) {
    rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    for (size_t j = 0; j < run->beacon_count; j++)
        found->beacons[j] = (rcal_beacon_inspection){.shortest = NAN, .longest = NAN};
    for (size_t i = 0; i < found->ranges; i++)
        found->beacons[run->pair_count ? run->pairs[i].beacon : run->ranges[i].beacon].count++;
    for (size_t j = 1; j < run->beacon_count; j++)
        next[j] = next[j - 1] + found->beacons[j - 1].count;
    for (size_t i = 0; i < found->ranges; i++) {
        const rcal_pair pair = pair_at(run, &truth, tag_height, i);
        rcal_beacon_inspection *own = &found->beacons[pair.beacon];
        own->shortest = fmin(own->shortest, pair.range);
        own->longest = fmax(own->longest, pair.range);
        if (isfinite(pair.range - pair.distance))
            errors[next[pair.beacon]++] = pair.range - pair.distance;
        if (pair.link >= 0 && (size_t)pair.link >= found->links)
            found->links = (size_t)pair.link + 1;
    }
    for (size_t j = 0, first = 0; j < run->beacon_count; first += found->beacons[j++].count)
        found->beacons[j].error_sd =
            rcal_robust_sd(errors + first, next[j] - first, &found->beacons[j].median_error);
}

static rcal_status describe_motion(const rcal_run *run, rcal_inspection *found, rcal_notes *notes,
                                   rcal_error *error) {
    double path = 0, backwards = 0;
    for (size_t i = 0; i < run->step_count; i++) {
        path += fabs(run->steps[i].distance);
        backwards += fmax(-run->steps[i].distance, 0);
    }
    found->path = run->step_count ? path : NAN;
    found->reverse_share = path > 0 ? backwards / path : found->path;

    rcal_motion_calibration motion;
    rcal_turning turning;
    rcal_status status = rcal_motion_calibrate(run, 1, &motion, error);
    if (status == RCAL_OK)
        status = rcal_turning_fit(run, &turning, error);
    if (status != RCAL_OK)
        return status;
    found->speed = motion.speed;
    found->heading = turning.source;
    found->gyro_drift = turning.drift;
    found->turn_gain = turning.gain;
    if (turning.turn_count > 0)
        rcal_turning_note(&turning, run->name, notes);
    rcal_turning_free(&turning);
    return RCAL_OK;
}

rcal_status rcal_inspect(rcal_run *run, double tag_height, rcal_inspection *inspection, rcal_notes *notes,
                         rcal_error *error) {
    *inspection = (rcal_inspection){.ranges = run->range_count + run->pair_count,
                                    .poses = run->truth_count,
                                    .steps = run->step_count,
                                    .start_time = NAN,
                                    .duration = NAN,
                                    .longest_silence = NAN,
                                    .coverage = NAN,
                                    .beacons = calloc(run->beacon_count + 1, sizeof *inspection->beacons)};
    double *errors = malloc((inspection->ranges + 1) * sizeof *errors);
    size_t *next = calloc(run->beacon_count + 1, sizeof *next);
    rcal_status status = inspection->beacons && errors && next ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
    if (status == RCAL_OK) {
        describe_beacons(run, tag_height, errors, next, inspection);
        if (run->range_count > 0) {
            describe_times(run, inspection);
            const rcal_layout layout = rcal_layout_of_run(run, NAN);
            rcal_layout_warn(&layout, notes);
        }
        status = rcal_screen(run, RCAL_SCREEN_FOR_INSPECTION, tag_height, notes, error);
    }
    if (status == RCAL_OK)
        status = describe_motion(run, inspection, notes, error);
    free(errors);
    free(next);
    if (status != RCAL_OK)
        rcal_inspection_free(inspection);
    return status;
}

void rcal_inspection_free(rcal_inspection *inspection) {
    free(inspection->beacons);
    *inspection = (rcal_inspection){0};
}
