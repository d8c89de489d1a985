/* A run may depart from its calibration: a current sets in, a clock slips, a tag is moved, the room is
 * noisier. Any of these makes a beacon's innovations keep their sign, which a CUSUM test (Page 1954) notices.
 * Each kind of departure then gets a copy of the leading tracks that allows for it, and the measurements
 * choose among them. Added noise must go on earning its place against a copy with less, so a track climbs and
 * descends the same ladder, and no single verdict lasts. */
#include "filter/mixture/mixture.h"

#include <float.h>

/* A beacon's running mean forgets this share at each measurement. */
static const double forgetting = 0.125;
/* The test's allowance and threshold, for a statistic of sd 1. A false alarm costs only time. */
static const double allowance = 0.3, threshold = 12;
/* The weight of a copy against its parent's, and the least that a parent has. A step back has even odds. */
static const double copy_share = 0.1, least_parent = 0.05;
/* Departures have this many measurements to prove themselves. One that falls this low has failed already. */
enum { TRIAL = 200, MOST_FAILURES = 3 };
static const double failed = 1e-3;

typedef enum { RANGE_NOISE, MOTION_NOISE, ODOMETRY_ERRORS, DEPARTURES } departure;

static void widen(const rcal_bank *tracks, rcal_hypothesis h, size_t state, double sd) {
    h.covariance[state * (tracks->width + 1)] += sd * sd;
}

void rcal_mixture_widen(const rcal_mixture *mixture, rcal_hypothesis h, rcal_parameter_id id, double sd) {
    const rcal_error_layout *layout = &mixture->layout;
    for (const rcal_error_states *errors = layout->errors; errors < layout->errors + layout->count; errors++)
        for (size_t i = 0; errors->id == id && errors->first && i < errors->count; i++) {
            const double unit =
                mixture->setup->paths[errors->each == RCAL_EACH_TAG ? i * mixture->setup->beacon_count : i]
                    .sd[id];
            widen(&mixture->tracks, h, errors->first + i, unit > 0 ? sd / unit : 0);
        }
}

static double typical(rcal_parameter_id id) {
    return rcal_parameter_at(id)->typical_sd;
}

/* A step up the ladder doubles the ranges' variance or the motion's sd, and a step `back` undoes one. */
static void depart(const rcal_mixture *mixture, rcal_hypothesis h, departure kind, bool back) {
    const rcal_setup *setup = mixture->setup;
    const rcal_motion_model *model = &setup->motion;
    if (kind == RANGE_NOISE) {
        h.extras->noise = (1 + h.extras->noise) * (back ? 0.5 : 2) - 1;
    } else if (kind == MOTION_NOISE) {
        h.extras->agility = (1 + h.extras->agility) * (back ? 0.25 : 4) - 1;
    } else {
        /* A robot makes headway, so a current is a small part of its speed. */
        widen(&mixture->tracks, h, model->velocity + RCAL_X, 0.1 * setup->speed_sd);
        widen(&mixture->tracks, h, model->velocity + RCAL_Y, 0.1 * setup->speed_sd);
        widen(&mixture->tracks, h, model->errors + RCAL_SCALE_ERROR, typical(RCAL_ODOMETRY_SCALE));
        widen(&mixture->tracks, h, model->errors + RCAL_GAIN_ERROR, typical(RCAL_TURN_GAIN));
        rcal_mixture_widen(mixture, h, RCAL_LEVER_X, typical(RCAL_LEVER_X));
        rcal_mixture_widen(mixture, h, RCAL_LEVER_Y, typical(RCAL_LEVER_Y));
        rcal_mixture_widen(mixture, h, RCAL_TIME_OFFSET, typical(RCAL_TIME_OFFSET));
    }
}

static bool can_depart(const rcal_bank *tracks, rcal_hypothesis h, departure kind, bool back) {
    if (kind == ODOMETRY_ERRORS)
        return !back && rcal_motion_has_odometry(tracks->model);
    return !back || (kind == RANGE_NOISE ? h.extras->noise : h.extras->agility) > 0;
}

static void try_departures(rcal_mixture *mixture, bool back) {
    rcal_bank *tracks = &mixture->tracks;
    const size_t parents = tracks->count;
    mixture->tally.watch.calm = 0;
    for (departure kind = 0; kind < DEPARTURES; kind++) {
        mixture->tally.watch.variants++;
        for (size_t k = 0; k < parents && tracks->count < tracks->capacity; k++) {
            const rcal_hypothesis parent = rcal_bank_at(tracks, k);
            if (*parent.weight < least_parent || !can_depart(tracks, parent, kind, back))
                continue;
            const rcal_hypothesis copy = rcal_bank_at(tracks, tracks->count++);
            memcpy(copy.mean, parent.mean, tracks->stride * sizeof *copy.mean);
            *copy.weight *= back ? 0.5 : copy_share;
            *parent.weight -= *copy.weight;
            copy.extras->variant = (double)mixture->tally.watch.variants;
            depart(mixture, copy, kind, back);
            mixture->tally.watch.trial = TRIAL;
        }
    }
}

/* Only the leading variant outlasts a trial. When that is the old one, the misfit is of some other kind, and
 * the next alarm must be twice as loud. */
static void judge_departures(rcal_mixture *mixture) {
    rcal_bank *tracks = &mixture->tracks;
    rcal_watch *watch = &mixture->tally.watch;
    const double leader = rcal_bank_best(tracks).extras->variant, mass = rcal_bank_mass(tracks);
    bool contested = false;
    watch->trial--;
    for (size_t k = 0; k < tracks->count; k++) {
        const rcal_hypothesis h = rcal_bank_at(tracks, k);
        if (h.extras->variant > 0 && h.extras->variant == mixture->tally.rival.variant)
            continue;
        if (h.extras->variant != leader && (watch->trial == 0 || *h.weight < failed * mass))
            *h.weight = 0;
        contested |= h.extras->variant != leader && *h.weight > 0;
    }
    rcal_bank_prune(tracks, DBL_MIN);
    rcal_bank_scale(tracks, mass / rcal_bank_mass(tracks));
    if (contested)
        return;
    watch->trial = 0;
    watch->failures = leader == watch->variant ? watch->failures + (watch->failures < MOST_FAILURES) : 0;
    watch->variant = leader;
}

bool rcal_watch_is_alarmed(const rcal_watch *watch) {
    return watch->alarm > threshold;
}

void rcal_mixture_watch(rcal_mixture *mixture, const rcal_observation *observation, double score) {
    rcal_watch *watch = &mixture->tally.watch;
    double expected = 0;
    for (size_t k = 0; k < observation->count; k++) {
        const double sign = observation->paths[k].sign;
        double *drift = &mixture->records[observation->paths[k].beacon].drift;
        expected += sign * *drift;
        *drift += forgetting * (sign * score - *drift);
    }
    const double expected_sd = sqrt((double)observation->count * forgetting / (2 - forgetting));
    watch->alarm += score * expected / expected_sd - allowance;
    watch->alarm = watch->alarm > 0 ? watch->alarm : 0;
    if (watch->trial > 0)
        judge_departures(mixture);
    if (watch->trial > 0 || mixture->tracks.count == 0)
        return;
    const bool alarmed = watch->alarm > threshold * (double)(1U << watch->failures);
    if (alarmed || ++watch->calm >= TRIAL)
        try_departures(mixture, !alarmed);
    watch->alarm = alarmed ? 0 : watch->alarm;
}
