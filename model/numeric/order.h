/* Order statistics in linear time, with libm alone. Each reorders its values, which must not be NaN. */
#pragma once

#include "model/numeric/status.h"

#include <stddef.h>

/* The value of this rank, from 0. Afterwards none before it is larger, and none after it smaller. */
double rcal_select(double *values, size_t count, size_t rank);

/* Interpolated linearly at position (count - 1) p. NaN when there are no values. */
double rcal_quantile(double *values, size_t count, double p);
double rcal_median(double *values, size_t count);

/* In sorted items, how many have a key below the value: the index of the first that has not. */
#define RCAL_LOWER_BOUND(items, count, key, value) \
    rcal_lower_bound(items, count, sizeof *(items), offsetof(__typeof__(*(items)), key), value)

static inline size_t rcal_lower_bound(const void *items, size_t count, size_t size, size_t offset,
                                      double value) {
    size_t low = 0, high = count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (*(const double *)(const void *)((const char *)items + middle * size + offset) < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* 1.4826 times the median absolute deviation. Overwrites the values; `median` may be null. */
double rcal_robust_sd(double *values, size_t count, double *median);
