#include "data/table/records_private.h"

#include "data/table/csv_write.h"
#include "data/table/number.h"
#include "data/table/spelling_private.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Labels of summary rows. One of the second kind could also be a beacon's name. */
#define TOTALS "total totals sum mean average"
#define STATISTICS "avg median count min max std stdev sd end"

static const double day = 86400;

void rcal_tally_add(rcal_tally *tally, int line) {
    if (tally->count < RCAL_COUNT(tally->lines))
        tally->lines[tally->count] = line;
    tally->count++;
}

void rcal_tally_report(const rcal_tally *tally, const char *path, const char *verb, const char *reason,
                       rcal_note_kind kind, rcal_notes *notes) {
    char lines[16 * RCAL_COUNT(tally->lines)] = "";
    for (size_t i = 0, length = 0; i < tally->count && i < RCAL_COUNT(tally->lines); i++)
        length +=
            (size_t)snprintf(lines + length, sizeof lines - length, "%s%d", i ? ", " : "", tally->lines[i]);
    const char *plural = tally->count == 1 ? "" : "s";
    if (tally->count > 0)
        rcal_notes_add(notes, kind, "%s: %s %zu row%s %s (line%s %s%s)", path, verb, tally->count, plural,
                       reason, plural, lines, tally->count > RCAL_COUNT(tally->lines) ? ", ..." : "");
}

static size_t count_wanted(const char *const *cells, size_t count, void *context) {
    const rcal_records *records = context;
    const size_t limit = count < RCAL_MAX_LOG_COLUMNS ? count : RCAL_MAX_LOG_COLUMNS;
    size_t wanted = 0;
    for (size_t i = 0; i < limit; i++) {
        bool named = rcal_mapping_mentions(records->source.mapping, cells[i]);
        for (size_t field = 0; !named && field < records->schema.count; field++)
            named = rcal_field_is_named(&records->schema.fields[field], cells[i]);
        wanted += named;
    }
    return wanted;
}

