/* Each coordinate reaches its parameter by a shear, then by its prior's own transform. Shears have unit
 * Jacobian, so they change the geometry that the sampler meets and never the posterior. */
#include "calib/fit/posterior.h"

#include "model/numeric/vector.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Sums over a group, about its means, of the distance d and the error e = range - d. */
struct rcal_group_moments {
    double count, mean_d, mean_e, dd, de, ee;
};

enum {
    SIGMA = RCAL_SLOT_NOISE + RCAL_SIGMA,
    PI_NLOS = RCAL_SLOT_NOISE + RCAL_PI_NLOS,
    TAU = RCAL_SLOT_NOISE + RCAL_TAU
};

static void name_slot(const rcal_observations *rows, size_t slot, char name[RCAL_NAME_SIZE]) {
    if (slot < RCAL_SLOT_OFFSETS) {
        snprintf(name, RCAL_NAME_SIZE, "%s", rcal_slot_name(slot));
    } else if (slot >= rcal_height_slot(rows, 0)) {
        snprintf(name, RCAL_NAME_SIZE, "height[%s]", rows->beacons[slot - rcal_height_slot(rows, 0)].id);
    } else {
        const rcal_group *group = &rows->groups[slot - RCAL_SLOT_OFFSETS];
        if (rows->source.run_count > 1)
            snprintf(name, RCAL_NAME_SIZE, "beta[%s@%zu]", rows->beacons[group->beacon].id, group->run + 1);
        else
            snprintf(name, RCAL_NAME_SIZE, "beta[%s]", rows->beacons[group->beacon].id);
    }
}

static bool is_fitted(const rcal_observations *rows, rcal_range_model model, size_t slot) {
    const size_t heights = rcal_height_slot(rows, 0);
    if (slot >= heights)
        return model.terms & RCAL_TERM_HEIGHTS && isnan(rows->beacons[slot - heights].z);
    return slot >= RCAL_SLOT_OFFSETS || rcal_range_model_uses(model, slot);
}

size_t rcal_range_parameters(const rcal_observations *rows, rcal_range_model model, const rcal_priors *priors,
                             rcal_range_parameter *parameters) {
    const size_t spans[][2] = {{0, RCAL_SLOT_NOISE},
                               {RCAL_SLOT_OFFSETS, rcal_slot_count(rows)},
                               {RCAL_SLOT_NOISE, RCAL_SLOT_OFFSETS}};
    size_t count = 0;
    for (size_t k = 0; k < RCAL_COUNT(spans); k++)
        for (size_t slot = spans[k][0]; slot < spans[k][1]; slot++) {
            if (!is_fitted(rows, model, slot))
                continue;
            if (parameters) {
                rcal_range_parameter *parameter = &parameters[count];
                name_slot(rows, slot, parameter->name);
                parameter->slot = slot;
                parameter->prior = model.terms & RCAL_TERM_SCALE
                                       ? rcal_priors_get(priors, parameter->name)
                                       : rcal_priors_get_unscaled(priors, parameter->name);
            }
            count++;
        }
    return count;
}

static struct rcal_group_moments moments_of(const rcal_observations *rows, const rcal_group *group) {
    const double *d = rows->column[RCAL_COLUMN_DISTANCE], *r = rows->column[RCAL_COLUMN_RANGE];
    const double *w = rows->column[RCAL_COLUMN_WEIGHT];
    const size_t n = group->end - group->begin, first = group->begin;
    struct rcal_group_moments m = {.count = rcal_sum(n, w + first)};
    m.mean_d = rcal_dot(n, w + first, d + first) / m.count;
    m.mean_e = rcal_dot(n, w + first, r + first) / m.count - m.mean_d;
    for (size_t i = first; i < group->end; i++) {
        const double x = d[i] - m.mean_d, y = r[i] - d[i] - m.mean_e;
        m.dd += w[i] * x * x;
        m.de += w[i] * x * y;
        m.ee += w[i] * y * y;
    }
    return m;
}

