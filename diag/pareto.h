/* The generalised Pareto distribution that smooths the largest importance ratios. */
#pragma once

#include <stddef.h>

/* Fits ascending excesses over a threshold, and replaces each by the fitted quantile of its rank.
 * Returns the shape k; or infinity, leaving the excesses alone, when they are too few or too tied. */
double rcal_pareto_smooth(double *excesses, size_t count);
