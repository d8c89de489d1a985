/* Comparison of models by their leave-one-out results on the same observations. */
#ifndef RCAL_DIAG_COMPARE_H
#define RCAL_DIAG_COMPARE_H

#include "diag/loo.h"

RCAL_BEGIN_C

/* Groups of observations whose errors are correlated: a difference is summed within each group, and its
 * standard error comes from the scatter between groups. */
typedef struct {
    size_t count;
    const size_t *of; /* [observations], each below `count` */
} rcal_blocks;

typedef struct {
    double elpd_diff, dse;
    double subsampling_dse; /* the error that subsampling adds to elpd_diff */
} rcal_elpd_difference;

typedef struct {
    size_t rank;                     /* 0 for the best; a tie goes to the earlier model */
    rcal_elpd_difference difference; /* from the best, so never positive */
    double weight;                   /* by stacking (Yao, Vehtari, Simpson and Gelman 2018) */
    double pseudo_bma_weight;        /* 0 until rcal_compare_pseudo_bma sets it */
} rcal_comparison;

/* `model` minus `reference`. Null blocks treat the observations as independent. */
rcal_status rcal_loo_difference(const rcal_loo *model, const rcal_loo *reference, const rcal_blocks *blocks,
                                rcal_elpd_difference *difference, rcal_error *error);

/* Fills one row a model, in the order given. */
rcal_status rcal_compare(const rcal_loo *const *models, size_t count, const rcal_blocks *blocks,
                         rcal_comparison *rows, rcal_error *error);

/* Adds pseudo-BMA+ weights to the rows of rcal_compare: exp(elpd), normalised and averaged over a Bayesian
 * bootstrap of the observations, which it takes as independent (the same paper). */
rcal_status rcal_compare_pseudo_bma(const rcal_loo *const *models, size_t count, uint64_t seed,
                                    rcal_comparison *rows, rcal_error *error);

RCAL_END_C

#endif
