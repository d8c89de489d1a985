/* What the pings that a policy did not choose would have done. */
#pragma once

#include "calib/report/parts.h"

/* Adds nothing when the study followed up no decision. `example` may be null. */
void rcal_report_counterfactuals(rcal_page *page, const rcal_study *study, const rcal_counterfactuals *means,
                                 const rcal_example_decision *example);
