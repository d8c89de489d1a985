/* Checks the options, starts the chains, and runs them on threads. */
#include "sampler/sample.h"

#include "sampler/chain.h"
#include "sampler/start.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_RERUNS = 8, CACHE_LINE = 64 };

/* Threads that write to one cache line would take turns. */
typedef struct {
    rcal_nuts_chain chain;
    char gap[CACHE_LINE];
} spaced_chain;

typedef struct {
    const rcal_density *density;
    const rcal_sample_options *options;
    const rcal_mode *mode;
    rcal_metric laplace;
    spaced_chain *chains;
    size_t iterations_done;
    rcal_sample_result *result;
} sampling;

rcal_sample_options rcal_sample_defaults(void) {
    return (rcal_sample_options){
        .chains = 4, .warmup = 400, .draws = 1000, .seed = 1, .target_acceptance = 0.8, .max_depth = 10};
}

static rcal_status check_options(const rcal_density *density, const rcal_sample_options *options,
                                 rcal_error *error) {
    if (options->chains == 0 || options->draws == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "sampling needs at least one chain and one draw");
    if (options->chains > RCAL_MAX_CHAINS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%zu chains are past the limit of %d", options->chains,
                         RCAL_MAX_CHAINS);
    if (options->draws > RCAL_MAX_ITERATIONS || options->warmup > RCAL_MAX_ITERATIONS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "warm-up and draws are each limited to %d a chain",
                         RCAL_MAX_ITERATIONS);
    if (!(options->target_acceptance > 0 && options->target_acceptance < 1))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the target acceptance is %g: it must lie between 0 and 1",
                         options->target_acceptance);
    if (options->max_depth < 1 || options->max_depth > RCAL_MAX_TREE_DEPTH)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the tree depth is %d: it must be 1 to %d",
                         options->max_depth, RCAL_MAX_TREE_DEPTH);
    if (options->max_reruns < 0 || options->max_reruns > MAX_RERUNS)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the reruns are %d: they must be 0 to %d",
                         options->max_reruns, MAX_RERUNS);
    if (options->mode && (!options->mode->position || options->mode->dimension != density->dimension))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the mode has %zu coordinates and the density %zu",
                         options->mode->dimension, density->dimension);
    return RCAL_OK;
}

static void name_columns(rcal_draws *draws, size_t dimension) {
    static const char *const statistics[RCAL_STATISTICS] = {
        [RCAL_STATISTIC_LOG_DENSITY] = "lp__",       [RCAL_STATISTIC_ACCEPTANCE] = "accept_stat__",
        [RCAL_STATISTIC_STEP_SIZE] = "stepsize__",   [RCAL_STATISTIC_TREE_DEPTH] = "treedepth__",
        [RCAL_STATISTIC_LEAPFROGS] = "n_leapfrog__", [RCAL_STATISTIC_DIVERGENT] = "divergent__",
        [RCAL_STATISTIC_ENERGY] = "energy__"};
    for (size_t i = 0; i < dimension; i++)
        snprintf(draws->names[i], RCAL_NAME_SIZE, "x[%zu]", i);
    for (size_t i = 0; i < RCAL_STATISTICS; i++)
        snprintf(draws->names[dimension + i], RCAL_NAME_SIZE, "%s", statistics[i]);
}

static rcal_status start_chain(sampling *job, size_t index) {
    const rcal_sample_options *options = job->options;
    rcal_nuts_chain *chain = &job->chains[index].chain;
    if (!rcal_nuts_create(&chain->nuts, job->density, options->max_depth,
                          rcal_random_seed(options->seed, index)))
        return RCAL_NO_MEMORY;
    chain->options = options;
    chain->iterations_done = &job->iterations_done;
    chain->trusted_metric = job->result->laplace_start;
    if (job->result->laplace_start)
        rcal_start_near_mode(&chain->nuts, job->mode, &job->laplace);
    else if (!rcal_start_near_point(&chain->nuts, options->initial, options->scales))
        return RCAL_NUMERIC_FAILURE;
    return RCAL_OK;
}

static rcal_status run_chains(sampling *job, rcal_error *error) {
    const rcal_sample_options *options = job->options;
    rcal_sample_result *result = job->result;
    result->laplace_start =
        job->mode->usable && rcal_metric_fit_gaussian(&job->laplace, job->mode->covariance);
    int worst = RCAL_OK;
#pragma omp parallel for schedule(dynamic) reduction(max : worst) if (options->chains > 1)
    for (size_t index = 0; index < options->chains; index++) {
        rcal_status status = start_chain(job, index);
        if (status == RCAL_OK && !rcal_chain_run(&job->chains[index].chain, &result->draws, index))
            status = RCAL_NO_MEMORY;
        worst = (int)status > worst ? (int)status : worst;
    }
    if (worst == RCAL_NO_MEMORY)
        return RCAL_OUT_OF_MEMORY(error);
    if (worst != RCAL_OK)
        return RCAL_FAIL(error, (rcal_status)worst, "the density cannot be evaluated near the initial point");
    return RCAL_OK;
}

static void add_chain(rcal_sample_result *result, const rcal_nuts_chain *chain) {
    result->gradients += chain->nuts.gradients;
    result->divergences += chain->divergences;
    result->depth_limit_hits += chain->depth_limit_hits;
    if (chain->reruns >= result->reruns) {
        result->reruns = chain->reruns;
        result->target_acceptance = chain->step.target;
    }
}

static rcal_status sample_from_mode(sampling *job, rcal_error *error) {
    const rcal_sample_options *options = job->options;
    const size_t n = job->density->dimension;
    rcal_sample_result *result = job->result;
    rcal_status status =
        rcal_draws_create(&result->draws, n + RCAL_STATISTICS, options->chains, options->draws, error);
    if (status != RCAL_OK)
        return status;
    name_columns(&result->draws, n);
    job->chains = calloc(options->chains, sizeof *job->chains);
    if (!job->chains)
        return RCAL_OUT_OF_MEMORY(error);
    status = rcal_metric_create(&job->laplace, n) ? run_chains(job, error) : RCAL_OUT_OF_MEMORY(error);
    result->gradients = job->mode->gradients;
    for (size_t index = 0; index < options->chains; index++) {
        add_chain(result, &job->chains[index].chain);
        rcal_nuts_free(&job->chains[index].chain.nuts);
    }
    rcal_metric_free(&job->laplace);
    free(job->chains);
    return status;
}

rcal_status rcal_sample(const rcal_density *density, const rcal_sample_options *options,
                        rcal_sample_result *result, rcal_error *error) {
    *result = (rcal_sample_result){0};
    rcal_mode found = {0};
    rcal_status status = check_options(density, options, error);
    if (status == RCAL_OK && !options->mode)
        status = rcal_mode_find(density, options->initial, options->scales, &found, error);
    if (status == RCAL_OK) {
        sampling job = {.density = density,
                        .options = options,
                        .mode = options->mode ? options->mode : &found,
                        .result = result};
        status = sample_from_mode(&job, error);
    }
    rcal_mode_free(&found);
    if (status != RCAL_OK)
        rcal_sample_result_free(result);
    if (options->progress)
        options->progress(options->progress_context, 1);
    return status;
}

void rcal_sample_result_free(rcal_sample_result *result) {
    if (!result)
        return;
    rcal_draws_free(&result->draws);
    *result = (rcal_sample_result){0};
}
