/* A first position for each beacon coordinate that no survey gives. */
#pragma once

#include "calib/fit/observations.h"

/* Fills the origin and the width of each such slot, and the bases of the paths to it. Needs geometry. */
void rcal_locate_beacons(rcal_observations *rows);
