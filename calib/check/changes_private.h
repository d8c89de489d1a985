/* Which parameters differ between a calibration and a run, and since when. */
#ifndef RCAL_CALIB_CHECK_CHANGES_PRIVATE_H
#define RCAL_CALIB_CHECK_CHANGES_PRIVATE_H

#include "calib/check/check.h"
#include "calib/check/expectation_private.h"

/* Fills the check's changes and inflation, and notes what has changed. Its PIT is already filled. `run` is
 * the one that was screened. */
rcal_status rcal_check_changes(rcal_expectation *expectation, const rcal_run *run, rcal_check *check,
                               rcal_error *error);

#endif
