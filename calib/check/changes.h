/* Which parameters differ between a calibration and a run, and since when. */
#pragma once

#include "calib/check/check.h"
#include "calib/check/expectation.h"

/* Fills the check's changes and inflation, and notes what has changed. Its PIT is already filled. `run` is
 * the one that was screened. */
rcal_status rcal_check_changes(rcal_expectation *expectation, const rcal_run *run, rcal_check *check,
                               rcal_error *error);
