#include "calib/fit/dependence.h"

#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/numeric/vector.h"

#include <math.h>

enum { LONGEST_LAG = 4000, SAMPLES = 4096, PERIODS = 64 };

static const double inflation_that_matters = 1.3;

/* Residuals in robust sds, clipped so that no burst of outliers decides, and centred in each group. */
static double standardise(const rcal_range_state *state, double *z) {
    const rcal_observations *rows = state->rows;
    rcal_range_evaluate(state, 0, rows->count, &(rcal_range_pointwise){.residual = z});
    double sample[SAMPLES], centre;
    const size_t samples = rows->count < SAMPLES ? rows->count : SAMPLES;
    for (size_t k = 0; k < samples; k++)
        sample[k] = z[k * rows->count / samples];
    const double sd = fmax(rcal_robust_sd(sample, samples, &centre), 1e-9);
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        for (size_t i = group->begin; i < group->end; i++) {
            const double score = (z[i] - centre) / sd;
            z[i] = fabs(score) < 3 ? score : copysign(3, score);
        }
        const double mean =
            rcal_sum(group->end - group->begin, z + group->begin) / (double)(group->end - group->begin);
        for (size_t i = group->begin; i < group->end; i++)
            z[i] -= mean;
    }
    return sd;
}

RCAL_KERNEL static double lagged_product(const rcal_observations *rows, const double *z, size_t lag) {
    double sum = 0;
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++)
        if (group->begin + lag < group->end)
            sum += rcal_dot(group->end - group->begin - lag, z + group->begin, z + group->begin + lag);
    return sum;
}

/* The autocorrelations are summed until they sink into their own sampling error. */
static double integrate_autocorrelation(const rcal_observations *rows, const double *z, double squares,
                                        double *shown) {
    double inflation = 1, variance = 1 / (double)rows->count; /* Bartlett's, of the next autocorrelation */
    bool summing = true;
    shown[0] = 1;
    for (size_t lag = 1; lag <= LONGEST_LAG && (summing || lag <= RCAL_SHOWN_LAGS); lag++) {
        const double rho = lagged_product(rows, z, lag) / squares;
        if (lag <= RCAL_SHOWN_LAGS)
            shown[lag] = rho;
        summing = summing && rho > (lag == 1 ? 3 : 0.5) * sqrt(variance);
        inflation += summing ? 2 * rho : 0;
        variance += 2 * rho * rho / (double)rows->count;
    }
    return inflation;
}

double rcal_rows_of_a_stop(const rcal_observations *rows) {
    const double *travel = rows->column[RCAL_COLUMN_TRAVEL], *time = rows->column[RCAL_COLUMN_TIME],
                 creeping = 10 * RCAL_STANDING_SPEED;
    if (rows->is_static || rows->usual_travel >= creeping * rows->usual_period)
        return 1;
    double pairs = 0;
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++)
        for (size_t i = group->begin + 1, first = group->begin; i < group->end; i++) {
            first = travel[i] - travel[i - 1] < creeping * (time[i] - time[i - 1]) ? first : i;
            pairs += (double)(i - first);
        }
    return 1 + 2 * pairs / (double)rows->count;
}

/* The covariance of two series' mean residuals over the same period of a run, if it is two standard errors
 * from zero. */
static void find_shared(const rcal_observations *rows, const double *z, rcal_dependence *dependence) {
    const double *time = rows->column[RCAL_COLUMN_TIME];
    double total = 0, whole = 0, squares = 0, periods = 0;
    for (const rcal_group *group = rows->groups, *end = group + rows->group_count; group < end;) {
        const size_t run = group->run;
        const double start = rows->source.runs[run].ranges[0].time, span = group->last_time - start + 1e-9;
        double sum[PERIODS] = {0}, own[PERIODS] = {0}, series[PERIODS] = {0};
        for (; group < end && group->run == run; group++) {
            double mean[PERIODS] = {0}, count[PERIODS] = {0};
            for (size_t i = group->begin; rcal_is_distance(group->kind) && i < group->end; i++) {
                const size_t period = (size_t)fmax(0, fmin(PERIODS - 1, PERIODS * (time[i] - start) / span));
                mean[period] += z[i];
                count[period]++;
            }
            for (size_t k = 0; k < PERIODS; k++) {
                mean[k] /= fmax(count[k], 1);
                sum[k] += mean[k];
                own[k] += mean[k] * mean[k];
                series[k] += count[k] > 0;
            }
        }
        for (size_t k = 0; k < PERIODS; k++) {
            const double covariance =
                series[k] > 1 ? (sum[k] * sum[k] - own[k]) / (series[k] * (series[k] - 1)) : 0;
            total += covariance;
            whole += series[k] > 1 ? own[k] / series[k] : 0;
            squares += covariance * covariance;
            periods += series[k] > 1;
        }
    }
    if (periods == 0 || total <= 2 * sqrt(squares))
        return;
    dependence->shared_sd = dependence->robust_sd * sqrt(total / periods);
    dependence->common = total / whole;
}

rcal_status rcal_dependence_find(const rcal_range_state *state, rcal_dependence *dependence,
                                 rcal_error *error) {
    *dependence = (rcal_dependence){.inflation = 1};
    RCAL_SCRATCH(double, z, state->rows->count, error);
    dependence->robust_sd = standardise(state, z);
    const double squares = lagged_product(state->rows, z, 0);
    dependence->clipped_sd = dependence->robust_sd * sqrt(squares / (double)state->rows->count);
    if (squares > 0)
        dependence->inflation =
            integrate_autocorrelation(state->rows, z, squares, dependence->autocorrelation);
    dependence->correlated = dependence->inflation > inflation_that_matters;
    if (dependence->correlated && !state->rows->is_static)
        find_shared(state->rows, z, dependence);
    return RCAL_OK;
}
