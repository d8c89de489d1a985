/* Internal: the noise of a kind of measurement at distance 0, as a sum of Gaussians. */
#pragma once

#include "filter/engine.h"
#include "model/sensor/memory.h"

enum { RCAL_MOST_SUMMANDS = RCAL_MAX_NOISE_COMPONENTS + 3 * RCAL_MOST_PATHS };

/* Which of a measurement's paths a Gaussian takes to be blocked. */
typedef enum {
    RCAL_BLOCKED_EITHER_WAY,
    RCAL_BLOCKED_NEITHER,
    RCAL_BLOCKED_FIRST,
    RCAL_BLOCKED_SECOND
} rcal_blocked;

typedef struct {
    size_t count;
    size_t calibrated; /* the first so many; the rest are for a blockage that the calibration never met */
    double weight[RCAL_MOST_SUMMANDS]; /* given `blocked` */
    double mean[RCAL_MOST_SUMMANDS], variance[RCAL_MOST_SUMMANDS];
    rcal_blocked blocked[RCAL_MOST_SUMMANDS];
    rcal_blockage blockage;
    double unmet_chance;  /* of a blocked path, when the calibration met none; else 0 */
    double sd;            /* m; of its core, multipath included */
    double white_share;   /* of that variance, which is what the Gaussians hold */
    double path_variance; /* each path's share of that */
} rcal_noise_sum;

rcal_noise_sum rcal_noise_sum_of(const rcal_calibration *calibration, rcal_measurement_kind kind);

/* The chance that a path is blocked, knowing nothing of its past. */
RCAL_INLINE double rcal_noise_sum_blockage(const rcal_noise_sum *sum, const rcal_setup *setup,
                                           const rcal_path *path, double distance) {
    return sum->unmet_chance > 0 ? sum->unmet_chance
                                 : rcal_blockage_chance(&sum->blockage, path->blockage, distance,
                                                        setup->calibration.pivot_distance);
}
