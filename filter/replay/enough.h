/* Whether a recorded run has beacons enough for its filter. */
#pragma once

#include "filter/filter.h"

/* The message names beacons.csv if it lists too few, and the measurements if too few are heard. */
rcal_status rcal_replay_check_beacons(const rcal_calibration *calibration, const rcal_run *run,
                                      const rcal_filter_options *options, rcal_error *error);
