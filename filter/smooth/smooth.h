/* Internal: smooths a replay. What the filter took in becomes one problem, which starts from the filter's own
 * track and has the calibration for its priors. */
#pragma once

#include "filter/smooth/forward.h"

/* Rewrites the pass's rows with later measurements too. The filter is as the pass left it. `map` is null, or
 * has an entry for each beacon, and is filled for those that were mapped. */
rcal_status rcal_smooth(rcal_forward_pass *pass, rcal_mapped_beacon *map, rcal_error *error);
