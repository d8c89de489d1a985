#include "calib/odometry/windows.h"

#include "model/faults.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/numeric/text.h"
#include "model/numeric/vector.h"

#include <complex.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>

/* The published model's: over a shorter travel the truth's own error outweighs the wheels'. */
static const double window_seconds = 1, least_length = 0.2;

typedef struct {
    const rcal_run *run;
    rcal_truth truth;
    double gain, bias;
    double period;      /* s, of the steps */
    bool skips_overdue; /* the motion during a step that seems to follow lost rows is left out of both u and g
                         */
    size_t overdue;     /* such steps */
    double path, lacked; /* m; the travel reported, and by how much the truth's exceeds it in those steps */
} cutter;

/* False when the truth or the odometry has a gap in the window. */
static bool measure(cutter *c, size_t first, size_t end, double began, rcal_odometry_window *window,
                    rcal_window_place *place) {
    const double longest = rcal_longest_interval(c->period);
    rcal_pose from, to;
    if (!rcal_truth_at(&c->truth, began, &from))
        return false;
    double ux = 0, uy = 0, gx = 0, gy = 0, heading = from.heading, duration = 0, turned = 0, bend = 0;
    for (size_t i = first; i < end; i++, from = to) {
        const rcal_odometry_step *step = c->run->steps + i;
        const double elapsed = step->time - from.time, dx = step->distance, dy = step->lateral;
        if (elapsed > longest || !rcal_truth_at(&c->truth, step->time, &to))
            return false;
        const double travel = sqrt(dx * dx + dy * dy);
        c->path += travel;
        if (rcal_steps_lost(c->run->steps, c->run->step_count, i, c->period) > 0) {
            c->overdue++;
            c->lacked += hypot(to.x - from.x, to.y - from.y) - travel;
            heading = c->skips_overdue ? to.heading : heading;
            if (c->skips_overdue)
                continue;
        }
        /* A step of k periods stands for k steps, whose mean starting heading is (k - 1) / 2k into
         * its turn. */
        const double turn = c->gain * step->dheading + c->bias * elapsed;
        const double facing =
            heading + (rcal_step_is_long(elapsed, c->period) ? turn * (1 - c->period / elapsed) / 2 : 0);
        const double cosine = cos(facing), sine = sin(facing);
        ux += dx * cosine - dy * sine;
        uy += dx * sine + dy * cosine;
        gx += to.x - from.x;
        gy += to.y - from.y;
        duration += elapsed;
        heading += turn;
        turned += dx < 0 ? -turn : turn;
        bend += fabs(dx) * turn * (rcal_step_is_long(elapsed, c->period) ? c->period / elapsed : 1);
    }
    const double length = sqrt(ux * ux + uy * uy);
    *window = (rcal_odometry_window){length, (gx * ux + gy * uy) / length, (gy * ux - gx * uy) / length};
    *place = (rcal_window_place){from.time, duration, ux, uy, turned, bend};
    return true;
}

/* For a sparse truth: the pose nearest to `seconds` after `began`, so that no window's end
 * is interpolated. */
static double pose_after(rcal_truth truth, double began, double seconds) {
    rcal_pose pose;
    if (!rcal_truth_at(&truth, began + seconds, &pose))
        return began + seconds;
    const rcal_pose *before = &truth.poses[truth.cursor];
    return before[pose.time - before->time > before[1].time - pose.time].time;
}

/* A stamp that two rows share is right for only one of them, and the reader has joined the two. So a window
 * ends where the next stamp comes on time, if that is soon. */
static size_t end_on_sound_stamp(const cutter *c, size_t end) {
    const rcal_odometry_step *steps = c->run->steps;
    for (size_t e = end;
         e < c->run->step_count && steps[e - 1].time < steps[end - 1].time + window_seconds / 4; e++)
        if (steps[e - 1].time < steps[e].time &&
            !rcal_step_is_long(steps[e].time - steps[e - 1].time, c->period))
            return e;
    return end;
}

static void cut(cutter *c, rcal_odometry_windows *windows) {
    const rcal_run *run = c->run;
    const rcal_odometry_step *steps = run->steps;
    double began = steps[0].time - c->period;
    /* Interpolating a sparse truth would count the path's bends as wheel slip. */
    const double seconds = fmax(window_seconds, c->truth.period);
    const double least = fmin(least_length, rcal_track_scale_of(&c->truth).speed * seconds / 3);
    /* The nudge puts a step that ends on a boundary on the same side whatever the clock's origin. */
    const double origin = steps[0].time - 1e-6;
    const bool sparse = rcal_truth_is_sparse(&c->truth);
    for (size_t first = 0, end = 0; least > 0 && first < run->step_count; first = end) {
        const double until = sparse ? pose_after(c->truth, began, seconds) + c->period / 2
                                    : origin + (floor((steps[first].time - origin) / seconds) + 1) * seconds;
        for (end++; end < run->step_count && steps[end].time < until;)
            end++;
        end = sparse ? end : end_on_sound_stamp(c, end);
        rcal_odometry_window *window = &windows->items[windows->count];
        windows->count +=
            measure(c, first, end, began, window, &windows->places[windows->count]) && window->length > least;
        began = steps[end - 1].time;
    }
}

static double miss(const rcal_odometry_window *window, double scale) {
    return hypot(window->along - scale * window->length, window->across);
}

static double usual_scale(const rcal_odometry_window *items, size_t count, double *scratch) {
    for (size_t k = 0; k < count; k++)
        scratch[k] = items[k].along / items[k].length;
    return rcal_median(scratch, count);
}

