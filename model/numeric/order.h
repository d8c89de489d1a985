/* Order statistics in linear time, with libm alone. Each reorders its values, which must not be NaN. */
#pragma once

#include "model/numeric/status.h"

#include <stddef.h>

/* The value of this rank, from 0. Afterwards none before it is larger, and none after it smaller. */
double rcal_select(double *values, size_t count, size_t rank);

/* Interpolated linearly at position (count - 1) p. NaN when there are no values. */
double rcal_quantile(double *values, size_t count, double p);
double rcal_median(double *values, size_t count);

/* 1.4826 times the median absolute deviation. Overwrites the values; `median` may be null. */
double rcal_robust_sd(double *values, size_t count, double *median);
