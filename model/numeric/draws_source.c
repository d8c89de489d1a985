#include "model/numeric/draws_source.h"

#include <string.h>

static rcal_status copy_columns(const void *context, const size_t *columns, size_t count, double *values,
                                rcal_error *error) {
    const rcal_draws *draws = context;
    const size_t size = draws->chains * draws->length;
    (void)error;
    for (size_t i = 0; i < count; i++)
        memcpy(values + i * size, rcal_draws_column(draws, columns[i]), size * sizeof *values);
    return RCAL_OK;
}

rcal_draws_source rcal_draws_as_source(const rcal_draws *draws) {
    return (rcal_draws_source){draws->columns, draws->chains, draws->length,
                               draws->names,   copy_columns,  draws};
}

rcal_status rcal_draws_take(const rcal_draws_source *source, const size_t *columns, size_t count,
                            rcal_draws *draws, rcal_error *error) {
    rcal_status status = rcal_draws_create(draws, count, source->chains, source->length, error);
    for (size_t i = 0; status == RCAL_OK && i < count; i++) {
        memcpy(draws->names[i], source->names[columns ? columns[i] : i], RCAL_NAME_SIZE);
        if (!columns)
            status = source->load(source->context, &i, 1, rcal_draws_column(draws, i), error);
    }
    if (status == RCAL_OK && columns)
        status = source->load(source->context, columns, count, draws->values, error);
    if (status != RCAL_OK)
        rcal_draws_free(draws);
    return status;
}

size_t rcal_draws_source_find(const rcal_draws_source *source, const char *name) {
    size_t column = 0;
    while (column < source->columns && strcmp(source->names[column], name) != 0)
        column++;
    return column;
}
