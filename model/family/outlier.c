/* Gross errors of either sign: Laplace(0, outlier_scale). It mixes with any family. */
#include "model/family/family.h"
#include "model/numeric/vector.h"

#include <math.h>

RCAL_KERNEL static void log_density(const double *value, size_t count, const double *restrict residual,
                                    double *restrict out) {
    const double inverse = 1 / value[RCAL_OUTLIER_SCALE], peak = log(0.5 * inverse);
    for (size_t i = 0; i < count; i++)
        out[i] = peak - inverse * fabs(residual[i]);
}

RCAL_KERNEL static void partials(const double *value, size_t count, const double *restrict residual,
                                 rcal_noise_partials *restrict out) {
    log_density(value, count, residual, out->log_density);
    const double inverse = 1 / value[RCAL_OUTLIER_SCALE];
    /* A mode would sit on the kink at 0, where no Hessian can be measured, so the slope turns over
     * 0.1 sigma. */
    const double steepness = 10 / value[RCAL_SIGMA];
    for (size_t i = 0; i < count; i++) {
        const double turned = residual[i] * steepness;
        out->d_residual[i] = -inverse * (turned < -1 ? -1 : turned > 1 ? 1 : turned);
        out->d[RCAL_OUTLIER_SCALE][i] = (inverse * fabs(residual[i]) - 1) * inverse;
    }
}

RCAL_KERNEL static void cdf(const double *value, size_t count, const double *restrict residual,
                            double *restrict out) {
    const double inverse = 1 / value[RCAL_OUTLIER_SCALE];
    for (size_t i = 0; i < count; i++) {
        const double tail = 0.5 * rcal_exp(-inverse * fabs(residual[i]));
        out[i] = residual[i] < 0 ? tail : 1 - tail;
    }
}

static double draw(const double *value, rcal_random *random) {
    const double size = value[RCAL_OUTLIER_SCALE] * rcal_random_exponential(random);
    return rcal_random_uniform(random) < 0.5 ? -size : size;
}

/* A Laplace is a normal whose variance is exponential. */
static size_t components(const double *value, rcal_noise_component *out) {
    static const double edges[] = {0, 0.3, 1.8, INFINITY};
    const double variance = 2 * value[RCAL_OUTLIER_SCALE] * value[RCAL_OUTLIER_SCALE];
    for (size_t k = 0; k + 1 < RCAL_COUNT(edges); k++) {
        const rcal_noise_component slice = rcal_exponential_slice(edges[k], edges[k + 1]);
        out[k] = (rcal_noise_component){slice.weight, 0, variance * slice.mean};
    }
    return RCAL_COUNT(edges) - 1;
}

const rcal_family rcal_outlier_family = {
    "outlier", 1U << RCAL_OUTLIER_SCALE, log_density, partials, cdf, draw, components};
