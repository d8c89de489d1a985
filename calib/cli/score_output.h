/* A track's score as text and as JSON, and the options that shape it. */
#pragma once

#include "calib/cli/command.h"
#include "filter/replay/score.h"

/* --between T0,T1, --lock-radius M and --align. */
extern const cli_option cli_score_options[];

/* Reads those, and narrows the window to the command's own --from and --duration, which count from the
 * run's first range. Returns false after reporting bad usage. */
bool cli_read_score_options(const cli_arguments *arguments, const rcal_run *run, rcal_notes *notes,
                            rcal_score_options *options);

void cli_print_score(const rcal_score *score);

/* The value of the key "score". */
json_t *cli_score_json(const rcal_score *score);
