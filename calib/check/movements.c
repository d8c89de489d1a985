/* Which beacon or parameter differs between a calibration and a fresh fit of another run, and since when.
 * A difference counts when it is beyond chance and also large enough to matter beside the noise. */
#include "calib/check/check_private.h"
#include "calib/fit/dependence.h"
#include "calib/fit/estimate.h"
#include "calib/screen/change.h"
#include "diag/pit.h"
#include "model/numeric/vector.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double chance_sds = 4, mattering_sds = 0.3, mattering_ratio = 1.25;

/* Nats a range; a term that gains this takes a tenth off the noise. */
static const double plain_gain = 0.1;

/* Correlated errors wander this far by themselves: three of their sds, of which the drift is half. */
static const double wander_drifts = 6;

typedef struct {
    const rcal_calibration_file *file;
    const rcal_range_state *expected;
    rcal_check *check;
    rcal_range_estimate *fresh;
    double noise;           /* m; the smaller of the two robust sds, so that a fault cannot hide itself */
    double *fresh_residual; /* by row */
    double *scratch;
    rcal_priors priors;
} judge;

static rcal_movement *add_movement(const judge *j, const char *name, double change, double sd) {
    rcal_movement *movement = &j->check->movements[j->check->movement_count++];
    *movement = (rcal_movement){.change = change, .sd = sd, .since = NAN};
    snprintf(movement->name, sizeof movement->name, "%s", name);
    return movement;
}

static bool is_beyond_chance(const rcal_movement *movement) {
    return fabs(movement->change) > chance_sds * movement->sd;
}

/* The robust sd of the calibration's noise at the run's mean distance, from its quartiles. */
static double expected_noise(const rcal_range_state *expected, double distance) {
    const rcal_noise noise = rcal_range_state_noise(expected);
    const double reach =
        20 * (noise.value[RCAL_SIGMA] + noise.value[RCAL_TAU]) * rcal_noise_stretch(&noise, distance);
    double low[2] = {-reach, -reach}, high[2] = {reach, reach};
    for (int step = 0; step < 30; step++)
        for (int k = 0; k < 2; k++) {
            double middle = 0.5 * (low[k] + high[k]), below;
            rcal_noise_cdf(&noise, 1, &middle, &distance, &below);
            *(below < 0.25 + 0.5 * k ? &low[k] : &high[k]) = middle;
        }
    return (low[1] - low[0]) / 1.349;
}

/* How far ranges move, in root mean square within a beacon's, if this slot alone takes its fresh value. */
static double effect_of(const judge *j, size_t slot) {
    const rcal_observations *rows = j->expected->rows;
    double point[RCAL_MAX_SLOTS], squares = 0;
    memcpy(point, j->expected->point, rows->slot_count * sizeof *point);
    point[slot] = j->fresh->point[slot];
    const rcal_range_state state = {rows, j->fresh->state.model, point};
    rcal_range_evaluate(&state, 0, rows->count, &(rcal_range_pointwise){.residual = j->scratch});
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        double sum = 0;
        for (size_t i = group->begin; i < group->end; i++) {
            const double shift = j->scratch[i] - j->check->residual[i];
            sum += shift;
            squares += shift * shift;
        }
        squares -= sum * sum / (double)(group->end - group->begin);
    }
    return sqrt(fmax(squares, 0) / (double)rows->count);
}

static void judge_terms(const judge *j) {
    const rcal_range_posterior *posterior = &j->fresh->posterior;
    for (size_t k = 0; posterior->parameters[k].id < RCAL_BETA; k++) {
        const rcal_range_parameter *parameter = &posterior->parameters[k];
        if (parameter->slot == RCAL_CURVE)
            continue;
        const double calibrated_sd = parameter->slot == RCAL_KAPPA
                                         ? j->file->calibration.kappa_sd
                                         : rcal_check_stored_sd(j->file, parameter->name);
        const double variance =
            j->check->inflation * j->fresh->mode.covariance[k * (posterior->dimension + 1)];
        rcal_movement *movement = add_movement(
            j, parameter->name, j->fresh->point[parameter->slot] - j->expected->point[parameter->slot],
            hypot(sqrt(variance), calibrated_sd));
        movement->moved =
            is_beyond_chance(movement) && effect_of(j, parameter->slot) > mattering_sds * j->noise;
        if (movement->moved)
            rcal_notes_add(&j->check->notes, RCAL_NOTE_FINDING,
                           "%s is %.4g in this run; the calibration has %.4g.", parameter->name,
                           j->fresh->point[parameter->slot], j->expected->point[parameter->slot]);
    }
}

