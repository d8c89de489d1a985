/* Feeds a recorded run to a filter, in the order that a robot would. It never reads the truth. */
#ifndef RCAL_FILTER_REPLAY_REPLAY_H
#define RCAL_FILTER_REPLAY_REPLAY_H

#include "filter/filter.h"

RCAL_BEGIN_C

/* A window in which at least one beacon answered. Times are on the truth's clock. */
typedef struct {
    double start, end;
    size_t count;
    const size_t *beacons; /* those that answered, in id order */
    const size_t *ranges;  /* the first range of each, as an index into the run's */
    const struct rcal_player *player;
} rcal_decision;

/* At `after` seconds into the replay the belief is displaced, as if the robot were carried off. */
typedef struct {
    double after; /* NaN for never */
    double dx, dy, dheading;
} rcal_kidnap;

typedef struct {
    double from;     /* s after the run's earliest range; at 0 any odometry before that range counts too */
    double duration; /* s; infinite for the rest of the run */
    double window;   /* s; 0 gives a row after each range, else there is one at each window's end */
    rcal_kidnap kidnap;
    /* Given the filter at a window's start, returns the candidate to ping, from 0 to count - 1. When it is
     * null the filter gets every range. */
    size_t (*choose)(void *context, rcal_filter *filter, const rcal_decision *decision);
    /* Sees each row, with the filter as it then is. May be null. */
    void (*observe)(void *context, rcal_filter *filter, const rcal_estimate *row);
    void *context;
    bool smooth; /* the track, though not what `observe` sees, also uses later measurements */
} rcal_replay_options;

/* Sets what a run decides of a filter's options: odometry, differences, tags and the survey's sds. It borrows
 * the last two. */
void rcal_filter_options_for(rcal_filter_options *options, const rcal_run *run);

/* The whole run, with every range. */
rcal_replay_options rcal_replay_defaults(void);

typedef struct {
    rcal_pose *poses;         /* z is 0 unless height is tracked */
    double (*covariances)[3]; /* xx, xy, yy */
    double *gyro_biases;      /* rad/s; NaN without odometry */
    unsigned char *flags;     /* RCAL_ROW_LOST and RCAL_ROW_AMBIGUOUS */
    size_t count;
    double start; /* when the replay began, on the truth's clock */
    size_t ranges_used, steps_used, steps_refused;
    double *z_variances;     /* null unless height is tracked */
    rcal_mapped_beacon *map; /* null unless smoothed; then each beacon, with NaN in x unless it was mapped */
    size_t rows_smoothed;    /* the others are as the filter gave them */
} rcal_replay_track;

enum { RCAL_ROW_LOST = 1, RCAL_ROW_AMBIGUOUS = 2, RCAL_MAX_WINDOWS = 20000000 };

void rcal_replay_track_free(rcal_replay_track *track);

/* The filter must be fresh or reset, and made with the run's beacons in their order. It ends as the last row
 * left it. `track` may be null. Finding the start costs O(log n), so short replays of a long run
 * are cheap. */
rcal_status rcal_replay(rcal_filter *filter, const rcal_run *run, const rcal_replay_options *options,
                        rcal_replay_track *track, rcal_error *error);

/* From inside `choose`: makes `branch`, a clone of the filter, what the filter would be at the window's end
 * after pinging this candidate. */
void rcal_replay_branch(const rcal_decision *decision, size_t candidate, rcal_filter *branch);

RCAL_END_C

#endif
