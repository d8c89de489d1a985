/* The frame round a command: finding it, parsing its line, guarding its paths, its help and its process. */
#pragma once

#include "calib/cli/command.h"

#include <glob.h>

/* Every command of `rangecal` in the order of their names, ending with null. The Makefile writes the list. */
extern const cli_command *const cli_commands[];

/* The one command of `rangecal-convert`. */
extern const cli_command cli_command_convert;

/* The options that every command takes. The list ends with a zeroed option. */
extern const cli_option cli_common_options[];

/* The command's own options and then the common ones; null past the last. */
const cli_option *cli_nth_option(const cli_command *command, size_t index);

/* The letter of an option's short form, or 0. */
char cli_short_form(const cli_option *option);

/* Reads the words after argv[first], which names the command. The caller frees `operands` and `values`. */
cli_call cli_parse(const cli_command *command, int argc, char **argv, int first);

/* It is bad usage for an output to replace an input, another output or a file of any run, under any name. */
void cli_check_paths(const cli_call *call);

/* Appends the file of this name, or else those that it matches as a pattern, or else the name itself.
 * `found` starts zeroed, and is released with globfree. */
bool cli_find_files(const char *name, glob_t *found);

#define CLI_PROGRAM_SUMMARY "Bayesian calibration of range sensors and odometry"
#define CLI_EXIT_STATUS_TEXT                                                                               \
    "0 done; 1 bad input or failure; 2 bad usage; 3 it ran, but the verdict is bad (the chosen model did " \
    "not converge, or the calibration does not hold)."

/* "rangecal fit", or "rangecal-convert" for a command that is a program of its own. */
rcal_text cli_command_title(const cli_command *command);

/* "rangecal fit RUN [OPTION]..." */
rcal_text cli_command_synopsis(const cli_command *command);

/* "-o, --output FILE" */
rcal_text cli_option_synopsis(const cli_option *option);

void cli_print_command_help(const cli_command *command);

/* The name that a mistyped word was most likely meant to be. */
typedef struct {
    const char *word;
    const char *nearest; /* null while no name offered is near enough */
    size_t edits_to_beat;
} cli_suggestion;

cli_suggestion cli_suggestion_for(const char *word);
void cli_suggestion_offer(cli_suggestion *suggestion, const char *name);

/* Parses the words after argv[first], runs the command and returns the exit status. */
cli_exit cli_run_command(const cli_command *command, int argc, char **argv, int first);

void cli_print_version(void);

/* Bad usage then points to this command's help. */
void cli_set_title(const char *title);

/* Flushes stdout. Output that did not arrive makes the status a failure. */
cli_exit cli_finish(cli_exit status);
