/* The fields of a log, the names and units that people give them, and the columns they are found in. */
#pragma once

#include "data/table/names.h"
#include "data/table/table.h"
#include "model/run.h"

/* Where a field's values come from. */
typedef struct {
    enum { RCAL_ABSENT, RCAL_IN_COLUMN, RCAL_CONSTANT } origin;
    bool mapped; /* by the user */
    bool negated;
    size_t column;
    const rcal_unit *unit;          /* null when none is stated */
    double rate;                    /* Hz, for a time that is a frame number; otherwise 0 */
    const rcal_unit *fraction_unit; /* for a time in two columns; otherwise null */
    size_t fraction_column;
    char constant[RCAL_ID_SIZE];
} rcal_binding;

/* Whether the cell is a column that the mapping mentions. */
bool rcal_mapping_mentions(const char *mapping, const char *cell);

/* Applies a mapping: a list, with commas, of FIELD=COLUMN[:UNIT], FIELD=:UNIT or FIELD=@VALUE. A time may
 * also be COLUMN:20Hz or SECONDS+FRACTION[:UNIT]. Fields that it gives no column are then found by name. */
rcal_status rcal_fields_bind(const rcal_table *table, const rcal_field *fields, size_t count,
                             const char *mapping, rcal_binding *bindings, rcal_error *error);

bool rcal_column_is_bound(const rcal_binding *bindings, size_t count, size_t column);

/* The column with this name, or this number from 1. */
rcal_status rcal_column_find(const rcal_table *table, const char *name, size_t *column, rcal_error *error);

/* The column's name, or its number when it has none. */
const char *rcal_column_label(const rcal_table *table, size_t column, char label[RCAL_ITEM_SIZE]);

/* Lists "a, b, c" the columns that none of the `count` bindings takes, cut to fit. */
void rcal_list_columns(const rcal_table *table, const rcal_binding *bindings, size_t count, char *list,
                       size_t size);
