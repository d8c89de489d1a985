/* The rows of a problem: what each measurement, step of motion and prior says at a point. */
#pragma once

#include "filter/smooth/problem_private.h"

/* Integrates the odometry at the problem's point, and sums it over each segment. */
void rcal_motion_prepare(rcal_problem *p);

/* How one state of a keyframe follows from the keyframe before, or for a leg's first its prior. */
void rcal_motion_row(const rcal_problem *p, size_t keyframe, int state, rcal_row *row);

/* Writes every row at the problem's point. Their shifts and variances stay. Unless `share` is 0, the point
 * has just moved by that share of the step, and measurements may follow their tangents. */
void rcal_rows_linearise(rcal_problem *p, double share);

/* Writes one row again, in the same segment and with the odometry as it was integrated. */
void rcal_rows_rewrite(const rcal_problem *p, size_t index, rcal_row *row);
