/* The posterior of the odometry model, given windows from a run or from a simulation. */
#pragma once

#include "calib/fit/priors.h"
#include "model/motion/odometry.h"
#include "sampler/sample.h"

/* Owns nothing. */
typedef struct {
    rcal_odometry_sums sums;
    rcal_prior prior[RCAL_ODOMETRY_PARAMETERS];
    double initial[RCAL_ODOMETRY_PARAMETERS]; /* unconstrained, near the mode */
    double root_length; /* of the mean window: sig1 times this is a length, as sig0 is */
} rcal_odometry_posterior;

/* Null `priors` means the defaults. */
void rcal_odometry_posterior_init(rcal_odometry_posterior *posterior, const rcal_odometry_window *windows,
                                  size_t count, const rcal_priors *priors);

/* Borrows the posterior. */
rcal_density rcal_odometry_density(const rcal_odometry_posterior *posterior);

/* As rcal_sample, but the first columns are s, alpha, sig0 and sig1, by name and in their own units.
 * A target acceptance of 0 picks the default, as for a range fit. */
rcal_status rcal_odometry_sample(const rcal_odometry_posterior *posterior, const rcal_sample_options *options,
                                 rcal_sample_result *result, rcal_error *error);

/* Each parameter at the mode, with Laplace's sd. */
rcal_status rcal_odometry_posterior_mode(const rcal_odometry_posterior *posterior, double *value, double *sd,
                                         rcal_error *error);
