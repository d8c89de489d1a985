/* LOO, PIT and the binned check of a joint estimate, from its left-out residuals. */
#pragma once

#include "calib/fit/fit.h"
#include "calib/joint/estimate.h"

/* Fills the fit's `loo` and `ppc`. */
rcal_status rcal_joint_assess(const rcal_joint_estimate *estimate, uint64_t seed, rcal_range_fit *fit,
                              rcal_error *error);
