/* Which columns of a fit's files are variables, and where each row belongs. */
#include "data/draws/draws_file.h"

#include "data/draws/cells.h"
#include "model/numeric/scratch.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct rcal_draws_index {
    rcal_draws_cells cells;
    size_t chain_column, draw_column; /* or the count of columns */
    size_t *column_of;                /* in the cells, for each variable */
    size_t *place;                    /* in its column, for each row */
} draws_index;

/* Chains of different files are different chains, whatever their numbers. */
typedef struct {
    rcal_row_origin origin;
    double chain, draw;
    size_t row;
} row_key;

/* As cmdstanpy and R's posterior package spell them. No model's variable has such a name. */
static const char *const chain_names[] = {"chain__", ".chain", NULL};
static const char *const draw_names[] = {"iter__", ".iteration", "draw__", ".draw", NULL};

static bool has(const rcal_draws_cells *cells, const char *name) {
    return rcal_draws_cells_find(cells, name) < cells->column_count;
}

static size_t find_any(const rcal_draws_cells *cells, const char *const *names) {
    while (names[1] && !has(cells, *names))
        names++;
    return rcal_draws_cells_find(cells, *names);
}

static bool is_any(const char *name, const char *const *names) {
    while (*names && strcasecmp(name, *names) != 0)
        names++;
    return *names;
}

/* Plain `chain` and `draw` are variables where the rows are numbered otherwise, and in the output of CmdStan,
 * which numbers none. */
static void find_indices(draws_index *index) {
    const rcal_draws_cells *cells = &index->cells;
    const size_t none = cells->column_count;
    const bool from_cmdstan =
        rcal_draws_cells_find(cells, "lp__") == 0 && (*cells->method || !has(cells, "chain"));
    index->chain_column = find_any(cells, chain_names);
    index->draw_column = find_any(cells, draw_names);
    if (index->chain_column == none && !from_cmdstan)
        index->chain_column = rcal_draws_cells_find(cells, "chain");
    if (index->draw_column == none && !from_cmdstan)
        index->draw_column = rcal_draws_cells_find(cells, "draw");
}

static const char *find_approximation(const rcal_draws_cells *cells) {
    static const struct {
        const char *method, *column, *name;
    } known[] = {{"variational", "log_g__", "variational"},
                 {"pathfinder", "lp_approx__", "Pathfinder"},
                 {"laplace", "log_q__", "Laplace"},
                 {"optimize", "converged__", "optimiser's"}};
    for (size_t i = 0; i < RCAL_COUNT(known); i++)
        if (strcmp(cells->method, known[i].method) == 0)
            return known[i].name;
    for (size_t i = 0; i < RCAL_COUNT(known); i++)
        if (has(cells, known[i].column))
            return known[i].name;
    return NULL;
}

static bool is_whole(double value) {
    return isfinite(value) && value == floor(value);
}

/* Fills `numbers` from an index column, and leaves them alone without one. A `draw` that mostly holds
 * fractions is a variable after all. */
static rcal_status read_index(draws_index *index, size_t *column, double *numbers, rcal_error *error) {
    const rcal_draws_cells *cells = &index->cells;
    if (*column == cells->column_count)
        return RCAL_OK;
    RCAL_TRY(rcal_spool_read(cells->spool, column, 1, NULL, numbers, error));
    size_t broken = 0, fractions = 0, first = 0;
    for (size_t row = cells->rows; row-- > 0;) {
        fractions += isfinite(numbers[row]) && !is_whole(numbers[row]);
        broken += !is_whole(numbers[row]);
        first = is_whole(numbers[row]) ? first : row;
    }
    if (column == &index->draw_column && 2 * fractions > cells->rows)
        *column = cells->column_count;
    else if (broken > 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: %s must be a whole number",
                         cells->paths[cells->origins[first].file], cells->origins[first].line,
                         cells->columns[*column].name);
    return RCAL_OK;
}

static bool same_chain(const row_key *one, const row_key *other) {
    return one->origin.file == other->origin.file && one->chain == other->chain;
}

static int compare_keys(const void *first, const void *second) {
    const row_key *one = first, *other = second;
    if (one->origin.file != other->origin.file)
        return one->origin.file < other->origin.file ? -1 : 1;
    if (one->chain != other->chain)
        return one->chain < other->chain ? -1 : 1;
    if (one->draw != other->draw)
        return one->draw < other->draw ? -1 : 1;
    return (one->row > other->row) - (one->row < other->row);
}

/* Checks the sorted keys, and finds the length that every chain has. */
static rcal_status measure_chains(const rcal_draws_cells *cells, const row_key *keys, size_t *length,
                                  rcal_error *error) {
    for (size_t start = 0, end = 0; start < cells->rows; start = end) {
        const char *path = cells->paths[keys[start].origin.file];
        for (end = start + 1; end < cells->rows && same_chain(&keys[start], &keys[end]); end++)
            if (keys[end].draw == keys[end - 1].draw)
                return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: draw %.0f of chain %.0f is also on line %d",
                                 path, keys[end].origin.line, keys[end].draw, keys[end].chain,
                                 keys[end - 1].origin.line);
        if (start == 0)
            *length = end;
        if (end - start != *length)
            return RCAL_FAIL(error, RCAL_BAD_INPUT,
                             "%s:%d: this chain has %zu draws, but the first chain of %s has %zu", path,
                             keys[end - 1].origin.line, end - start, cells->paths[0], *length);
    }
    return RCAL_OK;
}

