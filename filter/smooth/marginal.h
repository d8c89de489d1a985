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

/* Up to a constant, with `value` in place of the problem's; NaN if it cannot be evaluated. Unless `normals`
 * is null, also gives the unknowns that those standard normal numbers draw. Threads may call it at once. */
double rcal_marginal_at(const rcal_marginal *marginal, const double *value, const double *normals,
                        double *unknowns);
