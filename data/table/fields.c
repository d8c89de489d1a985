#include "data/table/fields.h"

#include "data/table/number.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool rcal_column_is_bound(const rcal_binding *bindings, size_t count, size_t column) {
    for (size_t i = 0; i < count; i++)
        if (bindings[i].origin == RCAL_IN_COLUMN &&
            (bindings[i].column == column ||
             (bindings[i].fraction_unit && bindings[i].fraction_column == column)))
            return true;
    return false;
}

const char *rcal_column_label(const rcal_table *table, size_t column, char label[RCAL_ITEM_SIZE]) {
    if (snprintf(label, RCAL_ITEM_SIZE, "%s", rcal_table_name(table, column)) == 0)
        snprintf(label, RCAL_ITEM_SIZE, "%zu", column + 1);
    return label;
}

void rcal_list_columns(const rcal_table *table, const rcal_binding *bindings, size_t count, char *list,
                       size_t size) {
    char label[RCAL_ITEM_SIZE];
    list[0] = '\0';
    for (size_t column = 0; column < rcal_table_columns(table); column++)
        if (!rcal_column_is_bound(bindings, count, column))
            rcal_list_append(list, size, "%s", rcal_column_label(table, column, label));
}

static bool is_column_number(const char *text) {
    return *text && !text[strspn(text, "0123456789")];
}

rcal_status rcal_column_find(const rcal_table *table, const char *name, size_t *column, rcal_error *error) {
    const size_t columns = rcal_table_columns(table);
    *column = is_column_number(name) ? strtoul(name, NULL, 10) - 1 : 0;
    while (!is_column_number(name) && *column < columns &&
           strcasecmp(rcal_table_name(table, *column), name) != 0)
        ++*column;
    if (*column < columns)
        return RCAL_OK;
    char list[RCAL_MESSAGE_SIZE / 2];
    rcal_list_columns(table, NULL, 0, list, sizeof list);
    return rcal_table_fail(table, error, "there is no column '%s' among the %zu (%s)", name, columns, list);
}

typedef struct {
    char field[RCAL_ITEM_SIZE], column[RCAL_ITEM_SIZE], unit[RCAL_ITEM_SIZE];
} mapping_entry;

static bool next_entry(const char **mapping, mapping_entry *entry) {
    char item[RCAL_ITEM_SIZE];
    if (!rcal_list_next(mapping, ',', item))
        return false;
    const char *rest = item;
    *entry = (mapping_entry){.field = ""};
    rcal_list_next(&rest, '=', entry->field);
    char *colon = rest[strspn(rest, " ")] == '@' ? NULL : strrchr(rest, ':');
    const char *unit = colon ? colon + 1 : "";
    if (colon)
        *colon = '\0';
    rcal_list_next(&rest, ',', entry->column);
    rcal_list_next(&unit, ',', entry->unit);
    return true;
}

bool rcal_mapping_mentions(const char *mapping, const char *cell) {
    for (mapping_entry entry; *cell && next_entry(&mapping, &entry);)
        if (!is_column_number(entry.column) && strcasecmp(entry.column, cell) == 0)
            return true;
    return false;
}

static rcal_status apply_unit(mapping_entry *entry, const rcal_field *field, rcal_binding *binding,
                              rcal_error *error) {
    char *hertz = field->quantity == RCAL_QUANTITY_TIME ? strcasestr(entry->unit, "hz") : NULL;
    if (hertz && !hertz[2]) {
        *hertz = '\0';
        binding->unit = rcal_unit_find(RCAL_QUANTITY_TIME, "s");
        if (rcal_number_parse(entry->unit, 0, &binding->rate) && isnormal(binding->rate) && binding->rate > 0)
            return RCAL_OK;
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "'%sHz' is not a frame rate such as 100Hz", entry->unit);
    }
    binding->unit = rcal_unit_find(field->quantity, entry->unit);
    if (*entry->unit && !binding->unit)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "'%s' is not a unit of %s", entry->unit, field->name);
    return RCAL_OK;
}

static rcal_status apply_entry(const rcal_table *table, mapping_entry *entry, const rcal_field *field,
                               rcal_binding *binding, rcal_error *error) {
    if (!*entry->column && !*entry->unit)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the mapping gives %s no column: write %s=COLUMN[:UNIT]",
                         field->name, field->name);
    binding->mapped = true;
    RCAL_TRY(apply_unit(entry, field, binding, error));
    if (!*entry->column)
        return RCAL_OK;
    binding->origin = *entry->column == '@' ? RCAL_CONSTANT : RCAL_IN_COLUMN;
    if (binding->origin == RCAL_CONSTANT)
        return snprintf(binding->constant, RCAL_ID_SIZE, "%s", entry->column + 1) < RCAL_ID_SIZE
                   ? RCAL_OK
                   : RCAL_FAIL(error, RCAL_PAST_LIMIT, "the value of %s is too long", field->name);
    char *plus = field->quantity == RCAL_QUANTITY_TIME ? strchr(entry->column, '+') : NULL;
    if (plus && rcal_column_find(table, entry->column, &binding->column, NULL) != RCAL_OK) {
        *plus = '\0';
        binding->fraction_unit = binding->unit ? binding->unit : rcal_unit_find(RCAL_QUANTITY_TIME, "ns");
        binding->unit = rcal_unit_find(RCAL_QUANTITY_TIME, "s");
        RCAL_TRY(rcal_column_find(table, plus + 1, &binding->fraction_column, error));
    }
    return rcal_column_find(table, entry->column, &binding->column, error);
}

