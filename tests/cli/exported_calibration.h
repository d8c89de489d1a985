/* Written by `rangecal export`, from a calibration with the model "nlos+lag".
 * NAN marks what the run could not show; the filter then uses its default. */
/* clang-format off */
#ifndef RCAL_EXPORT_EXPORTED_H
#define RCAL_EXPORT_EXPORTED_H

#include "model/calibration.h"

#include <math.h>

static const rcal_beacon_calibration exported_beacons[] = {
    {
        .id = "7",
        .offset = 0.11,
        .offset_sd = 0.055,
        .height = 0.0,
        .blockage = 0.0,
        .surveyed_x = 0.0,
        .surveyed_y = 0.0,
        .surveyed_z = 0.0,
        .x = 0.0,
        .y = 0.0,
        .z = 0.0,
        .x_sd = 0.0,
        .y_sd = 0.0,
        .z_sd = 0.0,
        .offset_sd_elsewhere = 0.0,
        .delay = 0.0,
        .delay_sd = 0.0,
    },
    {
        .id = "=\042s\303\274d\042 \052\057 \134\077\077\057",
        .offset = -0.07,
        .offset_sd = 0.065,
        .height = 1.8027756377319946,
        .blockage = 0.0,
        .surveyed_x = 0.0,
        .surveyed_y = 0.0,
        .surveyed_z = 0.0,
        .x = 0.0,
        .y = 0.0,
        .z = 0.0,
        .x_sd = 0.0,
        .y_sd = 0.0,
        .z_sd = 0.0,
        .offset_sd_elsewhere = 0.0,
        .delay = 0.0,
        .delay_sd = 0.0,
    },
};

static const rcal_calibration exported = {
    .mean = {
        .kappa = 0.051234567890123456,
        .curve = 0.03,
        .time_offset = -0.17,
        .lever_x = 0.18,
        .lever_y = -0.15,
        .tag_height = 1.0,
        .lever_z = 0.0,
        .tag_offset = 0.0,
        .bearing_cos = 0.0,
        .bearing_sin = 0.0,
        .curve_sd = 0.03,
        .time_offset_sd = 0.0,
        .lever_x_sd = 0.0,
        .lever_y_sd = 0.0,
        .lever_z_sd = 0.0,
        .tag_height_sd = 0.0,
        .tag_offset_sd = 0.046475800154489,
        .bearing_cos_sd = 0.0,
        .bearing_sin_sd = 0.0,
    },
    .noise = {
        .family = RCAL_FAMILY_NLOS,
        .value = {
            0.125, /* sigma */
            0.2, /* pi_nlos */
            0.4, /* tau */
            0.0, /* nu */
            0.01, /* pi_outlier */
            5.5, /* outlier_scale */
            0.002, /* noise_growth */
        },
    },
    .correlation = {
        .share = 0.6,
        .time = 2.5,
        .length = 0.0,
        .common = 0.0,
    },
    .kappa_sd = 0.0007,
    .pivot_distance = 21.5,
    .min_distance = 2.25,
    .max_distance = 48.0,
    .offset_drift = 0.05,
    .unseen = {
        .id = "",
        .offset = 0.02,
        .offset_sd = 0.3,
        .height = 0.5,
        .blockage = 0.0,
        .surveyed_x = 0.0,
        .surveyed_y = 0.0,
        .surveyed_z = 0.0,
        .x = 0.0,
        .y = 0.0,
        .z = 0.0,
        .x_sd = 0.0,
        .y_sd = 0.0,
        .z_sd = 0.0,
        .offset_sd_elsewhere = 0.0,
        .delay = 0.0,
        .delay_sd = 0.0,
    },
    .beacons = exported_beacons,
    .beacon_count = 2,
    .odometry = {
        .s = 0.99,
        .alpha = -0.02,
        .sig0 = 0.025,
        .sig1 = 0.031,
        .turn_gain = 1.01,
        .gyro_bias = NAN,
        .heading_noise = 0.004,
        .s_sd = 0.0,
        .turn_gain_sd = 0.0,
        .current = 0.0,
        .turning_noise = 0.0,
        .turn_lead = -0.5,
    },
    .motion = {
        .acceleration_noise = 0.7,
        .speed = 1.2,
        .height = 0.35,
        .height_sd = 0.06,
        .vertical_acceleration_noise = 0.0,
        .vertical_speed = 0.0,
        .sideslip = 0.0,
        .sideslip_variance = 0.0,
    },
    .blockage = {
        .growth = 0.0,
        .length = 0.0,
    },
    .site = {
        .dimensions = 0.0,
        .survey_sd = 0.0,
        .frame_sd = 0.0,
        .absorbed_sd = 0.0,
        .scale_sd = 0.0,
    },
    .difference_sigma = 0.0,
    .tags = NULL,
    .tag_count = 0,
};

#endif
