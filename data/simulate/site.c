/* The beacons, their survey and the radios that follow from the options, as the calibration that is true. */
#include "data/simulate/parts.h"

#include <stdio.h>
#include <string.h>

double rcal_simulated_offset(const rcal_simulation *simulation, size_t beacon) {
    rcal_random own = rcal_simulation_random(simulation->site_seed, RCAL_STREAM_OFFSET, beacon);
    rcal_random drift = rcal_simulation_random(simulation->seed, RCAL_STREAM_DRIFT, beacon);
    const double lasting = simulation->radios
                               ? simulation->radios[beacon].offset
                               : simulation->offset_mean + simulation->offset_sd * rcal_random_normal(&own);
    return lasting + simulation->offset_drift * rcal_random_normal(&drift);
}

static rcal_beacon_calibration choose_radio(const rcal_simulation *s, size_t j) {
    rcal_random random = rcal_simulation_random(s->site_seed, RCAL_STREAM_BLOCKAGE, j);
    rcal_beacon_calibration radio = {.offset = rcal_simulated_offset(s, j)};
    if (s->radios) {
        snprintf(radio.id, RCAL_ID_SIZE, "%s", s->radios[j].id);
        radio.height = s->radios[j].height;
        radio.blockage = s->radios[j].blockage;
    } else
        snprintf(radio.id, RCAL_ID_SIZE, "%zu", j + 1);
    radio.blockage += s->blockage_sd * rcal_random_normal(&random);
    return radio;
}

/* Beacons go round the square, evenly but for a jitter that leaves the layout no symmetry. Beyond the first
 * eight, some stand well inside it. */
static void place(const rcal_simulation *s, size_t j, rcal_random *random, rcal_beacon_calibration *beacon) {
    const double turns = (double)j + 0.3 + 0.4 * rcal_random_uniform(random);
    const double angle = 2 * RCAL_PI * turns / (double)s->beacon_count;
    const double inward = (s->beacon_count > 8 && j % 2 ? 0.8 : 0.15) * rcal_random_uniform(random);
    const double reach = 0.5 * s->size * (1 - inward) / fmax(fabs(cos(angle)), fabs(sin(angle)));
    const double height = 1 - s->height_spread + 2 * s->height_spread * rcal_random_uniform(random);
    beacon->x = reach * cos(angle);
    beacon->y = reach * sin(angle);
    beacon->z = s->beacon_height == 0 ? NAN : s->beacon_height * height;
    beacon->x += s->origin_x;
    beacon->y += s->origin_y;
    if (s->links)
        beacon->x = beacon->y = beacon->z = NAN;
}

static void survey(const rcal_simulation *s, size_t j, rcal_beacon_calibration *beacon) {
    rcal_random random = rcal_simulation_random(s->site_seed, RCAL_STREAM_SURVEY, j);
    const double direction = 2 * RCAL_PI * rcal_random_uniform(&random),
                 misplaced = j == 0 ? s->misplaced : 0;
    beacon->surveyed_x = beacon->x + s->survey_sd * rcal_random_normal(&random) + misplaced * cos(direction);
    beacon->surveyed_y = beacon->y + s->survey_sd * rcal_random_normal(&random) + misplaced * sin(direction);
    beacon->surveyed_z = s->has_beacon_z ? beacon->z + s->survey_sd * rcal_random_normal(&random) : NAN;
    if (j + s->unsurveyed >= s->beacon_count)
        beacon->surveyed_x = beacon->surveyed_y = beacon->surveyed_z = NAN;
}

