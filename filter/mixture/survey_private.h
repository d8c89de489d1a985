/* Internal: finds an unsurveyed beacon. Splitting every hypothesis on every beacon's first ring would
 * multiply their numbers, so each beacon is found by a small filter of its own, over the robot and that
 * beacon. Once that has one mode the beacon joins the main filter's state. */
#ifndef RCAL_FILTER_MIXTURE_SURVEY_PRIVATE_H
#define RCAL_FILTER_MIXTURE_SURVEY_PRIVATE_H

#include "filter/mixture/bank_private.h"

enum { RCAL_SURVEY_PLACE = RCAL_STATES, RCAL_SURVEY_STATES = RCAL_STATES + 2, RCAL_SURVEY_CELLS = 256 };

/* The beacon in the robot's frame, given the robot: mean + slope (robot - robot_mean), with this covariance.
 */
typedef struct {
    double robot_mean[RCAL_STATES];
    double mean[2], slope[2][RCAL_STATES], covariance[2][2];
} rcal_sighting;

/* Fills the survey with the ring about a robot. */
void rcal_survey_begin(rcal_bank *survey, const rcal_setup *setup, const rcal_observation *observation,
                       const rcal_moments *robot);

/* False while the beacon is too unsure for one Kalman filter to take over. */
bool rcal_survey_sight(const rcal_bank *survey, const rcal_setup *setup, rcal_sighting *sighting);

/* Writes the beacon into the two states from `place` of each hypothesis. */
void rcal_survey_graft(rcal_bank *bank, size_t place, const rcal_sighting *sighting);

#endif
