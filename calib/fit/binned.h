/* The binned posterior predictive check of a range fit. */
#pragma once

#include "calib/fit/fit.h"

/* `inflation` is how many rows are worth one independent row. */
rcal_status rcal_range_binned_check(const rcal_range_fit *fit, double inflation, uint64_t seed,
                                    rcal_binned_check *check, rcal_error *error);
