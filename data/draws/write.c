#include "data/draws/draws_file.h"

#include "data/output.h"
#include "data/table/csv_write.h"

#include <math.h>

void rcal_draws_print(FILE *stream, const rcal_draws *draws) {
    fputs(draws->columns ? "chain,draw," : "chain,draw\n", stream);
    for (size_t column = 0; column < draws->columns; column++)
        rcal_csv_write_text(stream, draws->names[column], column + 1 < draws->columns ? ',' : '\n');
    for (size_t row = 0; row < draws->chains * draws->length; row++) {
        const size_t chain = row / draws->length + 1, draw = row % draws->length + 1;
        rcal_csv_write_number(stream, (double)chain, ',');
        rcal_csv_write_number(stream, (double)draw, draws->columns ? ',' : '\n');
        for (size_t column = 0; column < draws->columns; column++) {
            const double value = rcal_draws_column(draws, column)[row];
            const char end = column + 1 < draws->columns ? ',' : '\n';
            if (isnan(value))
                rcal_csv_write_text(stream, "nan", end);
            else
                rcal_csv_write_number(stream, value, end);
        }
    }
}

rcal_status rcal_draws_write(const char *path, const rcal_draws *draws, rcal_error *error) {
    rcal_output output = {0};
    FILE *stream = NULL;
    const rcal_status status = rcal_output_add(&output, path, &stream, error);
    if (status == RCAL_OK)
        rcal_draws_print(stream, draws);
    return rcal_output_finish(&output, status, error);
}
