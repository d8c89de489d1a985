/* The uncertainty of a sum over observations. */
#pragma once

#include <gsl/gsl_statistics_double.h>
#include <math.h>

/* The standard error of the sum of independent values. NaN for fewer than two. */
static inline double rcal_total_se(const double *values, size_t count) {
    return count > 1 ? sqrt((double)count) * gsl_stats_sd(values, 1, count) : NAN;
}

/* The standard error of a population's sum, as estimated from a sample without replacement. */
static inline double rcal_sampled_total_se(const double *sample, size_t count, size_t population) {
    const double share = (double)count / (double)population;
    return rcal_total_se(sample, count) * sqrt(1 - share) / share;
}
