/* Between a point of a range model and a calibration, by the parameter table. */
#ifndef RCAL_CALIB_FIT_STORED_H
#define RCAL_CALIB_FIT_STORED_H

#include "calib/fit/likelihood.h"

/* Writes each parameter's value, and unless `sds` is null its sd, averaged over the runs. `beacons` and
 * `tags` have room for those of the rows, and the calibration is left pointing at them. Its `pivot_distance`
 * must be set. */
void rcal_point_store(const rcal_range_state *state, const double *sds, rcal_beacon_calibration *beacons,
                      rcal_tag_calibration *tags, rcal_calibration *calibration);

/* The model and the point at which the rows' predictions are the calibration's, as a filter would make them
 * on the rows' site. The rows need geometry, and for an exact lag that point as their source's `lagged`.
 * Unless null, `sds` gets what the filter would allow for. */
rcal_range_model rcal_point_load(const rcal_observations *rows, const rcal_calibration *calibration,
                                 double *point, double *sds);

#endif
