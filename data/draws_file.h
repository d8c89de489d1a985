/* Draws files: ours, with the header `chain,draw,NAME,...`, and CmdStan's, one file a chain. */
#ifndef RCAL_DATA_DRAWS_FILE_H
#define RCAL_DATA_DRAWS_FILE_H

#include "model/numeric/draws.h"
#include "model/numeric/notes.h"

RCAL_BEGIN_C

/* Reads the files as the chains of one fit. They must name the same columns, and the chains must be
 * equally long. Values may be nan, inf or -inf. CmdStan's saved warm-up is left out, with a note. */
rcal_status rcal_draws_read(const char *const *paths, size_t count, rcal_draws *draws, rcal_notes *notes,
                            rcal_error *error);

/* Writes the file whole or not at all. */
rcal_status rcal_draws_write(const char *path, const rcal_draws *draws, rcal_error *error);

RCAL_END_C

#endif
