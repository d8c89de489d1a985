#include "model/noise.h"

#include "model/family/family.h"
#include "model/numeric/vector.h"

#include <math.h>

static const rcal_family *const families[] = {
    [RCAL_FAMILY_NORMAL] = &rcal_normal_family,
    [RCAL_FAMILY_NLOS] = &rcal_nlos_family,
    [RCAL_FAMILY_STUDENT] = &rcal_student_family,
    [RCAL_FAMILY_NLOS_DIFFERENCE] = &rcal_nlos_difference_family,
};

const char *rcal_family_name(rcal_family_kind family) {
    return families[family]->name;
}

bool rcal_family_uses(rcal_family_kind family, rcal_parameter_id parameter) {
    return families[family]->uses >> parameter & 1U;
}

rcal_noise rcal_difference_noise(const rcal_noise *noise) {
    rcal_noise difference = *noise;
    difference.family = noise->family == RCAL_FAMILY_NLOS ? RCAL_FAMILY_NLOS_DIFFERENCE : noise->family;
    difference.value[RCAL_SIGMA] *= sqrt(2);
    return difference;
}

static bool has_outliers(const rcal_noise *noise) {
    return noise->value[RCAL_PI_OUTLIER] != 0;
}

static bool grows(const rcal_noise *noise) {
    return noise->value[RCAL_NOISE_GROWTH] != 0;
}

static bool in_use(const rcal_noise *noise, rcal_parameter_id parameter) {
    if (parameter == RCAL_PI_OUTLIER || parameter == RCAL_OUTLIER_SCALE)
        return has_outliers(noise);
    return parameter == RCAL_NOISE_GROWTH ? grows(noise) : rcal_family_uses(noise->family, parameter);
}

rcal_parameter_id rcal_noise_find_invalid(const rcal_noise *noise) {
    for (rcal_parameter_id k = 0; k < RCAL_NOISE_PARAMETERS; k++)
        if (in_use(noise, k) &&
            !(noise->value[k] >= rcal_parameter_at(k)->low && noise->value[k] <= rcal_parameter_at(k)->high))
            return k;
    return RCAL_NOISE_PARAMETERS;
}

/* One batch of residuals, with the growth divided out. */
typedef struct {
    size_t count;
    const double *residual;
    double shrink[RCAL_NOISE_BATCH], shrunk[RCAL_NOISE_BATCH];
} batch;

RCAL_INLINE void take_batch(const rcal_noise *noise, size_t start, size_t count, const double *residual,
                            const double *distance, batch *out) {
    out->count = count - start < RCAL_NOISE_BATCH ? count - start : RCAL_NOISE_BATCH;
    out->residual = residual + start;
    if (!grows(noise))
        return;
    const double growth = noise->value[RCAL_NOISE_GROWTH];
    for (size_t i = 0; i < out->count; i++) {
        out->shrink[i] = 1 / (1 + growth * distance[start + i]);
        out->shrunk[i] = residual[start + i] * out->shrink[i];
    }
    out->residual = out->shrunk;
}

/* The family's and the outliers' densities as multiples of the larger, and their mixture. */
typedef struct {
    double core[RCAL_NOISE_BATCH], outlier[RCAL_NOISE_BATCH], sum[RCAL_NOISE_BATCH];
} blend;

/* Turns the family's log density into the mixture's. One long loop would stall on its own latency. */
RCAL_INLINE void mix_outliers(double pi, size_t count, double *restrict log_density,
                              const double *restrict log_outlier, blend *restrict both) {
    for (size_t i = 0; i < count; i++) {
        const double gap = fabs(log_density[i] - log_outlier[i]);
        both->sum[i] = rcal_exp_within_range(gap < 200 ? -gap : -200);
    }
    for (size_t i = 0; i < count; i++) {
        const double core = log_density[i], outlier = log_outlier[i], smaller = both->sum[i];
        both->core[i] = core > outlier ? 1 : smaller;
        both->outlier[i] = core > outlier ? smaller : 1;
        both->sum[i] = (1 - pi) * both->core[i] + pi * both->outlier[i];
        log_density[i] = core > outlier ? core : outlier;
    }
    for (size_t i = 0; i < count; i++)
        log_density[i] += rcal_log(both->sum[i]);
}

RCAL_KERNEL static void log_density_kernel(const rcal_noise *noise, size_t count, const double *residual,
                                           const double *distance, double *restrict log_density) {
    const double pi = noise->value[RCAL_PI_OUTLIER];
    for (size_t start = 0; start < count; start += RCAL_NOISE_BATCH) {
        batch b;
        take_batch(noise, start, count, residual, distance, &b);
        double *out = log_density + start;
        const size_t n = b.count;
        families[noise->family]->log_density(noise->value, n, b.residual, out);
        if (has_outliers(noise)) {
            double gross[RCAL_NOISE_BATCH];
            rcal_outlier_family.log_density(noise->value, n, b.residual, gross);
            blend both;
            mix_outliers(pi, n, out, gross, &both);
        }
        if (b.residual == b.shrunk)
            for (size_t i = 0; i < n; i++)
                out[i] += rcal_log(b.shrink[i]);
    }
}

