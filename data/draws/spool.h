/* A table of numbers that is written by rows and read by columns. Memory holds one strip of rows; the earlier
 * strips lie, each transposed, in a nameless file under $TMPDIR. */
#pragma once

#include "model/numeric/status.h"

#include <stddef.h>

typedef struct rcal_spool rcal_spool;

/* Null when memory runs out. */
rcal_spool *rcal_spool_create(size_t columns);
void rcal_spool_free(rcal_spool *spool);

rcal_status rcal_spool_append(rcal_spool *spool, const double *row, rcal_error *error);

/* Writes row r of the i-th listed column to values[i * rows + place[r]], or with `place` null to
 * values[i * rows + r]. Threads may call it at once. */
rcal_status rcal_spool_read(const rcal_spool *spool, const size_t *columns, size_t count, const size_t *place,
                            double *values, rcal_error *error);
