/* NUTS moves on an expansion of the likelihood about the mode. Errors of sd x behave like some number of
 * draws of variance x^2 + b, and the slope, the information and the freedom at the mode give that number and
 * b. Such likelihoods are close to Gaussian in the inverse cube root of the variance (Sprott 1973), so the
 * cross terms are taken in that. Any other parameter is expanded in the power that lets its likelihood level
 * off where it has no say. */
#include "calib/joint/sampling.h"

#include "filter/smooth/marginal.h"

#include <stdlib.h>

/* Multiplications; about 0.3 ms a draw. */
static const double most_exact_cost = 2e6;
/* Metropolis's test sticks wherever the proposal's tail is the lighter. So past so many nats the proposal
 * falls as a power, and what the likelihood still exceeds it by is cut off, as in truncated importance
 * sampling (Ionides 2008). That thins the far ends of a ridge between two sds, of which the other parameters
 * feel only the sum. */
static const double proposal_tail = 8, largest_excess = 1;

typedef struct {
    const rcal_joint_estimate *estimate;
    const rcal_marginal *marginal;
    double at_mode; /* its log likelihood */
    size_t count;
    double draws[RCAL_MAX_TUNED],
        ratio[RCAL_MAX_TUNED];    /* of an sd: how many, and their mean square over the mode's */
    double shape[RCAL_MAX_TUNED]; /* x^2 / (x^2 + b) at the mode, or the power */
    double knee[RCAL_MAX_TUNED];  /* an sd is knee softplus(coordinate): no wall above, and no funnel below */
} expansion;

static expansion expand(const rcal_joint_estimate *e) {
    const rcal_noise_slopes *slopes = &e->slopes;
    expansion x = {e, .count = slopes->count};
    for (size_t k = 0; k < x.count; k++) {
        const rcal_parameter_id id = slopes->id[k];
        const double information = fmax(slopes->information[k][k], 1e-9), gradient = slopes->gradient[k];
        const double freedom =
            slopes->freedom[k] > 0 ? slopes->freedom[k] : fmax(information / 2 - gradient, 0.1);
        if (slopes->freedom[k] > 0 || id == RCAL_SIGMA) {
            x.ratio[k] = fmax(1 + gradient / freedom, 0.01);
            x.shape[k] = fmax(0.01, fmin(1, information / (2 * freedom * x.ratio[k])));
            x.draws[k] = freedom / x.shape[k];
        } else {
            const double power = -gradient / (information + fabs(gradient));
            x.shape[k] = fabs(power) < 1e-3 ? 1e-3 : power;
        }
        if (e->priors[k].kind == RCAL_PRIOR_HALF_NORMAL)
            x.knee[k] = e->value[id] * fmin(1, sqrt(e->step.covariance[k][k]));
    }
    return x;
}

static rcal_constrained constrain(const expansion *x, size_t k, double coordinate) {
    if (x->knee[k] == 0)
        return rcal_prior_constrain(&x->estimate->priors[k], coordinate);
    const double tail = exp(-fabs(coordinate)), rise = (coordinate > 0 ? 1 : tail) / (1 + tail);
    return (rcal_constrained){x->knee[k] * (fmax(coordinate, 0) + log1p(tail)), x->knee[k] * rise, log(rise),
                              1 - rise};
}

static double unconstrain(const expansion *x, size_t k, double value) {
    return x->knee[k] == 0 ? rcal_prior_unconstrain(&x->estimate->priors[k], value)
                           : value / x->knee[k] + log(-expm1(-value / x->knee[k]));
}

/* One parameter's own part of the log likelihood, and the coordinate of its cross terms, which near the mode
 * is the log of its value over the mode's. */
typedef struct {
    double own, own_slope, straight, straight_slope;
} part;