/* The errors of a beacon that was carried far swing by metres as the robot drives, and their largest swing
 * need not be their first. Capped just beyond the noise, they step once. */
static rcal_status date_onset(const judge *j, const rcal_group *group, rcal_movement *movement,
                              rcal_error *error) {
    const size_t count = group->end - group->begin;
    for (size_t i = 0; i < count; i++)
        j->scratch[i] = fmin(fabs(j->check->residual[group->begin + i]), 5 * j->noise);
    rcal_change onset;
    const rcal_status status = rcal_change_find(j->expected->rows->column[RCAL_COLUMN_TIME] + group->begin,
                                                j->scratch, count, &onset, error);
    if (status == RCAL_OK && onset.p_value < 0.01 && onset.size > 3 * j->noise)
        movement->since = onset.time;
    return status;
}

/* Dates a step in a beacon's residuals, or else in their size, as when the beacon is carried elsewhere. */
static rcal_status date_step(const judge *j, const rcal_group *group, double drift, rcal_movement *movement,
                             rcal_error *error) {
    const rcal_observations *rows = j->expected->rows;
    const size_t count = group->end - group->begin;
    const double *time = rows->column[RCAL_COLUMN_TIME] + group->begin,
                 *residual = j->check->residual + group->begin;
    const char *id = rows->beacons[group->beacon].id, *how = NULL;
    for (size_t i = 0; i < count; i++)
        j->scratch[i] = fabs(residual[i]);
    for (int by_size = 0; !rows->is_static && by_size < 2; by_size++) {
        rcal_change step;
        const rcal_status found =
            rcal_change_find(time, by_size ? j->scratch : residual, count, &step, error);
        if (found != RCAL_OK)
            return found;
        const double least =
            fmax(movement->moved ? mattering_sds * j->noise : 0.5 * j->noise, wander_drifts * drift);
        if (step.p_value > (movement->moved ? 0.01 : 0.001 / (double)rows->group_count) ||
            fabs(step.size) < least)
            continue;
        /* A step in size is dated only if no step in level explains it, or if it is the larger by far. */
        if (how && fabs(step.size) < 1.5 * fabs(movement->change))
            break;
        movement->moved = true;
        movement->since = step.time;
        movement->change = step.size;
        movement->sd = step.sd;
        how = by_size ? "change in size" : "shift";
    }
    const rcal_status status = how ? date_onset(j, group, movement, error) : RCAL_OK;
    if (how)
        rcal_notes_add(&j->check->notes, RCAL_NOTE_FINDING,
                       "Beacon %s: its errors %s by %+.3f m at %.1f s into the run (time %.3f).", id, how,
                       movement->change, movement->since - rows->source.runs->ranges[0].time,
                       movement->since);
    return status;
}

/* Misses that the other beacons share are the noise's or a term's, not this beacon's. */
static bool is_scattered(const rcal_check *check, const rcal_group *group) {
    const double usual = rcal_pit_coverage(check->pit, check->rows.count, 0.9);
    return rcal_check_undercovers(check->pit + group->begin, group->end - group->begin, check->inflation, 0.9,
                                  fmax(0.9 - usual, 0) + 0.15);
}

