/* Finds the mistakes in a log that would give a confident wrong answer. Time is linear in the log. */
#ifndef RCAL_CALIB_SCREEN_SCREEN_H
#define RCAL_CALIB_SCREEN_SCREEN_H

#include "model/numeric/notes.h"
#include "model/run.h"

RCAL_BEGIN_C

typedef enum {
    RCAL_SCREEN_FOR_CALIBRATION,  /* ranges and odometry, against the truth */
    RCAL_SCREEN_FOR_RANGE_FIT,    /* leaves the odometry's faults alone */
    RCAL_SCREEN_FOR_ODOMETRY_FIT, /* leaves the ranges alone */
    RCAL_SCREEN_FOR_CHECK,        /* keeps a moved beacon or a shift in the ranges, for the check to judge */
    RCAL_SCREEN_FOR_TRACKING,     /* never reads the truth, and judges a row by earlier rows alone */
    RCAL_SCREEN_FOR_INSPECTION    /* as for calibration, but what that refuses is a warning */
} rcal_screen_purpose;

/* Removes the rows that cannot be used and says which in `notes`, or refuses the run with RCAL_BAD_INPUT and
 * a message that names the file and the cause. Beacons keep their indices, so one may be left with no range.
 * Unless the purpose is tracking or odometry, every range that remains has a surveyed beacon and a true pose
 * at its time. Static runs are screened too. `tag_height` is added to the truth's z. */
rcal_status rcal_screen(rcal_run *run, rcal_screen_purpose purpose, double tag_height, rcal_notes *notes,
                        rcal_error *error);

RCAL_END_C

#endif
