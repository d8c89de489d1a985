/* The diagnosis of draws that need not fit in memory. */
#pragma once

#include "diag/diagnosis.h"
#include "model/numeric/draws_source.h"

/* As rcal_diagnose, holding a few megabytes of columns at a time. */
rcal_status rcal_diagnose_source(const rcal_draws_source *source, const rcal_diagnosis_options *options,
                                 rcal_diagnosis *diagnosis, rcal_error *error);
