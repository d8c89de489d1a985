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
    /* Shorter delays change nothing, and would take Mills' ratio past its range. */
    const double sigma = value[RCAL_SIGMA], tau = fmax(value[RCAL_TAU], 1e-8 * sigma);
    return (constants){1 / sigma, 1 / tau, sigma / tau, value[RCAL_PI_NLOS], -log(sigma) - RCAL_LOG_ROOT_2PI};
}

/* Both densities as multiples of exp(log_unit), which keeps each within range. */
typedef struct {
    double z[RCAL_NOISE_BATCH], log_unit[RCAL_NOISE_BATCH];
    double direct[RCAL_NOISE_BATCH], delayed[RCAL_NOISE_BATCH], mixed[RCAL_NOISE_BATCH];
    double first[RCAL_NOISE_BATCH], second[RCAL_NOISE_BATCH]; /* Mills' R and S at |a - z| */
} paths;

/* Short loops: the processor overlaps their iterations, and cannot overlap those of one long loop. */
RCAL_INLINE void trace_paths(const constants *c, size_t count, const double *restrict residual,
                             bool with_remainders, paths *restrict p) {
    int64_t any_late = 0;
    for (size_t i = 0; i < count; i++) {
        const double z = residual[i] * c->inverse_sigma;
        const rcal_mills mills = rcal_mills_at(fabs(c->a - z));
        p->z[i] = z;
        p->delayed[i] = mills.ratio;
        if (with_remainders) {
            p->first[i] = mills.first;
            p->second[i] = mills.second;
        }
        any_late |= (int64_t)rcal_bits_of(c->a - z);
    }
    /* Past z = a, M(w) = 1 / phi(w) - M(-w). Below exp(-200) the direct path is negligible, and its products
     * would turn subnormal and slow. */
    for (size_t i = 0; i < count; i++)
        p->direct[i] = 1;
    if (any_late < 0)
        for (size_t i = 0; i < count; i++) {
            const double past = p->z[i] - c->a, clamped = past < 0 ? 0 : past > 20 ? 20 : past;
            p->direct[i] = rcal_exp_within_range(-0.5 * clamped * clamped);
        }
    for (size_t i = 0; i < count; i++) {
        const double z = p->z[i], ratio = p->delayed[i];
        const bool late = z > c->a;
        p->log_unit[i] = c->log_peak + (late ? c->a * (0.5 * c->a - z) : -0.5 * z * z);
        p->delayed[i] = c->a * (late ? 2.50662827463100050242 - p->direct[i] * ratio : ratio);
        p->mixed[i] = (1 - c->pi) * p->direct[i] + c->pi * p->delayed[i];
    }
}

RCAL_INLINE void take_logs(size_t count, const paths *restrict p, double *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = p->log_unit[i] + rcal_log(p->mixed[i]);
}

RCAL_KERNEL static void log_density(const double *value, size_t count, const double *restrict residual,
                                    double *restrict out) {
    const constants c = prepare(value);
    paths p;
    trace_paths(&c, count, residual, false, &p);
    take_logs(count, &p, out);
}

RCAL_KERNEL static void partials(const double *value, size_t count, const double *restrict residual,
                                 rcal_noise_partials *restrict out) {
    const constants c = prepare(value);
    paths p;
    trace_paths(&c, count, residual, true, &p);
    take_logs(count, &p, out->log_density);
    for (size_t i = 0; i < count; i++) {
        const double z = p.z[i], direct = p.direct[i], delayed = p.delayed[i], inverse = 1 / p.mixed[i];
        const double first = p.first[i], second = p.second[i];
        /* The delayed density times R, and times a R - 1. */
        const double with_r = z > c.a ? c.a * direct + (z - c.a) * delayed : delayed * first;
        const double with_tau = z > c.a ? c.a * with_r - delayed : with_r * (z - second);
        const double share = c.pi * inverse, pull = share * with_r;
        out->d_residual[i] = (pull - z) * c.inverse_sigma;
        out->d[RCAL_SIGMA][i] = (z * z - (inverse - share) * direct - (z + c.a) * pull) * c.inverse_sigma;
        out->d[RCAL_PI_NLOS][i] = (delayed - direct) * inverse;
        out->d[RCAL_TAU][i] = share * with_tau * c.inverse_tau;
    }
}

RCAL_KERNEL static void cdf(const double *value, size_t count, const double *restrict residual,
                            double *restrict out) {
    const constants c = prepare(value);
    const double waiting = c.pi / c.inverse_tau;
    paths p;
    trace_paths(&c, count, residual, false, &p);
    for (size_t i = 0; i < count; i++) {
        const double below = rcal_normal_cdf(p.z[i]) - waiting * p.delayed[i] * rcal_exp(p.log_unit[i]);
        out[i] = below > 0 ? below : 0;
    }
}

static double draw(const double *value, rcal_random *random) {
    const double direct = rcal_normal_family.draw(value, random);
    if (rcal_random_uniform(random) >= value[RCAL_PI_NLOS])
        return direct;
    return direct + value[RCAL_TAU] * rcal_random_exponential(random);
}

/* These Gaussians overlap. They were fitted to a unit exponential under noise of 0.06, for its log density
 * and that density's slope by tau. Slices of the exponential would leave ripples between them, which a fit
 * takes for seven times the information about tau. */
static size_t components(const double *value, rcal_noise_component *out) {
    static const rcal_noise_component unit[] = {{0.183, 0.133, 0.0074},
                                                {0.266, 0.441, 0.044},
                                                {0.289, 0.977, 0.172},
                                                {0.204, 1.878, 0.612},
                                                {0.058, 3.326, 2.61}};
    const double tau = value[RCAL_TAU], pi = value[RCAL_PI_NLOS];
    out[0] = (rcal_noise_component){1 - pi, 0, value[RCAL_SIGMA] * value[RCAL_SIGMA]};
    for (size_t k = 0; k < RCAL_COUNT(unit); k++)
        out[1 + k] = (rcal_noise_component){pi * unit[k].weight, tau * unit[k].mean,
                                            out[0].variance + tau * tau * unit[k].variance};
    return 1 + RCAL_COUNT(unit);
}

const rcal_family rcal_nlos_family = {
    "nlos",    1U << RCAL_SIGMA | 1U << RCAL_PI_NLOS | 1U << RCAL_TAU, log_density, partials, cdf, draw,
    components};