rcal_calibration rcal_simulated_calibration(const rcal_simulation *simulation,
                                            rcal_beacon_calibration *beacons) {
    const rcal_simulation *s = simulation;
    rcal_random layout = rcal_simulation_random(s->site_seed, RCAL_STREAM_LAYOUT, 0);
    for (size_t j = 0; j < s->beacon_count; j++) {
        beacons[j] = choose_radio(s, j);
        place(s, j, &layout, &beacons[j]);
        survey(s, j, &beacons[j]);
    }
    rcal_calibration calibration = rcal_calibration_ideal(1);
    calibration.mean = s->mean;
    calibration.noise = s->noise;
    calibration.beacons = beacons;
    calibration.beacon_count = s->beacon_count;
    calibration.unseen.offset = s->offset_mean;
    calibration.unseen.offset_sd = hypot(s->offset_sd, s->offset_drift);
    calibration.offset_drift = s->offset_drift;
    calibration.pivot_distance = s->size / 2;
    calibration.max_distance = s->size * sqrt(2);
    calibration.blockage = s->blockage;
    calibration.correlation = s->multipath;
    calibration.correlation.common = 0; /* each beacon's multipath is drawn on its own */
    if (s->correlation > 0) {
        const double interval = (double)s->beacon_count / s->range_rate;
        calibration.correlation = (rcal_correlation){.share = 1, .time = -interval / log(s->correlation)};
    }
    if (s->links)
        return calibration;
    calibration.site = (rcal_site_calibration){s->climb == 0 ? 2 : 3, s->survey_sd};
    if (s->has_odometry) {
        calibration.odometry = s->odometry;
        calibration.odometry.turn_lead = 0; /* the steps follow arcs */
        calibration.odometry.current = s->current / sqrt(2);
    }
    if (s->climb != 0) /* from the waves that the height follows */
        calibration.motion = (rcal_motion_calibration){
            NAN, NAN, s->climb / 2, 0.22 * fabs(s->climb), 0.1 * fabs(s->climb), 0.08 * fabs(s->climb)};
    return calibration;
}

void rcal_simulated_tags(const rcal_simulation *simulation, rcal_tag_calibration *tags,
                         rcal_calibration *calibration) {
    const rcal_simulation *s = simulation;
    const double count = (double)s->tag_count, radius = s->tag_count > 1 ? s->tag_spread : 0;
    rcal_random random = rcal_simulation_random(s->site_seed, RCAL_STREAM_TAGS, 0);
    double own[RCAL_MAX_TAGS], shared = 0;
    for (size_t t = 0; t < s->tag_count; t++) {
        own[t] = s->tag_offset_sd * rcal_random_normal(&random);
        shared += own[t] / count;
    }
    for (size_t t = 0; t < s->tag_count; t++) {
        tags[t] = (rcal_tag_calibration){.mean = s->mean};
        /* Padded where that keeps the ids in order. */
        snprintf(tags[t].id, RCAL_ID_SIZE, s->tag_count > 9 ? "T%02zu" : "T%zu", t + 1);
        tags[t].mean.lever_x += radius * cos(2 * RCAL_PI * (double)t / count);
        tags[t].mean.lever_y += radius * sin(2 * RCAL_PI * (double)t / count);
        tags[t].mean.tag_offset += own[t] - shared;
        if (s->tags)
            tags[t] = s->tags[t];
    }
    calibration->tags = tags;
    calibration->tag_count = s->tag_count;
}

double rcal_simulated_value(const rcal_simulation *simulation, const rcal_calibration *calibration,
                            rcal_parameter_id id, size_t index) {
    const rcal_parameter *parameter = rcal_parameter_at(id);
    if (id == RCAL_CLOCK_DRIFT || id == RCAL_CREEP)
        return id == RCAL_CREEP ? simulation->creep : simulation->clock_drift;
    rcal_calibration own = *calibration;
    own.difference_sigma = sqrt(2) * own.noise.value[RCAL_SIGMA];
    if (parameter->each == RCAL_EACH_BEACON)
        own.unseen = own.beacons[index];
    if (parameter->each == RCAL_EACH_TAG && own.tag_count > 0)
        own.mean = own.tags[index].mean;
    double value = NAN;
    if (parameter->value.path)
        memcpy(&value, (const char *)&own + parameter->value.offset, sizeof value);
    return value;
}
