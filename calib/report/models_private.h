/* Figures of fitted range models: what they predict, and how they compare. */
#ifndef RCAL_CALIB_REPORT_MODELS_PRIVATE_H
#define RCAL_CALIB_REPORT_MODELS_PRIVATE_H

#include "calib/fit/fit.h"
#include "calib/report/draws_private.h"
#include "calib/select/search.h"

typedef struct {
    const rcal_range_fit *fits;
    const rcal_comparison *comparisons;
    size_t count, chosen;
} rcal_candidates;

void rcal_report_comparison(rcal_page *page, const rcal_candidates *models);
void rcal_report_search(rcal_page *page, const rcal_range_search *search);

void rcal_report_binned_checks(rcal_page *page, const rcal_candidates *models);
void rcal_report_density_overlays(rcal_page *page, const rcal_candidates *models);
void rcal_report_prior_predictive(rcal_page *page, const rcal_range_fit *fit);

void rcal_report_offsets(rcal_page *page, const rcal_range_fit *fit);
void rcal_report_priors_and_posteriors(rcal_page *page, const rcal_range_fit *fit);

#endif