/* What the antenna's new place, or a new lag, adds to the mean of a beacon's ranges. */
static double shift_by_antenna(const judge *j, const rcal_group *group) {
    const rcal_observations *rows = j->expected->rows;
    const size_t count = group->end - group->begin;
    double point[RCAL_MAX_SLOTS];
    memcpy(point, j->expected->point, rows->slot_count * sizeof *point);
    for (size_t k = 0; j->fresh->posterior.parameters[k].id < RCAL_BETA; k++) {
        const size_t slot = j->fresh->posterior.parameters[k].slot;
        if (slot != RCAL_KAPPA && slot != RCAL_CURVE && j->check->movements[rows->group_count + k].moved)
            point[slot] = j->fresh->point[slot];
    }
    const rcal_range_state state = {rows, j->fresh->state.model, point};
    rcal_range_evaluate(&state, group->begin, group->end, &(rcal_range_pointwise){.residual = j->scratch});
    return (rcal_sum(count, j->check->residual + group->begin) - rcal_sum(count, j->scratch)) / (double)count;
}

/* `scale` is the movement of kappa, whose own effect is not held against the beacons. */
static rcal_status judge_beacon(const judge *j, const rcal_group *group, const rcal_movement *scale,
                                rcal_movement *movement, rcal_error *error) {
    const rcal_check *check = j->check;
    const rcal_calibration *c = &j->file->calibration;
    const char *id = check->rows.beacons[group->beacon].id;
    const size_t count = group->end - group->begin;
    const double n = (double)count, distance = rcal_sum(count, check->distance + group->begin) / n;
    const double shift = (rcal_sum(count, check->residual + group->begin) -
                          rcal_sum(count, j->fresh_residual + group->begin)) /
                             n -
                         shift_by_antenna(j, group);
    const double by_scale =
        scale->moved ? scale->sd * distance : c->kappa_sd * (distance - c->pivot_distance);
    const double sd = hypot(rcal_calibration_beacon(c, id)->offset_sd, by_scale);
    *movement = (rcal_movement){.change = shift - (scale->moved ? scale->change * distance : 0),
                                .sd = hypot(sd, 1.1 * j->noise * sqrt(check->inflation / n)),
                                .since = NAN};
    snprintf(movement->name, sizeof movement->name, "beta[%s]", id);
    const bool shifted = is_beyond_chance(movement) && fabs(movement->change) > mattering_sds * j->noise;
    movement->moved = shifted || (is_scattered(check, group) && !scale->moved);
    const rcal_status status = date_step(j, group, c->offset_drift, movement, error);
    if (movement->moved && isnan(movement->since) && shifted)
        rcal_notes_add(&j->check->notes, RCAL_NOTE_FINDING,
                       "Beacon %s reads %+.3f m (sd %.3f) from its calibration, from the start of the run.",
                       id, movement->change, movement->sd);
    else if (movement->moved && isnan(movement->since))
        rcal_notes_add(&j->check->notes, RCAL_NOTE_FINDING,
                       "Beacon %s: only %.0f%% of its ranges lie in their 90%% intervals, from the start of "
                       "the run. It may not be where beacons.csv says.",
                       id, 100 * rcal_pit_coverage(check->pit + group->begin, count, 0.9));
    return status;
}

static void judge_noise(const judge *j, double calibrated, double seen) {
    const rcal_check *check = j->check;
    const double stored = rcal_check_stored_sd(j->file, "sigma") / j->expected->point[RCAL_SIGMA];
    rcal_movement *movement =
        add_movement(j, "sigma", log(seen / calibrated),
                     hypot(stored, 1.2 * sqrt(check->inflation / (double)check->rows.count)));
    bool explained = false; /* a beacon that stepped or strays widens the residuals by itself */
    for (size_t g = 0; g < check->rows.group_count; g++)
        explained = explained || !isnan(check->movements[g].since) ||
                    (check->movements[g].moved && is_scattered(check, &check->rows.groups[g]));
    movement->moved =
        !explained && is_beyond_chance(movement) && fabs(movement->change) > log(mattering_ratio);
    if (movement->moved)
        rcal_notes_add(&j->check->notes, RCAL_NOTE_FINDING,
                       "The noise has a robust sd of %.3f m in this run; the calibration has %.3f m.", seen,
                       calibrated);
}

