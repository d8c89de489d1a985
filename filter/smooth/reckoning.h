/* Dead reckoning over a whole run, from which the odometry between any two times can be read. */
#pragma once

#include "model/run.h"

/* Sums from the start of the run. Lengths are the odometry's own. */
typedef struct {
    double time; /* s after the reckoning's origin */
    double x, y, heading;
    double travel;                     /* m */
    double turn, swept;                /* rad; as reported, and without its sign */
    double moving;                     /* s */
    double silent;                     /* s for which the odometry said nothing */
    double missed_travel, missed_turn; /* what steps that seem lost may have held; neither has a sign */
    double
        open; /* s; not a sum, but t (T - t) / T at t into a step of T, for which only the ends are known */
} rcal_reckoned;

typedef struct {
    const rcal_odometry_step *steps; /* borrowed */
    rcal_reckoned *nodes;            /* one before each step and one after the last */
    size_t count;
    double speed;     /* m/s, while moving */
    double turn_lead; /* a calibration's; it starts at 0 */
} rcal_reckoning;

/* The run needs a step. False when memory runs out. rcal_reckoning_integrate follows. */
bool rcal_reckoning_create(rcal_reckoning *reckoning, const rcal_run *run, double origin);
void rcal_reckoning_free(rcal_reckoning *reckoning);

/* Fills x, y and heading, with each turn taken as gain dheading + bias t and travel `angle` off
 * the heading. */
void rcal_reckoning_integrate(rcal_reckoning *reckoning, double gain, double bias, double angle);

/* Interpolates. `cursor` ends at the last node that is not later, and makes nearby times quick. */
rcal_reckoned rcal_reckoning_at(const rcal_reckoning *reckoning, double time, size_t *cursor);
