/* Normal(0, sigma). */
#include "model/family/family.h"
#include "model/numeric/mills.h"

RCAL_KERNEL static void log_density(const double *value, size_t count, const double *restrict residual,
                                    double *restrict out) {
    const double curvature = -0.5 / (value[RCAL_SIGMA] * value[RCAL_SIGMA]);
    const double peak = -log(value[RCAL_SIGMA]) - RCAL_LOG_ROOT_2PI;
    for (size_t i = 0; i < count; i++)
        out[i] = peak + curvature * residual[i] * residual[i];
}

RCAL_KERNEL static void partials(const double *value, size_t count, const double *restrict residual,
                                 rcal_noise_partials *restrict out) {
    log_density(value, count, residual, out->log_density);
    const double inverse = 1 / value[RCAL_SIGMA];
    for (size_t i = 0; i < count; i++) {
        const double z = residual[i] * inverse;
        out->d_residual[i] = -z * inverse;
        out->d[RCAL_SIGMA][i] = (z * z - 1) * inverse;
    }
}

RCAL_KERNEL static void cdf(const double *value, size_t count, const double *restrict residual,
                            double *restrict out) {
    const double inverse = 1 / value[RCAL_SIGMA];
    for (size_t i = 0; i < count; i++)
        out[i] = rcal_normal_cdf(residual[i] * inverse);
}

static double draw(const double *value, rcal_random *random) {
    return value[RCAL_SIGMA] * rcal_random_normal(random);
}

static size_t components(const double *value, rcal_noise_component *out) {
    out[0] = (rcal_noise_component){1, 0, value[RCAL_SIGMA] * value[RCAL_SIGMA]};
    return 1;
}

const rcal_family rcal_normal_family = {"normal", 1U << RCAL_SIGMA, log_density, partials, cdf,
                                        draw,     components};
