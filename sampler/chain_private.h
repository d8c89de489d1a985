/* One chain: its warm-up and its draws. */
#ifndef RCAL_SAMPLER_CHAIN_PRIVATE_H
#define RCAL_SAMPLER_CHAIN_PRIVATE_H

#include "sampler/sample.h"
#include "sampler/step_size_private.h"

/* Iterations finished by all the chains of a run. */
typedef struct {
    const rcal_sample_options *options;
    size_t done, total;
} rcal_tally;

typedef struct {
    rcal_nuts nuts;
    rcal_step_size step;
    /* The metric came from a Hessian or a whole warm-up, so a short window must not replace it. */
    bool trusted_metric;
    size_t divergences, depth_limit_hits;
    rcal_tally *tally;
} rcal_chain;

/* Adapts the metric and the step size. A second call, for a rerun, also shortens the step by a fixed
 * share at least. False when out of memory. */
bool rcal_chain_warm_up(rcal_chain *chain, size_t iterations, double target_acceptance);

/* Fills this chain's part of `draws`, or gives up at the first divergence when told to. */
void rcal_chain_draw(rcal_chain *chain, rcal_draws *draws, size_t index, bool stop_on_divergence);

#endif
