/* Diagnostics as JSON, for the commands and the calibration file. Undefined numbers are null.
 * Each function returns a new reference, or null when memory runs out. */
#pragma once

#include "diag/binned.h"
#include "diag/compare.h"
#include "diag/diagnosis.h"

#include <jansson.h>

/* parameters.NAME.{mean,sd,eti89_lb,...}, chains, draws, converged, verdict, and what is known of the
 * sampler: divergences, tree_depth, e_bfmi. A fit adds its own `gradients`. */
json_t *rcal_diagnosis_json(const rcal_diagnosis *diagnosis);

/* elpd, se, p_loo, max_k and so on; with a comparison, which may be null, also elpd_diff, dse and weight. */
json_t *rcal_loo_json(const rcal_loo *loo, const rcal_comparison *comparison);

/* bins, outside, width and p_value. */
json_t *rcal_binned_check_json(const rcal_binned_check *check);
