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

static rcal_status read_values(rcal_table *table, size_t column, double **values, size_t *count,
                               rcal_error *error) {
    rcal_status status = RCAL_OK;
    for (size_t capacity = 0; status == RCAL_OK && rcal_table_next(table, &status, error); ++*count) {
        if (*count == capacity) {
            capacity = 2 * capacity + 256;
            RCAL_TRY(rcal_resize(values, capacity, sizeof **values, error));
        }
        status = rcal_table_number(table, column, *values + *count, error);
        if (status == RCAL_OK && !isfinite((*values)[*count]))
            return rcal_table_fail(table, error, "expected a finite number, not '%s'",
                                   rcal_table_text(table, column));
    }
    if (status == RCAL_OK && *count == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: holds no rows", rcal_table_path(table));
    return status;
}

rcal_status rcal_column_read(const char *path, const char *name, double **values, size_t *count,
                             rcal_error *error) {
    *values = NULL;
    *count = 0;
    rcal_table *table = NULL;
    size_t column = 0;
    rcal_status status = rcal_table_open(path, NULL, &table, error);
    if (status == RCAL_OK)
        status = find_column(table, name, &column, error);
    if (status == RCAL_OK)
        status = read_values(table, column, values, count, error);
    rcal_table_free(table);
    if (status != RCAL_OK) {
        free(*values);
        *values = NULL;
    }
    return status;
}
