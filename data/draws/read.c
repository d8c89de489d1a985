#include "data/draws/draws_file.h"

#include "data/draws/header_private.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Where a row belongs. Chains of different files are different chains, whatever their numbers. */
typedef struct {
    size_t file;
    double chain, draw;
    size_t row; /* in the order read */
    int line;
} row_key;

typedef struct {
    const char *const *paths;
    rcal_draws_header first;
    size_t rows, capacity;
    row_key *keys;
    double *values; /* [row][column] */
    rcal_notes *notes;
} reader;

static rcal_status make_room(reader *in, const rcal_table *table, rcal_error *error) {
    const size_t columns = in->first.count;
    if (in->rows >= RCAL_MAX_LINES || (in->rows + 1) * columns > RCAL_MAX_DRAW_VALUES)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%s:%d: past the limit of %d draws or %d values",
                         rcal_table_path(table), rcal_table_line(table), RCAL_MAX_LINES,
                         RCAL_MAX_DRAW_VALUES);
    if (in->rows < in->capacity)
        return RCAL_OK;
    in->capacity += in->capacity / 2 + 4;
    row_key *keys = realloc(in->keys, in->capacity * sizeof *keys);
    if (!keys)
        return RCAL_OUT_OF_MEMORY(error);
    in->keys = keys;
    double *values = realloc(in->values, in->capacity * columns * sizeof *values);
    if (!values)
        return RCAL_OUT_OF_MEMORY(error);
    in->values = values;
    return RCAL_OK;
}

/* Leaves `index` alone when the file has no such column. */
static rcal_status read_index(rcal_table *table, size_t cell, double *index, rcal_error *error) {
    if (cell == RCAL_NO_DRAWS_COLUMN)
        return RCAL_OK;
    const rcal_status status = rcal_table_number(table, cell, index, error);
    if (status == RCAL_OK && !(isfinite(*index) && *index == floor(*index)))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: %s must be a whole number, not '%s'",
                         rcal_table_path(table), rcal_table_line(table), rcal_table_name(table, cell),
                         rcal_table_text(table, cell));
    return status;
}

typedef struct {
    size_t count;
    int first_line;
} tally;

static void count_line(tally *lines, const rcal_table *table) {
    if (lines->count++ == 0)
        lines->first_line = rcal_table_line(table);
}

static rcal_status read_row(reader *in, size_t file, const rcal_draws_header *header, rcal_table *table,
                            tally *empty_cells, rcal_error *error) {
    rcal_status status = make_room(in, table, error);
    if (status != RCAL_OK)
        return status;
    row_key *key = &in->keys[in->rows];
    *key = (row_key){file, 1, (double)in->rows, in->rows, rcal_table_line(table)};
    double *values = in->values + in->rows++ * header->count;
    status = read_index(table, header->chain_cell, &key->chain, error);
    if (status == RCAL_OK)
        status = read_index(table, header->draw_cell, &key->draw, error);
    for (size_t i = 0; status == RCAL_OK && i < header->count; i++) {
        const rcal_draws_field *field = &header->fields[i];
        if (field->cell >= rcal_table_cells(table))
            return RCAL_FAIL(
                error, RCAL_BAD_INPUT, "%s:%d: the row ends after %zu of %zu cells; is it cut off?",
                rcal_table_path(table), key->line, rcal_table_cells(table), rcal_table_columns(table));
        status = rcal_table_number(table, field->cell, &values[field->column], error);
        if (status == RCAL_OK && isnan(values[field->column]) && !*rcal_table_text(table, field->cell))
            count_line(empty_cells, table);
    }
    return status;
}

/* A row such as "Total: 4000 draws", which begins with text where a number belongs and is incomplete. */
static bool looks_like_footer(rcal_table *table) {
    double value = 0;
    return *rcal_table_name(table, 0) && !rcal_table_try_number(table, 0, 0, &value) &&
           !*rcal_table_text(table, rcal_table_columns(table) - 1);
}

static void note_omissions(const reader *in, const char *path, size_t warmup, tally empty, tally footer) {
    if (warmup > 0)
        rcal_notes_add(in->notes, RCAL_NOTE_WARNING, "%s: left out %zu rows of saved warm-up", path, warmup);
    if (empty.count > 0)
        rcal_notes_add(in->notes, RCAL_NOTE_WARNING, "%s:%d: an empty cell is read as nan (%zu in all)", path,
                       empty.first_line, empty.count);
    if (footer.count > 0)
        rcal_notes_add(in->notes, RCAL_NOTE_WARNING, "%s:%d: left out the text from here to the end", path,
                       footer.first_line);
}

