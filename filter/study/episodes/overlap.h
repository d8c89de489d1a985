/* The mean of values taken from stretches of one run, which share data where they overlap. */
#pragma once

#include <stddef.h>

typedef struct {
    double mean, low, high; /* a 95% interval; NaN when the stretches are too few to give one */
} rcal_overlap_mean;

/* The starts rise, and each stretch lasts `duration`. */
rcal_overlap_mean rcal_mean_with_overlap(const double *starts, const double *values, size_t count,
                                         double duration);
