/* Each coordinate reaches its parameter by a shear, then by its prior's own transform. Shears have unit
 * Jacobian, so they change the geometry that the sampler meets and never the posterior. */
#include "calib/fit/posterior.h"

#include "model/numeric/vector.h"

#include <lapacke.h>
#include <math.h>
#include <stdlib.h>

/* Sums over a group, about its means, of the distance d and the error e = range - d. */
struct rcal_group_moments {
    double count, mean_d, mean_e, dd, de, ee;
    int offset, other; /* its slots, here so that the group need not be read */
};

static struct rcal_group_moments moments_of(const rcal_observations *rows, const rcal_group *group) {
    const double *d = rows->column[RCAL_COLUMN_TRUE], *r = rows->column[RCAL_COLUMN_RANGE];
    const size_t n = group->end - group->begin, first = group->begin;
    struct rcal_group_moments m = {
        .count = (double)n, .offset = group->slot[0][RCAL_BETA], .other = group->slot[0][RCAL_TAG_OFFSET]};
    m.mean_d = rcal_sum(n, d + first) / m.count;
    m.mean_e = rcal_sum(n, r + first) / m.count - m.mean_d;
    for (size_t i = first; i < group->end; i++) {
        const double x = d[i] - m.mean_d, y = r[i] - d[i] - m.mean_e;
        m.dd += x * x;
        m.de += x * y;
        m.ee += y * y;
    }
    return m;
}

rcal_status rcal_range_posterior_create(const rcal_observations *rows, rcal_range_model model,
                                        const rcal_priors *priors, double noise_scale,
                                        rcal_range_posterior *posterior, rcal_error *error) {
    rcal_range_posterior *p = posterior;
    *p = (rcal_range_posterior){.rows = rows, .model = model, .noise_scale = noise_scale};
    const size_t dimension = rcal_range_parameters(rows, model, priors, NULL);
    if (dimension > RCAL_MAX_DIMENSION)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%zu parameters are past the limit of %d", dimension,
                         RCAL_MAX_DIMENSION);
    p->parameters = calloc(rows->slot_count, sizeof *p->parameters);
    p->moments = calloc(rows->group_count, sizeof *p->moments);
    p->level = calloc(rows->slot_count, sizeof *p->level);
    if (!p->parameters || !p->moments || !p->level) {
        rcal_range_posterior_free(p);
        return RCAL_OUT_OF_MEMORY(error);
    }
    p->dimension = rcal_range_parameters(rows, model, priors, p->parameters);
    while (p->parameters[p->first_noise].slot != RCAL_SIGMA)
        p->first_noise++;
    for (size_t g = 0; g < rows->group_count; g++) {
        p->moments[g] = moments_of(rows, &rows->groups[g]);
        if (rcal_is_distance(rows->groups[g].kind))
            p->level[rows->groups[g].slot[0][RCAL_BETA]] = p->moments[g].mean_d;
    }
    return RCAL_OK;
}

