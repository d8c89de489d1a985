/* The same radio across runs and calibrations, which may spell its id otherwise: 26, 026 and 0x1A. */
#pragma once

#include "data/calibration_file.h"
#include "model/run.h"

/* Gives the run's beacons and tags the spelling that they have in an earlier run. */
void rcal_match_run(rcal_run *run, const rcal_run *earlier);

/* Gives the calibration's radios the spelling that they have in the run, and warns of tags that it lacks. */
void rcal_match_calibration(rcal_calibration_file *file, const rcal_run *run, rcal_notes *notes);
