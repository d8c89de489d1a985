/* Under white acceleration of density q, the second difference of positions T apart has variance 2 q T^3 / 3.
 * The truth's jitter adds 6 jitter^2 whatever T is, so T is stretched until the motion outweighs it. */
#include "calib/odometry/motion.h"

#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/truth/course.h"

#include <math.h>

enum { LEAST_BENDS = 8, LONGEST_SPAN = 16 };

typedef struct {
    double time;                /* s of track behind the next two sums */
    double acceleration, speed; /* squared, times time */
} totals;

typedef struct {
    size_t count;
    double bend, chord; /* the mean squares of second differences and of first */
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
        bend[d.count] = pow(dx - (pose->x - before.x), 2) + pow(dy - (pose->y - before.y), 2);
        chord[d.count++] = dx * dx + dy * dy;
    }
    if (d.count > 0) {
        d.bend = capped_mean(bend, d.count);
        d.chord = capped_mean(chord, d.count);
    }
    return d;
}

/* `axes` is how many of x and y hold any motion. The jitter is read from a median that assumes two, and one
 * alone has 0.573 of that median. */
static double jitter_variance(const rcal_truth *truth, double axes) {
    return pow(rcal_track_scale_of(truth).jitter / (axes == 1 ? 0.573 : 1), 2);
}

static void add_track(const rcal_pose *poses, size_t count, double axes, double *scratch, totals *sum) {
    const rcal_truth truth = rcal_truth_over(poses, count);
    const double jitter = jitter_variance(&truth, axes), shortest = fmax(1, truth.period);
    for (int stretch = 1; stretch <= LONGEST_SPAN; stretch *= 2) {
        const double span = stretch * shortest;
        const differences d = difference(truth, span, scratch, scratch + truth.count);
        if (d.count < LEAST_BENDS)
            return;
        /* In a sparse truth, what looks like jitter is the motion itself. */
        const double noise = span < 3 * truth.period ? 0 : jitter, bend = d.bend / axes;
        if (bend < 12 * noise && stretch < LONGEST_SPAN)
            continue;
        const double time = (double)truth.count * truth.period;
        sum->time += time;
        sum->acceleration += time * 1.5 * fmax(bend - 6 * noise, bend / 2) / pow(span, 3);
        sum->speed += time * fmax(d.chord - 2 * axes * noise, 0) / (span * span);
        return;
    }
}

/* A robot that kept still has shown nothing of how it moves. */
static double root_mean(const totals *sum, double total) {
    return sum->acceleration > 0 && sum->speed > 0 ? sqrt(total / sum->time) : NAN;
}

/* The mean of the heading against the course over a second, weighted by the distance. A truth with no heading
 * is taken to face along its course. */
static void measure_sideslip(const rcal_run *runs, size_t run_count, rcal_motion_calibration *motion) {
    double along = 0, across = 0, length = 0;
    for (const rcal_run *run = runs; run < runs + run_count; run++) {
        rcal_truth behind = rcal_truth_over(run->truth, run->truth_count), ahead = behind;
        for (const rcal_pose *pose = run->truth; pose < run->truth + run->truth_count; pose++) {
            rcal_pose before, after;
            if (isnan(pose->heading) || !rcal_truth_at(&behind, pose->time - 0.5, &before) ||
                !rcal_truth_at(&ahead, pose->time + 0.5, &after))
                continue;
            const double dx = after.x - before.x, dy = after.y - before.y, c = cos(pose->heading),
                         s = sin(pose->heading);
            along += c * dx + s * dy;
            across += s * dx - c * dy;
            length += sqrt(dx * dx + dy * dy);
        }
    }
    motion->sideslip = atan2(across, along);
    motion->sideslip_variance = length > 0 ? fmax(0, 1 - hypot(along, across) / length) : 0;
}

rcal_status rcal_motion_calibrate(const rcal_run *runs, size_t run_count, rcal_motion_calibration *motion,
                                  rcal_error *error) {
    totals level = {0}, vertical = {0};
    double poses = 0, height = NAN, squares = 0;
    for (const rcal_run *run = runs; run < runs + run_count; run++) {
        const size_t count = run->truth_count;
        RCAL_SCRATCH(double, scratch, 2 * count, error);
        RCAL_SCRATCH(rcal_pose, heights, count, error);
        double mean = 0, spread = 0;
        for (size_t i = 0; i < count; i++) {
            const double above = run->truth[i].z - mean;
            mean += above / (double)(i + 1);
            spread += above * (run->truth[i].z - mean);
            heights[i] = (rcal_pose){.time = run->truth[i].time, .x = run->truth[i].z};
        }
        add_track(run->truth, count, 2, scratch, &level);
        if (spread > 0) {
            const rcal_truth truth = rcal_truth_over(heights, count);
            add_track(heights, count, 1, scratch, &vertical);
            if (!rcal_truth_is_sparse(&truth))
                spread = fmax(spread - (double)count * jitter_variance(&truth, 1), 0);
        }
        if (count > 0)
            height = poses > 0 ? height + (mean - height) * (double)count / (poses + (double)count) : mean;
        poses += (double)count;
        squares += spread;
    }
    *motion =
        (rcal_motion_calibration){.acceleration_noise = root_mean(&level, level.acceleration),
                                  .speed = root_mean(&level, level.speed),
                                  .height = height,
                                  .height_sd = poses > 0 ? sqrt(squares / poses) : NAN,
                                  .vertical_acceleration_noise = root_mean(&vertical, vertical.acceleration),
                                  .vertical_speed = root_mean(&vertical, vertical.speed)};
    measure_sideslip(runs, run_count, motion);
    return RCAL_OK;
}
