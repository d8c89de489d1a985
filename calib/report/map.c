#include "calib/report/map.h"

#include "model/truth/heading.h"
#include "model/truth/truth.h"

#include <math.h>
#include <stdlib.h>

void rcal_box_include(rcal_box *box, double x, double y) {
    if (isfinite(x) && isfinite(y))
        *box = (rcal_box){fmin(box->x0, x), fmin(box->y0, y), fmax(box->x1, x), fmax(box->y1, y)};
}

void rcal_box_include_points(rcal_box *box, size_t count, const double *x, const double *y) {
    for (size_t i = 0; i < count; i++)
        rcal_box_include(box, x[i], y[i]);
}

void rcal_box_include_poses(rcal_box *box, const rcal_pose *poses, size_t count) {
    for (size_t i = 0; i < count; i++)
        rcal_box_include(box, poses[i].x, poses[i].y);
}

rcal_box rcal_box_of_beacons(const rcal_run *run) {
    rcal_box box = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (size_t i = 0; i < run->beacon_count; i++)
        rcal_box_include(&box, run->beacons[i].x, run->beacons[i].y);
    return box;
}

static double longer_side(rcal_box box) {
    return fmax(box.x1 - box.x0, box.y1 - box.y0);
}

void rcal_box_include_reckoning(rcal_box *box, const rcal_dead_reckoning *reckoning) {
    const rcal_box own = *box;
    const double reach = 0.3 * longer_side(own);
    for (size_t i = 0; i < reckoning->count; i++)
        rcal_box_include(box, fmin(fmax(reckoning->poses[i].x, own.x0 - reach), own.x1 + reach),
                         fmin(fmax(reckoning->poses[i].y, own.y0 - reach), own.y1 + reach));
}

rcal_axes rcal_map_axes(const char *title, rcal_box box) {
    const double margin = longer_side(box) > 0 ? 0.05 * longer_side(box) : 1;
    return (rcal_axes){.title = title,
                       .x = {.label = "x (m)", .low = box.x0 - margin, .high = box.x1 + margin},
                       .y = {.label = "y (m)", .low = box.y0 - margin, .high = box.y1 + margin},
                       .equal = true};
}

int rcal_map_height(rcal_box box, int columns) {
    const double aspect = fmin(fmax((box.y1 - box.y0) / (box.x1 - box.x0), 0.35), 1);
    return (int)fmin(80 + aspect * (760.0 / columns - 70), 500);
}

void rcal_draw_beacons(rcal_panel *panel, const rcal_run *run, bool named) {
    enum { MOST_NAMED = 40 };
    const bool few = run->beacon_count <= MOST_NAMED;
    rcal_series *marks = ADD_POINTS(panel, .label = "beacon", .colour = RCAL_BLACK, .marker = RCAL_TRIANGLE,
                                    .size = few ? 1.4 : 0.8);
    for (size_t i = 0; i < run->beacon_count; i++) {
        if (isnan(run->beacons[i].x))
            continue;
        rcal_series_point(marks, run->beacons[i].x, run->beacons[i].y);
        if (named && few)
            rcal_panel_text(panel, run->beacons[i].x, run->beacons[i].y, run->beacons[i].id);
    }
}

void rcal_draw_cloud(rcal_panel *panel, size_t count, const double *x, const double *y, bool of_beacon) {
    const rcal_pen pen = {.label = of_beacon ? "belief about a beacon" : "belief",
                          .colour = of_beacon ? RCAL_GREEN : RCAL_BLUE,
                          .size = 0.5};
    rcal_series_points(rcal_panel_series(panel, RCAL_POINTS, pen), count, x, y);
}

void rcal_draw_true_position(rcal_panel *panel, double x, double y) {
    const rcal_pen pen = {.label = "truth", .colour = RCAL_RED, .marker = RCAL_RING, .size = 2.2};
    rcal_series_point(rcal_panel_series(panel, RCAL_POINTS, pen), x, y);
}

void rcal_draw_truth(rcal_panel *panel, const rcal_run *run, double from, double to, rcal_pen pen) {
    const double max_gap = rcal_truth_over(run->truth, run->truth_count).max_gap;
    rcal_series *line = rcal_panel_series(panel, RCAL_LINE, pen);
    for (size_t i = 0; i < run->truth_count; i++) {
        const rcal_pose *pose = &run->truth[i];
        if (pose->time < from || pose->time > to)
            continue;
        if (i > 0 && pose->time - run->truth[i - 1].time > max_gap)
            rcal_series_point(line, NAN, NAN);
        rcal_series_point(line, pose->x, pose->y);
    }
}

static void integrate(const rcal_run *run, rcal_truth *truth, double from, double to,
                      rcal_dead_reckoning *reckoning) {
    rcal_pose pose = {0};
    for (size_t i = 0; i < run->step_count && run->steps[i].time <= to; i++) {
        const rcal_odometry_step *step = &run->steps[i];
        if (reckoning->count > 0) {
            pose.time = step->time;
            const double c = cos(pose.heading + step->dheading / 2),
                         s = sin(pose.heading + step->dheading / 2);
            pose.x += step->distance * c - step->lateral * s;
            pose.y += step->distance * s + step->lateral * c;
            pose.heading += step->dheading;
        } else if (step->time < from || !rcal_truth_at(truth, step->time, &pose)) {
            continue;
        }
        reckoning->poses[reckoning->count++] = pose;
    }
}

rcal_dead_reckoning rcal_dead_reckon(rcal_page *page, const rcal_run *run, double from, double to) {
    rcal_dead_reckoning reckoning = {.median_error = NAN, .last_error = NAN};
    if (run->step_count == 0 || run->truth_count == 0)
        return reckoning;
    rcal_pose *body = malloc(run->truth_count * sizeof *body); /* large, and not kept with the page */
    double *errors = rcal_page_allocate(page, run->step_count, sizeof *errors);
    reckoning.poses = rcal_page_allocate(page, run->step_count, sizeof *reckoning.poses);
    rcal_heading_source source;
    if (!body || !errors || !reckoning.poses ||
        rcal_heading_along_truth(run, body, &source, NULL) != RCAL_OK) {
        free(body);
        return reckoning;
    }
    rcal_truth truth = rcal_truth_over(body, run->truth_count);
    integrate(run, &truth, from, to, &reckoning);
    size_t compared = 0;
    for (size_t i = 0; i < reckoning.count; i++) {
        const rcal_pose *pose = &reckoning.poses[i];
        rcal_pose real;
        if (rcal_truth_at(&truth, pose->time, &real))
            errors[compared++] = reckoning.last_error = hypot(pose->x - real.x, pose->y - real.y);
    }
    free(body);
    reckoning.median_error = rcal_sorted_quantile(rcal_sort_values(page, errors, compared), 0.5);
    return reckoning;
}

void rcal_draw_reckoning(rcal_panel *panel, const rcal_dead_reckoning *reckoning) {
    rcal_series *line = ADD_LINE(panel, .label = "odometry alone", .colour = RCAL_ORANGE, .size = 0.6);
    for (size_t i = 0; i < reckoning->count; i++)
        rcal_series_point(line, reckoning->poses[i].x, reckoning->poses[i].y);
}
