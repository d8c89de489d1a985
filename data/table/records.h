/* A log's rows as named fields in SI units. Footers, repeated headers and rows with an empty cell are
 * left out and reported. */
#pragma once

#include "data/table/fields.h"
#include "data/table/tally.h"

enum { RCAL_MAX_LOG_COLUMNS = 4096, RCAL_MAX_CONDITIONS = 8 };

/* The mapping of a file that has this many columns and no header. */
typedef struct {
    size_t columns;
    const char *mapping;
    bool is_standard; /* and so no guess */
} rcal_column_layout;

/* A time, if there is one, is the first field. The layouts end with a zeroed one. */
typedef struct {
    const rcal_field *fields;
    size_t count;
    const rcal_column_layout *layouts;
} rcal_schema;

typedef struct {
    double number;    /* NaN when absent, empty or not finite */
    const char *text; /* of an id, valid until the next row; "" when absent */
    bool required;
    rcal_tally blanks;
} rcal_value;

typedef enum {
    RCAL_SKIP_SHORT,
    RCAL_SKIP_HEADER,
    RCAL_SKIP_SUMMARY,
    RCAL_SKIP_FOOTER,
    RCAL_SKIP_UNWANTED, /* this and the next are as the user asked */
    RCAL_SKIP_IGNORED,
    RCAL_SKIP_KINDS
} rcal_skip;

typedef struct {
    rcal_source source;
    rcal_schema schema;
    rcal_table *table;
    rcal_binding *bindings;
    rcal_value *values;
    struct {
        size_t column;
        bool negated;
        char values[RCAL_ITEM_SIZE];
    } conditions[RCAL_MAX_CONDITIONS];
    size_t condition_count;
    size_t rows; /* returned so far */
    bool rows_start_with_numbers;
    struct {
        bool has_unit;    /* the file or the user has said which */
        bool is_sized;    /* a time has been seen, whose size may show it */
        double last_time; /* s from the first midnight; of the latest time of day */
    } clock;
    rcal_tally skipped[RCAL_SKIP_KINDS];
    rcal_error footer_error; /* what is wrong with the footer, should data follow it */
} rcal_records;

/* Free them even after a failure. */
rcal_status rcal_records_open(rcal_records *records, const rcal_source *source, rcal_schema schema);
void rcal_records_free(rcal_records *records);

static inline bool rcal_records_has(const rcal_records *records, size_t field) {
    return records->bindings[field].origin != RCAL_ABSENT;
}

/* Turns the field `y` and the z after it from a frame with y up into one with z up, if the file has a z. */
void rcal_records_turn_y_up(rcal_records *records, size_t y);

/* Fails when the file lacks one of the fields from `first` to `last`. Rows that lack one are skipped. */
rcal_status rcal_records_require(rcal_records *records, size_t first, size_t last);

/* Fills `values`. False at the end, and when `status` is or becomes a failure. */
bool rcal_records_next(rcal_records *records, rcal_status *status);

#define rcal_records_fail(records, ...) \
    rcal_table_fail((records)->table, (records)->source.error, __VA_ARGS__)

/* After the last row: notes what was left out, and in an import which column each field came from. Fails when
 * there were no rows. */
rcal_status rcal_records_report(const rcal_records *records);
