/* The few changes of parameters that explain how a run departs from a calibration. */
#pragma once

#include "calib/check/expectation.h"

/* At most so many rows of a series are looked at. */
enum { RCAL_SERIES_ROWS = 1024 };

/* The latest state of a series, under some adjustments. */
typedef struct {
    size_t count;
    double residual[RCAL_SERIES_ROWS], distance[RCAL_SERIES_ROWS];
    double median, spread; /* of the residuals; the spread is a robust sd */
} rcal_series_errors;

/* `slopes` may be null. */
void rcal_series_errors_of(rcal_expectation *expectation, const rcal_expected_series *series,
                           const rcal_adjustments *adjustments, rcal_series_errors *errors,
                           double (*slopes)[RCAL_MOST_ADJUSTMENTS]);

typedef struct {
    rcal_adjustments chosen; /* fitted together; the parameters of one cause are neighbours */
    rcal_adjustments others; /* what each cause that is no beacon's would be, if it were added */
} rcal_causes;

/* Each series keeps an offset of its own, so a cause must show in the shape of the errors. It also sets each
 * series' stride and inflation. */
rcal_status rcal_causes_find(rcal_expectation *expectation, rcal_causes *causes, rcal_error *error);

/* How many adjustments from `first` on belong to its cause. */
size_t rcal_cause_size(const rcal_adjustments *adjustments, size_t first);
