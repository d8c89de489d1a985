/* What a calibration keeps beside its public result, for the export, the verdict and the report. */
#pragma once

#include "calib/calibrate.h"
#include "calib/fit/dependence.h"
#include "calib/fit/fit.h"
#include "calib/odometry/fit.h"
#include "calib/select/search.h"

typedef struct rcal_calibrate_details {
    rcal_observations rows; /* its source holds the runs */
    /* Null when the truth is exact. Otherwise the rows' runs have the estimated track as their truth. */
    struct rcal_joint *joint;
    rcal_range_search search;   /* empty when the models were named */
    rcal_dependence dependence; /* of the best model's residuals */
    rcal_odometry_fit odometry; /* when the result has odometry */
} rcal_calibrate_details;
