/* Draws from any log density with the No-U-Turn sampler. */
#ifndef RCAL_SAMPLER_SAMPLE_H
#define RCAL_SAMPLER_SAMPLE_H

#include "model/density.h"
#include "model/numeric/draws.h"
#include "sampler/mode.h"

#include <stdint.h>

RCAL_BEGIN_C

enum { RCAL_MAX_CHAINS = 256, RCAL_MAX_ITERATIONS = 10000000, RCAL_MAX_TREE_DEPTH = 14 };

/* The columns that follow the coordinates, from lp__ to energy__. */
typedef enum {
    RCAL_STATISTIC_LOG_DENSITY,
    RCAL_STATISTIC_ACCEPTANCE,
    RCAL_STATISTIC_STEP_SIZE,
    RCAL_STATISTIC_TREE_DEPTH,
    RCAL_STATISTIC_LEAPFROGS,
    RCAL_STATISTIC_DIVERGENT,
    RCAL_STATISTIC_ENERGY,
    RCAL_STATISTICS
} rcal_statistic;

typedef struct {
    size_t chains, warmup, draws; /* warm-up and kept draws are counted in each chain */
    uint64_t seed;                /* chain c draws from stream c of this seed */
    double target_acceptance;
    int max_depth;
    /* How often a chain that diverges throws its draws away and starts them again with a higher target
     * acceptance: 0.8, then 0.95, then 0.9875. Its last run is returned whole, whatever it holds. */
    int max_reruns;
    /* Each may be null. The first two go to rcal_mode_find; `mode` is its result, if the caller has it. */
    const double *initial, *scales;
    const rcal_mode *mode;
    /* May be null. Called from any thread with the share done, which is 1 only in the last call. */
    void (*progress)(void *context, double share);
    void *progress_context;
    /* May be null. With it the density is a cheap surrogate, and this returns the log of the real density
     * over it, given the density's context. Each transition is then accepted or not by that ratio, so the
     * draws are the real density's (Liu 2001, Monte Carlo Strategies in Scientific Computing, 9.4.3). */
    double (*correction)(const void *context, const double *position);
    /* Transitions made and dropped before each draw, for a density that costs less than using its draws does.
     * The draw counts as divergent if any of them was. */
    size_t skipped;
} rcal_sample_options;

typedef struct {
    /* The unconstrained coordinates x[0], x[1] and so on, then the RCAL_STATISTICS statistics. */
    rcal_draws draws;
    size_t divergences;       /* among the draws */
    size_t depth_limit_hits;  /* draws whose tree reached max_depth */
    size_t gradients;         /* all of them: mode search, warm-up and reruns too */
    int reruns;               /* the most that any chain made */
    double target_acceptance; /* the highest that any chain ended with */
    bool laplace_start;       /* false when the chains began around `initial` for want of a usable mode */
} rcal_sample_result;

/* Four chains of 400 + 1,000, seed 1, target acceptance 0.8, depth 10, no reruns. */
rcal_sample_options rcal_sample_defaults(void);

/* Runs the chains on OpenMP threads; the result does not depend on how many there are. Divergences and
 * poor mixing are results, not failures. On failure `result` holds nothing. */
rcal_status rcal_sample(const rcal_density *density, const rcal_sample_options *options,
                        rcal_sample_result *result, rcal_error *error);
void rcal_sample_result_free(rcal_sample_result *result);

RCAL_END_C

#endif
