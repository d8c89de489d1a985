/* Figures of a range model's residuals, on the runs it was fitted to or on another. */
#pragma once

#include "calib/fit/dependence.h"
#include "calib/report/parts.h"

typedef struct {
    const rcal_observations *rows;
    const double *residual;              /* for each row */
    const rcal_calibration *calibration; /* for its noise */
} rcal_residuals;

/* "range", "time difference", or for both "measurement". */
const char *rcal_row_noun(const rcal_observations *rows);

/* The axis of what a perfect radio would read. */
const char *rcal_true_label(const rcal_observations *rows);

/* Each measurement less its true value, in the page's memory; null when out of memory. */
const double *rcal_raw_errors(rcal_page *page, const rcal_observations *rows, const double *range);

/* An axis that holds the values, or when a few are far out, the rest. */
rcal_axis rcal_fenced_axis(rcal_sorted values, const char *label);

void rcal_report_residuals_by_distance(rcal_page *page, const rcal_residuals *residuals);
void rcal_report_residuals_by_time(rcal_page *page, const rcal_residuals *residuals);
void rcal_report_tails(rcal_page *page, const rcal_residuals *residuals);
void rcal_report_blockage(rcal_page *page, const rcal_residuals *residuals);

/* `pit` is each row's, given those before it; null for a model that takes the errors as independent. */
void rcal_report_autocorrelation(rcal_page *page, const rcal_observations *rows,
                                 const rcal_dependence *dependence, const double *pit);
