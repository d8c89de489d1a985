/* Under white acceleration of density q, the second difference of positions T apart has variance 2 q T^3 / 3.
 * The truth's jitter adds 6 jitter^2 whatever T is, so T is stretched until the motion outweighs it. */
#include "calib/odometry/motion.h"

#include "model/numeric/order.h"
#include "model/truth/course.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_BENDS = 8, LONGEST_SPAN = 16 };

typedef struct {
    double time;                  /* s of track behind the next two sums */
    double acceleration, speed;   /* squared, times time */
    double poses, height, spread; /* Welford's running mean and sum of squares */
} totals;

typedef struct {
    size_t count;
    double bend, chord; /* the mean squares of second differences on each axis, and of whole differences */
} differences;

/* A glitch in the truth is capped at three times the size of the sharpest ordinary manoeuvres. */
static double capped_mean(double *squares, size_t count) {
    const double cap = 9 * rcal_quantile(squares, count, 0.95);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fmin(squares[i], cap);
    return sum / (double)count;
}

static differences difference(rcal_truth truth, double span, double *bend, double *chord) {
    differences d = {0};
    rcal_truth ahead = truth;
    double next = -INFINITY;
    for (const rcal_pose *pose = truth.poses; pose < truth.poses + truth.count; pose++) {
        rcal_pose before, after;
        if (pose->time < next || !rcal_truth_at(&truth, pose->time - span, &before) ||
            !rcal_truth_at(&ahead, pose->time + span, &after))
            continue;
        next = pose->time + 0.249 * span;
        const double dx = after.x - pose->x, dy = after.y - pose->y;
        bend[d.count] = (pow(dx - (pose->x - before.x), 2) + pow(dy - (pose->y - before.y), 2)) / 2;
        chord[d.count++] = dx * dx + dy * dy;
    }
    if (d.count > 0) {
        d.bend = capped_mean(bend, d.count);
        d.chord = capped_mean(chord, d.count);
    }
    return d;
}

static void add_track(const rcal_run *run, double *scratch, totals *sum) {
    const rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    const double jitter = pow(rcal_track_scale_of(&truth).jitter, 2), shortest = fmax(1, truth.period);
    for (int stretch = 1; stretch <= LONGEST_SPAN; stretch *= 2) {
        const double span = stretch * shortest;
        const differences d = difference(truth, span, scratch, scratch + truth.count);
        if (d.count < LEAST_BENDS)
            return;
        /* In a sparse truth, what looks like jitter is the motion itself. */
        const double noise = span < 3 * truth.period ? 0 : jitter;
        if (d.bend < 12 * noise && stretch < LONGEST_SPAN)
            continue;
        const double time = (double)truth.count * truth.period;
        sum->time += time;
        sum->acceleration += time * 1.5 * fmax(d.bend - 6 * noise, d.bend / 2) / pow(span, 3);
        sum->speed += time * fmax(d.chord - 4 * noise, 0) / (span * span);
        return;
    }
}

rcal_status rcal_motion_calibrate(const rcal_run *runs, size_t run_count, rcal_motion_calibration *motion,
                                  rcal_error *error) {
    totals sum = {0};
    for (const rcal_run *run = runs; run < runs + run_count; run++) {
        double *scratch = malloc((2 * run->truth_count + 1) * sizeof *scratch);
        if (!scratch)
            return RCAL_OUT_OF_MEMORY(error);
        add_track(run, scratch, &sum);
        free(scratch);
        for (size_t i = 0; i < run->truth_count; i++) {
            const double above = run->truth[i].z - sum.height;
            sum.height += above / ++sum.poses;
            sum.spread += above * (run->truth[i].z - sum.height);
        }
    }
    /* A robot that stood still has shown nothing of how it moves. */
    const bool moved = sum.acceleration > 0 && sum.speed > 0;
    *motion = (rcal_motion_calibration){.acceleration_noise = moved ? sqrt(sum.acceleration / sum.time) : NAN,
                                        .speed = moved ? sqrt(sum.speed / sum.time) : NAN,
                                        .height = sum.poses > 0 ? sum.height : NAN,
                                        .height_sd = sum.poses > 0 ? sqrt(sum.spread / sum.poses) : NAN};
    return RCAL_OK;
}
