/* The step is where the CUSUM of clipped values peaks. Its error comes from batch means, and the p value
 * allows for the search by the approximation of Miller and Siegmund (1982). */
#include "calib/check/onset.h"

#include "model/numeric/order.h"
#include "model/numeric/vector.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

#include <string.h>

enum { LEAST_VALUES = 40, BATCHES = 32, LEAST_BATCH = 2 };

/* No step is sought within this share of either end. */
static const double margin = 0.05;

static size_t batch_count(size_t count) {
    return count / LEAST_BATCH < BATCHES ? count / LEAST_BATCH : BATCHES;
}

double rcal_long_run_variance(const double *centred, size_t count) {
    const size_t batches = batch_count(count);
    double squares = 0, products = 0, previous = 0, plain = 0;
    for (size_t b = 0, i = 0; b < batches; b++) {
        double sum = 0;
        for (; i < (b + 1) * count / batches; i++) {
            sum += centred[i];
            plain += centred[i] * centred[i];
        }
        squares += sum * sum;
        products += sum * previous;
        previous = sum;
    }
    if (squares == 0)
        return 0;
    /* What outlasts a batch is taken to fade as an AR(1) process does. */
    const double rho = fmin(fmax(products / squares, 0), 0.9);
    return fmax(squares * (1 + rho) / (1 - rho), plain) / (double)count;
}

/* Subtracts the median and clips at 3 robust sd, or failing that at the bulk's edge. Returns the median. */
static double centre_and_clip(const double *value, size_t count, double *clipped) {
    double median;
    memcpy(clipped, value, count * sizeof *clipped);
    double limit = 3 * rcal_robust_sd(clipped, count, &median);
    if (limit == 0)
        limit = rcal_quantile(clipped, count, 1 - margin / 2);
    for (size_t i = 0; i < count; i++) {
        const double off = value[i] - median;
        clipped[i] = off > limit ? limit : (off < -limit ? -limit : off);
    }
    return median;
}

static size_t likeliest_split(const double *value, size_t count) {
    const double n = (double)count, mean = rcal_sum(count, value) / n;
    const size_t least = (size_t)fmax(margin * n, 5);
    size_t best = count / 2;
    double sum = 0, highest = 0;
    for (size_t i = 1; i + least <= count; i++) {
        sum += value[i - 1] - mean;
        const double score = sum * sum / ((double)i * (n - (double)i));
        if (i >= least && score > highest) {
            highest = score;
            best = i;
        }
    }
    return best;
}

/* Each side is clipped about its own level, so that a large step is not taken for outliers. */
static double level_of(const double *value, size_t count, double *residual) {
    const double median = centre_and_clip(value, count, residual);
    const double mean = rcal_sum(count, residual) / (double)count;
    for (size_t i = 0; i < count; i++)
        residual[i] -= mean;
    return median + mean;
}

static double p_value_of(double z, size_t count) {
    if (!(z > 2))
        return 1;
    const double tail = gsl_cdf_tdist_Q(fmin(z, 1e6), (double)batch_count(count) - 2);
    return fmin(1, 2 * log((1 - margin) / margin) * fmin(z * z, 100) * tail);
}

rcal_onset rcal_onset_find(const double *value, size_t count, double *work) {
    if (count < LEAST_VALUES)
        return (rcal_onset){.p_value = 1};
    centre_and_clip(value, count, work);
    const size_t split = likeliest_split(work, count);
    const double size = level_of(value + split, count - split, work + split) - level_of(value, split, work);
    const double sd =
        sqrt(rcal_long_run_variance(work, count) * (1 / (double)split + 1 / (double)(count - split)));
    return (rcal_onset){split, size, sd, p_value_of(fabs(size) / sd, count)};
}
