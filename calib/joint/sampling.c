/* NUTS moves on an expansion of the likelihood about the mode. Errors of sd x behave like some number of
 * draws of variance x^2 + b, and the slope, the information and the freedom at the mode give that number and
 * b. Each such likelihood is exactly Gaussian in the signed root of its deviance, so the cross terms are
 * taken in that, and the sum has one peak. Any other parameter is expanded in the power that lets its
 * likelihood level off where it has no say. */
#include "calib/joint/sampling.h"

#include "filter/smooth/marginal.h"
#include "model/numeric/cholesky.h"
#include "model/numeric/scratch.h"

#include <stdlib.h>

/* Multiplications; about 0.05 ms a draw. */
static const double most_exact_cost = 2e6;
/* A few draws would take all the weight wherever the expansion's tail is the lighter. So past so many nats it
 * falls as a power, and what the likelihood still exceeds it by is cut off (Ionides 2008). That thins the far
 * ends of a ridge between two sds, of which the other parameters feel only the sum. */
static const double proposal_tail = 8, largest_excess = 1;

typedef struct {
    const rcal_joint_estimate *estimate;
    const rcal_marginal *marginal;
    size_t count;
    double draws[RCAL_MAX_TUNED],
        ratio[RCAL_MAX_TUNED];    /* of an sd: how many, and their mean square over the mode's */
    double shape[RCAL_MAX_TUNED]; /* x^2 / (x^2 + b) at the mode, or the power */
    double knee[RCAL_MAX_TUNED];  /* an sd is knee softplus(coordinate): no wall above, and no funnel below */
    double correlation[RCAL_MAX_TUNED][RCAL_MAX_TUNED]; /* the information, scaled to a unit diagonal */
} expansion;

/* The information is only nearly positive definite, and along a ridge that would be a hill. */
static void correlate(expansion *x) {
    const rcal_noise_slopes *slopes = &x->estimate->slopes;
    for (int doubling = 0; doubling < 32; doubling++) {
        const double shrinkage = ldexp(1e-4, doubling);
        double factor[RCAL_MAX_TUNED][RCAL_MAX_TUNED] = {{0}};
        for (size_t a = 0; a < x->count; a++)
            for (size_t b = 0; b < x->count; b++) {
                const double scale = sqrt(slopes->information[a][a]) * sqrt(slopes->information[b][b]);
                factor[a][b] = x->correlation[a][b] =
                    a == b      ? 1
                    : scale > 0 ? slopes->information[a][b] / (scale * (1 + shrinkage))
                                : 0;
            }
        if (!isnan(rcal_cholesky_factor(factor[0], x->count, 0, RCAL_MAX_TUNED)))
            return;
    }
}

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
    correlate(&x);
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

/* One parameter's own log likelihood is gradient straight - root^2 / 2. Near the mode, `straight` is the log
 * of its value over the mode's. */
typedef struct {
    double straight, straight_slope, root, root_slope;
} part;

static part part_at(const expansion *x, size_t k, double value) {
    const rcal_noise_slopes *slopes = &x->estimate->slopes;
    const double mode = x->estimate->value[slopes->id[k]], ratio = value / mode, shape = x->shape[k];
    const double steepness = sqrt(fmax(slopes->information[k][k], 0));
    if (x->draws[k] == 0) {
        const double power = pow(ratio, shape), straight = (power - 1) / shape;
        return (part){straight, power / value, steepness * straight, steepness * power / value};
    }
    const double variance = 1 + shape * (ratio * ratio - 1), third = 1 / cbrt(variance),
                 growth = ratio / (mode * variance), excess = x->ratio[k] - 1;
    const double straight = 1.5 * (1 - third) / shape;
    const double deviance = log(variance) + x->ratio[k] * (1 / variance - 1) + 3 * excess * (1 - third);
    const double bend =
        shape * sqrt(x->draws[k] * (4 * x->ratio[k] + 2) / 3); /* root over straight, at the mode */
    if (deviance < 1e-10)
        return (part){straight, third * growth, bend * straight, bend * third * growth};
    const double root = copysign(sqrt(x->draws[k] * deviance), straight);
    return (part){straight, third * growth, root,
                  x->draws[k] * shape * (1 - x->ratio[k] / variance + excess * third) * growth / root};
}

