/* Some thousands of weighted rows whose likelihood stands for that of a long log.
 *
 * Rows of one group with nearly the same residual at a reference point form a cell. Two of its members stand
 * for it, with residuals one sd either side of its mean, so the noise's shape is kept to second order within
 * each narrow cell, and rare outliers are kept exactly. A linear tilt then makes the gradient at the
 * reference that of the whole log, so the two have the same mode. */
#ifndef RCAL_CALIB_FIT_CONDENSE_H
#define RCAL_CALIB_FIT_CONDENSE_H

#include "calib/fit/likelihood.h"

RCAL_BEGIN_C

bool rcal_range_worth_condensing(const rcal_observations *rows);

/* `noise_scale` is a robust sd of the residuals. `tilt` has a value for each slot. */
rcal_status rcal_range_condense(const rcal_range_state *reference, double noise_scale,
                                rcal_observations *condensed, double *tilt, rcal_error *error);

RCAL_END_C

#endif
