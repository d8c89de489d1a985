/* Draws from a joint estimate's posterior. NUTS samples the noise, with the track and the other unknowns
 * integrated out, and each draw of the noise gives one of the unknowns from their conditional Gaussian. */
#pragma once

#include "calib/joint/estimate.h"
#include "sampler/sample.h"

typedef struct {
    rcal_sample_result sampled; /* for its statistics, which are its last columns */
    size_t count;               /* of draws, over all chains */
    double *unknowns;           /* [draw][unknown] */
    double (*value)[RCAL_PARAMETER_COUNT];
    bool exact; /* the draws were weighed by the likelihood itself, and not by its expansion alone */
} rcal_joint_draws;

/* With `verify`, draws are weighed wherever that is cheap. On failure `draws` is still to be freed. */
rcal_status rcal_joint_sample(const rcal_joint_estimate *estimate, const rcal_sample_options *options,
                              bool verify, rcal_joint_draws *draws, rcal_error *error);
void rcal_joint_draws_free(rcal_joint_draws *draws);
