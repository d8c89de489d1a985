/* One transition of the No-U-Turn sampler. */
#pragma once

#include "model/density.h"
#include "model/numeric/random.h"
#include "sampler/metric.h"

typedef struct {
    double log_density, energy;
    /* One block, in this order. The force is the gradient in the metric's round coordinates. */
    lanes *position, *gradient, *force;
} rcal_point;

typedef struct {
    const rcal_density *density;
    int max_depth;
    rcal_metric metric;
    rcal_random random;
    size_t gradients;
    rcal_point current;
    rcal_point ends[2], candidate; /* of the trajectory being built */
    lanes *velocity, *history, *block;
} rcal_nuts;

typedef struct {
    double acceptance; /* the mean Metropolis probability over the trajectory */
    int depth, leapfrogs;
    bool divergent, moved;
} rcal_nuts_outcome;

/* False when out of memory; the sampler must be freed either way. */
bool rcal_nuts_create(rcal_nuts *nuts, const rcal_density *density, int max_depth, rcal_random random);
void rcal_nuts_free(rcal_nuts *nuts);

/* Call after changing the current point's gradient or the metric. */
void rcal_nuts_refresh(rcal_nuts *nuts);

/* Moves the current point. Allocates nothing. */
rcal_nuts_outcome rcal_nuts_transition(rcal_nuts *nuts, double step_size);

/* The Metropolis probability of one leapfrog step with a fresh momentum. The current point stays. */
double rcal_nuts_probe(rcal_nuts *nuts, double step_size);
