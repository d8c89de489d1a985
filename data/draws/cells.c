#include "data/draws/cells.h"

#include "data/draws/draws_file.h"
#include "data/table/csv_write.h"
#include "data/table/table.h"
#include "data/table/tally.h"
#include "model/numeric/scratch.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *name;
    size_t cell;   /* in the file */
    size_t column; /* in the cells */
} field;

/* One file being read. */
typedef struct {
    rcal_draws_cells *cells;
    int file;
    rcal_table *table;
    size_t *column_of; /* [cell]; SIZE_MAX for a nameless one, in which R and pandas number the rows */
    double *row;
    bool saves_warmup, fixed_parameters;
    size_t warmup, thin;
    rcal_tally empty, footer;
} file_reader;

/* CmdStan writes its settings as "#     num_warmup = 1000 (Default)", and RStan without the spaces. */
static void read_setting(const char *line, void *context) {
    file_reader *in = context;
    char key[32], value[32];
    if (sscanf(line, " # %31[a-z_] = %31s", key, value) != 2)
        return;
    const unsigned long number = strtoul(value, NULL, 10);
    const size_t count = number <= RCAL_MAX_LINES ? number : RCAL_MAX_LINES;
    if (strcmp(key, "save_warmup") == 0)
        in->saves_warmup = count == 1 || strcmp(value, "true") == 0;
    else if (strcmp(key, "num_warmup") == 0 || strcmp(key, "warmup") == 0)
        in->warmup = count;
    else if (strcmp(key, "thin") == 0)
        in->thin = count;
    else if (strcmp(key, "max_depth") == 0 || strcmp(key, "max_treedepth") == 0)
        in->cells->tree_depth_limit = (int)count;
    else if (strcmp(key, "algorithm") == 0)
        in->fixed_parameters = strcasecmp(value, "fixed_param") == 0;
    else if (strcmp(key, "method") == 0)
        memcpy(in->cells->method, value, strlen(value) + 1);
}

static size_t count_known_names(const char *const *names, size_t count, void *context) {
    static const char *const known[] = {"chain", "draw", ".chain", ".draw", "chain__", "lp__"};
    (void)context;
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < RCAL_COUNT(known); k++)
            found += strcasecmp(names[i], known[k]) == 0;
    return found;
}

static int compare_fields(const void *first, const void *second) {
    const field *one = first, *other = second;
    const int order = strcmp(one->name, other->name);
    return order ? order : (one->column > other->column) - (one->column < other->column);
}

static rcal_status adopt_columns(rcal_draws_cells *cells, const field *fields, size_t count,
                                 rcal_error *error) {
    cells->columns = calloc(count, sizeof *cells->columns);
    cells->spool = rcal_spool_create(count);
    if (!cells->columns || !cells->spool)
        return RCAL_OUT_OF_MEMORY(error);
    cells->column_count = count;
    for (size_t i = 0; i < count; i++)
        memcpy(cells->columns[i].name, fields[i].name, strlen(fields[i].name) + 1);
    return RCAL_OK;
}

