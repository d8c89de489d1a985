/* The few operations on plain arrays that the sampler's files share. */
#pragma once

#include "model/density.h"
#include "model/numeric/vector.h"

#include <math.h>

/* to += factor * from */
RCAL_INLINE void add_scaled(size_t count, double *to, double factor, const double *from) {
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

RCAL_INLINE void copy(size_t count, double *to, const double *from) {
    memcpy(to, from, count * sizeof *to);
}

RCAL_INLINE void clear(size_t count, double *values) {
    memset(values, 0, count * sizeof *values);
}

/* Hands out the next `count` values of a block. */
RCAL_INLINE double *carve(double **block, size_t count) {
    double *part = *block;
    *block += count;
    return part;
}

/* The log density, or minus infinity when it or its gradient is not finite. */
static inline double evaluate_checked(const rcal_density *density, const double *position, double *gradient) {
    const double value = density->evaluate(density->context, position, gradient);
    if (!isfinite(value))
        return -INFINITY;
    for (size_t i = 0; i < density->dimension; i++)
        if (!isfinite(gradient[i]))
            return -INFINITY;
    return value;
}
