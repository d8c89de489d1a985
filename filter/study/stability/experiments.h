/* Four experiments in which two exact filters, with different priors, share one stream of observations. */
#pragma once

#include "filter/study/stability/corridor.h"

enum {
    RCAL_CORRIDOR_STEPS = 300,
    RCAL_CORRIDOR_SLIPS = 6,
    RCAL_STAIRS = 12,
    RCAL_KIDNAP_STEP = 40,
    RCAL_NEAR_CELLS = 2 /* a cell this close to the robot is near it */
};

#define RCAL_RESOLVED_DISTANCE 1e-11 /* a smaller Hilbert distance is mostly rounding */
#define RCAL_MERGED_VARIATION 0.05   /* two beliefs within this total variation have merged */
#define RCAL_FOUND_MASS 0.8          /* a belief with more than this near the robot has found it */

/* Medians over the trials, before the first step and after each. */
typedef struct {
    double hilbert[RCAL_CORRIDOR_STEPS + 1];
    double variation[RCAL_CORRIDOR_STEPS + 1];
    double near_mass[RCAL_CORRIDOR_STEPS + 1]; /* of the first filter */
} rcal_merging;

typedef struct {
    double slip;
    double bound;  /* Birkhoff's, which no step can exceed */
    double factor; /* by which a step shrinks the Hilbert distance: a geometric mean over steps and trials */
    rcal_merging merging;
} rcal_forgetting;

/* The Hilbert distance through one step. */
typedef struct {
    double before, predicted, updated;
} rcal_stair;

/* The steps by which half of the trials, and nine in ten, get somewhere; infinite when they never do. */
typedef struct {
    double median, p90;
} rcal_wait;

typedef struct {
    size_t jump;           /* cells */
    rcal_forgetting after; /* from the kidnap on */
    rcal_wait merged, found;
    double found_share; /* of the steps after merging, those in which the robot is found */
} rcal_corridor_kidnap;

typedef struct {
    /* A prior nearly certain of the first door against a uniform one, with the robot in cell 0. */
    rcal_forgetting chosen, sweep[RCAL_CORRIDOR_SLIPS];
    rcal_stair stairs[RCAL_STAIRS];
    /* [0 without slip, 1 with][0 symmetric, 1 not]: priors nearly certain of cell 0 and of its image. */
    rcal_merging two_by_two[2][2];
    /* In the asymmetric corridor. The robot never slips, and the second filter starts where it lands. */
    rcal_corridor_kidnap kidnap;
    double largest_update_change; /* in the Hilbert distance, over every update of every experiment */
} rcal_corridor_study;

rcal_status rcal_corridor_experiments(const rcal_corridor *corridor, size_t trials, uint64_t seed,
                                      rcal_corridor_study *study, rcal_error *error);
