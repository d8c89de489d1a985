/* The verdict on a calibration that has just been made. */
#pragma once

#include "calib/details.h"
#include "calib/verdict/verdict.h"

/* Tries it on `holdout`. When that is null, refits the chosen model to the earlier part of its own runs and
 * tries that on the rest. Runs that cannot be divided give a verdict of RCAL_BENEFIT_UNKNOWN, not
 * a failure. */
rcal_status rcal_verdict_reach(const rcal_calibrate_result *result, const rcal_run *holdout,
                               rcal_verdict *verdict, rcal_error *error);
