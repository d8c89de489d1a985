/* Whether draws can be trusted: every parameter's summary, the sampler's health, and one verdict. */
#ifndef RCAL_DIAG_DIAGNOSIS_H
#define RCAL_DIAG_DIAGNOSIS_H

#include "model/numeric/draws.h"

#include <stdbool.h>

RCAL_BEGIN_C

/* Tail ESS looks at this quantile and its mirror image. ArviZ uses 0.11. */
#define RCAL_TAIL_PROBABILITY 0.05

/* After Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021), in the conventions of R's posterior package.
 * A number that the draws do not define is NaN. */
typedef struct {
    char name[RCAL_NAME_SIZE];
    size_t column; /* in the draws */
    double mean, sd;
    double eti89_lb, eti89_ub; /* the 5.5% and 94.5% quantiles */
    double ess_bulk, ess_tail, ess_mean;
    double r_hat; /* infinite when every chain is stuck at its own value */
    double mcse_mean, mcse_sd;
    bool constant, not_finite;
    bool identical_chains; /* two chains that move hold the same values */
} rcal_summary;

/* Fills each summary from the column that its `column` names, on threads. */
rcal_status rcal_summarise(const rcal_draws *draws, double tail_probability, rcal_summary *summaries,
                           size_t count, rcal_error *error);

#define RCAL_R_HAT_LIMIT 1.01
#define RCAL_ESS_PER_CHAIN 100.0
#define RCAL_E_BFMI_LIMIT 0.3

typedef struct {
    double tail_probability;
    int tree_depth_limit; /* the sampler's own setting */
    /* Null for Markov chains. Else the kind of independent draws, such as "variational", "Pathfinder" or
     * "Laplace". Those are summarised, and never called converged. */
    const char *approximation;
} rcal_diagnosis_options;

/* From the columns divergent__, treedepth__ and energy__; zero where one is absent. */
typedef struct {
    bool has_divergences, has_tree_depth;
    size_t divergences;
    int deepest_tree;
    size_t at_depth_limit;
    double *e_bfmi;    /* one a chain, or null */
    double min_e_bfmi; /* NaN without energies */
} rcal_sampler_health;

typedef struct {
    size_t chains, length;
    size_t count;
    rcal_summary *parameters; /* each column that is not a statistic of the sampler, in order */
    rcal_sampler_health health;
    double max_r_hat, min_ess_bulk, min_ess_tail; /* over the parameters that define them, else NaN */
    /* No divergence, no identical chains, and each parameter that is not a constant is finite and meets
     * the limits on r_hat and ESS. Low E-BFMI and saturated trees are mentioned, but do not decide. */
    bool converged;
    char verdict[RCAL_MESSAGE_SIZE]; /* in sentences, with the reasons */
} rcal_diagnosis;

rcal_diagnosis_options rcal_diagnosis_defaults(void);

/* Null options mean the defaults. The diagnosis borrows nothing from the draws. */
rcal_status rcal_diagnose(const rcal_draws *draws, const rcal_diagnosis_options *options,
                          rcal_diagnosis *diagnosis, rcal_error *error);
void rcal_diagnosis_free(rcal_diagnosis *diagnosis);

/* The summary of the parameter with this name, or null. */
const rcal_summary *rcal_diagnosis_find(const rcal_diagnosis *diagnosis, const char *name);

/* True for a name that ends in two underscores. */
bool rcal_is_sampler_statistic(const char *name);

/* The energy Bayesian fraction of missing information of one chain (Betancourt 2016). */
double rcal_e_bfmi(const double *energy, size_t length);

RCAL_END_C

#endif
