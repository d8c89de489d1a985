/* Fills the arrays that a report draws of the odometry. */
#pragma once

#include "calib/odometry/fit.h"
#include "calib/odometry/windows.h"

/* `windows` are this run's alone. The residuals hold g itself until rcal_odometry_evidence_centre. */
rcal_status rcal_odometry_evidence_create(const rcal_run *run, const rcal_turning *turning,
                                          const rcal_odometry_windows *windows,
                                          rcal_odometry_evidence *evidence, rcal_error *error);
void rcal_odometry_evidence_centre(rcal_odometry_evidence *evidence,
                                   const double value[RCAL_ODOMETRY_PARAMETERS], double grip);
void rcal_odometry_evidence_free(rcal_odometry_evidence *evidence);
