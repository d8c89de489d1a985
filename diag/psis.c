/* The importance ratio of a draw is 1 / likelihood, scaled so that the largest is 1. The work is one
 * exponential a draw: the likelihood is the ratio's reciprocal, and outside the smoothed tail the product
 * of the two is a constant. */
#include "diag/psis.h"

#include "diag/pareto.h"
#include "diag/sort.h"
#include "diag/split_chains.h"
#include "model/numeric/vector.h"

#include <math.h>
#include <stdlib.h>

/* Over a wider span of log-likelihoods, ratios or their reciprocals would reach the clamp of rcal_exp. */
#define WIDEST_EXACT_SPAN 650.0

struct rcal_psis {
    size_t draws;
    double r_eff;
    double *weights, *scratch;
    rcal_indexed *candidates, *spare;
    rcal_split_chains *split;
};

typedef struct {
    double least, most;
    bool finite;
} extent;

rcal_psis *rcal_psis_create(size_t chains, size_t length, double r_eff) {
    rcal_psis *psis = malloc(sizeof *psis);
    if (!psis)
        return NULL;
    const size_t draws = chains * length;
    *psis = (rcal_psis){.draws = draws,
                        .r_eff = r_eff,
                        .weights = malloc(draws * sizeof *psis->weights),
                        .scratch = malloc(draws * sizeof *psis->scratch),
                        .candidates = malloc((draws + 1) * sizeof *psis->candidates),
                        .spare = malloc(draws * sizeof *psis->spare),
                        .split = rcal_split_chains_create(chains, length)};
    if (psis->weights && psis->scratch && psis->candidates && psis->spare && psis->split)
        return psis;
    rcal_psis_free(psis);
    return NULL;
}

void rcal_psis_free(rcal_psis *psis) {
    if (!psis)
        return;
    free(psis->weights);
    free(psis->scratch);
    free(psis->candidates);
    free(psis->spare);
    rcal_split_chains_free(psis->split);
    free(psis);
}

RCAL_KERNEL static extent find_extent(const double *values, size_t count) {
    double least = INFINITY, most = -INFINITY, zero_if_finite = 0;
#pragma omp simd reduction(min : least) reduction(max : most) reduction(+ : zero_if_finite)
    for (size_t i = 0; i < count; i++) {
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
        zero_if_finite += values[i] * 0;
    }
    return (extent){least, most, zero_if_finite == 0};
}

/* With `other` null, the sum. */
RCAL_KERNEL static double dot_product(const double *one, const double *other, size_t count) {
    return other ? rcal_dot(count, one, other) : rcal_sum(count, one);
}

/* Returns the sum of exp(value - most), whose terms it also writes. */
RCAL_KERNEL static double exponentiate(const double *values, size_t count, double most, double *terms) {
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        terms[i] = rcal_exp(values[i] - most);
    return rcal_sum(count, terms);
}

/* Returns the sum of the ratios' reciprocals. */
RCAL_KERNEL static double fill_ratios(const double *log_likelihood, size_t count, double least,
                                      double *ratios) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++) {
        ratios[i] = rcal_exp(least - log_likelihood[i]);
        sum += 1 / ratios[i];
    }
    return sum;
}

static size_t tail_length(rcal_psis *psis, const double *log_likelihood, double most) {
    const double draws = (double)psis->draws;
    double r_eff = psis->r_eff;
    if (r_eff == 0) {
        exponentiate(log_likelihood, psis->draws, most, psis->scratch);
        rcal_split_chains_set(psis->split, psis->scratch);
        const double ess = rcal_split_chains_ess(psis->split);
        r_eff = isnan(ess) ? 1 : ess / draws;
    }
    return (size_t)ceil(fmin(draws / 5, 3 * sqrt(draws / r_eff)));
}

/* Lane j holds the values j, j + lanes, j + 2 lanes and so on. */
RCAL_KERNEL static void find_lane_minima(const double *values, size_t count, size_t lanes, double *minima) {
    memcpy(minima, values, lanes * sizeof *minima);
    for (size_t start = lanes; start < count; start += lanes) {
        const size_t width = count - start < lanes ? count - start : lanes;
#pragma omp simd
        for (size_t j = 0; j < width; j++)
            minima[j] = values[start + j] < minima[j] ? values[start + j] : minima[j];
    }
}

/* A value that at least `wanted` of the values do not exceed, and few more unless they tie. Bisection
 * counts with vector instructions, where selection would mispredict a branch for every other value. */
RCAL_KERNEL static double bisect_threshold(const double *values, size_t count, size_t wanted) {
    enum { BISECTIONS = 24 };
    const extent range = find_extent(values, count);
    double low = range.least, high = range.most;
    for (size_t step = 0, kept = count; step < BISECTIONS && kept > wanted + wanted / 16; step++) {
        const double middle = low / 2 + high / 2;
        size_t under = 0;
#pragma omp simd reduction(+ : under)
        for (size_t i = 0; i < count; i++)
            under += values[i] <= middle;
        if (under >= wanted) {
            high = middle;
            kept = under;
        } else {
            low = middle;
        }
    }
    return high;
}

