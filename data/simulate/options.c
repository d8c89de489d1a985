/* The simulator's options, and the true parameters that follow from them. */
#include "data/simulate/parts_private.h"

#include <math.h>
#include <stdio.h>

rcal_simulation rcal_simulation_defaults(void) {
    return (rcal_simulation){.seed = 1,
                             .site_seed = 1,
                             .beacon_count = 4,
                             .size = 40,
                             .duration = 300,
                             .speed = 1,
                             .speed_variation = 0.5,
                             .range_rate = 10,
                             .pose_rate = 10,
                             .has_odometry = true,
                             .has_truth_heading = true,
                             .odometry = {.s = 1.02,
                                          .sig0 = 0.01,
                                          .sig1 = 0.02,
                                          .turn_gain = 1,
                                          .gyro_bias = 0.002,
                                          .heading_noise = 0.005},
                             .mean = {.kappa = 0.03},
                             .noise = {.family = RCAL_FAMILY_NORMAL,
                                       .value = {[RCAL_SIGMA] = 0.15,
                                                 [RCAL_PI_NLOS] = 0.15,
                                                 [RCAL_TAU] = 0.8,
                                                 [RCAL_NU] = 4,
                                                 [RCAL_OUTLIER_SCALE] = 5}},
                             .offset_mean = 0.1,
                             .offset_sd = 0.2};
}

void rcal_simulation_adopt(rcal_simulation *simulation, const rcal_calibration *calibration) {
    simulation->mean = calibration->mean;
    simulation->noise.family = calibration->noise.family;
    for (int p = 0; p < RCAL_NOISE_PARAMETERS; p++)
        if (calibration->noise.value[p] > 0 || p == RCAL_PI_OUTLIER || p == RCAL_NOISE_GROWTH ||
            rcal_family_uses(calibration->noise.family, p))
            simulation->noise.value[p] = calibration->noise.value[p];
    if (calibration->max_distance > 0)
        simulation->size = calibration->max_distance / sqrt(2);
    simulation->odometry = calibration->odometry;
    simulation->offset_mean = calibration->unseen.offset;
    simulation->offset_sd = calibration->unseen.offset_sd;
    simulation->offset_drift = calibration->offset_drift;
    if (calibration->beacon_count > 0) {
        simulation->radios = calibration->beacons;
        simulation->beacon_count = calibration->beacon_count;
    }
    const double interval = (double)simulation->beacon_count / simulation->range_rate;
    const rcal_correlation *c = &calibration->correlation;
    simulation->correlation = c->time > 0 ? c->share * exp(-interval / c->time) : 0;
}

rcal_random rcal_simulation_random(uint64_t seed, rcal_simulation_stream subject, size_t beacon) {
    /* Far from the streams that chains and episodes count up from 0, since they often share the seed. */
    return rcal_random_seed(seed, ((uint64_t)subject + 1) << 48 | beacon);
}

double rcal_simulated_offset(const rcal_simulation *simulation, size_t beacon) {
    rcal_random own = rcal_simulation_random(simulation->site_seed, RCAL_STREAM_OFFSET, beacon);
    rcal_random drift = rcal_simulation_random(simulation->seed, RCAL_STREAM_DRIFT, beacon);
    const double lasting = simulation->radios
                               ? simulation->radios[beacon].offset
                               : simulation->offset_mean + simulation->offset_sd * rcal_random_normal(&own);
    return lasting + simulation->offset_drift * rcal_random_normal(&drift);
}

void rcal_simulated_id(const rcal_simulation *simulation, size_t beacon, char id[RCAL_ID_SIZE]) {
    if (simulation->radios)
        snprintf(id, RCAL_ID_SIZE, "%s", simulation->radios[beacon].id);
    else
        snprintf(id, RCAL_ID_SIZE, "%zu", beacon + 1);
}

rcal_calibration rcal_simulated_calibration(const rcal_simulation *simulation,
                                            rcal_beacon_calibration *beacons) {
    for (size_t j = 0; j < simulation->beacon_count; j++) {
        beacons[j] = (rcal_beacon_calibration){.offset = rcal_simulated_offset(simulation, j)};
        rcal_simulated_id(simulation, j, beacons[j].id);
    }
    rcal_calibration calibration = rcal_calibration_ideal(1);
    calibration.mean = simulation->mean;
    calibration.noise = simulation->noise;
    calibration.beacons = beacons;
    calibration.beacon_count = simulation->beacon_count;
    calibration.unseen.offset = simulation->offset_mean;
    calibration.unseen.offset_sd = hypot(simulation->offset_sd, simulation->offset_drift);
    calibration.offset_drift = simulation->offset_drift;
    calibration.pivot_distance = simulation->size / 2;
    calibration.max_distance = simulation->size * sqrt(2);
    if (simulation->correlation > 0) {
        const double interval = (double)simulation->beacon_count / simulation->range_rate;
        calibration.correlation =
            (rcal_correlation){.share = 1, .time = -interval / log(simulation->correlation)};
    }
    if (simulation->links == 0 && simulation->has_odometry)
        calibration.odometry = simulation->odometry;
    return calibration;
}
