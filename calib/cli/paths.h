/* Keeps a command's outputs off its inputs, off each other and off the files of any run. */
#pragma once

#include "calib/cli/command.h"

#include <glob.h>

/* Reports bad usage for an output that would replace one of those, under any name. */
cli_exit cli_check_paths(const cli_arguments *arguments);

/* Appends the file of this name, or else those that it matches as a pattern, or else the name itself.
 * `found` starts zeroed, and is released with globfree. */
bool cli_find_files(const char *name, glob_t *found);
