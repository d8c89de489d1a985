#include "data/table/column_file.h"

#include "data/table/table.h"
#include "model/numeric/scratch.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

static rcal_status find_column(const rcal_table *table, const char *name, size_t *column, rcal_error *error) {
    const size_t columns = rcal_table_columns(table);
    for (*column = 0; *column < columns; ++*column)
        if (columns == 1 || strcasecmp(rcal_table_name(table, *column), name) == 0)
            return RCAL_OK;
    return rcal_table_fail(table, error, "no column is named '%s'", name);
}

static rcal_status read_values(const char *path, const char *name, double **values, size_t *count,
                               rcal_error *error) {
    RCAL_AUTO_POINTER(rcal_table) table = NULL;
    size_t column = 0;
    RCAL_TRY(rcal_table_open(path, NULL, &table, error));
    RCAL_TRY(find_column(table, name, &column, error));
    rcal_status status = RCAL_OK;
    for (size_t capacity = 0; rcal_table_next(table, &status, error); ++*count) {
        if (*count == capacity) {
            capacity = 2 * capacity + 256;
            RCAL_TRY(rcal_resize(values, capacity, sizeof **values, error));
        }
        RCAL_TRY(rcal_table_number(table, column, *values + *count, error));
        if (!isfinite((*values)[*count]))
            return rcal_table_fail(table, error, "expected a finite number, not '%s'",
                                   rcal_table_text(table, column));
    }
    RCAL_TRY(status);
    return *count > 0 ? RCAL_OK : RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: holds no rows", path);
}

rcal_status rcal_column_read(const char *path, const char *name, double **values, size_t *count,
                             rcal_error *error) {
    *values = NULL;
    *count = 0;
    const rcal_status status = read_values(path, name, values, count, error);
    if (status != RCAL_OK) {
        free(*values);
        *values = NULL;
    }
    return status;
}
