/* A recorded run in memory, in seconds, metres and radians, on the log's own clock and frame. */
#ifndef RCAL_MODEL_RUN_H
#define RCAL_MODEL_RUN_H

#include "model/numeric/api.h"

#include <stdbool.h>
#include <stddef.h>

RCAL_BEGIN_C

enum { RCAL_ID_SIZE = 64, RCAL_MAX_BEACONS = 1024 };

typedef struct {
    char id[RCAL_ID_SIZE];
    double x, y; /* NaN when unsurveyed */
    double z;    /* NaN when not given */
} rcal_beacon;

typedef struct {
    double time, range;
    int beacon; /* index into the run's beacons */
    int line;   /* in the file it came from, or 0 */
} rcal_range;

typedef struct {
    double time, x, y;
    double z;       /* 0 when not given */
    double heading; /* NaN when not given; need not be wrapped or continuous */
} rcal_pose;

/* The step that ends at `time`. The distance is negative in reverse. */
typedef struct {
    double time, distance, dheading;
} rcal_odometry_step;

/* A range at a tape-measured distance. */
typedef struct {
    double distance, range;
    int beacon;
    int link; /* the placement, counted from 0, or -1 when not given */
} rcal_pair;

/* Owns its arrays. Ranges, truth and steps are sorted by time, and truth times are distinct.
 * Beacons are in id order (numbers by value). A static run has pairs and beacons alone. */
typedef struct {
    char *name; /* the folder, for messages */
    rcal_beacon *beacons;
    rcal_range *ranges;
    rcal_pose *truth;
    rcal_odometry_step *steps;
    rcal_pair *pairs;
    size_t beacon_count, range_count, truth_count, step_count, pair_count;
} rcal_run;

/* Frees the arrays and zeroes the run. */
void rcal_run_free(rcal_run *run);

/* The index of the beacon with this id, or -1. */
int rcal_run_find_beacon(const rcal_run *run, const char *id);

RCAL_END_C

#endif
