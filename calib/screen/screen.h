/* Finds the mistakes in a log that would give a confident wrong answer. Time is linear in the log. */
#pragma once

#include "model/numeric/status.h"
#include "model/run.h"

typedef enum {
    RCAL_SCREEN_FOR_CALIBRATION,  /* ranges and odometry */
    RCAL_SCREEN_FOR_RANGE_FIT,    /* refuses nothing of the odometry's, if there is a truth */
    RCAL_SCREEN_FOR_ODOMETRY_FIT, /* leaves the ranges alone */
    RCAL_SCREEN_FOR_CHECK,        /* as for a range fit, but a babbling beacon stays to be judged */
    RCAL_SCREEN_FOR_TRACKING,     /* never reads the truth and changes no row: the filter screens its own */
    RCAL_SCREEN_FOR_INSPECTION    /* as for calibration, but what that refuses is a warning */
} rcal_screen_purpose;

/* Refuses the run with RCAL_BAD_INPUT when one named change, such as another unit or clock, makes it fit
 * decisively better. Otherwise it removes the rows that are no measurements, turns the truth of a stop-and-go
 * survey into poses at rest, fills the run's `shifts`, and says in `notes` what it did. Beacons keep their
 * indices, so one may be left with no range. `tag_height` is added to the truth's z. */
rcal_status rcal_screen(rcal_run *run, rcal_screen_purpose purpose, double tag_height, rcal_notes *notes,
                        rcal_error *error);
