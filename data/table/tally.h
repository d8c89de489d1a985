/* A file being read, and the rows of it that the user is told about. */
#pragma once

#include "model/numeric/text.h"

#include <stdbool.h>

/* The lists and flags are those of rcal_import. */
typedef struct {
    const char *path, *mapping, *where;
    bool is_run, y_up, verbatim;
    rcal_notes *notes;
    rcal_error *error;
} rcal_source;

/* Rows that share a fate, and the first few of their lines. Starts zeroed. */
typedef struct {
    size_t count;
    int lines[8];
} rcal_tally;

void rcal_tally_add(rcal_tally *tally, int line);

/* "skipped # stamped 0" becomes "PATH: skipped 2 rows stamped 0 (lines 5, 9)", unless there were none. */
void rcal_tally_note(const rcal_tally *tally, const rcal_source *source, rcal_note_kind kind,
                     const char *text);
#define rcal_tally_warn(tally, source, ...) \
    rcal_tally_note(tally, source, RCAL_NOTE_WARNING, rcal_format(__VA_ARGS__).text)
