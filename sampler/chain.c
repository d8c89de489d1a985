/* Warm-up fits the metric at the end of windows that double in length, each forgetting the one before,
 * and spends its last quarter on the step size alone. */
#include "sampler/chain.h"

#include "sampler/arrays.h"

#include <stdlib.h>

static const double RERUN_STEP_SHARE = 0.6;
enum { FIRST_WINDOW = 8, LEAST_DRAWS = 4, MOST_DRAWS = 2000, LEAST_ADAPTATION = 20, REPORT_EVERY = 32 };
/* Warm-up sees a surrogate alone, so a corrected chain drops this many draws more. */
enum { SETTLING_DRAWS = 16 };

/* The latest distinct draws and their gradients, one a row. */
typedef struct {
    size_t seen, capacity;
    double *draws, *gradients;
} window;

/* `iteration` counts from the start of warm-up. */
static void report_progress(rcal_nuts_chain *chain, size_t iteration) {
    const rcal_sample_options *options = chain->options;
    if (!options->progress || iteration < chain->furthest + REPORT_EVERY)
        return;
    size_t done = 0;
#pragma omp atomic capture
    done = *chain->iterations_done += REPORT_EVERY;
    chain->furthest += REPORT_EVERY;
    options->progress(options->progress_context,
                      (double)done / (double)(options->chains * (options->warmup + options->draws)));
}

static void remember(window *recent, const rcal_nuts *nuts) {
    const size_t n = nuts->density->dimension, row = recent->seen++ % recent->capacity;
    copy(n, recent->draws + row * n, (const double *)nuts->current.position);
    copy(n, recent->gradients + row * n, (const double *)nuts->current.gradient);
}

/* Subtracts the first row before the mean, so that a constant column becomes exactly zero. */
static void centre(size_t n, size_t count, double *rows) {
    for (size_t i = 0; i < n; i++) {
        const double first = rows[i];
        double mean = 0;
        for (size_t k = 0; k < count; k++)
            mean += (rows[k * n + i] -= first) / (double)count;
        for (size_t k = 0; k < count; k++)
            rows[k * n + i] -= mean;
    }
}

static void close_window(rcal_nuts_chain *chain, window *recent) {
    const size_t n = chain->nuts.density->dimension;
    const size_t count = recent->seen < recent->capacity ? recent->seen : recent->capacity;
    recent->seen = 0;
    if (count < (chain->trusted_metric ? rcal_metric_draws_wanted(n) : LEAST_DRAWS))
        return;
    centre(n, count, recent->draws);
    centre(n, count, recent->gradients);
    if (!rcal_metric_fit(&chain->nuts.metric, count, recent->draws, recent->gradients))
        return;
    rcal_nuts_refresh(&chain->nuts);
    chain->step = rcal_step_size_begin(&chain->nuts, chain->step.settled, chain->step.target);
}

/* Halving back from the last window's end gives 9, 18, 37, 75, 150, 300. */
static size_t next_window_end(size_t now, size_t last_end) {
    size_t end = last_end;
    while (end / 2 > now && end / 2 >= FIRST_WINDOW)
        end /= 2;
    return end;
}

static bool warm_up(rcal_nuts_chain *chain, size_t iterations, double target_acceptance) {
    const size_t n = chain->nuts.density->dimension;
    const size_t last_end = iterations < LEAST_ADAPTATION ? 0 : iterations - iterations / 4;
    window recent = {.capacity = last_end / 2 < MOST_DRAWS ? last_end / 2 + FIRST_WINDOW : MOST_DRAWS};
    recent.draws = calloc(2 * recent.capacity * n, sizeof(double));
    if (!recent.draws)
        return false;
    recent.gradients = recent.draws + recent.capacity * n;
    chain->step = rcal_step_size_begin(&chain->nuts, 1, target_acceptance);
    size_t end = next_window_end(0, last_end);
    for (size_t i = 0; i < iterations; i++) {
        report_progress(chain, i);
        const rcal_nuts_outcome transition = rcal_nuts_transition(&chain->nuts, chain->step.next);
        rcal_step_size_learn(&chain->step, transition.acceptance);
        if (i < end && transition.moved)
            remember(&recent, &chain->nuts);
        if (i + 1 == end) {
            close_window(chain, &recent);
            end = next_window_end(end, last_end);
        }
    }
    chain->trusted_metric = true;
    free(recent.draws);
    return true;
}

