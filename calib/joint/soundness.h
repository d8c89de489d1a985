/* What the evidence of a log with no exact truth may be believed about. An estimated track can bend to suit a
 * wrong model, so the evidence alone is not enough. */
#pragma once

#include "calib/joint/estimate.h"

/* Those of the log's possible terms that a search may try. */
unsigned rcal_joint_trusted_terms(const rcal_joint_log *log);

/* A robot with no truth may be flying. Whether the beacons could show that. */
bool rcal_joint_may_climb(const rcal_joint_log *log);

/* Whether a trial may replace the best model so far, if its evidence is the better. */
bool rcal_joint_is_sound(const rcal_joint_estimate *trial, const rcal_joint_estimate *best);

bool rcal_joint_has_mild_outliers(const rcal_joint_estimate *estimate);

/* The factor by which the log overstates what it says of the paths' unknowns, or 0 if it does not. */
double rcal_joint_dispersion(const rcal_joint_estimate *estimate);
