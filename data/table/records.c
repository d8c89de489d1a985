#include "data/table/records.h"

#include "data/table/csv_write.h"
#include "data/table/number.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Labels of summary rows. One of the second kind could also be a beacon's name. */
#define TOTALS "total totals sum mean average"
#define STATISTICS "avg median count min max std stdev sd end"

static size_t count_wanted(const char *const *cells, size_t count, void *context) {
    const rcal_records *records = context;
    const rcal_field *fields = records->schema.fields;
    size_t wanted = 0;
    for (size_t i = 0; i < count && i < RCAL_MAX_LOG_COLUMNS; i++) {
        bool named = rcal_mapping_mentions(records->source.mapping, cells[i]);
        rcal_column_name name;
        for (const rcal_field *field = fields; !named && field < fields + records->schema.count; field++) {
            if (field == fields || field->quantity != field[-1].quantity)
                name = rcal_name_parse(cells[i], field->quantity);
            named = rcal_name_rank(field, &name) != INT_MAX;
        }
        wanted += named;
    }
    return wanted;
}

static const char *choose_mapping(const rcal_records *records) {
    const rcal_source *source = &records->source;
    if (source->mapping || rcal_table_has_header(records->table))
        return source->mapping;
    for (const rcal_column_layout *layout = records->schema.layouts; layout && layout->columns; layout++) {
        if (layout->columns != rcal_table_columns(records->table) || (source->is_run && !layout->is_standard))
            continue;
        if (!layout->is_standard)
            rcal_notes_add(
                source->notes, RCAL_NOTE_WARNING,
                "%s has no header, so its columns are taken to be %s; give a mapping if they are not",
                source->path, layout->mapping);
        return layout->mapping;
    }
    return NULL;
}

static rcal_status read_conditions(rcal_records *records) {
    rcal_error *error = records->source.error;
    char item[RCAL_ITEM_SIZE];
    for (const char *list = records->source.where; rcal_list_next(&list, ',', item);) {
        const size_t k = records->condition_count++;
        char *equals = strchr(item, '=');
        if (!equals || equals == item || k == RCAL_MAX_CONDITIONS)
            return RCAL_FAIL(error, RCAL_BAD_INPUT,
                             "at '%s': rows are chosen by up to %d of COLUMN=VALUE or COLUMN!=VALUE", item,
                             RCAL_MAX_CONDITIONS);
        records->conditions[k].negated = equals[-1] == '!';
        snprintf(records->conditions[k].values, RCAL_ITEM_SIZE, "%s|", equals + 1);
        equals[-records->conditions[k].negated] = '\0';
        RCAL_TRY(rcal_column_find(records->table, item, &records->conditions[k].column, error));
    }
    return RCAL_OK;
}

rcal_status rcal_records_open(rcal_records *records, const rcal_source *source, rcal_schema schema) {
    *records = (rcal_records){.source = *source,
                              .schema = schema,
                              .bindings = calloc(schema.count, sizeof *records->bindings),
                              .values = calloc(schema.count, sizeof *records->values)};
    if (!records->bindings || !records->values)
        return RCAL_OUT_OF_MEMORY(source->error);
    const rcal_table_options options = {
        .count_wanted = count_wanted, .context = records, .takes_labels = true};
    RCAL_TRY(rcal_table_open(source->path, &options, &records->table, source->error));
    if (rcal_table_columns(records->table) > RCAL_MAX_LOG_COLUMNS)
        return RCAL_FAIL(source->error, RCAL_PAST_LIMIT, "%s:%d: more columns than a log's limit of %d",
                         source->path, rcal_table_line(records->table), RCAL_MAX_LOG_COLUMNS);
    RCAL_TRY(rcal_fields_bind(records->table, schema.fields, schema.count, choose_mapping(records),
                              records->bindings, source->error));
    for (size_t i = 0; i < schema.count; i++) {
        const rcal_binding *binding = &records->bindings[i];
        rcal_value *value = &records->values[i];
        *value = (rcal_value){.number = NAN, .text = binding->constant};
        if (binding->origin == RCAL_CONSTANT && schema.fields[i].quantity != RCAL_QUANTITY_ID &&
            !(rcal_number_parse(binding->constant, 0, &value->number) && isfinite(value->number)))
            return RCAL_FAIL(source->error, RCAL_BAD_INPUT, "the value of %s, '%s', is not a number",
                             schema.fields[i].name, binding->constant);
    }
    return read_conditions(records);
}

