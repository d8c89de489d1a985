/* The summary of each column of draws: moments, intervals, r_hat, ESS and Monte Carlo errors. One sort of a
 * column gives its quantiles, its ranks and, by a merge, its folded ranks. */
#include "diag/diagnosis.h"

#include "diag/sort.h"
#include "diag/split_chains.h"
#include "model/numeric/order.h"
#include "model/numeric/vector.h"

#include <gsl/gsl_cdf.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ETI89_TAIL 0.055

typedef struct {
    size_t chains, length, draws;
    size_t ranked; /* the draws that splitting keeps */
    double tail_probability;
    const double *score_of_rank;
    rcal_indexed *sorted, *spare;
    double *series;
    rcal_split_chains *split;
} workspace;

/* `rank` counts from 0, and is a half-integer for some ties. */
static double normal_score(double rank, size_t count) {
    return gsl_cdf_ugaussian_Pinv((rank + 5.0 / 8) / ((double)count + 1.0 / 4));
}

static double *tabulate_scores(size_t count) {
    double *scores = calloc(count + 1, sizeof *scores);
    for (size_t rank = 0; scores && 2 * rank < count; rank++) {
        scores[rank] = normal_score((double)rank, count);
        scores[count - 1 - rank] = -scores[rank];
    }
    return scores;
}

static void drop_middle_draws(workspace *work) {
    if (work->ranked == work->draws)
        return;
    for (size_t i = 0, kept = 0; i < work->draws; i++)
        if (work->sorted[i].index % work->length != work->length / 2)
            work->sorted[kept++] = work->sorted[i];
}

static void set_normal_scores(workspace *work, const rcal_indexed *sorted) {
    for (size_t first = 0, last = 0; first < work->ranked; last = first) {
        while (last + 1 < work->ranked && sorted[last + 1].value == sorted[first].value)
            last++;
        const size_t doubled_rank = first + last;
        const double score = doubled_rank % 2 ? normal_score((double)doubled_rank / 2, work->ranked)
                                              : work->score_of_rank[doubled_rank / 2];
        while (first <= last)
            work->series[sorted[first++].index] = score;
    }
    rcal_split_chains_set(work->split, work->series);
}

/* Distances from the median, ascending: the farthest left over is always at one end of the sorted draws. */
static void fold(const rcal_indexed *sorted, size_t count, double median, rcal_indexed *folded) {
    for (size_t low = 0, high = count - 1; count > 0; count--) {
        const double below = fabs(sorted[low].value - median), above = fabs(sorted[high].value - median);
        const bool from_low = below > above;
        folded[count - 1] = (rcal_indexed){from_low ? below : above, sorted[from_low ? low : high].index};
        low += from_low;
        high -= !from_low;
    }
}

static double ess_of_series(workspace *work) {
    rcal_split_chains_set(work->split, work->series);
    return rcal_split_chains_ess(work->split);
}

static double ess_below(workspace *work, const double *values, double quantile) {
    for (size_t i = 0; i < work->draws; i++)
        work->series[i] = values[i] <= quantile ? 1 : 0;
    return ess_of_series(work);
}

static double sorted_quantile(const workspace *work, double p) {
    const double position = (double)(work->draws - 1) * p;
    const size_t rank = (size_t)position, next = rank + 1 < work->draws ? rank + 1 : rank;
    double neighbours[] = {work->sorted[rank].value, work->sorted[next].value};
    return isinf(neighbours[0]) ? neighbours[0] : rcal_quantile(neighbours, 2, position - (double)rank);
}

static void summarise_tails(workspace *work, const double *values, rcal_summary *summary) {
    const double low = ess_below(work, values, sorted_quantile(work, work->tail_probability));
    const double high = ess_below(work, values, sorted_quantile(work, 1 - work->tail_probability));
    summary->ess_tail = isnan(low) || isnan(high) ? NAN : fmin(low, high);
}

static void summarise_ranks(workspace *work, rcal_summary *summary) {
    /* Draws on either side of the median tie once folded, so its last bit matters: no interpolation. */
    const double median =
        work->sorted[(work->draws - 1) / 2].value / 2 + work->sorted[work->draws / 2].value / 2;
    drop_middle_draws(work);
    set_normal_scores(work, work->sorted);
    summary->ess_bulk = rcal_split_chains_ess(work->split);
    summary->r_hat = rcal_split_chains_r_hat(work->split);
    if (!isfinite(median))
        return;
    fold(work->sorted, work->ranked, median, work->spare);
    set_normal_scores(work, work->spare);
    summary->r_hat = fmax(summary->r_hat, rcal_split_chains_r_hat(work->split));
}

static double mean_about(const double *values, size_t count, double origin) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += values[i] - origin;
    return origin + sum / (double)count;
}

static void square_deviations(double *values, size_t count, double mean) {
    for (size_t i = 0; i < count; i++)
        values[i] = (values[i] - mean) * (values[i] - mean);
}

/* Works in units of a power of two near the largest draw, so that fourth powers neither overflow nor
 * vanish. */
