/* Writers of the reference texts, on stdout, from the commands' own tables. Each list ends with null. */
#pragma once

#include "calib/cli/command.h"

#define REFERENCE_CONVENTIONS                                                                             \
    "A RUN is a folder of CSV files, in seconds, metres and radians. Results go to stdout; progress and " \
    "warnings go to stderr. In JSON an undefined number is null. Options may come before or after the "   \
    "arguments, and may be shortened while they stay unambiguous."

void reference_print_manual(const cli_command *const *commands, const cli_command *converter);
void reference_print_markdown(const cli_command *const *commands, const cli_command *converter);
void reference_print_completion(const cli_command *const *commands, const cli_command *converter);