/* A quarter turn about x: the new y is the old -z, and the new z the old y. */
void rcal_records_turn_y_up(rcal_records *records, size_t y) {
    if (!rcal_records_has(records, y + 1))
        return;
    const rcal_binding up = records->bindings[y];
    const double constant = records->values[y].number;
    records->bindings[y] = records->bindings[y + 1];
    records->bindings[y].negated = true;
    records->values[y].number = 0 - records->values[y + 1].number;
    records->bindings[y + 1] = up;
    records->values[y + 1].number = constant;
}

rcal_status rcal_records_require(rcal_records *records, size_t first, size_t last) {
    for (size_t field = first; field <= last; field++) {
        records->values[field].required = true;
        if (rcal_records_has(records, field))
            continue;
        const char *name = records->schema.fields[field].name;
        if (!rcal_table_has_header(records->table))
            return rcal_records_fail(records,
                                     "there is no header to say which of the %zu columns is %s; add one, or "
                                     "give `rangecal import` a mapping",
                                     rcal_table_columns(records->table), name);
        char list[RCAL_MESSAGE_SIZE / 2];
        rcal_list_columns(records->table, NULL, 0, list, sizeof list);
        return rcal_records_fail(records,
                                 "there is no column '%s' in the header (%s); `rangecal import` maps other "
                                 "names, as in %s=COLUMN",
                                 name, list, name);
    }
    return RCAL_OK;
}

/* Unix time from 2001 to 2065 shows its unit by its size. */
static void size_clock(rcal_records *records, rcal_binding *binding) {
    static const char *const symbols[] = {"ms", "us", "ns"};
    double time = 0;
    records->clock.has_unit |= binding->unit || binding->fraction_unit;
    if (binding->unit || !rcal_table_try_number(records->table, binding->column, 0, &time) || !isnormal(time))
        return;
    records->clock.is_sized = true;
    for (size_t i = 0; i < RCAL_COUNT(symbols); i++) {
        const rcal_unit *unit = rcal_unit_find(RCAL_QUANTITY_TIME, symbols[i]);
        const double seconds = time * pow(10, unit->power);
        if (seconds < 1e9 || seconds > 3e9)
            continue;
        binding->unit = unit;
        rcal_notes_add(records->source.notes, RCAL_NOTE_FINDING, "%s: the times are read as Unix time in %s",
                       records->source.path, symbols[i]);
    }
}

/* False on text that is no number. */
static bool read_number(const rcal_records *records, const rcal_binding *binding, double *number) {
    const rcal_unit *unit = binding->unit;
    if (!rcal_table_try_number(records->table, binding->column, unit ? unit->power : 0, number))
        return false;
    *number *= unit ? unit->factor : 1;
    *number = !isfinite(*number) ? NAN : binding->negated ? 0 - *number : *number;
    return true;
}

static const double day = 86400; /* s */

/* A time of day belongs to the day that puts it nearest the last one, so a late row may step back over
 * midnight. */
static double place_in_days(rcal_records *records, double time_of_day) {
    const double last = records->clock.last_time;
    records->clock.last_time = time_of_day + day * fmax(0, round((last - time_of_day) / day));
    return records->clock.last_time;
}

