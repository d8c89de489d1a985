/* Calibration with no exact truth. Each model is estimated with the track integrated out, and then takes the
 * form of a fit with truth, on rows that are laid on the estimated track. docs/no-truth.md has the method. */
#pragma once

#include "calib/fit/fit.h"
#include "calib/joint/search.h"
#include "calib/odometry/fit.h"
#include "model/numeric/status.h"

#include <stdio.h>

typedef struct rcal_joint {
    rcal_joint_log log;
    rcal_joint_estimate *leader; /* the caller's to set; the track is its */
    rcal_run *laid;              /* each run with the body's estimated track as its truth */
} rcal_joint;

/* Borrows the source's runs and the priors. RCAL_BAD_INPUT names what the runs lack. */
rcal_status rcal_joint_create(const rcal_observation_source *source, const rcal_priors *priors,
                              rcal_joint **joint, rcal_error *error);
void rcal_joint_free(rcal_joint *joint);
RCAL_ALLOW_AUTO_POINTER(rcal_joint)

/* Makes observations on the leader's track. */
rcal_status rcal_joint_lay(rcal_joint *joint, rcal_observations *rows, rcal_error *error);

/* Samples a model. Beside a range model's columns, the draws have those of the odometry, the motion and the
 * truth. With `assess` it also fills `loo`, its `pit` included, and `ppc`, all from the
 * left-out residuals. */
rcal_status rcal_joint_fit(const rcal_joint *joint, const rcal_observations *rows, rcal_range_model model,
                           const rcal_range_fit_options *options, bool assess, rcal_range_fit *fit,
                           rcal_error *error);

/* The odometry's part of such a fit. The log must have odometry. */
rcal_status rcal_joint_odometry(const rcal_joint *joint, const rcal_range_fit *fit, rcal_odometry_fit *out,
                                rcal_error *error);

/* The leader's parameters at their mode, by the names that draws have: `mean` and `sd` alone are filled. The
 * caller frees them. Null when memory runs out. */
rcal_summary *rcal_joint_mode(const rcal_joint *joint, size_t *count);

/* Amends a calibration that was exported as if the estimated track were true. */
void rcal_joint_amend(const rcal_joint *joint, rcal_calibration *calibration);

/* Says what stood in for the truth, what fixed the frame and the scale, and what the log cannot tell. */
void rcal_joint_describe(const rcal_joint *joint, rcal_notes *notes);

/* A run's track as CSV, with a row at each time of a range. It follows the antenna where there is one and no
 * truth. */
void rcal_joint_write_track(const rcal_joint *joint, size_t run, FILE *stream);
