#include "data/table/table.h"

#include "data/table/header.h"
#include "data/table/number.h"
#include "data/table/spelling.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct rcal_table {
    char *path;
    rcal_table_options options;
    rcal_lines lines;
    rcal_cells cells;
    rcal_header header;
    rcal_labels all_labels, labels; /* of the file and of the row, when it has such lines */
    size_t columns;
    const char **names; /* followed by their text */
    int line;
    bool row_waits; /* without a header, the line that gave the width is also the first row */
    struct {
        int line;
        char text[16];
    } first_with[RCAL_MARK_KINDS];
};

static rcal_status pass_comment(const rcal_table *table, rcal_error *error) {
    if (!table->options.on_comment)
        return RCAL_OK;
    char *line = strndup(table->lines.text, table->lines.length);
    if (!line)
        return RCAL_OUT_OF_MEMORY(error);
    table->options.on_comment(line, table->options.context);
    free(line);
    return RCAL_OK;
}

static rcal_status keep_names(rcal_table *table, rcal_error *error) {
    const rcal_cells *cells = &table->cells;
    const bool is_labelled = table->header.separator == ':';
    if (cells->count > RCAL_MAX_COLUMNS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%s:%d: more columns than the limit of %d", table->path,
                         table->line, RCAL_MAX_COLUMNS);
    const size_t bytes = (size_t)(cells->text_end - cells->text);
    table->columns = is_labelled ? table->all_labels.count : cells->filled;
    table->names = malloc(table->columns * sizeof *table->names + bytes + 1);
    if (!table->names)
        return RCAL_OUT_OF_MEMORY(error);
    const char *text = memcpy(table->names + table->columns, cells->text, bytes);
    for (size_t i = 0; i < table->columns; i++)
        table->names[i] = is_labelled               ? table->all_labels.names[i]
                          : table->header.has_names ? text + (cells->items[i] - cells->text)
                                                    : "";
    return RCAL_OK;
}

static rcal_status read_header(rcal_table *table, rcal_error *error) {
    rcal_lines *lines = &table->lines;
    RCAL_TRY(rcal_cells_create(&table->cells, error));
    RCAL_TRY(rcal_lines_open(lines, table->path, error));
    RCAL_TRY(
        rcal_header_find(lines, &table->cells, &table->options, &table->header, &table->all_labels, error));
    if (!table->header.line)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: the file is empty: it has no header and no rows",
                         table->path);
    lines->peeking = false;
    rcal_status status = RCAL_OK;
    while (rcal_lines_next(lines, &status, error) && lines->number < table->header.line)
        if (rcal_lines_comment_mark(lines))
            RCAL_TRY(pass_comment(table, error));
    RCAL_TRY(status);
    table->line = lines->number;
    table->row_waits = !table->header.has_names || table->header.separator == ':';
    rcal_cells_peek(&table->cells, table->header.separator, lines);
    return keep_names(table, error);
}

rcal_status rcal_table_open(const char *path, const rcal_table_options *options, rcal_table **table,
                            rcal_error *error) {
    *table = NULL;
    rcal_table *opened = malloc(sizeof *opened);
    if (!opened)
        return RCAL_OUT_OF_MEMORY(error);
    *opened = (rcal_table){.path = strdup(path), .lines.descriptor = -1};
    if (options)
        opened->options = *options;
    const rcal_status status = opened->path ? read_header(opened, error) : RCAL_OUT_OF_MEMORY(error);
    if (status == RCAL_OK)
        *table = opened;
    else
        rcal_table_free(opened);
    return status;
}

void rcal_table_free(rcal_table *table) {
    if (!table)
        return;
    rcal_lines_close(&table->lines);
    rcal_cells_free(&table->cells);
    free((void *)table->names);
    free(table->path);
    free(table);
}

/* A doubtful mark was read as decimal, which the rest of the file has to bear out. Semicolons between the
 * cells speak for decimal commas. */
