#include "filter/replay/belief_points.h"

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
