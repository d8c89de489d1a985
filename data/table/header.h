/* Finds a table's header and separator by peeking at its first lines. */
#pragma once

#include "data/table/cells.h"
#include "data/table/labels.h"
#include "data/table/table.h"

typedef struct {
    int line; /* of the header, or else of the first row; 0 in a file with neither */
    bool has_names;
    char separator; /* see rcal_table_separator */
} rcal_header;

/* For lines of labelled values, `labels` receives the names of all. */
rcal_status rcal_header_find(rcal_lines *lines, rcal_cells *cells, const rcal_table_options *options,
                             rcal_header *header, rcal_labels *labels, rcal_error *error);
