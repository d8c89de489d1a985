/* How far apart two beliefs about a position are, and how fast that distance decays. */
#ifndef RCAL_FILTER_STUDY_STABILITY_MERGING_H
#define RCAL_FILTER_STUDY_STABILITY_MERGING_H

#include "filter/filter.h"

RCAL_BEGIN_C

/* The 2-Wasserstein distance between two Gaussians in the plane, in metres. For any two beliefs with these
 * means and covariances it is a lower bound on theirs (Gelbrich 1990). Unlike the Hilbert distance, it is
 * finite between clouds of points. */
double rcal_wasserstein_distance(const rcal_blob *a, const rcal_blob *b);

/* The rate r for which distance[0] exp(-r t) fits best in logs, until the distance first falls below a
 * twentieth of its start: beyond that lies a particle filter's own noise. The points are `interval` apart.
 * 0 when the distance does not fall. */
double rcal_decay_rate(const double *distance, size_t count, double interval);

RCAL_END_C

#endif
