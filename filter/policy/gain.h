/* The mutual information between a reply and the state: the entropy of the reply less that of the noise.
 * A reply is one number, so its density fits on a grid, and nested Monte Carlo is not needed. */
#pragma once

#include "filter/filter.h"
#include "filter/pool.h"

typedef struct rcal_gain rcal_gain;

/* Null when the pool only counts. */
rcal_gain *rcal_gain_create(const rcal_noise *noise, size_t hypotheses, rcal_pool *memory);

/* In nats, to about 0.02. The path's values say what distance a range stands for, where the noise grows. */
double rcal_gain_of(rcal_gain *gain, const double *path, const rcal_forecast *forecasts, size_t count);

/* The forecasts as one Gaussian. */
rcal_forecast rcal_forecast_pool(const rcal_forecast *forecasts, size_t count);
