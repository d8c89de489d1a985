/* What one posterior draw says of each measurement. */
#pragma once

#include "calib/export/saved.h"

/* Writes each row's log-likelihood and a replicate of it. Both are given the same other measurements, which
 * is what LOO-PIT needs. Threads may call it at once. */
void convert_pointwise(const rcal_range_saved *saved, size_t draw, uint64_t seed, double *log_likelihood,
                       double *replicate);
