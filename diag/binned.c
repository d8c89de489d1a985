#include "diag/binned.h"

#include "model/numeric/order.h"
#include "model/numeric/scratch.h"

#include <gsl/gsl_cdf.h>
#include <math.h>
#include <string.h>

#define WANTED_BINS 12.0
#define IGNORED_TAIL 0.005 /* a few stray values must not stretch the bins */

/* The nearest of 1, 2, 5, 10, 20 and so on, by ratio. */
static double round_width(double width) {
    const double decade = pow(10, floor(log10(width))), leading = width / decade;
    if (leading < sqrt(1.0 * 2))
        return decade;
    if (leading < sqrt(2.0 * 5))
        return 2 * decade;
    return leading < sqrt(5.0 * 10) ? 5 * decade : 10 * decade;
}

/* Lays RCAL_MAX_BINS empty bins, centred on the bulk of the values. */
static void lay_edges(double *x, size_t count, rcal_bins *bins) {
    const double low = rcal_quantile(x, count, IGNORED_TAIL),
                 high = rcal_quantile(x, count, 1 - IGNORED_TAIL);
    /* A short log gets fewer bins, so that most of them reach the minimum. */
    const double wanted = fmax(1, fmin(WANTED_BINS, (double)count / (2 * RCAL_BIN_MINIMUM)));
    const double size = fmax(fabs(low), fabs(high));
    /* Values that differ by rounding alone, as from a robot that stands still, share a bin. */
    bins->width = high - low > 1e-9 * size ? round_width((high - low) / wanted) : round_width(fmax(size, 1));
    const double first = floor((low / 2 + high / 2) / bins->width) - RCAL_MAX_BINS / 2.0;
    bins->count = RCAL_MAX_BINS;
    for (int i = 0; i < RCAL_MAX_BINS; i++)
        bins->bin[i] = (rcal_bin){.from = (first + i) * bins->width, .to = (first + i + 1) * bins->width};
}

static void keep_full_bins(rcal_bins *bins) {
    bins->count = 0;
    for (size_t i = 0; i < RCAL_MAX_BINS; i++) {
        rcal_bin bin = bins->bin[i];
        if (bin.count < RCAL_BIN_MINIMUM)
            continue;
        bin.mean_y /= (double)bin.count;
        bins->bin[bins->count++] = bin;
    }
}

rcal_status rcal_bins_lay(const double *x, const double *y, size_t count, rcal_bins *bins,
                          rcal_error *error) {
    *bins = (rcal_bins){.width = NAN};
    for (size_t i = 0; i < count; i++)
        if (!isfinite(x[i]) || !isfinite(y[i]))
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "observation %zu is not finite", i + 1);
    if (count == 0)
        return RCAL_OK;
    RCAL_SCRATCH(double, copy, count, error);
    lay_edges(memcpy(copy, x, count * sizeof *copy), count, bins);
    for (size_t i = 0; i < count; i++) {
        const int index = rcal_bins_find(bins, x[i]);
        if (index < 0)
            continue;
        bins->bin[index].count++;
        bins->bin[index].mean_y += y[i];
    }
    keep_full_bins(bins);
    return RCAL_OK;
}

int rcal_bins_find(const rcal_bins *bins, double x) {
    size_t low = 0, high = bins->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (x < bins->bin[middle].to)
            high = middle;
        else
            low = middle + 1;
    }
    return low < bins->count && x >= bins->bin[low].from ? (int)low : -1;
}

/* `means` is [bin][replicate]. */
static void judge_bins(double *means, size_t replicates, rcal_binned_check *check) {
    const double tail = (1 - RCAL_BINNED_BAND) / 2;
    for (size_t bin = 0; bin < check->bins.count; bin++, means += replicates) {
        const double observed = check->bins.bin[bin].mean_y;
        check->low[bin] = rcal_quantile(means, replicates, tail);
        check->median[bin] = rcal_median(means, replicates);
        check->high[bin] = rcal_quantile(means, replicates, 1 - tail);
        check->is_outside[bin] = observed < check->low[bin] || observed > check->high[bin];
        check->outside += check->is_outside[bin];
    }
    if (check->outside > 0)
        check->p_value =
            gsl_cdf_binomial_Q((unsigned)check->outside - 1, 2 * tail, (unsigned)check->bins.count);
}

rcal_status rcal_binned_check_run(const rcal_bins *bins, const rcal_replicates *replicates,
                                  rcal_binned_check *check, rcal_error *error) {
    *check = (rcal_binned_check){.bins = *bins, .p_value = 1};
    const size_t count = replicates->count;
    if (count == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the binned check needs replicates");
    if (bins->count == 0)
        return RCAL_OK;
    RCAL_SCRATCH(double, means, count * bins->count, error);
    bool defined = true;
#pragma omp parallel for schedule(dynamic, 16) reduction(&& : defined)
    for (size_t replicate = 0; replicate < count; replicate++) {
        double row[RCAL_MAX_BINS] = {0};
        replicates->fill(replicates->context, replicate, row);
        for (size_t bin = 0; bin < bins->count; bin++) {
            means[bin * count + replicate] = row[bin];
            defined = defined && !isnan(row[bin]);
        }
    }
    if (defined)
        judge_bins(means, count, check);
    return defined ? RCAL_OK : RCAL_FAIL(error, RCAL_NUMERIC_FAILURE, "a replicated mean is not a number");
}
