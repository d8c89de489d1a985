/* How far a track is from the truth, in the plane. */
#ifndef RCAL_FILTER_REPLAY_SCORE_H
#define RCAL_FILTER_REPLAY_SCORE_H

#include "model/numeric/status.h"
#include "model/run.h"

RCAL_BEGIN_C

/* One estimate, on the truth's clock and in its frame. */
typedef struct {
    double time, x, y;
    double sd_x, sd_y; /* m; NaN when the track gives none */
    double cov_xy;     /* m^2; 0 when the track gives none */
} rcal_scored_point;

typedef struct {
    double from, to;    /* the window on the log's clock, both ends included */
    double lock_radius; /* m; 0 for rcal_lock_radius */
} rcal_score_options;

/* Metres; NaN when the count is 0. */
typedef struct {
    size_t count;
    double rmse, median, p95, max;
} rcal_error_summary;

typedef struct {
    size_t points;        /* inside the window */
    double truth_covered; /* the share of those points that had a truth to compare with */
    rcal_error_summary all, after_lock;
    double lock_radius;
    /* Seconds from the window's start (the run's, if that is later) to the last point whose error is the
     * lock radius or more; 0 when there is none. */
    double lock_time;
    bool locked;        /* false when that point is the last */
    double coverage_90; /* the share of 90% ellipses after lock that hold the truth; NaN without any */
} rcal_score;

/* The whole track, with the run's own lock radius. */
rcal_score_options rcal_score_defaults(void);

/* The error below which a robot counts as found: a twelfth of the median range, rounded to 1, 2, 3 or 5
 * times a power of ten. That is 3 m in a yard 100 m across, and 0.2 m in a maze of 2 m. */
double rcal_lock_radius(const rcal_run *run);

/* The track is in time order. Fails when no point in the window has a truth. */
rcal_status rcal_score_track(const rcal_scored_point *track, size_t count, const rcal_run *run,
                             const rcal_score_options *options, rcal_score *score, rcal_error *error);

RCAL_END_C

#endif
