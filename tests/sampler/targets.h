/* Densities whose answers are known, and the statistics that the sampler's tests take of their draws. */
#pragma once

#include "diag/diagnosis.h"
#include "sampler/sample.h"
#include "tests/support/support.h"

enum { MOST_COORDINATES = 256 };

/* Standardised, the coordinates are an AR(1) series with this correlation between neighbours or, when
 * `exchangeable`, have it between every pair. */
typedef struct {
    size_t dimension;
    double correlation;
    bool exchangeable;
    double mean[MOST_COORDINATES], sd[MOST_COORDINATES];
} gaussian;

/* The sds run from 10^-decades to 10^decades, and each mean is `distance` sds from the origin. */
gaussian gaussian_make(size_t dimension, double correlation, double decades, double distance);
rcal_density gaussian_density(const gaussian *target);
double gaussian_covariance(const gaussian *target, size_t i, size_t j);

/* Neal's funnel: x[0] ~ Normal(0, 3), and nine more ~ Normal(0, exp(x[0] / 2)). */
rcal_density funnel_density(void);

/* Must succeed. The result belongs to the test's process. */
rcal_sample_result *sample(const rcal_density *density, const rcal_sample_options *options);

rcal_summary summarise(const rcal_draws *draws, size_t column);
double mean_statistic(const rcal_sample_result *result, const char *name);
