/* A beacons.csv on its own, for a robot that has a survey and no log yet. */
#pragma once

#include "model/numeric/status.h"
#include "model/run.h"

/* Gives a run with beacons alone, in id order. On failure it is zeroed. */
rcal_status rcal_beacons_read(const char *path, rcal_run *run, rcal_notes *notes, rcal_error *error);
