#include "model/sensor/site.h"

#include <math.h>
#include <string.h>

/* m; coordinates that were written to a file and read back agree this well. */
static const double same_place = 1e-3;

static bool is_at(const rcal_beacon *beacon, double x, double y) {
    return fabs(beacon->x - x) < same_place && fabs(beacon->y - y) < same_place;
}

/* Its position is the one that the calibration was given, or the one that it wrote. */
static bool is_on_site(const rcal_calibration *calibration, const rcal_beacon_calibration *entry,
                       const rcal_beacon *beacon) {
    return calibration->site.dimensions > 0 && entry != &calibration->unseen &&
           (is_at(beacon, entry->surveyed_x, entry->surveyed_y) || is_at(beacon, entry->x, entry->y));
}

/* The z that beacons.csv holds on the calibration's own floor: the survey's, unless this file was fitted. */
static double recorded_z(const rcal_beacon_calibration *entry, const rcal_beacon *beacon) {
    const bool fitted = isnan(entry->surveyed_z) || fabs(beacon->z - entry->z) < same_place ||
                        !is_at(beacon, entry->surveyed_x, entry->surveyed_y);
    return fitted ? entry->z : entry->surveyed_z;
}

typedef struct {
    double sum, count;
} average;

static void include(average *a, double value) {
    if (!isnan(value))
        *a = (average){a->sum + value, a->count + 1};
}

/* The same layout at another altitude is another storey. On another site the floor is taken to keep its z
 * while the beacons are within a storey of their old level, and otherwise to be as far below them as
 * it was. */
static rcal_floor level_of(const rcal_calibration *calibration, const rcal_beacon *beacons, size_t count) {
    const double storey = 2.5, mounting_sd = 1;
    const double floor = isnan(calibration->motion.height) ? 0 : calibration->motion.height;
    average level = {0}, old_level = {0}, lifted = {0};
    for (const rcal_beacon *beacon = beacons; beacon < beacons + count; beacon++) {
        const rcal_beacon_calibration *entry = rcal_calibration_beacon(calibration, beacon->id);
        include(&level, beacon->z);
        if (is_on_site(calibration, entry, beacon))
            include(&lifted, beacon->z - recorded_z(entry, beacon));
    }
    if (level.count == 0 || 2 * lifted.count > level.count)
        return (rcal_floor){floor + (level.count > 0 ? lifted.sum / lifted.count : 0), 0};
    for (size_t j = 0; calibration->site.dimensions > 0 && j < calibration->beacon_count; j++)
        include(&old_level, calibration->beacons[j].z);
    if (old_level.count > 0) {
        const double rise = level.sum / level.count - old_level.sum / old_level.count;
        return fabs(rise) < storey ? (rcal_floor){floor, fmin(fabs(rise), mounting_sd)}
                                   : (rcal_floor){floor + rise, mounting_sd};
    }
    /* With no old level to go by, the floor stands unless the radios could not have reached from it. */
    const double rise = level.sum / level.count - floor;
    return fabs(rise) < fmax(calibration->max_distance, 4 * storey) || calibration->max_distance == 0
               ? (rcal_floor){floor, 0}
               : (rcal_floor){floor + rise - mounting_sd, mounting_sd};
}

rcal_floor rcal_floor_of(const rcal_calibration *calibration, const rcal_beacon *beacons, size_t count) {
    rcal_floor floor = level_of(calibration, beacons, count);
    for (const rcal_beacon *beacon = beacons; beacon < beacons + count; beacon++)
        floor.same_site |= is_on_site(calibration, rcal_calibration_beacon(calibration, beacon->id), beacon);
    for (const rcal_beacon *beacon = beacons; !floor.same_site && beacon < beacons + count; beacon++)
        floor.scale_sd = isnan(beacon->x) ? floor.scale_sd : calibration->site.scale_sd;
    return floor;
}

size_t rcal_recall_beacons(const rcal_calibration *calibration, rcal_beacon *beacons, size_t count) {
    bool elsewhere = false;
    for (const rcal_beacon *beacon = beacons; beacon < beacons + count; beacon++)
        elsewhere |= !isnan(beacon->x);
    if (calibration->site.dimensions == 0 ||
        (elsewhere && !rcal_floor_of(calibration, beacons, count).same_site))
        return 0;
    size_t recalled = 0;
    for (rcal_beacon *beacon = beacons; beacon < beacons + count; beacon++) {
        const rcal_beacon_calibration *entry = rcal_calibration_beacon(calibration, beacon->id);
        if (entry == &calibration->unseen || !isnan(beacon->x) || !isnan(entry->surveyed_x) ||
            isnan(entry->x))
            continue;
        beacon->x = entry->x;
        beacon->y = entry->y;
        recalled++;
    }
    return recalled;
}

