#include "filter/study/stability/merging.h"

#include <math.h>

static const double FITTED_SHARE = 0.05;

static double determinant(const rcal_blob *blob) {
    return fmax(blob->xx * blob->yy - blob->xy * blob->xy, 0);
}

double rcal_wasserstein_distance(const rcal_blob *a, const rcal_blob *b) {
    /* In two dimensions, tr sqrt(M) = sqrt(tr M + 2 sqrt(det M)); here M = A B. */
    const double trace = a->xx * b->xx + 2 * a->xy * b->xy + a->yy * b->yy;
    const double shared = sqrt(fmax(trace + 2 * sqrt(determinant(a) * determinant(b)), 0));
    const double shapes = fmax(a->xx + a->yy + b->xx + b->yy - 2 * shared, 0);
    const double dx = a->x - b->x, dy = a->y - b->y;
    return sqrt(dx * dx + dy * dy + shapes);
}

double rcal_decay_rate(const double *distance, size_t count, double interval) {
    double moment = 0, spread = 0;
    for (size_t i = 1; i < count && distance[i - 1] > FITTED_SHARE * distance[0]; i++) {
        const double time = (double)i * interval;
        moment -= time * log(fmax(distance[i] / distance[0], FITTED_SHARE * FITTED_SHARE));
        spread += time * time;
    }
    return moment > 0 ? moment / spread : 0;
}
