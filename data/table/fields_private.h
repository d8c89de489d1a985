/* The fields of a log, the names and units that people give them, and the columns they are found in. */
#ifndef RCAL_DATA_TABLE_FIELDS_PRIVATE_H
#define RCAL_DATA_TABLE_FIELDS_PRIVATE_H

#include "data/table/table.h"
#include "model/run.h"

typedef enum {
    RCAL_QUANTITY_ID,
    RCAL_QUANTITY_PLAIN,
    RCAL_QUANTITY_TIME,
    RCAL_QUANTITY_LENGTH,
    RCAL_QUANTITY_ANGLE,
    RCAL_QUANTITY_SPEED,
    RCAL_QUANTITY_TURN_RATE
} rcal_quantity;

typedef struct {
    const char *name;
    rcal_quantity quantity;
    const char *aliases; /* best first; letters and digits alone, with spaces between aliases */
} rcal_field;

/* A value in this unit, times 10^`power` and then `factor`, is in seconds, metres and radians. */
typedef struct {
    rcal_quantity quantity;
    int power;
    double factor;
    const char *names;
} rcal_unit;

/* Where a field's values come from. */
typedef struct {
    enum { RCAL_ABSENT, RCAL_IN_COLUMN, RCAL_CONSTANT } origin;
    bool mapped; /* by the user */
    size_t column;
    const rcal_unit *unit; /* null when none is stated */
    char constant[RCAL_ID_SIZE];
} rcal_binding;

/* The unit with this name, which may be bracketed, or null. */
const rcal_unit *rcal_unit_find(rcal_quantity quantity, const char *name);

/* Whether the cell is one of the field's names, with or without a unit. */
bool rcal_field_is_named(const rcal_field *field, const char *cell);

/* Whether the cell is a column that the mapping mentions. */
bool rcal_mapping_mentions(const char *mapping, const char *cell);

/* Applies a mapping: a list, with commas, of FIELD=COLUMN[:UNIT], FIELD=:UNIT or FIELD=@VALUE, where a
 * column is a name or a number from 1. Fields that it gives no column are then found by name. */
rcal_status rcal_fields_bind(const rcal_table *table, const rcal_field *fields, size_t count,
                             const char *mapping, rcal_binding *bindings, rcal_error *error);

bool rcal_column_is_bound(const rcal_binding *bindings, size_t count, size_t column);

/* The header as "a, b, c", cut to fit. */
void rcal_list_columns(const rcal_table *table, char *list, size_t size);

/* The letters and digits of a name, in lower case, as aliases are written. */
void rcal_name_key(const char *name, char *key, size_t size);

#endif
