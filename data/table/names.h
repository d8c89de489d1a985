/* What a column's name says: which field it holds, and in which unit. */
#pragma once

#include "data/table/spelling.h"

#include <stddef.h>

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
    const char *aliases; /* keys, best first, with spaces between them */
} rcal_field;

/* A value in this unit, times 10^`power` and then `factor`, is in seconds, metres and radians. */
typedef struct {
    rcal_quantity quantity;
    int power;
    double factor;
    const char *symbol;
    const char *aliases;
} rcal_unit;

typedef struct {
    char key[RCAL_ITEM_SIZE];
    const rcal_unit *unit;
    const char *unknown_unit; /* what stands in brackets, when that is no unit */
} rcal_column_name;

/* The letters and digits of a name, in lower case. */
void rcal_name_key(const char *name, char *key, size_t size);

/* The unit with this name, which may be bracketed, or null. */
const rcal_unit *rcal_unit_find(rcal_quantity quantity, const char *name);

rcal_column_name rcal_name_parse(const char *cell, rcal_quantity quantity);

/* How well a name, parsed for the field's quantity, fits it: 0 at best, and INT_MAX when it does not. */
int rcal_name_rank(const rcal_field *field, const rcal_column_name *name);
