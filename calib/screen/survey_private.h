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

/* In metres, and NaN for a beacon that has no ranges. */
typedef struct {
    rcal_beacon_verdict verdict;
    double distance, distance_sd; /* the median and robust sd of its true distances */
    double odd_offset;            /* its offset less the typical beacon's */
    double move_x, move_y;        /* from its survey to where it fits best */
    double sd;                    /* of its residuals there */
} rcal_beacon_survey;

typedef struct {
    rcal_beacon_survey *beacons;
    double offset; /* m; the median beacon's */
    double sd;     /* m; the lower median of the beacons', which stays sound when half of them are wrong */
} rcal_survey;

/* `common` is the fit of all beacons together, whose residuals this overwrites. */
void rcal_survey_fill(rcal_survey *survey, const rcal_sightings *sample, size_t beacon_count,
                      const rcal_rough_fit *common);

/* Refuses a run with a misplaced beacon, or with too few whose ranges follow the truth. */
rcal_status rcal_survey_check(const rcal_screener *s, const rcal_survey *survey);

/* Sets aside the beacons that fit nowhere, and warns of offsets that look like mistakes. */
void rcal_survey_judge_beacons(rcal_screener *s, const rcal_survey *survey, const rcal_rough_fit *common);

#endif