static void summarise_moments(workspace *work, const double *values, rcal_summary *summary) {
    const size_t count = work->draws;
    const double largest = fmax(-work->sorted[0].value, work->sorted[count - 1].value);
    const double unit = ldexp(1, ilogb(fmax(largest, 0x1p-1000))), per_unit = 1 / unit;
    double *series = work->series;
    for (size_t i = 0; i < count; i++)
        series[i] = values[i] * per_unit;
    const double mean = mean_about(series, count, work->sorted[count / 2].value * per_unit);
    summary->mean = mean * unit;
    summary->ess_mean = ess_of_series(work);

    square_deviations(series, count, mean);
    const double variance = mean_about(series, count, 0), ess_variance = ess_of_series(work);
    summary->sd = sqrt(variance * (double)count / (double)(count - 1)) * unit;
    summary->mcse_mean = summary->sd / sqrt(summary->ess_mean);

    square_deviations(series, count, variance);
    summary->mcse_sd = sqrt(mean_about(series, count, 0) / (4 * variance * ess_variance)) * unit;
}

/* Short or sluggish chains of integers, such as the indicator of a rare event, can agree by chance. */
static bool moves_freely(const double *chain, size_t length) {
    enum { CONVINCING_MOVES = 64 };
    size_t moves = 0;
    bool continuous = false;
    for (size_t i = 1; i < length; i++) {
        moves += chain[i] != chain[i - 1];
        continuous |= chain[i] != floor(chain[i]);
    }
    return moves >= CONVINCING_MOVES || (continuous && moves > 0);
}

/* Sorting by a hash makes identical chains neighbours, which spares a comparison of every pair. */
static bool has_identical_chains(workspace *work, const double *values) {
    const size_t length = work->length;
    for (size_t chain = 0; chain < work->chains; chain++) {
        uint64_t hash = 0;
        for (size_t i = 0; i < length; i++)
            hash = (hash ^ (hash >> 32) ^ rcal_bits_of(values[chain * length + i])) * 0x9e3779b97f4a7c15U;
        work->sorted[chain] = (rcal_indexed){(double)hash, chain};
    }
    rcal_sort_indexed(work->sorted, work->spare, work->chains);
    for (size_t i = 1; i < work->chains; i++) {
        const double *one = values + work->sorted[i - 1].index * length;
        const double *other = values + work->sorted[i].index * length;
        size_t same = 0;
        while (same < length && one[same] == other[same])
            same++;
        if (same == length && moves_freely(one, length))
            return true;
    }
    return false;
}

static void summarise_column(workspace *work, const double *values, rcal_summary *summary) {
    for (size_t i = 0; i < work->draws; i++)
        if (isnan(values[i])) {
            summary->not_finite = true;
            return;
        }
    summary->identical_chains = has_identical_chains(work, values);

    for (size_t i = 0; i < work->draws; i++)
        work->sorted[i] = (rcal_indexed){values[i], i};
    rcal_sort_indexed(work->sorted, work->spare, work->draws);
    const double least = work->sorted[0].value, most = work->sorted[work->draws - 1].value;
    summary->not_finite = isinf(least) || isinf(most);
    summary->constant = least == most;
    summary->eti89_lb = sorted_quantile(work, ETI89_TAIL);
    summary->eti89_ub = sorted_quantile(work, 1 - ETI89_TAIL);
    if (summary->not_finite) {
        summary->mean = least + most;
    } else {
        summarise_moments(work, values, summary);
        summarise_tails(work, values, summary);
    }
    summarise_ranks(work, summary);
}

static void start_summary(const rcal_draws *draws, rcal_summary *summary) {
    *summary = (rcal_summary){.column = summary->column};
    memcpy(summary->name, draws->names[summary->column], sizeof summary->name);
    summary->mean = summary->sd = summary->eti89_lb = summary->eti89_ub = summary->r_hat = NAN;
    summary->ess_bulk = summary->ess_tail = summary->ess_mean = NAN;
    summary->mcse_mean = summary->mcse_sd = NAN;
}

/* Called by every thread. Returns false when memory runs out. */
static bool summarise_share(workspace work, const rcal_draws *draws, rcal_summary *summaries, size_t count) {
    work.sorted = malloc(work.draws * sizeof *work.sorted);
    work.spare = malloc(work.draws * sizeof *work.spare);
    work.series = malloc(work.draws * sizeof *work.series);
    work.split = rcal_split_chains_create(work.chains, work.length);
    const bool ready = work.sorted && work.spare && work.series && work.split;
#pragma omp for schedule(dynamic) nowait
    for (size_t i = 0; i < count; i++) {
        start_summary(draws, &summaries[i]);
        if (ready)
            summarise_column(&work, rcal_draws_column(draws, summaries[i].column), &summaries[i]);
    }
    free(work.sorted);
    free(work.spare);
    free(work.series);
    rcal_split_chains_free(work.split);
    return ready;
}

rcal_status rcal_summarise(const rcal_draws *draws, double tail_probability, rcal_summary *summaries,
                           size_t count, rcal_error *error) {
    workspace shape = {.chains = draws->chains,
                       .length = draws->length,
                       .draws = draws->chains * draws->length,
                       .ranked = draws->chains * (draws->length - draws->length % 2),
                       .tail_probability = tail_probability};
    if (shape.draws == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "there are no draws to summarise");
    if (!(tail_probability > 0 && tail_probability < 1))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the tail probability must lie between 0 and 1");
    double *scores = tabulate_scores(shape.ranked);
    if (!scores)
        return RCAL_OUT_OF_MEMORY(error);
    shape.score_of_rank = scores;
    bool done = true;
#pragma omp parallel reduction(&& : done) if (count > 1)
    done = summarise_share(shape, draws, summaries, count);
    free(scores);
    return done ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
}
