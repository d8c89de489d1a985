#include "calib/fit/route.h"

#include <gsl/gsl_statistics_double.h>
#include <lapacke.h>
#include <stdlib.h>

enum { PILOT_CHAINS = 2, PILOT_WARMUP = 100, PILOT_DRAWS = 96 };

/* In rows of independent noise, of which one with memory is worth four, one with geometry two more, and
 * starting a series 48. Up to the first, a gradient costs no more than the surrogate's. Up to the second, and
 * the third, a second or so buys a gradient for each step, or a test for each draw. */
enum { SERIES_COST = 48, CHEAP_ROWS = 400, AFFORDABLE_GRADIENT = 4000, AFFORDABLE_TEST = 12000 };

/* Over the first efficiency the two posteriors are 0.01 nats apart. Under the second, tested chains stick. */
static const double as_good_as_exact = 0.98, fit_to_correct = 0.6;

static double walk(const void *context, const double *position, double *gradient) {
    const rcal_route *route = context;
    const rcal_mode *mode = &route->estimate->mode;
    if (!route->precision)
        return route->stand_in.evaluate(route->stand_in.context, position, gradient);
    double step[RCAL_MAX_DIMENSION];
    for (size_t k = 0; k < mode->dimension; k++)
        step[k] = mode->position[k] - position[k];
    for (size_t k = 0; k < mode->dimension; k++)
        gradient[k] = rcal_dot(mode->dimension, route->precision + k * mode->dimension, step);
    return mode->log_density - rcal_dot(mode->dimension, gradient, step) / 2;
}

static double correction(const void *context, const double *position) {
    const rcal_route *route = context;
    double unused[RCAL_MAX_DIMENSION];
    const double ratio =
        rcal_range_log_posterior(&route->estimate->posterior, position) - walk(route, position, unused);
    return isnan(ratio) ? -INFINITY : ratio;
}

rcal_status rcal_route_sample(rcal_route *route, const rcal_sample_options *options,
                              rcal_sample_result *sampled, rcal_error *error) {
    rcal_sample_options own = *options;
    own.mode = &route->estimate->mode;
    own.initial = own.mode->position;
    own.correction = route->corrected ? correction : NULL;
    if (own.target_acceptance == 0) {
        /* Mixtures have steep walls where a component fades out, and so has a Cauchy prior's peak. */
        const rcal_range_model model = route->estimate->state.model;
        const bool steep =
            model.family == RCAL_FAMILY_NLOS ||
            model.terms & (RCAL_TERM_OUTLIERS | RCAL_TERM_SURVEY | RCAL_TERM_HEIGHTS | RCAL_TERM_RISE);
        own.target_acceptance = steep && !route->precision ? 0.9 : rcal_sample_defaults().target_acceptance;
    }
    RCAL_TRY(rcal_sample(&route->density, &own, sampled, error));
    route->gradients += sampled->gradients;
    return RCAL_OK;
}

/* A short run on the stand-in measures its efficiency. One that diverges has cliffs that the posterior may
 * lack. */
static rcal_status try_stand_in(rcal_route *route, const rcal_sample_options *options, rcal_error *error) {
    rcal_sample_options pilot = *options;
    pilot.chains = PILOT_CHAINS;
    pilot.warmup = PILOT_WARMUP;
    pilot.draws = PILOT_DRAWS / PILOT_CHAINS;
    pilot.max_depth = pilot.max_depth < 7 ? pilot.max_depth : 7;
    pilot.max_reruns = 0;
    pilot.progress = NULL;
    RCAL_AUTO(rcal_sample_result) sampled = {0};
    RCAL_TRY(rcal_route_sample(route, &pilot, &sampled, error));
    double weights[PILOT_DRAWS];
#pragma omp parallel for
    for (size_t s = 0; s < PILOT_DRAWS; s++) {
        double position[RCAL_MAX_DIMENSION];
        for (size_t k = 0; k < route->density.dimension; k++)
            position[k] = rcal_draws_column(&sampled.draws, k)[s];
        weights[s] = correction(route, position);
    }
    const double top = gsl_stats_max(weights, 1, PILOT_DRAWS);
    for (size_t s = 0; s < PILOT_DRAWS; s++)
        weights[s] = exp(weights[s] - top);
    const double effective = pow(rcal_sum(PILOT_DRAWS, weights), 2) / rcal_dot(PILOT_DRAWS, weights, weights);
    route->efficiency = isfinite(top) && sampled.divergences < 3 ? effective / PILOT_DRAWS : 0;
    return RCAL_OK;
}

