/* The odometry model. Over a window in which the odometry sums to u, the robot truly moves by
 *
 *     g ~ Normal(s R(alpha) u, (sig0^2 + sig1^2 |u|) I)
 *
 * Wheels that slip along their path, but hardly sideways, have a smaller sd across u
 * than that. */
#pragma once

#include "model/numeric/random.h"

typedef enum { RCAL_S, RCAL_ALPHA, RCAL_SIG0, RCAL_SIG1, RCAL_ODOMETRY_PARAMETERS } rcal_odometry_parameter;

/* "s", "alpha", "sig0", "sig1". */
const char *rcal_odometry_parameter_name(rcal_odometry_parameter parameter);

/* A window in the frame whose x axis is u, in metres. */
typedef struct {
    double length;        /* |u|, positive */
    double along, across; /* g */
} rcal_odometry_window;

/* The mean of g for a window of this length, and the sd of each of its components. */
rcal_odometry_window rcal_odometry_mean(const double value[RCAL_ODOMETRY_PARAMETERS], double length);
double rcal_odometry_sd(const double value[RCAL_ODOMETRY_PARAMETERS], double length);

rcal_odometry_window rcal_odometry_draw(const double value[RCAL_ODOMETRY_PARAMETERS], double length,
                                        rcal_random *random);

enum { RCAL_ODOMETRY_NODES = 32 };

/* All that the likelihood needs of any number of windows. With e = g - u, times the grip across u, each array
 * holds a sum over the windows, shared out among the nodes. */
typedef struct {
    double length[RCAL_ODOMETRY_NODES]; /* of the node */
    double count[RCAL_ODOMETRY_NODES];
    double e_squared[RCAL_ODOMETRY_NODES], u_squared[RCAL_ODOMETRY_NODES];
    double u_dot_e[RCAL_ODOMETRY_NODES], u_cross_e[RCAL_ODOMETRY_NODES];
    double grip; /* the sd along u over that across it; 1 or more */
} rcal_odometry_sums;

/* The likelihood keeps about 12 digits when the lengths span a factor of 100, and 8 for 10,000. */
void rcal_odometry_summarise(const rcal_odometry_window *windows, size_t count, double grip,
                             rcal_odometry_sums *sums);

/* The normalised log likelihood and its gradient, in a time that does not depend on the windows' count. */
double rcal_odometry_log_likelihood(const rcal_odometry_sums *sums,
                                    const double value[RCAL_ODOMETRY_PARAMETERS],
                                    double gradient[RCAL_ODOMETRY_PARAMETERS]);
