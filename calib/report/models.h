/* The sections of a calibration's report. */
#pragma once

#include "calib/report/draws.h"

/* Copies the coordinates that no survey gives from one point to another. */
void rcal_place_unsurveyed(const rcal_observations *rows, const double *fitted, double *point);

void rcal_report_maps(rcal_page *page, const rcal_calibrate_result *result);
void rcal_report_heights(rcal_page *page, const rcal_calibrate_result *result);
void rcal_report_beacons(rcal_page *page, const rcal_calibration *calibration);

void rcal_report_comparison(rcal_page *page, const rcal_calibrate_result *result);
void rcal_report_search(rcal_page *page, const rcal_range_search *search);
void rcal_report_binned_checks(rcal_page *page, const rcal_calibrate_result *result);
void rcal_report_density_overlays(rcal_page *page, const rcal_calibrate_result *result);
void rcal_report_prior_predictive(rcal_page *page, const rcal_range_fit *fit);

void rcal_report_offsets(rcal_page *page, const rcal_range_fit *fit);
void rcal_report_priors_and_posteriors(rcal_page *page, const rcal_range_fit *fit);

void rcal_report_odometry(rcal_page *page, const rcal_odometry_fit *fit, const rcal_diagnosis *diagnosis);

/* The coverage of a check, and its PIT. */
void rcal_report_coverage(rcal_page *page, const rcal_check *check);
