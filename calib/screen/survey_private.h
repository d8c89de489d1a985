/* Where each beacon's own ranges put it. */
#ifndef RCAL_CALIB_SCREEN_SURVEY_PRIVATE_H
#define RCAL_CALIB_SCREEN_SURVEY_PRIVATE_H

#include "calib/screen/rough_fit_private.h"

typedef enum {
    RCAL_BEACON_UNCHECKED, /* it has too few ranges */
    RCAL_BEACON_IN_PLACE,
    RCAL_BEACON_MISPLACED,
    RCAL_BEACON_UNEXPLAINED /* its ranges fit no position */
} rcal_beacon_verdict;

typedef struct {
    rcal_beacon_verdict verdict;
    double move_x, move_y; /* m, from the survey */
    double sd;             /* m, of its residuals there */
    double distance_sd;    /* m, of its true distances */
    double offset; /* m, at the survey and with the scale that all beacons share; NaN with no ranges */
} rcal_beacon_survey;

/* `common` is the fit of all beacons together. Overwrites the beacon's residuals. */
rcal_beacon_survey rcal_screen_locate(const rcal_sightings *sample, size_t beacon,
                                      const rcal_rough_fit *common);

#endif
