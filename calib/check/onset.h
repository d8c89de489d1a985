/* The likeliest step in the level of a series whose values may be correlated and hold outliers. */
#pragma once

#include <stddef.h>

typedef struct {
    size_t index;   /* of the first value after the step */
    double size;    /* the level after, less the level before */
    double sd;      /* of `size`, allowing for autocorrelation */
    double p_value; /* of so clear a step anywhere in a series that has none */
} rcal_onset;

/* The series is finite and in order of time. With under 40 values the size is 0 and the p value 1. `work` has
 * room for them all. */
rcal_onset rcal_onset_find(const double *value, size_t count, double *work);

/* The variance of the mean of a series, times its length, allowing for autocorrelation. The series has mean
 * 0. */
double rcal_long_run_variance(const double *centred, size_t count);
