/* The stages of rcal_calibrate that follow the fits, in order. */
#pragma once

#include "calib/details.h"

/* Fills the comparison, the choice and its reason. */
rcal_status rcal_calibrate_choose(rcal_calibrate_result *result, rcal_error *error);

/* Fills the file's calibration and draws from the chosen fit. */
rcal_status rcal_calibrate_export(rcal_calibrate_result *result, rcal_error *error);

/* Says in `notes` what the chosen fit shows of the radios, and what it cannot. */
void rcal_calibrate_describe(const rcal_calibrate_result *result, rcal_notes *notes);

/* Says how one fit's errors are correlated, and whether a prior was moved. */
void rcal_range_fit_explain(const rcal_range_fit *fit, const rcal_dependence *dependence, rcal_notes *notes);
