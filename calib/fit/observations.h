/* Measurements beside the true geometry at their times, as columns, and the unknowns that they bear on. */
#pragma once

#include "calib/models.h"
#include "model/noise.h"
#include "model/numeric/draws.h"
#include "model/sensor/path.h"

enum { RCAL_MAX_RUNS = 128, RCAL_MAX_SLOTS = 8192 };

/* m/s. Multipath stays as it is while nothing moves, but not for ever, so time counts as travel this slow. */
#define RCAL_STANDING_SPEED 0.002

/* One scalar that some model may fit. A point is an array with a value for each slot. The first
 * RCAL_RADIO_END slots are the table's rows, so point[RCAL_KAPPA] is kappa; a repeated parameter has further
 * slots after them. */
typedef struct {
    char name[RCAL_NAME_SIZE]; /* empty for a row that these observations cannot fit */
    rcal_parameter_id id;
    unsigned term;        /* that frees it; 0 when every model does */
    double origin;        /* added to the point's value in draws: a beacon's surveyed coordinate */
    double width;         /* m; of a coordinate's prior, when the log sets it. Else 0 */
    int beacon, tag, run; /* whose it is, or -1 */
    bool superseded; /* it belongs to an earlier epoch of its run, or to an earlier place of its beacon */
} rcal_slot;

/* A series: the rows of one kind from one tag to the same beacons, in one epoch of one run. It is never
 * empty, and is in order of time. Path p has the parameters base[p] plus the point's value at slot[p], unless
 * that is -1. */
typedef struct {
    size_t run, beacon, begin, end;
    size_t tag, reference;
    rcal_measurement_kind kind;
    int slot[RCAL_MOST_PATHS][RCAL_PATH_END], blockage_slot[RCAL_MOST_PATHS];
    double base[RCAL_MOST_PATHS][RCAL_PATH_END];
    double last_time; /* of its run: ages count back from here */
} rcal_group;

typedef enum {
    RCAL_COLUMN_TIME, /* the row's own stamp; in a static run, the number of its placement */
    RCAL_COLUMN_RANGE,
    RCAL_COLUMN_TRUE,     /* what a perfect radio would read, by the survey and the stated tag height */
    RCAL_COLUMN_DISTANCE, /* the same for a range; for a difference, the mean of its two distances */
    RCAL_COLUMN_TRAVEL,   /* m along the path since the series began, with RCAL_STANDING_SPEED */
    RCAL_COLUMN_INDEX,    /* in its run's ranges or pairs */
    RCAL_COLUMN_POSITION, /* the members of an rcal_body, from here on */
    RCAL_PLAIN_COLUMNS = RCAL_COLUMN_POSITION + 3,
    RCAL_COLUMN_ROTATION = RCAL_PLAIN_COLUMNS,
    RCAL_COLUMN_VELOCITY = RCAL_COLUMN_ROTATION + 9,
    RCAL_COLUMN_TURN_RATE = RCAL_COLUMN_VELOCITY + 3,
    RCAL_COLUMNS
} rcal_column;

/* What observations are made from. The runs are borrowed. */
typedef struct {
    const rcal_run *runs;
    size_t run_count;
    double tag_height;
    bool geometry; /* whether to fill the columns that geometry terms need */
    /* A point, or null. The poses are then those at its lags; the rows kept do not depend on it. */
    const double *lagged;
    size_t most_rows; /* keeps a sample of about so many; 0 keeps all */
} rcal_observation_source;

typedef struct {
    rcal_observation_source source;
    size_t count, group_count, beacon_count, tag_count, slot_count;
    double *column[RCAL_COLUMNS]; /* those from RCAL_PLAIN_COLUMNS on are null without geometry */
    rcal_group *groups;           /* by run, then by beacon */
    rcal_beacon *beacons;         /* each that has a row, as the last run to hear it gives it */
    char tags[RCAL_MAX_TAGS][RCAL_ID_SIZE];
    rcal_slot *slots;
    double *rest;               /* the point at which no term has any effect */
    bool is_static, is_spatial; /* tape measures; a run that changed height */
    size_t kind_count[RCAL_KIND_COUNT];
    unsigned possible_terms; /* those that the rows could show at all */
    unsigned forced_terms;   /* geometry that every model fits: a missing coordinate, several tags' arms */
    /* What is usual for a row: its distance, and the travel and time since the one before. */
    double usual_distance, usual_travel, usual_period;
} rcal_observations;

/* Leaves out measurements with no truth. A coordinate that no survey gives starts where the rows put it. */
rcal_status rcal_observations_create(const rcal_observation_source *source, rcal_observations *rows,
                                     rcal_error *error);
void rcal_observations_free(rcal_observations *rows);

/* Allocates zeroed arrays for the counts and the source's `geometry` that `rows` already holds. */
rcal_status rcal_observations_allocate(rcal_observations *rows, rcal_error *error);

/* Copies the rows at these indices, which rise. Only this can leave a series empty. */
rcal_status rcal_observations_pick(const rcal_observations *rows, const size_t *indices, size_t count,
                                   rcal_observations *picked, rcal_error *error);

/* About `most` rows, or all when there are fewer, in evenly spread stretches of `stretch` neighbours. */
rcal_status rcal_observations_thin(const rcal_observations *rows, size_t most, size_t stretch,
                                   rcal_observations *thinned, rcal_error *error);

/* The same in stretches long enough to show correlation. Rows made again from its source are the
 * same sample. */
rcal_status rcal_observations_sample(const rcal_observations *rows, size_t most, rcal_observations *sample,
                                     rcal_error *error);

/* The group that holds a row. */
size_t rcal_observations_group_of(const rcal_observations *rows, size_t row);

/* Whether a model fits this slot. */
bool rcal_slot_is_fitted(const rcal_observations *rows, rcal_range_model model, size_t slot);

static inline rcal_paths rcal_group_paths(const rcal_group *group) {
    return rcal_paths_of(&(rcal_range){
        .beacon = (int)group->beacon, .kind = group->kind, .reference = (short)group->reference});
}

/* The length of the kth of a row's `paths`. */
RCAL_INLINE double rcal_path_distance(const rcal_observations *rows, size_t paths, size_t k, size_t row) {
    const double mean = rows->column[RCAL_COLUMN_DISTANCE][row];
    return paths == 1 ? mean : fabs(mean + (k ? -0.5 : 0.5) * rows->column[RCAL_COLUMN_TRUE][row]);
}
