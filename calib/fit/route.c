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

/* NUTS meets Laplace's approximation as a standard normal, whose gradient needs no matrix. */
static double walk(const void *context, const double *position, double *gradient) {
    const rcal_route *route = context;
    if (!route->root)
        return route->stand_in.evaluate(route->stand_in.context, position, gradient);
    for (size_t k = 0; k < route->density.dimension; k++)
        gradient[k] = -position[k];
    return route->estimate->mode.log_density - rcal_dot(route->density.dimension, position, position) / 2;
}

/* From the coordinates that NUTS walks in to the posterior's. */
RCAL_KERNEL static void unwhiten(const rcal_route *route, const double *walked, double *position) {
    const size_t n = route->density.dimension;
    for (size_t k = 0; k < n; k++)
        position[k] = route->root
                          ? route->estimate->mode.position[k] + rcal_dot(k + 1, route->root + k * n, walked)
                          : walked[k];
}

static double correction(const void *context, const double *walked) {
    const rcal_route *route = context;
    double position[route->density.dimension];
    unwhiten(route, walked, position);
    const double exact = rcal_range_log_posterior(&route->estimate->posterior, position);
    const double ratio = exact - walk(route, walked, position);
    return isnan(ratio) ? -INFINITY : ratio;
}

static void read_draw(const rcal_draws *draws, size_t draw, size_t dimension, double *position) {
    for (size_t k = 0; k < dimension; k++)
        position[k] = rcal_draws_column(draws, k)[draw];
}

static rcal_status run_chains(rcal_route *route, const rcal_sample_options *options,
                              rcal_sample_result *sampled, rcal_error *error) {
    rcal_sample_options own = *options;
    own.mode = route->root ? &route->standard : &route->estimate->mode;
    own.initial = own.mode->position;
    own.correction = route->corrected ? correction : NULL;
    if (own.target_acceptance == 0) {
        /* Mixtures have steep walls where a component fades out, and so has a Cauchy prior's peak. */
        const rcal_range_model model = route->estimate->state.model;
        const bool steep =
            model.family == RCAL_FAMILY_NLOS ||
            model.terms & (RCAL_TERM_OUTLIERS | RCAL_TERM_SURVEY | RCAL_TERM_HEIGHTS | RCAL_TERM_RISE);
        own.target_acceptance = steep && !route->root ? 0.9 : rcal_sample_defaults().target_acceptance;
    }
    RCAL_TRY(rcal_sample(&route->density, &own, sampled, error));
    route->gradients += sampled->gradients;
    return RCAL_OK;
}

rcal_status rcal_route_sample(rcal_route *route, const rcal_sample_options *options,
                              rcal_sample_result *sampled, rcal_error *error) {
    RCAL_TRY(run_chains(route, options, sampled, error));
    if (!route->root)
        return RCAL_OK;
    const size_t n = route->density.dimension;
#pragma omp parallel for
    for (size_t s = 0; s < options->chains * options->draws; s++) {
        double walked[n], position[n];
        memset(walked, 0, sizeof walked);
        read_draw(&sampled->draws, s, n, walked);
        unwhiten(route, walked, position);
        for (size_t k = 0; k < n; k++)
            rcal_draws_column(&sampled->draws, k)[s] = position[k];
    }
    return RCAL_OK;
}

/* A short run on the stand-in measures its efficiency. One that diverges has cliffs that the posterior may
 * lack. */
static rcal_status try_stand_in(rcal_route *route, const rcal_sample_options *options, rcal_error *error) {
    rcal_sample_options pilot = *options;
    pilot.chains = PILOT_CHAINS;
    pilot.warmup = PILOT_WARMUP;
    pilot.draws = PILOT_DRAWS / PILOT_CHAINS;
    pilot.max_depth = pilot.max_depth < RCAL_PILOT_DEPTH ? pilot.max_depth : RCAL_PILOT_DEPTH;
    pilot.max_reruns = 0;
    pilot.progress = NULL;
    RCAL_AUTO(rcal_sample_result) sampled = {0};
    RCAL_TRY(run_chains(route, &pilot, &sampled, error));
    double weights[PILOT_DRAWS];
#pragma omp parallel for
    for (size_t s = 0; s < PILOT_DRAWS; s++) {
        double position[route->density.dimension];
        read_draw(&sampled.draws, s, route->density.dimension, position);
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
    route->root = malloc(n * n * sizeof *route->root);
    route->standard =
        (rcal_mode){n, calloc(n, sizeof(double)), mode->log_density, true, calloc(n * n, sizeof(double))};
    if (!route->root || !route->standard.position || !route->standard.covariance)
        return RCAL_OUT_OF_MEMORY(error);
    for (size_t k = 0; k < n; k++)
        route->standard.covariance[k * n + k] = 1;
    memcpy(route->root, mode->covariance, n * n * sizeof *route->root);
    const bool definite =
        LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'U', (lapack_int)n, route->root, (lapack_int)n) == 0;
    const rcal_status status = definite ? try_stand_in(route, options, error) : RCAL_OK;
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
    if (route->root || !route->estimate->mode.usable)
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
    free(route->root);
    route->root = NULL;
    rcal_mode_free(&route->standard);
}
