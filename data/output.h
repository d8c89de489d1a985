/* Files that are written whole or not at all, one or several together.
 *
 *     RCAL_AUTO(rcal_output) output = {0};
 *     FILE *stream = NULL;
 *     RCAL_TRY(rcal_output_add(&output, path, &stream, error));
 *     fputs("...", stream);
 *     return rcal_output_finish(&output, RCAL_OK, error);
 *
 * Each file is written under a hidden name and renamed once all have closed without error, so a full disk
 * or a crash leaves earlier results as they were. Writes need no checks: finishing finds any that failed. */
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
 * Zeroes the output. The calling thread takes no signal between the first rename and the last. */
rcal_status rcal_output_finish(rcal_output *output, rcal_status status, rcal_error *error);

/* Discards whatever has not been put in place. */
static inline void rcal_output_free(rcal_output *output) {
    (void)rcal_output_finish(output, RCAL_IO_FAILURE, NULL);
}

/* As rcal_output_finish, for files that are all in `folder`, but fails rather than replace or remove one that
 * `author` (a word) did not write, or that has changed since. The folder's `.rangecal` lists who wrote what.
 */
rcal_status rcal_output_finish_as(rcal_output *output, const char *folder, const char *author,
                                  rcal_status status, rcal_error *error);

/* Makes the folder and waits until no other process holds it. Closing `*lock` releases it. */
rcal_status rcal_output_lock(const char *folder, int *lock, rcal_error *error);

/* Removes the hidden files of all this process's unfinished outputs. Safe in a signal handler. */
void rcal_output_abandon_all(void);

RCAL_END_C

#endif
