/* Internal: finds an unsurveyed beacon. Splitting every hypothesis on every beacon's first ring would
 * multiply their numbers, so each beacon is found by a small bank of its own, over the robot's core states
 * and that beacon's x and y. Once that has one mode the beacon joins the tracks' state. */
#pragma once

#include "filter/mixture/bank.h"

enum { RCAL_MAPPING_CELLS = 192 };

/* The beacon in the robot's frame, given the robot: mean + slope (robot - robot_mean), with
 * this covariance. */
typedef struct {
    double robot_mean[RCAL_MOST_CORE_STATES];
    double mean[2], slope[2][RCAL_MOST_CORE_STATES], covariance[2][2];
} rcal_relative_beacon;

/* Fills the bank with the ring about a robot. */
void rcal_mapping_begin(rcal_bank *bank, const rcal_setup *setup, const rcal_observation *observation,
                        const rcal_moments *robot);

/* False while the beacon is too unsure for one Kalman filter to take over. */
bool rcal_mapping_finish(const rcal_bank *bank, const rcal_setup *setup, rcal_relative_beacon *found);

/* Writes the beacon into the two states from `place` of each hypothesis. */
void rcal_mapping_graft(rcal_bank *bank, size_t place, const rcal_relative_beacon *found);
