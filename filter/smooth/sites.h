/* Measurements whose noise is not Gaussian. Each is stood in for by a site: the Gaussian row that would move
 * its leave-one-out prediction as the true likelihood does. The noise is taken as its sum of Gaussians. */
#pragma once

#include "filter/smooth/problem_private.h"

enum { RCAL_SITE_BATCH = 128 };

/* Measurements of one kind. */
typedef struct {
    rcal_measurement_kind kind;
    size_t part;             /* of the measurements, below rcal_problem_parts */
    size_t count, next, leg; /* the last two say where the next batch starts */
    size_t row[RCAL_SITE_BATCH];
    double residual[RCAL_SITE_BATCH], variance[RCAL_SITE_BATCH], distance[RCAL_SITE_BATCH];
} rcal_site_batch;

/* The log predictive density, and minus its first two derivatives by the residual. */
typedef struct {
    double log_density[RCAL_SITE_BATCH], pull[RCAL_SITE_BATCH], stiffness[RCAL_SITE_BATCH];
    double blocked[RCAL_MOST_PATHS][RCAL_SITE_BATCH]; /* where paths block, each one's likelihood ratio */
} rcal_tilted;

/* Start with a batch that is zeroed but for its part. False when none of the part's measurements is left. */
bool rcal_sites_next(const rcal_problem *p, rcal_site_batch *batch);

/* With the noise that `value` describes. Returns how many Gaussians that took. */
size_t rcal_sites_tilt(const rcal_problem *p, const double *value, const rcal_site_batch *batch,
                       rcal_tilted *out);

/* Moves each site towards what the last solve's predictions ask of it. */
void rcal_sites_update(rcal_problem *p);

/* Fills each measurement's log predictive density, and what it says of its paths being blocked. */
void rcal_sites_predict(rcal_problem *p);

/* Passes that along each link, into every `lift`. */
void rcal_blockage_update(rcal_problem *p);

/* pi_nlos, kept from where it has no odds. */
static inline double rcal_usual_blockage(const double *value) {
    return fmin(fmax(value[RCAL_PI_NLOS], 1e-9), 1 - 1e-9);
}