/* Takes Laplace's approximation as the stand-in if it does better than the surrogate did. */
static rcal_status try_laplace(rcal_route *route, const rcal_sample_options *options, rcal_error *error) {
    const rcal_mode *mode = &route->estimate->mode;
    const size_t n = mode->dimension;
    const double before = route->efficiency;
    double *precision = route->precision = malloc(n * n * sizeof *precision);
    if (!precision)
        return RCAL_OUT_OF_MEMORY(error);
    memcpy(precision, mode->covariance, n * n * sizeof *precision);
    const bool inverted =
        LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', (lapack_int)n, precision, (lapack_int)n) == 0 &&
        LAPACKE_dpotri(LAPACK_COL_MAJOR, 'L', (lapack_int)n, precision, (lapack_int)n) == 0;
    for (size_t k = 0; k < n * n; k++)
        precision[k] = k % n < k / n ? precision[k % n * n + k / n] : precision[k];
    const rcal_status status = inverted ? try_stand_in(route, options, error) : RCAL_OK;
    if (route->efficiency <= before) {
        rcal_route_free(route);
        route->efficiency = before;
    }
    return status;
}

static size_t cost_of(const rcal_range_posterior *posterior) {
    const rcal_observations *rows = posterior->rows;
    const unsigned terms = posterior->model.terms | rows->forced_terms;
    return rows->count * ((terms & RCAL_MEMORY_TERMS ? 4 : 1) + (terms & RCAL_GEOMETRY_TERMS ? 2 : 0)) +
           SERIES_COST * rows->group_count;
}

static rcal_route direct_route(const rcal_range_estimate *estimate) {
    return (rcal_route){estimate, rcal_range_density(&estimate->posterior), .exact = true, .efficiency = 1};
}

bool rcal_route_is_poor(const rcal_route *route) {
    return route->efficiency < fit_to_correct && rcal_route_can_retreat(route);
}

rcal_status rcal_route_retreat(rcal_route *route, const rcal_sample_options *options, rcal_error *error) {
    if (cost_of(&route->estimate->posterior) <= AFFORDABLE_GRADIENT) {
        rcal_route_free(route);
        *route = direct_route(route->estimate);
        return RCAL_OK;
    }
    route->exact = route->corrected = false;
    if (route->precision || !route->estimate->mode.usable)
        return RCAL_OK;
    route->efficiency = -1;
    const rcal_status status = try_laplace(route, options, error);
    route->efficiency = fmax(route->efficiency, 0);
    return status;
}

rcal_status rcal_route_choose(rcal_range_estimate *estimate, const rcal_sample_options *options,
                              bool is_rival, rcal_route *route, rcal_error *error) {
    rcal_range_posterior *posterior = &estimate->posterior;
    const size_t cost = cost_of(posterior);
    rcal_range_straighten(posterior, &estimate->mode);
    *route = direct_route(estimate);
    if (!posterior->surrogate || cost <= CHEAP_ROWS + SERIES_COST * posterior->rows->group_count ||
        (!estimate->mode.usable && cost <= AFFORDABLE_TEST))
        return RCAL_OK;
    *route = (rcal_route){
        estimate, {posterior->dimension, walk, route}, .stand_in = rcal_range_expansion(posterior).density};
    rcal_status status = try_stand_in(route, options, error);
    if (status == RCAL_OK && route->efficiency < fit_to_correct && estimate->mode.usable)
        status = try_laplace(route, options, error);
    if (route->efficiency < fit_to_correct && cost <= AFFORDABLE_GRADIENT) {
        rcal_route_free(route);
        *route = direct_route(estimate);
    } else if (route->efficiency >= fit_to_correct && route->efficiency < as_good_as_exact &&
               cost <= AFFORDABLE_TEST && posterior->model.inflation == 0 && !is_rival) {
        /* A composite likelihood's weight is less sure than what the test would mend. */
        route->exact = route->corrected = true;
    }
    return status;
}

void rcal_route_free(rcal_route *route) {
    free(route->precision);
    route->precision = NULL;
}
