/* The layers of a map: beacons, beliefs, truth and dead reckoning. */
#pragma once

#include "calib/report/parts.h"

/* The smallest box around the surveyed beacons; inside out when there is none. */
rcal_box rcal_box_of_beacons(const rcal_run *run);
void rcal_box_include(rcal_box *box, double x, double y);
void rcal_box_include_points(rcal_box *box, size_t count, const double *x, const double *y);
void rcal_box_include_poses(rcal_box *box, const rcal_pose *poses, size_t count);

/* The axes of a map of this box, with a margin. */
rcal_axes rcal_map_axes(const char *title, rcal_box box);

/* A row height, in pixels, at which a map of this box fills one of so many columns. */
int rcal_map_height(rcal_box box, int columns);

void rcal_draw_beacons(rcal_panel *panel, const rcal_run *run, bool named);

/* Points drawn from a belief about the robot, or about a beacon. */
void rcal_draw_cloud(rcal_panel *panel, size_t count, const double *x, const double *y, bool of_beacon);
void rcal_draw_true_position(rcal_panel *panel, double x, double y);

/* The truth between two times, broken at its gaps. */
void rcal_draw_truth(rcal_panel *panel, const rcal_run *run, double from, double to, rcal_pen pen);

/* The raw odometry, integrated from the true pose at the first step in the span, in the page's memory. */
typedef struct {
    size_t count;
    rcal_pose *poses;
    double median_error, last_error; /* m */
} rcal_dead_reckoning;

rcal_dead_reckoning rcal_dead_reckon(rcal_page *page, const rcal_run *run, double from, double to);
void rcal_draw_reckoning(rcal_panel *panel, const rcal_dead_reckoning *reckoning);

/* Grows the box towards the dead reckoning, but not so far that the rest would shrink to a dot. */
void rcal_box_include_reckoning(rcal_box *box, const rcal_dead_reckoning *reckoning);
