/* One chain: its warm-up, its draws and its reruns. */
#pragma once

#include "sampler/sample.h"
#include "sampler/step_size.h"

typedef struct {
    const rcal_sample_options *options;
    rcal_nuts nuts;
    rcal_step_size step;
    /* The metric came from a Hessian or a whole warm-up, so a short window must not replace it. */
    bool trusted_metric;
    size_t divergences, depth_limit_hits;
    double correction; /* at the current point; 0 without one */
    int reruns;
    size_t furthest;         /* iteration reported, so that a rerun is not counted twice */
    size_t *iterations_done; /* shared by the chains, for progress */
} rcal_nuts_chain;

/* Warms a started chain up and fills its part of `draws`. False when out of memory. */
bool rcal_chain_run(rcal_nuts_chain *chain, rcal_draws *draws, size_t index);
