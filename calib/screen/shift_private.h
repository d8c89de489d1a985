/* A step in the ranges part of the way through a run. */
#ifndef RCAL_CALIB_SCREEN_SHIFT_PRIVATE_H
#define RCAL_CALIB_SCREEN_SHIFT_PRIVATE_H

#include "calib/screen/change.h"
#include "calib/screen/rough_fit_private.h"

/* `fit` has just been run on the sample. When all the beacons share a clear step, it becomes a fit with that
 * step; otherwise the step's size is 0, and `notes` tells of any beacon that has one of its own. */
rcal_status rcal_shift_find(const rcal_screener *s, const rcal_sightings *sample, rcal_rough_fit *fit,
                            rcal_change *shift, rcal_notes *notes);

/* Keeps one side of the step. */
void rcal_shift_set_aside(rcal_screener *s, const rcal_change *shift, size_t sample_count, double sd);

#endif