static part part_at(const expansion *x, size_t k, double value) {
    const rcal_noise_slopes *slopes = &x->estimate->slopes;
    const double mode = x->estimate->value[slopes->id[k]], ratio = value / mode, shape = x->shape[k];
    if (x->draws[k] == 0) {
        const double power = pow(ratio, shape), straight = (power - 1) / shape;
        const double pull = fmax(slopes->information[k][k], 0) * straight;
        return (part){straight * (slopes->gradient[k] - pull / 2),
                      (slopes->gradient[k] - pull) * power / value, straight, power / value};
    }
    const double variance = 1 + shape * (ratio * ratio - 1), root = 1 / cbrt(variance),
                 growth = ratio / (mode * variance);
    return (part){-x->draws[k] * (log(variance) + x->ratio[k] * (1 / variance - 1)) / 2,
                  x->draws[k] * shape * (x->ratio[k] / variance - 1) * growth, 1.5 * (1 - root) / shape,
                  root * growth};
}

/* The expanded log likelihood. `straight` takes the coordinates, and `slope` its slope by each value. */
static double likelihood_at(const expansion *x, const double *value, double *straight, double *slope) {
    const rcal_noise_slopes *slopes = &x->estimate->slopes;
    part parts[RCAL_MAX_TUNED];
    double likelihood = 0;
    for (size_t k = 0; k < x->count; k++) {
        parts[k] = part_at(x, k, value[slopes->id[k]]);
        straight[k] = parts[k].straight;
    }
    for (size_t k = 0; k < x->count; k++) {
        const double pull =
            rcal_dot(x->count, slopes->information[k], straight) - slopes->information[k][k] * straight[k];
        likelihood += parts[k].own - straight[k] * pull / 2;
        slope[k] = parts[k].own_slope - pull * parts[k].straight_slope;
    }
    if (!x->marginal || likelihood > 0)
        return likelihood;
    for (size_t k = 0; k < x->count; k++)
        slope[k] /= 1 - likelihood / proposal_tail;
    return -proposal_tail * log1p(-likelihood / proposal_tail);
}

static void values_at(const expansion *x, const double *position, double *value,
                      rcal_constrained *constrained) {
    for (size_t k = 0; k < x->count; k++) {
        constrained[k] = constrain(x, k, position[k]);
        value[x->estimate->slopes.id[k]] = constrained[k].value;
    }
}

static double evaluate(const void *context, const double *position, double *gradient) {
    const expansion *x = context;
    rcal_constrained constrained[RCAL_MAX_TUNED];
    double value[RCAL_PARAMETER_COUNT], straight[RCAL_MAX_TUNED];
    values_at(x, position, value, constrained);
    double density = likelihood_at(x, value, straight, gradient);
    for (size_t k = 0; k < x->count; k++) {
        double slope;
        density += rcal_prior_log_density(&x->estimate->priors[k], constrained[k].value, &slope) +
                   constrained[k].log_jacobian;
        gradient[k] = (gradient[k] + slope) * constrained[k].slope + constrained[k].d_log_jacobian;
    }
    return density;
}

static double correction(const void *context, const double *position) {
    const expansion *x = context;
    rcal_constrained constrained[RCAL_MAX_TUNED];
    double value[RCAL_PARAMETER_COUNT], straight[RCAL_MAX_TUNED], slope[RCAL_MAX_TUNED];
    memcpy(value, x->estimate->value, sizeof value);
    values_at(x, position, value, constrained);
    const double excess = rcal_marginal_at(x->marginal, value, NULL, NULL) - x->at_mode -
                          likelihood_at(x, value, straight, slope);
    return excess > largest_excess ? largest_excess : excess;
}

/* A length of memory is lognormal about its profile's peak, and the noise follows it. */
static void draw_memory(const rcal_joint_estimate *e, rcal_random *random, double *value) {
    const double change = e->memory.sd * rcal_random_normal(random);
    value[e->memory.id] *= exp(change);
    for (size_t k = 0; k < e->slopes.count; k++)
        if (e->priors[k].kind != RCAL_PRIOR_BETA)
            value[e->slopes.id[k]] *= exp(e->memory.by_log[k] * change);
}