rcal_status rcal_range_posterior_create(const rcal_observations *rows, rcal_range_model model,
                                        const rcal_priors *priors, double noise_scale,
                                        rcal_range_posterior *posterior, rcal_error *error) {
    rcal_range_posterior *p = posterior;
    *p = (rcal_range_posterior){.rows = rows, .model = model, .noise_scale = noise_scale};
    p->parameters = calloc(rcal_slot_count(rows), sizeof *p->parameters);
    p->moments = calloc(rows->group_count, sizeof *p->moments);
    if (!p->parameters || !p->moments) {
        rcal_range_posterior_free(p);
        return RCAL_OUT_OF_MEMORY(error);
    }
    p->dimension = rcal_range_parameters(rows, model, priors, p->parameters);
    for (size_t k = 0; k < p->dimension; k++) {
        if (p->parameters[k].slot == RCAL_SLOT_OFFSETS)
            p->first_offset = k;
        if (p->parameters[k].slot == SIGMA)
            p->first_noise = k;
    }
    for (size_t g = 0; g < rows->group_count; g++) {
        p->moments[g] = moments_of(rows, &rows->groups[g]);
        p->total_weight += p->moments[g].count;
    }
    return RCAL_OK;
}

void rcal_range_posterior_free(rcal_range_posterior *posterior) {
    if (!posterior)
        return;
    free(posterior->parameters);
    free(posterior->moments);
    *posterior = (rcal_range_posterior){0};
}

/* An amount that depends on pi_nlos and tau, with its partials. */
typedef struct {
    double value, d_pi, d_tau;
} shear;

/* With no tail in the data, they fix the mean, the variance and a ceiling on pi_nlos that falls with tau,
 * and leave a curved ridge. These three shears straighten it. Each fades where delays are long enough to be
 * told from the noise one by one. */
static shear ceiling_shear(const rcal_range_posterior *p, double tau) {
    const double t = tau / p->noise_scale, skew = 0.8 * sqrt(p->total_weight) * t * t * t * (1 + t * t);
    const double fade = 1 / (1 + skew / p->total_weight), ratio = skew * fade / 9;
    return (shear){.value = log1p(ratio),
                   .d_tau = (5 - 2 / (1 + t * t)) * fade * ratio / ((1 + ratio) * tau)};
}

static shear variance_shear(const rcal_range_posterior *p, double pi, double tau) {
    const double t = tau / p->noise_scale, fade = 1 / (1 + 0.25 * t * t), half = 0.5 * t * t * fade;
    return (shear){pi * (2 - pi) * half, (2 - 2 * pi) * half, pi * (2 - pi) * 2 * half * fade / tau};
}

static shear mean_shear(const rcal_range_posterior *p, double pi, double tau) {
    const double t = tau / p->noise_scale, fade = 1 / (1 + 0.05 * t * t);
    return (shear){pi * tau * fade, tau * fade, pi * fade * (2 * fade - 1)};
}

/* How far parameter k's unconstrained value lies below its coordinate. It reads only slots that
 * rcal_range_to_point fills earlier. */
static double shear_of(const rcal_range_posterior *p, size_t k, const double *point) {
    const size_t slot = p->parameters[k].slot, group = k - p->first_offset;
    const bool nlos = p->model.family == RCAL_FAMILY_NLOS;
    if (k >= p->first_offset && group < p->rows->group_count)
        return point[RCAL_SLOT_KAPPA] * p->moments[group].mean_d +
               (nlos ? mean_shear(p, point[PI_NLOS], point[TAU]).value : 0);
    if (nlos && slot == PI_NLOS)
        return ceiling_shear(p, point[TAU]).value;
    return nlos && slot == SIGMA ? variance_shear(p, point[PI_NLOS], point[TAU]).value : 0;
}

/* The ceiling on pi_nlos is a half-normal, whose logarithm has a wall that throws trajectories. So that
 * coordinate u is the log of the odds under the ceiling, and turns linear at it: odds = knee softplus(u). */
