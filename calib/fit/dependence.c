#include "calib/fit/dependence.h"

#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/numeric/vector.h"

#include <math.h>

enum { LONGEST_LAG = 4000, SAMPLES = 4096, PERIODS = 64, VISITS = 2048 };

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

/* The autocorrelations are summed until they sink into their own sampling error. A radio that uses one stamp
 * in two readings lowers the first alone, so its mean with the second may stand in for it (Geyer 1992). */
static void integrate_autocorrelation(const rcal_observations *rows, const double *z, double squares,
                                      rcal_dependence *dependence) {
    double *shown = dependence->autocorrelation;
    for (size_t lag = 0; lag <= RCAL_SHOWN_LAGS; lag++)
        shown[lag] = lagged_product(rows, z, lag) / squares;
    dependence->nearest = fmax(shown[1], (shown[1] + shown[2]) / 2);
    double inflation = 1, variance = 1 / (double)rows->count; /* Bartlett's, of the next autocorrelation */
    for (size_t lag = 1; lag <= LONGEST_LAG; lag++) {
        const double rho = lag <= RCAL_SHOWN_LAGS ? shown[lag] : lagged_product(rows, z, lag) / squares;
        if (!(lag == 1 ? dependence->nearest > 3 * sqrt(variance) : rho > 0.5 * sqrt(variance)))
            break;
        inflation += 2 * rho;
        variance += 2 * rho * rho / (double)rows->count;
    }
    dependence->inflation = fmax(inflation, 1);
}

/* The sum and the number of the residuals that a series met within `reach` of row i's place, on other visits.
 */
RCAL_KERNEL static double sum_of_other_visits(const rcal_observations *rows, const rcal_group *group,
                                              const double *z, size_t i, double reach, double *count) {
    const double *x = rows->column[RCAL_COLUMN_POSITION], *y = rows->column[RCAL_COLUMN_POSITION + 1],
                 *height = rows->column[RCAL_COLUMN_POSITION + 2], *travel = rows->column[RCAL_COLUMN_TRAVEL];
    double sum = 0, met = 0;
#pragma omp simd reduction(+ : sum, met)
    for (size_t j = group->begin; j < group->end; j++) {
        const double dx = x[j] - x[i], dy = y[j] - y[i], dz = height[j] - height[i];
        const double near = dx * dx + dy * dy + dz * dz < reach * reach ? 1 : 0,
                     counts = fabs(travel[j] - travel[i]) > 2 * reach ? near : 0;
        sum += counts * z[j];
        met += counts;
    }
    *count = met;
    return sum;
}

/* Multipath is fixed in space, so it returns on every lap. The covariances between visits to a place are
 * summed (Conley 1999), within twice the length that errors last, and compared with their sum along one pass.
 */
static double count_repeats(const rcal_observations *rows, const double *z, double squares,
                            const rcal_dependence *dependence) {
    const double reach = rows->usual_travel * (dependence->inflation - 1) / dependence->nearest;
    const size_t stride = 1 + rows->count / VISITS;
    double products = 0, pairs = 0, anchors = 0;
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++)
        for (size_t i = group->begin + stride / 2; i < group->end; i += stride) {
            double count;
            products += z[i] * sum_of_other_visits(rows, group, z, i, reach, &count);
            pairs += count;
            anchors++;
        }
    const double returns = products / anchors * (double)rows->count / squares,
                 sd = dependence->inflation * sqrt(2 * pairs / anchors / (double)rows->count);
    return returns > 3 * sd ? returns / dependence->inflation : 0;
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
        integrate_autocorrelation(state->rows, z, squares, dependence);
    dependence->correlated = dependence->inflation > inflation_that_matters;
    if (!dependence->correlated || state->rows->is_static)
        return RCAL_OK;
    find_shared(state->rows, z, dependence);
    dependence->repeats = count_repeats(state->rows, z, squares, dependence);
    return RCAL_OK;
}
