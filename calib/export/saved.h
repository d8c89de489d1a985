/* The chosen model of a `calibrate` folder, with the observations it was fitted to. */
#pragma once

#include "calib/fit/predictive.h"
#include "data/calibration_file.h"
#include "data/output.h"

#include <stdio.h>

typedef struct {
    char name[RCAL_RANGE_NAME_SIZE];
    rcal_draws draws;
    rcal_observations rows; /* its source has no runs */
    rcal_range_points points;
    rcal_range_posterior posterior; /* for its priors */
    double (*left_out)[2];          /* as in rcal_range_fit */
} rcal_range_saved;

/* `saved` points into itself, so it must not move. */
rcal_status rcal_range_saved_read(const char *folder, rcal_range_saved *saved, rcal_error *error);
void rcal_range_saved_free(rcal_range_saved *saved);

/* Reads the folder's calibration.json. */
rcal_status rcal_range_saved_calibration(const char *folder, rcal_calibration_file *file, rcal_error *error);

/* Stages draws/observed.csv, the rows, and draws/observed.json, what each series of them depends on and the
 * priors. */
rcal_status rcal_range_observed_stage(rcal_output *output, const char *folder, const rcal_range_fit *fit,
                                      rcal_error *error);
