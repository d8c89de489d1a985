/* The mean range by distance alone. model/sensor/path.h replaces it. */
#ifndef RCAL_MODEL_SENSOR_RANGE_MEAN_H
#define RCAL_MODEL_SENSOR_RANGE_MEAN_H

#include "model/calibration.h"

void rcal_range_mean_at(const rcal_range_mean *mean, double offset, size_t count, const double *distance,
                        double *range, double *slope);
double rcal_range_mean_invert(const rcal_range_mean *mean, double offset, double range);

#endif
