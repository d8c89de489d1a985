#include "calib/screen/inspect.h"

#include "calib/odometry/motion.h"
#include "calib/odometry/turning.h"
#include "calib/screen/screener.h"
#include "model/layout.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/sensor/path.h"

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

/* A reading as one of its beacons sees it. */
typedef struct {
    int beacon;
    double value, error;
} reading;

static size_t list_readings(const rcal_run *run, double tag_height, reading *readings,
                            rcal_inspection *found) {
    rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    size_t count = 0;
    for (const rcal_pair *pair = run->pairs; pair < run->pairs + run->pair_count; pair++) {
        readings[count++] = (reading){pair->beacon, pair->range, pair->range - pair->distance};
        if (pair->has_from)
            readings[count++] = (reading){pair->from, pair->range, pair->range - pair->distance};
        if (pair->link >= 0 && (size_t)pair->link >= found->links)
            found->links = (size_t)pair->link + 1;
    }
    for (const rcal_range *row = run->ranges; row < run->ranges + run->range_count; row++) {
        rcal_pose pose;
        const double error = rcal_truth_at(&truth, row->time, &pose)
                                 ? row->range - rcal_ideal_reading(row, &pose, run->beacons, tag_height)
                                 : NAN;
        const rcal_paths paths = rcal_paths_of(row);
        for (size_t k = 0; k < paths.count; k++)
            readings[count++] = (reading){paths.beacon[k], paths.sign[k] * row->range, paths.sign[k] * error};
        found->differences += !rcal_is_distance(row->kind);
    }
    return count;
}

/* `errors` has room for every reading. */
static void describe_beacons(const rcal_run *run, const reading *readings, size_t count, double *errors,
                             rcal_beacon_inspection *beacons) {
    size_t next[RCAL_MAX_BEACONS] = {0};
    for (size_t j = 0; j < run->beacon_count; j++)
        beacons[j] = (rcal_beacon_inspection){.shortest = NAN, .longest = NAN};
    for (size_t i = 0; i < count; i++)
        beacons[readings[i].beacon].count++;
    for (size_t j = 1; j < run->beacon_count; j++)
        next[j] = next[j - 1] + beacons[j - 1].count;
    for (const reading *at = readings; at < readings + count; at++) {
        beacons[at->beacon].shortest = fmin(beacons[at->beacon].shortest, at->value);
        beacons[at->beacon].longest = fmax(beacons[at->beacon].longest, at->value);
        if (isfinite(at->error))
            errors[next[at->beacon]++] = at->error;
    }
    for (size_t j = 0, first = 0; j < run->beacon_count; first += beacons[j++].count)
        beacons[j].error_sd = rcal_robust_sd(errors + first, next[j] - first, &beacons[j].median_error);
}

static rcal_status describe_motion(const rcal_run *run, rcal_inspection *found, rcal_notes *notes,
                                   rcal_error *error) {
    double path = 0, backwards = 0, sideways = 0;
    for (size_t i = 0; i < run->step_count; i++) {
        const rcal_odometry_step *step = &run->steps[i];
        const double travel = hypot(step->distance, step->lateral);
        path += travel;
        sideways += fabs(step->lateral) > fabs(step->distance) ? travel : 0;
        backwards += -step->distance > fabs(step->lateral) ? travel : 0;
    }
    found->path = run->step_count ? path : NAN;
    found->reverse_share = path > 0 ? backwards / path : found->path;
    found->lateral_share = path > 0 ? sideways / path : found->path;

    rcal_motion_calibration motion;
    RCAL_AUTO(rcal_turning) turning = {0};
    RCAL_TRY(rcal_motion_calibrate(run, 1, &motion, error));
    RCAL_TRY(rcal_turning_fit(run, &turning, error));
    found->speed = motion.speed;
    found->height_sd = motion.height_sd;
    found->heading = turning.source;
    found->gyro_drift = turning.drift;
    found->turn_gain = turning.gain;
    if (turning.turn_count > 0)
        rcal_turning_note(&turning, run->name, notes);
    return RCAL_OK;
}

rcal_status rcal_inspect(rcal_run *run, double tag_height, bool screen, rcal_inspection *inspection,
                         rcal_notes *notes, rcal_error *error) {
    *inspection = (rcal_inspection){.ranges = run->range_count + run->pair_count,
                                    .poses = run->truth_count,
                                    .steps = run->step_count,
                                    .start_time = NAN,
                                    .duration = NAN,
                                    .longest_silence = NAN,
                                    .coverage = NAN,
                                    .beacons = calloc(run->beacon_count + 1, sizeof *inspection->beacons)};
    if (!inspection->beacons)
        return RCAL_OUT_OF_MEMORY(error);
    RCAL_SCRATCH(double, errors, 2 * inspection->ranges, error);
    RCAL_SCRATCH(reading, readings, 2 * inspection->ranges, error);
    describe_beacons(run, readings, list_readings(run, tag_height, readings, inspection), errors,
                     inspection->beacons);
    if (run->range_count > 0) {
        describe_times(run, inspection);
        const rcal_layout layout = rcal_layout_of_run(run, NAN);
        rcal_layout_warn(&layout, notes);
    }
    if (screen)
        RCAL_TRY(rcal_screen(run, RCAL_SCREEN_FOR_INSPECTION, tag_height, notes, error));
    return describe_motion(run, inspection, notes, error);
}

void rcal_inspection_free(rcal_inspection *inspection) {
    free(inspection->beacons);
    *inspection = (rcal_inspection){0};
}
