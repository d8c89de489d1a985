/* Internal: lays new hypotheses at a start, over the whole site, or on a range's ring or sphere. */
#pragma once

#include "filter/mixture/bank.h"

/* A ring or a sphere about the origin, cut into cells. Each is a Gaussian that overlaps its neighbours. */
typedef struct {
    size_t axes, cells;
    double radius;
    double phase; /* the direction of the first cell */
    double radial_variance, tangential_variance;
} rcal_shell;

typedef struct {
    double position[3], covariance[3][3];
    double heading, weight;
} rcal_cell;

/* Where a range puts the tag, in at most `most_cells`. */
rcal_shell rcal_shell_of(const rcal_setup *setup, const rcal_observation *observation, size_t axes,
                         size_t most_cells);

/* Its weight is 1, and its heading points outwards. */
rcal_cell rcal_shell_cell(const rcal_shell *shell, size_t index);

/* Each adds hypotheses of total weight `mass` to a bank of the core states. */
void rcal_seed_start(rcal_bank *bank, const rcal_setup *setup, const rcal_start *start, double mass);
void rcal_seed_site(rcal_bank *bank, const rcal_setup *setup, size_t most, double mass);

/* Fills the bank's free room with the places that suit an observation. (x, y) is where its beacon
 * was mapped. */
void rcal_seed_observation(rcal_bank *bank, const rcal_setup *setup, const rcal_observation *observation,
                           double x, double y, double mass);

/* Whether a robot that might be anywhere could have measured this. NaN is for a beacon not yet mapped. */
bool rcal_observation_is_possible(const rcal_setup *setup, const rcal_observation *observation, double x,
                                  double y);

/* The prior density of a height, against that of the likeliest. */
double rcal_height_prior(const rcal_setup *setup, double z);
