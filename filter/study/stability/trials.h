/* The replays that measure one setting of a sweep. */
#pragma once

#include "filter/replay/replay.h"
#include "filter/study/stability/sweep.h"

/* What every setting shares, and none changes. */
typedef struct {
    const rcal_calibration *calibration;
    const rcal_run *run;
    const rcal_sweep_options *options;
    const rcal_sweep *sizes;         /* its durations and distances */
    rcal_replay_track guide;         /* the current setting's smoothed track, which gives the right priors */
    size_t first_range, range_count; /* the stretch */
    size_t wild_count;               /* how many of those are also played with bursts */
    rcal_run reference; /* a view of the run, whose truth is the guide if it has none of its own */
    rcal_run spoiled;   /* the same, with ranges of its own */
} rcal_sweep_plan;

/* Of the horizon, the time that the filter gets to settle before the first trial. */
#define RCAL_SETTLING_SHARE 0.5

/* The 2-Wasserstein distance between two Gaussians in the plane, in metres. For any two beliefs with these
 * means and covariances it is a lower bound on theirs (Gelbrich 1990). Unlike the Hilbert distance, it is
 * finite between clouds of points. */
double rcal_wasserstein_distance(const rcal_blob *a, const rcal_blob *b);

/* The rate r for which distance[0] exp(-r t) fits best in logs, until the distance first falls below a
 * twentieth of its start: beyond that lies a particle filter's own noise. The points are `interval` apart.
 * 0 when the distance does not fall. */
double rcal_decay_rate(const double *distance, size_t count, double interval);

/* A length between the least jump and the most, uniform in its log. */
double rcal_draw_jump(const rcal_sweep *sizes, rcal_random *random);

/* Fills in all but `good`, for the slip and inflation that the setting holds. It nudges only at the
 * current slip, and keeps the kidnaps' curve only at the current inflation. */
rcal_status rcal_measure_setting(const rcal_sweep_plan *plan, rcal_setting *setting, rcal_error *error);
