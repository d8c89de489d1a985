/* Every command of `rangecal`. The Makefile writes the list from the files in calib/cli/commands/. */
#pragma once

#include "calib/cli/command.h"

/* In the order of their names, ending with null. */
extern const cli_command *const cli_commands[];

/* The one command of `rangecal-convert`. */
extern const cli_command cli_command_convert;
