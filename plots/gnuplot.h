/* One run of gnuplot, from a script in memory to its output in memory. */
#pragma once

#include "model/numeric/status.h"

#include <stddef.h>

typedef struct {
    char *bytes;
    size_t size;
} rcal_buffer;

/* Finds gnuplot on the PATH and starts it with no shell and no start-up file. The caller frees
 * `output->bytes`, after a failure too. */
rcal_status rcal_gnuplot_run(rcal_buffer script, rcal_buffer *output, rcal_error *error);
