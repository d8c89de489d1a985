/* The mean of a range. With d the distance in three dimensions from the tag to beacon j:
 *
 *     mean = (1 + kappa) d + curve log(1 + d) + offset[j]
 */
#ifndef RCAL_MODEL_RANGE_MEAN_H
#define RCAL_MODEL_RANGE_MEAN_H

#include "model/numeric/api.h"

#include <stddef.h>

RCAL_BEGIN_C

typedef struct {
    double kappa;
    double curve;            /* m */
    double time_offset;      /* s; added to a range's time, it gives the truth's and the odometry's */
    double lever_x, lever_y; /* m; the tag in the body frame, x forward and y left */
    double tag_height;       /* m; added to the truth's z */
} rcal_range_mean;

/* The mean range at each distance, and unless `slope` is null its derivative by the distance. */
void rcal_range_mean_at(const rcal_range_mean *mean, double offset, size_t count, const double *distance,
                        double *range, double *slope);

/* The distance whose mean is this range, or 0 when the range is too short for any. */
double rcal_range_mean_invert(const rcal_range_mean *mean, double offset, double range);

RCAL_END_C

#endif
