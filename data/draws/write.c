#include "data/draws/draws_file.h"

#include "data/output.h"
#include "data/table/csv_write.h"
#include "data/table/number.h"

#include <stdlib.h>

enum { BLOCK_VALUES = 8192 };

static char *format_row(const rcal_draws *draws, size_t row, char *end) {
    const size_t chain = row / draws->length + 1, draw = row % draws->length + 1;
    end += rcal_number_format((double)chain, end);
    for (size_t column = 0; column <= draws->columns; column++) {
        *end++ = ',';
        end += rcal_number_format(column ? rcal_draws_column(draws, column - 1)[row] : (double)draw, end);
    }
    *end = '\n';
    return end + 1;
}

/* Threads format blocks of rows, and write them in turn. */
rcal_status rcal_draws_print(FILE *stream, const rcal_draws *draws, rcal_error *error) {
    const size_t rows = draws->chains * draws->length, width = draws->columns + 2,
                 block = BLOCK_VALUES / width + 1;
    bool allocated = true;
    fputs(draws->columns ? "chain,draw," : "chain,draw\n", stream);
    for (size_t column = 0; column < draws->columns; column++)
        rcal_csv_write_text(stream, draws->names[column], column + 1 < draws->columns ? ',' : '\n');
#pragma omp parallel for ordered schedule(dynamic) reduction(& : allocated)
    for (size_t first = 0; first < rows; first += block) {
        char *text = malloc(block * width * RCAL_NUMBER_SIZE), *end = text;
        for (size_t row = first; text && row < first + block && row < rows; row++)
            end = format_row(draws, row, end);
        allocated &= text != NULL;
#pragma omp ordered
        if (text)
            fwrite(text, 1, (size_t)(end - text), stream);
        free(text);
    }
    return allocated ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
}

rcal_status rcal_draws_write(const char *path, const rcal_draws *draws, rcal_error *error) {
    RCAL_AUTO(rcal_output) output = {0};
    FILE *stream = NULL;
    RCAL_TRY(rcal_output_add(&output, path, &stream, error));
    RCAL_TRY(rcal_draws_print(stream, draws, error));
    return rcal_output_finish(&output, RCAL_OK, error);
}
