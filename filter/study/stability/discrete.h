/* An exact Bayes filter over a finite set of cells, and the distances between two of its beliefs.
 *
 * Beliefs and likelihoods are natural logs, so a probability of 1e-5000 keeps its digits and -INFINITY is
 * zero. */
#ifndef RCAL_FILTER_STUDY_STABILITY_DISCRETE_H
#define RCAL_FILTER_STUDY_STABILITY_DISCRETE_H

#include "model/numeric/api.h"

#include <stdbool.h>
#include <stddef.h>

RCAL_BEGIN_C

/* False, and no change, when the belief gives the observation no chance. */
bool rcal_discrete_update(size_t cells, const double *likelihood, double *belief);

/* log max(p/q) - log min(p/q). Infinite when one belief rules out a cell that the other allows. */
double rcal_hilbert_distance(size_t cells, const double *p, const double *q);

/* Half the sum of |p - q|, for normalised beliefs. */
double rcal_total_variation(size_t cells, const double *p, const double *q);

RCAL_END_C

#endif
