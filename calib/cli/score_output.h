/* A track's score as text and as JSON, and the options that shape it. */
#pragma once

#include "calib/cli/command.h"
#include "filter/replay/score.h"

/* --between T0,T1, --lock-radius M and --align. */
extern const cli_option cli_score_options[];

/* Reads those, and narrows the window to the command's own --from and --duration, which count from the
 * run's first range. */
rcal_score_options cli_read_score_options(cli_call *call, const rcal_run *run);

void cli_print_score(const rcal_score *score);

/* The value of the key "score". */
json_t *cli_score_json(const rcal_score *score);
