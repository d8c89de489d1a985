/* Vectors padded with zeros to whole groups of four. With a handful of coordinates, the head and tail
 * that a compiler puts around a vectorised loop would cost more than the loop. */
#pragma once

#include "model/numeric/vector.h"

enum { LANES = 4 };

typedef double lanes __attribute__((vector_size(LANES * sizeof(double)), aligned(sizeof(double)), may_alias));

RCAL_INLINE size_t groups_for(size_t dimension) {
    return (dimension + LANES - 1) / LANES;
}

RCAL_INLINE double lanes_total(const lanes *group) {
    return ((*group)[0] + (*group)[2]) + ((*group)[1] + (*group)[3]);
}

RCAL_INLINE double lanes_dot(size_t groups, const lanes *a, const lanes *b) {
    lanes sum = {0};
    for (size_t g = 0; g < groups; g++)
        sum += a[g] * b[g];
    return lanes_total(&sum);
}
