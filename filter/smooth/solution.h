/* Internal: the problem that best explains a filter's pass, solved. */
#pragma once

#include "filter/smooth/forward.h"
#include "filter/smooth/priors.h"

typedef struct {
    rcal_smoothing_priors priors;
    rcal_problem *problem;
    double log_evidence;
    double inflation; /* multiplies every covariance, for errors that last longer than the model has them */
} rcal_solution;

/* `start` gets a pose for each of the pass's fixes. The solution is null if the equations are singular. Free
 * it even after a failure. */
rcal_status rcal_solution_find(const rcal_forward_pass *pass, rcal_pose *start, rcal_solution **solution,
                               rcal_error *error);
void rcal_solution_free(rcal_solution *solution);

/* Whether the track explains most of the ranges on either side of this one better than chance does. */
bool rcal_solution_is_supported(const rcal_solution *solution, size_t range);
