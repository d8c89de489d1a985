/* The rows of a file as they are collected, each with its line, and putting them in time order. */
#pragma once

#include "data/table/records.h"

/* Starts zeroed but for the size. */
typedef struct {
    size_t size; /* of an item */
    void *items;
    int *lines;
    size_t count, capacity;
} rcal_rows;

rcal_status rcal_rows_add(rcal_rows *rows, const void *item, int line, rcal_error *error);

/* Keeps the rows for which `keep` is true, and counts the others. It sees the rows in order, with the last
 * one kept (or null), which it may change. */
rcal_tally rcal_rows_filter(rcal_rows *rows, bool (*keep)(void *item, void *last_kept, void *context),
                            void *context);

/* For items whose first member is their time. The sort is stable. */
rcal_status rcal_rows_sort(rcal_rows *rows, rcal_error *error);

/* A `keep` that leaves the first row of each time. */
bool rcal_row_is_later(void *item, void *last_kept, void *context);

/* s; the median interval between distinct times of sorted rows, or 0 when there is none. */
double rcal_rows_period(const rcal_rows *rows);

/* Reports on the records that the rows came from, drops the rows whose time is 0 only because nothing set it,
 * and sorts the rest. */
rcal_status rcal_rows_finish(rcal_rows *rows, const rcal_records *records);

void rcal_rows_free(rcal_rows *rows);

/* Hands over the items, which the caller frees, and zeroes the rows. */
void *rcal_rows_release(rcal_rows *rows, size_t *count);
