/* A calibration as JSON, and as the files of its folder. */
#pragma once

#include "calib/details.h"

/* Each returns a new reference, or null when memory runs out. */
json_t *rcal_range_fit_json(const rcal_range_fit *fit);
json_t *rcal_odometry_fit_json(const rcal_odometry_fit *fit, const rcal_diagnosis *diagnosis,
                               const rcal_priors *priors);
json_t *rcal_dependence_json(const rcal_dependence *dependence);

/* Tells one screened run from another: a hash of its measurements, truth and survey, in hexadecimal. */
typedef struct {
    char text[17];
} rcal_checksum;
rcal_checksum rcal_run_checksum(const rcal_run *run);

/* chosen, reason, models, search, residuals, notes and provenance. */
json_t *rcal_calibrate_record(const rcal_calibrate_result *result);

/* Writes calibration.json and draws/, all or none, and removes an earlier calibration's draws and report. */
rcal_status rcal_calibrate_write(const char *folder, const rcal_calibrate_result *result, rcal_error *error);
