/* One line of the `stream` command's input. Tables are read ahead in blocks, which a live robot cannot wait
 * for, so this format has a reader of its own. */
#pragma once

#include "model/numeric/status.h"
#include "model/run.h"

typedef enum { CLI_LINE_BLANK, CLI_LINE_ODOMETRY, CLI_LINE_MEASUREMENT, CLI_LINE_POSE } cli_line_kind;

typedef struct {
    cli_line_kind kind;
    double time;
    rcal_odometry_step step;
    rcal_range measurement;              /* but for its tag and its line */
    const char *tag;                     /* in the text; null when none is named */
    size_t candidates[RCAL_MAX_BEACONS]; /* those listed after a pose, in rising order */
    size_t candidate_count;
} cli_stream_line;

/* Cuts up the text. `site` has the beacons. The message names the cause alone. */
rcal_status cli_parse_stream_line(char *text, const rcal_run *site, cli_stream_line *line, rcal_error *error);