static const char *choose_mapping(const rcal_records *records) {
    const rcal_source *source = &records->source;
    if (source->mapping || rcal_table_has_header(records->table))
        return source->mapping;
    for (const rcal_layout *layout = records->schema.layouts; layout && layout->columns; layout++) {
        if (layout->columns != rcal_table_columns(records->table) ||
            !(layout->is_standard || source->may_guess))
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

rcal_status rcal_records_open(rcal_records *records, const rcal_source *source, rcal_schema schema) {
    *records = (rcal_records){.source = *source,
                              .schema = schema,
                              .bindings = calloc(schema.count, sizeof *records->bindings),
                              .values = calloc(schema.count, sizeof *records->values)};
    if (!records->bindings || !records->values)
        return RCAL_OUT_OF_MEMORY(source->error);
    const rcal_table_options options = {.count_wanted = count_wanted, .context = records};
    rcal_status status = rcal_table_open(source->path, &options, &records->table, source->error);
    if (status == RCAL_OK && rcal_table_columns(records->table) > RCAL_MAX_LOG_COLUMNS)
        return RCAL_FAIL(source->error, RCAL_PAST_LIMIT, "%s:%d: more columns than a log's limit of %d",
                         source->path, rcal_table_line(records->table), RCAL_MAX_LOG_COLUMNS);
    if (status == RCAL_OK)
        status = rcal_fields_bind(records->table, schema.fields, schema.count, choose_mapping(records),
                                  records->bindings, source->error);
    for (size_t i = 0; status == RCAL_OK && i < schema.count; i++) {
        const rcal_binding *binding = &records->bindings[i];
        rcal_value *value = &records->values[i];
        *value = (rcal_value){.number = NAN, .text = binding->constant};
        if (binding->origin == RCAL_CONSTANT && schema.fields[i].quantity != RCAL_QUANTITY_ID &&
            !(rcal_number_parse(binding->constant, 0, &value->number) && isfinite(value->number)))
            status = RCAL_FAIL(source->error, RCAL_BAD_INPUT, "the value of %s, '%s', is not a number",
                               schema.fields[i].name, binding->constant);
    }
    return status;
}

rcal_status rcal_records_require(rcal_records *records, size_t first, size_t last) {
    for (size_t field = first; field <= last; field++) {
        records->values[field].required = true;
        if (rcal_records_has(records, field))
            continue;
        const char *name = records->schema.fields[field].name;
        const int line = rcal_table_line(records->table);
        if (!rcal_table_has_header(records->table))
            return RCAL_FAIL(records->source.error, RCAL_BAD_INPUT,
                             "%s:%d: there is no header to say which of the %zu columns is %s; add one, or "
                             "give `rangecal import` a mapping",
                             records->source.path, line, rcal_table_columns(records->table), name);
        char list[RCAL_MESSAGE_SIZE / 3];
        rcal_list_columns(records->table, list, sizeof list);
        return RCAL_FAIL(
            records->source.error, RCAL_BAD_INPUT,
            "%s:%d: there is no column '%s' in the header (%s); the file must be UTF-8 text, and "
            "`rangecal import` maps other names",
            records->source.path, line, name, list);
    }
    return RCAL_OK;
}

/* Unix time from 2001 to 2065 shows its unit by its size. */
static void settle_time_unit(rcal_records *records, size_t field, double time) {
    static const char *const names[] = {"milliseconds", "microseconds", "nanoseconds"};
    records->values[field].has_scale = true;
    for (size_t i = 0; i < RCAL_COUNT(names); i++) {
        const rcal_unit *unit = rcal_unit_find(RCAL_QUANTITY_TIME, names[i]);
        const double seconds = time * pow(10, unit->power);
        if (seconds < 1e9 || seconds > 3e9)
            continue;
        records->bindings[field].unit = unit;
        rcal_notes_add(records->source.notes, RCAL_NOTE_FINDING, "%s: the times are read as Unix time in %s",
                       records->source.path, names[i]);
    }
}

static bool read_clock_time(rcal_value *value, const char *text, double previous) {
    if (!rcal_spelled_time(text, &value->number))
        return false;
    if (value->number < day && value->number + value->days_passed < previous - day / 2)
        value->days_passed += day;
    value->number += value->days_passed;
    return true;
}

/* False on text that is no number. */
static bool read_number(rcal_records *records, size_t field) {
    const rcal_binding *binding = &records->bindings[field];
    rcal_value *value = &records->values[field];
    const bool is_time = records->schema.fields[field].quantity == RCAL_QUANTITY_TIME;
    const double previous = value->number;
    if (is_time && !binding->unit && !value->has_scale &&
        rcal_table_try_number(records->table, binding->column, 0, &value->number) && isnormal(value->number))
        settle_time_unit(records, field, value->number);
    const rcal_unit *unit = binding->unit;
    if (!rcal_table_try_number(records->table, binding->column, unit ? unit->power : 0, &value->number))
        return is_time && read_clock_time(value, rcal_table_text(records->table, binding->column), previous);
    value->number *= unit ? unit->factor : 1;
    if (!isfinite(value->number))
        value->number = NAN;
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
        if (records->bindings[field].origin != RCAL_IN_COLUMN)
            continue;
        rcal_value *value = &records->values[field];
        bool blank = false;
        if (records->schema.fields[field].quantity == RCAL_QUANTITY_ID) {
            value->text = rcal_csv_unguard(rcal_table_text(records->table, records->bindings[field].column));
            if (!strchr("0123456789", *value->text) && rcal_find_word("nan n/a null #n/a", value->text) >= 0)
                value->text = "";
            blank = !*value->text;
        } else if (read_number(records, field)) {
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
            if (!unit && *text && strcmp(text, "-") != 0)
                return false;
            if (applying && !binding->unit)
                binding->unit = unit;
        }
    return true;
}

static bool is_labelled(const rcal_table *table) {
    const char *first = rcal_table_text(table, 0);
    return !*first || !strchr("0123456789+-.", *first);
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
    const bool alone = rcal_table_cells(table) == 1 || (rcal_table_is_aligned(table) && is_short(table));
    return alone || (is_labelled(table) && (sparse || has_label_among(table, TOTALS " " STATISTICS)));
}

/* A footer such as "Distance Mean,54.3" passes for data when its label is in a column of ids or in one that
 * is ignored. */
static bool is_summary(const rcal_records *records) {
    const rcal_table *table = records->table;
    if (records->rows == 0 || !is_labelled(table))
        return false;
    if (rcal_column_is_bound(records->bindings, records->schema.count, 0))
        return has_label_among(table, TOTALS) || (rcal_table_cells(table) == 2 && is_short(table));
    return has_label_among(table, TOTALS " " STATISTICS) ||
           (records->rows_start_with_numbers && is_short(table));
}

static rcal_status refuse_text(const rcal_records *records, size_t field, rcal_error *error) {
    const bool is_time = records->schema.fields[field].quantity == RCAL_QUANTITY_TIME;
    return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: %s is '%.60s', which is not a number%s",
                     records->source.path, rcal_table_line(records->table),
                     records->schema.fields[field].name,
                     rcal_table_text(records->table, records->bindings[field].column),
                     is_time ? " or an ISO time such as 2024-01-31T12:00:00.5Z" : "");
}

static rcal_status pass_text_row(rcal_records *records, row_faults faults) {
    const int line = rcal_table_line(records->table);
    if (repeats_header(records->table)) {
        rcal_tally_add(&records->headers, line);
        return RCAL_OK;
    }
    if (is_rule(records->table) || (records->rows == 0 && take_units(records)))
        return RCAL_OK;
    if (records->footer.count == 0) {
        if (records->rows == 0 || !may_be_footer(records, faults))
            return refuse_text(records, faults.text, records->source.error);
        (void)refuse_text(records, faults.text, &records->footer_error);
    }
    rcal_tally_add(&records->footer, line);
    return RCAL_OK;
}

bool rcal_records_next(rcal_records *records, rcal_status *status) {
    rcal_table *table = records->table;
    while (*status == RCAL_OK && rcal_table_next(table, status, records->source.error)) {
        const row_faults faults = read_fields(records);
        if (records->rows == 0)
            records->rows_start_with_numbers = !is_labelled(table);
        if (faults.text < records->schema.count)
            *status = pass_text_row(records, faults);
        else if (is_summary(records))
            rcal_tally_add(&records->summaries, rcal_table_line(table));
        else if (rcal_table_is_aligned(table) && rcal_table_cells(table) > 1 && is_short(table))
            rcal_tally_add(&records->short_rows, rcal_table_line(table));
        else if (faults.blank < records->schema.count)
            rcal_tally_add(&records->values[faults.blank].blanks, rcal_table_line(table));
        else if (records->footer.count > 0 && faults.numbers == 0)
            rcal_tally_add(&records->footer, rcal_table_line(table));
        else if (records->footer.count > 0)
            *status = RCAL_FAIL(records->source.error, RCAL_BAD_INPUT, "%s", records->footer_error.message);
        else
            return ++records->rows;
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
    if (records->short_rows.count > 0)
        return RCAL_FAIL(source->error, RCAL_BAD_INPUT, "%s:%d: every row has fewer cells than the header",
                         source->path, records->short_rows.lines[0]);
    return RCAL_FAIL(source->error, RCAL_BAD_INPUT, "%s: there are no rows below the header", source->path);
}

static void report_skipped(const rcal_records *records, const rcal_tally *tally, const char *reason) {
    rcal_tally_report(tally, records->source.path, "skipped", reason, RCAL_NOTE_WARNING,
                      records->source.notes);
}

rcal_status rcal_records_close(rcal_records *records, rcal_status status) {
    if (status == RCAL_OK && records->rows == 0)
        status = refuse_no_rows(records);
    for (size_t field = 0; status == RCAL_OK && field < records->schema.count; field++) {
        char reason[2 * RCAL_ID_SIZE];
        snprintf(reason, sizeof reason, "where %s is empty or not finite",
                 records->schema.fields[field].name);
        report_skipped(records, &records->values[field].blanks, reason);
    }
    if (status == RCAL_OK) {
        report_skipped(records, &records->short_rows, "with too few cells");
        report_skipped(records, &records->headers, "repeating the header");
        report_skipped(records, &records->summaries, "labelled as a summary");
        report_skipped(records, &records->footer, "of text below the data");
    }
    rcal_table_free(records->table);
    free(records->bindings);
    free(records->values);
    return status;
}
