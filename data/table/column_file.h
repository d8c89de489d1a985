/* One column of numbers from a table, for values that pair with others by their position. */
#pragma once

#include "model/numeric/status.h"

#include <stddef.h>

/* Reads the column of this name, or a table's only column. No row can be skipped without shifting the rest,
 * so a value that is not finite is a failure. The caller frees `*values`. */
rcal_status rcal_column_read(const char *path, const char *name, double **values, size_t *count,
                             rcal_error *error);
