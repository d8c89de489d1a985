#include "calib/fit/blocks.h"

#include "model/numeric/order.h"
#include "model/numeric/vector.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>
#include <stdlib.h>

enum { TIME_SAMPLES = 1024, BATCH = 1024 };

/* The groups of one run. */
typedef struct {
    size_t first, last, rows;
} run_span;

static run_span span_from(const rcal_observations *rows, size_t first) {
    size_t last = first;
    while (last + 1 < rows->group_count && rows->groups[last + 1].run == rows->groups[first].run)
        last++;
    return (run_span){first, last, rows->groups[last].end - rows->groups[first].begin};
}

static size_t placements_in(const rcal_observations *rows, const run_span *span) {
    double last = 0;
    for (size_t g = span->first; g <= span->last; g++)
        last = fmax(last, rows->column[RCAL_COLUMN_TIME][rows->groups[g].end - 1]);
    return (size_t)last + 1;
}

/* Appends the times at which a run's blocks start, each later than the last; returns how many. */
static size_t cut_run(const rcal_observations *rows, const run_span *span, size_t wanted, bool by_link,
                      double *cuts) {
    size_t count = 0;
    if (by_link) {
        const size_t placements = placements_in(rows, span);
        count = wanted < placements ? wanted : placements;
        for (size_t b = 0; b < count; b++)
            cuts[b] = floor((double)(b * placements) / (double)count);
        return count;
    }
    double times[TIME_SAMPLES];
    const size_t samples = span->rows < TIME_SAMPLES ? span->rows : TIME_SAMPLES;
    for (size_t k = 0; k < samples; k++) {
        /* An even stride would meet the same few times in each group, so it is jittered by the golden ratio.
         */
        const double jitter = samples < span->rows ? fmod(0.6180339887 * (double)k, 1) : 0;
        const size_t row = (size_t)(((double)k + jitter) * (double)span->rows / (double)samples);
        times[k] = rows->column[RCAL_COLUMN_TIME][rows->groups[span->first].begin + row];
    }
    gsl_sort(times, 1, samples);
    for (size_t b = 0; b < wanted; b++)
        if (count == 0 || times[b * samples / wanted] > cuts[count - 1])
            cuts[count++] = times[b * samples / wanted];
    return count;
}