static const double knee = 0.04;

static rcal_constrained soften(double u) {
    const double soft = u > 0 ? u + log1p(exp(-u)) : log1p(exp(u)), rise = 1 / (1 + exp(-u)),
                 slope = rise / soft;
    return (rcal_constrained){log(knee * soft), slope, log(slope), 1 - rise - slope};
}

static double unsoften(double log_odds) {
    const double soft = exp(log_odds) / knee;
    return soft + log(-expm1(-soft));
}

/* The noise's transforms, and the heights', whose slope is their value, are all that the chain rule needs. */
typedef struct {
    rcal_constrained noise[RCAL_NOISE_PARAMETERS];
    rcal_constrained softened;
    double log_jacobian;
} transforms;

static void transform(const rcal_range_posterior *p, const double *position, double *point, transforms *out) {
    memset(point, 0, rcal_slot_count(p->rows) * sizeof *point);
    out->log_jacobian = 0;
    /* The noise goes first, and backwards: tau, then pi_nlos, then sigma. */
    const size_t noises = p->dimension - p->first_noise;
    for (size_t step = 0; step < p->dimension; step++) {
        const size_t k = step < noises ? p->dimension - 1 - step : step - noises;
        const rcal_range_parameter *parameter = &p->parameters[k];
        double coordinate = position[k];
        if (parameter->slot == PI_NLOS) {
            out->softened = soften(coordinate);
            out->log_jacobian += out->softened.log_jacobian;
            coordinate = out->softened.value;
        }
        const rcal_constrained x =
            rcal_prior_constrain(&parameter->prior, coordinate - shear_of(p, k, point));
        point[parameter->slot] = x.value;
        out->log_jacobian += x.log_jacobian;
        if (step < noises)
            out->noise[parameter->slot - RCAL_SLOT_NOISE] = x;
    }
}

void rcal_range_to_point(const rcal_range_posterior *posterior, const double *position, double *point) {
    transforms unused;
    transform(posterior, position, point, &unused);
}

void rcal_range_to_position(const rcal_range_posterior *posterior, const double *point, double *position) {
    for (size_t k = 0; k < posterior->dimension; k++) {
        const rcal_range_parameter *parameter = &posterior->parameters[k];
        position[k] =
            rcal_prior_unconstrain(&parameter->prior, point[parameter->slot]) + shear_of(posterior, k, point);
        if (parameter->slot == PI_NLOS)
            position[k] = unsoften(position[k]);
    }
}

/* `jacobian` is 1 to add the gradient of the log Jacobian, else 0. */
static void chain_rule(const rcal_range_posterior *p, const double *point, const transforms *t,
                       double jacobian, double *by_slot, double *gradient) {
    const size_t groups = p->rows->group_count;
    double by_level = 0;
    for (size_t g = 0; g < groups; g++) {
        by_level += by_slot[RCAL_SLOT_OFFSETS + g];
        by_slot[RCAL_SLOT_KAPPA] -= by_slot[RCAL_SLOT_OFFSETS + g] * p->moments[g].mean_d;
    }
    for (size_t k = 0; k < p->first_noise; k++) {
        const size_t slot = p->parameters[k].slot;
        gradient[k] = k < p->first_offset + groups ? by_slot[slot] : by_slot[slot] * point[slot] + jacobian;
    }
    for (size_t k = p->first_noise; k < p->dimension; k++) {
        const size_t slot = p->parameters[k].slot;
        const rcal_constrained *x = &t->noise[slot - RCAL_SLOT_NOISE];
        gradient[k] = by_slot[slot] * x->slope + jacobian * x->d_log_jacobian;
        if (p->model.family == RCAL_FAMILY_NLOS && slot == SIGMA) {
            const shear variance = variance_shear(p, point[PI_NLOS], point[TAU]);
            const shear mean = mean_shear(p, point[PI_NLOS], point[TAU]);
            by_slot[PI_NLOS] -= variance.d_pi * gradient[k] + mean.d_pi * by_level;
            by_slot[TAU] -= variance.d_tau * gradient[k] + mean.d_tau * by_level;
        }
        if (slot == PI_NLOS) {
            by_slot[TAU] -= ceiling_shear(p, point[TAU]).d_tau * gradient[k];
            gradient[k] = gradient[k] * t->softened.slope + jacobian * t->softened.d_log_jacobian;
        }
    }
}

