/* Internal: turns odometry into the motions that engines take. */
#pragma once

#include "filter/engine.h"

enum { RCAL_STEP_HISTORY = 256 };

typedef struct {
    double gap;                     /* s since the stamp before */
    double duration;                /* s that it tells of */
    double distance, lateral, turn; /* calibrated */
} rcal_past_step;

/* Starts zeroed, with its times set to that of the first measurement. */
typedef struct {
    double time;          /* where `pending` ends: the latest step */
    double coasted;       /* until when a silence of the odometry has been allowed for */
    rcal_motion pending;  /* what the engine has not yet been given */
    double period;        /* s; the usual time between steps */
    double missing_time;  /* s that have passed and that no step has told of; negative after early stamps */
    double room;          /* s before the latest stamp that its steps have not filled */
    double stamped_early; /* s by which they overrun it, when it was repeated */
    double missing_travel, missing_turn; /* m and rad; what lost steps may lately have held */
    bool in_bursts; /* most steps come in a rush, stamped as they arrive and so never early */
    size_t step_count;
    rcal_past_step history[RCAL_STEP_HISTORY]; /* a ring, for ranges that arrive late */
} rcal_odometer;

/* Adds a step to the pending motion. It never adds travel for rows that seem lost, only variance. */
void rcal_odometer_step(rcal_odometer *odometer, const rcal_setup *setup, const rcal_odometry_step *row);

/* When the odometry has fallen silent before `time`, adds to the pending noise what the robot may
 * have done. */
void rcal_odometer_coast(rcal_odometer *odometer, const rcal_setup *setup, double time);

/* The motion to the body at `time`, from before the pending one. It goes back through the steps, or on at
 * their latest speed. Its covariance is that of the position alone, and is the same on both axes. */
rcal_motion rcal_odometer_motion_to(const rcal_odometer *odometer, const rcal_setup *setup, double time);

/* The mean speeds forward and to the left, and the turn rate, over the steps of the `span` seconds before
 * `time`. */
void rcal_odometer_rates(const rcal_odometer *odometer, const rcal_setup *setup, double time, double span,
                         double rates[3]);
