#include "model/sensor/range_mean.h"

#include "model/numeric/vector.h"

#include <math.h>

RCAL_KERNEL static void mean_kernel(double gain, double curve, double offset, size_t count,
                                    const double *restrict distance, double *restrict range,
                                    double *restrict slope) {
    for (size_t i = 0; i < count; i++)
        range[i] = gain * distance[i] + offset;
    if (curve != 0)
        for (size_t i = 0; i < count; i++)
            range[i] += curve * rcal_log(1 + distance[i]);
    if (slope)
        for (size_t i = 0; i < count; i++)
            slope[i] = gain + curve / (1 + distance[i]);
}

void rcal_range_mean_at(const rcal_range_mean *mean, double offset, size_t count, const double *distance,
                        double *range, double *slope) {
    mean_kernel(1 + mean->kappa, mean->curve, offset, count, distance, range, slope);
}

double rcal_range_mean_invert(const rcal_range_mean *mean, double offset, double range) {
    double distance = fmax(0, (range - offset) / (1 + mean->kappa));
    /* The curve is gentle, so a few Newton steps reach rounding error. */
    for (int step = 0; mean->curve != 0 && step < 6; step++) {
        double predicted, slope;
        rcal_range_mean_at(mean, offset, 1, &distance, &predicted, &slope);
        distance = fmax(0, distance + (range - predicted) / fmax(slope, 0.1));
    }
    return distance;
}
