#include "data/table/fields_private.h"

#include "data/table/spelling_private.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NAME = 160 };

static const rcal_unit units[] = {
    {RCAL_QUANTITY_TIME, 0, 1, "s sec secs second seconds"},
    {RCAL_QUANTITY_TIME, -3, 1, "ms msec millis milliseconds"},
    {RCAL_QUANTITY_TIME, -6, 1, "us \u00B5s \u03BCs usec micros microseconds"},
    {RCAL_QUANTITY_TIME, -9, 1, "ns nanos nanoseconds"},
    {RCAL_QUANTITY_TIME, 0, 60, "min minutes"},
    {RCAL_QUANTITY_TIME, 0, 3600, "h hours"},
    {RCAL_QUANTITY_LENGTH, 0, 1, "m metre metres meter meters"},
    {RCAL_QUANTITY_LENGTH, -2, 1, "cm centimetres centimeters"},
    {RCAL_QUANTITY_LENGTH, -3, 1, "mm millimetres millimeters"},
    {RCAL_QUANTITY_LENGTH, 3, 1, "km"},
    {RCAL_QUANTITY_LENGTH, 0, 0.3048, "ft feet"},
    {RCAL_QUANTITY_LENGTH, 0, 0.0254, "in inch inches"},
    {RCAL_QUANTITY_ANGLE, 0, 1, "rad radian radians"},
    {RCAL_QUANTITY_ANGLE, -3, 1, "mrad"},
    {RCAL_QUANTITY_ANGLE, 0, RCAL_PI / 180, "deg degree degrees \u00B0"},
    {RCAL_QUANTITY_SPEED, 0, 1, "ms mps msec"},
    {RCAL_QUANTITY_SPEED, -2, 1, "cms cmps"},
    {RCAL_QUANTITY_SPEED, -3, 1, "mms mmps"},
    {RCAL_QUANTITY_SPEED, 0, 1 / 3.6, "kmh kph"},
    {RCAL_QUANTITY_TURN_RATE, 0, 1, "rads radps radsec"},
    {RCAL_QUANTITY_TURN_RATE, 0, RCAL_PI / 180, "degs dps degps degsec \u00B0s"},
};

static bool is_letter_or_digit(char c) {
    return (unsigned char)c > 127 || isalnum((unsigned char)c);
}

void rcal_name_key(const char *name, char *key, size_t size) {
    size_t length = 0;
    for (; *name && length + 1 < size; name++)
        if (strncmp(name, "\u00A0", 2) == 0)
            name++;
        else if (is_letter_or_digit(*name))
            key[length++] = (char)(*name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name);
    key[length] = '\0';
}

const rcal_unit *rcal_unit_find(rcal_quantity quantity, const char *name) {
    char key[MAX_NAME];
    rcal_name_key(name, key, sizeof key);
    for (const rcal_unit *unit = units; unit < units + RCAL_COUNT(units); unit++)
        if (unit->quantity == quantity && rcal_find_word(unit->names, key) >= 0)
            return unit;
    return NULL;
}

static bool starts_word(const char *c) {
    return (is_letter_or_digit(c[-1]) && !is_letter_or_digit(*c)) ||
           (islower((unsigned char)c[-1]) && isupper((unsigned char)*c));
}

/* A column's name, taken apart. */
typedef struct {
    char key[MAX_NAME];
    const rcal_unit *unit;
    const char *unknown_unit; /* what stands in brackets, when that is no unit */
} parsed_name;

/* Of a ROS name such as field.pose.position.x, the last two parts say enough. */
static const char *drop_ros_prefix(const char *name) {
    const char *last = strrchr(name, '.');
    const char *before = last ? memrchr(name, '.', (size_t)(last - name)) : NULL;
    if (before)
        return before + 1;
    return strncasecmp(name, "field.", strlen("field.")) == 0 ? last + 1 : name;
}

