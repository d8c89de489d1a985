/* Places a run window by window. Within a window the robot follows its odometry, or without any stands still,
 * so one pose is unknown. The loss is the sum of the errors' sizes, which needs no scale. */
#pragma once

#include "calib/joint/rough.h"
#include "filter/smooth/reckoning.h"

typedef struct {
    const rcal_run *run;
    rcal_rough *rough;
    double tag_height;
    rcal_reckoning reckoning; /* from the first range's time; it has no nodes without odometry */
    double (*places)[3];      /* x, y and heading at each range; NaN until it is placed */
    double error;             /* m; what rcal_windows_sample found, or 0 */
} rcal_placing;

/* The mean error in a few windows, each placed afresh. */
double rcal_windows_sample(const rcal_placing *placing);

/* Fills every place and the spread, and positions further beacons on the way. False without memory. */
bool rcal_windows_place(rcal_placing *placing);
