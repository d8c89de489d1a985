/* How far a track is from the truth. */
#pragma once

#include "filter/replay/align.h"
#include "filter/replay/replay.h"
#include "model/numeric/status.h"

typedef struct {
    double from, to;    /* the window on the log's clock, both ends included */
    double lock_radius; /* m; 0 for rcal_lock_radius */
    bool align;         /* first move the track by the rigid motion that fits it best */
    rcal_notes *notes;  /* told when the track is plainly in another frame; may be null */
} rcal_score_options;

/* Metres; NaN when the count is 0. */
typedef struct {
    size_t count;
    double rmse, median, p95, max;
} rcal_error_summary;

typedef struct {
    size_t points;                      /* inside the window */
    double truth_covered;               /* the share of those points that had a truth to compare with */
    rcal_error_summary all, after_lock; /* in the plane */
    rcal_error_summary height, spatial; /* of all points, in z and in space; empty for a track with no z */
    double lock_radius;
    /* Seconds from the window's start (the run's, if that is later) to the last point whose error is the
     * lock radius or more; 0 when there is none. */
    double lock_time;
    bool locked; /* false when that point is the last */
    /* The share of the 90% ellipses, and of the 90% intervals of z, that hold the truth; NaN without any. */
    double coverage_90, coverage_90_after_lock, height_coverage_90;
    bool aligned;
    rcal_alignment alignment; /* the identity unless aligned */
} rcal_score;

/* The whole track, with the run's own lock radius. */
rcal_score_options rcal_score_defaults(void);

/* The error below which a robot counts as found: a twelfth of the median range, rounded to 1, 2, 3 or 5
 * times a power of ten. That is 3 m in a yard 100 m across, and 0.2 m in a maze of 2 m. A time difference
 * counts as the distance between its beacons. */
double rcal_lock_radius(const rcal_run *run);

/* Reads the track's poses, which are in time order and on the truth's clock, and its covariances and
 * z_variances, which may be NaN. Fails when no point in the window has a truth. */
rcal_status rcal_replay_score(const rcal_replay_track *track, const rcal_run *run,
                              const rcal_score_options *options, rcal_score *score, rcal_error *error);
