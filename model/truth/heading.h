/* Which way the robot's body points along the truth. Forward is where positive odometry takes it. */
#pragma once

#include "model/truth/course.h"

typedef enum {
    RCAL_HEADING_GIVEN,    /* the truth's own */
    RCAL_HEADING_REVERSED, /* the truth's own points backwards, and is turned round */
    RCAL_HEADING_DERIVED,  /* the truth has none: from its course, and the odometry's turns and reversals */
    RCAL_HEADING_REPLACED, /* derived likewise, because the truth's own does not turn as the robot does */
    RCAL_HEADING_UNKNOWN   /* the truth has none and never moves; every heading is 0 */
} rcal_heading_source;

/* Fills `poses`, of length truth_count, with the truth and a body heading that is finite and continuous.
 * Pass them to rcal_truth_over. */
rcal_status rcal_heading_along_truth(const rcal_run *run, rcal_pose *poses, rcal_heading_source *source,
                                     rcal_error *error);

/* The same, for a caller that has the run's course. */
rcal_heading_source rcal_heading_from_course(const rcal_run *run, const rcal_course *course,
                                             rcal_pose *poses);