static void record(const rcal_nuts_chain *chain, const rcal_nuts_outcome *transition, rcal_draws *draws,
                   size_t row) {
    const size_t n = chain->nuts.density->dimension;
    const rcal_point *point = &chain->nuts.current;
    const double statistics[RCAL_STATISTICS] = {[RCAL_STATISTIC_LOG_DENSITY] =
                                                    point->log_density + chain->correction,
                                                [RCAL_STATISTIC_ACCEPTANCE] = transition->acceptance,
                                                [RCAL_STATISTIC_STEP_SIZE] = chain->step.settled,
                                                [RCAL_STATISTIC_TREE_DEPTH] = transition->depth,
                                                [RCAL_STATISTIC_LEAPFROGS] = transition->leapfrogs,
                                                [RCAL_STATISTIC_DIVERGENT] = transition->divergent,
                                                [RCAL_STATISTIC_ENERGY] = point->energy};
    for (size_t i = 0; i < n; i++)
        rcal_draws_column(draws, i)[row] = ((const double *)point->position)[i];
    for (size_t i = 0; i < RCAL_STATISTICS; i++)
        rcal_draws_column(draws, n + i)[row] = statistics[i];
}

/* NUTS is reversible for the surrogate, so Metropolis's test needs only the corrections at its two ends.
 * `before` holds the position, gradient and log density where the transition began. */
static void correct(rcal_nuts_chain *chain, double *before, bool first) {
    const size_t n = chain->nuts.density->dimension;
    double *position = (double *)chain->nuts.current.position,
           *gradient = (double *)chain->nuts.current.gradient;
    const double proposed = chain->options->correction(chain->nuts.density->context, position);
    if (first || isnan(chain->correction) ||
        log(rcal_random_uniform(&chain->nuts.random)) < proposed - chain->correction) {
        chain->correction = proposed;
        copy(n, before, position);
        copy(n, before + n, gradient);
        before[2 * n] = chain->nuts.current.log_density;
        return;
    }
    copy(n, position, before);
    copy(n, gradient, before + n);
    chain->nuts.current.log_density = before[2 * n];
    rcal_nuts_refresh(&chain->nuts);
}

static void draw(rcal_nuts_chain *chain, rcal_draws *draws, size_t index, double *before,
                 bool stop_on_divergence) {
    chain->divergences = chain->depth_limit_hits = 0;
    for (size_t i = 0; chain->options->correction && i < SETTLING_DRAWS; i++) {
        rcal_nuts_transition(&chain->nuts, chain->step.settled);
        correct(chain, before, i == 0);
    }
    for (size_t i = 0; i < draws->length && !(stop_on_divergence && chain->divergences); i++) {
        report_progress(chain, chain->options->warmup + i);
        bool diverged = false;
        for (size_t k = 0; k < chain->options->skipped; k++)
            diverged |= rcal_nuts_transition(&chain->nuts, chain->step.settled).divergent;
        rcal_nuts_outcome transition = rcal_nuts_transition(&chain->nuts, chain->step.settled);
        transition.divergent |= diverged;
        if (chain->options->correction)
            correct(chain, before, false);
        chain->divergences += transition.divergent;
        chain->depth_limit_hits += transition.depth == chain->nuts.max_depth;
        record(chain, &transition, draws, index * draws->length + i);
    }
}

/* A rerun carries on from where the chain stopped, so half the warm-up is enough. */
static bool run(rcal_nuts_chain *chain, rcal_draws *draws, size_t index, double *before) {
    const rcal_sample_options *options = chain->options;
    if (!warm_up(chain, options->warmup, options->target_acceptance))
        return false;
    for (;; chain->reruns++) {
        const bool last = chain->reruns == options->max_reruns;
        draw(chain, draws, index, before, !last);
        if (last || chain->divergences == 0)
            return true;
        const rcal_step_size diverged = chain->step;
        if (!warm_up(chain, options->warmup / 2, 1 - (1 - diverged.target) / 4))
            return false;
        /* Divergences are too rare to move the mean acceptance, so a higher target alone may
         * change little. */
        chain->step.settled = fmin(chain->step.settled, RERUN_STEP_SHARE * diverged.settled);
    }
}

bool rcal_chain_run(rcal_nuts_chain *chain, rcal_draws *draws, size_t index) {
    double *before = calloc(2 * chain->nuts.density->dimension + 1, sizeof *before);
    const bool done = before && run(chain, draws, index, before);
    free(before);
    return done;
}
