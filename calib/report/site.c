/* Where a calibration's runs went, and where it found the beacons. */
#include "calib/joint/joint.h"
#include "calib/report/map.h"
#include "calib/report/models.h"

#include <math.h>

enum { MOST_MAPS = 6, MOST_BEACON_ROWS = 48 };

void rcal_place_unsurveyed(const rcal_observations *rows, const double *fitted, double *point) {
    for (size_t k = 0; k < rows->slot_count; k++)
        if (rcal_parameter_at(rows->slots[k].id)->term == RCAL_TERM_SURVEY && rows->slots[k].term == 0)
            point[k] = fitted[k];
}

static bool is_estimated(const rcal_beacon_calibration *b) {
    return b->x_sd > 0 || b->z_sd > 0;
}

static void include_estimates(rcal_box *box, const rcal_calibration *c) {
    for (const rcal_beacon_calibration *b = c->beacons; b < c->beacons + c->beacon_count; b++)
        if (is_estimated(b))
            rcal_box_include(box, b->x, b->y);
}

static void draw_estimates(rcal_panel *panel, const rcal_calibration *c) {
    rcal_series *marks =
        ADD_POINTS(panel, .label = "estimated beacon", .colour = RCAL_GREEN, .marker = RCAL_DIAMOND);
    for (const rcal_beacon_calibration *b = c->beacons; b < c->beacons + c->beacon_count; b++) {
        if (b->x_sd > 0)
            rcal_series_point(marks, b->x, b->y);
        if (b->x_sd > 0 && isnan(b->surveyed_x) && c->beacon_count <= MOST_BEACON_ROWS)
            rcal_panel_text(panel, b->x, b->y, b->id);
    }
}

void rcal_report_maps(rcal_page *page, const rcal_calibrate_result *result) {
    const bool is_track_estimated = result->details->joint;
    const rcal_observation_source *source = &result->details->rows.source;
    const size_t count = source->run_count < MOST_MAPS ? source->run_count : MOST_MAPS;
    const int columns = count > 1 ? 2 : 1;
    rcal_figure *figure = rcal_page_figure(page, "map", count > 1 ? "The runs" : "The run", columns);
    rcal_figure_caption(figure,
                        "The %s path and the beacons. A calibration is surest when the path comes both near "
                        "to each beacon and far from it, at several speeds and headings.",
                        is_track_estimated ? "estimated" : "true");
    int height = 0;
    for (size_t i = 0; i < count; i++) {
        const rcal_run *run = &source->runs[i],
                       *given = result->details->joint ? &result->details->joint->log.runs[i] : run;
        rcal_run driven = *run;
        driven.steps = given->steps;
        driven.step_count = given->step_count;
        const rcal_dead_reckoning reckoning = rcal_dead_reckon(page, &driven, -INFINITY, INFINITY);
        rcal_box box = rcal_box_of_beacons(run);
        include_estimates(&box, &result->file.calibration);
        rcal_box_include_poses(&box, run->truth, run->truth_count);
        rcal_box_include_reckoning(&box, &reckoning);
        rcal_panel *panel =
            rcal_figure_panel(figure, rcal_map_axes(count > 1 ? rcal_run_title(page, run, i) : NULL, box));
        rcal_draw_reckoning(panel, &reckoning);
        rcal_series *rough = rcal_panel_series(panel, RCAL_POINTS, rcal_cloud_pen("truth.csv", RCAL_PINK));
        for (size_t k = 0; given != run && k < given->truth_count; k++)
            rcal_series_point(rough, given->truth[k].x, given->truth[k].y);
        rcal_draw_truth(panel, run, -INFINITY, INFINITY,
                        (rcal_pen){.label = is_track_estimated ? "estimated track" : "truth", .size = 0.75});
        rcal_draw_beacons(panel, run, true);
        draw_estimates(panel, &result->file.calibration);
        height = (int)fmax(height, rcal_map_height(box, columns));
        if (!isnan(reckoning.last_error))
            rcal_figure_caption(figure, "%s alone, from the same start, ends %s away.",
                                count > 1 ? rcal_page_format(page, "In run %zu odometry", i + 1) : "Odometry",
                                rcal_metres(page, reckoning.last_error));
    }
    rcal_figure_row_height(figure, height);
    if (count < source->run_count)
        rcal_figure_caption(figure, "These are the first %zu of %zu runs.", count, source->run_count);
}

