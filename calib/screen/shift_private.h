/* A step in the ranges part of the way through a run. */
#ifndef RCAL_CALIB_SCREEN_SHIFT_PRIVATE_H
#define RCAL_CALIB_SCREEN_SHIFT_PRIVATE_H

#include "calib/screen/change.h"
#include "calib/screen/rough_fit_private.h"

typedef struct {
    rcal_change change; /* its size is 0 when there is no step */
    int beacon;         /* the one that shifts, or -1 for all */
    size_t count;       /* of the sightings that the change was sought in */
    double sd;          /* m; of their residuals about the step */
} rcal_found_shift;

/* `fit` has just been run on the sample. When all the beacons share a clear step, it becomes a fit with that
 * step. Otherwise the clearest step of a single beacon is sought. The sample's residuals are overwritten. */
rcal_status rcal_shift_find(const rcal_screener *s, const rcal_sightings *sample, rcal_rough_fit *fit,
                            rcal_found_shift *shift);

/* Keeps one side of the step. */
void rcal_shift_set_aside(rcal_screener *s, const rcal_found_shift *shift);

#endif
