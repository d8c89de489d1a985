/* Finds an unused column that tells two bodies, or two tags, apart. Its name could be anything, so it is
 * known by what it does: the log jumps when its value changes, and is smooth within each value. */
#pragma once

#include "data/table/records.h"

/* Starts zeroed. */
typedef struct {
    struct rcal_watched_column *columns;
    size_t count;
    bool has_begun;
} rcal_bodies;

/* Shows it where the current row puts the body. */
rcal_status rcal_bodies_watch(rcal_bodies *bodies, const rcal_records *records, double x, double y);

/* Writes "the column NAME (a, b)" and NAME=a, or returns false when there is no such column. */
bool rcal_bodies_describe(const rcal_bodies *bodies, const rcal_records *records,
                          char description[RCAL_ITEM_SIZE], char condition[RCAL_ITEM_SIZE]);

void rcal_bodies_free(rcal_bodies *bodies);
