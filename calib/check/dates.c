#include "calib/check/dates.h"

#include "calib/check/onset.h"
#include "model/numeric/scratch.h"

#include <gsl/gsl_cdf.h>
#include <string.h>

/* Errors are sized as normal scores, so a wall that the calibration knows of is no rise. */
rcal_status rcal_date_by_rises(rcal_expectation *e, const double *pit, rcal_error *error) {
    const double widest = 4, least_rise = 1; /* sds */
    RCAL_SCRATCH(double, size, 2 * e->rows->count, error);
    for (rcal_expected_series *series = e->series; series < e->series + e->rows->group_count; series++) {
        const size_t begin = series->group->begin, count = series->group->end - begin;
        for (size_t i = 0; i < count; i++)
            size[i] = fmin(fabs(gsl_cdf_ugaussian_Pinv(pit[begin + i])), widest);
        const rcal_onset onset = rcal_onset_find(size, count, size + count);
        if (onset.p_value < 1e-3 && onset.size >= least_rise)
            series->first = begin + onset.index;
    }
    return RCAL_OK;
}

void rcal_date_by_shifts(const rcal_expectation *e, rcal_expected_series *series, const rcal_run *run,
                         bool latest) {
    const rcal_observations *rows = e->rows;
    for (const rcal_shift *shift = run->shifts; shift < run->shifts + run->shift_count; shift++) {
        bool bears = shift->beacon < 0 && rcal_common_gain(series->group->kind) != 0;
        for (size_t p = 0; shift->beacon >= 0 && p < series->paths.count; p++)
            bears |= strcmp(rows->beacons[series->paths.beacon[p]].id, run->beacons[shift->beacon].id) == 0;
        bears &= latest || series->first == series->group->begin;
        while (bears && series->first + 1 < series->group->end &&
               rows->column[RCAL_COLUMN_TIME][series->first] < shift->time)
            series->first++;
    }
}

/* The change point of greatest likelihood is where the running sum of log likelihood ratios is least (Page
 * 1954). A move across the line of sight shows in no one stretch of errors, but does in this sum. */
size_t rcal_first_row_of(rcal_expectation *e, const rcal_expected_series *series,
                         const rcal_found_state *state, const double *residual, double inflation,
                         size_t otherwise) {
    enum { LEAST_ROWS = 10 };
    const double outlier = 4, decisive = 6; /* nats; no row has more say than the first */
    const rcal_adjusted_series adjusted = rcal_adjust_series(series, state->adjustments);
    const double wider = fmax(state->spread, 1);
    double sum = 0, least = -decisive * inflation;
    size_t first = otherwise;
    for (size_t row = series->group->begin; row + LEAST_ROWS < series->group->end; row++) {
        const rcal_expected_row changed = rcal_expect_adjusted(e, &adjusted, row, NULL);
        const double after = (changed.residual - series->centre - state->level) / (wider * series->spread);
        const double before = (residual[row] - series->centre) / series->spread;
        sum += fmin(before * before / 2 - log(wider), outlier) - fmin(after * after / 2, outlier);
        first = sum < least ? row + 1 : first;
        least = fmin(least, sum);
    }
    return first;
}
