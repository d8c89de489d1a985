/* The cells of a CSV file. Streams come from data/output.h, which reports failed writes. */
#ifndef RCAL_DATA_TABLE_CSV_WRITE_H
#define RCAL_DATA_TABLE_CSV_WRITE_H

#include "model/numeric/api.h"

#include <stdio.h>

RCAL_BEGIN_C

/* `end` follows the last cell: ',' or '\n'. */

/* Quotes the text if need be. Text that a spreadsheet would run as a formula gets an apostrophe in front,
 * which the table reader takes off again. */
void rcal_csv_write_text(FILE *stream, const char *text, char end);

/* The shortest text that reads back exactly. NaN is an empty cell. */
void rcal_csv_write_number(FILE *stream, double value, char end);
void rcal_csv_write_numbers(FILE *stream, const double *values, size_t count, char end);

/* The text of a cell without that apostrophe. */
const char *rcal_csv_unguard(const char *cell);

RCAL_END_C

#endif
