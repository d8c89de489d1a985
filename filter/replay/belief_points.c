#include "filter/replay/belief_points.h"

#include "filter/blobs.h"
#include "filter/filter_private.h"

#include <math.h>

size_t rcal_belief_points(const rcal_blob *blobs, size_t blob_count, size_t count, double *x, double *y) {
    if (blob_count == 0)
        return 0;
    rcal_random random = rcal_random_seed(0, 0);
    const rcal_blob *blob = blobs;
    double passed = 0;
    for (size_t i = 0; i < count; i++) {
        for (; blob + 1 < blobs + blob_count && passed + blob->weight < ((double)i + 0.5) / (double)count;
             blob++)
            passed += blob->weight;
        const double u = rcal_random_normal(&random), v = rcal_random_normal(&random);
        const double sd_x = sqrt(blob->xx), shared = sd_x > 0 ? blob->xy / sd_x : 0;
        x[i] = blob->x + sd_x * u;
        y[i] = blob->y + shared * u + sqrt(fmax(blob->yy - shared * shared, 0)) * v;
    }
    return count;
}

rcal_blob rcal_belief_summary(rcal_filter *filter, double time, const rcal_pose *point, double radius) {
    if (filter->setup.options.engine == RCAL_ENGINE_BOOTSTRAP) { /* it summarises its cloud in its own way */
        const rcal_estimate row = rcal_filter_estimate(filter, time);
        const double(*c)[RCAL_STATES] = row.covariance;
        const double mass = point ? rcal_filter_mass_within(filter, time, point->x, point->y, radius) : 1;
        return (rcal_blob){mass, row.x, row.y, row.heading, c[0][0], c[0][1], c[1][1]};
    }
    const rcal_blob *blobs;
    const size_t count = rcal_filter_belief(filter, time, &blobs);
    const double mass = point ? rcal_blobs_mass_within(blobs, count, point->x, point->y, radius) : 1;
    rcal_blob summary =
        count == 1 ? *blobs : rcal_blobs_summary(filter->blobs, count, filter->setup.mode_radius);
    summary.weight = mass;
    return summary;
}
