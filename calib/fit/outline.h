/* Sorts runs' measurements into series, and lists the slots that each series depends on. */
#pragma once

#include "calib/fit/observations.h"

/* Allocates `rows`, whose source is set, and fills all but its columns' geometry: of those, TIME, RANGE and
 * INDEX, and for tape measures the rest too. A missing coordinate has NaN as its slot's origin and its paths'
 * base. */
rcal_status rcal_observations_outline(rcal_observations *rows, rcal_error *error);
