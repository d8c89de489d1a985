/* Internal: lays new hypotheses at a start, over the box, or along a range's ring. */
#ifndef RCAL_FILTER_MIXTURE_SEED_PRIVATE_H
#define RCAL_FILTER_MIXTURE_SEED_PRIVATE_H

#include "filter/mixture/bank_private.h"

/* A ring cut into cells, each a Gaussian that overlaps its neighbours. */
typedef struct {
    double x, y, radius;
    double phase; /* the direction of the first cell */
    size_t cells;
    double radial_variance, tangential_variance;
} rcal_ring;

/* The ring of an observation about a centre, in at most `most_cells`. */
rcal_ring rcal_ring_of(const rcal_setup *setup, const rcal_observation *observation, double x, double y,
                       size_t most_cells);

/* The cell as a blob of weight 1. */
rcal_blob rcal_ring_cell(const rcal_ring *ring, size_t cell);

/* Each puts hypotheses of total weight `mass` in an empty bank of RCAL_STATES. */
void rcal_seed_start(rcal_bank *bank, const rcal_setup *setup, const rcal_start *start, double mass);
void rcal_seed_box(rcal_bank *bank, const rcal_setup *setup, double mass);

/* Fills the bank's free room from a beacon at (x, y). */
void rcal_seed_ring(rcal_bank *bank, const rcal_setup *setup, const rcal_observation *observation, double x,
                    double y, double mass);

/* Whether a robot that might be anywhere could have measured this range to a beacon at (x, y), or with
 * NaN to an unsurveyed one. */
bool rcal_ring_is_possible(const rcal_setup *setup, const rcal_observation *observation, double x, double y);

#endif
