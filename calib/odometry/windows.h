/* A run cut into windows of one second, each with its odometry tied afresh to the true heading. */
#ifndef RCAL_CALIB_ODOMETRY_WINDOWS_H
#define RCAL_CALIB_ODOMETRY_WINDOWS_H

#include "calib/odometry/turning.h"
#include "model/motion/odometry.h"

RCAL_BEGIN_C

/* Starts zeroed. */
typedef struct {
    rcal_odometry_window *items;
    double *time; /* when each ends */
    size_t count;
} rcal_odometry_windows;

/* Appends the windows in which the odometry moves more than 0.2 m, or for a slow robot more than a third of
 * what it covers at a brisk pace. Windows that no noise could explain are left out, with a note. */
rcal_status rcal_odometry_windows_add(rcal_odometry_windows *windows, const rcal_run *run,
                                      const rcal_turning *turning, rcal_notes *notes, rcal_error *error);
void rcal_odometry_windows_free(rcal_odometry_windows *windows);

RCAL_END_C

#endif
