/* Internal: a cursor that feeds a run's measurements to a filter in time order. */
#ifndef RCAL_FILTER_REPLAY_PLAYER_PRIVATE_H
#define RCAL_FILTER_REPLAY_PLAYER_PRIVATE_H

#include "filter/replay/replay.h"

typedef struct rcal_player {
    const rcal_run *run;
    rcal_filter *filter;
    double lag; /* added to a range's time, it gives the truth's */
    size_t next_step;
    rcal_kidnap kidnap; /* with `after` on the truth's clock; NaN once it has happened */
    size_t ranges_used, steps_used, steps_refused;
} rcal_player;

/* The player's first step is the first that ends after `start`. */
rcal_player rcal_player_at(rcal_filter *filter, const rcal_run *run, double start);

/* Feeds the odometry that has ended by `time`. */
void rcal_player_advance(rcal_player *player, double time);

/* Feeds one of the run's ranges, after the odometry before it. */
void rcal_player_range(rcal_player *player, size_t index);

#endif
