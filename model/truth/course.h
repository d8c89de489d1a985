/* The truth cut into short legs, each with the direction that the robot went and what the odometry said. */
#pragma once

#include "model/numeric/status.h"
#include "model/truth/truth.h"

/* The scales that let one rule serve a table-top maze and an airfield. */
typedef struct {
    double jitter; /* m; sd of the truth's own noise on each axis */
    double speed;  /* m/s; brisk, for this robot. 0 when it never moves */
} rcal_track_scale;

rcal_track_scale rcal_track_scale_of(const rcal_truth *truth);

/* The odometry's running sums at a moment, as reported. */
typedef struct {
    double forward, left; /* m; `forward` falls in reverse */
    double turned;        /* rad */
    bool covered;         /* the odometry has no gap since the moment before */
} rcal_odometry_total;

/* Long enough to have a direction, and too short to bend much. Means are weighted by the distance moved. */
typedef struct {
    double time;      /* mean */
    double length;    /* m, from end to end */
    double travelled; /* m; the same by the odometry. NaN where there is none */
    double sideslip;  /* rad from the body's axis to the odometry's motion, so pi in reverse; or 0 */
    double course;    /* rad; of the motion less the sideslip, so the way that the body should point */
    double heading;   /* rad; the mean of the truth's own, or NaN */
    double turned;    /* rad; the mean of the odometry's total */
} rcal_course_leg;

typedef struct {
    rcal_track_scale scale;
    rcal_odometry_total *totals; /* at each true pose */
    rcal_course_leg *legs;
    size_t leg_count;
    size_t unreported; /* further legs, left out because the odometry reports under half of their travel */
} rcal_course;

rcal_status rcal_course_create(const rcal_run *run, rcal_course *course, rcal_error *error);
void rcal_course_free(rcal_course *course);

/* Whether the truth is so sparse or noisy that the path winds within a leg, whose course then
 * tells little. */
bool rcal_course_is_coarse(const rcal_course *course);

/* A factor between the truth and the odometry, robust to wild legs and to any sign or unit. */
typedef struct {
    double value;  /* truth over odometry; NaN when the truth shows too little to tell */
    double spread; /* half the interquartile range of the legs' own factors, as a share of |value| */
} rcal_course_factor;

rcal_course_factor rcal_course_turn_factor(const rcal_course *course);
rcal_course_factor rcal_course_distance_factor(const rcal_course *course);

/* The usual duration of a step, or 0 when there are not two stamps. */
double rcal_odometry_period(const rcal_run *run);
