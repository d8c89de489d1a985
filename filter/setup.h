/* Internal: checks a filter's inputs, and derives its defaults from the calibration and the geometry. */
#pragma once

#include "filter/engine.h"

/* Past this a coordinate, a range or a time is taken for a fault, not a measurement. */
#define RCAL_ABSURD 1e12

/* Fills in all but the paths and the map's indices. The setup borrows what the arguments point to. */
rcal_status rcal_setup_derive(rcal_setup *setup, const rcal_calibration *calibration,
                              const rcal_beacon *beacons, size_t count, const rcal_filter_options *options,
                              rcal_error *error);

/* Whether there are enough beacons for the dimensions. A message begins with `source` and `file`, which say
 * where they were listed. */
rcal_status rcal_setup_check_beacons(const rcal_calibration *calibration, const rcal_beacon *beacons,
                                     size_t count, const rcal_filter_options *options, const char *source,
                                     const char *file, rcal_error *error);

/* A link's path in the local frame, without what the motion has no states to show. */
rcal_path rcal_setup_path(const rcal_setup *setup, const rcal_beacon *beacons, size_t link);

/* The lever arm, the lag and their sds, of the first tag. */
const rcal_range_mean *rcal_setup_first_tag(const rcal_setup *setup);

/* The start with its sds filled in, still in the user's frame. */
rcal_start rcal_setup_start(const rcal_setup *setup, const rcal_start *start);