static bool read_time(rcal_records *records, rcal_binding *binding, double *time) {
    double fraction = 0;
    if (!records->clock.is_sized)
        size_clock(records, binding);
    if (!read_number(records, binding, time)) {
        if (!rcal_spelled_time(rcal_table_text(records->table, binding->column), time))
            return false;
        records->clock.has_unit = true;
        *time = *time < day ? place_in_days(records, *time) : *time;
    }
    if (binding->rate > 0)
        *time = isfinite(*time / binding->rate) ? *time / binding->rate : NAN;
    /* What looked like a fraction may be the whole time again in a finer unit, or another clock. */
    if (binding->fraction_unit && *time == floor(*time) &&
        rcal_table_try_number(records->table, binding->fraction_column, binding->fraction_unit->power,
                              &fraction))
        *time += fraction <= 1 && fraction >= 0 && (fraction < 1 || *time != 1) ? fraction
                 : fabs(fraction - *time) < 1                                   ? fraction - *time
                                                                                : 0;
    return true;
}

/* The first field with text for a number, and the first required one that is blank; each is the count of
 * fields when there is none. */
typedef struct {
    size_t text, blank, numbers;
} row_faults;

static row_faults read_fields(rcal_records *records) {
    const size_t none = records->schema.count;
    row_faults faults = {none, none, 0};
    for (size_t field = none; field-- > 0;) {
        rcal_binding *binding = &records->bindings[field];
        if (binding->origin != RCAL_IN_COLUMN)
            continue;
        const rcal_quantity quantity = records->schema.fields[field].quantity;
        rcal_value *value = &records->values[field];
        bool blank = false;
        if (quantity == RCAL_QUANTITY_ID) {
            value->text = rcal_csv_unguard(rcal_table_text(records->table, binding->column));
            if (strchr("nN#", *value->text) && rcal_find_word("nan n/a null #n/a", value->text) >= 0)
                value->text = "";
            blank = !*value->text;
        } else if (quantity == RCAL_QUANTITY_TIME ? read_time(records, binding, &value->number)
                                                  : read_number(records, binding, &value->number)) {
            blank = isnan(value->number);
            faults.numbers += !blank;
        } else {
            faults.text = field;
        }
        if (blank && value->required)
            faults.blank = field;
    }
    return faults;
}

static bool meets_conditions(const rcal_records *records) {
    for (size_t k = 0; k < records->condition_count; k++) {
        const char *cell = rcal_csv_unguard(rcal_table_text(records->table, records->conditions[k].column));
        char value[RCAL_ITEM_SIZE];
        double a = 0;
        double b = 0;
        bool found = false;
        for (const char *list = records->conditions[k].values; !found && rcal_list_next(&list, '|', value);)
            found = strcasecmp(value, cell) == 0 ||
                    (rcal_number_parse(value, 0, &a) && rcal_number_parse(cell, 0, &b) && a == b);
        if (found == records->conditions[k].negated)
            return false;
    }
    return true;
}

static bool repeats_header(const rcal_table *table) {
    for (size_t column = 0; column < rcal_table_columns(table); column++)
        if (strcmp(rcal_table_text(table, column), rcal_table_name(table, column)) != 0)
            return false;
    return true;
}

/* The rule under a header, as in |---|---|. */
static bool is_rule(const rcal_table *table) {
    for (size_t column = 0; column < rcal_table_cells(table); column++)
        if (rcal_table_text(table, column)[strspn(rcal_table_text(table, column), "-=:+")])
            return false;
    return true;
}

/* Takes a row such as "s,,mm" under the header as the columns' units. */
static bool take_units(rcal_records *records) {
    for (int applying = 0; applying <= 1; applying++)
        for (size_t field = 0; field < records->schema.count; field++) {
            rcal_binding *binding = &records->bindings[field];
            const rcal_quantity quantity = records->schema.fields[field].quantity;
            if (binding->origin != RCAL_IN_COLUMN || quantity <= RCAL_QUANTITY_PLAIN)
                continue;
            const char *text = rcal_table_text(records->table, binding->column);
            const rcal_unit *unit = rcal_unit_find(quantity, text);
            if (!unit && *text && strcmp(text, "-") != 0 && !(applying || binding->unit))
                return false;
            if (applying && !binding->unit)
                binding->unit = unit;
        }
    return true;
}

static bool starts_with_text(const rcal_table *table) {
    const char first = *rcal_table_text(table, 0);
    return (first < '0' || first > '9') && first != '+' && first != '-' && first != '.';
}

