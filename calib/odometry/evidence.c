#include "calib/odometry/evidence.h"
#include "model/numeric/vector.h"

#include <math.h>
#include <stdlib.h>

static void trace_drift(const rcal_turning *turning, double origin, rcal_odometry_evidence *evidence) {
    const double excess = isnan(turning->gain) ? 0 : turning->gain - 1;
    const double bias = rcal_known_or(turning->bias, 0);
    double drift = 0, fitted = 0;
    for (size_t k = 0; k < turning->turn_count; k++) {
        const rcal_turn *turn = &turning->turns[k];
        drift += turn->turn - turn->reported;
        fitted += excess * turn->reported + bias * turn->duration;
        evidence->drift_time[k] = turn->time - origin;
        evidence->drift[k] = drift;
        evidence->drift_fitted[k] = fitted;
    }
    evidence->drift_count = turning->turn_count;
}

static double *take(double **block, size_t count) {
    *block += count;
    return *block - count;
}

rcal_status rcal_odometry_evidence_create(const rcal_run *run, const rcal_turning *turning,
                                          const rcal_odometry_windows *windows,
                                          rcal_odometry_evidence *evidence, rcal_error *error) {
    const size_t count = windows->count, turns = turning->turn_count;
    double *block = malloc((5 * count + 3 * turns) * sizeof *block);
    if (!block)
        return RCAL_OUT_OF_MEMORY(error);
    *evidence = (rcal_odometry_evidence){.window_count = count};
    evidence->window_time = take(&block, count);
    evidence->window_length = take(&block, count);
    evidence->residual_along = take(&block, count);
    evidence->residual_across = take(&block, count);
    evidence->residual_sd = take(&block, count);
    evidence->drift_time = take(&block, turns);
    evidence->drift = take(&block, turns);
    evidence->drift_fitted = block;

    const double origin = run->truth[0].time;
    for (size_t k = 0; k < count; k++) {
        evidence->window_time[k] = windows->places[k].time - origin;
        evidence->window_length[k] = windows->items[k].length;
        evidence->residual_along[k] = windows->items[k].along;
        evidence->residual_across[k] = windows->items[k].across;
    }
    trace_drift(turning, origin, evidence);
    return RCAL_OK;
}

void rcal_odometry_evidence_centre(rcal_odometry_evidence *evidence,
                                   const double value[RCAL_ODOMETRY_PARAMETERS], double grip) {
    evidence->grip = grip;
    for (size_t k = 0; k < evidence->window_count; k++) {
        const rcal_odometry_window mean = rcal_odometry_mean(value, evidence->window_length[k]);
        evidence->residual_along[k] -= mean.along;
        evidence->residual_across[k] -= mean.across;
        evidence->residual_sd[k] = rcal_odometry_sd(value, mean.length);
    }
}

void rcal_odometry_evidence_free(rcal_odometry_evidence *evidence) {
    free(evidence->window_time); /* the start of one block that holds every array */
    *evidence = (rcal_odometry_evidence){0};
}
