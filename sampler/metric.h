/* The metric, kept as a map T from coordinates in which the posterior is round: the inverse mass is
 * T T'. Momenta live in those coordinates, so they are standard normal and U-turns are dot products. */
#pragma once

#include "sampler/lanes.h"

#include <stdbool.h>

enum { RCAL_DENSE_LIMIT = 128, RCAL_LOW_RANK = 16 };

/* T = diag(diagonal) + the sum over k < rank of left[k] right[k]'. In a dense metric `diagonal` is
 * unused, left[k] is column k of T and right[k] is row k. */
typedef struct {
    size_t dimension, groups, rank;
    bool dense;
    lanes *diagonal, *left, *right;
} rcal_metric;

/* Starts as the identity. False when out of memory. */
bool rcal_metric_create(rcal_metric *metric, size_t dimension);
void rcal_metric_free(rcal_metric *metric);
void rcal_metric_copy(rcal_metric *to, const rcal_metric *from);
void rcal_metric_set_diagonal(rcal_metric *metric, const double *sds);

/* Fits the metric to `count` centred draws and gradients, one a row, and overwrites both. It is as rich
 * as the count and the dimension allow. On false the metric is unchanged. */
bool rcal_metric_fit(rcal_metric *metric, size_t count, double *draws, double *gradients);

/* Fits the metric to a Gaussian. On false the metric is unchanged. */
bool rcal_metric_fit_gaussian(rcal_metric *metric, const double *covariance);

/* With fewer draws than this, a fit is cruder than the Laplace approximation. */
size_t rcal_metric_draws_wanted(size_t dimension);

RCAL_INLINE void rcal_metric_multiply(const rcal_metric *metric, const lanes *outer, const lanes *inner,
                                      const lanes *restrict from, lanes *restrict to) {
    const size_t groups = metric->groups;
    if (metric->dense) {
        const double *factors = (const double *)from;
        for (size_t g = 0; g < groups; g++) {
            lanes even = {0}, odd = {0};
            for (size_t k = 0; k < metric->dimension; k += 2) {
                even += factors[k] * outer[k * groups + g];
                odd += factors[k + 1] * outer[(k + 1) * groups + g];
            }
            to[g] = even + odd;
        }
        return;
    }
    for (size_t g = 0; g < groups; g++)
        to[g] = metric->diagonal[g] * from[g];
    for (size_t k = 0; k < metric->rank; k++) {
        const double factor =
            rcal_dot(groups * LANES, (const double *)(inner + k * groups), (const double *)from);
        for (size_t g = 0; g < groups; g++)
            to[g] += factor * outer[k * groups + g];
    }
}

/* velocity = T momentum */
RCAL_INLINE void rcal_metric_velocity(const rcal_metric *metric, const lanes *momentum, lanes *velocity) {
    rcal_metric_multiply(metric, metric->left, metric->right, momentum, velocity);
}

/* force = T' gradient */
RCAL_INLINE void rcal_metric_force(const rcal_metric *metric, const lanes *gradient, lanes *force) {
    rcal_metric_multiply(metric, metric->right, metric->left, gradient, force);
}
