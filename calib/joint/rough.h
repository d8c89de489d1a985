/* A rough track from a log alone, with no calibration and no starting guess. */
#pragma once

#include "model/numeric/status.h"
#include "model/run.h"

typedef struct {
    rcal_pose *poses; /* at each distinct time of a range. The heading is NaN without odometry */
    size_t count;
    rcal_beacon *beacons; /* the run's, with a position for each that could be placed */
    double *offsets;      /* m; each beacon's. All are 0 unless the ranges make no sense without them */
    double spread;        /* m; the robust sd of what the track leaves unexplained */
    double floor;         /* the body's z */
    double turn_gain, gyro_bias;
    bool mapped; /* no survey or truth gave the frame, so it is the robot's first pose */
} rcal_rough;

/* Any truth counts as one more noisy sensor. `earlier` may be null, or have placed beacons that this run
 * leaves unsurveyed. RCAL_BAD_INPUT names what the log lacks. On failure `rough` holds nothing. */
rcal_status rcal_rough_find(const rcal_run *run, double tag_height, const rcal_rough *earlier,
                            size_t earlier_beacons, rcal_rough *rough, rcal_error *error);
void rcal_rough_free(rcal_rough *rough);
