/* The report of simulation-based calibration. As in report.h, the caller draws and frees the page. */
#pragma once

#include "calib/sbc/sbc.h"
#include "plots/page.h"

rcal_page *rcal_report_sbc(const rcal_sbc *study, const rcal_sbc_verdict *verdict);
