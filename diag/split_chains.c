/* Vehtari et al. (2021), with Geyer's (1992) initial monotone sequence. Unlike R's posterior package and
 * ArviZ, only a series whose values are all equal counts as constant, whatever its scale. */
#include "diag/split_chains.h"

#include "model/numeric/vector.h"

#include <gsl/gsl_fft_halfcomplex.h>
#include <gsl/gsl_fft_real.h>
#include <math.h>
#include <stdlib.h>

/* Well-mixed chains stop after a few lags, each one dot product. An FFT costs about this many of them. */
enum { DIRECT_LAGS = 200 };

struct rcal_split_chains {
    size_t length;
    size_t halves, n;       /* half chains, and the draws in each */
    size_t padded;          /* a power of two, at least 2 n */
    double within, overall; /* the variances W and V */
    double *centred;        /* [half][draw] */
    double *means, *transform, *lag_sums;
    double storage[];
};

rcal_split_chains *rcal_split_chains_create(size_t chains, size_t length) {
    const size_t halves = 2 * chains, n = length / 2;
    size_t padded = 2;
    while (padded < 2 * n)
        padded *= 2;
    rcal_split_chains *split = malloc(sizeof *split + (halves * (n + 1) + 2 * padded) * sizeof(double));
    if (!split)
        return NULL;
    *split = (rcal_split_chains){.length = length, .halves = halves, .n = n, .padded = padded};
    split->centred = split->storage;
    split->means = split->centred + halves * n;
    split->transform = split->means + halves;
    split->lag_sums = split->transform + padded;
    return split;
}

void rcal_split_chains_free(rcal_split_chains *split) {
    free(split);
}

/* Returns the mean. Summing differences from the first draw centres a stuck chain to exactly zero. */
RCAL_KERNEL static double centre(const double *values, size_t count, double *centred) {
    const double first = values[0];
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += values[i] - first;
    const double shift = sum / (double)count;
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        centred[i] = (values[i] - first) - shift;
    return first + shift;
}

RCAL_KERNEL static double direct_lag_sum(const rcal_split_chains *split, size_t lag) {
    double sum = 0;
    for (size_t half = 0; half < split->halves; half++) {
        const double *values = split->centred + half * split->n;
        sum += rcal_dot(split->n - lag, values, values + lag);
    }
    return sum;
}

void rcal_split_chains_set(rcal_split_chains *split, const double *series) {
    split->within = split->overall = NAN;
    if (split->n < 2)
        return;
    for (size_t half = 0; half < split->halves; half++) {
        const double *start = series + (half / 2) * split->length + (half % 2) * (split->length - split->n);
        split->means[half] = centre(start, split->n, split->centred + half * split->n);
    }
    centre(split->means, split->halves, split->means);
    const double halves = (double)split->halves, n = (double)split->n;
    double between = 0;
    for (size_t half = 0; half < split->halves; half++)
        between += split->means[half] * split->means[half] / (halves - 1);
    split->within = direct_lag_sum(split, 0) / (halves * (n - 1));
    split->overall = split->within * (n - 1) / n + between;
}

double rcal_split_chains_r_hat(const rcal_split_chains *split) {
    return split->overall > 0 ? sqrt(split->overall / split->within) : NAN;
}

/* Power spectra add, so one inverse transform serves all the halves. GSL fails only on a length that is
 * not a power of two. */
static void transform_lag_sums(rcal_split_chains *split) {
    const size_t padded = split->padded;
    double *spectrum = split->transform, *power = split->lag_sums;
    memset(power, 0, padded * sizeof *power);
    for (size_t half = 0; half < split->halves; half++) {
        memcpy(spectrum, split->centred + half * split->n, split->n * sizeof *spectrum);
        memset(spectrum + split->n, 0, (padded - split->n) * sizeof *spectrum);
        gsl_fft_real_radix2_transform(spectrum, 1, padded);
        for (size_t i = 0; i < padded; i++)
            power[i <= padded / 2 ? i : padded - i] += spectrum[i] * spectrum[i];
    }
    gsl_fft_halfcomplex_radix2_inverse(power, 1, padded);
}

/* Must be called with each lag in turn. */
static double next_correlation(rcal_split_chains *split, size_t lag) {
    if (lag == DIRECT_LAGS)
        transform_lag_sums(split);
    const double sum = lag < DIRECT_LAGS ? direct_lag_sum(split, lag) : split->lag_sums[lag];
    return 1 - (split->within - sum / (double)(split->halves * split->n)) / split->overall;
}

static double correlation_time(rcal_split_chains *split) {
    double even = 1, pair = even + next_correlation(split, 1), least_pair = pair, sum = 0;
    size_t lag = 0;
    while (lag + 5 < split->n && pair > 0) {
        least_pair = fmin(least_pair, pair);
        sum += least_pair;
        lag += 2;
        even = next_correlation(split, lag);
        pair = even + next_correlation(split, lag + 1);
    }
    if (lag == 0)
        return 2; /* no pair to sum: the cautious figure that R gives */
    return 2 * sum - 1 + (even > 0 || pair >= 0 ? even : 0);
}

double rcal_split_chains_ess(rcal_split_chains *split) {
    if (split->n < 3 || !(split->overall > 0))
        return NAN;
    const double draws = (double)(split->halves * split->n);
    return draws / fmax(correlation_time(split), 1 / log10(draws));
}
