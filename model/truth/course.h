/* The truth cut into short legs, each with the direction that the robot went and what the odometry said. */
#ifndef RCAL_MODEL_TRUTH_COURSE_H
#define RCAL_MODEL_TRUTH_COURSE_H

#include "model/numeric/status.h"
#include "model/truth/truth.h"

RCAL_BEGIN_C

/* The scales that let one rule serve a table-top maze and an airfield. */
typedef struct {
    double jitter; /* m; sd of the truth's own noise on each axis */
    double speed;  /* m/s; brisk, for this robot. 0 when it never moves */
} rcal_track_scale;

rcal_track_scale rcal_track_scale_of(const rcal_truth *truth);

/* The odometry's running sums at a moment. */
typedef struct {
    double travelled; /* m; falls in reverse */
    double turned;    /* rad, as reported */
    bool covered;     /* the odometry has no gap since the moment before */
} rcal_odometer;

/* Long enough to have a direction, and too short to bend much. Means are weighted by the distance moved. */
typedef struct {
    double time;      /* mean */
    double length;    /* m, from end to end */
    double course;    /* rad; of the motion, turned round when the odometry says it was in reverse */
    double heading;   /* rad; the mean of the truth's own, or NaN */
    double turned;    /* rad; the odometer's mean */
    double travelled; /* m; the odometer's change. NaN where there is no odometry */
} rcal_leg;

typedef struct {
    rcal_track_scale scale;
    rcal_odometer *odometer; /* at each true pose */
    rcal_leg *legs;
    size_t leg_count;
} rcal_course;

rcal_status rcal_course_create(const rcal_run *run, rcal_course *course, rcal_error *error);
void rcal_course_free(rcal_course *course);

/* Whether the truth is so sparse or noisy that the path winds within a leg, whose course then tells little.
 */
bool rcal_course_is_coarse(const rcal_course *course);

/* A factor between the truth and the odometry, robust to wild legs and to any sign or unit. */
typedef struct {
    double value;  /* truth over odometry; NaN when the truth shows too little to tell */
    double spread; /* half the interquartile range of the legs' own factors, as a share of |value| */
} rcal_course_factor;

rcal_course_factor rcal_course_turn_factor(const rcal_course *course);
rcal_course_factor rcal_course_distance_factor(const rcal_course *course);

/* When the first step began: a usual step's duration before it ended. Needs two steps. */
double rcal_odometry_start(const rcal_run *run);

/* A step that takes longer than this hides lost rows. */
double rcal_odometry_longest_step(const rcal_run *run);

RCAL_END_C

#endif
