/* The likelihood of the noise, with the track and the unknowns integrated out, at the problem's present
 * linearisation. The measurements' normal equations are summed once, so its cost does not depend on their
 * count.
 */
#pragma once

#include "filter/smooth/problem.h"

typedef struct rcal_marginal rcal_marginal;

/* The multiplications in one evaluation; infinite unless one sigma describes all the measurements' noise. */
double rcal_marginal_cost(const rcal_problem *problem);

/* Borrows the problem, which must have been solved and must not change. Null when memory runs out. */
rcal_marginal *rcal_marginal_create(const rcal_problem *problem);
void rcal_marginal_free(rcal_marginal *marginal);

/* For the `count` rows that `which` lists: the log likelihood, up to a constant, with that row of
 * RCAL_PARAMETER_COUNT `values` in place of the problem's; NaN where it cannot be evaluated. Unless null,
 * `unknowns` has rows of standard normal numbers, and those that are evaluated become the unknowns that they
 * draw. False when memory runs out. */
bool rcal_marginal_at(const rcal_marginal *marginal, size_t count, const size_t *which, const double *values,
                      double *likelihoods, double *unknowns);
