#include "filter/mixture/noise.h"

/* A calibration that met no wall does not rule one out. Its chance is less than a wild range's, and a delay
 * that matters is many sigmas; it lasts as the prior on blockages says. */
static const double unmet_chance = 0.001, unmet_delay = 15;

/* Of sigma^2. With less, a range would be trusted to within the error of its linearisation. */
static const double least_white_share = 0.01;

static void add(rcal_noise_sum *sum, rcal_noise_component part, rcal_blocked blocked) {
    sum->weight[sum->count] = part.weight;
    sum->mean[sum->count] = part.mean;
    sum->variance[sum->count] = part.variance;
    sum->blocked[sum->count++] = blocked;
}

/* Delays from a partition's to a concrete wall's, with little mass below 0. */
static void add_unmet_delays(rcal_noise_sum *sum, size_t paths) {
    const double tau = unmet_delay * sqrt(sum->path_variance);
    sum->unmet_chance = unmet_chance;
    sum->blockage = (rcal_blockage){.length = exp(rcal_parameter_at(RCAL_BLOCKAGE_LENGTH)->prior.a)};
    for (size_t k = 0; k < paths; k++) {
        const double delay = k == 0 ? tau : -tau;
        add(sum, (rcal_noise_component){0.5, 0.6 * delay, 0.09 * tau * tau}, RCAL_BLOCKED_FIRST + k);
        add(sum, (rcal_noise_component){0.3, 2 * delay, tau * tau}, RCAL_BLOCKED_FIRST + k);
        add(sum, (rcal_noise_component){0.2, 6 * delay, 9 * tau * tau}, RCAL_BLOCKED_FIRST + k);
    }
}

rcal_noise_sum rcal_noise_sum_of(const rcal_calibration *calibration, rcal_measurement_kind kind) {
    rcal_noise noise = rcal_noise_of_kind(calibration, kind);
    const size_t paths = rcal_paths_of(&(rcal_range){.kind = kind}).count;
    /* Delays that never last are only a skew of the noise, and say nothing of walls. */
    const bool has_walls = calibration->noise.family == RCAL_FAMILY_NLOS && calibration->blockage.length > 0;
    rcal_noise_sum sum = {.blockage = calibration->blockage, .sd = noise.value[RCAL_SIGMA]};
    sum.path_variance = sum.sd * sum.sd / (double)paths;
    sum.white_share = fmax(1 - calibration->correlation.share, least_white_share);
    noise.value[RCAL_SIGMA] *= sqrt(sum.white_share);
    if (has_walls)
        noise.value[RCAL_PI_NLOS] = 0.5;
    rcal_noise_component parts[RCAL_MAX_NOISE_COMPONENTS];
    const size_t count = rcal_noise_components(&noise, parts);
    /* The family's undelayed part comes first. Any other that is centred on 0 is the outliers'. */
    double totals[RCAL_BLOCKED_SECOND + 1] = {0};
    for (size_t k = 0; k < count; k++) {
        add(&sum, parts[k],
            !has_walls || k == 0 ? RCAL_BLOCKED_NEITHER
            : parts[k].mean > 0  ? RCAL_BLOCKED_FIRST
            : parts[k].mean < 0  ? RCAL_BLOCKED_SECOND
                                 : RCAL_BLOCKED_EITHER_WAY);
        totals[sum.blocked[k]] += parts[k].weight;
    }
    for (size_t k = 0; k < count; k++)
        if (sum.blocked[k] != RCAL_BLOCKED_EITHER_WAY)
            sum.weight[k] *= (1 - totals[RCAL_BLOCKED_EITHER_WAY]) / totals[sum.blocked[k]];
    sum.calibrated = count;
    if (!has_walls)
        add_unmet_delays(&sum, paths);
    return sum;
}
