/* The options, and the reading of runs, that `fit`, `calibrate` and `check` share. */
#pragma once

#include "calib/cli/command.h"
#include "calib/details.h"
#include "calib/screen/screen.h"
#include "data/run_file.h"

extern const cli_option cli_fit_options[];

/* Each returns false after reporting bad usage. */
bool cli_read_fit_options(const cli_arguments *arguments, rcal_calibrate_options *options);
bool cli_parse_model(const char *name, rcal_range_model *model);

/* Reads the files that the purpose needs and any further `parts`, and screens them unless told not to. On
 * failure the run is zeroed. */
rcal_status cli_load_run(const cli_arguments *arguments, const char *folder, unsigned parts,
                         rcal_screen_purpose purpose, double tag_height, rcal_run *run, rcal_notes *notes,
                         rcal_error *error);

/* Prints the notes of one kind on stdout as a list under a heading, if there are any. */
void cli_print_notes(const char *heading, const rcal_notes *notes, rcal_note_kind kind);
