/* Whether a calibration holds on another run, and if not, what has moved. */
#ifndef RCAL_CALIB_CHECK_CHECK_H
#define RCAL_CALIB_CHECK_CHECK_H

#include "calib/fit/observations.h"
#include "data/calibration_file.h"
#include "model/numeric/notes.h"

RCAL_BEGIN_C

typedef struct {
    char name[RCAL_NAME_SIZE]; /* "beta[ID]", "kappa", "time_offset" or "sigma" */
    double change, sd;         /* this run less the calibration; for sigma, the log of their ratio */
    bool moved;
    double since; /* on the log's clock; NaN when it was so from the start */
} rcal_movement;

typedef struct {
    rcal_observations rows; /* it borrows the run */
    /* For each row. The residual is about the calibration's mean. */
    double *pit, *residual, *distance;
    double coverage_50, coverage_90;
    double inflation;         /* ranges that are worth one independent range */
    double extrapolated;      /* the share of rows beyond the distances that were fitted */
    rcal_movement *movements; /* one for each group of `rows`, then the other parameters */
    size_t movement_count;
    bool holds;
    char verdict[RCAL_MESSAGE_SIZE];
    rcal_notes notes;
} rcal_check;

/* The run has been screened. `tag_height` is NaN to use the calibration's. */
rcal_status rcal_check_run(const rcal_calibration_file *file, const rcal_run *run, double tag_height,
                           rcal_check *check, rcal_error *error);
void rcal_check_free(rcal_check *check);

RCAL_END_C

#endif
