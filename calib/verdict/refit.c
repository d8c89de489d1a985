#include "calib/verdict/refit.h"

#include "calib/fit/stored.h"
#include "calib/joint/joint.h"
#include "calib/verdict/split.h"
#include "model/numeric/scratch.h"

#include <stdio.h>
#include <string.h>

static bool has_same_slots(const rcal_observations *a, const rcal_observations *b) {
    for (size_t k = 0; a->slot_count == b->slot_count && k < a->slot_count; k++)
        if (strcmp(a->slots[k].name, b->slots[k].name) != 0)
            return false;
    return a->slot_count == b->slot_count;
}

/* Overwrites each slot of a point of `rows` that the state has too. */
static void carry_over(const rcal_range_state *state, const rcal_observations *rows, double *point) {
    const rcal_slot *slots = state->rows->slots;
    const size_t count = state->rows->slot_count;
    for (size_t k = 0; k < rows->slot_count; k++)
        for (size_t step = 0; rows->slots[k].name[0] && step < count; step++) {
            const size_t other = (k + step) % count;
            if (strcmp(slots[other].name, rows->slots[k].name) != 0)
                continue;
            if (rcal_slot_is_fitted(state->rows, state->model, other))
                point[k] = state->point[other] + slots[other].origin - rows->slots[k].origin;
            break;
        }
}

static rcal_status find_mode(const rcal_calibrate_result *result, const rcal_run *runs, double *point,
                             rcal_error *error) {
    const rcal_range_estimate *whole = result->fits[result->chosen].estimate;
    rcal_observation_source source = result->details->rows.source;
    source.runs = runs;
    RCAL_AUTO(rcal_observations) rows = {0};
    RCAL_AUTO_POINTER(rcal_range_estimate) part = NULL;
    RCAL_TRY(rcal_observations_create(&source, &rows, error));
    RCAL_TRY(rcal_range_estimate_create(&rows, whole->state.model, &result->options.priors,
                                        has_same_slots(&rows, whole->state.rows) ? whole : NULL, &part,
                                        error));
    carry_over(&part->state, whole->state.rows, point);
    return RCAL_OK;
}

static rcal_status find_joint_mode(const rcal_calibrate_result *result, const rcal_run *runs, double *point,
                                   rcal_error *error) {
    const rcal_range_state *whole = &result->fits[result->chosen].estimate->state;
    rcal_observation_source source = result->details->rows.source;
    source.runs = runs;
    RCAL_AUTO_POINTER(rcal_joint) joint = NULL;
    RCAL_TRY(rcal_joint_create(&source, &result->options.priors, &joint, error));
    const rcal_joint_log *log = &joint->log;
    rcal_joint_model model = result->details->joint->leader->model;
    model.range = (rcal_range_model){whole->model.family, whole->model.terms & log->possible_terms};
    RCAL_AUTO_POINTER(rcal_joint_estimate) part = NULL;
    RCAL_SCRATCH(double, own, log->rows.slot_count, error);
    RCAL_TRY(rcal_joint_estimate_create(log, &model, NULL, RCAL_JOINT_TRIAL, &part, error));
    rcal_joint_point(part, rcal_problem_unknowns(part->problem), part->value, own);
    /* A trial leaves how long errors last at a guess. */
    own[RCAL_CORRELATION_LENGTH] = point[RCAL_CORRELATION_LENGTH];
    own[RCAL_CORRELATION_TIME] = point[RCAL_CORRELATION_TIME];
    carry_over(&(rcal_range_state){&log->rows, model.range, own}, whole->rows, point);
    return RCAL_OK;
}

typedef struct {
    rcal_calibration calibration;
    rcal_beacon_calibration beacons[RCAL_MAX_BEACONS];
    rcal_tag_calibration tags[RCAL_MAX_TAGS];
} stored;

static double *value_in(rcal_range_mean *mean, rcal_parameter_id id) {
    return (void *)((char *)mean + rcal_parameter_at(id)->value.offset - offsetof(rcal_calibration, mean));
}

/* Exporting needs draws, so the exported values are moved by as much as the mode moved, and keep
 * their sds. */
