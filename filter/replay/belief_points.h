/* A belief as equally likely points for a figure, or as one Gaussian for a study. */
#pragma once

#include "filter/filter.h"

/* Samples systematically, and always with the same noise, so that two pictures differ only where their
 * beliefs do. Returns `count`, or 0 when there are no blobs. */
size_t rcal_belief_points(const rcal_blob *blobs, size_t blob_count, size_t count, double *x, double *y);

/* The position and covariance of rcal_filter_estimate, without what the lag and the lever arm add, at half
 * its cost. With a `point`, its weight is the belief's mass within `radius` of that. */
rcal_blob rcal_belief_summary(rcal_filter *filter, double time, const rcal_pose *point, double radius);
