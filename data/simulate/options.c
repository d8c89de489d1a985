/* The simulator's options. */
#include "data/simulate/simulate.h"
#include "model/noise.h"

#include <math.h>

rcal_simulation rcal_simulation_defaults(void) {
    return (rcal_simulation){.seed = 1,
                             .site_seed = 1,
                             .beacon_count = 4,
                             .size = 40,
                             .height_spread = 0.5,
                             .tag_spread = 0.3,
                             .tag_offset_sd = 0.05,
                             .duration = 300,
                             .speed = 1,
                             .speed_variation = 0.5,
                             .range_rate = 10,
                             .pose_rate = 10,
                             .has_odometry = true,
                             .has_truth = true,
                             .has_beacon_z = true,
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
    simulation->tags = calibration->tags;
    simulation->tag_count = calibration->tag_count;
    simulation->multipath = calibration->correlation;
    simulation->blockage = calibration->blockage;
}

rcal_simulation rcal_simulation_exact(const rcal_simulation *simulation) {
    rcal_simulation exact = *simulation;
    exact.has_truth = exact.has_truth_heading = exact.has_beacon_z = true;
    exact.truth_interval = exact.truth_noise = exact.truth_drift = exact.survey_sd = exact.misplaced = 0;
    exact.unsurveyed = 0;
    return exact;
}