static parsed_name parse_name(const char *cell, rcal_quantity quantity) {
    parsed_name parsed = {0};
    char base[MAX_NAME];
    const char *name = strcmp(cell, "%time") == 0 ? "receipttime" : drop_ros_prefix(cell);
    size_t length = strnlen(name, MAX_NAME - 1);
    for (size_t at = 1; at < length && !parsed.unit; at++) {
        if (!starts_word(name + at))
            continue;
        const bool says_in =
            strncasecmp(name + at + 1, "in", 2) == 0 && name[at + 3] && starts_word(name + at + 3);
        parsed.unit = rcal_unit_find(quantity, name + at);
        if (!parsed.unit && says_in)
            parsed.unit = rcal_unit_find(quantity, name + at + 3);
        if (parsed.unit)
            length = at;
    }
    const size_t bracket = strcspn(name, "([");
    if (bracket > 0 && bracket < length) {
        rcal_name_key(name + bracket, base, sizeof base);
        const bool harmless = parsed.unit || quantity <= RCAL_QUANTITY_PLAIN || !*base ||
                              rcal_find_word("utc unix epoch iso iso8601", base) >= 0;
        parsed.unknown_unit = harmless ? NULL : name + bracket;
        length = bracket;
    }
    snprintf(base, sizeof base, "%.*s", (int)length, name);
    rcal_name_key(base, parsed.key, sizeof parsed.key);
    return parsed;
}

bool rcal_field_is_named(const rcal_field *field, const char *cell) {
    return *cell && rcal_find_word(field->aliases, parse_name(cell, field->quantity).key) >= 0;
}

void rcal_list_columns(const rcal_table *table, char *list, size_t size) {
    size_t length = 0;
    list[0] = '\0';
    for (size_t i = 0; i < rcal_table_columns(table) && length < size; i++)
        length +=
            (size_t)snprintf(list + length, size - length, "%s%s", i ? ", " : "", rcal_table_name(table, i));
}

typedef struct {
    char field[MAX_NAME], column[MAX_NAME], unit[MAX_NAME];
} mapping_entry;

static void copy_trimmed(const char *start, const char *end, char copy[MAX_NAME]) {
    while (start < end && *start == ' ')
        start++;
    while (start < end && end[-1] == ' ')
        end--;
    snprintf(copy, MAX_NAME, "%.*s", (int)(end - start), start);
}

static bool next_entry(const char **mapping, mapping_entry *entry) {
    const char *start = *mapping;
    if (!start || !*start)
        return false;
    const char *end = start + strcspn(start, ",");
    const char *equals = start + strcspn(start, "=,");
    const char *column = equals + (equals < end);
    const char *colon = *column == '@' ? NULL : memrchr(column, ':', (size_t)(end - column));
    copy_trimmed(start, equals, entry->field);
    copy_trimmed(column, colon ? colon : end, entry->column);
    copy_trimmed(colon ? colon + 1 : end, end, entry->unit);
    *mapping = end + (*end == ',');
    return true;
}

static bool is_column_number(const char *text) {
    return *text && !text[strspn(text, "0123456789")];
}

bool rcal_mapping_mentions(const char *mapping, const char *cell) {
    for (mapping_entry entry; *cell && next_entry(&mapping, &entry);)
        if (!is_column_number(entry.column) && strcasecmp(entry.column, cell) == 0)
            return true;
    return false;
}

static rcal_status bind_column(const rcal_table *table, const char *name, rcal_binding *binding,
                               rcal_error *error) {
    const size_t columns = rcal_table_columns(table);
    size_t column = is_column_number(name) ? strtoul(name, NULL, 10) - 1 : 0;
    while (!is_column_number(name) && column < columns &&
           strcasecmp(rcal_table_name(table, column), name) != 0)
        column++;
    binding->origin = RCAL_IN_COLUMN;
    binding->column = column;
    if (column < columns)
        return RCAL_OK;
    char list[RCAL_MESSAGE_SIZE / 2];
    rcal_list_columns(table, list, sizeof list);
    return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: there is no column '%s' among the %zu (%s)",
                     rcal_table_path(table), rcal_table_line(table), name, columns,
                     rcal_table_has_header(table) ? list : "numbered from 1");
}

