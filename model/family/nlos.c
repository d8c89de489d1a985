/* Normal(0, sigma), plus with probability pi_nlos an exponential delay of mean tau.
 *
 * With z = residual / sigma and a = sigma / tau, the delayed (ex-Gaussian) density is the direct one times
 * a M(a - z), where M is Mills' ratio. Its partials are written in the remainders of M's continued
 * fraction, so they need no series as tau / sigma goes to 0. */
#include "model/family/family.h"
#include "model/numeric/mills.h"

typedef struct {
    double inverse_sigma, inverse_tau, a, pi, log_peak;
} constants;

static constants prepare(const double *value) {
    const double sigma = value[RCAL_SIGMA], tau = value[RCAL_TAU];
    return (constants){1 / sigma, 1 / tau, sigma / tau, value[RCAL_PI_NLOS], -log(sigma) - RCAL_LOG_ROOT_2PI};
}

/* Both densities as multiples of exp(log_unit), which keeps each within range. */
typedef struct {
    double z, log_unit, direct, delayed;
    bool late; /* a - z is negative, where M(w) = 1 / phi(w) - M(-w) */
    rcal_mills mills;
} paths;

RCAL_INLINE paths paths_at(const constants *c, double residual) {
    const double z = residual * c->inverse_sigma, w = c->a - z;
    const rcal_mills mills = rcal_mills_at(fabs(w));
    /* Below exp(-200) the direct path is negligible, and its products would turn subnormal and slow. */
    const double half_square = 0.5 * w * w, gauss = rcal_exp(half_square < 200 ? -half_square : -200);
    const bool late = w < 0;
    return (paths){.z = z,
                   .log_unit = c->log_peak + (late ? c->a * (0.5 * c->a - z) : -0.5 * z * z),
                   .direct = late ? gauss : 1,
                   .delayed = c->a * (late ? 2.50662827463100050242 - gauss * mills.ratio : mills.ratio),
                   .late = late,
                   .mills = mills};
}

RCAL_INLINE double mixed(const constants *c, const paths *p) {
    return (1 - c->pi) * p->direct + c->pi * p->delayed;
}

RCAL_KERNEL static void log_density(const double *value, size_t count, const double *restrict residual,
                                    double *restrict out) {
    const constants c = prepare(value);
    for (size_t i = 0; i < count; i++) {
        const paths p = paths_at(&c, residual[i]);
        out[i] = p.log_unit + rcal_log(mixed(&c, &p));
    }
}

RCAL_KERNEL static void partials(const double *value, size_t count, const double *restrict residual,
                                 rcal_noise_partials *restrict out) {
    const constants c = prepare(value);
    double total[RCAL_NOISE_BATCH];
    for (size_t i = 0; i < count; i++) {
        const paths p = paths_at(&c, residual[i]);
        const double z = p.z, sum = mixed(&c, &p), inverse = 1 / sum;
        /* The delayed density times R, and times a R - 1. */
        const double with_r = p.late ? c.a * p.direct + (z - c.a) * p.delayed : p.delayed * p.mills.first;
        const double with_tau = p.late ? c.a * with_r - p.delayed : with_r * (z - p.mills.second);
        const double pull = c.pi * with_r * inverse, direct = (1 - c.pi) * p.direct * inverse;
        total[i] = sum;
        out->log_density[i] = p.log_unit;
        out->d_residual[i] = (pull - z) * c.inverse_sigma;
        out->d[RCAL_SIGMA][i] = (z * z - direct - (z + c.a) * pull) * c.inverse_sigma;
        out->d[RCAL_PI_NLOS][i] = (p.delayed - p.direct) * inverse;
        out->d[RCAL_TAU][i] = c.pi * with_tau * inverse * c.inverse_tau;
    }
    /* A loop of its own: the two dependency chains are too long to overlap in one. */
    for (size_t i = 0; i < count; i++)
        out->log_density[i] += rcal_log(total[i]);
}

RCAL_KERNEL static void cdf(const double *value, size_t count, const double *restrict residual,
                            double *restrict out) {
    const constants c = prepare(value);
    const double waiting = c.pi * value[RCAL_TAU];
    for (size_t i = 0; i < count; i++) {
        const paths p = paths_at(&c, residual[i]);
        const double below = rcal_normal_cdf(p.z) - waiting * p.delayed * rcal_exp(p.log_unit);
        out[i] = below > 0 ? below : 0;
    }
}

static double draw(const double *value, rcal_random *random) {
    const double direct = rcal_normal_family.draw(value, random);
    if (rcal_random_uniform(random) >= value[RCAL_PI_NLOS])
        return direct;
    return direct + value[RCAL_TAU] * rcal_random_exponential(random);
}

static size_t components(const double *value, rcal_noise_component *out) {
    static const double edges[] = {0, 0.45, 1.1, 2.1, 3.6, INFINITY};
    const double tau = value[RCAL_TAU], pi = value[RCAL_PI_NLOS];
    out[0] = (rcal_noise_component){1 - pi, 0, value[RCAL_SIGMA] * value[RCAL_SIGMA]};
    for (size_t k = 1; k < RCAL_COUNT(edges); k++) {
        const rcal_noise_component slice = rcal_exponential_slice(edges[k - 1], edges[k]);
        out[k] = (rcal_noise_component){pi * slice.weight, tau * slice.mean,
                                        out[0].variance + tau * tau * slice.variance};
    }
    return RCAL_COUNT(edges);
}

const rcal_family rcal_nlos_family = {
    "nlos",    1U << RCAL_SIGMA | 1U << RCAL_PI_NLOS | 1U << RCAL_TAU, log_density, partials, cdf, draw,
    components};
