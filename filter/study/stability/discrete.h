/* An exact Bayes filter over a finite set of cells, and the distances between two of its beliefs.
 *
 * Beliefs, likelihoods and kernels are natural logs, so a probability of 1e-5000 keeps its digits and
 * -INFINITY is zero. A kernel is [from][to]. */
#ifndef RCAL_FILTER_STUDY_STABILITY_DISCRETE_H
#define RCAL_FILTER_STUDY_STABILITY_DISCRETE_H

#include "model/numeric/api.h"

#include <stdbool.h>
#include <stddef.h>

RCAL_BEGIN_C

/* Makes the probabilities add to 1. False, and no change, when all are zero. */
bool rcal_discrete_normalise(size_t cells, double *belief);

/* `predicted` may not overlap `belief`. */
void rcal_discrete_predict(size_t cells, const double *kernel, const double *belief, double *predicted);

/* False, and no change, when the belief gives the observation no chance. */
bool rcal_discrete_update(size_t cells, const double *likelihood, double *belief);

/* log max(p/q) - log min(p/q). Infinite when one belief rules out a cell that the other allows. */
double rcal_hilbert_distance(size_t cells, const double *p, const double *q);

/* Half the sum of |p - q|, for normalised beliefs. */
double rcal_total_variation(size_t cells, const double *p, const double *q);

/* The largest Hilbert distance between two rows of the kernel, in O(cells^3). */
double rcal_kernel_diameter(size_t cells, const double *kernel);

/* tanh(diameter / 4): prediction multiplies the Hilbert distance by this or less (Birkhoff 1957). */
double rcal_birkhoff_bound(size_t cells, const double *kernel);

RCAL_END_C

#endif
