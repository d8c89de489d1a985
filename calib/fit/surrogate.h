/* A stand-in for a range model's log-likelihood near a point, whose cost does not grow with the log.
 *
 * It is the second-order expansion there, plus what a histogram of the innovations adds to its own
 * second-order expansion. The histogram keeps the noise's shape exact far from the point, as along the ridge
 * of `nlos`. */
#pragma once

#include "calib/fit/likelihood.h"

typedef struct rcal_surrogate rcal_surrogate;

/* It takes about 20 gradients, however many beacons and runs there are. Null when memory runs out, or when
 * the likelihood is not finite there. It borrows the state's rows. */
rcal_surrogate *rcal_surrogate_create(const rcal_range_state *state);
void rcal_surrogate_free(rcal_surrogate *surrogate);

/* Adds the partials to `gradient`, by slot. */
double rcal_surrogate_log_likelihood(const rcal_surrogate *surrogate, const double *point, double *gradient);
