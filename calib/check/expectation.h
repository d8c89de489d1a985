/* What a calibration expects of a run's rows, as it stands or with some parameters changed. */
#pragma once

#include "calib/fit/observations.h"
#include "model/sensor/site.h"
#include "model/truth/truth.h"

/* One parameter of the table, of one beacon or tag where it repeats, and what is added to it. */
typedef struct {
    rcal_parameter_id id;
    size_t owner;
    double value, sd;
} rcal_adjustment;

enum { RCAL_MOST_ADJUSTMENTS = 32 };

typedef struct {
    rcal_adjustment items[RCAL_MOST_ADJUSTMENTS];
    size_t count;
} rcal_adjustments;

typedef struct {
    const rcal_group *group;
    rcal_paths paths;   /* a pair between two radios has the second's offset as its tag's */
    rcal_paths offsets; /* whose offsets it holds, and with which sign */
    rcal_path path[RCAL_MOST_PATHS];
    rcal_noise noise;
    double centre, spread; /* m; the noise's median and robust sd at the series' usual distance */
    double distance;       /* that one */

    size_t first, stride;        /* of the rows that show its latest state */
    size_t stepped;              /* `first` by a rise or a step alone */
    bool has_stairs;             /* later steps have moved it on */
    double spread_before_stairs; /* of its errors under the causes found until then, in the noise's own */
    double inflation;            /* of those rows' variances */
} rcal_expected_series;

typedef struct {
    const rcal_calibration *calibration;
    const rcal_observations *rows;
    rcal_expected_series *series; /* one for each group */
    rcal_pose *poses;
    rcal_truth truth;
    struct rcal_known_body *known; /* of recent rows, since each trial of a cause visits the same ones */
} rcal_expectation;

/* Borrows the calibration and the rows. */
rcal_status rcal_expectation_create(const rcal_calibration *calibration, const rcal_observations *rows,
                                    rcal_expectation *expectation, rcal_error *error);
void rcal_expectation_free(rcal_expectation *expectation);

bool rcal_adjustment_bears_on(const rcal_adjustment *adjustment, const rcal_expected_series *series);

typedef struct {
    double residual, distance;
    /* m; of the mean, by what the calibration does not know: of the radios and the survey, and also of the
     * lag and the tag's place and offset. */
    double offset_sd, sd;
} rcal_expected_row;

/* By the calibration as it stands. Rows in rising order are the quickest. */
rcal_expected_row rcal_expect_row(rcal_expectation *expectation, const rcal_expected_series *series,
                                  size_t row);

/* A series' paths under some adjustments, which it borrows. */
typedef struct {
    const rcal_expected_series *series;
    const rcal_adjustments *adjustments;
    unsigned terms[RCAL_MOST_PATHS];
    double value[RCAL_MOST_PATHS][RCAL_PATH_END];
    double sign[RCAL_MOST_PATHS][RCAL_MOST_ADJUSTMENTS]; /* 0 where an adjustment is another path's */
} rcal_adjusted_series;

rcal_adjusted_series rcal_adjust_series(const rcal_expected_series *series,
                                        const rcal_adjustments *adjustments);

/* The row has no sds. `slopes`, of the mean by each adjustment, may be null. */
rcal_expected_row rcal_expect_adjusted(rcal_expectation *expectation, const rcal_adjusted_series *adjusted,
                                       size_t row, double *slopes);
