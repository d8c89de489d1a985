#include "tests/calib/loaded_point.h"

#include "model/sensor/site.h"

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
                          const rcal_path *path, bool has_z, double *point) {
    unsigned terms = 0;
    for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++) {
        const int slot = group->slot[p][id];
        if (slot < 0 || slot == RCAL_HEIGHT || (rows->is_static && id == RCAL_TAG_OFFSET) ||
            (id == RCAL_BEACON_Z && !has_z) || isnan(path->value[id]))
            continue;
        const bool laid = id == RCAL_TIME_OFFSET || id == RCAL_CLOCK_DRIFT;
        point[slot] = path->value[id] - (laid ? 0 : group->base[p][id]);
        terms |= point[slot] != rows->rest[slot] ? rcal_parameter_at(id)->term : 0;
    }
    return terms;
}

rcal_range_model test_load_point(const rcal_observations *rows, const rcal_calibration *calibration,
                                 double *point) {
    memcpy(point, rows->rest, rows->slot_count * sizeof *point);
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
            terms |= load_path(rows, group, p, &path, has_z, point);
            if (terms & RCAL_TERM_BLOCKED)
                point[group->blockage_slot[p]] =
                    log(path.blockage * (1 - pi) / pi) + calibration->blockage.growth * log(reach);
        }
        if (rows->is_static && group->slot[0][RCAL_TAG_OFFSET] >= 0)
            point[group->slot[0][RCAL_TAG_OFFSET]] =
                rcal_calibration_beacon(calibration, rows->beacons[group->reference].id)->offset;
    }
    return (rcal_range_model){calibration->noise.family, terms};
}