static bool has_label_among(const rcal_table *table, const char *words) {
    char key[16];
    rcal_name_key(rcal_table_text(table, 0), key, sizeof key);
    return rcal_find_word(words, key) >= 0;
}

static bool is_short(const rcal_table *table) {
    return rcal_table_cells(table) < rcal_table_columns(table);
}

/* A row with one bad number among good ones is damaged data, unless it calls itself a summary. */
static bool may_be_footer(const rcal_records *records, row_faults faults) {
    const rcal_table *table = records->table;
    const bool sparse = faults.numbers == 0 || faults.blank < records->schema.count || is_short(table);
    const bool alone =
        rcal_table_cells(table) == 1 || (rcal_table_separator(table) == ' ' && is_short(table));
    return alone || (starts_with_text(table) && (sparse || has_label_among(table, TOTALS " " STATISTICS)));
}

/* A footer such as "Distance Mean,54.3" passes for data when its label is in a column of ids or in one that
 * is ignored. */
static bool is_summary(const rcal_records *records) {
    const rcal_table *table = records->table;
    if (records->rows == 0 || !starts_with_text(table) || rcal_table_separator(table) == ':')
        return false;
    if (rcal_column_is_bound(records->bindings, records->schema.count, 0))
        return has_label_among(table, TOTALS) || (rcal_table_cells(table) == 2 && is_short(table));
    return has_label_among(table, TOTALS " " STATISTICS) ||
           (records->rows_start_with_numbers && is_short(table));
}

/* Text where a number belongs is a fault, unless no data follow it. */
static rcal_status start_footer(rcal_records *records, row_faults faults) {
    const rcal_field *field = &records->schema.fields[faults.text];
    const bool may_wait = records->rows > 0 && may_be_footer(records, faults);
    const rcal_status status = rcal_table_fail(
        records->table, may_wait ? &records->footer_error : records->source.error,
        "%s is '%.60s', which is not a number%s", field->name,
        rcal_table_text(records->table, records->bindings[faults.text].column),
        field->quantity == RCAL_QUANTITY_TIME ? " or an ISO time such as 2024-01-31T12:00:00.5Z" : "");
    return may_wait ? RCAL_OK : status;
}

/* The tally that the row belongs in, or null for a row of data. */
static rcal_tally *classify(rcal_records *records, row_faults faults, rcal_status *status) {
    const rcal_table *table = records->table;
    rcal_tally *footer = &records->skipped[RCAL_SKIP_FOOTER];
    const bool has_text = faults.text < records->schema.count;
    if (has_text && repeats_header(table))
        return &records->skipped[RCAL_SKIP_HEADER];
    if (!meets_conditions(records))
        return &records->skipped[RCAL_SKIP_UNWANTED];
    if (has_text && rcal_table_separator(table) == ':') /* a serial line garbles some */
        return &records->values[faults.text].blanks;
    if (has_text && footer->count == 0)
        *status = start_footer(records, faults);
    if (has_text)
        return footer;
    if (is_summary(records))
        return &records->skipped[RCAL_SKIP_SUMMARY];
    if (rcal_table_separator(table) == ' ' && rcal_table_cells(table) > 1 && is_short(table))
        return &records->skipped[RCAL_SKIP_SHORT];
    if (faults.blank < records->schema.count)
        return &records->values[faults.blank].blanks;
    if (footer->count > 0 && faults.numbers > 0)
        *status = RCAL_FAIL(records->source.error, RCAL_BAD_INPUT, "%s", records->footer_error.message);
    return footer->count > 0 ? footer : NULL;
}

bool rcal_records_next(rcal_records *records, rcal_status *status) {
    rcal_table *table = records->table;
    while (*status == RCAL_OK && rcal_table_next(table, status, records->source.error)) {
        const row_faults faults = read_fields(records);
        if (records->rows == 0)
            records->rows_start_with_numbers = !starts_with_text(table);
        if (faults.text < records->schema.count &&
            (is_rule(table) || (records->rows == 0 && faults.numbers == 0 && take_units(records))))
            continue;
        rcal_tally *skipped = classify(records, faults, status);
        if (!skipped)
            return ++records->rows;
        rcal_tally_add(skipped, rcal_table_line(table));
    }
    return false;
}

