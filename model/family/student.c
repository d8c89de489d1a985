/* sigma times Student's t with nu degrees of freedom. */
#include "model/family/family.h"
#include "model/numeric/vector.h"

#include <math.h>

typedef struct {
    double value, slope;
} gamma_ratio;

/* log Gamma(x + 1/2) - log Gamma(x) and its derivative: the recurrence up to 16, then Stirling's series.
 * libm's lgamma writes a global, and has no derivative. */
static gamma_ratio half_step(double x) {
    double top = 1, d_top = 0, bottom = 1, d_bottom = 0;
    const int steps = x < 16 ? 16 - (int)x : 0;
    for (int k = 0; k < steps; k++) {
        d_top = d_top * (x + k) + top;
        top *= x + k;
        d_bottom = d_bottom * (x + k + 0.5) + bottom;
        bottom *= x + k + 0.5;
    }
    const double product = top / bottom, slope = d_top / top - d_bottom / bottom;
    const double r = 1 / (x + steps), r2 = r * r;
    return (gamma_ratio){log(product * sqrt(x + steps)) +
                             r * (-1.0 / 8 + r2 * (1.0 / 192 + r2 * (-1.0 / 640 + r2 * 17 / 14336))),
                         slope + 0.5 * r +
                             r2 * (1.0 / 8 + r2 * (-1.0 / 64 + r2 * (1.0 / 128 - r2 * 17 / 2048)))};
}

typedef struct {
    double spread, power, log_peak, d_log_peak;
} constants;

static constants prepare(const double *value) {
    const double nu = value[RCAL_NU], width = nu * value[RCAL_SIGMA] * value[RCAL_SIGMA];
    const gamma_ratio ratio = half_step(0.5 * nu);
    return (constants){1 / width, 0.5 * (nu + 1), ratio.value - 0.5 * log(RCAL_PI * width),
                       0.5 * (ratio.slope - 1 / nu)};
}

RCAL_INLINE double falloff(const constants *c, double residual) {
    return 1 + c->spread * residual * residual;
}

RCAL_KERNEL static void log_density(const double *value, size_t count, const double *restrict residual,
                                    double *restrict out) {
    const constants c = prepare(value);
    for (size_t i = 0; i < count; i++)
        out[i] = c.log_peak - c.power * rcal_log(falloff(&c, residual[i]));
}

RCAL_KERNEL static void partials(const double *value, size_t count, const double *restrict residual,
                                 rcal_noise_partials *restrict out) {
    const constants c = prepare(value);
    const double inverse_sigma = 1 / value[RCAL_SIGMA], half_inverse_nu = 0.5 / value[RCAL_NU];
    for (size_t i = 0; i < count; i++) {
        const double base = falloff(&c, residual[i]), log_base = rcal_log(base);
        const double pull = 2 * c.power * c.spread * residual[i] / base;
        out->log_density[i] = c.log_peak - c.power * log_base;
        out->d_residual[i] = -pull;
        out->d[RCAL_SIGMA][i] = (pull * residual[i] - 1) * inverse_sigma;
        out->d[RCAL_NU][i] = c.d_log_peak - 0.5 * log_base + pull * residual[i] * half_inverse_nu;
    }
}

/* The continued fraction of the incomplete beta function (DLMF 8.17.22), by the forward recurrence. */
static double beta_fraction(double a, double b, double x) {
    double numerator = 1, old_numerator = 0, old_denominator = 1;
    for (int m = 0; m < 2000; m++) {
        const double odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1));
        const double even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2));
        const double top = numerator + odd * old_numerator, bottom = 1 + odd * old_denominator;
        const double scale = 1 / (bottom + even), next = (top + even * numerator) * scale;
        old_numerator = top * scale;
        old_denominator = bottom * scale;
        if (fabs(next - numerator) <= 1e-13 * next)
            return next;
        numerator = next;
    }
    return numerator;
}

static void cdf(const double *value, size_t count, const double *residual, double *out) {
    const double a = 0.5 * value[RCAL_NU], spread = prepare(value).spread;
    log_density(value, count, residual, out);
    for (size_t i = 0; i < count; i++) {
        const double square = spread * residual[i] * residual[i], x = 1 / (1 + square);
        const double front = fabs(residual[i]) * exp(out[i]); /* x^a (1 - x)^(1/2) / B(a, 1/2) */
        const double tail = x < (a + 1) / (a + 2.5) ? 0.5 * front * beta_fraction(a, 0.5, x) / a
                                                    : 0.5 - front * beta_fraction(0.5, a, square * x);
        out[i] = residual[i] < 0 ? tail : 1 - tail;
    }
}

static double draw(const double *value, rcal_random *random) {
    const double a = 0.5 * value[RCAL_NU], precision = fmax(rcal_random_gamma(random, a) / a, 1e-200);
    return rcal_normal_family.draw(value, random) / sqrt(precision);
}

/* A t is a normal whose precision is Gamma(a, a): the trapezoid rule on the log of that precision. */
static size_t components(const double *value, rcal_noise_component *out) {
    const double a = 0.5 * value[RCAL_NU];
    const double low = fmax(-9, -sqrt(12 / a) - 4 / a), high = log(1 + sqrt(6 / a) + 2 / a);
    const size_t count = (size_t)fmin(8, ceil((high - low) / fmin(1.5, 1.6 / sqrt(a))) + 1);
    double total = 0;
    for (size_t k = 0; k < count; k++) {
        const double x = low + (high - low) * (double)k / (double)(count - 1);
        out[k] = (rcal_noise_component){exp(a * (x - expm1(x))), 0,
                                        value[RCAL_SIGMA] * value[RCAL_SIGMA] * exp(-x)};
        total += out[k].weight;
    }
    for (size_t k = 0; k < count; k++)
        out[k].weight /= total;
    return count;
}

const rcal_family rcal_student_family = {
    "student", 1U << RCAL_SIGMA | 1U << RCAL_NU, log_density, partials, cdf, draw, components};
