#include "calib/fit/estimate.h"

#include "calib/fit/guess.h"
#include "model/numeric/order.h"

#include <stdlib.h>

enum { MOST_ROUNDS = 8 };

/* Over this many seconds a straight line is as good as the truth's own interpolation. */
static const double lag_tolerance = 0.01;

static bool lag_is_stale(const rcal_range_estimate *e) {
    const rcal_observations *rows = e->state.rows;
    for (const rcal_group *group = rows->groups; !rows->is_static && group < rows->groups + rows->group_count;
         group++) {
        const double lag = group->base[0][RCAL_TIME_OFFSET] + e->point[group->slot[0][RCAL_TIME_OFFSET]];
        const double drift = group->base[0][RCAL_CLOCK_DRIFT] + e->point[group->slot[0][RCAL_CLOCK_DRIFT]];
        const double age = rows->column[RCAL_COLUMN_TIME][group->begin] - group->last_time;
        if (fmax(fabs(lag), fabs(lag + drift * age)) > lag_tolerance)
            return true;
    }
    return false;
}

/* A beacon that the rows place is placed afresh, so its coordinates keep their sum with their origins. */
static rcal_status follow_lag(rcal_range_estimate *e, rcal_error *error) {
    rcal_observations lagged;
    rcal_observation_source source = e->state.rows->source;
    source.lagged = e->point;
    const rcal_status status = rcal_observations_create(&source, &lagged, error);
    if (status != RCAL_OK)
        return status;
    for (size_t slot = RCAL_RADIO_END; slot < lagged.slot_count; slot++)
        if (lagged.slots[slot].name[0])
            e->point[slot] += e->state.rows->slots[slot].origin - lagged.slots[slot].origin;
    rcal_observations_free(&e->lagged);
    e->lagged = lagged;
    e->state.rows = &e->lagged;
    return RCAL_OK;
}

static bool is_offset(const rcal_range_parameter *q, const rcal_priors *priors) {
    return (q->id == RCAL_BETA || q->id == RCAL_TAG_OFFSET) && !rcal_priors_changed(priors, q->id);
}

/* A radio with no antenna delay set reads 150 m long, and the tag's delay is in every offset. The default
 * prior would push part of that into the other parameters. So it moves to the nearest whole metre, for all
 * beacons when their mean is three of its own sds out, and for any radio that is then six out. A first guess
 * is too rough for the former. Returns whether a prior changed. */
static bool follow_far_offsets(rcal_range_estimate *e, const rcal_priors *priors, bool guessed) {
    rcal_range_parameter *const first = e->posterior.parameters, *const end =
                                                                     first + e->posterior.first_noise;
    double offsets[e->posterior.dimension];
    size_t count = 0;
    for (const rcal_range_parameter *q = first; q < end; q++)
        if (q->id == RCAL_BETA)
            offsets[count++] = e->point[q->slot];
    const double common = count && !guessed ? round(rcal_median(offsets, count)) : 0;
    bool changed = e->moved_prior = false;
    for (rcal_range_parameter *q = first; q < end; q++) {
        if (!is_offset(q, priors))
            continue;
        const double sd = hypot(q->prior.b, e->posterior.noise_scale);
        double centre = q->id == RCAL_BETA && fabs(common) * sqrt((double)count) > 3 * sd ? common : 0;
        centre = fabs(e->point[q->slot] - centre) > 6 * sd ? round(e->point[q->slot]) : centre;
        changed |= centre != q->prior.a;
        e->moved_prior |= centre != 0;
        q->prior.a = centre;
    }
    return changed;
}

static rcal_status find_peak(rcal_range_estimate *e, rcal_error *error) {
    const rcal_density density = rcal_range_density(&e->posterior);
    const rcal_expansion expansion = rcal_range_expansion(&e->posterior);
    double position[density.dimension];
    rcal_range_to_position(&e->posterior, e->point, position);
    rcal_mode_free(&e->mode);
    const rcal_status status = rcal_mode_find_expanding(
        &density, rcal_range_has_shortcut(e->state.rows, e->state.model) ? NULL : &expansion, position, NULL,
        &e->mode, error);
    if (status != RCAL_OK)
        return status;
    e->log_evidence = e->mode.log_evidence + rcal_range_log_constant(&e->posterior);
    rcal_range_to_point(&e->posterior, e->mode.position, e->point);
    return RCAL_OK;
}

/* Builds the posterior about the current point, and climbs. */
static rcal_status climb(rcal_range_estimate *e, const rcal_priors *priors, double noise_scale, bool guessed,
                         rcal_error *error) {
    rcal_range_posterior_free(&e->posterior);
    rcal_status status =
        rcal_range_posterior_create(e->state.rows, e->state.model, priors, noise_scale, &e->posterior, error);
    if (status != RCAL_OK)
        return status;
    follow_far_offsets(e, priors, guessed);
    status = find_peak(e, error);
    return status == RCAL_OK && follow_far_offsets(e, priors, false) ? find_peak(e, error) : status;
}

rcal_status rcal_range_estimate_settle(rcal_range_estimate *estimate, const rcal_priors *priors,
                                       rcal_error *error) {
    for (int round = 0; round < MOST_ROUNDS && lag_is_stale(estimate); round++) {
        RCAL_TRY(follow_lag(estimate, error));
        RCAL_TRY(climb(estimate, priors, estimate->posterior.noise_scale, false, error));
    }
    return RCAL_OK;
}

