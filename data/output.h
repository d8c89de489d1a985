/* Files that are written whole or not at all, one or several together.
 *
 *     rcal_output output = {0};
 *     FILE *stream = NULL;
 *     rcal_status status = rcal_output_add(&output, path, &stream, error);
 *     if (status == RCAL_OK)
 *         fputs("...", stream);
 *     return rcal_output_finish(&output, status, error);
 *
 * A staged file has no name until the end, so a full disk, a crash or Ctrl-C leaves earlier results as
 * they were, and no litter. Writes need no checks: finishing finds any that failed. */
#ifndef RCAL_DATA_OUTPUT_H
#define RCAL_DATA_OUTPUT_H

#include "model/numeric/status.h"

#include <stdio.h>

RCAL_BEGIN_C

/* Starts zeroed. */
typedef struct {
    struct rcal_staged_file *files;
    size_t count;
} rcal_output;

/* Stages a file in a folder that exists. The output owns the stream. A device or a pipe, such as
 * /dev/stdout, is written directly. */
rcal_status rcal_output_add(rcal_output *output, const char *path, FILE **stream, rcal_error *error);

/* Stages `folder/name`, where the name may be like "draws/scale.csv". Folders are made at the end. */
rcal_status rcal_output_add_in(rcal_output *output, const char *folder, const char *name, FILE **stream,
                               rcal_error *error);

/* Removes `folder/name` at the end, if it exists: a file that would be stale beside the new ones. */
rcal_status rcal_output_remove_in(rcal_output *output, const char *folder, const char *name,
                                  rcal_error *error);

/* Puts every file in place when `status` is RCAL_OK, and otherwise discards them all and returns `status`.
 * Zeroes the output. Signals that would end the process wait for the renames, so call it from one
 * thread at a time. */
rcal_status rcal_output_finish(rcal_output *output, rcal_status status, rcal_error *error);

RCAL_END_C

#endif