static rcal_status judge_all(judge *j, rcal_error *error) {
    rcal_check *check = j->check;
    const rcal_observations *rows = &check->rows;
    rcal_dependence dependence;
    rcal_status status = rcal_dependence_find(&j->fresh->state, &dependence, error);
    if (status != RCAL_OK)
        return status;
    const double seen = dependence.robust_sd;
    const double calibrated =
        expected_noise(j->expected, rcal_sum(rows->count, check->distance) / (double)rows->count);
    check->inflation = dependence.inflation;
    j->noise = fmin(seen, calibrated);
    rcal_range_evaluate(&j->fresh->state, 0, rows->count,
                        &(rcal_range_pointwise){.residual = j->fresh_residual});
    check->movement_count = rows->group_count;
    judge_terms(j);
    for (size_t g = 0; status == RCAL_OK && g < rows->group_count; g++)
        status = judge_beacon(j, &rows->groups[g], &check->movements[rows->group_count], &check->movements[g],
                              error);
    judge_noise(j, calibrated, seen);
    return status;
}

static double log_likelihood_of(const rcal_range_estimate *estimate) {
    double unused[RCAL_MAX_SLOTS] = {0};
    return rcal_range_total_log_likelihood(&estimate->state, unused);
}

/* A fault that the model lacks a term for is otherwise blamed on the terms that it has: a moved antenna on
 * the lag, and one failed or raised beacon on the scale and so on every beacon. */
static rcal_status add_plain_faults(judge *j, rcal_error *error) {
    const rcal_observations *rows = &j->check->rows;
    const unsigned terms[] = {RCAL_TERM_OUTLIERS, RCAL_TERM_LEVER, RCAL_TERM_HEIGHTS};
    /* A calibrated lag may hold part of a lever arm, and would seem to move when the two are told apart. */
    const unsigned allowed =
        rows->possible_terms & ~(j->expected->model.terms & RCAL_TERM_LAG ? (unsigned)RCAL_TERM_LEVER : 0);
    for (size_t k = 0; k < RCAL_COUNT(terms); k++) {
        rcal_range_model model = j->fresh->state.model;
        if (model.terms & terms[k] || !(allowed & terms[k]))
            continue;
        model.terms |= terms[k];
        rcal_range_estimate *spare;
        const rcal_status status =
            rcal_range_estimate_create(rows, model, &j->priors, j->fresh, &spare, error);
        if (status != RCAL_OK)
            return status;
        const double added = (double)(spare->mode.dimension - j->fresh->mode.dimension);
        if (spare->mode.usable && log_likelihood_of(spare) - log_likelihood_of(j->fresh) >
                                      plain_gain * (double)rows->count + 10 * added) {
            rcal_range_estimate *richer = spare;
            spare = j->fresh;
            j->fresh = richer;
        }
        rcal_range_estimate_free(spare);
    }
    return RCAL_OK;
}

rcal_status rcal_check_movements(const rcal_calibration_file *file, const rcal_range_state *expected,
                                 rcal_check *check, rcal_error *error) {
    const rcal_observations *rows = &check->rows;
    /* A lag is tried even if the calibration has none: a new logger often brings one. */
    rcal_range_model model = expected->model;
    model.terms = (model.terms | RCAL_TERM_LAG) & rows->possible_terms & ~(unsigned)RCAL_MEMORY_TERMS;
    judge j = {file, expected, check, .fresh_residual = malloc(2 * rows->count * sizeof(double))};
    /* A free curve would trade against kappa and every offset, and they would all seem to have moved. */
    char held[64];
    snprintf(held, sizeof held, "curve=normal(%.9g,1e-5)", file->calibration.mean.curve);
    rcal_priors_set(&j.priors, held, NULL);
    check->movements = calloc(rows->group_count + rows->slot_count, sizeof *check->movements);
    rcal_status status = j.fresh_residual && check->movements
                             ? rcal_range_estimate_create(rows, model, &j.priors, NULL, &j.fresh, error)
                             : RCAL_OUT_OF_MEMORY(error);
    if (status == RCAL_OK)
        status = add_plain_faults(&j, error);
    if (status == RCAL_OK) {
        j.scratch = j.fresh_residual + rows->count;
        status = judge_all(&j, error);
    }
    rcal_range_estimate_free(j.fresh);
    free(j.fresh_residual);
    return status;
}
