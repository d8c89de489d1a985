/* Holding and picking observations. calib/fit/alignment.c makes them from runs. */
#include "calib/fit/observations.h"

#include <stdlib.h>
#include <string.h>

static size_t columns_of(const rcal_observations *rows) {
    return rows->source.geometry ? RCAL_COLUMNS : RCAL_PLAIN_COLUMNS;
}

rcal_status rcal_observations_allocate(rcal_observations *rows, rcal_error *error) {
    /* The odd padding keeps the columns from sharing cache sets, and lets a vector read past the last row. */
    const size_t stride = (rows->count + 15) / 16 * 16 + 8;
    memset(rows->column, 0, sizeof rows->column);
    double *values = calloc(stride * columns_of(rows), sizeof *values);
    rows->column[0] = values;
    rows->groups = calloc(rows->group_count + 1, sizeof *rows->groups);
    rows->beacons = calloc(rows->beacon_count + 1, sizeof *rows->beacons);
    rows->slots = calloc(rows->slot_count + 1, sizeof *rows->slots);
    rows->rest = calloc(rows->slot_count + 1, sizeof *rows->rest);
    if (!values || !rows->groups || !rows->beacons || !rows->slots || !rows->rest) {
        rcal_observations_free(rows);
        return RCAL_OUT_OF_MEMORY(error);
    }
    for (size_t k = 1; k < columns_of(rows); k++)
        rows->column[k] = values + k * stride;
    return RCAL_OK;
}

void rcal_observations_free(rcal_observations *rows) {
    if (!rows)
        return;
    free(rows->column[0]);
    free(rows->groups);
    free(rows->beacons);
    free(rows->slots);
    free(rows->rest);
    *rows = (rcal_observations){0};
}

rcal_status rcal_observations_pick(const rcal_observations *rows, const size_t *indices, size_t count,
                                   rcal_observations *picked, rcal_error *error) {
    *picked = *rows;
    picked->count = count;
    RCAL_TRY(rcal_observations_allocate(picked, error));
    memcpy(picked->beacons, rows->beacons, rows->beacon_count * sizeof *rows->beacons);
    memcpy(picked->slots, rows->slots, rows->slot_count * sizeof *rows->slots);
    memcpy(picked->rest, rows->rest, rows->slot_count * sizeof *rows->rest);
    for (size_t k = 0; k < columns_of(rows); k++)
        for (size_t i = 0; i < count; i++)
            picked->column[k][i] = rows->column[k][indices[i]];
    memset(picked->kind_count, 0, sizeof picked->kind_count);
    for (size_t g = 0, i = 0; g < rows->group_count; g++) {
        picked->groups[g] = rows->groups[g];
        picked->groups[g].begin = i;
        while (i < count && indices[i] < rows->groups[g].end)
            i++;
        picked->groups[g].end = i;
        picked->kind_count[rows->groups[g].kind] += i - picked->groups[g].begin;
    }
    return RCAL_OK;
}

rcal_status rcal_observations_thin(const rcal_observations *rows, size_t most, size_t stretch,
                                   rcal_observations *thinned, rcal_error *error) {
    *thinned = (rcal_observations){0};
    most = most < rows->count ? most : rows->count;
    size_t *indices = malloc((most + (stretch + 1) * rows->group_count) * sizeof *indices), count = 0;
    if (!indices)
        return RCAL_OUT_OF_MEMORY(error);
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        const size_t size = group->end - group->begin, share = (size * most + rows->count - 1) / rows->count;
        const size_t stretches = (share + stretch - 1) / stretch;
        for (size_t k = 0; k < stretches; k++) {
            const size_t first = k * size / stretches, room = (k + 1) * size / stretches - first;
            const size_t length = room < stretch ? room : stretch;
            for (size_t i = 0; i < length; i++)
                indices[count++] = group->begin + first + (room - length) / 2 + i;
        }
    }
    const rcal_status status = rcal_observations_pick(rows, indices, count, thinned, error);
    free(indices);
    return status;
}

rcal_status rcal_observations_sample(const rcal_observations *rows, size_t most, rcal_observations *sample,
                                     rcal_error *error) {
    enum { STRETCH = 32 };
    RCAL_TRY(rcal_observations_thin(rows, most, STRETCH, sample, error));
    sample->source.most_rows = most;
    return RCAL_OK;
}

size_t rcal_observations_group_of(const rcal_observations *rows, size_t row) {
    size_t low = 0, high = rows->group_count;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        if (rows->groups[middle].begin <= row)
            low = middle;
        else
            high = middle;
    }
    return low;
}

bool rcal_slot_is_fitted(const rcal_observations *rows, rcal_range_model model, size_t slot) {
    const rcal_slot *s = &rows->slots[slot];
    if (!s->name[0] || (model.terms & s->term) != s->term)
        return false;
    if (slot == RCAL_HEIGHT)
        return !(model.terms & RCAL_TERM_HEIGHTS);
    if (slot == RCAL_CORRELATION_LENGTH)
        return !(model.terms & RCAL_TERM_TIMED);
    if (slot == RCAL_BLOCKAGE_LENGTH)
        return model.inflation == 0;
    return slot >= RCAL_NOISE_PARAMETERS || s->term || rcal_family_uses(model.family, slot);
}
