/* The state of a mode search, and its two moves: measuring the curvature, and climbing with it. */
#pragma once

#include "sampler/mode.h"

#include <stdbool.h>

typedef struct {
    const rcal_density *density;
    const rcal_expansion *expansion; /* may be null */
    size_t gradients;
    double log_density, *position, *gradient;
    double *scales;  /* each coordinate's sd with the others held fixed, as last measured */
    double *inverse; /* square and positive definite: turns a gradient into a step */
    double *direction, *trial, *trial_gradient, *spare; /* vectors to work in */
} rcal_search;

typedef enum {
    RCAL_CURVATURE_PEAK,    /* `inverse` is the inverse of minus the Hessian */
    RCAL_CURVATURE_SADDLE,  /* the Hessian's signs were mended; `direction` curves upwards the most */
    RCAL_CURVATURE_UNKNOWN, /* `inverse` holds the squared scales */
} rcal_curvature;

/* Sets `inverse` and `scales` from differences of gradients. `work` holds three square matrices.
 * At a peak, `log_determinant` is that of `inverse`. */
rcal_curvature rcal_search_measure(rcal_search *search, double *work, double *log_determinant);

/* Sets `inverse` to the squared scales. */
void rcal_search_reset(rcal_search *search);

/* Climbs by BFGS, which changes `inverse`, until nothing more is gained or the steps run out. */
void rcal_search_climb(rcal_search *search, size_t max_steps);

/* Sets `direction` to the Newton step, and returns the rise that it promises. */
double rcal_search_aim(rcal_search *search);

/* Moves some way along `direction` or against it, if that is higher. */
bool rcal_search_leave_saddle(rcal_search *search);