static rcal_status read_rows(reader *in, size_t file, const rcal_draws_header *header, rcal_table *table,
                             rcal_error *error) {
    const size_t warmup = rcal_draws_header_warmup_rows(header), before = in->rows;
    const char *path = in->paths[file];
    tally empty = {0}, footer = {0};
    rcal_status status = RCAL_OK;
    for (size_t row = 0; status == RCAL_OK && rcal_table_next(table, &status, error); row++) {
        if (looks_like_footer(table))
            count_line(&footer, table);
        else if (footer.count > 0)
            status = RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: text among the draws", path, footer.first_line);
        else if (row >= warmup)
            status = read_row(in, file, header, table, &empty, error);
    }
    if (status == RCAL_OK && in->rows == before)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: holds no draws%s", path, warmup ? " after warm-up" : "");
    if (status == RCAL_OK)
        note_omissions(in, path, warmup, empty, footer);
    return status;
}

static rcal_status read_file(reader *in, size_t file, rcal_error *error) {
    rcal_draws_header later = {0};
    rcal_draws_header *header = file == 0 ? &in->first : &later;
    rcal_table *table = NULL;
    rcal_status status = rcal_draws_header_open(in->paths[file], header, &table, error);
    if (status == RCAL_OK && file > 0)
        status = rcal_draws_header_match(header, table, &in->first, in->paths[0], error);
    if (status == RCAL_OK)
        status = read_rows(in, file, header, table, error);
    rcal_table_free(table);
    rcal_draws_header_free(&later);
    return status;
}

static bool same_chain(const row_key *one, const row_key *other) {
    return one->file == other->file && one->chain == other->chain;
}

static int compare_keys(const void *first, const void *second) {
    const row_key *one = first, *other = second;
    if (one->file != other->file)
        return one->file < other->file ? -1 : 1;
    if (one->chain != other->chain)
        return one->chain < other->chain ? -1 : 1;
    if (one->draw != other->draw)
        return one->draw < other->draw ? -1 : 1;
    return (one->row > other->row) - (one->row < other->row);
}

/* Checks the sorted keys, and finds the length that every chain has. */
static rcal_status measure_chains(const reader *in, size_t *length, rcal_error *error) {
    const row_key *keys = in->keys;
    for (size_t start = 0, end = 0; start < in->rows; start = end) {
        const char *path = in->paths[keys[start].file];
        for (end = start + 1; end < in->rows && same_chain(&keys[start], &keys[end]); end++)
            if (keys[end].draw == keys[end - 1].draw)
                return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: draw %.0f of chain %.0f is also on line %d",
                                 path, keys[end].line, keys[end].draw, keys[end].chain, keys[end - 1].line);
        if (start == 0)
            *length = end;
        if (end - start != *length)
            return RCAL_FAIL(error, RCAL_BAD_INPUT,
                             "%s:%d: this chain has %zu draws, but the first chain of %s has %zu", path,
                             keys[end - 1].line, end - start, in->paths[0], *length);
    }
    return RCAL_OK;
}

static rcal_status assemble(reader *in, rcal_draws *draws, rcal_error *error) {
    enum { ROWS_AT_ONCE = 64 }; /* transposing in strips keeps wide files in the cache */
    const size_t columns = in->first.count;
    if (in->rows == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "no draws file was given");
    qsort(in->keys, in->rows, sizeof *in->keys, compare_keys);
    size_t length = in->rows;
    rcal_status status = measure_chains(in, &length, error);
    if (status == RCAL_OK)
        status = rcal_draws_create(draws, columns, in->rows / length, length, error);
    if (status != RCAL_OK)
        return status;
    for (size_t i = 0; i < columns; i++)
        memcpy(draws->names[in->first.fields[i].column], in->first.fields[i].name, RCAL_NAME_SIZE);
    for (size_t start = 0; start < in->rows; start += ROWS_AT_ONCE)
        for (size_t column = 0; column < columns; column++) {
            double *values = rcal_draws_column(draws, column);
            for (size_t row = start; row < in->rows && row < start + ROWS_AT_ONCE; row++)
                values[row] = in->values[in->keys[row].row * columns + column];
        }
    return RCAL_OK;
}

rcal_status rcal_draws_read_with_limit(const char *const *paths, size_t count, rcal_draws *draws,
                                       int *tree_depth_limit, rcal_notes *notes, rcal_error *error) {
    *draws = (rcal_draws){0};
    reader in = {.paths = paths, .notes = notes};
    rcal_status status = RCAL_OK;
    for (size_t file = 0; status == RCAL_OK && file < count; file++)
        status = read_file(&in, file, error);
    if (status == RCAL_OK)
        status = assemble(&in, draws, error);
    if (in.first.tree_depth_limit > 0)
        *tree_depth_limit = (int)in.first.tree_depth_limit;
    rcal_draws_header_free(&in.first);
    free(in.keys);
    free(in.values);
    return status;
}

rcal_status rcal_draws_read(const char *const *paths, size_t count, rcal_draws *draws, rcal_notes *notes,
                            rcal_error *error) {
    int tree_depth_limit = 0;
    return rcal_draws_read_with_limit(paths, count, draws, &tree_depth_limit, notes, error);
}
