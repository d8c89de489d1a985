/* The cells of a fit's files, matched by column name, before anything says which of them number the rows. */
#pragma once

#include "data/draws/spool.h"
#include "model/numeric/draws.h"
#include "model/numeric/status.h"

typedef struct {
    int file, line;
} rcal_row_origin;

typedef struct {
    char name[RCAL_NAME_SIZE];
    size_t numbers, texts; /* how many cells hold each; text is stored as NaN */
    rcal_row_origin first_text;
    char text[32]; /* the start of that cell */
} rcal_cell_column;

typedef struct {
    const char *const *paths;
    size_t column_count, rows;
    rcal_cell_column *columns; /* in the first file's order */
    rcal_row_origin *origins;  /* [rows] */
    rcal_spool *spool;
    /* From CmdStan's comments; empty or zero in other files. */
    char method[32];
    int tree_depth_limit;
} rcal_draws_cells;

/* Leaves out CmdStan's rows that are not draws. The cells need freeing even after a failure. */
rcal_status rcal_draws_cells_read(const char *const *paths, size_t count, rcal_draws_cells *cells,
                                  rcal_notes *notes, rcal_error *error);
void rcal_draws_cells_free(rcal_draws_cells *cells);

/* The first column with this name in either case, or `column_count`. */
size_t rcal_draws_cells_find(const rcal_draws_cells *cells, const char *name);
