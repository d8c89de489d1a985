/* Whether a truth may be taken as exact, or is one more noisy sensor. */
#pragma once

#include "calib/joint/log.h"

/* Makes observations, unless the truth is not dense, or its own errors are a good part of what they leave
 * unexplained. Then `rows` is left empty, with a count of 0. */
rcal_status rcal_observations_if_exact(const rcal_observation_source *source, rcal_observations *rows,
                                       rcal_error *error);