void rcal_range_pull_back(const rcal_range_posterior *posterior, const double *position, double *by_slot,
                          double *gradient) {
    double point[RCAL_MAX_SLOTS];
    transforms t = {0};
    transform(posterior, position, point, &t);
    chain_rule(posterior, point, &t, 0, by_slot, gradient);
}

/* Gaussian noise about a straight line needs only each group's moments. */
static double gaussian_log_likelihood(const rcal_range_posterior *p, const double *point, double *by_slot) {
    const double kappa = point[RCAL_SLOT_KAPPA], sigma = point[SIGMA], precision = 1 / (sigma * sigma);
    double squares = 0;
    for (size_t g = 0; g < p->rows->group_count; g++) {
        const struct rcal_group_moments *m = &p->moments[g];
        const double gap = m->mean_e - kappa * m->mean_d - point[RCAL_SLOT_OFFSETS + g];
        squares += m->ee - kappa * (2 * m->de - kappa * m->dd) + m->count * gap * gap;
        by_slot[RCAL_SLOT_OFFSETS + g] += precision * m->count * gap;
        by_slot[RCAL_SLOT_KAPPA] += precision * (m->de - kappa * m->dd + m->count * gap * m->mean_d);
    }
    by_slot[SIGMA] += (precision * squares - p->total_weight) / sigma;
    return -0.5 * precision * squares - p->total_weight * (log(sigma) + RCAL_LOG_ROOT_2PI);
}

bool rcal_range_has_shortcut(rcal_range_model model) {
    return model.family == RCAL_FAMILY_NORMAL && (model.terms & ~(unsigned)RCAL_TERM_SCALE) == 0;
}

static double log_posterior(const void *context, const double *position, double *gradient) {
    const rcal_range_posterior *p = context;
    double point[RCAL_MAX_SLOTS], by_slot[RCAL_MAX_SLOTS];
    transforms t = {0};
    transform(p, position, point, &t);
    const rcal_noise noise = rcal_point_noise(p->model, point);
    if (rcal_noise_find_invalid(&noise) != RCAL_NOISE_PARAMETERS)
        return NAN;
    memset(by_slot, 0, rcal_slot_count(p->rows) * sizeof *by_slot);
    const rcal_range_state state = {p->rows, p->model, point};
    double total = rcal_range_has_shortcut(p->model) ? gaussian_log_likelihood(p, point, by_slot)
                                                     : rcal_range_total_log_likelihood(&state, by_slot);
    for (const rcal_range_parameter *q = p->parameters; q < p->parameters + p->dimension; q++) {
        double derivative;
        const double tilt = p->tilt ? p->tilt[q->slot] : 0;
        total += rcal_prior_log_density(&q->prior, point[q->slot], &derivative) + tilt * point[q->slot];
        by_slot[q->slot] += derivative + tilt;
    }
    chain_rule(p, point, &t, 1, by_slot, gradient);
    return total + t.log_jacobian;
}

rcal_density rcal_range_density(const rcal_range_posterior *posterior) {
    return (rcal_density){posterior->dimension, log_posterior, posterior};
}

void rcal_range_prior_point(const rcal_range_posterior *posterior, rcal_random *random, double *point) {
    memset(point, 0, rcal_slot_count(posterior->rows) * sizeof *point);
    for (size_t k = 0; k < posterior->dimension; k++)
        point[posterior->parameters[k].slot] = rcal_prior_draw(&posterior->parameters[k].prior, random);
}
