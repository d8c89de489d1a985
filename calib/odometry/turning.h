/* How the robot truly turns, given the turns that its odometry reports:
 *
 *     true turn = gain dheading + bias t + Normal(0, noise^2 t + turning_noise^2 |dheading|)
 */
#pragma once

#include "model/numeric/status.h"
#include "model/truth/heading.h"

/* The change from one sample of the true heading to the next, about a second later. */
typedef struct {
    double time, duration; /* s; the time is that of the later sample */
    double turn, reported; /* rad */
    bool follows;          /* it starts at the sample where the one before it ended */
    double swept;          /* rad; the steps' turns, whichever way */
    double at_stake;       /* rad^2; of the steps on either side of the later sample */
} rcal_turn;

/* What the run cannot show is NaN. */
typedef struct {
    rcal_heading_source source;
    bool copied; /* the truth's heading is the odometry's, so it shows nothing of a gyro */
    double gain, gain_sd;
    double bias, bias_sd;   /* rad/s */
    double noise;           /* rad per root second */
    double turning_noise;   /* rad per root radian */
    double drift;           /* rad/s; the slope of the true heading less the odometry's */
    double duration, swept; /* s and rad, of the turns */
    double at_stake;        /* their mean */

    rcal_turn *turns;
    size_t turn_count;
    rcal_pose *poses; /* the truth, with the body's heading */
} rcal_turning;

/* `turning` must be freed on failure too. */
rcal_status rcal_turning_fit(const rcal_run *run, rcal_turning *turning, rcal_error *error);
void rcal_turning_free(rcal_turning *turning);

/* Errors are also summed over this many seconds: about as long as a filter leans on its odometry. */
enum { RCAL_LASTING_SPAN = 8 };

/* By how much lasting errors raise a variance: the ratio that so many overlapping sums show to that of
 * independent errors, or 1 if it is within chance of that. */
double rcal_lasting_factor(double ratio, double sums);

/* Says what was found, and what could not be. */
void rcal_turning_note(const rcal_turning *turning, const char *run_name, rcal_notes *notes);
