/* What the top of a draws file says: the meaning of each column, and CmdStan's settings. */
#ifndef RCAL_DATA_DRAWS_HEADER_PRIVATE_H
#define RCAL_DATA_DRAWS_HEADER_PRIVATE_H

#include "data/table/table.h"
#include "model/numeric/draws.h"

#include <stdint.h>

#define RCAL_NO_DRAWS_COLUMN SIZE_MAX

typedef struct {
    char name[RCAL_NAME_SIZE];
    size_t cell;   /* in the file */
    size_t column; /* in the draws */
} rcal_draws_field;

typedef struct {
    size_t chain_cell, draw_cell; /* or RCAL_NO_DRAWS_COLUMN */
    size_t count;
    rcal_draws_field *fields; /* sorted by name */
    /* From CmdStan's comments; zero in other files. */
    bool saves_warmup, fixed_parameters;
    size_t warmup, thin, tree_depth_limit;
} rcal_draws_header;

/* Opens a draws file. The header must outlive the table, and both need freeing even after a failure. */
rcal_status rcal_draws_header_open(const char *path, rcal_draws_header *header, rcal_table **table,
                                   rcal_error *error);
void rcal_draws_header_free(rcal_draws_header *header);

/* Gives the fields the columns that they have in the first file, whose names they must share. */
rcal_status rcal_draws_header_match(rcal_draws_header *header, const rcal_table *table,
                                    const rcal_draws_header *first, const char *first_path,
                                    rcal_error *error);

size_t rcal_draws_header_warmup_rows(const rcal_draws_header *header);

#endif
