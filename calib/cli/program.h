/* One command as a whole process, for `rangecal` and `rangecal-convert`. */
#pragma once

#include "calib/cli/command.h"

/* Parses the words after argv[first], runs the command and returns the exit status. */
cli_exit cli_run_command(const cli_command *command, int argc, char **argv, int first);

void cli_print_version(void);

/* Flushes stdout. Output that did not arrive makes the status a failure. */
cli_exit cli_finish(cli_exit status);