/* The expanded log likelihood. `straight` takes the coordinates, and `slope` its slope by each value. */
static double likelihood_at(const expansion *x, const double *value, double *straight, double *slope) {
    const rcal_noise_slopes *slopes = &x->estimate->slopes;
    part parts[RCAL_MAX_TUNED];
    double roots[RCAL_MAX_TUNED], likelihood = 0;
    for (size_t k = 0; k < x->count; k++) {
        parts[k] = part_at(x, k, value[slopes->id[k]]);
        straight[k] = parts[k].straight;
        roots[k] = parts[k].root;
    }
    for (size_t k = 0; k < x->count; k++) {
        const double pull = rcal_dot(x->count, x->correlation[k], roots);
        likelihood += slopes->gradient[k] * straight[k] - roots[k] * pull / 2;
        slope[k] = slopes->gradient[k] * parts[k].straight_slope - pull * parts[k].root_slope;
    }
    if (!x->marginal || likelihood > 0)
        return likelihood;
    for (size_t k = 0; k < x->count; k++)
        slope[k] /= 1 - likelihood / proposal_tail;
    return -proposal_tail * log1p(-likelihood / proposal_tail);
}

static double evaluate(const void *context, const double *position, double *gradient) {
    const expansion *x = context;
    rcal_constrained constrained[RCAL_MAX_TUNED];
    double value[RCAL_PARAMETER_COUNT] = {0}, straight[RCAL_MAX_TUNED];
    for (size_t k = 0; k < x->count; k++) {
        constrained[k] = constrain(x, k, position[k]);
        value[x->estimate->slopes.id[k]] = constrained[k].value;
    }
    double density = likelihood_at(x, value, straight, gradient);
    for (size_t k = 0; k < x->count; k++) {
        double slope;
        density += rcal_prior_log_density(&x->estimate->priors[k], constrained[k].value, &slope) +
                   constrained[k].log_jacobian;
        gradient[k] = (gradient[k] + slope) * constrained[k].slope + constrained[k].d_log_jacobian;
    }
    return density;
}

/* A length of memory is lognormal about its profile's peak, and the noise follows it. */
static void draw_memory(const rcal_joint_estimate *e, rcal_random *random, double *value) {
    const double change = e->memory.sd * rcal_random_normal(random);
    value[e->memory.id] *= exp(change);
    for (size_t k = 0; k < e->slopes.count; k++)
        if (e->priors[k].kind != RCAL_PRIOR_BETA)
            value[e->slopes.id[k]] *= exp(e->memory.by_log[k] * change);
}

static void read_draw(const expansion *x, const rcal_draws *sampled, size_t draw, double *value) {
    memcpy(value, x->estimate->value, RCAL_PARAMETER_COUNT * sizeof *value);
    for (size_t k = 0; k < x->count; k++)
        value[x->estimate->slopes.id[k]] = constrain(x, k, rcal_draws_column(sampled, k)[draw]).value;
}

/* Turns log likelihoods into weights over the expansion, and adds their logarithms to `density`. */
static void weigh(const expansion *x, const rcal_joint_draws *draws, double at_mode, double *weight,
                  double *density) {
    for (size_t s = 0; s < draws->count; s++) {
        double straight[RCAL_MAX_TUNED], slope[RCAL_MAX_TUNED];
        const double excess = weight[s] - at_mode - likelihood_at(x, draws->value[s], straight, slope);
        const double kept = fmin(rcal_known_or(excess, -INFINITY), largest_excess);
        density[s] += kept;
        weight[s] = exp(kept);
    }
}

/* Systematic resampling repeats the fewest draws and keeps their order, so the ESS shows what it cost. False
 * when no draw has any weight. */
static bool pick_sources(const double *weight, size_t first, size_t length, rcal_random *random,
                         size_t *source) {
    const double share = rcal_sum(length, weight + first) / (double)length;
    double ahead = share * rcal_random_uniform(random);
    for (size_t s = first, at = first; s < first + length; s++) {
        while (ahead > weight[at] && at + 1 < first + length)
            ahead -= weight[at++];
        ahead += share;
        source[s] = at;
    }
    return share > 0;
}

/* Resamples each chain by the likelihood over its expansion (Rubin 1988). One elimination gives a draw both
 * its weight and its unknowns, and a repeat draws them afresh. */
