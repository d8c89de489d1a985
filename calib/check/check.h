/* Whether a calibration holds on another run, and if not, what has changed. */
#pragma once

#include "calib/fit/observations.h"
#include "data/calibration_file.h"
#include "model/numeric/status.h"

typedef struct {
    char name[RCAL_NAME_SIZE]; /* as in draws, such as "beta[ID]" or "kappa" */
    double change, sd;         /* this run less the calibration; for sigma, the log of their ratio */
    bool changed;              /* by more than chance and the calibration allow, and enough to matter */
    double since;              /* on the log's clock; NaN when it was so from the start */
} rcal_parameter_change;

/* It points into itself, and borrows from the run. */
typedef struct {
    rcal_run run; /* the rows that could be checked, and the estimated track if there was no truth */
    bool track_estimated;
    bool fitted_to;         /* the calibration was fitted to this very run */
    rcal_observations rows; /* of that run */
    /* For each row. The residual is about the calibration's mean. */
    double *pit, *residual, *distance;
    double coverage_50, coverage_90;
    double inflation;               /* ranges that are worth one independent range */
    double log_sigma_sd;            /* how sure the calibration is of its noise */
    double extrapolated;            /* the share of rows beyond the distances that were fitted */
    rcal_parameter_change *changes; /* the offset of each beacon of `rows`, then the rest, and last sigma */
    size_t change_count;
    bool holds;
    char verdict[RCAL_MESSAGE_SIZE];
    rcal_notes notes;
} rcal_check;

/* The verdict is on the state of the radios at the run's end, so it heeds the run's `shifts`. `tag_height` is
 * NaN to use the calibration's. */
rcal_status rcal_check_run(const rcal_calibration_file *file, const rcal_run *run, double tag_height,
                           rcal_check *check, rcal_error *error);
void rcal_check_free(rcal_check *check);