/* Lists the values that are at most the threshold. A mask of 64 comparisons costs less than one mispredicted
 * branch. */
RCAL_KERNEL static size_t gather_below(const double *values, size_t count, double threshold,
                                       rcal_indexed *found) {
    size_t taken = 0;
    for (size_t start = 0; start < count; start += 64) {
        const size_t width = count - start < 64 ? count - start : 64;
        uint64_t mask = 0;
#pragma omp simd reduction(| : mask)
        for (uint64_t j = 0; j < width; j++)
            mask |= (uint64_t)(values[start + j] <= threshold) << j;
        for (; mask; mask &= mask - 1) {
            const size_t draw = start + (size_t)__builtin_ctzll(mask);
            found[taken++] = (rcal_indexed){values[draw], draw};
        }
    }
    return taken;
}

/* Leaves the `wanted` smallest log-likelihoods, ascending, at the start of the candidates. A threshold that
 * admits the minima of that many lanes admits that many draws. */
static void select_smallest(rcal_psis *psis, const double *log_likelihood, size_t wanted) {
    const size_t lanes = 3 * wanted < psis->draws ? 3 * wanted : psis->draws;
    find_lane_minima(log_likelihood, psis->draws, lanes, psis->scratch);
    const double threshold = bisect_threshold(psis->scratch, lanes, wanted);
    rcal_sort_indexed(psis->candidates, psis->spare,
                      gather_below(log_likelihood, psis->draws, threshold, psis->candidates));
}

/* The log of the sum of smoothed / raw ratio over all draws. The raw ratio of a tail draw may have
 * underflowed, so its logarithm is used. Overwrites `smoothed`, which is in the reverse order of `tail`. */
RCAL_KERNEL static double log_sum_of_gains(double *smoothed, const rcal_indexed *tail, size_t length,
                                           size_t draws) {
#pragma omp simd
    for (size_t i = 0; i < length; i++)
        smoothed[i] = rcal_log(smoothed[i]);
    for (size_t i = 0; i < length; i++)
        smoothed[i] += tail[length - 1 - i].value - tail[0].value;
    smoothed[length] = log((double)(draws - length));
    const double most = find_extent(smoothed, length + 1).most;
    return most + log(exponentiate(smoothed, length + 1, most, smoothed));
}

/* Smooths the largest weights in place, and returns log_sum_of_gains. */
static double smooth_tail(rcal_psis *psis, const double *log_likelihood, size_t length, double *k) {
    select_smallest(psis, log_likelihood, length + 1);
    const rcal_indexed *tail = psis->candidates;
    const double cutoff = psis->weights[tail[length].index];
    double *ratios = psis->scratch;
    for (size_t i = 0; i < length; i++)
        ratios[i] = psis->weights[tail[length - 1 - i].index] - cutoff;
    *k = rcal_pareto_smooth(ratios, length);
    if (isinf(*k))
        return log((double)psis->draws);
    for (size_t i = 0; i < length; i++) {
        ratios[i] = cutoff + ratios[i] < 1 ? cutoff + ratios[i] : 1;
        psis->weights[tail[length - 1 - i].index] = ratios[i];
    }
    return log_sum_of_gains(ratios, tail, length, psis->draws);
}

bool rcal_psis_run(rcal_psis *psis, const double *log_likelihood, const double *below,
                   rcal_psis_estimate *estimate) {
    const size_t draws = psis->draws;
    const extent range = find_extent(log_likelihood, draws);
    if (!range.finite)
        return false;
    if (range.least == range.most) {
        const double pit = below ? rcal_sum(draws, below) / (double)draws : NAN;
        *estimate = (rcal_psis_estimate){.elpd = range.least, .p_loo = 0, .k = NAN, .pit = pit};
        return true;
    }
    const double reciprocals = fill_ratios(log_likelihood, draws, range.least, psis->weights);
    const double log_total_likelihood =
        range.most - range.least < WIDEST_EXACT_SPAN
            ? range.least + log(reciprocals)
            : range.most + log(exponentiate(log_likelihood, draws, range.most, psis->scratch));

    const size_t length = tail_length(psis, log_likelihood, range.most);
    const double log_gains = smooth_tail(psis, log_likelihood, length, &estimate->k);
    const double total_weight = dot_product(psis->weights, NULL, draws);
    estimate->elpd = range.least + log_gains - log(total_weight);
    estimate->p_loo = log_total_likelihood - log((double)draws) - estimate->elpd;
    estimate->pit = below ? fmin(dot_product(psis->weights, below, draws) / total_weight, 1) : NAN;
    return true;
}
