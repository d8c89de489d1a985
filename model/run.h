/* A recorded run in memory, in seconds, metres and radians, on the log's own clock and frame. */
#ifndef RCAL_MODEL_RUN_H
#define RCAL_MODEL_RUN_H

#include "model/numeric/status.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

RCAL_BEGIN_C

enum { RCAL_ID_SIZE = 64, RCAL_MAX_BEACONS = 1024, RCAL_MAX_TAGS = 16 };

typedef struct {
    char id[RCAL_ID_SIZE];
    double x, y; /* NaN when unsurveyed */
    double z;    /* NaN when not given */
} rcal_beacon;

/* In the plane, unless both have a z. */
static inline double rcal_beacon_distance(const rcal_beacon *a, const rcal_beacon *b) {
    return hypot(hypot(a->x - b->x, a->y - b->y), isnan(a->z - b->z) ? 0 : a->z - b->z);
}

typedef enum {
    RCAL_KIND_RANGE,      /* from the tag to `beacon` */
    RCAL_KIND_DIFFERENCE, /* that range less the one to `reference`: a time difference of arrival */
    RCAL_KIND_COUNT
} rcal_measurement_kind;

/* What a radio measured. */
typedef struct {
    double time, range;
    int beacon; /* index into the run's beacons */
    int line;   /* in the file it came from, or 0 */
    rcal_measurement_kind kind;
    short reference; /* likewise a beacon */
    short tag;       /* index into the run's tags, or 0 when it names none */
} rcal_range;

typedef struct {
    double time, x, y;
    double z;              /* 0 when not given */
    double heading;        /* NaN when not given; need not be wrapped or continuous */
    double qx, qy, qz, qw; /* the whole orientation, from the body to the world; all 0 when not given */
    double sd;             /* m; how far the user trusts the position; 0 when not given */
} rcal_pose;

/* The step that ends at `time`. The distance is negative in reverse. */
typedef struct {
    double time, distance, dheading;
    double lateral; /* its travel to the left */
} rcal_odometry_step;

/* A range at a tape-measured distance, or with a distance of NaN a range between two of a run's beacons. */
typedef struct {
    double distance, range;
    int beacon;
    int link;      /* the placement, counted from 0, or -1 when not given */
    bool has_from; /* the other end is not the tag, but the radio that `from` indexes among the beacons */
    int from;
} rcal_pair;

/* A moment at which offsets step. Screening finds them, and a fit gives each epoch offsets of its own. */
typedef struct {
    double time, size; /* s and m */
    int beacon;        /* or -1 for all */
} rcal_shift;

/* Owns its arrays. Ranges, truth and steps are sorted by time, and truth times are distinct.
 * Beacons are in id order (numbers by value). A static run has pairs and beacons alone, and no ranges. */
typedef struct {
    char *name; /* the folder, for messages */
    rcal_beacon *beacons;
    rcal_range *ranges;
    rcal_pose *truth;
    rcal_odometry_step *steps;
    rcal_pair *pairs;
    size_t beacon_count, range_count, truth_count, step_count, pair_count;
    double *beacon_sds;         /* m; how far the user trusts each position, or 0. May be null */
    char (*tags)[RCAL_ID_SIZE]; /* in id order; none when the log has no `tag` column */
    rcal_shift *shifts;         /* sorted by time */
    size_t tag_count, shift_count;
} rcal_run;

/* Frees the arrays and zeroes the run. */
void rcal_run_free(rcal_run *run);

/* The index of the beacon with this id, or -1. */
int rcal_run_find_beacon(const rcal_run *run, const char *id);

RCAL_END_C

#endif
