/* A run cut into windows of one second, each with its odometry tied afresh to the true heading. */
#pragma once

#include "calib/odometry/turning.h"
#include "model/motion/odometry.h"

/* What the odometry model does not need of a window. */
typedef struct {
    double time, duration; /* s; the time is that of its end */
    double ux, uy;         /* m; u in the world's frame */
    double turn, bend;     /* sums of its steps' turns: negated in reverse, and times their length */
} rcal_window_place;

/* Starts zeroed. */
typedef struct {
    rcal_odometry_window *items;
    rcal_window_place *places;
    size_t count;
    double lost_share; /* of the last run's travel, which fell in rows that its log lacks */
} rcal_odometry_windows;

/* Appends the windows in which the odometry moves more than 0.2 m, or for a slow robot more than a third of
 * what it covers at a brisk pace. Windows that no noise could explain are left out, with a note, and so are
 * the moments in which the truth shows that rows were lost. */
rcal_status rcal_odometry_windows_add(rcal_odometry_windows *windows, const rcal_run *run,
                                      const rcal_turning *turning, rcal_notes *notes, rcal_error *error);
void rcal_odometry_windows_free(rcal_odometry_windows *windows);

/* A steady drift over the ground that the odometry does not see, in m/s. */
typedef struct {
    double x, y;
    double sd;    /* of each; infinite when the robot keeps to one course, where a drift is a scale error */
    double noise; /* m/s; what is left of a window's error */
} rcal_current;

/* By least squares on the windows from `first` on, with the scale and the angle free. */
rcal_current rcal_current_of(const rcal_odometry_windows *windows, size_t first);

/* The calibration's `turn_lead`: -0.5 when the steps clearly travel first and then turn, and else 0. */
double rcal_turn_lead_of(const rcal_odometry_windows *windows);
