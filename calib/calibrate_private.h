/* The stages of rcal_calibrate that follow the fits, in order. */
#ifndef RCAL_CALIB_CALIBRATE_PRIVATE_H
#define RCAL_CALIB_CALIBRATE_PRIVATE_H

#include "calib/calibrate.h"

/* Fills the comparison, the deficits, the choice and its reason. */
rcal_status rcal_calibrate_choose(rcal_calibrate_result *result, rcal_error *error);

/* Fills the file's calibration and draws from the chosen fit. */
rcal_status rcal_calibrate_distil(rcal_calibrate_result *result, rcal_error *error);

/* kappa by the first fit that has it, for when the chosen one does not; or null. */
const rcal_summary *rcal_calibrate_other_kappa(const rcal_calibrate_result *result);

/* Says in `notes` what the chosen fit shows of the radios, and what it cannot. */
void rcal_calibrate_describe(const rcal_calibrate_result *result, rcal_notes *notes);

#endif
