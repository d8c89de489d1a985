/* The true pose at any time, by linear interpolation that never bridges a gap. */
#pragma once

#include "model/run.h"

/* A cursor over poses sorted by time. It borrows them; each thread needs its own copy. */
typedef struct {
    const rcal_pose *poses;
    size_t count;
    double period;  /* the usual time between poses */
    double max_gap; /* poses further apart than this have no truth between them */
    size_t cursor;
} rcal_truth;

rcal_truth rcal_truth_over(const rcal_pose *poses, size_t count);

/* Rows of this period that are further apart than this have a gap between them. */
double rcal_longest_interval(double period);

static inline bool rcal_pose_is_oriented(const rcal_pose *pose) {
    return pose->qx != 0 || pose->qy != 0 || pose->qz != 0 || pose->qw != 0;
}

/* False outside the poses' span and inside a gap. The heading and the orientation turn the short way.
 * Times that increase cost O(1) each. */
bool rcal_truth_at(rcal_truth *truth, double time, rcal_pose *pose);

/* Whether a robot's path can bend noticeably between two poses. */
bool rcal_truth_is_sparse(const rcal_truth *truth);

/* Whether the poses are too few or too far apart to be a track. */
bool rcal_truth_is_waypoints(const rcal_truth *truth);

/* The angle in [-pi, pi]. */
double rcal_wrap_angle(double angle);
