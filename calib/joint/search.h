/* The search without exact truth: one change at a time, kept when the evidence asks for it. */
#pragma once

#include "calib/joint/estimate.h"
#include "calib/select/search.h"

/* `open` is as for rcal_range_search_run. Gives the result's estimate, which the caller frees. */
rcal_status rcal_joint_search_run(const rcal_joint_log *log, unsigned open, rcal_range_search *search,
                                  rcal_joint_estimate **found, rcal_error *error);

/* The estimate of a named model, in the dimensions and, unless `independent`, with the correlation that the
 * log shows. */
rcal_status rcal_joint_estimate_named(const rcal_joint_log *log, rcal_range_model model, bool independent,
                                      rcal_joint_estimate **estimate, rcal_error *error);
