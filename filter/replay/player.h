/* Internal: a cursor that feeds a run's measurements to a filter in time order. */
#pragma once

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

/* Unix times resolve 0.2 microseconds, so a stamp this near (s) a boundary is on it, on any clock. */
#define RCAL_CLOCK_SLACK 1e-6

/* The index of the first range at or after `time`. */
size_t rcal_first_range_from(const rcal_run *run, double time);

/* A cursor over windows of one length, on the ranges' clock. */
typedef struct {
    double start, length;
    size_t passed;
    size_t first, last; /* the present window's ranges, the last excluded */
    size_t beacons[RCAL_MAX_BEACONS], ranges[RCAL_MAX_BEACONS];
} rcal_window;

void rcal_window_begin(rcal_window *window, const rcal_player *player, double start, double length);

/* Moves on, and offers each beacon's first range there. The count may be 0. */
rcal_decision rcal_window_next(rcal_window *window, const rcal_player *player);
