/* The mutual information between a reply and the state: the entropy of the reply less that of the noise.
 * A reply is one number, so its density fits on a grid, and nested Monte Carlo is not needed. */
#ifndef RCAL_FILTER_POLICY_GAIN_PRIVATE_H
#define RCAL_FILTER_POLICY_GAIN_PRIVATE_H

#include "filter/filter.h"

typedef struct rcal_gain rcal_gain;

/* Null when memory runs out. Release it with free. */
rcal_gain *rcal_gain_create(const rcal_noise *noise);

/* In nats, to about 0.02. */
double rcal_gain_of(rcal_gain *gain, const rcal_forecast *forecasts, size_t count);

/* The forecasts as one Gaussian. */
rcal_forecast rcal_forecast_pool(const rcal_forecast *forecasts, size_t count);

#endif
