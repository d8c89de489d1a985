/* A beacons.csv on its own, for a robot that has a survey and no log yet. */
#ifndef RCAL_DATA_RUN_BEACONS_FILE_H
#define RCAL_DATA_RUN_BEACONS_FILE_H

#include "model/numeric/notes.h"
#include "model/run.h"

RCAL_BEGIN_C

/* Gives a run with beacons alone, in id order. On failure it is zeroed. */
rcal_status rcal_beacons_read(const char *path, rcal_run *run, rcal_notes *notes, rcal_error *error);

RCAL_END_C

#endif
