/* Figures of a range model's residuals, on the runs it was fitted to or on another. */
#ifndef RCAL_CALIB_REPORT_RESIDUALS_PRIVATE_H
#define RCAL_CALIB_REPORT_RESIDUALS_PRIVATE_H

#include "calib/fit/dependence.h"
#include "calib/report/parts_private.h"

typedef struct {
    const rcal_observations *rows;
    const double *residual, *distance; /* for each row */
    rcal_noise noise;

} rcal_residuals;

/* The beacon's id, and with several runs the run's number. */
const char *rcal_group_name(rcal_page *page, const rcal_observations *rows, size_t group);

/* Each range less its true distance, in the page's memory; null when out of memory. */
const double *rcal_raw_errors(rcal_page *page, const rcal_observations *rows, const double *range);

/* An axis that holds the values, or when a few are far out, the rest. */
rcal_axis rcal_fenced_axis(rcal_sorted values, const char *label);

/* `mean` and `offset` give the fitted line through the raw errors. */
void rcal_report_residuals_by_distance(rcal_page *page, const rcal_residuals *residuals,
                                       const rcal_range_mean *mean, double offset);
void rcal_report_residuals_by_time(rcal_page *page, const rcal_residuals *residuals);
void rcal_report_tails(rcal_page *page, const rcal_residuals *residuals);
void rcal_report_autocorrelation(rcal_page *page, const rcal_dependence *dependence, size_t range_count);

#endif
