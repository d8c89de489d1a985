/* A ring of cells with a door sensor: a world small enough for an exact filter, and the distances between its
 * beliefs. */
#pragma once

#include "model/numeric/random.h"
#include "model/numeric/status.h"

#include <stdbool.h>

enum { RCAL_MIN_CELLS = 8, RCAL_MAX_CELLS = 500 };

/* Each step moves the robot one cell on, or with probability `slip` to any cell. */
typedef struct {
    size_t cells; /* within those limits */
    bool door[RCAL_MAX_CELLS];
    double slip;
    double sensor_error; /* the chance that the sensor says door for wall, or wall for door */
} rcal_corridor;

/* Slip 0.05 and sensor error 0.1. Of 40 cells the doors are 3, 10, 23 and 30; other rings are to scale. */
rcal_corridor rcal_corridor_defaults(size_t cells);

/* The lowest cell with a door, or 0 when there is none. */
size_t rcal_corridor_first_door(const rcal_corridor *corridor);

/* The largest turn, in cells, that divides the ring evenly: half of it when the count is even. */
size_t rcal_corridor_turn(const rcal_corridor *corridor);

/* The corridor with the doors added that make it look the same after that turn. */
rcal_corridor rcal_corridor_symmetric(const rcal_corridor *corridor);

/* The corridor itself, or when it is symmetric a copy that differs two cells after the first door. */
rcal_corridor rcal_corridor_asymmetric(const rcal_corridor *corridor);

/* The robot's next cell, and whether its sensor reports a door. */
size_t rcal_corridor_move(const rcal_corridor *corridor, size_t cell, rcal_random *random);
bool rcal_corridor_sense(const rcal_corridor *corridor, size_t cell, rcal_random *random);

/* Prediction multiplies the Hilbert distance by this or less (Birkhoff 1957). */
double rcal_corridor_bound(const rcal_corridor *corridor);

/* From here on beliefs and likelihoods are natural logs, so a probability of 1e-5000 keeps its digits and
 * -INFINITY is zero. Prediction needs a normalised belief. */
void rcal_corridor_likelihood(const rcal_corridor *corridor, bool saw_door, double *likelihood);
void rcal_corridor_predict(const rcal_corridor *corridor, double *belief);

/* False, and no change, when the belief gives the observation no chance. */
bool rcal_discrete_update(size_t cells, const double *likelihood, double *belief);

/* log max(p/q) - log min(p/q). Infinite when one belief rules out a cell that the other allows. */
double rcal_hilbert_distance(size_t cells, const double *p, const double *q);

/* Half the sum of |p - q|, for normalised beliefs. */
double rcal_total_variation(size_t cells, const double *p, const double *q);
