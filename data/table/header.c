#include "data/table/header.h"

#include "data/table/spelling.h"

#include <math.h>
#include <string.h>

enum { MAX_TITLE_LINES = 1000, MAX_NUMERIC_TITLES = 8 };

/* Commas come late because they may be decimal, and spaces last because they may pad any other. */
static const char separators[] = ";\t|, ";

typedef struct {
    rcal_lines *lines;
    rcal_cells *cells;
    const rcal_table_options *options;
    rcal_status status;
    rcal_error *error;
} search;

static bool next_line(search *s) {
    return s->status == RCAL_OK && s->lines->number < MAX_TITLE_LINES &&
           rcal_lines_next(s->lines, &s->status, s->error);
}

static size_t split(search *s, char separator) {
    rcal_cells_peek(s->cells, separator, s->lines);
    return s->cells->filled < RCAL_MAX_COLUMNS ? s->cells->filled : RCAL_MAX_COLUMNS;
}

static size_t count_wanted(const search *s, size_t count) {
    /* Beacons' numbers may be names, but no header is numbers alone. */
    size_t words = 0;
    for (size_t i = 0; i < count; i++)
        words += s->cells->items[i][strspn(s->cells->items[i], "0123456789+-.,eE \t")] != '\0';
    if (words == 0 || !s->options->count_wanted)
        return 0;
    return s->options->count_wanted(s->cells->items, count, s->options->context);
}

static bool is_mostly_numbers(const rcal_cells *cells, size_t count) {
    size_t numbers = 0;
    size_t words = 0;
    for (size_t i = 0; i < count; i++) {
        double value = 0;
        rcal_decimal_mark mark = RCAL_NO_MARK;
        if (rcal_spelled_number(cells->items[i], 0, &value, &mark))
            numbers += !isnan(value);
        else if (rcal_spelled_time(cells->items[i], &value))
            numbers++;
        else
            words++;
    }
    return numbers > words;
}

/* The separator that makes the current line a row of numbers, or 0. */
static char find_numbers(search *s) {
    if (rcal_lines_comment_mark(s->lines))
        return 0;
    for (const char *separator = separators; *separator; separator++) {
        const size_t count = split(s, *separator);
        if (s->cells->count > 1 || *separator == ' ')
            return (char)(is_mostly_numbers(s->cells, count) && !count_wanted(s, count) ? *separator : 0);
    }
    return 0;
}

/* Prose in a comment, or names of several words between aligned spaces, do not divide as the rows do. */
static bool divides_as_rows(char separator, size_t width, bool is_comment, char row_separator,
                            size_t row_width) {
    if (separator == ' ')
        return is_comment ? width == row_width && strchr(" \t", row_separator) : width <= row_width;
    return !is_comment || (separator == row_separator && width >= row_width) ||
           (separator == '\t' && width == row_width);
}

/* The line that names most of the wanted columns, and at least two. A comment counts only when no other
 * line does. Among equals it is the last above the data, since a title may use the same words. */
static rcal_header find_by_names(search *s) {
    rcal_header best = {0};
    size_t best_rank = 0;
    size_t width = 0;
    size_t row_width = 0;
    char row_separator = 0;
    for (int numeric = 0; numeric < MAX_NUMERIC_TITLES && next_line(s);) {
        const bool is_comment = rcal_lines_comment_mark(s->lines) > 0;
        const int previous_best = best.line;
        const char found = find_numbers(s);
        numeric += found != 0;
        if (found && s->cells->filled > row_width) {
            row_width = s->cells->filled;
            row_separator = found;
        }
        for (const char *separator = separators; !found && *separator; separator++) {
            const size_t count = split(s, *separator);
            const size_t wanted = count < 2 ? 0 : count_wanted(s, count);
            const size_t rank = wanted < 2 ? 0 : wanted + (is_comment ? 0 : RCAL_MAX_COLUMNS);
            if (rank > best_rank || (rank && rank == best_rank && best.line == previous_best && !numeric)) {
                best = (rcal_header){s->lines->number, true, *separator};
                best_rank = rank;
                width = count;
                row_width = 0;
            }
        }
    }
    const bool is_comment = best_rank < RCAL_MAX_COLUMNS;
    return row_width == 0 || divides_as_rows(best.separator, width, is_comment, row_separator, row_width)
               ? best
               : (rcal_header){0};
}

