/* The options, and the reading of runs, that `fit`, `calibrate` and `check` share. */
#pragma once

#include "calib/cli/command.h"
#include "calib/details.h"
#include "calib/screen/screen.h"
#include "data/run_file.h"

extern const cli_option cli_fit_options[];

void cli_read_fit_options(cli_call *call, rcal_calibrate_options *options);
rcal_range_model cli_parse_model(const char *name);

/* Reads the files that the purpose needs and any further `parts`, and screens them unless told not to. */
rcal_run cli_load_run(cli_call *call, const char *folder, unsigned parts, rcal_screen_purpose purpose,
                      double tag_height);

/* Prints the notes of one kind on stdout as a list under a heading, if there are any. */
void cli_print_notes(const char *heading, const rcal_notes *notes, rcal_note_kind kind);
void cli_print_findings(const rcal_notes *notes); /* and what the run could not show */
