#include "calib/fit/estimate.h"

#include "calib/fit/condense.h"
#include "calib/fit/guess.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ROUNDS = 8 };

/* Over this many seconds a straight line is as good as the truth's own interpolation. */
static const double lag_tolerance = 0.01;

static bool lag_is_stale(const rcal_range_estimate *e) {
    return fabs(e->point[RCAL_SLOT_TIME_OFFSET] - e->state.rows->source.lag) > lag_tolerance;
}

static rcal_status follow_lag(rcal_range_estimate *e, rcal_error *error) {
    if (!lag_is_stale(e))
        return RCAL_OK;
    rcal_observation_source source = e->state.rows->source;
    source.lag = e->point[RCAL_SLOT_TIME_OFFSET];
    rcal_observations_free(&e->lagged);
    e->state.rows = &e->lagged;
    return rcal_observations_create(&source, &e->lagged, error);
}

static bool condenses(const rcal_range_estimate *e) {
    return !rcal_range_has_shortcut(e->state.model) && rcal_range_worth_condensing(e->state.rows);
}

/* A radio with no antenna delay set reads 150 m long. The default prior would push part of that into the
 * other parameters, so for an offset far outside it, it moves to the nearest whole metre. */
static void follow_far_offsets(rcal_range_estimate *e, const rcal_priors *priors) {
    for (size_t g = 0; g < e->state.rows->group_count && !rcal_priors_changed(priors, "beta"); g++) {
        rcal_prior *prior = &e->posterior.parameters[e->posterior.first_offset + g].prior;
        if (fabs(e->point[RCAL_SLOT_OFFSETS + g] - prior->a) >
            6 * hypot(prior->b, e->posterior.noise_scale)) {
            prior->a = round(e->point[RCAL_SLOT_OFFSETS + g]);
            e->moved_prior = true;
        }
    }
}

/* Builds the posterior about the current point, and climbs. `gain` is how far the log density rose. */
static rcal_status climb(rcal_range_estimate *e, const rcal_priors *priors, double noise_scale, double *gain,
                         rcal_error *error) {
    rcal_range_posterior_free(&e->posterior);
    rcal_observations_free(&e->condensed);
    rcal_mode_free(&e->mode);
    rcal_status status = RCAL_OK;
    if (condenses(e))
        status = rcal_range_condense(&e->state, noise_scale, &e->condensed, e->tilt, error);
    if (status == RCAL_OK)
        status = rcal_range_posterior_create(condenses(e) ? &e->condensed : e->state.rows, e->state.model,
                                             priors, noise_scale, &e->posterior, error);
    if (status != RCAL_OK)
        return status;
    e->posterior.tilt = condenses(e) ? e->tilt : NULL;
    follow_far_offsets(e, priors);
    const rcal_density density = rcal_range_density(&e->posterior);
    double position[RCAL_MAX_SLOTS], gradient[RCAL_MAX_SLOTS];
    rcal_range_to_position(&e->posterior, e->point, position);
    status = rcal_mode_find(&density, position, NULL, &e->mode, error);
    if (status != RCAL_OK)
        return status;
    *gain = e->mode.log_density - density.evaluate(density.context, position, gradient);
    e->gradients += e->mode.gradients + 1;
    rcal_range_to_point(&e->posterior, e->mode.position, e->point);
    return RCAL_OK;
}

/* The lag's linearisation and the condensed rows hold near the point they were made at, so both are made
 * again until the mode stays put. */
static rcal_status settle(rcal_range_estimate *e, const rcal_priors *priors, const rcal_range_estimate *start,
                          rcal_error *error) {
    const rcal_range_model model = e->state.model;
    rcal_status status = RCAL_OK;
    double noise_scale = 0, gain = 0;
    if (start && model.terms & RCAL_TERM_LAG)
        e->point[RCAL_SLOT_TIME_OFFSET] = start->point[RCAL_SLOT_TIME_OFFSET];
    for (int round = 0; status == RCAL_OK && round < MOST_ROUNDS; round++) {
        double earlier[RCAL_MAX_SLOTS];
        for (size_t slot = 0; slot < rcal_slot_count(e->state.rows); slot++)
            earlier[slot] = e->point[slot];
        const rcal_range_state own = {e->state.rows, model, earlier}, *given = start ? &start->state : NULL;
        status = follow_lag(e, error);
        if (status == RCAL_OK)
            status = rcal_range_guess(e->state.rows, model, round > 0 ? &own : given, e->point, &noise_scale,
                                      error);
        if (status == RCAL_OK)
            status = climb(e, priors, noise_scale, &gain, error);
        if (status == RCAL_OK && !lag_is_stale(e) && (!condenses(e) || gain < 0.5))
            break;
    }
    return status;
}

rcal_status rcal_range_estimate_create(const rcal_observations *rows, rcal_range_model model,
                                       const rcal_priors *priors, const rcal_range_estimate *start,
                                       rcal_range_estimate **estimate, rcal_error *error) {
    *estimate = NULL;
    if (model.terms & ~rows->possible_terms) {
        char name[RCAL_RANGE_NAME_SIZE];
        rcal_range_model_name(model, name);
        return RCAL_FAIL(
            error, RCAL_BAD_INPUT,
            "%s cannot be fitted to this run: lag and lever need a robot that moves, rise needs "
            "beacons with a z, heights needs beacons without one, and pairs.csv allows none of them",
            name);
    }
    rcal_range_estimate *e = calloc(1, sizeof *e);
    if (!e)
        return RCAL_OUT_OF_MEMORY(error);
    e->point = calloc(rcal_slot_count(rows), sizeof *e->point);
    e->tilt = calloc(rcal_slot_count(rows), sizeof *e->tilt);
    e->state = (rcal_range_state){rows, model, e->point};
    const rcal_status status =
        e->point && e->tilt ? settle(e, priors, start, error) : RCAL_OUT_OF_MEMORY(error);
    if (status == RCAL_OK)
        *estimate = e;
    else
        rcal_range_estimate_free(e);
    return status;
}

void rcal_range_estimate_free(rcal_range_estimate *estimate) {
    if (!estimate)
        return;
    rcal_range_posterior_free(&estimate->posterior);
    rcal_mode_free(&estimate->mode);
    rcal_observations_free(&estimate->lagged);
    rcal_observations_free(&estimate->condensed);
    free(estimate->point);
    free(estimate->tilt);
    free(estimate);
}
