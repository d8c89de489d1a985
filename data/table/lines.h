/* The lines of a file or a pipe, with any line ending, in bounded memory. */
#pragma once

#include "model/numeric/status.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *path;
    int descriptor;
    char *buffer;
    size_t next, filled; /* offsets into the buffer */
    bool exhausted;
    bool peeking; /* keeps what has been read, and ends early when that is a lot */
    int number;   /* of the current line, from 1 */
    const char *text;
    size_t length;
} rcal_lines;

/* Starts out peeking. Borrows the path. Close it even after a failure. */
rcal_status rcal_lines_open(rcal_lines *lines, const char *path, rcal_error *error);
void rcal_lines_close(rcal_lines *lines);

/* False at the end, and on a failure, which it puts in `status`. */
bool rcal_lines_next(rcal_lines *lines, rcal_status *status, rcal_error *error);

/* Goes back to the first line, which is possible only while peeking. */
void rcal_lines_rewind(rcal_lines *lines);

/* The length of the line's comment mark (#, % or //) with the spaces before it, or 0. */
size_t rcal_lines_comment_mark(const rcal_lines *lines);
