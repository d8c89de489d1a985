/* Alternates a numerical Hessian, which no scaling troubles, with BFGS steps, which cost one gradient. */
#include "sampler/mode.h"

#include "sampler/arrays.h"
#include "sampler/search.h"

#include <stdlib.h>

/* A climb that gains less, in nats, moved under 0.05 sd: the Hessian before it is the mode's. */
static const double SETTLED_RISE = 1e-3;
/* A surface that is still no peak after so many climbs is too rough to have one. */
enum { MOST_SADDLES = 6 };
enum { MAX_ROUNDS = 12, STEPS_A_ROUND = 40, VECTORS = 6 };

static rcal_status begin(rcal_search *search, const double *initial, const double *scales,
                         rcal_error *error) {
    for (size_t i = 0; i < search->density->dimension; i++) {
        search->position[i] = initial ? initial[i] : 0;
        search->scales[i] = scales ? scales[i] : 1;
        if (!(search->scales[i] > 0 && isfinite(search->scales[i])))
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "the scale of coordinate %zu is %g: it must be positive",
                             i, search->scales[i]);
    }
    search->gradients = 1;
    search->log_density = evaluate_checked(search->density, search->position, search->gradient);
    if (!isfinite(search->log_density))
        return RCAL_FAIL(error, RCAL_NUMERIC_FAILURE, "the density cannot be evaluated at the initial point");
    return RCAL_OK;
}

static rcal_curvature measure(rcal_search *search, double *work, double *log_determinant) {
    const rcal_density *real = search->density;
    const rcal_expansion *expansion = search->expansion;
    const size_t gradients = search->gradients;
    if (!expansion || !expansion->expand(expansion->context, search->position))
        return rcal_search_measure(search, work, log_determinant);
    search->density = &expansion->density;
    const rcal_curvature curvature = rcal_search_measure(search, work, log_determinant);
    search->density = real;
    search->gradients = gradients;
    return curvature;
}

/* On reaching a peak, leaves its covariance in `mode`. */
static bool reach_peak(rcal_search *search, double *work, rcal_mode *mode, double *log_determinant) {
    const size_t n = mode->dimension;
    for (int round = 0, saddles = 0; round < MAX_ROUNDS && saddles < MOST_SADDLES; round++) {
        const rcal_curvature curvature = measure(search, work, log_determinant);
        saddles += curvature == RCAL_CURVATURE_SADDLE;
        copy(n * n, mode->covariance, search->inverse);
        copy(n, work, search->direction);
        const double promise = rcal_search_aim(search), before = search->log_density;
        rcal_search_climb(search, STEPS_A_ROUND + n);
        if (search->log_density - before > SETTLED_RISE)
            continue;
        /* A kink can stop the climb a little short; a cliff or an endless slope stops it far short. */
        if (curvature == RCAL_CURVATURE_PEAK)
            return promise < 1;
        copy(n, search->direction, work);
        if (curvature == RCAL_CURVATURE_UNKNOWN || !rcal_search_leave_saddle(search))
            return false;
    }
    return false;
}

static rcal_status run_search(const rcal_density *density, const rcal_expansion *expansion,
                              const double *initial, const double *scales, double *block, rcal_mode *mode,
                              rcal_error *error) {
    const size_t n = density->dimension;
    rcal_search search = {.density = density, .expansion = expansion, .position = mode->position};
    double **const vectors[VECTORS] = {&search.gradient, &search.scales,         &search.direction,
                                       &search.trial,    &search.trial_gradient, &search.spare};
    for (size_t i = 0; i < VECTORS; i++)
        *vectors[i] = carve(&block, n);
    search.inverse = carve(&block, n * n);
    RCAL_TRY(begin(&search, initial, scales, error));
    if (scales) {
        rcal_search_reset(&search);
        rcal_search_climb(&search, STEPS_A_ROUND + n);
    }
    double log_determinant = 0;
    mode->usable = reach_peak(&search, block, mode, &log_determinant);
    mode->log_density = search.log_density;
    mode->log_evidence = search.log_density + (double)n * RCAL_LOG_ROOT_2PI + 0.5 * log_determinant;
    mode->gradients = search.gradients;
    if (!mode->usable) {
        rcal_search_reset(&search);
        copy(n * n, mode->covariance, search.inverse);
        mode->log_evidence = NAN;
    }
    return RCAL_OK;
}

rcal_status rcal_mode_find(const rcal_density *density, const double *initial, const double *scales,
                           rcal_mode *mode, rcal_error *error) {
    return rcal_mode_find_expanding(density, NULL, initial, scales, mode, error);
}

rcal_status rcal_mode_find_expanding(const rcal_density *density, const rcal_expansion *expansion,
                                     const double *initial, const double *scales, rcal_mode *mode,
                                     rcal_error *error) {
    const size_t n = density->dimension;
    *mode = (rcal_mode){0};
    if (n == 0 || !density->evaluate)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "a density needs a coordinate and a function");
    if (n > RCAL_MAX_DIMENSION)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%zu parameters are past the limit of %d", n,
                         RCAL_MAX_DIMENSION);
    mode->dimension = n;
    mode->position = calloc(n, sizeof(double));
    mode->covariance = calloc(n * n, sizeof(double));
    double *block = calloc(VECTORS * n + 4 * n * n, sizeof(double));
    const rcal_status status = mode->position && mode->covariance && block
                                   ? run_search(density, expansion, initial, scales, block, mode, error)
                                   : RCAL_OUT_OF_MEMORY(error);
    free(block);
    if (status != RCAL_OK)
        rcal_mode_free(mode);
    return status;
}

void rcal_mode_free(rcal_mode *mode) {
    if (!mode)
        return;
    free(mode->position);
    free(mode->covariance);
    *mode = (rcal_mode){0};
}