static void complete_draw(const expansion *x, const rcal_draws *sampled, uint64_t seed, size_t draw,
                          double *value, double *unknowns) {
    const rcal_joint_estimate *e = x->estimate;
    const size_t count = e->unknowns.spec.unknown_count;
    rcal_random random = rcal_random_seed(seed, RCAL_MAX_CHAINS + draw);
    rcal_constrained constrained[RCAL_MAX_TUNED];
    double position[RCAL_MAX_TUNED], straight[RCAL_MAX_TUNED], slope[RCAL_MAX_TUNED],
        normals[RCAL_MAX_UNKNOWNS];
    for (size_t k = 0; k < x->count; k++)
        position[k] = rcal_draws_column(sampled, k)[draw];
    memcpy(value, e->value, RCAL_PARAMETER_COUNT * sizeof *value);
    values_at(x, position, value, constrained);
    for (size_t j = 0; j < count; j++)
        normals[j] = rcal_random_normal(&random);
    if (!x->marginal || isnan(rcal_marginal_at(x->marginal, value, normals, unknowns))) {
        draw_memory(e, &random, value);
        rcal_problem_draw(e->problem, normals, unknowns);
        likelihood_at(x, value, straight, slope);
        for (size_t k = 0; k < x->count; k++)
            for (size_t j = 0; j < count; j++)
                unknowns[j] += straight[k] * e->slopes.sensitivity[k * count + j];
    }
}

static rcal_status run_chains(expansion *x, const rcal_sample_options *wanted, rcal_joint_draws *draws,
                              rcal_error *error) {
    const rcal_joint_estimate *e = x->estimate;
    double initial[RCAL_MAX_TUNED];
    for (size_t k = 0; k < x->count; k++)
        initial[k] = unconstrain(x, k, e->value[e->slopes.id[k]]);
    rcal_sample_options options = *wanted;
    options.initial = initial;
    options.target_acceptance = wanted->target_acceptance > 0 ? wanted->target_acceptance : 0.9;
    options.correction = x->marginal ? correction : NULL;
    const rcal_status status =
        rcal_sample(&(rcal_density){x->count, evaluate, x}, &options, &draws->sampled, error);
    if (status != RCAL_OK)
        return status;
    const size_t unknowns = e->unknowns.spec.unknown_count;
    draws->count = options.chains * options.draws;
    draws->unknowns = malloc((draws->count * unknowns + 1) * sizeof *draws->unknowns);
    draws->value = malloc(draws->count * sizeof *draws->value);
    if (!draws->unknowns || !draws->value)
        return RCAL_OUT_OF_MEMORY(error);
#pragma omp parallel for
    for (size_t s = 0; s < draws->count; s++)
        complete_draw(x, &draws->sampled.draws, options.seed, s, draws->value[s],
                      draws->unknowns + s * unknowns);
    return RCAL_OK;
}

rcal_status rcal_joint_sample(const rcal_joint_estimate *e, const rcal_sample_options *options, bool verify,
                              rcal_joint_draws *draws, rcal_error *error) {
    *draws = (rcal_joint_draws){.exact = verify && e->model.dispersion == 0 &&
                                         rcal_marginal_cost(e->problem) < most_exact_cost};
    expansion x = expand(e);
    rcal_marginal *marginal = draws->exact ? rcal_marginal_create(e->problem) : NULL;
    x.marginal = marginal;
    x.at_mode = marginal ? rcal_marginal_at(marginal, e->value, NULL, NULL) : 0;
    const rcal_status status =
        draws->exact && !marginal ? RCAL_OUT_OF_MEMORY(error) : run_chains(&x, options, draws, error);
    rcal_marginal_free(marginal);
    return status;
}

void rcal_joint_draws_free(rcal_joint_draws *draws) {
    rcal_sample_result_free(&draws->sampled);
    free(draws->unknowns);
    free(draws->value);
    *draws = (rcal_joint_draws){0};
}