static void move_calibration(const rcal_calibration *exported, const stored *whole, stored *part) {
    rcal_calibration *c = &part->calibration;
    for (size_t j = 0; j < c->beacon_count; j++) {
        const rcal_beacon_calibration refitted = part->beacons[j];
        rcal_beacon_calibration *entry = &part->beacons[j];
        *entry = *rcal_calibration_beacon(exported, refitted.id);
        entry->offset += refitted.offset - whole->beacons[j].offset;
        entry->x += refitted.x - whole->beacons[j].x;
        entry->y += refitted.y - whole->beacons[j].y;
        entry->z += refitted.z - whole->beacons[j].z;
        entry->height = refitted.height;
        entry->blockage = refitted.blockage;
    }
    for (size_t t = 0; t <= c->tag_count; t++) {
        const bool own = t < c->tag_count;
        rcal_range_mean *mean = own ? &part->tags[t].mean : &c->mean;
        rcal_range_mean moved = own ? exported->tags[t].mean : exported->mean;
        rcal_range_mean before = own ? whole->tags[t].mean : whole->calibration.mean;
        for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++)
            if (rcal_parameter_at(id)->value.path && rcal_parameter_at(id)->each != RCAL_EACH_BEACON)
                *value_in(&moved, id) += *value_in(mean, id) - *value_in(&before, id);
        *mean = moved;
    }
    c->kappa_sd = exported->kappa_sd;
}

static rcal_status try_split(const rcal_calibrate_result *result, const rcal_split *split,
                             rcal_verdict *verdict, rcal_error *error) {
    const rcal_range_state *mode = &result->fits[result->chosen].estimate->state;
    const rcal_calibration *exported = &result->file.calibration;
    RCAL_SCRATCH(stored, both, 2, error);
    RCAL_SCRATCH(double, point, mode->rows->slot_count, error);
    memcpy(point, mode->point, mode->rows->slot_count * sizeof *point);
    RCAL_TRY((result->details->joint ? find_joint_mode : find_mode)(result, split->fitted, point, error));
    for (int k = 0; k < 2; k++) {
        both[k].calibration = *exported;
        rcal_point_store(&(rcal_range_state){mode->rows, mode->model, k ? point : mode->point}, NULL,
                         both[k].beacons, both[k].tags, &both[k].calibration);
    }
    move_calibration(exported, &both[0], &both[1]);
    return rcal_verdict_try(&both[1].calibration, result->options.tag_height, &split->tried,
                            !result->details->joint, verdict, error);
}

/* Another run's truth is taken to be as poor as theirs, and is in another frame than a map's. */
static bool can_trust_truth(const rcal_calibrate_result *result) {
    const rcal_calibration *c = &result->file.calibration;
    bool is_surveyed = false;
    for (size_t j = 0; j < c->beacon_count; j++)
        is_surveyed |= !isnan(c->beacons[j].surveyed_x);
    return !result->details->joint || (is_surveyed && !result->details->joint->log.truth);
}

rcal_status rcal_verdict_reach(const rcal_calibrate_result *result, const rcal_run *holdout,
                               rcal_verdict *verdict, rcal_error *error) {
    *verdict = (rcal_verdict){0};
    if (holdout) {
        const rcal_status status = rcal_verdict_try(&result->file.calibration, result->options.tag_height,
                                                    holdout, can_trust_truth(result), verdict, error);
        const bool is_cut =
            verdict->run.ranges + verdict->run.range_count < holdout->ranges + holdout->range_count;
        snprintf(verdict->held_out, sizeof verdict->held_out, "%s%s", is_cut ? "the start of " : "",
                 holdout->name);
        return status;
    }
    rcal_split split;
    rcal_error cause;
    rcal_status status = rcal_split_create(result->details->joint ? result->details->joint->log.runs
                                                                  : result->details->rows.source.runs,
                                           result->details->rows.source.run_count, &split, &cause);
    if (status == RCAL_OK)
        status = try_split(result, &split, verdict, &cause);
    memcpy(verdict->held_out, status == RCAL_OK ? split.description : cause.message,
           sizeof verdict->held_out);
    verdict->run.pairs = NULL;
    rcal_split_free(&split);
    return status == RCAL_NO_MEMORY ? RCAL_OUT_OF_MEMORY(error) : RCAL_OK;
}
