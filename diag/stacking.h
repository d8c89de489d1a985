/* The weights that maximise sum_i log sum_m weight[m] exp(elpd[m][i]) over the simplex. */
#pragma once

#include "diag/compare.h"

/* Sets the weight of each row. The models have the same observations. */
rcal_status rcal_stack(const rcal_loo *const *models, size_t count, rcal_comparison *rows, rcal_error *error);
