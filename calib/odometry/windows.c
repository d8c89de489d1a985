#include "calib/odometry/windows.h"

#include "model/numeric/order.h"

#include <math.h>
#include <stdlib.h>

static const double window_seconds = 1, least_length = 0.2;

typedef struct {
    rcal_truth truth;
    double gain, bias;
    double longest_step; /* s; a longer one hides lost rows */
} cutter;

/* False when the truth or the odometry has a gap in the window. */
static bool measure(cutter *c, const rcal_odometry_step *steps, size_t count, double began,
                    rcal_odometry_window *window) {
    rcal_pose from, to;
    if (!rcal_truth_at(&c->truth, began, &from))
        return false;
    double ux = 0, uy = 0, heading = from.heading;
    to = from;
    for (const rcal_odometry_step *step = steps; step < steps + count; began = step->time, step++) {
        if (step->time - began > c->longest_step || !rcal_truth_at(&c->truth, step->time, &to))
            return false;
        ux += step->distance * cos(heading);
        uy += step->distance * sin(heading);
        heading += c->gain * step->dheading + c->bias * (step->time - began);
    }
    const double length = sqrt(ux * ux + uy * uy), gx = to.x - from.x, gy = to.y - from.y;
    *window = (rcal_odometry_window){length, (gx * ux + gy * uy) / length, (gy * ux - gx * uy) / length};
    return true;
}

/* For a sparse truth: the pose nearest to `seconds` after `began`, so that no window's end is interpolated.
 */
static double pose_after(rcal_truth truth, double began, double seconds) {
    rcal_pose pose;
    if (!rcal_truth_at(&truth, began + seconds, &pose))
        return began + seconds;
    const rcal_pose *before = &truth.poses[truth.cursor];
    return before[pose.time - before->time > before[1].time - pose.time].time;
}

static void cut(const rcal_run *run, const rcal_turning *turning, rcal_odometry_windows *windows) {
    const rcal_odometry_step *steps = run->steps;
    double began = rcal_odometry_start(run);
    cutter c = {.truth = rcal_truth_over(turning->poses, run->truth_count),
                .gain = isnan(turning->gain) ? 1 : turning->gain,
                .bias = isnan(turning->bias) ? 0 : turning->bias,
                .longest_step = rcal_odometry_longest_step(run)};
    /* Interpolating a sparse truth would count the path's bends as slip. */
    const double seconds = fmax(window_seconds, c.truth.period);
    const double least = fmin(least_length, rcal_track_scale_of(&c.truth).speed * seconds / 3);
    /* The nudge puts a step that ends on a boundary on the same side whatever the clock's origin. */
    const double origin = steps[0].time - 1e-6, half_step = (steps[0].time - began) / 2;
    for (size_t first = 0, end = 0; least > 0 && first < run->step_count; first = end) {
        const double number = floor((steps[first].time - origin) / seconds);
        double until = origin + (number + 1) * seconds;
        if (rcal_truth_is_sparse(&c.truth))
            until = pose_after(c.truth, began, seconds) + half_step;
        for (end++; end < run->step_count && steps[end].time < until;)
            end++;
        rcal_odometry_window *window = &windows->items[windows->count];
        if (measure(&c, steps + first, end - first, began, window) && window->length > least)
            windows->time[windows->count++] = steps[end - 1].time;
        began = steps[end - 1].time;
    }
}

static double miss(const rcal_odometry_window *window, double scale) {
    return hypot(window->along - scale * window->length, window->across);
}

/* One window in which the robot was carried off would otherwise set the noise of them all. */
static void drop_wild(rcal_odometry_windows *windows, size_t first, double *scratch, const rcal_run *run,
                      rcal_notes *notes) {
    rcal_odometry_window *items = windows->items + first;
    double *time = windows->time + first;
    const size_t count = windows->count - first;
    for (size_t k = 0; k < count; k++)
        scratch[k] = items[k].along / items[k].length;
    const double scale = rcal_median(scratch, count);
    for (size_t k = 0; k < count; k++)
        scratch[k] = items[k].length;
    const double usual_length = rcal_median(scratch, count);
    for (size_t k = 0; k < count; k++)
        scratch[k] = miss(&items[k], scale);
    const double limit = fmax(10 * rcal_quantile(scratch, count, 0.9), 3 * usual_length);
    size_t kept = 0;
    double first_wild = NAN;
    for (size_t k = 0; k < count; k++) {
        if (miss(&items[k], scale) > limit) {
            first_wild = fmin(first_wild, time[k]);
            continue;
        }
        items[kept] = items[k];
        time[kept++] = time[k];
    }
    windows->count = first + kept;
    if (kept < count)
        rcal_notes_add(
            notes, RCAL_NOTE_WARNING,
            "%s/odometry.csv: left out %zu of %zu windows, in which the odometry misses the truth by over "
            "%.2g m; the first ends at time %.1f",
            run->name, count - kept, count, limit, first_wild);
}

rcal_status rcal_odometry_windows_add(rcal_odometry_windows *windows, const rcal_run *run,
                                      const rcal_turning *turning, rcal_notes *notes, rcal_error *error) {
    if (run->step_count < 2)
        return RCAL_OK;
    const size_t first = windows->count, room = first + run->step_count;
    rcal_odometry_window *items = realloc(windows->items, room * sizeof *items);
    windows->items = items ? items : windows->items;
    double *time = realloc(windows->time, room * sizeof *time);
    windows->time = time ? time : windows->time;
    double *scratch = malloc(run->step_count * sizeof *scratch);
    const bool allocated = items && time && scratch;
    if (allocated) {
        cut(run, turning, windows);
        drop_wild(windows, first, scratch, run, notes);
    }
    free(scratch);
    return allocated ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
}

void rcal_odometry_windows_free(rcal_odometry_windows *windows) {
    free(windows->items);
    free(windows->time);
    *windows = (rcal_odometry_windows){0};
}
