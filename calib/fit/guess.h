/* A robust first point for the mode search. */
#pragma once

#include "calib/fit/likelihood.h"

/* `start` may be null, or a nearby model whose values are kept where the two agree. `noise_scale` gets the
 * robust sd of the innovations at the point, which is positive. */
rcal_status rcal_range_guess(const rcal_observations *rows, rcal_range_model model,
                             const rcal_range_state *start, double *point, double *noise_scale,
                             rcal_error *error);