/* `fields` has room for this file's and then the first file's. */
static rcal_status match_columns(file_reader *in, field *fields, rcal_error *error) {
    rcal_draws_cells *cells = in->cells;
    const char *path = cells->paths[in->file];
    const int line = rcal_table_line(in->table);
    size_t count = 0;
    for (size_t cell = 0; cell < rcal_table_columns(in->table); cell++) {
        const char *name = rcal_csv_unguard(rcal_table_name(in->table, cell));
        if (strlen(name) >= RCAL_NAME_SIZE)
            return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%s:%d: the name of column %zu is longer than %d bytes",
                             path, line, cell + 1, RCAL_NAME_SIZE - 1);
        in->column_of[cell] = SIZE_MAX;
        fields[count] = (field){name, cell, count};
        count += *name != '\0';
    }
    if (count == 0)
        return rcal_table_fail(in->table, error, "expected a header such as chain,draw,NAME,...");
    if (in->file == 0 && adopt_columns(cells, fields, count, error) != RCAL_OK)
        return RCAL_OUT_OF_MEMORY(error);
    field *first = fields + count;
    for (size_t i = 0; i < cells->column_count; i++)
        first[i] = (field){.name = cells->columns[i].name, .column = i};
    qsort(fields, count, sizeof *fields, compare_fields);
    qsort(first, cells->column_count, sizeof *first, compare_fields);
    for (size_t i = 0; i < count || i < cells->column_count; i++) {
        const int order = i >= count                 ? 1
                          : i >= cells->column_count ? -1
                                                     : strcmp(fields[i].name, first[i].name);
        if (order != 0)
            return rcal_table_fail(in->table, error, "%s the column '%s', unlike %s: not the same fit",
                                   order < 0 ? "has" : "lacks", (order < 0 ? fields : first)[i].name,
                                   cells->paths[0]);
        /* An index may share its name with one variable. */
        const size_t back =
            strcmp(fields[i].name, "chain") == 0 || strcmp(fields[i].name, "draw") == 0 ? 2 : 1;
        if (i >= back && strcmp(fields[i - back].name, fields[i].name) == 0)
            return rcal_table_fail(in->table, error, "two columns are named '%s'", fields[i].name);
        in->column_of[fields[i].cell] = first[i].column;
    }
    return RCAL_OK;
}

static double read_cell(file_reader *in, size_t cell, rcal_cell_column *column) {
    double value = NAN;
    if (!rcal_table_try_number(in->table, cell, 0, &value)) {
        const char *text = rcal_table_text(in->table, cell);
        value = strcasecmp(text, "true") == 0 ? 1 : strcasecmp(text, "false") == 0 ? 0 : NAN;
        if (isnan(value) && column->texts++ == 0) {
            column->first_text = (rcal_row_origin){in->file, rcal_table_line(in->table)};
            (void)snprintf(column->text, sizeof column->text, "%.*s", (int)strcspn(text, "\r\n"), text);
        }
    } else if (isnan(value) && column->texts == 0 && !*rcal_table_text(in->table, cell)) {
        rcal_tally_add(&in->empty, rcal_table_line(in->table));
    }
    column->numbers += !isnan(value);
    return value;
}

/* CmdStan's variational output opens with the approximation's mean, whose two densities it gives as 0. */
static bool is_variational_mean(const file_reader *in) {
    const rcal_draws_cells *cells = in->cells;
    const size_t p = rcal_draws_cells_find(cells, "log_p__"), g = rcal_draws_cells_find(cells, "log_g__");
    return p < cells->column_count && g < cells->column_count && in->row[p] == 0 && in->row[g] == 0;
}

static rcal_status parse_row(file_reader *in, rcal_error *error) {
    const size_t width = rcal_table_columns(in->table), present = rcal_table_cells(in->table);
    for (size_t cell = 0; cell < width; cell++) {
        const size_t column = in->column_of[cell];
        if (column == SIZE_MAX)
            continue;
        if (cell >= present)
            return rcal_table_fail(in->table, error, "the row ends after %zu of %zu cells; is it cut off?",
                                   present, width);
        in->row[column] = read_cell(in, cell, &in->cells->columns[column]);
    }
    return RCAL_OK;
}

static rcal_status keep_row(file_reader *in, rcal_error *error) {
    rcal_draws_cells *cells = in->cells;
    const int line = rcal_table_line(in->table);
    if (cells->rows >= RCAL_MAX_LINES || cells->rows + 1 > RCAL_MAX_DRAW_VALUES / cells->column_count)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%s:%d: past the limit of %d draws or %d values",
                         cells->paths[in->file], line, RCAL_MAX_LINES, RCAL_MAX_DRAW_VALUES);
    if ((cells->rows & (cells->rows - 1)) == 0) /* the list doubles at each power of two */
        RCAL_TRY(rcal_resize(&cells->origins, 2 * cells->rows + 1, sizeof *cells->origins, error));
    cells->origins[cells->rows++] = (rcal_row_origin){in->file, line};
    return rcal_spool_append(cells->spool, in->row, error);
}

