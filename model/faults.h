/* What a faulty log looks like. Screening, the fits, the filter and the smoother all ask here, so a row that
 * one of them leaves out is not taken by another. */
#pragma once

#include "model/run.h"

#include <stdbool.h>

/* Whatever a calibration saw, this share of the measurements may have nothing to do with the distance. */
#define RCAL_LEAST_WILD_SHARE 0.003

/* m/s and rad/s that no robot with odometry keeps up. */
#define RCAL_TOP_SPEED 100.0
#define RCAL_TOP_TURN_RATE 12.0

/* While the odometry is silent a speed persists this long (s), and the heading wanders so (rad / root s). */
#define RCAL_SILENT_MEMORY 2.0
#define RCAL_SILENT_HEADING_NOISE 0.3

/* A radio whose noise is as wide as its resolution repeats itself this often once in ten million. */
enum { RCAL_LONGEST_REPEAT = 24 };

/* Whether the value is a code for "no reply". */
bool rcal_is_no_reply(const rcal_range *row);

/* Whether a radio that has read one value so many times is stuck, when the others changed so
 * often meanwhile. */
bool rcal_is_stuck(size_t repeats, size_t changes);

typedef enum { RCAL_STEP_SOUND, RCAL_STEP_WRAPPED, RCAL_STEP_IMPOSSIBLE } rcal_step_verdict;

/* Judges a step that took at most `duration`. `last_length` is that of the last possible step, and becomes
 * this one's. A wrapped step is the difference of two headings that wrapped round; its turn is mended. */
rcal_step_verdict rcal_step_judge(rcal_odometry_step *step, double duration, double *last_length);

/* How long after a step the odometry counts as silent. */
static inline double rcal_step_patience(double period) {
    return period > 1.0 / 3 ? 3 * period : 1;
}

/* Whether a step took nearer two periods than one. */
static inline bool rcal_step_is_long(double duration, double period) {
    return duration > 1.5 * period;
}

/* The median of these times between steps, which it reorders, or their mean when steps come in bursts.
 * `in_bursts` may be null. */
double rcal_step_period(double *gaps, size_t count, bool *in_bursts);

/* How many rows a whole log's stamps and sizes say are lost before step `i`. */
double rcal_steps_lost(const rcal_odometry_step *steps, size_t count, size_t i, double period);
