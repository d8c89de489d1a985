/* Widens a posterior that took correlated residuals for independent ones. */
#include "calib/fit/dependence.h"
#include "model/numeric/vector.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>

/* Few blocks understate the scatter, since the fit has used up some of them, and measure it poorly, which
 * calls for Student's quantile at the 89% level in place of the normal one. */
static double small_sample_factor(const rcal_dependence *dependence, const rcal_range_posterior *posterior) {
    const rcal_range_blocks *blocks = &dependence->blocks;
    const rcal_observations *rows = posterior->rows;
    size_t cells = 0; /* the pairs of a block and a group that hold rows */
    for (size_t k = 0; k < rows->group_count * (blocks->count + 1); k++)
        cells += k % (blocks->count + 1) > 0 && blocks->edges[k] > blocks->edges[k - 1];
    const double count = (double)blocks->count;
    const double used = (double)posterior->first_offset + (double)rows->group_count * count / (double)cells;
    const double freedom = fmax(1, count - used);
    const double quantile = gsl_cdf_tdist_Pinv(0.945, freedom) / gsl_cdf_ugaussian_Pinv(0.945);
    return count / freedom * quantile * quantile / (1 - dependence->edge_loss);
}

/* Solves J Sigma u = lambda u, with J the scores' scatter and Sigma the Laplace covariance. Row k of
 * `directions` gets u_k, scaled so that u' Sigma u = 1; lambda is then the factor that the variance lacks. */
static rcal_status find_directions(const rcal_dependence *dependence, const rcal_range_estimate *estimate,
                                   double *directions, double *ratios, double *scratch, rcal_error *error) {
    const size_t n = estimate->mode.dimension;
    const double factor = small_sample_factor(dependence, &estimate->posterior);
    for (size_t b = 0; b < dependence->blocks.count; b++) {
        rcal_range_block_score(estimate, &dependence->blocks, b, ratios);
        for (size_t i = 0; i < n; i++)
            for (size_t j = 0; j < n; j++)
                directions[i * n + j] += factor * ratios[i] * ratios[j];
    }
    memcpy(scratch, estimate->mode.covariance, n * n * sizeof *scratch);
    const lapack_int side = (lapack_int)n;
    if (LAPACKE_dsygv(LAPACK_COL_MAJOR, 2, 'V', 'L', side, directions, side, scratch, side, ratios) != 0)
        return RCAL_FAIL(error, RCAL_NUMERIC_FAILURE, "the scatter between blocks has no eigenvectors");
    return RCAL_OK;
}

/* Moves every draw along Sigma u by `stretch` times its own extent in that direction. */
static void stretch_draws(rcal_draws *coordinates, const rcal_mode *mode, const double *u, double stretch,
                          double *extent) {
    const size_t n = mode->dimension, count = coordinates->chains * coordinates->length;
    memset(extent, 0, count * sizeof *extent);
    for (size_t k = 0; k < n; k++) {
        const double *column = rcal_draws_column(coordinates, k),
                     mean = rcal_sum(count, column) / (double)count;
        for (size_t s = 0; s < count; s++)
            extent[s] += u[k] * (column[s] - mean);
    }
    for (size_t k = 0; k < n; k++) {
        double *column = rcal_draws_column(coordinates, k);
        const double step = stretch * rcal_dot(n, mode->covariance + k * n, u);
        for (size_t s = 0; s < count; s++)
            column[s] += step * extent[s];
    }
}

/* The variance of one coordinate by the scatter between blocks and its prior, with no floor. */
static double sandwich_variance(const rcal_range_estimate *estimate, const double *directions,
                                const double *ratios, size_t k) {
    const size_t n = estimate->mode.dimension;
    const double *covariance = estimate->mode.covariance + k * n;
    double variance = pow(covariance[k] / estimate->posterior.parameters[k].prior.b, 2);
    for (size_t m = 0; m < n; m++)
        variance += ratios[m] * pow(rcal_dot(n, covariance, directions + m * n), 2);
    return variance;
}

/* Brings coordinate k down to this variance. The others follow by their regression on it. */
static void narrow_draws(rcal_draws *coordinates, size_t dimension, size_t k, double variance,
                         double *extent) {
    const size_t count = coordinates->chains * coordinates->length;
    const double *own = rcal_draws_column(coordinates, k), mean = gsl_stats_mean(own, 1, count);
    for (size_t s = 0; s < count; s++)
        extent[s] = own[s] - mean;
    const double squares = rcal_dot(count, extent, extent), wanted = variance * (double)count;
    for (size_t m = 0; m < dimension && wanted < squares; m++) {
        double *column = rcal_draws_column(coordinates, m);
        const double step = (sqrt(wanted / squares) - 1) * rcal_dot(count, extent, column) / squares;
        for (size_t s = 0; s < count; s++)
            column[s] += step * extent[s];
    }
}

rcal_status rcal_dependence_widen(const rcal_dependence *dependence, const rcal_range_estimate *estimate,
                                  rcal_draws *coordinates, rcal_error *error) {
    const size_t n = estimate->mode.dimension, count = coordinates->chains * coordinates->length;
    double *directions = calloc(2 * n * n + n + count, sizeof *directions);
    if (!directions)
        return RCAL_OUT_OF_MEMORY(error);
    double *ratios = directions + n * n, *scratch = ratios + n;
    const rcal_status status = find_directions(dependence, estimate, directions, ratios, scratch, error);
    for (size_t k = 0; status == RCAL_OK && k < n; k++)
        if (ratios[k] > 1)
            stretch_draws(coordinates, &estimate->mode, directions + k * n, sqrt(ratios[k]) - 1, scratch);
    /* An error that all beacons share at one time cancels in the scale, since the robot nears some as it
     * leaves others. Every block informs the scale, so their scatter is believed even where it is small. */
    const bool cancels = !dependence->blocks.by_link && dependence->blocks.count >= RCAL_FEWEST_BLOCKS &&
                         estimate->posterior.parameters[0].slot == RCAL_SLOT_KAPPA;
    if (status == RCAL_OK && cancels)
        narrow_draws(coordinates, n, 0, sandwich_variance(estimate, directions, ratios, 0), scratch);
    free(directions);
    return status;
}