/* The mean error along the path, in shares of a window. */
static double scatter(const rcal_odometry_window *items, size_t count, double *scratch) {
    const double scale = usual_scale(items, count, scratch);
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += fmin(fabs(items[k].along / items[k].length - scale), fabs(scale));
    return sum / (double)count;
}

/* Lost rows would pass for a scale error, yet uneven stamps look just like them. The truth decides: rows were
 * lost if the windows agree better with it when the overdue steps are left out. */
static void cut_around_losses(cutter whole, rcal_odometry_windows *windows, double *scratch,
                              rcal_notes *notes) {
    const size_t first = windows->count;
    cutter skipping = whole;
    skipping.skips_overdue = true;
    cut(&whole, windows);
    const rcal_odometry_window *items = windows->items + first;
    /* A lost row is a whole step's travel, where wheels err by a few hundredths of one. */
    if (whole.overdue == 0 ||
        whole.lacked < 0.5 * whole.path * (double)whole.overdue / (double)whole.run->step_count)
        return;
    const double as_logged = scatter(items, windows->count - first, scratch);
    windows->count = first;
    cut(&skipping, windows);
    if (!(scatter(items, windows->count - first, scratch) < as_logged)) {
        windows->count = first;
        cut(&whole, windows);
        return;
    }
    windows->lost_share = whole.lacked / (whole.path + whole.lacked);
    rcal_notes_add(notes, RCAL_NOTE_WARNING,
                   "%s/odometry.csv: rows are missing before %zu step%s, with %.2g%% of the travel; those "
                   "moments are left out of the fit",
                   whole.run->name, whole.overdue, rcal_plural(whole.overdue), 100 * windows->lost_share);
}

/* One window in which the robot was carried off would otherwise set the noise of them all. */
static void drop_wild(rcal_odometry_windows *windows, size_t first, double *scratch, const rcal_run *run,
                      rcal_notes *notes) {
    rcal_odometry_window *items = windows->items + first;
    rcal_window_place *places = windows->places + first;
    const size_t count = windows->count - first;
    const double scale = usual_scale(items, count, scratch);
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
            first_wild = fmin(first_wild, places[k].time);
            continue;
        }
        items[kept] = items[k];
        places[kept++] = places[k];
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
    windows->lost_share = 0;
    if (run->step_count < 2)
        return RCAL_OK;
    const size_t first = windows->count, room = first + run->step_count;
    RCAL_SCRATCH(double, scratch, run->step_count, error);
    RCAL_TRY(rcal_resize(&windows->items, room, sizeof *windows->items, error));
    RCAL_TRY(rcal_resize(&windows->places, room, sizeof *windows->places, error));
    const cutter c = {.run = run,
                      .truth = rcal_truth_over(turning->poses, run->truth_count),
                      .gain = rcal_known_or(turning->gain, 1),
                      .bias = rcal_known_or(turning->bias, 0),
                      .period = rcal_odometry_period(run)};
    cut_around_losses(c, windows, scratch, notes);
    drop_wild(windows, first, scratch, run, notes);
    return RCAL_OK;
}

void rcal_odometry_windows_free(rcal_odometry_windows *windows) {
    free(windows->items);
    free(windows->places);
    *windows = (rcal_odometry_windows){0};
}

/* In complex numbers g = a u + c t, where a holds the scale and the angle. */
rcal_current rcal_current_of(const rcal_odometry_windows *windows, size_t first) {
    double complex ut = 0, ug = 0, tg = 0;
    double uu = 0, tt = 0, gg = 0;
    for (size_t k = first; k < windows->count; k++) {
        const rcal_odometry_window *w = &windows->items[k];
        const double t = windows->places[k].duration;
        const double complex u = windows->places[k].ux + I * windows->places[k].uy;
        const double complex g = (w->along + I * w->across) * u / w->length;
        uu += w->length * w->length;
        tt += t * t;
        gg += w->along * w->along + w->across * w->across;
        ut += conj(u) * t;
        ug += conj(u) * g;
        tg += t * g;
    }
    const double count = (double)(windows->count - first), own = tt - creal(ut * conj(ut)) / uu;
    if (count < 3 || !(own > tt / 2))
        return (rcal_current){.sd = INFINITY};
    const double complex c = (tg - conj(ut) * ug / uu) / own;
    const double variance =
        fmax(gg - creal(ug * conj(ug)) / uu - own * creal(c * conj(c)), 0) / (2 * count - 4);
    return (rcal_current){creal(c), cimag(c), sqrt(variance / own), sqrt(variance * count / tt)};
}

/* The windows take each step along its starting heading. Arcs then leave an error across them of half their
 * bend, which is told by least squares from an angle, and from a truth that is not where the robot turns. */
double rcal_turn_lead_of(const rcal_odometry_windows *windows) {
    enum { BEND = 2, ACROSS, COLUMNS, DECISIVE_NATS = 10 };
    double sums[COLUMNS][COLUMNS] = {0};
    for (size_t k = 0; k < windows->count; k++) {
        const double row[] = {windows->items[k].length, windows->places[k].turn, windows->places[k].bend,
                              windows->items[k].across};
        for (size_t i = 0; i < (size_t)COLUMNS * COLUMNS; i++)
            sums[i / COLUMNS][i % COLUMNS] += row[i / COLUMNS] * row[i % COLUMNS];
    }
    if (LAPACKE_dpotrf(LAPACK_ROW_MAJOR, 'U', COLUMNS, sums[0], COLUMNS) != 0)
        return 0;
    const double share = sums[BEND][ACROSS] / sums[BEND][BEND],
                 variance = pow(sums[ACROSS][ACROSS] / sums[BEND][BEND], 2) / (double)windows->count;
    return pow(share - 0.5, 2) - share * share > 2 * DECISIVE_NATS * variance ? -0.5 : 0;
}
