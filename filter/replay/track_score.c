#include "filter/replay/track_score.h"

#include <math.h>
#include <stdlib.h>

rcal_status rcal_replay_score(const rcal_replay_track *track, const rcal_run *run,
                              const rcal_score_options *options, rcal_score *score, rcal_error *error) {
    rcal_scored_point *points = calloc(track->count + 1, sizeof *points);
    if (!points)
        return RCAL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < track->count; i++) {
        const rcal_pose *pose = &track->poses[i];
        const double *covariance = track->covariances[i];
        points[i] = (rcal_scored_point){pose->time,          pose->x,      pose->y, sqrt(covariance[0]),
                                        sqrt(covariance[2]), covariance[1]};
    }
    const rcal_status status = rcal_score_track(points, track->count, run, options, score, error);
    free(points);
    return status;
}
