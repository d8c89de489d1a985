/* First positions for unsurveyed beacons. Each comes from r^2 = c |p|^2 - 2 c a.p + k, which is linear in the
 * beacon's position a, and so needs no guess. */
#pragma once

#include "filter/smooth/reckoning.h"

/* Where the robot was for a beacon's ranges. Starts zeroed. */
typedef struct {
    double count, origin[2], sum[2], products[3], range;
} rcal_baseline_sums;

void rcal_baseline_add(rcal_baseline_sums *sums, const double place[2], double range);

/* Whether those places stray far enough from a line to tell the beacon from its mirror image. */
bool rcal_baseline_is_wide(const rcal_baseline_sums *sums);

/* Positions one beacon by its ranges before `end` that have a place. */
void rcal_map_one(const rcal_run *run, int beacon, double (*places)[3], size_t end, rcal_beacon *out);

/* Tries a grid of gyro errors, and keeps the one whose dead reckoning best explains the start of the run.
 * Positions the beacons heard well there, in the reckoning's frame, and returns how many. */
size_t rcal_map_from_odometry(const rcal_run *run, rcal_reckoning *reckoning, rcal_beacon *beacons,
                              double *turn_gain, double *gyro_bias);

/* Positions beacons by the ranges between them, up to a mirror image. Returns how many. */
size_t rcal_map_from_pairs(const rcal_run *run, rcal_beacon *beacons);
