#include "data/table/cells.h"

#include "data/table/table.h"

#include <stdlib.h>
#include <string.h>

rcal_status rcal_cells_create(rcal_cells *cells, rcal_error *error) {
    *cells = (rcal_cells){.items = malloc(RCAL_MAX_COLUMNS * sizeof *cells->items),
                          .text = malloc(RCAL_MAX_LINE_BYTES + 2)};
    csv_init(&cells->parser, 0);
    csv_set_blk_size(&cells->parser, 1 << 16);
    return cells->items && cells->text ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
}

void rcal_cells_free(rcal_cells *cells) {
    csv_free(&cells->parser);
    free((void *)cells->items);
    free(cells->text);
}

static void end_cell(void *text, size_t length, void *context) {
    rcal_cells *cells = context;
    const char *cell = text;
    /* Between aligned cells there are no empty ones, and "range (mm)" is one name. */
    if (cells->separator == ' ' && !cell)
        return;
    if (cells->count >= RCAL_MAX_COLUMNS) {
        cells->filled = ++cells->count;
        return;
    }
    if (cells->separator == ' ' && length > 0 && cells->count > 0 && (*cell == '(' || *cell == '['))
        cells->text_end[-1] = ' ';
    else
        cells->items[cells->count++] = cells->text_end;
    if (length > 0) {
        memcpy(cells->text_end, cell, length);
        /* A zero byte must not cut a damaged number short. */
        for (char *zero = cells->text_end;
             cells->has_zero && (zero = memchr(zero, 0, (size_t)(cells->text_end + length - zero)));)
            *zero = '?';
        cells->filled = cells->count;
    }
    cells->text_end[length] = '\0';
    cells->text_end += length + 1;
}

static void end_row(int terminator, void *context) {
    (void)terminator;
    ((rcal_cells *)context)->complete = true;
}

static void start_row(rcal_cells *cells, char separator) {
    cells->separator = separator;
    cells->count = cells->filled = 0;
    cells->text_end = cells->text;
    cells->complete = cells->has_zero = false;
    csv_set_delim(&cells->parser, (unsigned char)separator);
    csv_set_opts(&cells->parser, CSV_REPALL_NL | CSV_EMPTY_IS_NULL);
}

static bool feed(rcal_cells *cells, const char *text, size_t length) {
    return csv_parse(&cells->parser, text, length, end_cell, end_row, cells) == length;
}

static bool feed_line(rcal_cells *cells, const char *text, size_t length) {
    const char *end = text + length;
    cells->has_zero |= memchr(text, 0, length) != NULL;
    for (const char *tab = NULL; cells->separator == ' ' && (tab = memchr(text, '\t', (size_t)(end - text)));
         text = tab + 1)
        if (!feed(cells, text, (size_t)(tab - text)) || !feed(cells, " ", 1))
            return false;
    return feed(cells, text, (size_t)(end - text));
}

void rcal_cells_peek(rcal_cells *cells, char separator, const rcal_lines *lines) {
    const size_t mark = rcal_lines_comment_mark(lines);
    /* rostopic's "%time" keeps its mark, which tells it from the time in the message. */
    const size_t skipped = strncmp(lines->text, "%time,", strlen("%time,")) == 0 ? 0 : mark;
    start_row(cells, separator);
    feed_line(cells, lines->text + skipped, lines->length - skipped);
    csv_fini(&cells->parser, end_cell, end_row, cells);
}

/* Most rows have no quotes, and splitting them here takes a third of libcsv's time. */
static bool split_plainly(rcal_cells *cells, char separator, const rcal_lines *lines) {
    char *cell = cells->text;
    char *end = mempcpy(cell, lines->text, lines->length);
    *end = '\0';
    if (separator == ' ' || lines->length >= RCAL_MAX_COLUMNS || strchrnul(cell, '"') != end)
        return false;
    cells->count = cells->filled = 0;
    for (char *next = NULL; cell <= end; cell = next + 1) {
        char *last = next = strchrnul(cell, separator);
        while (cell < last && (*cell == ' ' || *cell == '\t'))
            cell++;
        while (cell < last && (last[-1] == ' ' || last[-1] == '\t'))
            last--;
        *last = '\0';
        cells->items[cells->count++] = cell;
        cells->filled = cell < last ? cells->count : cells->filled;
    }
    return true;
}

rcal_status rcal_cells_read(rcal_cells *cells, char separator, rcal_lines *lines, rcal_error *error) {
    if (split_plainly(cells, separator, lines))
        return RCAL_OK;
    const int first = lines->number;
    rcal_status status = RCAL_OK;
    size_t bytes = lines->length;
    start_row(cells, separator);
    while (bytes <= RCAL_MAX_LINE_BYTES && feed_line(cells, lines->text, lines->length) &&
           feed(cells, "\n", 1) && !cells->complete && rcal_lines_next(lines, &status, error)) {
        bytes += lines->length + 1;
        /* Otherwise a stray quote would swallow the rows up to the next one. */
        csv_set_opts(&cells->parser, CSV_REPALL_NL | CSV_EMPTY_IS_NULL | CSV_STRICT);
    }
    if (status != RCAL_OK || cells->complete)
        return status;
    if (csv_error(&cells->parser) == CSV_ENOMEM)
        return RCAL_OUT_OF_MEMORY(error);
    return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: a quote is never closed", lines->path, first);
}
