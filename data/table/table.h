/* The one reader of text tables. It streams rows, finds the header below any titles and the separator
 * (comma, semicolon, tab, bar or aligned spaces), and passes over blank rows and comments.
 *
 *     RCAL_AUTO_POINTER(rcal_table) table = NULL;
 *     RCAL_TRY(rcal_table_open(path, NULL, &table, error));
 *     rcal_status status = RCAL_OK;
 *     while (rcal_table_next(table, &status, error))
 *         RCAL_TRY(rcal_table_number(table, 0, &value, error));
 *     return status;
 *
 * data/table/records.h adds named fields, units and skipped rows on top of it. */
#pragma once

#include "model/numeric/text.h"

#include <stdbool.h>
#include <stddef.h>

enum { RCAL_MAX_LINE_BYTES = 16 << 20, RCAL_MAX_COLUMNS = 500000, RCAL_MAX_LINES = 10000000 };

typedef struct rcal_table rcal_table;

/* Any member may be null. */
typedef struct {
    /* How many wanted columns these cells name. The header is the first line that names the most.
     * Without it, the header is the line above the first row of numbers. */
    size_t (*count_wanted)(const char *const *cells, size_t count, void *context);
    /* Receives each line that starts with #, % or //, whole and in order, those above the header too. */
    void (*on_comment)(const char *line, void *context);
    void *context;
    bool takes_labels; /* the rows may be lines such as "from: 1A  Range: 1.62 m" */
} rcal_table_options;

/* `options` may be null. The path may be a pipe. */
rcal_status rcal_table_open(const char *path, const rcal_table_options *options, rcal_table **table,
                            rcal_error *error);
void rcal_table_free(rcal_table *table);
RCAL_ALLOW_AUTO_POINTER(rcal_table)

const char *rcal_table_path(const rcal_table *table);
size_t rcal_table_columns(const rcal_table *table);

/* False for a file that starts with its numbers; its columns are then named "". */
bool rcal_table_has_header(const rcal_table *table);
const char *rcal_table_name(const rcal_table *table, size_t column);

/* Moves to the next row. False at the end, and on a failure, which it puts in `status`. A row with more
 * cells than the header is a failure unless it is a sentence, and so, at the end, is a number like 1,234 that
 * the rest of the file does not settle. */
bool rcal_table_next(rcal_table *table, rcal_status *status, rcal_error *error);

/* The line on which the current row starts, from 1; before the first row, the header's. */
int rcal_table_line(const rcal_table *table);

/* How many cells the current row has. Those past them read as "". */
size_t rcal_table_cells(const rcal_table *table);

/* Valid until the next row. */
const char *rcal_table_text(const rcal_table *table, size_t column);

/* NaN for a cell that is empty or says NA, nan, null and so on; infinite for inf. Fails on other text,
 * naming the file, the line and the column. Decimal commas are understood. */
rcal_status rcal_table_number(rcal_table *table, size_t column, double *value, rcal_error *error);

/* The same, times 10^`power` with no further rounding, and with no message: false on text. */
bool rcal_table_try_number(rcal_table *table, size_t column, int power, double *value);

/* Fails with "PATH:LINE: cause", for the current row. */
#define rcal_table_fail(table, error, ...)                                                        \
    RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: %s", rcal_table_path(table), rcal_table_line(table), \
              rcal_format(__VA_ARGS__).text)

/* ' ' for aligned spaces, between which a short row does not say which cell is missing; ':' for labels. */
char rcal_table_separator(const rcal_table *table);