/* Whether most lines label their values. Titles may too, but rows of numbers follow those. */
static rcal_header find_labels(search *s, rcal_labels *all) {
    rcal_header header = {.has_names = true, .separator = ':'};
    int rows = 0; /* that bring no new label */
    int others = 0;
    for (int numeric = 0; numeric < MAX_NUMERIC_TITLES && next_line(s);) {
        rcal_labels line = {.count = 0};
        const size_t known = all->count;
        if (rcal_lines_comment_mark(s->lines) || s->lines->length == 0)
            continue;
        rcal_labels_parse(s->lines->text, s->lines->length, &line);
        rcal_labels_collect(all, &line);
        if (line.count > 0 && !header.line)
            header.line = s->lines->number;
        rows += line.count > 0 && all->count == known;
        others += line.count == 0;
        numeric += line.count == 0 && find_numbers(s);
    }
    return others == 0 || rows > others / 2 ? header : (rcal_header){0};
}

static size_t count_names(search *s, char separator) {
    const size_t count = split(s, separator);
    size_t names = 0;
    for (size_t i = 0; i < count; i++)
        names += s->cells->items[i][0] != '\0';
    return names;
}

/* The fullest line above the first row of numbers, unless it is so sparse as to be a title. */
static rcal_header find_by_numbers(search *s) {
    rcal_header row = {0};
    while (!row.separator && next_line(s))
        row.separator = find_numbers(s);
    const size_t width = row.separator ? s->cells->filled : 0;
    row.line = row.separator ? s->lines->number : 0;
    rcal_header header = {.has_names = true, .separator = (char)(width > 1 ? row.separator : ',')};
    size_t most = width / 2;
    rcal_lines_rewind(s->lines);
    while (next_line(s) && s->lines->number != row.line) {
        const size_t names = rcal_lines_comment_mark(s->lines) ? 0 : count_names(s, header.separator);
        if (names > most && (header.separator != ' ' || names <= width)) {
            most = names;
            header.line = s->lines->number;
        }
    }
    return header.line ? header : row;
}

static void go_to_line(search *s, int line) {
    rcal_lines_rewind(s->lines);
    while (next_line(s) && s->lines->number < line)
        continue;
}

static bool may_be_labelled(search *s, int line) {
    go_to_line(s, line);
    return strcspn(s->lines->text, ":=") < s->lines->length;
}

/* Names padded with several tabs are aligned, not separated. */
static bool is_padded(search *s, const rcal_header *header) {
    go_to_line(s, header->line);
    const size_t count = split(s, header->separator);
    for (size_t i = 1; i < count; i++)
        if (!s->cells->items[i][0])
            return true;
    return false;
}

rcal_status rcal_header_find(rcal_lines *lines, rcal_cells *cells, const rcal_table_options *options,
                             rcal_header *header, rcal_labels *labels, rcal_error *error) {
    search s = {lines, cells, options, RCAL_OK, error};
    *header = options->count_wanted ? find_by_names(&s) : (rcal_header){0};
    if (options->takes_labels && (!header->line || may_be_labelled(&s, header->line))) {
        rcal_lines_rewind(lines);
        const rcal_header labelled = find_labels(&s, labels);
        *header = labelled.line ? labelled : *header;
    }
    rcal_lines_rewind(lines);
    if (!header->line)
        *header = find_by_numbers(&s);
    if (s.status == RCAL_OK && header->has_names && header->separator == '\t' && is_padded(&s, header))
        header->separator = ' ';
    rcal_lines_rewind(lines);
    return s.status;
}
