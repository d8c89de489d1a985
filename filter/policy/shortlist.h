/* Internal: which of many beacons are worth a full forecast. */
#pragma once

#include "filter/filter.h"
#include "model/sensor/site.h"

/* The robot's z above the filter's origin, and its sd; both 0 in the plane. */
rcal_floor rcal_height_of(rcal_filter *filter, double time);

/* Marks each of `count` candidates with 0 to keep it, or minus infinity. Null `beacons` means all, in order.
 * Of up to eight it keeps all. Of more it keeps the unsurveyed, and the few whose distance varies most over
 * a sample of the belief; `against_noise` measures that against the noise at each distance. */
void rcal_shortlist(rcal_filter *filter, double time, const size_t *beacons, size_t count, bool against_noise,
                    double *marks);
