/* The section of a calibration's report on a run that it was not fitted to. */
#ifndef RCAL_CALIB_REPORT_HOLDOUT_PRIVATE_H
#define RCAL_CALIB_REPORT_HOLDOUT_PRIVATE_H

#include "calib/report/parts_private.h"

/* The check's verdict and coverage, then the track that the default filter makes of the run. */
void rcal_report_holdout(rcal_page *page, const rcal_calibration *calibration, const rcal_check *check);

#endif
