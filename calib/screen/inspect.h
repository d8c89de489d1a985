/* A description of a run as it was recorded, and of what looks wrong in it. */
#ifndef RCAL_CALIB_SCREEN_INSPECT_H
#define RCAL_CALIB_SCREEN_INSPECT_H

#include "model/numeric/notes.h"
#include "model/truth/heading.h"

RCAL_BEGIN_C

typedef struct {
    size_t count;
    double shortest, longest;      /* m */
    double median_error, error_sd; /* m; of range less true distance, and the sd is robust */
} rcal_beacon_inspection;

/* What the run cannot show is NaN. */
typedef struct {
    size_t ranges, poses, steps, links;
    double start_time, duration, longest_silence; /* s, of the ranges */
    double coverage;                              /* the share of ranges that have a true pose */
    rcal_heading_source heading;
    double speed;               /* m/s; root mean square, of the truth */
    double path, reverse_share; /* m by the odometry, and the share of that in reverse */
    double gyro_drift;          /* rad/s; the slope of the true heading less the odometry's */
    double turn_gain;
    rcal_beacon_inspection *beacons; /* one for each of the run's */
} rcal_inspection;

/* Screens the run too, so afterwards it lacks the rows that were set aside. Fails only for want of memory. */
rcal_status rcal_inspect(rcal_run *run, double tag_height, rcal_inspection *inspection, rcal_notes *notes,
                         rcal_error *error);
void rcal_inspection_free(rcal_inspection *inspection);

RCAL_END_C

#endif
