/* Ranges beside the true geometry at their times, as columns. */
#ifndef RCAL_CALIB_FIT_OBSERVATIONS_H
#define RCAL_CALIB_FIT_OBSERVATIONS_H

#include "calib/fit/model.h"
#include "model/run.h"

RCAL_BEGIN_C

enum { RCAL_MAX_GROUPS = 2048, RCAL_MAX_SLOTS = RCAL_SLOT_OFFSETS + RCAL_MAX_GROUPS + RCAL_MAX_BEACONS };

/* The rows of one beacon in one run: never empty, and in order of time. */
typedef struct {
    size_t run, beacon, begin, end;
} rcal_group;

typedef enum {
    RCAL_COLUMN_TIME, /* the range's own stamp; in a static run, the number of its placement */
    RCAL_COLUMN_RANGE,
    RCAL_COLUMN_DISTANCE, /* true, before any geometry term */
    RCAL_COLUMN_WEIGHT,   /* 1, unless the row stands for several */
    RCAL_PLAIN_COLUMNS,
    RCAL_COLUMN_DX = RCAL_PLAIN_COLUMNS, /* from the beacon to the robot */
    RCAL_COLUMN_DY,
    RCAL_COLUMN_DZ,
    RCAL_COLUMN_VX, /* the robot's velocity */
    RCAL_COLUMN_VY,
    RCAL_COLUMN_VZ,
    RCAL_COLUMN_COS, /* of the body's heading */
    RCAL_COLUMN_SIN,
    RCAL_COLUMNS
} rcal_column;

/* What observations are made from. The runs are borrowed. */
typedef struct {
    const rcal_run *runs;
    size_t run_count;
    double tag_height;
    double lag;    /* the geometry is that of the truth at time + lag; the rows kept do not depend on it */
    bool geometry; /* whether to fill the columns that geometry terms need */
} rcal_observation_source;

typedef struct {
    rcal_observation_source source;
    size_t count, group_count, beacon_count;
    double *column[RCAL_COLUMNS]; /* those from RCAL_PLAIN_COLUMNS on are null without geometry */
    rcal_group *groups;           /* by run, then by beacon */
    rcal_beacon *beacons;         /* each that has a row, as the first run to hear it places it */
    bool is_static;
    unsigned possible_terms; /* those that the rows could show at all */
} rcal_observations;

/* Leaves out ranges with no truth or no surveyed beacon, which rcal_screen reports. */
rcal_status rcal_observations_create(const rcal_observation_source *source, rcal_observations *rows,
                                     rcal_error *error);
void rcal_observations_free(rcal_observations *rows);

/* Allocates for the counts and the source's `geometry` that `rows` already holds. Weights start at 1. */
rcal_status rcal_observations_allocate(rcal_observations *rows, rcal_error *error);

/* Copies the rows at these indices, which go group by group and name each group at least once. */
rcal_status rcal_observations_pick(const rcal_observations *rows, const size_t *indices, size_t count,
                                   rcal_observations *picked, rcal_error *error);

/* About `most` rows, evenly spread, or all when there are fewer. */
rcal_status rcal_observations_thin(const rcal_observations *rows, size_t most, rcal_observations *thinned,
                                   rcal_error *error);

/* The group that holds a row. */
size_t rcal_observations_group_of(const rcal_observations *rows, size_t row);

static inline size_t rcal_height_slot(const rcal_observations *rows, size_t beacon) {
    return RCAL_SLOT_OFFSETS + rows->group_count + beacon;
}

static inline size_t rcal_slot_count(const rcal_observations *rows) {
    return rcal_height_slot(rows, rows->beacon_count);
}

RCAL_END_C

#endif