static rcal_status find_mode(rcal_range_estimate *e, const rcal_priors *priors,
                             const rcal_range_estimate *start, bool settles, rcal_error *error) {
    double noise_scale = 0;
    if (settles && start &&
        start->state.model.terms & e->state.model.terms & (RCAL_TERM_LAG | RCAL_TERM_DRIFT)) {
        for (size_t slot = 0; slot < e->state.rows->slot_count; slot++)
            e->point[slot] =
                rcal_slot_is_fitted(e->state.rows, e->state.model, slot) ? start->point[slot] : 0;
        if (lag_is_stale(e))
            RCAL_TRY(follow_lag(e, error));
    }
    RCAL_TRY(rcal_range_guess(e->state.rows, e->state.model, start ? &start->state : NULL, e->point,
                              &noise_scale, error));
    RCAL_TRY(climb(e, priors, noise_scale, !start, error));
    return settles ? rcal_range_estimate_settle(e, priors, error) : RCAL_OK;
}

rcal_status rcal_range_refuse_terms(const rcal_observations *rows, rcal_range_model model,
                                    rcal_error *error) {
    char name[RCAL_RANGE_NAME_SIZE];
    rcal_range_model_name(model, name);
    const unsigned term = model.terms & ~rows->possible_terms;
    const char *need = rows->is_static ? "a run with a track, and not pairs.csv"
                       : term & (RCAL_TERM_LEVER | RCAL_TERM_BEARING) ? "a robot that turns"
                       : term & RCAL_TERM_HEIGHTS                     ? "beacons with no z, and a level run"

                                                  : "a robot that moves";
    return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s cannot be fitted to this run: +%s needs %s", name,
                     rcal_term_name(term), need);
}

static rcal_status create(const rcal_observations *rows, rcal_range_model model, const rcal_priors *priors,
                          const rcal_range_estimate *start, bool settles, rcal_range_estimate **estimate,
                          rcal_error *error) {
    *estimate = NULL;
    if (model.terms & ~rows->possible_terms)
        return rcal_range_refuse_terms(rows, model, error);
    rcal_range_estimate *e = calloc(1, sizeof *e);
    if (!e)
        return RCAL_OUT_OF_MEMORY(error);
    e->point = calloc(rows->slot_count, sizeof *e->point);
    e->state = (rcal_range_state){rows, model, e->point};
    const rcal_status status =
        e->point ? find_mode(e, priors, start, settles, error) : RCAL_OUT_OF_MEMORY(error);
    if (status == RCAL_OK)
        *estimate = e;
    else
        rcal_range_estimate_free(e);
    return status;
}

rcal_status rcal_range_estimate_create(const rcal_observations *rows, rcal_range_model model,
                                       const rcal_priors *priors, const rcal_range_estimate *start,
                                       rcal_range_estimate **estimate, rcal_error *error) {
    return create(rows, model, priors, start, true, estimate, error);
}

rcal_status rcal_range_estimate_try(const rcal_observations *rows, rcal_range_model model,
                                    const rcal_priors *priors, const rcal_range_estimate *start,
                                    rcal_range_estimate **estimate, rcal_error *error) {
    return create(rows, model, priors, start, false, estimate, error);
}

rcal_status rcal_range_estimate_at(const rcal_observations *rows, rcal_range_model model,
                                   const rcal_priors *priors, const double *point,
                                   rcal_range_estimate **estimate, rcal_error *error) {
    rcal_range_estimate *e = *estimate = calloc(1, sizeof *e);
    if (!e || !(e->point = malloc(rows->slot_count * sizeof *e->point)))
        return RCAL_OUT_OF_MEMORY(error);
    e->state = (rcal_range_state){rows, model, memcpy(e->point, point, rows->slot_count * sizeof *point)};
    if (lag_is_stale(e))
        RCAL_TRY(follow_lag(e, error));
    RCAL_TRY(
        rcal_range_posterior_create(e->state.rows, model, priors, point[RCAL_SIGMA], &e->posterior, error));
    follow_far_offsets(e, priors, false);
    e->mode.dimension = e->posterior.dimension;
    return RCAL_OK;
}

void rcal_range_estimate_free(rcal_range_estimate *estimate) {
    if (!estimate)
        return;
    rcal_range_posterior_free(&estimate->posterior);
    rcal_mode_free(&estimate->mode);
    rcal_observations_free(&estimate->lagged);
    free(estimate->point);
    free(estimate);
}

/* Each column of the covariance's Jacobian is a difference of the transform; the shears make it dense. */
void rcal_range_estimate_sds(const rcal_range_estimate *estimate, double *sds) {
    const rcal_range_posterior *posterior = &estimate->posterior;
    const size_t n = posterior->dimension;
    const double *covariance = estimate->mode.covariance, step = 1e-4;
    double position[n], point[posterior->rows->slot_count], along[n];
    memset(sds, 0, posterior->rows->slot_count * sizeof *sds);
    for (size_t k = 0; k < n; k++) {
        /* A parameter is its own coordinate less a shear by kappa and the noise, so those are all
         * its slopes. */
        const size_t slot = posterior->parameters[k].slot;
        memset(along, 0, n * sizeof *along);
        for (size_t j = 0; j < n; j++) {
            if (j != k && posterior->parameters[j].slot > RCAL_KAPPA)
                continue;
            memcpy(position, estimate->mode.position, n * sizeof *position);
            const double change = step * sqrt(covariance[j * n + j]);
            position[j] += change;
            rcal_range_to_point(posterior, position, point);
            along[j] = (point[slot] - estimate->point[slot]) / change;
        }
        for (size_t j = 0; j < n; j++)
            sds[slot] += along[j] == 0 ? 0 : along[j] * rcal_dot(n, covariance + j * n, along);
        sds[slot] = sqrt(sds[slot]);
    }
}
