/* The text of --help, and the pieces of it that the manual page and the docs share. */
#pragma once

#include "calib/cli/command.h"

#define CLI_PROGRAM_SUMMARY "Bayesian calibration of range sensors and odometry"
#define CLI_EXIT_STATUS_TEXT                                                                               \
    "0 done; 1 bad input or failure; 2 bad usage; 3 it ran, but the verdict is bad (the chosen model did " \
    "not converge, or the calibration does not hold)."

typedef struct {
    char text[128];
} cli_phrase;

/* "rangecal fit", or "rangecal-convert" for a command that is a program of its own. */
cli_phrase cli_command_title(const cli_command *command);

/* "rangecal fit RUN [OPTION]..." */
cli_phrase cli_command_synopsis(const cli_command *command);

/* "-o, --output FILE" */
cli_phrase cli_option_synopsis(const cli_option *option);

void cli_print_command_help(const cli_command *command);