void rcal_range_posterior_free(rcal_range_posterior *posterior) {
    if (!posterior)
        return;
    free(posterior->parameters);
    free(posterior->moments);
    free(posterior->level);
    free(posterior->bend);
    rcal_surrogate_free(posterior->surrogate);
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
    const double t = tau / p->noise_scale, count = (double)p->rows->count * rcal_range_row_weight(p->model),
                 skew = 0.8 * sqrt(count) * t * t * t * (1 + t * t);
    const double fade = 1 / (1 + skew / count), ratio = skew * fade / 9;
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

/* Whether the noise may lie along that ridge. Only a plain tail earns a Markov chain, or further terms
 * under a composite likelihood. */
static bool has_ridge(const rcal_range_posterior *p) {
    return p->model.family == RCAL_FAMILY_NLOS && !(p->model.terms & RCAL_TERM_BLOCKED) &&
           !(p->model.inflation > 0 && p->model.terms & ~(unsigned)RCAL_TERM_SCALE);
}

/* What the offsets give up to the noise's mean. */
static double delay_of(const rcal_range_posterior *p, const double *point) {
    return has_ridge(p) ? mean_shear(p, point[RCAL_PI_NLOS], point[RCAL_TAU]).value : 0;
}

/* How far a parameter's unconstrained value lies below its coordinate. It reads only slots that `transform`
 * fills earlier. */
RCAL_INLINE double shear_of(const rcal_range_posterior *p, const rcal_range_parameter *parameter,
                            const double *point, double delay) {
    const double level = p->level[parameter->slot];
    if (level > 0)
        return point[RCAL_KAPPA] * level + delay;
    if (parameter->id == RCAL_PI_NLOS && has_ridge(p))
        return ceiling_shear(p, point[RCAL_TAU]).value;
    return parameter->id == RCAL_SIGMA && has_ridge(p)
               ? variance_shear(p, point[RCAL_PI_NLOS], point[RCAL_TAU]).value
               : 0;
}

/* The ceiling on pi_nlos is a half-normal, whose logarithm has a wall that throws trajectories. So that
 * coordinate u is the log of the odds under the ceiling, and turns linear at it: odds = knee softplus(u). */
static const double ceiling_knee = 0.04;

/* Ranges are linear in a height's square, which is treated alike. Its knee is near its posterior sd: a range
 * moves by h^2 / 2d, most of which the scale and the offsets take up. */
static double height_knee(const rcal_range_posterior *p) {
    return 10 * p->noise_scale * fmax(p->rows->usual_distance, 1e-3) /
           sqrt((double)p->rows->count * rcal_range_row_weight(p->model));
}

static double softplus(double u) {
    return fmax(u, 0) + log1p(exp(-fabs(u)));
}

/* The log of knee softplus(u). */
static rcal_constrained soften(double u, double knee) {
    const double soft = softplus(u), rise = 1 / (1 + exp(-u)), slope = rise / soft;
    return (rcal_constrained){log(knee * soft), slope, log(slope), 1 - rise - slope};
}

static double unsoften(double logarithm, double knee) {
    const double soft = exp(logarithm) / knee;
    return soft + log(-expm1(-soft));
}

static rcal_constrained height_at(const rcal_range_posterior *p, double u) {
    const rcal_constrained square = soften(u, height_knee(p));
    const double height = exp(square.value / 2);
    return (rcal_constrained){height, height * square.slope / 2,
                              square.value / 2 + square.log_jacobian - log(2),
                              square.slope / 2 + square.d_log_jacobian};
}

/* The other parameters of the mean follow a height's square, so their ridge bends where its coordinate turns
 * logarithmic. This is how far softplus(u) has left its tangent at the mode, and the slope of that. */
static double departure(const rcal_range_posterior *p, size_t height, const double *position, double *slope) {
    const double *anchor = p->bend + p->height_count * p->first_noise + 3 * height,
                 u = position[p->first_height + height];
    *slope = 1 / (1 + exp(-u)) - anchor[2];
    return softplus(u) - anchor[1] - anchor[2] * (u - anchor[0]);
}

/* Adds `sign` times that ridge to the mean's coordinates, which leaves the heights' own as they are. */
static void follow_heights(const rcal_range_posterior *p, double sign, double *position) {
    for (size_t h = 0; h < p->height_count; h++) {
        double slope;
        const double amount = sign * departure(p, h, position, &slope);
        for (size_t k = 0; k < p->first_noise; k++)
            position[k] += amount * p->bend[h * p->first_noise + k];
    }
}

/* The ridge is the regression of each coordinate on the heights'. */
void rcal_range_straighten(rcal_range_posterior *posterior, const rcal_mode *mode) {
    rcal_range_posterior *p = posterior;
    const size_t n = p->dimension, width = p->first_noise;
    size_t first = 0, count = 0;
    for (size_t k = 0; k < width; k++)
        if (p->parameters[k].id == RCAL_HEIGHT)
            first = k - count++;
    double *work = count && mode->usable && !p->bend ? malloc(count * n * sizeof *work) : NULL;
    if (!work)
        return;
    memcpy(work, mode->covariance + first * n, count * n * sizeof *work);
    p->bend = malloc(count * (width + 3) * sizeof *p->bend);
    for (size_t h = 0; p->bend && h < count; h++)
        memcpy(p->bend + h * width, work + h * n, width * sizeof *work);
    if (p->bend && LAPACKE_dposv(LAPACK_ROW_MAJOR, 'L', (lapack_int)count, (lapack_int)width, work + first,
                                 (lapack_int)n, p->bend, (lapack_int)width) == 0) {
        p->first_height = first;
        p->height_count = count;
    }
    for (size_t h = 0; p->bend && h < p->height_count; h++) {
        const double u = mode->position[first + h], anchor[] = {u, softplus(u), 1 / (1 + exp(-u))};
        memcpy(p->bend + count * width + 3 * h, anchor, sizeof anchor);
        for (size_t k = 0; k < width; k++)
            p->bend[h * width + k] *= p->parameters[k].id == RCAL_HEIGHT ? 0 : 1 / anchor[2];
    }
    free(work);
}

/* What the chain rule needs. */
typedef struct {
    rcal_constrained softened;
    double log_jacobian;
    double *slope, *d_log_jacobian; /* for each coordinate */
} transforms;

RCAL_INLINE double keep(rcal_constrained x, size_t k, transforms *out) {
    out->log_jacobian += x.log_jacobian;
    out->slope[k] = x.slope;
    out->d_log_jacobian[k] = x.d_log_jacobian;
    return x.value;
}

static void transform(const rcal_range_posterior *p, const double *position, double *point, transforms *out) {
    memcpy(point, p->rows->rest, p->rows->slot_count * sizeof *point);
    out->log_jacobian = 0;
    out->softened = (rcal_constrained){0};
    if (p->height_count) { /* each coordinate is read before its slope takes its place */
        follow_heights(p, 1, memcpy(out->slope, position, p->dimension * sizeof *position));
        position = out->slope;
    }
    /* The noise goes first, and backwards: tau, then pi_nlos, then sigma. */
    for (size_t k = p->dimension; k-- > p->first_noise;) {
        const rcal_range_parameter *parameter = &p->parameters[k];
        double coordinate = position[k];
        if (parameter->id == RCAL_PI_NLOS && has_ridge(p)) {
            out->softened = soften(coordinate, ceiling_knee);
            out->log_jacobian += out->softened.log_jacobian;
            coordinate = out->softened.value;
        }
        coordinate -= shear_of(p, parameter, point, 0);
        point[parameter->slot] = keep(rcal_prior_constrain(&parameter->prior, coordinate), k, out);
    }
    const double delay = delay_of(p, point);
    for (size_t k = 0; k < p->first_noise; k++) {
        const rcal_range_parameter *parameter = &p->parameters[k];
        const double coordinate = position[k] - shear_of(p, parameter, point, delay);
        if (parameter->id == RCAL_HEIGHT || parameter->prior.kind != RCAL_PRIOR_NORMAL) {
            point[parameter->slot] =
                keep(parameter->id == RCAL_HEIGHT ? height_at(p, coordinate)
                                                  : rcal_prior_constrain(&parameter->prior, coordinate),
                     k, out);
        } else { /* most are offsets, which need not wait for the Jacobian's sum */
            point[parameter->slot] = coordinate;
            out->slope[k] = 1;
            out->d_log_jacobian[k] = 0;
        }
    }
}

void rcal_range_to_point(const rcal_range_posterior *posterior, const double *position, double *point) {
    double unused[2][posterior->dimension];
    transform(posterior, position, point, &(transforms){.slope = unused[0], unused[1]});
}

void rcal_range_to_position(const rcal_range_posterior *posterior, const double *point, double *position) {
    for (size_t k = 0; k < posterior->dimension; k++) {
        const rcal_range_parameter *parameter = &posterior->parameters[k];
        position[k] = rcal_prior_unconstrain(&parameter->prior, point[parameter->slot]) +
                      shear_of(posterior, parameter, point, delay_of(posterior, point));
        if (parameter->id == RCAL_PI_NLOS && has_ridge(posterior))
            position[k] = unsoften(position[k], ceiling_knee);
        if (parameter->id == RCAL_HEIGHT)
            position[k] = unsoften(2 * position[k], height_knee(posterior));
    }
    follow_heights(posterior, -1, position);
}

/* Turns a gradient by slot, which it overwrites, into one by coordinate, the log Jacobian's included. */
static void chain_rule(const rcal_range_posterior *p, const double *point, const transforms *t,
                       double *by_slot, double *gradient) {
    double by_level = 0, by_kappa = 0;
    for (const rcal_range_parameter *q = p->parameters; q < p->parameters + p->first_noise; q++)
        if (p->level[q->slot] > 0) {
            by_level += by_slot[q->slot];
            by_kappa += by_slot[q->slot] * p->level[q->slot];
        }
    by_slot[RCAL_KAPPA] -= by_kappa;
    for (size_t k = 0; k < p->dimension; k++) {
        const size_t slot = p->parameters[k].slot;
        gradient[k] = by_slot[slot] * t->slope[k] + t->d_log_jacobian[k];
        if (slot == RCAL_SIGMA && has_ridge(p)) {
            const shear variance = variance_shear(p, point[RCAL_PI_NLOS], point[RCAL_TAU]);
            const shear mean = mean_shear(p, point[RCAL_PI_NLOS], point[RCAL_TAU]);
            by_slot[RCAL_PI_NLOS] -= variance.d_pi * gradient[k] + mean.d_pi * by_level;
            by_slot[RCAL_TAU] -= variance.d_tau * gradient[k] + mean.d_tau * by_level;
        }
        if (slot == RCAL_PI_NLOS && has_ridge(p)) {
            by_slot[RCAL_TAU] -= ceiling_shear(p, point[RCAL_TAU]).d_tau * gradient[k];
            gradient[k] = gradient[k] * t->softened.slope + t->softened.d_log_jacobian;
        }
    }
}

/* Gaussian noise about a straight line needs only each group's moments. */
static double gaussian_log_likelihood(const rcal_range_posterior *p, const double *point, double *by_slot) {
    const double kappa = point[RCAL_KAPPA], sigma = point[RCAL_SIGMA], precision = 1 / (sigma * sigma);
    const double count = (double)p->rows->count;
    double squares = 0, by_kappa = 0;
    for (size_t g = 0; g < p->rows->group_count; g++) {
        const struct rcal_group_moments *m = &p->moments[g];
        const int offset = m->offset, other = m->other;
        const double gap = m->mean_e - kappa * m->mean_d - point[offset] - (other < 0 ? 0 : point[other]);
        squares += m->ee - kappa * (2 * m->de - kappa * m->dd) + m->count * gap * gap;
        by_slot[offset] += precision * m->count * gap;
        if (other >= 0)
            by_slot[other] += precision * m->count * gap;
        by_kappa += m->de - kappa * m->dd + m->count * gap * m->mean_d;
    }
    by_slot[RCAL_KAPPA] += precision * by_kappa;
    by_slot[RCAL_SIGMA] += (precision * squares - count) / sigma;
    return -0.5 * precision * squares - count * (log(sigma) + RCAL_LOG_ROOT_2PI);
}

bool rcal_range_has_shortcut(const rcal_observations *rows, rcal_range_model model) {
    return model.family == RCAL_FAMILY_NORMAL &&
           ((model.terms | rows->forced_terms) & ~(unsigned)RCAL_TERM_SCALE) == 0 &&
           rcal_distance_count(rows->kind_count) == rows->count;
}

static bool is_valid(const rcal_range_posterior *p, const double *point) {
    rcal_noise noise = {.family = p->model.family};
    memcpy(noise.value, point, sizeof noise.value);
    return rcal_noise_find_invalid(&noise) == RCAL_NOISE_PARAMETERS;
}

static double log_posterior(const rcal_range_posterior *p, bool exact, const double *position,
                            double *gradient) {
    double point[p->rows->slot_count], by_slot[p->rows->slot_count], slopes[2][p->dimension];
    transforms t = {.slope = slopes[0], slopes[1]};
    transform(p, position, point, &t);
    if (!is_valid(p, point))
        return NAN;
    memset(by_slot, 0, p->rows->slot_count * sizeof *by_slot);
    const rcal_range_state state = {p->rows, p->model, point};
    double total = !exact ? rcal_surrogate_log_likelihood(p->surrogate, point, by_slot)
                   : rcal_range_has_shortcut(p->rows, p->model)
                       ? gaussian_log_likelihood(p, point, by_slot)
                       : rcal_range_total_log_likelihood(&state, gradient ? by_slot : NULL);
    const double weight = rcal_range_row_weight(p->model);
    total *= weight;
    for (size_t k = 0; weight != 1 && k < p->dimension; k++)
        by_slot[p->parameters[k].slot] *= weight;
    total += rcal_parameters_log_prior(p->parameters, p->dimension, point, by_slot);
    if (gradient)
        chain_rule(p, point, &t, by_slot, gradient);
    for (size_t h = 0; gradient && h < p->height_count; h++) {
        double slope;
        departure(p, h, position, &slope);
        gradient[p->first_height + h] +=
            slope * rcal_dot(p->first_noise, p->bend + h * p->first_noise, gradient);
    }
    return total + t.log_jacobian;
}

static double exact_density(const void *context, const double *position, double *gradient) {
    return log_posterior(context, true, position, gradient);
}

static double surrogate_density(const void *context, const double *position, double *gradient) {
    return log_posterior(context, false, position, gradient);
}

rcal_density rcal_range_density(const rcal_range_posterior *posterior) {
    return (rcal_density){posterior->dimension, exact_density, posterior};
}

static bool expand(void *context, const double *position) {
    rcal_range_posterior *p = context;
    double point[p->rows->slot_count];
    rcal_range_to_point(p, position, point);
    rcal_surrogate_free(p->surrogate);
    p->surrogate = rcal_surrogate_create(&(rcal_range_state){p->rows, p->model, point});
    return p->surrogate != NULL;
}

rcal_expansion rcal_range_expansion(rcal_range_posterior *posterior) {
    return (rcal_expansion){expand, posterior, {posterior->dimension, surrogate_density, posterior}};
}

double rcal_range_log_posterior(const rcal_range_posterior *posterior, const double *position) {
    return log_posterior(posterior, true, position, NULL);
}

void rcal_range_prior_point(const rcal_range_posterior *posterior, rcal_random *random, double *point) {
    memcpy(point, posterior->rows->rest, posterior->rows->slot_count * sizeof *point);
    rcal_parameters_draw(posterior->parameters, posterior->dimension, random, point);
}
