#include "calib/fit/condense.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT_ROWS = 3000, KEPT_PER_GROUP = 64, CELLS = 256, BATCH = 1024 };

static size_t rows_to_keep(const rcal_observations *rows) {
    return KEPT_ROWS + KEPT_PER_GROUP * rows->group_count;
}

bool rcal_range_worth_condensing(const rcal_observations *rows) {
    return rows->count > 2 * rows_to_keep(rows);
}

typedef struct {
    size_t count, member[2];
    double residual[2];
    double sum, squares; /* about the first member's residual */
} cell;

typedef struct {
    size_t *index;
    double *shift, *weight; /* the shift is added to the member's range */
    size_t count;
} kept_rows;

static void flush(cell *c, kept_rows *kept) {
    if (c->count == 0)
        return;
    const size_t members = c->count > 1 ? 2 : 1;
    const double n = (double)c->count, mean = c->sum / n, sd = sqrt(fmax(0, c->squares / n - mean * mean));
    const double side = c->residual[0] < c->residual[1] ? -sd : sd;
    for (size_t k = 0; k < members; k++) {
        kept->index[kept->count] = c->member[k];
        kept->shift[kept->count] = c->residual[0] + mean + (k == 0 ? side : -side) - c->residual[k];
        kept->weight[kept->count++] = n / (double)members;
    }
    *c = (cell){0};
}

/* Cells are a quarter of an sd wide near 0, and 8% of the residual in the tails. */
static size_t cell_of(double z) {
    const double size = fabs(z), steps = size < 3 ? 4 * size : 12 + 12 * log(size / 3);
    return (size_t)(CELLS / 2.0 + copysign(fmin(steps, CELLS / 2.0 - 1), z));
}

static void condense_group(const rcal_range_state *state, const rcal_group *group, double noise_scale,
                           size_t capacity, kept_rows *kept) {
    cell cells[CELLS] = {0};
    rcal_random random = rcal_random_seed(0, group->begin);
    for (size_t begin = group->begin; begin < group->end; begin += BATCH) {
        double residual[BATCH];
        const size_t end = group->end - begin < BATCH ? group->end : begin + BATCH;
        rcal_range_evaluate(state, begin, end, &(rcal_range_pointwise){.residual = residual});
        for (size_t row = begin; row < end; row++) {
            const double e = residual[row - begin];
            cell *c = &cells[cell_of(e / noise_scale)];
            /* The second member is a uniform pick among those after the first. */
            if (c->count < 2 || rcal_random_uniform(&random) * (double)c->count < 1) {
                c->member[c->count > 0] = row;
                c->residual[c->count > 0] = e;
            }
            c->sum += e - c->residual[0];
            c->squares += (e - c->residual[0]) * (e - c->residual[0]);
            if (++c->count == capacity)
                flush(c, kept);
        }
    }
    for (size_t k = 0; k < CELLS; k++)
        flush(&cells[k], kept);
}

static void find_tilt(const rcal_range_state *reference, const rcal_observations *condensed, double *tilt) {
    const size_t slots = rcal_slot_count(condensed);
    const rcal_range_state stand_in = {condensed, reference->model, reference->point};
    memset(tilt, 0, slots * sizeof *tilt);
    rcal_range_total_log_likelihood(&stand_in, tilt);
    for (size_t slot = 0; slot < slots; slot++)
        tilt[slot] = -tilt[slot];
    rcal_range_total_log_likelihood(reference, tilt);
}

rcal_status rcal_range_condense(const rcal_range_state *reference, double noise_scale,
                                rcal_observations *condensed, double *tilt, rcal_error *error) {
    const rcal_observations *rows = reference->rows;
    const size_t most = rows_to_keep(rows) + (size_t)2 * (CELLS + 1) * rows->group_count;
    kept_rows kept = {malloc(most * sizeof(size_t)), malloc(most * sizeof(double)),
                      malloc(most * sizeof(double)), 0};
    rcal_status status = kept.index && kept.shift && kept.weight ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
    for (size_t g = 0; status == RCAL_OK && g < rows->group_count; g++) {
        const size_t size = rows->groups[g].end - rows->groups[g].begin;
        const size_t cells = (KEPT_ROWS * size / rows->count + KEPT_PER_GROUP) / 2;
        condense_group(reference, &rows->groups[g], noise_scale, size / cells + 1, &kept);
    }
    if (status == RCAL_OK)
        status = rcal_observations_pick(rows, kept.index, kept.count, condensed, error);
    if (status == RCAL_OK) {
        for (size_t i = 0; i < kept.count; i++) {
            condensed->column[RCAL_COLUMN_RANGE][i] += kept.shift[i];
            condensed->column[RCAL_COLUMN_WEIGHT][i] = kept.weight[i];
        }
        find_tilt(reference, condensed, tilt);
    }
    free(kept.index);
    free(kept.shift);
    free(kept.weight);
    return status;
}
