/* The section of a calibration's report on its odometry. */
#ifndef RCAL_CALIB_REPORT_ODOMETRY_PRIVATE_H
#define RCAL_CALIB_REPORT_ODOMETRY_PRIVATE_H

#include "calib/odometry/fit.h"
#include "calib/report/draws_private.h"

void rcal_report_odometry(rcal_page *page, const rcal_odometry_fit *fit, const rcal_diagnosis *diagnosis);

#endif
