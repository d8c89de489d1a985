#include "calib/fit/likelihood.h"

#include "calib/fit/errors.h"
#include "calib/fit/mean.h"

/* With memory, pointwise values are worked out in cells that start at multiples of this, so that a row's
 * value does not depend on which others were asked for. */
enum { CELL = 64 };
enum { ROWS_FOR_THREADS = 4096 };

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static bool has_memory(rcal_range_model model) {
    return model.terms & RCAL_MEMORY_TERMS && model.inflation == 0;
}

static size_t lead_in_of(const rcal_range_state *state, const rcal_group *group, size_t row) {
    return has_memory(state->model) ? least(row - group->begin, RCAL_LEAD_IN) : 0;
}

double rcal_range_log_likelihood(const rcal_range_state *state, size_t group, double *gradient) {
    const rcal_group *g = &state->rows->groups[group];
    rcal_error_model errors;
    rcal_error_model_at(state->rows, g, state->model, state->point, &errors);
    double total = 0, residual[RCAL_STRETCH], out[RCAL_STRETCH + RCAL_LANES];
    for (size_t row = g->begin; row < g->end;) {
        const size_t lead_in = lead_in_of(state, g, row), begin = row - lead_in;
        const size_t count = least(g->end - begin, RCAL_STRETCH);
        rcal_mean_residuals(state->rows, g, state->point, state->model.terms, begin, count, residual);
        if (gradient) {
            total += rcal_errors_gradient(&errors, begin, lead_in, count, residual, out, gradient);
            rcal_mean_pull_back(state->rows, g, state->point, state->model.terms, begin, count, out,
                                gradient);
        } else {
            rcal_errors_evaluate(&errors, begin, lead_in, count, residual,
                                 &(rcal_error_outputs){.log_density = out});
            total += rcal_sum(count - lead_in, out);
        }
        row = begin + count;
    }
    return total;
}

static double sum_groups(const rcal_range_state *state, size_t first, size_t end, double *gradient) {
    double total = 0;
    for (size_t g = first; g < end; g++)
        total += rcal_range_log_likelihood(state, g, gradient);
    return total;
}

/* A dear sum is made in two halves, however many threads there are, so that these change no digit. */
double rcal_range_total_log_likelihood(const rcal_range_state *state, double *gradient) {
    const rcal_observations *rows = state->rows;
    if (rows->count < ROWS_FOR_THREADS || !(state->model.terms & (RCAL_MEMORY_TERMS | RCAL_GEOMETRY_TERMS)))
        return sum_groups(state, 0, rows->group_count, gradient);
    const size_t holder = rcal_observations_group_of(rows, rows->count / 2);
    const size_t middle = holder + (rows->groups[holder].begin + rows->groups[holder].end < rows->count);
    double totals[2], later[rows->slot_count];
    memset(later, 0, sizeof later);
#pragma omp parallel for
    for (int half = 0; half < 2; half++)
        totals[half] = half ? sum_groups(state, middle, rows->group_count, gradient ? later : NULL)
                            : sum_groups(state, 0, middle, gradient);
    for (size_t slot = 0; gradient && slot < rows->slot_count; slot++)
        gradient[slot] += later[slot];
    return totals[0] + totals[1];
}

static double *from(double *values, size_t index) {
    return values ? values + index : NULL;
}

void rcal_range_evaluate(const rcal_range_state *state, size_t begin, size_t end,
                         const rcal_range_pointwise *out) {
    const bool scored = out->innovation || out->log_density || out->cdf || out->redrawn;
    const bool remembers = scored && has_memory(state->model);
    const rcal_group *group = &state->rows->groups[rcal_observations_group_of(state->rows, begin)];
    for (size_t row = begin, last; row < end; row = last) {
        while (group->end <= row)
            group++;
        const size_t cell = remembers ? row - least(row % CELL, row - group->begin) : row;
        const size_t first = remembers ? cell - lead_in_of(state, group, cell) : row, done = row - begin;
        last = least(end, remembers ? row - row % CELL + CELL : row + RCAL_STRETCH);
        /* Without memory, series of one kind have the same errors, and short ones share a stretch. */
        const rcal_group *final = group;
        while (!(state->model.terms & RCAL_MEMORY_TERMS) && final->end < last && final[1].kind == group->kind)
            final++;
        last = least(last, final->end);
        double residual[RCAL_STRETCH];
        for (const rcal_group *g = group; g <= final; g++) {
            const size_t at = g == group ? first : g->begin;
            rcal_mean_residuals(state->rows, g, state->point, state->model.terms, at,
                                least(g->end, last) - at, residual + (at - first));
        }
        if (out->residual)
            memcpy(out->residual + done, residual + (row - first), (last - row) * sizeof *residual);
        if (!scored)
            continue;
        rcal_error_model errors;
        rcal_error_model_at(state->rows, group, state->model, state->point, &errors);
        rcal_errors_evaluate(&errors, first, row - first, last - first, residual,
                             &(rcal_error_outputs){from(out->innovation, done), from(out->log_density, done),
                                                   from(out->cdf, done), from(out->redrawn, done),
                                                   out->random});
    }
}

void rcal_range_replicate(const rcal_range_state *state, rcal_random *random, double *range) {
    const rcal_observations *rows = state->rows;
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        rcal_error_model errors;
        rcal_error_model_at(rows, group, state->model, state->point, &errors);
        rcal_errors_draw(&errors, random, range + group->begin);
    }
    for (size_t begin = 0; begin < rows->count; begin += RCAL_STRETCH) {
        double residual[RCAL_STRETCH] = {0};
        const size_t count = least(rows->count - begin, RCAL_STRETCH);
        rcal_range_evaluate(state, begin, begin + count, &(rcal_range_pointwise){.residual = residual});
        for (size_t i = 0; i < count; i++)
            range[begin + i] += rows->column[RCAL_COLUMN_RANGE][begin + i] - residual[i];
    }
}

rcal_noise rcal_range_state_noise(const rcal_range_state *state) {
    rcal_noise noise = {.family = state->model.family};
    memcpy(noise.value, state->point, sizeof noise.value);
    noise.value[RCAL_SIGMA] = hypot(state->point[RCAL_SIGMA], state->point[RCAL_CORRELATED_SIGMA]);
    noise.value[RCAL_TAU] += state->point[RCAL_BLOCKAGE_DELAY];
    return noise;
}
