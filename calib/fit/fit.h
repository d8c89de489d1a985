/* A range model's draws and diagnostics. */
#ifndef RCAL_CALIB_FIT_FIT_H
#define RCAL_CALIB_FIT_FIT_H

#include "calib/fit/dependence.h"
#include "diag/binned.h"
#include "diag/compare.h"
#include "diag/diagnosis.h"
#include "model/numeric/notes.h"
#include "sampler/sample.h"

RCAL_BEGIN_C

typedef struct {
    char name[RCAL_RANGE_NAME_SIZE];
    rcal_range_estimate *estimate;
    /* A column for each of the posterior's parameters, in order; with several runs, each beacon's mean
     * offset as "beta[ID]"; then the sampler's statistics. */
    rcal_draws draws;
    rcal_diagnosis diagnosis;
    size_t gradients;
    int reruns;
    double widening; /* the largest factor by which correlation widened a posterior sd */
    double *mean;    /* the point at the posterior mean */
    /* Only a fit made with `assess` has these two. */
    rcal_loo loo;
    rcal_binned_check ppc; /* of range minus true distance, by true distance */
} rcal_range_fit;

typedef struct {
    rcal_sample_options sampler;       /* a target acceptance of 0 picks one that suits the model */
    const rcal_dependence *dependence; /* may be null */
    bool assess;
    bool may_lengthen; /* a fit that narrowly fails to converge is repeated once, three times as long */
} rcal_range_fit_options;

/* Takes over the estimate, on failure too. */
rcal_status rcal_range_fit_run(rcal_range_estimate *estimate, const rcal_range_fit_options *options,
                               rcal_range_fit *fit, rcal_error *error);
void rcal_range_fit_free(rcal_range_fit *fit);

/* The point of one draw, counted over all chains. It needs rcal_slot_count(rows) slots. */
void rcal_range_fit_point(const rcal_range_fit *fit, size_t draw, double *point);

/* The dependence to fit a single model with. A missing scale term would pass for correlation, so it is
 * judged with one. */
rcal_status rcal_range_fit_dependence(const rcal_range_estimate *estimate, const rcal_priors *priors,
                                      rcal_dependence *dependence, rcal_error *error);

/* Says how the draws differ from the plain posterior: widened, or from condensed rows. */
void rcal_range_fit_explain(const rcal_range_fit *fit, const rcal_dependence *dependence, rcal_notes *notes);

RCAL_END_C

#endif