static rcal_status check_decimal_marks(const rcal_table *table, rcal_error *error) {
    const bool points =
        table->first_with[RCAL_SURE_POINT].line || table->first_with[RCAL_DOUBTFUL_POINT].line;
    const bool commas = table->first_with[RCAL_SURE_COMMA].line;
    rcal_decimal_mark mark = RCAL_NO_MARK;
    if (table->first_with[RCAL_DOUBTFUL_POINT].line && commas)
        mark = RCAL_DOUBTFUL_POINT;
    else if (table->first_with[RCAL_DOUBTFUL_COMMA].line &&
             (points || !(commas || table->header.separator == ';')))
        mark = RCAL_DOUBTFUL_COMMA;
    else
        return RCAL_OK;
    return RCAL_FAIL(error, RCAL_BAD_INPUT,
                     "%s:%d: '%s' is ambiguous: its mark may be decimal or separate thousands; save the file "
                     "with decimal points and no thousands separators",
                     table->path, table->first_with[mark].line, table->first_with[mark].text);
}

/* A footer may have any number of words and commas. */
static bool is_sentence(const rcal_table *table) {
    size_t words = 0;
    for (size_t i = 0; i < table->cells.filled && i < RCAL_MAX_COLUMNS; i++)
        words += isalpha((unsigned char)table->cells.items[i][0]) != 0;
    return isalpha((unsigned char)table->cells.items[0][0]) && 2 * words > table->cells.filled;
}

/* A line with none of the labels is a row of empty cells. */
static void read_labelled_row(rcal_table *table) {
    rcal_labels_parse(table->lines.text, table->lines.length, &table->labels);
    table->cells.count = table->columns;
    table->cells.filled = table->lines.length > 0 ? table->columns : 0;
    for (size_t column = 0; column < table->columns; column++) {
        const size_t i = rcal_labels_find(&table->labels, table->names[column]);
        table->cells.items[column] = i < table->labels.count ? table->labels.values[i] : "";
    }
}

bool rcal_table_next(rcal_table *table, rcal_status *status, rcal_error *error) {
    rcal_lines *lines = &table->lines;
    *status = RCAL_OK;
    while (*status == RCAL_OK && (table->row_waits || rcal_lines_next(lines, status, error))) {
        table->row_waits = false;
        table->line = lines->number;
        if (rcal_lines_comment_mark(lines)) {
            *status = pass_comment(table, error);
            continue;
        }
        if (table->header.separator == ':')
            read_labelled_row(table);
        else
            *status = rcal_cells_read(&table->cells, table->header.separator, lines, error);
        if (*status == RCAL_OK && table->cells.filled > table->columns && !is_sentence(table))
            *status =
                rcal_table_fail(table, error, "the row has %zu cells but line %d has %zu%s",
                                table->cells.filled, table->header.line, table->columns,
                                table->header.separator == ',' ? "; is there a comma inside a cell?" : "");
        if (*status == RCAL_OK && table->cells.filled > 0)
            return true;
    }
    if (*status == RCAL_OK)
        *status = check_decimal_marks(table, error);
    return false;
}

const char *rcal_table_path(const rcal_table *table) {
    return table->path;
}

size_t rcal_table_columns(const rcal_table *table) {
    return table->columns;
}

bool rcal_table_has_header(const rcal_table *table) {
    return table->header.has_names;
}

char rcal_table_separator(const rcal_table *table) {
    return table->header.separator;
}

const char *rcal_table_name(const rcal_table *table, size_t column) {
    return table->names[column];
}

int rcal_table_line(const rcal_table *table) {
    return table->line;
}

size_t rcal_table_cells(const rcal_table *table) {
    return table->cells.count < table->columns ? table->cells.count : table->columns;
}

const char *rcal_table_text(const rcal_table *table, size_t column) {
    return column < rcal_table_cells(table) ? table->cells.items[column] : "";
}

bool rcal_table_try_number(rcal_table *table, size_t column, int power, double *value) {
    const char *text = rcal_table_text(table, column);
    /* Once a point has been seen to be decimal, the file's other points are too. */
    if (table->first_with[RCAL_SURE_POINT].line && rcal_number_parse(text, power, value))
        return true;
    rcal_decimal_mark mark = RCAL_NO_MARK;
    if (!rcal_spelled_number(text, power, value, &mark))
        return false;
    if (!table->first_with[mark].line) {
        table->first_with[mark].line = table->line;
        snprintf(table->first_with[mark].text, sizeof table->first_with[mark].text, "%s", text);
    }
    return true;
}

rcal_status rcal_table_number(rcal_table *table, size_t column, double *value, rcal_error *error) {
    if (rcal_table_try_number(table, column, 0, value))
        return RCAL_OK;
    return rcal_table_fail(table, error, "'%.60s' in column %zu (%.60s) is not a number",
                           rcal_table_text(table, column), column + 1,
                           table->header.has_names ? table->names[column] : "unnamed");
}