static rcal_status refuse_no_rows(const rcal_records *records) {
    const rcal_source *source = &records->source;
    for (size_t field = 0; field < records->schema.count; field++)
        if (records->values[field].blanks.count > 0)
            return RCAL_FAIL(source->error, RCAL_BAD_INPUT,
                             "%s:%d: %s is empty or not finite, and no row is whole", source->path,
                             records->values[field].blanks.lines[0], records->schema.fields[field].name);
    if (records->skipped[RCAL_SKIP_SHORT].count > 0)
        return RCAL_FAIL(source->error, RCAL_BAD_INPUT, "%s:%d: every row has fewer cells than the header",
                         source->path, records->skipped[RCAL_SKIP_SHORT].lines[0]);
    if (records->skipped[RCAL_SKIP_UNWANTED].count > 0)
        return RCAL_FAIL(source->error, RCAL_BAD_INPUT, "%s: no row has %s", source->path, source->where);
    return RCAL_FAIL(source->error, RCAL_BAD_INPUT, "%s: there are no rows below the header", source->path);
}

static void report_columns(const rcal_records *records) {
    const rcal_source *source = &records->source;
    char list[RCAL_MESSAGE_SIZE - RCAL_ITEM_SIZE] = "";
    for (size_t field = 0; field < records->schema.count; field++) {
        const rcal_binding *binding = &records->bindings[field];
        const rcal_unit *unit = binding->fraction_unit ? binding->fraction_unit : binding->unit;
        char column[RCAL_ITEM_SIZE];
        char fraction[RCAL_ITEM_SIZE + 1] = "";
        char suffix[RCAL_NUMBER_SIZE] = "";
        if (binding->origin != RCAL_IN_COLUMN)
            continue;
        if (binding->fraction_unit)
            snprintf(fraction, sizeof fraction, "+%s",
                     rcal_column_label(records->table, binding->fraction_column, column));
        if (binding->rate > 0)
            snprintf(suffix, sizeof suffix, ":%gHz", binding->rate);
        else if (unit)
            snprintf(suffix, sizeof suffix, ":%s", unit->symbol);
        rcal_list_append(list, sizeof list, "%s=%s%s%s%s", records->schema.fields[field].name,
                         binding->negated ? "-" : "",
                         rcal_column_label(records->table, binding->column, column), fraction, suffix);
    }
    rcal_notes_add(source->notes, RCAL_NOTE_FINDING, "%s: took %s", source->path, list);
    rcal_list_columns(records->table, records->bindings, records->schema.count, list, sizeof list);
    if (*list)
        rcal_notes_add(source->notes, RCAL_NOTE_FINDING, "%s: left out the columns %s", source->path, list);
}

rcal_status rcal_records_report(const rcal_records *records) {
    static const char *const reasons[RCAL_SKIP_KINDS] = {"with too few cells",      "repeating the header",
                                                         "labelled as a summary",   "of text below the data",
                                                         "that were not asked for", "with an id to ignore"};
    const rcal_source *source = &records->source;
    if (records->rows == 0)
        return refuse_no_rows(records);
    if (!source->is_run)
        report_columns(records);
    for (size_t field = 0; field < records->schema.count; field++)
        rcal_tally_warn(&records->values[field].blanks, source, "skipped # where %s is empty or not finite",
                        records->schema.fields[field].name);
    for (rcal_skip kind = 0; kind < RCAL_SKIP_KINDS; kind++)
        rcal_tally_note(&records->skipped[kind], source,
                        kind < RCAL_SKIP_UNWANTED ? RCAL_NOTE_WARNING : RCAL_NOTE_FINDING,
                        rcal_format("skipped # %s", reasons[kind]).text);
    return RCAL_OK;
}

void rcal_records_free(rcal_records *records) {
    rcal_table_free(records->table);
    free(records->bindings);
    free(records->values);
    *records = (rcal_records){0};
}
