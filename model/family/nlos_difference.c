/* A difference of two paths, each delayed with probability pi_nlos. One delay has either sign, and the
 * difference of two is a Laplace variable, which is the same. So the density is the mean of the `nlos`
 * family's and its mirror image, with the chance that either path is delayed. */
#include "model/family/family.h"
#include "model/numeric/vector.h"

#include <math.h>

typedef struct {
    double value[RCAL_NOISE_PARAMETERS], mirrored[RCAL_NOISE_BATCH];
} one_sided;

static void prepare(const double *value, size_t count, const double *residual, one_sided *side) {
    memcpy(side->value, value, sizeof side->value);
    side->value[RCAL_PI_NLOS] *= 2 - value[RCAL_PI_NLOS];
    for (size_t i = 0; i < count; i++)
        side->mirrored[i] = -residual[i];
}

/* Turns the first log density into the mean's, and the second into the first's share of it. */
RCAL_KERNEL static void average(size_t count, double *restrict late, double *restrict early) {
    for (size_t i = 0; i < count; i++) {
        const double gap = late[i] - early[i], ratio = rcal_exp(gap > 0 ? -gap : gap);
        late[i] = (gap > 0 ? late[i] : early[i]) + rcal_log(0.5 + 0.5 * ratio);
        early[i] = (gap > 0 ? 1 : ratio) / (1 + ratio);
    }
}

static void log_density(const double *value, size_t count, const double *residual, double *out) {
    one_sided side;
    double early[RCAL_NOISE_BATCH];
    prepare(value, count, residual, &side);
    rcal_nlos_family.log_density(side.value, count, residual, out);
    rcal_nlos_family.log_density(side.value, count, side.mirrored, early);
    average(count, out, early);
}

RCAL_KERNEL static void partials(const double *value, size_t count, const double *residual,
                                 rcal_noise_partials *out) {
    one_sided side;
    rcal_noise_partials early;
    prepare(value, count, residual, &side);
    rcal_nlos_family.partials(side.value, count, residual, out);
    rcal_nlos_family.partials(side.value, count, side.mirrored, &early);
    average(count, out->log_density, early.log_density);
    const double *share = early.log_density, by_pi = 2 - 2 * value[RCAL_PI_NLOS];
    for (size_t i = 0; i < count; i++) {
        out->d_residual[i] = share[i] * out->d_residual[i] - (1 - share[i]) * early.d_residual[i];
        for (rcal_parameter_id k = RCAL_SIGMA; k <= RCAL_TAU; k++)
            out->d[k][i] = share[i] * out->d[k][i] + (1 - share[i]) * early.d[k][i];
        out->d[RCAL_PI_NLOS][i] *= by_pi;
    }
}

static void cdf(const double *value, size_t count, const double *residual, double *out) {
    one_sided side;
    double early[RCAL_NOISE_BATCH];
    prepare(value, count, residual, &side);
    rcal_nlos_family.cdf(side.value, count, residual, out);
    rcal_nlos_family.cdf(side.value, count, side.mirrored, early);
    for (size_t i = 0; i < count; i++)
        out[i] = (out[i] + 1 - early[i]) / 2;
}

static double draw(const double *value, rcal_random *random) {
    one_sided side;
    prepare(value, 0, NULL, &side);
    const double late = rcal_nlos_family.draw(side.value, random);
    return rcal_random_uniform(random) < 0.5 ? late : -late;
}

/* Fitted as those of nlos.c were, with one fewer on each side to leave room for the outliers'. */
static size_t components(const double *value, rcal_noise_component *out) {
    static const rcal_noise_component unit[] = {
        {0.249, 0.184, 0.0151}, {0.35, 0.634, 0.1}, {0.299, 1.463, 0.449}, {0.102, 2.891, 2.31}};
    const double tau = value[RCAL_TAU], pi = value[RCAL_PI_NLOS] * (2 - value[RCAL_PI_NLOS]);
    out[0] = (rcal_noise_component){1 - pi, 0, value[RCAL_SIGMA] * value[RCAL_SIGMA]};
    for (size_t k = 0; k < RCAL_COUNT(unit); k++) {
        out[2 * k + 2] = out[2 * k + 1] = (rcal_noise_component){
            pi * unit[k].weight / 2, tau * unit[k].mean, out[0].variance + tau * tau * unit[k].variance};
        out[2 * k + 2].mean *= -1;
    }
    return 1 + 2 * RCAL_COUNT(unit);
}

const rcal_family rcal_nlos_difference_family = {
    "nlos",    1U << RCAL_SIGMA | 1U << RCAL_PI_NLOS | 1U << RCAL_TAU, log_density, partials, cdf, draw,
    components};
