/* The report of simulation-based calibration. As in report.h, the caller draws and frees the page. */
#ifndef RCAL_CALIB_REPORT_SBC_H
#define RCAL_CALIB_REPORT_SBC_H

#include "calib/sbc/sbc.h"
#include "plots/page.h"

RCAL_BEGIN_C

rcal_page *rcal_report_sbc(const rcal_sbc *study, const rcal_sbc_verdict *verdict);

RCAL_END_C

#endif
