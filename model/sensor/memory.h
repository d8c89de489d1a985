/* What one error of a path shares with the next, in the form that the fit, the simulator and the filters use.
 *
 * Multipath is a Gauss-Markov process along the robot's path, so a parked robot does not average it away.
 * A wall is a two-state Markov chain along that path: a blocked range has the `nlos` family's delay. */
#pragma once

#include "model/calibration.h"
#include "model/numeric/vector.h"

/* The correlation of the lasting part of the error across so many seconds and metres of travel. */
RCAL_INLINE double rcal_correlation_kept(const rcal_correlation *correlation, double elapsed, double travel) {
    const double by_time = correlation->time > 0 ? 1 / correlation->time : 0;
    const double by_travel = correlation->length > 0 ? 1 / correlation->length : 0;
    return (by_time + by_travel > 0) * rcal_exp(-elapsed * by_time - travel * by_travel);
}

/* The chance that a path is blocked, knowing nothing of its past. `odds` are those at the pivot distance:
 * exp(blockage) pi_nlos / (1 - pi_nlos). */
RCAL_INLINE double rcal_blockage_chance(const rcal_blockage *blockage, double odds, double distance,
                                        double pivot) {
    const double here = odds * rcal_exp(blockage->growth * rcal_log((distance + 1e-9) / (pivot + 1e-9)));
    return here / (1 + here);
}

/* The chance that a path keeps its state over this travel. Otherwise it is drawn afresh, which also happens
 * to one range in a hundred, since people walk by and a marginal path flickers. */
RCAL_INLINE double rcal_blockage_kept(const rcal_blockage *blockage, double travel) {
    return blockage->length > 0 ? 0.99 * rcal_exp(-travel / blockage->length) : 0;
}