static rcal_status apply_entry(const rcal_table *table, const mapping_entry *entry, const rcal_field *field,
                               rcal_binding *binding, rcal_error *error) {
    binding->mapped = true;
    binding->unit = rcal_unit_find(field->quantity, entry->unit);
    if (*entry->unit && !binding->unit)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "'%s' is not a unit of %s", entry->unit, field->name);
    if (!*entry->column && !*entry->unit)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the mapping gives %s no column: write %s=COLUMN[:UNIT]",
                         field->name, field->name);
    if (*entry->column != '@')
        return *entry->column ? bind_column(table, entry->column, binding, error) : RCAL_OK;
    binding->origin = RCAL_CONSTANT;
    if (snprintf(binding->constant, sizeof binding->constant, "%s", entry->column + 1) >= RCAL_ID_SIZE)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "the value of %s is too long", field->name);
    return RCAL_OK;
}

static rcal_status refuse_field(const char *name, const rcal_field *fields, size_t count, rcal_error *error) {
    char list[RCAL_MESSAGE_SIZE / 2] = "";
    for (size_t i = 0, length = 0; i < count && length < sizeof list; i++)
        length +=
            (size_t)snprintf(list + length, sizeof list - length, "%s%s", i ? ", " : "", fields[i].name);
    return RCAL_FAIL(error, RCAL_BAD_INPUT, "the mapping names '%s', but the fields are %s", name, list);
}

bool rcal_column_is_bound(const rcal_binding *bindings, size_t count, size_t column) {
    for (size_t i = 0; i < count; i++)
        if (bindings[i].origin == RCAL_IN_COLUMN && bindings[i].column == column)
            return true;
    return false;
}

/* Among columns with one alias, the bare name wins, then a known unit: "range" before "range (raw)". */
static int rank_name(const rcal_field *field, const char *cell) {
    const parsed_name name = parse_name(cell, field->quantity);
    const int place = rcal_find_word(field->aliases, name.key);
    return place < 0 ? INT_MAX : 3 * place + (name.unknown_unit ? 2 : name.unit != NULL);
}

static rcal_status bind_by_name(const rcal_table *table, const rcal_field *field, rcal_binding *bindings,
                                size_t count, rcal_binding *binding, rcal_error *error) {
    int best_rank = INT_MAX;
    size_t best = 0;
    size_t rival = 0;
    for (size_t column = 0; column < rcal_table_columns(table); column++) {
        const int rank = rank_name(field, rcal_table_name(table, column));
        if (rank == INT_MAX || rank > best_rank || rcal_column_is_bound(bindings, count, column))
            continue;
        best = rank < best_rank ? column : best;
        rival = column;
        best_rank = rank;
    }
    if (best_rank == INT_MAX)
        return RCAL_OK;
    if (rival != best)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s:%d: columns %zu (%.60s) and %zu (%.60s) could both be %s; rename one",
                         rcal_table_path(table), rcal_table_line(table), best + 1,
                         rcal_table_name(table, best), rival + 1, rcal_table_name(table, rival), field->name);
    binding->origin = RCAL_IN_COLUMN;
    binding->column = best;
    return RCAL_OK;
}

static rcal_status take_unit_from_name(const rcal_table *table, const rcal_field *field,
                                       rcal_binding *binding, rcal_error *error) {
    const char *cell = rcal_table_name(table, binding->column);
    const parsed_name name = parse_name(cell, field->quantity);
    binding->unit = name.unit;
    if (!name.unknown_unit)
        return RCAL_OK;
    return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: in the column '%.60s', %.60s is not a known unit of %s",
                     rcal_table_path(table), rcal_table_line(table), cell, name.unknown_unit, field->name);
}

rcal_status rcal_fields_bind(const rcal_table *table, const rcal_field *fields, size_t count,
                             const char *mapping, rcal_binding *bindings, rcal_error *error) {
    rcal_status status = RCAL_OK;
    for (mapping_entry entry; status == RCAL_OK && next_entry(&mapping, &entry);) {
        size_t i = 0;
        while (i < count && strcmp(fields[i].name, entry.field) != 0)
            i++;
        status = i < count ? apply_entry(table, &entry, &fields[i], &bindings[i], error)
                           : refuse_field(entry.field, fields, count, error);
    }
    for (size_t i = 0; status == RCAL_OK && i < count; i++) {
        if (bindings[i].origin == RCAL_ABSENT)
            status = bind_by_name(table, &fields[i], bindings, count, &bindings[i], error);
        if (status == RCAL_OK && bindings[i].origin == RCAL_IN_COLUMN && !bindings[i].unit)
            status = take_unit_from_name(table, &fields[i], &bindings[i], error);
    }
    return status;
}