static size_t first_at_or_after(const double *time, const rcal_group *group, double cut) {
    size_t low = group->begin, high = group->end;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (time[middle] < cut)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t *edges_of(const rcal_range_blocks *blocks, size_t group) {
    return blocks->edges + group * (blocks->count + 1);
}

/* Placements of a few rows each are no better as blocks than runs of neighbouring rows. */
static bool has_links(const rcal_observations *rows) {
    size_t placements = 0;
    for (size_t g = 0; rows->is_static && g < rows->group_count;) {
        const run_span span = span_from(rows, g);
        placements += placements_in(rows, &span);
        g = span.last + 1;
    }
    return rows->is_static && 2 * placements <= rows->count;
}

rcal_status rcal_range_blocks_lay(const rcal_observations *rows, size_t wanted, rcal_range_blocks *blocks,
                                  rcal_error *error) {
    *blocks = (rcal_range_blocks){.by_link = has_links(rows)};
    const size_t runs = rows->source.run_count;
    if (runs > RCAL_MAX_RUNS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "more than %d runs", RCAL_MAX_RUNS);
    if (blocks->by_link || wanted > RCAL_MAX_BLOCKS - runs)
        wanted = RCAL_MAX_BLOCKS - runs;
    double cuts[RCAL_MAX_BLOCKS] = {0};
    size_t first_block[RCAL_MAX_RUNS + 1] = {0};
    for (size_t g = 0, run = 0; g < rows->group_count; run++) {
        const run_span span = span_from(rows, g);
        const size_t share = (wanted * span.rows + rows->count - 1) / rows->count;
        blocks->count += cut_run(rows, &span, share, blocks->by_link, cuts + blocks->count);
        first_block[run + 1] = blocks->count;
        g = span.last + 1;
    }
    blocks->edges = malloc((rows->group_count + 1) * (blocks->count + 1) * sizeof *blocks->edges);
    if (!blocks->edges)
        return RCAL_OUT_OF_MEMORY(error);
    for (size_t g = 0; g < rows->group_count; g++) {
        const rcal_group *group = &rows->groups[g];
        size_t *edges = edges_of(blocks, g);
        for (size_t b = 0; b <= blocks->count; b++)
            if (b <= first_block[group->run])
                edges[b] = group->begin;
            else if (b >= first_block[group->run + 1])
                edges[b] = group->end;
            else
                edges[b] = first_at_or_after(rows->column[RCAL_COLUMN_TIME], group, cuts[b]);
    }
    return RCAL_OK;
}

void rcal_range_blocks_free(rcal_range_blocks *blocks) {
    if (!blocks)
        return;
    free(blocks->edges);
    *blocks = (rcal_range_blocks){0};
}

void rcal_range_blocks_sum(const rcal_range_blocks *blocks, const rcal_observations *rows,
                           const double *values, double *sums) {
    memset(sums, 0, blocks->count * sizeof *sums);
    for (size_t g = 0; g < rows->group_count; g++) {
        const size_t *edges = edges_of(blocks, g);
        for (size_t b = 0; b < blocks->count; b++)
            sums[b] += rcal_sum(edges[b + 1] - edges[b], values + edges[b]);
    }
}

void rcal_range_blocks_label(const rcal_range_blocks *blocks, const rcal_observations *rows, size_t *labels) {
    for (size_t g = 0; g < rows->group_count; g++) {
        const size_t *edges = edges_of(blocks, g);
        for (size_t b = 0; b < blocks->count; b++)
            for (size_t row = edges[b]; row < edges[b + 1]; row++)
                labels[row] = b;
    }
}

void rcal_range_block_score(const rcal_range_estimate *estimate, const rcal_range_blocks *blocks,
                            size_t block, double *score) {
    const rcal_observations *rows = estimate->state.rows;
    double by_slot[RCAL_MAX_SLOTS];
    memset(by_slot, 0, rcal_slot_count(rows) * sizeof *by_slot);
    for (size_t g = 0; g < rows->group_count; g++)
        rcal_range_log_likelihood(&estimate->state, g, edges_of(blocks, g)[block],
                                  edges_of(blocks, g)[block + 1], by_slot);
    rcal_range_pull_back(&estimate->posterior, estimate->mode.position, by_slot, score);
}

static double block_log_likelihood(const rcal_range_state *state, const rcal_range_blocks *blocks,
                                   size_t block) {
    double total = 0, values[BATCH];
    for (size_t g = 0; g < state->rows->group_count; g++) {
        const size_t end = edges_of(blocks, g)[block + 1];
        for (size_t begin = edges_of(blocks, g)[block]; begin < end; begin += BATCH) {
            const size_t count = end - begin < BATCH ? end - begin : BATCH;
            rcal_range_evaluate(state, begin, begin + count, &(rcal_range_pointwise){.log_density = values});
            total += rcal_sum(count, values);
        }
    }
    return total;
}

void rcal_range_held_out(const rcal_range_estimate *estimate, const rcal_range_blocks *blocks, double *elpd) {
    const rcal_mode *mode = &estimate->mode;
    const size_t dimension = mode->dimension;
    const double lost_curvature = (double)blocks->count / fmax((double)blocks->count - 1, 1);
#pragma omp parallel for schedule(dynamic)
    for (size_t b = 0; b < blocks->count; b++) {
        double score[RCAL_MAX_SLOTS], position[RCAL_MAX_SLOTS], point[RCAL_MAX_SLOTS];
        rcal_range_block_score(estimate, blocks, b, score);
        for (size_t k = 0; k < dimension; k++) {
            const double step = lost_curvature * rcal_dot(dimension, mode->covariance + k * dimension, score);
            /* A scale or a share that one block alone informs would be thrown far past its prior. */
            const bool bounded = estimate->posterior.parameters[k].prior.kind != RCAL_PRIOR_NORMAL;
            const double most = fmax(1, 0.25 * fabs(mode->position[k]));
            position[k] = mode->position[k] - (bounded ? fmax(-most, fmin(most, step)) : step);
        }
        rcal_range_to_point(&estimate->posterior, position, point);
        const rcal_range_state state = {estimate->state.rows, estimate->state.model, point};
        elpd[b] = block_log_likelihood(&state, blocks, b);
    }
}

/* The sum of the values, and its standard error from their scatter. */
static rcal_range_gain total_of(const double *values, size_t count) {
    const double sum = rcal_sum(count, values), n = (double)count;
    double squares = 0;
    for (size_t b = 0; b < count; b++)
        squares += (values[b] - sum / n) * (values[b] - sum / n);
    return (rcal_range_gain){.elpd = sum, .se = count > 1 ? sqrt(squares * n / (n - 1)) : INFINITY};
}

rcal_range_gain rcal_range_gain_of(const double *better, const double *worse, size_t blocks) {
    double gains[RCAL_MAX_BLOCKS] = {0};
    for (size_t b = 0; b < blocks; b++)
        gains[b] = better[b] - worse[b];
    rcal_range_gain gain = total_of(gains, blocks);
    if (!isfinite(gain.elpd) || blocks < 5)
        return gain;
    const size_t pulled = blocks < 10 ? 1 : blocks / 10;
    const double low = rcal_select(gains, blocks, pulled),
                 high = rcal_select(gains, blocks, blocks - 1 - pulled);
    for (size_t b = 0; b < blocks; b++)
        gains[b] = fmax(low, fmin(high, gains[b]));
    /* Tukey and McLaughlin's (1963) standard error for a winsorised sum. */
    const rcal_range_gain usual = total_of(gains, blocks);
    gain.typical =
        usual.se > 0 ? usual.elpd * (double)(blocks - 2 * pulled) / ((double)blocks * usual.se) : 0;
    return gain;
}

bool rcal_range_gain_is_clear(const rcal_range_gain *gain) {
    return gain->elpd > 4 && (gain->elpd > 2 * gain->se || gain->typical > 2.5);
}