void rcal_noise_log_density(const rcal_noise *noise, size_t count, const double *residual,
                            const double *distance, double *log_density) {
    log_density_kernel(noise, count, residual, distance, log_density);
}

void rcal_noise_cdf(const rcal_noise *noise, size_t count, const double *residual, const double *distance,
                    double *cdf) {
    for (size_t start = 0; start < count; start += RCAL_NOISE_BATCH) {
        batch b;
        take_batch(noise, start, count, residual, distance, &b);
        families[noise->family]->cdf(noise->value, b.count, b.residual, cdf + start);
        if (!has_outliers(noise))
            continue;
        double gross[RCAL_NOISE_BATCH];
        rcal_outlier_family.cdf(noise->value, b.count, b.residual, gross);
        for (size_t i = 0; i < b.count; i++)
            cdf[start + i] += noise->value[RCAL_PI_OUTLIER] * (gross[i] - cdf[start + i]);
    }
}

RCAL_INLINE void add_outliers(const rcal_noise *noise, size_t n, const double *residual,
                              rcal_noise_partials *restrict p) {
    rcal_noise_partials gross;
    double share[RCAL_NOISE_BATCH];
    const double pi = noise->value[RCAL_PI_OUTLIER];
    rcal_outlier_family.partials(noise->value, n, residual, &gross);
    blend both;
    mix_outliers(pi, n, p->log_density, gross.log_density, &both);
    for (size_t i = 0; i < n; i++) {
        const double inverse = 1 / both.sum[i], gross_share = pi * both.outlier[i] * inverse;
        share[i] = (1 - pi) * both.core[i] * inverse;
        p->d_residual[i] = share[i] * p->d_residual[i] + gross_share * gross.d_residual[i];
        p->d[RCAL_PI_OUTLIER][i] = (both.outlier[i] - both.core[i]) * inverse;
        p->d[RCAL_OUTLIER_SCALE][i] = gross_share * gross.d[RCAL_OUTLIER_SCALE][i];
    }
    for (rcal_parameter_id k = 0; k < RCAL_NOISE_PARAMETERS; k++)
        if (rcal_family_uses(noise->family, k))
            for (size_t i = 0; i < n; i++)
                p->d[k][i] *= share[i];
}

RCAL_KERNEL static double gradient_kernel(const rcal_noise *noise, size_t count, const double *residual,
                                          const double *weight, double *restrict d_residual,
                                          double *d_parameter) {
    double total = 0;
    for (size_t start = 0; start < count; start += RCAL_NOISE_BATCH) {
        const size_t n = count - start < RCAL_NOISE_BATCH ? count - start : RCAL_NOISE_BATCH;
        rcal_noise_partials p;
        families[noise->family]->partials(noise->value, n, residual + start, &p);
        if (has_outliers(noise))
            add_outliers(noise, n, residual + start, &p);
        for (size_t i = 0; i < n; i++)
            d_residual[start + i] = weight[start + i] * p.d_residual[i];
        total += rcal_dot(n, weight + start, p.log_density);
        for (rcal_parameter_id k = 0; k < RCAL_NOISE_PARAMETERS; k++)
            if (k != RCAL_NOISE_GROWTH && in_use(noise, k))
                d_parameter[k] += rcal_dot(n, weight + start, p.d[k]);
    }
    return total;
}

double rcal_noise_gradient(const rcal_noise *noise, size_t count, const double *residual,
                           const double *weight, double *d_residual,
                           double d_parameter[RCAL_NOISE_PARAMETERS]) {
    return gradient_kernel(noise, count, residual, weight, d_residual, d_parameter);
}

double rcal_noise_draw(const rcal_noise *noise, double distance, rcal_random *random) {
    const bool gross = has_outliers(noise) && rcal_random_uniform(random) < noise->value[RCAL_PI_OUTLIER];
    const rcal_family *family = gross ? &rcal_outlier_family : families[noise->family];
    return rcal_noise_stretch(noise, distance) * family->draw(noise->value, random);
}

size_t rcal_noise_components(const rcal_noise *noise, rcal_noise_component out[RCAL_MAX_NOISE_COMPONENTS]) {
    const size_t core = families[noise->family]->components(noise->value, out);
    if (!has_outliers(noise))
        return core;
    const size_t count = core + rcal_outlier_family.components(noise->value, out + core);
    const double pi = noise->value[RCAL_PI_OUTLIER];
    for (size_t k = 0; k < count; k++)
        out[k].weight *= k < core ? 1 - pi : pi;
    return count;
}
