/* How NUTS meets a range model's posterior. A gradient of a long log is dear, so it may walk on
 * a stand-in. */
#pragma once

#include "calib/fit/estimate.h"
#include "sampler/sample.h"

/* Trees deeper than this are a sign that a stand-in has cliffs. */
enum { RCAL_PILOT_DEPTH = 7 };

/* It must not move once it is chosen. */
typedef struct {
    const rcal_range_estimate *estimate;
    rcal_density density;
    bool
        exact; /* the draws are the posterior's own: by its gradients, or by Metropolis's test of each move */
    bool corrected;    /* the latter */
    double efficiency; /* the share of a stand-in's draws that are effective for the posterior, by importance
                          weights */
    rcal_density stand_in;
    /* When Laplace's approximation is the stand-in: the lower Cholesky factor of its covariance, by rows, and
     * the standard normal's mode. */
    double *root;
    rcal_mode standard;
    size_t gradients;
} rcal_route;

/* The route must be freed on failure too. */
rcal_status rcal_route_choose(rcal_range_estimate *estimate, const rcal_sample_options *options,
                              bool is_rival, rcal_route *route, rcal_error *error);
/* Leaves a route on which the chains failed, for the posterior itself or else Laplace's approximation alone.
 */
static inline bool rcal_route_can_retreat(const rcal_route *route) {
    return route->corrected || (route->stand_in.evaluate && !route->root && route->estimate->mode.usable);
}
/* Whether that retreat would lose little, so that longer chains are not worth their time. */
bool rcal_route_is_poor(const rcal_route *route);
rcal_status rcal_route_retreat(rcal_route *route, const rcal_sample_options *options, rcal_error *error);
void rcal_route_free(rcal_route *route);

/* A target acceptance of 0 picks one that suits the model. */
rcal_status rcal_route_sample(rcal_route *route, const rcal_sample_options *options,
                              rcal_sample_result *sampled, rcal_error *error);