static rcal_status resample(const expansion *x, rcal_random *random, rcal_joint_draws *draws,
                            rcal_error *error) {
    const rcal_draws *sampled = &draws->sampled.draws;
    const size_t count = draws->count, width = x->estimate->unknowns.spec.unknown_count;
    double *recorded = rcal_draws_column(sampled, x->count + RCAL_STATISTIC_LOG_DENSITY), at_mode;
    RCAL_SCRATCH(double, weight, (2 + width) * count, error);
    RCAL_SCRATCH(size_t, which, 2 * count, error);
    double *density = weight + count, *drawn = density + count;
    size_t *source = which + count, repeats = 0;
    for (size_t s = 0; s < count; s++) {
        which[s] = s;
        density[s] = recorded[s];
    }
    for (size_t k = 0; k < count * width; k++)
        drawn[k] = rcal_random_normal(random);
    if (!rcal_marginal_at(x->marginal, 1, which, x->estimate->value, &at_mode, NULL) ||
        !rcal_marginal_at(x->marginal, count, which, *draws->value, weight, drawn))
        return RCAL_OUT_OF_MEMORY(error);
    weigh(x, draws, at_mode, weight, density);
    for (size_t first = 0; first < count; first += sampled->length)
        draws->exact &= pick_sources(weight, first, sampled->length, random, source);
    for (size_t s = 0; draws->exact && s < count; s++) {
        read_draw(x, sampled, source[s], draws->value[s]);
        recorded[s] = density[source[s]];
        if (s > 0 && source[s] == source[s - 1])
            which[repeats++] = s;
        else
            memcpy(draws->unknowns + s * width, drawn + source[s] * width, width * sizeof *drawn);
    }
    return rcal_marginal_at(x->marginal, repeats, which, *draws->value, weight, draws->unknowns)
               ? RCAL_OK
               : RCAL_OUT_OF_MEMORY(error);
}

/* The unknowns follow the noise as they do at the mode, and keep the covariance that they have there. */
static void extrapolate(const expansion *x, rcal_random *random, double *value, double *unknowns) {
    const rcal_joint_estimate *e = x->estimate;
    const size_t count = e->unknowns.spec.unknown_count;
    double straight[RCAL_MAX_TUNED], slope[RCAL_MAX_TUNED];
    draw_memory(e, random, value);
    rcal_problem_draw(e->problem, unknowns);
    likelihood_at(x, value, straight, slope);
    for (size_t k = 0; k < x->count; k++)
        for (size_t j = 0; j < count; j++)
            unknowns[j] += straight[k] * e->slopes.sensitivity[k * count + j];
}

static rcal_status complete_draws(const expansion *x, uint64_t seed, rcal_joint_draws *draws,
                                  rcal_error *error) {
    const size_t count = x->estimate->unknowns.spec.unknown_count;
    rcal_random random = rcal_random_seed(seed, RCAL_MAX_CHAINS);
    for (size_t s = 0; s < draws->count; s++)
        read_draw(x, &draws->sampled.draws, s, draws->value[s]);
    for (size_t k = 0; k < draws->count * count; k++)
        draws->unknowns[k] = rcal_random_normal(&random);
    if (draws->exact)
        RCAL_TRY(resample(x, &random, draws, error));
    for (size_t s = 0; !draws->exact && s < draws->count; s++)
        extrapolate(x, &random, draws->value[s], draws->unknowns + s * count);
    return RCAL_OK;
}

static rcal_status run_chains(expansion *x, const rcal_sample_options *wanted, rcal_joint_draws *draws,
                              rcal_error *error) {
    const rcal_joint_estimate *e = x->estimate;
    double initial[RCAL_MAX_TUNED];
    for (size_t k = 0; k < x->count; k++)
        initial[k] = unconstrain(x, k, e->value[e->slopes.id[k]]);
    rcal_sample_options options = *wanted;
    options.initial = initial;
    /* Two sds that share a ridge mix slowly, and chains that had to be lengthened would weigh three times the
     * draws. */
    options.skipped = draws->exact;
    options.target_acceptance = wanted->target_acceptance > 0 ? wanted->target_acceptance : 0.9;
    const rcal_status status =
        rcal_sample(&(rcal_density){x->count, evaluate, x}, &options, &draws->sampled, error);
    if (status != RCAL_OK)
        return status;
    const size_t unknowns = e->unknowns.spec.unknown_count;
    draws->count = options.chains * options.draws;
    draws->unknowns = malloc((draws->count * unknowns + 1) * sizeof *draws->unknowns);
    draws->value = malloc(draws->count * sizeof *draws->value);
    return draws->unknowns && draws->value ? complete_draws(x, options.seed, draws, error)
                                           : RCAL_OUT_OF_MEMORY(error);
}

rcal_status rcal_joint_sample(const rcal_joint_estimate *e, const rcal_sample_options *options, bool verify,
                              rcal_joint_draws *draws, rcal_error *error) {
    *draws = (rcal_joint_draws){.exact = verify && e->model.dispersion == 0 &&
                                         rcal_marginal_cost(e->problem) < most_exact_cost};
    expansion x = expand(e);
    rcal_marginal *marginal = draws->exact ? rcal_marginal_create(e->problem) : NULL;
    x.marginal = marginal;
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