static void place_beacon(const rcal_calibration *calibration, const rcal_beacon_calibration *entry,
                         const rcal_floor *floor, const rcal_beacon *beacon, rcal_path *path) {
    double *value = path->value, *sd = path->sd;
    const bool same = path->same_site = is_on_site(calibration, entry, beacon);
    value[RCAL_BEACON_X] = same ? entry->x : beacon->x;
    value[RCAL_BEACON_Y] = same ? entry->y : beacon->y;
    value[RCAL_BEACON_Z] = beacon->z;
    if (same && !isnan(entry->z))
        value[RCAL_BEACON_Z] = entry->z + (isnan(beacon->z) ? 0 : beacon->z - recorded_z(entry, beacon));
    /* On its own site, offset_sd already holds what a fitted position's error does to the ranges. */
    sd[RCAL_BEACON_X] = sd[RCAL_BEACON_Y] = sd[RCAL_BEACON_Z] = same ? 0 : calibration->site.survey_sd;
    if (!same)
        sd[RCAL_BETA] = hypot(sd[RCAL_BETA], entry->offset_sd_elsewhere);
    if (!isnan(value[RCAL_BEACON_Z])) {
        value[RCAL_HEIGHT] = 0;
        return;
    }
    value[RCAL_BEACON_Z] = floor->z + value[RCAL_TAG_HEIGHT];
    sd[RCAL_BEACON_Z] = sd[RCAL_TAG_HEIGHT] = 0;
    if (entry->height == 0)
        value[RCAL_HEIGHT] = value[RCAL_TAG_HEIGHT];
    else if (!same && calibration->site.dimensions > 0)
        sd[RCAL_HEIGHT] = rcal_parameter_at(RCAL_HEIGHT)->typical_sd;
}

static double read_member(const rcal_calibration *calibration, const rcal_member *member) {
    const void *place = (const char *)calibration + member->offset;
    return member->path ? *(const double *)place : 0;
}

rcal_path rcal_path_of(const rcal_calibration *calibration, const rcal_floor *floor, const char *tag,
                       const rcal_beacon *beacon) {
    const rcal_beacon_calibration *entry = rcal_calibration_beacon(calibration, beacon->id);
    rcal_calibration own = *calibration;
    own.unseen = *entry;
    for (size_t t = 0; tag && t < calibration->tag_count; t++)
        if (strncmp(calibration->tags[t].id, tag, RCAL_ID_SIZE) == 0)
            own.mean = calibration->tags[t].mean;
    rcal_path path = {0};
    for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++) {
        const rcal_parameter *parameter = rcal_parameter_at(id);
        const rcal_calibration *source =
            parameter->each == RCAL_ONCE || parameter->each == RCAL_EACH_RUN ? calibration : &own;
        path.value[id] = read_member(source, &parameter->value);
        path.sd[id] = read_member(source, &parameter->sd);
        if (path.value[id] != 0 || path.sd[id] != 0)
            path.terms |= parameter->term;
    }
    place_beacon(calibration, entry, floor, beacon, &path);
    path.sd[RCAL_KAPPA] = hypot(path.sd[RCAL_KAPPA], floor->scale_sd);
    path.sd[RCAL_TAG_OFFSET] = hypot(path.sd[RCAL_TAG_OFFSET], floor->scale_sd * calibration->pivot_distance);
    if (floor->same_site && calibration->site.absorbed_sd > 0) {
        path.sd[RCAL_KAPPA] = path.sd[RCAL_TAG_OFFSET] = 0;
        path.sd[RCAL_BETA] = entry == &calibration->unseen ? path.sd[RCAL_BETA] : calibration->offset_drift;
    }
    const double pi = fmin(calibration->noise.value[RCAL_PI_NLOS], 1 - 1e-9);
    path.blockage = exp(path.same_site ? entry->blockage : calibration->unseen.blockage) * pi / (1 - pi);
    return path;
}

rcal_noise rcal_noise_of_kind(const rcal_calibration *calibration, rcal_measurement_kind kind) {
    if (rcal_is_distance(kind))
        return calibration->noise;
    rcal_noise noise = rcal_difference_noise(&calibration->noise);
    if (calibration->difference_sigma > 0)
        noise.value[RCAL_SIGMA] = calibration->difference_sigma;
    return noise;
}
