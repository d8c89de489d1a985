/* The sensor's prediction over a stretch of one series, and its Jacobian by slot. */
#pragma once

#include "calib/fit/observations.h"

/* Kernels work in whole vectors of this many rows, so arrays of rows need that much room to spare. */
enum { RCAL_LANES = 8 };

/* A series' paths at a point. */
typedef struct {
    rcal_paths paths;
    double value[RCAL_MOST_PATHS][RCAL_PATH_END];
} rcal_group_values;

void rcal_group_values_at(const rcal_group *group, const double *point, rcal_group_values *values);

/* Each row's measurement less its mean. `terms` are the model's. */
void rcal_mean_residuals(const rcal_observations *rows, const rcal_group *group, const double *point,
                         unsigned terms, size_t begin, size_t count, double *residual);

/* Given the partials by those residuals, which it pads with zeros, adds the partials by slot
 * to `gradient`. */
void rcal_mean_pull_back(const rcal_observations *rows, const rcal_group *group, const double *point,
                         unsigned terms, size_t begin, size_t count, double *by_residual, double *gradient);
