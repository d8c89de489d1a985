/* Draws that are fetched a few columns at a time, so that they need not fit in memory. */
#pragma once

#include "model/numeric/draws.h"

typedef struct {
    size_t columns, chains, length;
    char (*names)[RCAL_NAME_SIZE];
    /* Writes the listed columns as [column][chain][draw]. Threads may call it at once. */
    rcal_status (*load)(const void *context, const size_t *columns, size_t count, double *values,
                        rcal_error *error);
    const void *context;
} rcal_draws_source;

/* Borrows draws that are in memory. */
rcal_draws_source rcal_draws_as_source(const rcal_draws *draws);

/* Creates draws of the listed columns; with `columns` null, of the first `count`. */
rcal_status rcal_draws_take(const rcal_draws_source *source, const size_t *columns, size_t count,
                            rcal_draws *draws, rcal_error *error);

/* The index of the column with this name, or `source->columns`. */
size_t rcal_draws_source_find(const rcal_draws_source *source, const char *name);
