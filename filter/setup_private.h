/* Internal: checks a filter's inputs, and derives its defaults from the calibration and the geometry. */
#ifndef RCAL_FILTER_SETUP_PRIVATE_H
#define RCAL_FILTER_SETUP_PRIVATE_H

#include "filter/engine.h"

/* Past this a coordinate, a range or a time is taken for a fault, not a measurement. */
#define RCAL_ABSURD 1e12

rcal_status rcal_setup_validate(const rcal_calibration *calibration, const rcal_beacon *beacons, size_t count,
                                const rcal_filter_options *options, rcal_error *error);

/* Fills in the rest of a setup that holds valid options, a calibration and room for its sites. */
void rcal_setup_derive(rcal_setup *setup, const rcal_beacon *beacons);

/* The start with its sds filled in, still in the user's frame. */
rcal_start rcal_setup_start(const rcal_setup *setup, const rcal_start *start);

#endif