void rcal_report_heights(rcal_page *page, const rcal_calibrate_result *result) {
    const rcal_run *run = result->details->rows.source.runs;
    const rcal_calibration *c = &result->file.calibration;
    if (!result->details->rows.is_spatial || run->truth_count == 0)
        return;
    rcal_figure *figure = rcal_add_figure(page, "heights", "Heights", 1, 220);
    rcal_panel *panel = ADD_PANEL(figure, .x.label = "time into the run (s)", .y.label = "z (m)");
    for (size_t j = 0; j < c->beacon_count && j < MOST_BEACON_ROWS; j++)
        rcal_panel_level(panel, c->beacons[j].z, rcal_reference_pen("beacon"));
    rcal_series *line = ADD_LINE(panel, .label = "robot", .size = 0.75);
    for (const rcal_pose *pose = run->truth; pose < run->truth + run->truth_count; pose++)
        rcal_series_point(line, pose->time - run->ranges->time, pose->z);
    rcal_figure_caption(figure, "The run changed height, so the filter will track in three dimensions. "
                                "Height is surest with beacons both above and below the robot.");
}

static void add_coordinate(rcal_page *page, double value, double sd) {
    if (sd > 0)
        rcal_page_add(page, RCAL_CELL, "%.*f ± %.*f", rcal_decimals_for(sd), value, rcal_decimals_for(sd),
                      sd);
    else
        rcal_page_number(page, RCAL_CELL, value, 3);
}

static double move_of(const rcal_beacon_calibration *b) {
    return hypot(hypot(b->x - b->surveyed_x, b->y - b->surveyed_y),
                 isnan(b->surveyed_z) ? 0 : b->z - b->surveyed_z);
}

static bool has_moved(const rcal_beacon_calibration *b) {
    return move_of(b) > 3 * hypot(hypot(b->x_sd, b->y_sd), b->z_sd);
}

void rcal_report_beacons(rcal_page *page, const rcal_calibration *c) {
    size_t estimated = 0, shown = 0;
    for (const rcal_beacon_calibration *b = c->beacons; b < c->beacons + c->beacon_count; b++)
        estimated += is_estimated(b);
    if (estimated == 0)
        return;
    rcal_page_add(page, RCAL_SUBHEADING, "Where the beacons are");
    rcal_page_table(page, (const char *[]){"beacon", "x (m)", "y (m)", "z (m)", "from its survey (m)", NULL});
    for (const rcal_beacon_calibration *b = c->beacons;
         b < c->beacons + c->beacon_count && shown < MOST_BEACON_ROWS; b++) {
        if (!is_estimated(b) || (estimated > MOST_BEACON_ROWS && !isnan(b->surveyed_x) && !has_moved(b)))
            continue;
        shown++;
        rcal_page_add(page, RCAL_CELL, "%s", b->id);
        add_coordinate(page, b->x, b->x_sd);
        add_coordinate(page, b->y, b->y_sd);
        add_coordinate(page, b->z, b->z_sd);
        rcal_page_number(page, has_moved(b) ? RCAL_ALARM_CELL : RCAL_CELL, move_of(b), 3);
    }
    rcal_page_add(page, RCAL_SMALL_PRINT,
                  "Each ± is a standard deviation, and a move of over three is marked.%s",
                  shown < c->beacon_count ? " estimated_beacons.csv lists every beacon." : "");
}
