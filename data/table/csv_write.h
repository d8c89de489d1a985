/* The cells of a CSV file. Streams come from data/output.h, which reports failed writes. */
#pragma once

#include "model/numeric/status.h"

#include <stdio.h>

/* `end` follows the last cell: ',' or '\n'. */

/* Quotes the text if need be. Text that a spreadsheet would run as a formula gets an apostrophe in front,
 * which the table reader takes off again. */
void rcal_csv_write_text(FILE *stream, const char *text, char end);

/* The shortest text that reads back exactly. NaN is an empty cell. */
void rcal_csv_write_number(FILE *stream, double value, char end);
void rcal_csv_write_numbers(FILE *stream, const double *values, size_t count, char end);

/* The text of a cell without that apostrophe. */
const char *rcal_csv_unguard(const char *cell);
