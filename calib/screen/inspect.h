/* A description of a run as it was recorded, and of what looks wrong in it. */
#pragma once

#include "model/numeric/status.h"
#include "model/truth/heading.h"

typedef struct {
    size_t count;                  /* a difference counts for its beacon, and negated for its reference */
    double shortest, longest;      /* m */
    double median_error, error_sd; /* m; of range less true distance, and the sd is robust */
} rcal_beacon_inspection;

/* What the run cannot show is NaN. */
typedef struct {
    size_t ranges, differences; /* the first counts the second too */
    size_t poses, steps, links;
    double start_time, duration, longest_silence; /* s, of the ranges */
    double coverage;                              /* the share of ranges that have a true pose */
    rcal_heading_source heading;
    double speed;                              /* m/s; root mean square, of the truth */
    double height_sd;                          /* m, of the truth */
    double path, reverse_share, lateral_share; /* m by the odometry, and the shares of that */
    double gyro_drift;                         /* rad/s; the slope of the true heading less the odometry's */
    double turn_gain;
    rcal_beacon_inspection *beacons; /* one for each of the run's */
} rcal_inspection;

/* With `screen` the run is screened too, so afterwards it lacks the rows that were set aside. A mistake in
 * the log is a warning, not a failure. The inspection must be freed either way. */
rcal_status rcal_inspect(rcal_run *run, double tag_height, bool screen, rcal_inspection *inspection,
                         rcal_notes *notes, rcal_error *error);
void rcal_inspection_free(rcal_inspection *inspection);
