/* What `replay` and `stream` both write: the rows of a track, and what the filter left out. */
#pragma once

#include "filter/filter.h"
#include "model/numeric/status.h"

#include <jansson.h>
#include <stdio.h>

/* Each writes the columns up to `ambiguous`, then any beacon to ping, then any height. */
void cli_write_track_header(FILE *stream, bool ping, bool height);
void cli_write_track_row(FILE *stream, const rcal_estimate *row, const char *ping, bool height);

/* A warning for each kind of thing that the filter left out or repaired, unless `noted` has counted one of
 * that kind. `noted` may be null. */
void cli_note_intake(const rcal_filter *filter, const rcal_intake_counts *noted, rcal_notes *notes);
json_t *cli_intake_json(const rcal_filter *filter);
