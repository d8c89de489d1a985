/* When a series last changed. Each call narrows a series to its rows from then on, by moving its `first`. */
#pragma once

#include "calib/check/expectation.h"

/* Every series, by any lasting rise in the size of its errors. `pit` has a value for each row. */
rcal_status rcal_date_by_rises(rcal_expectation *e, const double *pit, rcal_error *error);

/* By the first of the run's shifts that bears on it, unless it has a date; or with `latest` by the last. */
void rcal_date_by_shifts(const rcal_expectation *e, rcal_expected_series *series, const rcal_run *run,
                         bool latest);

/* The radios as a series' latest rows show them. */
typedef struct {
    const rcal_adjustments *adjustments;
    double level;  /* m; what those leave */
    double spread; /* in the noise's own */
} rcal_found_state;

/* The row from which the series prefers that state to the calibration, whose `residual` is given for each
 * row. It is `otherwise` unless the rows before are decisive, when `inflation` of them are worth one. */
size_t rcal_first_row_of(rcal_expectation *e, const rcal_expected_series *series,
                         const rcal_found_state *state, const double *residual, double inflation,
                         size_t otherwise);

/* On the log's clock; NaN for a series that was so from the start. */
static inline double rcal_series_since(const rcal_expectation *e, const rcal_expected_series *series) {
    return series->first > series->group->begin ? e->rows->column[RCAL_COLUMN_TIME][series->first] : NAN;
}