/* `keys` and `numbers` have room for each row. */
static rcal_status order_rows(draws_index *index, row_key *keys, double *numbers, size_t *length,
                              rcal_error *error) {
    const rcal_draws_cells *cells = &index->cells;
    RCAL_TRY(read_index(index, &index->chain_column, numbers, error));
    for (size_t row = 0; row < cells->rows; row++)
        keys[row] = (row_key){cells->origins[row],
                              index->chain_column < cells->column_count ? numbers[row] : 1, (double)row, row};
    RCAL_TRY(read_index(index, &index->draw_column, numbers, error));
    for (size_t row = 0; row < cells->rows && index->draw_column < cells->column_count; row++)
        keys[row].draw = numbers[row];
    qsort(keys, cells->rows, sizeof *keys, compare_keys);
    for (size_t i = 0; i < cells->rows; i++)
        index->place[keys[i].row] = i;
    return measure_chains(cells, keys, length, error);
}

/* A column that mostly holds text is a label. Elsewhere text is damage. */
static rcal_status list_variables(draws_index *index, rcal_draws_source *source, rcal_notes *notes,
                                  rcal_error *error) {
    const rcal_draws_cells *cells = &index->cells;
    for (size_t i = 0; i < cells->column_count; i++) {
        const rcal_cell_column *column = &cells->columns[i];
        const char *path = cells->paths[column->first_text.file];
        if (i == index->chain_column || i == index->draw_column || is_any(column->name, chain_names) ||
            is_any(column->name, draw_names))
            continue;
        if (column->texts > 1 && column->texts > column->numbers) {
            rcal_notes_add(notes, RCAL_NOTE_WARNING, "%s: left out the column '%s', which holds text", path,
                           column->name);
            continue;
        }
        if (column->texts > 0)
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: %s must be a number, not '%s'", path,
                             column->first_text.line, column->name, column->text);
        if ((strcmp(column->name, "chain") == 0 || strcmp(column->name, "draw") == 0) &&
            rcal_draws_source_find(source, column->name) < source->columns)
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: two columns are named '%s'", path, column->name);
        memcpy(source->names[source->columns], column->name, RCAL_NAME_SIZE);
        index->column_of[source->columns++] = i;
    }
    if (source->columns == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: no column holds a variable", cells->paths[0]);
    return RCAL_OK;
}

static rcal_status load(const void *context, const size_t *columns, size_t count, double *values,
                        rcal_error *error) {
    const draws_index *index = context;
    RCAL_SCRATCH(size_t, stored, count + 1, error);
    for (size_t i = 0; i < count; i++)
        stored[i] = index->column_of[columns[i]];
    return rcal_spool_read(index->cells.spool, stored, count, index->place, values, error);
}

static rcal_status arrange(rcal_draws_file *file, rcal_notes *notes, rcal_error *error) {
    draws_index *index = file->index;
    const rcal_draws_cells *cells = &index->cells;
    rcal_draws_source *source = &file->source;
    file->tree_depth_limit = cells->tree_depth_limit;
    file->approximation = find_approximation(cells);
    find_indices(index);
    *source = (rcal_draws_source){.length = cells->rows,
                                  .names = calloc(cells->column_count, RCAL_NAME_SIZE),
                                  .load = load,
                                  .context = index};
    index->column_of = calloc(cells->column_count, sizeof *index->column_of);
    index->place = calloc(cells->rows, sizeof *index->place);
    RCAL_SCRATCH(row_key, keys, cells->rows, error);
    RCAL_SCRATCH(double, numbers, cells->rows, error);
    if (!source->names || !index->column_of || !index->place)
        return RCAL_OUT_OF_MEMORY(error);
    RCAL_TRY(order_rows(index, keys, numbers, &source->length, error));
    source->chains = cells->rows / source->length;
    return list_variables(index, source, notes, error);
}

rcal_status rcal_draws_open(const char *const *paths, size_t count, rcal_draws_file *file, rcal_notes *notes,
                            rcal_error *error) {
    *file = (rcal_draws_file){.index = calloc(1, sizeof *file->index)};
    if (!file->index)
        return RCAL_OUT_OF_MEMORY(error);
    rcal_status status = rcal_draws_cells_read(paths, count, &file->index->cells, notes, error);
    if (status == RCAL_OK)
        status = arrange(file, notes, error);
    if (status != RCAL_OK)
        rcal_draws_close(file);
    return status;
}

void rcal_draws_close(rcal_draws_file *file) {
    if (file->index) {
        rcal_draws_cells_free(&file->index->cells);
        free(file->index->column_of);
        free(file->index->place);
    }
    free(file->index);
    free(file->source.names);
    *file = (rcal_draws_file){0};
}

rcal_status rcal_draws_read(const char *const *paths, size_t count, rcal_draws *draws, rcal_notes *notes,
                            rcal_error *error) {
    *draws = (rcal_draws){0};
    rcal_draws_file file;
    rcal_status status = rcal_draws_open(paths, count, &file, notes, error);
    if (status == RCAL_OK)
        status = rcal_draws_take(&file.source, NULL, file.source.columns, draws, error);
    rcal_draws_close(&file);
    return status;
}
