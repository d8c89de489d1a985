/* Reading a command line against a command's option tables. */
#pragma once

#include "calib/cli/command.h"

/* The options that every command takes. The list ends with a zeroed option. */
extern const cli_option cli_common_options[];

/* The command's own options and then the common ones; null past the last. */
const cli_option *cli_nth_option(const cli_command *command, size_t index);

/* The letter of an option's short form, or 0. */
char cli_short_form(const cli_option *option);

/* Reads the words after argv[first], which names the command, and reports what is wrong with them.
 * Whatever it returns, the caller frees the arguments. */
cli_exit cli_parse(const cli_command *command, int argc, char **argv, int first, cli_arguments *arguments);
void cli_arguments_free(cli_arguments *arguments);
