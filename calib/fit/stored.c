#include "calib/fit/stored.h"

#include <stdio.h>

/* Where a calibration holds a slot's value or its sd; null when it does not. */
static double *member_of(const rcal_member *member, const rcal_slot *slot, rcal_beacon_calibration *beacons,
                         rcal_tag_calibration *tags, rcal_calibration *calibration) {
    char *holder = slot->beacon >= 0 ? (char *)&beacons[slot->beacon] - offsetof(rcal_calibration, unseen)
                   : slot->tag >= 0 && calibration->tag_count ? (char *)&tags[slot->tag].mean
                                                              : (char *)calibration;
    return member->path ? (void *)(holder + member->offset) : NULL;
}

/* The weight of a slot among those that a calibration holds as one. */
static double share_of(const rcal_observations *rows, const rcal_slot *slot) {
    double count = 0;
    for (const rcal_slot *other = rows->slots; slot->run >= 0 && other < rows->slots + rows->slot_count;
         other++)
        count +=
            other->id == slot->id && other->beacon == slot->beacon && other->name[0] && !other->superseded;
    return 1 / fmax(count, 1);
}

static void name_radios(const rcal_observations *rows, rcal_beacon_calibration *beacons,
                        rcal_tag_calibration *tags, rcal_calibration *c) {
    c->beacons = beacons;
    c->beacon_count = rows->beacon_count;
    c->tags = tags;
    c->tag_count = rows->tag_count > 1 ? rows->tag_count : 0;
    c->site.dimensions = rows->is_static ? 0 : rows->is_spatial ? 3 : 2;
    for (size_t t = 0; t < c->tag_count; t++) {
        tags[t] = (rcal_tag_calibration){0};
        snprintf(tags[t].id, RCAL_ID_SIZE, "%s", rows->tags[t]);
    }
    for (size_t j = 0; j < rows->beacon_count; j++) {
        const rcal_beacon *given = &rows->beacons[j];
        beacons[j] = (rcal_beacon_calibration){
            .surveyed_x = given->x, given->y, given->z, given->x, given->y, given->z};
        snprintf(beacons[j].id, RCAL_ID_SIZE, "%s", given->id);
    }
}

static void store_noise(const rcal_range_state *state, rcal_calibration *c) {
    c->noise = rcal_range_state_noise(state);
    const double lasting = state->point[RCAL_CORRELATED_SIGMA], sigma = c->noise.value[RCAL_SIGMA];
    const double length = state->point[RCAL_CORRELATION_LENGTH], time = state->point[RCAL_CORRELATION_TIME];
    c->correlation = lasting > 0
                         ? (rcal_correlation){lasting * lasting / (sigma * sigma),
                                              length > 0 ? length / RCAL_STANDING_SPEED : time, length}
                         : (rcal_correlation){0};
    c->difference_sigma = c->difference_sigma > 0 ? hypot(c->difference_sigma, sqrt(2) * lasting) : 0;
    double *pi = &c->noise.value[RCAL_PI_NLOS];
    const double odds =
        *pi / (1 - *pi) * pow(c->pivot_distance / state->rows->usual_distance, c->blockage.growth);
    *pi = state->model.terms & RCAL_TERM_BLOCKED ? odds / (1 + odds) : *pi;
}

void rcal_point_store(const rcal_range_state *state, const double *sds, rcal_beacon_calibration *beacons,
                      rcal_tag_calibration *tags, rcal_calibration *calibration) {
    const rcal_observations *rows = state->rows;
    name_radios(rows, beacons, tags, calibration);
    calibration->mean = (rcal_range_mean){.tag_height = rows->source.tag_height};
    calibration->blockage = (rcal_blockage){0};
    calibration->kappa_sd = calibration->difference_sigma = 0;
    for (size_t k = RCAL_KAPPA; k < rows->slot_count; k++) {
        const rcal_slot *slot = &rows->slots[k];
        const rcal_parameter *parameter = rcal_parameter_at(slot->id);
        double *value = member_of(&parameter->value, slot, beacons, tags, calibration);
        if (!value || k == RCAL_HEIGHT || slot->superseded || !rcal_slot_is_fitted(rows, state->model, k))
            continue;
        const double share = share_of(rows, slot);
        const bool coordinate = slot->id >= RCAL_BEACON_X && slot->id <= RCAL_BEACON_Z;
        *value = (coordinate ? slot->origin : *value) + share * state->point[k];
        double *sd = sds ? member_of(&parameter->sd, slot, beacons, tags, calibration) : NULL;
        if (sd)
            *sd = hypot(*sd, share * sds[k]);
    }
    for (size_t j = 0; state->point[RCAL_HEIGHT] != 0 && j < rows->beacon_count; j++)
        beacons[j].height = isnan(beacons[j].z) ? rows->source.tag_height + state->point[RCAL_HEIGHT] : 0;
    store_noise(state, calibration);
}
