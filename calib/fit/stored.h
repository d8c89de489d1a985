/* From a point of a range model to a calibration, by the parameter table. */
#pragma once

#include "calib/fit/likelihood.h"

/* Writes each parameter's value, and unless `sds` is null its sd, averaged over the runs. `beacons` and
 * `tags` have room for those of the rows, and the calibration is left pointing at them. Its `pivot_distance`
 * must be set. */
void rcal_point_store(const rcal_range_state *state, const double *sds, rcal_beacon_calibration *beacons,
                      rcal_tag_calibration *tags, rcal_calibration *calibration);
