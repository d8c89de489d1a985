/* The inverse of rcal_point_store, with which tests compare a fit and a calibration. */
#pragma once

#include "calib/fit/stored.h"

/* The model and the point at which the rows' predictions are the calibration's, as a filter would make them
 * on the rows' site. The rows need geometry, and for an exact lag that point as their source's `lagged`. */
rcal_range_model test_load_point(const rcal_observations *rows, const rcal_calibration *calibration,
                                 double *point);
