/* Calibrates the odometry against the truth: how far and which way it moves the robot, and how it turns. */
#pragma once

#include "calib/odometry/posterior.h"
#include "model/calibration.h"
#include "model/numeric/status.h"

/* What a report draws of the first run with usable odometry. Times are s from its earliest true pose. */
typedef struct {

    /* Each window's |u|, its residuals along and across u at the posterior mean, and their sd, in metres. */
    size_t window_count;
    double *window_time, *window_length, *residual_along, *residual_across, *residual_sd;

    /* The true heading less the odometry's, unwrapped and from 0, and the same by the fitted gain and bias
     * (0 where those are unknown), in radians. */
    size_t drift_count;
    double *drift_time, *drift, *drift_fitted;

    double grip; /* the sd across u is this many times smaller */
} rcal_odometry_evidence;

typedef struct {
    /* `sampled.draws` has s, alpha, sig0, sig1 and the sampler's statistics. */
    rcal_sample_result sampled;
    rcal_odometry_calibration calibration;
    double turn_gain_sd, gyro_bias_sd; /* NaN where the calibration's value is */
    double gyro_drift;                 /* rad/s; the net effect of gain and bias in these runs, or NaN */
    size_t window_count;               /* over all the runs */
    rcal_odometry_evidence evidence;
} rcal_odometry_fit;

/* Runs should have been screened; those with no odometry or no truth are passed over. RCAL_BAD_INPUT means
 * that none has enough motion to fit: a caller that can do without odometry may pass the message on as a
 * note. `priors` and `notes` may be null. On failure `fit` holds nothing. */
rcal_status rcal_odometry_calibrate(const rcal_run *runs, size_t run_count, const rcal_priors *priors,
                                    const rcal_sample_options *options, rcal_odometry_fit *fit,
                                    rcal_notes *notes, rcal_error *error);
void rcal_odometry_fit_free(rcal_odometry_fit *fit);

/* The mode of s, alpha, sig0 and sig1, and their Laplace sds, with no sampling. */
rcal_status rcal_odometry_mode(const rcal_run *run, const rcal_priors *priors, double *value, double *sd,
                               rcal_notes *notes, rcal_error *error);
