/* How the truth moved, for tracking without odometry. */
#pragma once

#include "model/calibration.h"

/* Pools the runs' truth tracks. What they are too short to show is NaN. `height_sd` is about each run's
 * own mean and leaves out the truth's jitter, so runs on two floors are still level. */
rcal_status rcal_motion_calibrate(const rcal_run *runs, size_t run_count, rcal_motion_calibration *motion,
                                  rcal_error *error);
