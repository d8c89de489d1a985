/* The whole calibration: search, fit, check, compare, choose. */
#ifndef RCAL_CALIB_CALIBRATE_H
#define RCAL_CALIB_CALIBRATE_H

#include "calib/models.h"
#include "data/calibration_file.h"
#include "diag/compare.h"
#include "model/numeric/status.h"
#include "sampler/sample.h"

RCAL_BEGIN_C

enum { RCAL_MAX_FITS = 16 };

typedef struct {
    /* With none named: offset, scale, nlos and whatever the forward search finds. */
    rcal_range_model models[RCAL_MAX_FITS];
    size_t model_count;
    rcal_priors priors;
    rcal_sample_options sampler; /* a target acceptance of 0 picks one for each model */
    double tag_height;           /* m */
    bool may_lengthen;           /* repeats, three times as long, a fit that narrowly fails to converge */
    bool independent;            /* takes residuals as independent, whatever they show */
    /* May be null. Called from any thread; a share of 1 ends a stage. */
    void (*progress)(const char *stage, double share);
} rcal_calibrate_options;

/* It points into itself and borrows the runs. */
typedef struct {
    rcal_calibrate_options options;
    rcal_range_fit fits[RCAL_MAX_FITS];
    rcal_comparison comparison[RCAL_MAX_FITS]; /* by PSIS-LOO */
    size_t fit_count, best, chosen;
    size_t found;                   /* the search's result, or RCAL_MAX_FITS */
    char reason[RCAL_MESSAGE_SIZE]; /* for the choice, in a sentence */
    bool has_odometry;
    rcal_diagnosis odometry_diagnosis;
    rcal_calibration_file file;
    rcal_notes notes;                       /* what was found, what could not be seen, and warnings */
    struct rcal_calibrate_details *details; /* the library's own */
} rcal_calibrate_result;

rcal_calibrate_options rcal_calibrate_defaults(void);

/* The runs are taken as they are, without screening. `earlier` may be null, or the notes from reading them.
 * A chosen model that did not converge is a result, not a failure. */
rcal_status rcal_calibrate(const rcal_run *runs, size_t run_count, const rcal_calibrate_options *options,
                           const rcal_notes *earlier, rcal_calibrate_result **result, rcal_error *error);
void rcal_calibrate_result_free(rcal_calibrate_result *result);

RCAL_END_C

#endif
