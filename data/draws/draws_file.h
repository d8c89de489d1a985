/* Draws files: ours, with the header `chain,draw,NAME,...`, and those of CmdStan, cmdstanpy and R. */
#pragma once

#include "model/numeric/draws_source.h"
#include "model/numeric/status.h"

#include <stdio.h>

/* Rows times columns, in all the files of a fit. */
enum { RCAL_MAX_DRAW_VALUES = 1000000000 };

typedef struct {
    rcal_draws_source source;
    int tree_depth_limit;      /* 0 unless the files state it */
    const char *approximation; /* "variational", "Pathfinder" and so on; null for Markov chains */
    struct rcal_draws_index *index;
} rcal_draws_file;

/* Opens the files as the chains of one fit, keeping a few megabytes of it in memory and the rest in a
 * temporary file. They must name the same columns, and the chains must be equally long. Rows may come in any
 * order, and values may be nan, inf or -inf. What is left out gets a note; `notes` may be null. The paths may
 * be pipes. */
rcal_status rcal_draws_open(const char *const *paths, size_t count, rcal_draws_file *file, rcal_notes *notes,
                            rcal_error *error);
void rcal_draws_close(rcal_draws_file *file);

/* The same, all into memory. */
rcal_status rcal_draws_read(const char *const *paths, size_t count, rcal_draws *draws, rcal_notes *notes,
                            rcal_error *error);

/* Writes the file whole or not at all. Every value reads back exactly. */
rcal_status rcal_draws_write(const char *path, const rcal_draws *draws, rcal_error *error);

/* The same into a stream of data/output.h. */
rcal_status rcal_draws_print(FILE *stream, const rcal_draws *draws, rcal_error *error);