static rcal_status refuse_field(const char *name, const rcal_field *fields, size_t count, rcal_error *error) {
    char list[RCAL_MESSAGE_SIZE / 2] = "";
    for (size_t i = 0; i < count; i++)
        rcal_list_append(list, sizeof list, "%s", fields[i].name);
    return RCAL_FAIL(error, RCAL_BAD_INPUT, "the mapping names '%s', but the fields are %s", name, list);
}

static rcal_status bind_by_name(const rcal_table *table, const rcal_field *field, rcal_binding *bindings,
                                size_t count, rcal_binding *binding, rcal_error *error) {
    int best_rank = INT_MAX;
    size_t best = 0;
    size_t rival = 0;
    for (size_t column = 0; column < rcal_table_columns(table); column++) {
        const rcal_column_name name = rcal_name_parse(rcal_table_name(table, column), field->quantity);
        const int rank = rcal_name_rank(field, &name);
        if (rank == INT_MAX || rank > best_rank || rcal_column_is_bound(bindings, count, column))
            continue;
        best = rank < best_rank ? column : best;
        rival = column;
        best_rank = rank;
    }
    if (rival != best)
        return rcal_table_fail(table, error,
                               "columns %zu (%.60s) and %zu (%.60s) could both be %s; rename one, or give "
                               "`rangecal import` a mapping",
                               best + 1, rcal_table_name(table, best), rival + 1,
                               rcal_table_name(table, rival), field->name);
    binding->origin = best_rank == INT_MAX ? RCAL_ABSENT : RCAL_IN_COLUMN;
    binding->column = best;
    return RCAL_OK;
}

/* The fraction of a second has the seconds' name and a finer unit (stamp.sec, stamp.nanosec), or is named
 * by its unit alone (sec, usec). Beside any other time, a bare "ms" is more likely a clock of its own. */
static void find_fraction(const rcal_table *table, const char *seconds_key, rcal_binding *binding) {
    const bool is_bare = rcal_unit_find(RCAL_QUANTITY_TIME, seconds_key) != NULL;
    for (size_t column = 0; column < rcal_table_columns(table) && !binding->fraction_unit; column++) {
        const rcal_column_name name = rcal_name_parse(rcal_table_name(table, column), RCAL_QUANTITY_TIME);
        const rcal_unit *unit = name.unit ? name.unit : rcal_unit_find(RCAL_QUANTITY_TIME, name.key);
        if (!unit || unit->power == 0 || column == binding->column ||
            (name.unit ? strcmp(name.key, seconds_key) != 0 : !is_bare && unit->power > -6))
            continue;
        binding->fraction_unit = unit;
        binding->fraction_column = column;
    }
}

static rcal_status take_unit_from_name(const rcal_table *table, const rcal_field *field,
                                       rcal_binding *binding, rcal_error *error) {
    const char *cell = rcal_table_name(table, binding->column);
    const rcal_column_name name = rcal_name_parse(cell, field->quantity);
    if (!binding->unit && name.unknown_unit)
        return rcal_table_fail(table, error, "in the column '%.60s', %.60s is not a known unit of %s", cell,
                               name.unknown_unit, field->name);
    binding->unit = binding->unit ? binding->unit : name.unit;
    if (field->quantity != RCAL_QUANTITY_TIME || binding->rate > 0)
        return RCAL_OK;
    /* rostopic writes every stamp in nanoseconds, however small a simulated clock makes it. */
    if (!binding->unit && strcmp(rcal_table_name(table, 0), "%time") == 0 &&
        rcal_find_word("receipttime stamp headerstamp", name.key) >= 0)
        binding->unit = rcal_unit_find(RCAL_QUANTITY_TIME, "ns");
    if (!binding->unit || (binding->unit->power == 0 && binding->unit->factor == 1))
        find_fraction(table, name.key, binding);
    return RCAL_OK;
}

rcal_status rcal_fields_bind(const rcal_table *table, const rcal_field *fields, size_t count,
                             const char *mapping, rcal_binding *bindings, rcal_error *error) {
    for (mapping_entry entry; next_entry(&mapping, &entry);) {
        size_t i = 0;
        while (i < count && strcmp(fields[i].name, entry.field) != 0)
            i++;
        RCAL_TRY(i < count ? apply_entry(table, &entry, &fields[i], &bindings[i], error)
                           : refuse_field(entry.field, fields, count, error));
    }
    for (size_t i = 0; i < count; i++) {
        if (bindings[i].origin == RCAL_ABSENT)
            RCAL_TRY(bind_by_name(table, &fields[i], bindings, count, &bindings[i], error));
        if (bindings[i].origin == RCAL_IN_COLUMN)
            RCAL_TRY(take_unit_from_name(table, &fields[i], &bindings[i], error));
    }
    return RCAL_OK;
}
