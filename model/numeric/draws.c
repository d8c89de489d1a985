#include "model/numeric/draws.h"

#include <stdlib.h>
#include <string.h>

rcal_status rcal_draws_create(rcal_draws *draws, size_t columns, size_t chains, size_t length,
                              rcal_error *error) {
    *draws = (rcal_draws){.columns = columns, .chains = chains, .length = length};
    size_t cells = 0;
    if (!__builtin_mul_overflow(chains, length, &cells) && !__builtin_mul_overflow(cells, columns, &cells)) {
        draws->names = calloc(columns ? columns : 1, sizeof *draws->names);
        draws->values = calloc(cells ? cells : 1, sizeof *draws->values);
    }
    if (draws->names && draws->values)
        return RCAL_OK;
    rcal_draws_free(draws);
    return RCAL_OUT_OF_MEMORY(error);
}

void rcal_draws_free(rcal_draws *draws) {
    if (!draws)
        return;
    free(draws->names);
    free(draws->values);
    *draws = (rcal_draws){0};
}

double *rcal_draws_find(const rcal_draws *draws, const char *name) {
    for (size_t column = 0; column < draws->columns; column++)
        if (strcmp(draws->names[column], name) == 0)
            return rcal_draws_column(draws, column);
    return NULL;
}

void rcal_draws_copy_columns(const rcal_draws *from, size_t first, size_t count, rcal_draws *to, size_t at) {
    memcpy(to->names[at], from->names[first], count * sizeof *from->names);
    memcpy(rcal_draws_column(to, at), rcal_draws_column(from, first),
           count * from->chains * from->length * sizeof *from->values);
}
