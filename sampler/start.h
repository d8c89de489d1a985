/* Where the chains begin, and with which metric. */
#pragma once

#include "sampler/mode.h"
#include "sampler/nuts.h"

/* Sets the current point to a draw from the metric's Gaussian at the mode, made twice as wide so that
 * r_hat can tell chains that have not met. */
void rcal_start_near_mode(rcal_nuts *nuts, const rcal_mode *mode, const rcal_metric *laplace);

/* Sets the current point within two scales of `initial`, and a diagonal metric. Null stands for the origin
 * and for scales of 1. False when the density cannot be evaluated there. */
bool rcal_start_near_point(rcal_nuts *nuts, const double *initial, const double *scales);
