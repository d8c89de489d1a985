/* A log's rows as named fields in SI units. Footers, repeated headers and rows with an empty cell are
 * left out and reported. */
#ifndef RCAL_DATA_TABLE_RECORDS_PRIVATE_H
#define RCAL_DATA_TABLE_RECORDS_PRIVATE_H

#include "data/table/fields_private.h"
#include "model/numeric/notes.h"

enum { RCAL_MAX_LOG_COLUMNS = 4096 };

/* Rows that share a fate, and the first few of their lines. Starts zeroed. */
typedef struct {
    size_t count;
    int lines[8];
} rcal_tally;

void rcal_tally_add(rcal_tally *tally, int line);

/* "PATH: skipped 2 rows REASON (lines 5, 9)", with the verb given, unless there were none. */
void rcal_tally_report(const rcal_tally *tally, const char *path, const char *verb, const char *reason,
                       rcal_note_kind kind, rcal_notes *notes);

/* A file to read. */
typedef struct {
    const char *path;
    const char *mapping; /* see rcal_fields_bind; may be null */
    bool may_guess;      /* whether a file with no header and no mapping takes a usual layout */
    rcal_notes *notes;
    rcal_error *error;
} rcal_source;

/* The mapping of a file that has this many columns and no header. */
typedef struct {
    size_t columns;
    const char *mapping;
    bool is_standard; /* and so no guess */
} rcal_layout;

/* Lists of layouts end with a zeroed one. */
typedef struct {
    const rcal_field *fields;
    size_t count;
    const rcal_layout *layouts;
} rcal_schema;

typedef struct {
    double number;    /* NaN when absent, empty or not finite */
    const char *text; /* of an id, valid until the next row; "" when absent */
    bool required;
    bool has_scale;     /* a time's unit is settled */
    double days_passed; /* s; for times of day that run past midnight */
    rcal_tally blanks;
} rcal_value;

typedef struct {
    rcal_source source;
    rcal_schema schema;
    rcal_table *table;
    rcal_binding *bindings;
    rcal_value *values;
    size_t rows; /* returned so far */
    bool rows_start_with_numbers;
    rcal_tally short_rows, headers, summaries, footer;
    rcal_error footer_error; /* what is wrong with the footer, should data follow it */
} rcal_records;

/* Close them even after a failure. */
rcal_status rcal_records_open(rcal_records *records, const rcal_source *source, rcal_schema schema);

static inline bool rcal_records_has(const rcal_records *records, size_t field) {
    return records->bindings[field].origin != RCAL_ABSENT;
}

/* Fails when the file lacks one of the fields from `first` to `last`. Rows that lack one are skipped. */
rcal_status rcal_records_require(rcal_records *records, size_t first, size_t last);

/* Fills `values`. False at the end, and when `status` is or becomes a failure. */
bool rcal_records_next(rcal_records *records, rcal_status *status);

/* Reports what was left out and frees. Returns `status`, or a failure when there were no rows. */
rcal_status rcal_records_close(rcal_records *records, rcal_status status);

#endif
