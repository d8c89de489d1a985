/* What a noise family supplies. A new one is a file here and a row of the table in model/noise.c. */
#pragma once

#include "model/noise.h"

enum { RCAL_NOISE_BATCH = 128 };

/* One batch of log densities with their partials. A family fills the rows of its own parameters. */
typedef struct {
    _Alignas(64) double log_density[RCAL_NOISE_BATCH];
    double d_residual[RCAL_NOISE_BATCH];
    double d[RCAL_NOISE_PARAMETERS][RCAL_NOISE_BATCH];
} rcal_noise_partials;

/* `value` is indexed by rcal_parameter_id, and `count` is at most RCAL_NOISE_BATCH. */
typedef struct {
    const char *name;
    unsigned uses; /* a bit for each parameter */
    void (*log_density)(const double *value, size_t count, const double *residual, double *out);
    void (*partials)(const double *value, size_t count, const double *residual, rcal_noise_partials *out);
    void (*cdf)(const double *value, size_t count, const double *residual, double *out);
    double (*draw)(const double *value, rcal_random *random);
    size_t (*components)(const double *value, rcal_noise_component *out);
} rcal_family;

extern const rcal_family rcal_normal_family, rcal_nlos_family, rcal_student_family, rcal_outlier_family,
    rcal_nlos_difference_family;

/* The mass, mean and variance of a unit exponential between `low` and `high`, which may be infinite. */
rcal_noise_component rcal_exponential_slice(double low, double high);
