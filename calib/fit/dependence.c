#include "calib/fit/dependence.h"

#include "model/numeric/order.h"
#include "model/numeric/vector.h"

#include <math.h>
#include <stdlib.h>

enum { USUAL_BLOCKS = 64, LONGEST_LAG = 4000, SAMPLES = 4096 };

/* Intervals are then 14% too narrow. */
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

/* The variance of block sums over what independence gives. It sees errors that beacons share at one time,
 * and slow wander under much noise. Returns 1 unless the excess is far beyond chance; placements are expected
 * to share errors, so they need less. */
static double block_inflation(const rcal_observations *rows, const rcal_range_blocks *blocks, const double *z,
                              double squares) {
    double sums[RCAL_MAX_BLOCKS];
    rcal_range_blocks_sum(blocks, rows, z, sums);
    const double ratio = rcal_dot(blocks->count, sums, sums) / squares;
    return ratio > 1 + (blocks->by_link ? 1.5 : 5) * sqrt(2 / (double)blocks->count) ? ratio : 1;
}

static double usual_period(const rcal_observations *rows) {
    const double *time = rows->column[RCAL_COLUMN_TIME];
    double steps[SAMPLES];
    size_t count = 0;
    for (size_t i = 1; i < rows->count && count < SAMPLES; i += rows->count / SAMPLES + 1)
        if (time[i] > time[i - 1])
            steps[count++] = time[i] - time[i - 1];
    return rows->is_static ? NAN : rcal_median(steps, count);
}

/* The decay that has the measured lag-1 correlation and the measured sum. */
static rcal_correlation match_decay(const rcal_dependence *d, double own_inflation) {
    const double first = d->autocorrelation[1], sum = 0.5 * (own_inflation - 1);
    if (own_inflation <= 1)
        return (rcal_correlation){0, 0};
    const double decay = fmax(first, 1 - first / sum);
    /* Placements cannot show how fast the error changes on a moving robot; a second is assumed. */
    return (rcal_correlation){fmin(first / decay, 0.995),
                              isnan(d->period) ? 1 : -d->period / log(fmin(decay, 0.9999))};
}

static rcal_status judge(const rcal_observations *rows, const double *z, rcal_dependence *d,
                         rcal_error *error) {
    const size_t usual = rows->count / 4 < USUAL_BLOCKS ? rows->count / 4 + 1 : USUAL_BLOCKS;
    const rcal_status status = rcal_range_blocks_lay(rows, usual, &d->blocks, error);
    const double squares = lagged_product(rows, z, 0);
    if (status != RCAL_OK || squares <= 0)
        return status;
    const double own = integrate_autocorrelation(rows, z, squares, d->autocorrelation);
    const double between = block_inflation(rows, &d->blocks, z, squares);
    const double inflation = d->blocks.by_link
                                 ? fmax(between, fmin(own, (double)rows->count / (double)d->blocks.count))
                                 : fmax(own, between);
    d->correlated = inflation > inflation_that_matters;
    if (!d->correlated)
        return RCAL_OK;
    d->inflation = inflation;
    d->correlation = match_decay(d, own);
    /* Blocks of five correlation times lose about a tenth of the variance at their edges. */
    const double per_group = (double)rows->count / (double)rows->group_count * (double)rows->source.run_count;
    const size_t wanted = (size_t)fmax(RCAL_FEWEST_BLOCKS, per_group / (5 * own));
    if (wanted >= usual || d->blocks.by_link)
        return RCAL_OK;
    rcal_range_blocks_free(&d->blocks);
    d->edge_loss = fmin(0.5, 0.5 * own * (double)wanted / per_group);
    return rcal_range_blocks_lay(rows, wanted, &d->blocks, error);
}

rcal_status rcal_dependence_find(const rcal_range_state *state, rcal_dependence *dependence,
                                 rcal_error *error) {
    *dependence = (rcal_dependence){.inflation = 1, .period = usual_period(state->rows)};
    double *z = malloc(state->rows->count * sizeof *z);
    if (!z)
        return RCAL_OUT_OF_MEMORY(error);
    dependence->robust_sd = standardise(state, z);
    const rcal_status status = judge(state->rows, z, dependence, error);
    free(z);
    return status;
}

void rcal_dependence_free(rcal_dependence *dependence) {
    if (dependence)
        rcal_range_blocks_free(&dependence->blocks);
}

void rcal_dependence_ignore(rcal_dependence *dependence) {
    dependence->correlated = false;
    dependence->inflation = 1;
    dependence->correlation = (rcal_correlation){0, 0};
}
