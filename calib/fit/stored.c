#include "calib/fit/stored.h"

#include "model/sensor/site.h"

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

static unsigned load_noise(const rcal_observations *rows, const rcal_calibration *c, double *point) {
    const double share =
        c->correlation.time > 0 || c->correlation.length > 0 ? fmin(c->correlation.share, 0.9999) : 0;
    const rcal_range_model all = {c->noise.family, RCAL_ALL_TERMS};
    unsigned terms = share > 0 ? RCAL_TERM_CORRELATED : 0;
    for (rcal_parameter_id id = 0; id < RCAL_NOISE_PARAMETERS; id++) {
        point[id] = rcal_slot_is_fitted(rows, all, id) ? c->noise.value[id] : 0;
        terms |= point[id] != 0 && id != RCAL_OUTLIER_SCALE ? rcal_parameter_at(id)->term : 0;
    }
    const double sigma = point[RCAL_SIGMA],
                 difference = rcal_noise_of_kind(c, RCAL_KIND_DIFFERENCE).value[RCAL_SIGMA];
    point[RCAL_SIGMA] = sqrt(1 - share) * (rows->kind_count[RCAL_KIND_RANGE] ? sigma : difference / sqrt(2));
    point[RCAL_DIFFERENCE_SIGMA] = sqrt(1 - share) * difference;
    point[RCAL_CORRELATED_SIGMA] = sqrt(share) * sigma;
    if (share > 0 && !rows->is_static) {
        point[RCAL_CORRELATION_TIME] = c->correlation.length > 0 ? 0 : c->correlation.time;
        point[RCAL_CORRELATION_LENGTH] = c->correlation.length;
        terms |= c->correlation.length > 0 ? 0 : RCAL_TERM_TIMED;
    }
    if (c->noise.family != RCAL_FAMILY_NLOS || c->blockage.length == 0 ||
        !(rows->possible_terms & RCAL_TERM_BLOCKED))
        return terms;
    point[RCAL_BLOCKAGE_GROWTH] = c->blockage.growth;
    point[RCAL_BLOCKAGE_LENGTH] = c->blockage.length;
    return terms | RCAL_TERM_BLOCKED;
}

/* The rows' z is the truth's, or 0 where every beacon is level with the floor; a path's is the floor's. */
static unsigned load_path(const rcal_observations *rows, const rcal_group *group, size_t p,
                          const rcal_path *path, bool has_z, double *point, double *sds) {
    unsigned terms = 0;
    for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++) {
        const int slot = group->slot[p][id];
        if (slot < 0 || slot == RCAL_HEIGHT || (rows->is_static && id == RCAL_TAG_OFFSET) ||
            (id == RCAL_BEACON_Z && !has_z) || isnan(path->value[id]))
            continue;
        const bool laid = id == RCAL_TIME_OFFSET || id == RCAL_CLOCK_DRIFT;
        point[slot] = path->value[id] - (laid ? 0 : group->base[p][id]);
        terms |= point[slot] != rows->rest[slot] ? rcal_parameter_at(id)->term : 0;
        if (sds)
            sds[slot] = path->sd[id];
    }
    return terms;
}

rcal_range_model rcal_point_load(const rcal_observations *rows, const rcal_calibration *calibration,
                                 double *point, double *sds) {
    memcpy(point, rows->rest, rows->slot_count * sizeof *point);
    if (sds)
        memset(sds, 0, rows->slot_count * sizeof *sds);
    unsigned terms = RCAL_TERM_SCALE | load_noise(rows, calibration, point);
    const double pi = point[RCAL_PI_NLOS],
                 reach = rows->usual_distance / fmax(calibration->pivot_distance, 1e-9);
    const rcal_floor floor = rcal_floor_of(calibration, rows->beacons, rows->beacon_count);
    /* The first tag's offset has no slot, and is part of each beacon's. */
    const double first_offset =
        rcal_path_of(calibration, &floor, rows->tags[0], rows->beacons).value[RCAL_TAG_OFFSET];
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        const rcal_paths paths = rcal_group_paths(group);
        for (size_t p = paths.count; p-- > 0;) {
            const rcal_beacon *beacon = &rows->beacons[paths.beacon[p]];
            rcal_path path = rcal_path_of(calibration, &floor, rows->tags[group->tag], beacon);
            path.value[RCAL_BETA] += first_offset;
            path.value[RCAL_TAG_OFFSET] -= first_offset;
            const bool has_z = rows->is_spatial
                                   ? path.value[RCAL_HEIGHT] == 0 && (path.same_site || !isnan(beacon->z))
                                   : !isnan(beacon->z);
            terms |= load_path(rows, group, p, &path, has_z, point, sds);
            if (terms & RCAL_TERM_BLOCKED)
                point[group->blockage_slot] =
                    log(path.blockage * (1 - pi) / pi) + calibration->blockage.growth * log(reach);
        }
        if (rows->is_static && group->slot[0][RCAL_TAG_OFFSET] >= 0)
            point[group->slot[0][RCAL_TAG_OFFSET]] =
                rcal_calibration_beacon(calibration, rows->beacons[group->reference].id)->offset;
    }
    return (rcal_range_model){calibration->noise.family, terms};
}
