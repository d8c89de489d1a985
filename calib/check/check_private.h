/* The second half of rcal_check_run. */
#ifndef RCAL_CALIB_CHECK_CHECK_PRIVATE_H
#define RCAL_CALIB_CHECK_CHECK_PRIVATE_H

#include "calib/check/check.h"
#include "calib/fit/likelihood.h"

/* Fits the run afresh and fills the check's movements and inflation. `expected` is the calibration on the
 * check's rows, whose PIT and residuals are already filled. */
rcal_status rcal_check_movements(const rcal_calibration_file *file, const rcal_range_state *expected,
                                 rcal_check *check, rcal_error *error);

/* The sd of a parameter's stored draws, or 0 when the file has none. */
double rcal_check_stored_sd(const rcal_calibration_file *file, const char *name);

/* Whether the central interval of this mass holds too few of these PIT values, by more than `slack` and more
 * than chance allows. */
bool rcal_check_undercovers(const double *pit, size_t count, double inflation, double mass, double slack);

#endif
