/* Splits a row into cells, with libcsv. */
#pragma once

#include "data/table/lines.h"

#include <csv.h>

typedef struct {
    struct csv_parser parser;
    char separator; /* a space stands for any run of spaces and tabs */
    const char **items;
    size_t count;  /* may pass RCAL_MAX_COLUMNS, where storing stops */
    size_t filled; /* the count up to the last cell that is not empty */
    char *text, *text_end;
    bool complete, has_zero;
} rcal_cells;

/* Free them even after a failure. */
rcal_status rcal_cells_create(rcal_cells *cells, rcal_error *error);
void rcal_cells_free(rcal_cells *cells);

/* Splits the current line alone, without its comment mark. An open quote ends with the line. */
void rcal_cells_peek(rcal_cells *cells, char separator, const rcal_lines *lines);

/* Splits the row that starts on the current line, and reads on while a quoted cell is open. */
rcal_status rcal_cells_read(rcal_cells *cells, char separator, rcal_lines *lines, rcal_error *error);