/* A row such as "Total: 4000 draws", which begins with text where numbers were and is incomplete. */
static bool looks_like_footer(const file_reader *in) {
    double value = 0;
    return in->column_of[0] != SIZE_MAX &&
           (in->cells->columns[in->column_of[0]].numbers > 0 || rcal_table_cells(in->table) == 1) &&
           !rcal_table_try_number(in->table, 0, 0, &value) &&
           !*rcal_table_text(in->table, rcal_table_columns(in->table) - 1);
}

static rcal_status read_rows(file_reader *in, rcal_notes *notes, rcal_error *error) {
    const size_t thin = in->thin ? in->thin : 1, before = in->cells->rows;
    const size_t warmup = in->saves_warmup && !in->fixed_parameters ? (in->warmup + thin - 1) / thin : 0;
    const char *path = in->cells->paths[in->file];
    rcal_status status = RCAL_OK;
    for (size_t row = 0; rcal_table_next(in->table, &status, error); row++) {
        if (looks_like_footer(in))
            rcal_tally_add(&in->footer, rcal_table_line(in->table));
        else if (in->footer.count > 0)
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: text among the draws", path, in->footer.lines[0]);
        if (in->footer.count > 0 || row < warmup)
            continue;
        RCAL_TRY(parse_row(in, error));
        if (row == 0 && is_variational_mean(in))
            rcal_notes_add(notes, RCAL_NOTE_WARNING, "%s: left out the first row, which is the mean", path);
        else
            RCAL_TRY(keep_row(in, error));
    }
    RCAL_TRY(status);
    if (in->cells->rows == before)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: holds no draws%s", path, warmup ? " after warm-up" : "");
    if (warmup > 0)
        rcal_notes_add(notes, RCAL_NOTE_WARNING, "%s: left out %zu rows of saved warm-up", path, warmup);
    if (in->empty.count > 0)
        rcal_notes_add(notes, RCAL_NOTE_WARNING, "%s:%d: an empty cell is read as nan (%zu in all)", path,
                       in->empty.lines[0], in->empty.count);
    if (in->footer.count > 0)
        rcal_notes_add(notes, RCAL_NOTE_WARNING, "%s:%d: left out the text from here to the end", path,
                       in->footer.lines[0]);
    return RCAL_OK;
}

static rcal_status read_file(rcal_draws_cells *cells, int file, rcal_notes *notes, rcal_error *error) {
    file_reader in = {.cells = cells, .file = file};
    const rcal_table_options options = {
        .count_wanted = count_known_names, .on_comment = read_setting, .context = &in};
    RCAL_AUTO_POINTER(rcal_table) table = NULL;
    RCAL_TRY(rcal_table_open(cells->paths[file], &options, &table, error));
    const size_t width = rcal_table_columns(table) + 1;
    RCAL_SCRATCH(field, fields, 2 * width + cells->column_count, error);
    RCAL_SCRATCH(size_t, column_of, width, error);
    RCAL_SCRATCH(double, row, width, error);
    in.table = table;
    in.column_of = column_of;
    in.row = row;
    RCAL_TRY(match_columns(&in, fields, error));
    return read_rows(&in, notes, error);
}

rcal_status rcal_draws_cells_read(const char *const *paths, size_t count, rcal_draws_cells *cells,
                                  rcal_notes *notes, rcal_error *error) {
    *cells = (rcal_draws_cells){.paths = paths};
    if (count == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "no draws file was given");
    for (size_t file = 0; file < count; file++)
        RCAL_TRY(read_file(cells, (int)file, notes, error));
    return RCAL_OK;
}

void rcal_draws_cells_free(rcal_draws_cells *cells) {
    free(cells->columns);
    free(cells->origins);
    rcal_spool_free(cells->spool);
    *cells = (rcal_draws_cells){0};
}

size_t rcal_draws_cells_find(const rcal_draws_cells *cells, const char *name) {
    size_t column = 0;
    while (column < cells->column_count && strcasecmp(cells->columns[column].name, name) != 0)
        column++;
    return column;
}
