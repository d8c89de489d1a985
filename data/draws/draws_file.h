/* Draws files: ours, with the header `chain,draw,NAME,...`, and CmdStan's, one file a chain. */
#ifndef RCAL_DATA_DRAWS_DRAWS_FILE_H
#define RCAL_DATA_DRAWS_DRAWS_FILE_H

#include "model/numeric/draws.h"
#include "model/numeric/notes.h"

#include <stdio.h>

RCAL_BEGIN_C

/* Rows times columns, in all the files of a fit. */
enum { RCAL_MAX_DRAW_VALUES = 100000000 };

/* Reads the files as the chains of one fit. They must name the same columns, and the chains must be
 * equally long. Rows may come in any order, and values may be nan, inf or -inf. CmdStan's saved warm-up is
 * left out, with a note; `notes` may be null. */
rcal_status rcal_draws_read(const char *const *paths, size_t count, rcal_draws *draws, rcal_notes *notes,
                            rcal_error *error);

/* The same, and sets `tree_depth_limit` if the files state it, as CmdStan's do. */
rcal_status rcal_draws_read_with_limit(const char *const *paths, size_t count, rcal_draws *draws,
                                       int *tree_depth_limit, rcal_notes *notes, rcal_error *error);

/* Writes the file whole or not at all. Every value reads back exactly. */
rcal_status rcal_draws_write(const char *path, const rcal_draws *draws, rcal_error *error);

/* The same into a stream of data/output.h. */
void rcal_draws_print(FILE *stream, const rcal_draws *draws);

RCAL_END_C

#endif
