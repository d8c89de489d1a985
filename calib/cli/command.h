/* What a command is, and what every command shares: options, messages and JSON output.
 * Bad usage and failure end the process where they are met, so a command reads as its path to success. */
#pragma once

#include "model/numeric/text.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum { CLI_DONE = 0, CLI_FAILED = 1, CLI_BAD_USAGE = 2, CLI_BAD_VERDICT = 3 } cli_exit;

/* CLI_INPUT and CLI_OUTPUT are text that names a file or a folder. Operands count as inputs, and a command
 * whose output would replace an input is refused before it runs. */
typedef enum { CLI_FLAG, CLI_TEXT, CLI_INPUT, CLI_OUTPUT, CLI_INTEGER, CLI_NUMBER } cli_option_type;

/* The parser refuses a number that is malformed or outside low..high, so a command never checks. */
typedef struct {
    const char *name; /* without the dashes; "output" is also -o */
    cli_option_type type;
    const char *placeholder; /* "N" in `--chains N` */
    const char *help;        /* one line, with the default */
    double low, high;
} cli_option;

/* For the lists of the commands that screen a log. */
#define CLI_NO_SCREEN_OPTION \
    { "no-screen", CLI_FLAG, NULL, "take the log as it is: refuse no mistake and repair none" }

typedef struct cli_command cli_command;

/* One use of a command. */
typedef struct {
    const cli_command *command;
    int operand_count;
    char **operands;
    bool json;     /* --json */
    uint64_t seed; /* --seed, default 1 */
    int threads;   /* --threads, default all cores; OpenMP is already set to it */
    struct cli_values *values;
    rcal_notes notes; /* gathered as it goes */
    size_t notes_shown;
    rcal_error error;
} cli_call;

enum { CLI_MAX_OPTION_GROUPS = 6 };

/* calib/cli/commands/NAME.c defines `const cli_command cli_command_NAME`. */
struct cli_command {
    const char *name;
    const char *operands; /* "CALIBRATION RUN" */
    int min_operands, max_operands;
    const char *summary;     /* one line */
    const char *description; /* for --help and the manual page */
    /* Lists that each end with a zeroed option, so that commands can share some. */
    const cli_option *options[CLI_MAX_OPTION_GROUPS];
    cli_exit (*run)(cli_call *call);
    /* Patterns, with spaces between them, for the files that it reads in an input folder (null for those of a
     * run) and writes in an output folder. */
    const char *input_files, *output_files;
    bool writes_last_operand;
};

/* An option's value, or the fallback when it was not given. */
bool cli_given(const cli_call *call, const char *name);
const char *cli_text(const cli_call *call, const char *name, const char *fallback);
size_t cli_count(const cli_call *call, const char *name, size_t fallback);
double cli_number(const cli_call *call, const char *name, double fallback);

/* Each value of an option that may be repeated; null past the last. */
const char *cli_nth_text(const cli_call *call, const char *name, size_t index);

/* A list such as `--start 1,2,0.5`. Returns the count, or 0 when the option was not given. */
int cli_numbers(const cli_call *call, const char *name, int least, int most, double *numbers);

/* The index of `word`. Any other is bad usage, which names the nearest choice. `what` is like "policy". */
int cli_choose(const char *what, const char *word, const char *const *choices, size_t count);

/* These print to stderr. A failure first shows the warnings that the call has gathered. */
_Noreturn void cli_bad_usage_with(rcal_text cause);
_Noreturn void cli_fail_with(cli_call *call, rcal_text cause);
#define cli_bad_usage(...) cli_bad_usage_with(rcal_format(__VA_ARGS__))
#define cli_fail(call, ...) cli_fail_with(call, rcal_format(__VA_ARGS__))
void cli_print_error(const char *message);
void cli_warn(cli_call *call); /* of what it has not shown yet */

/* For a library call that was given `call->error`. */
static inline void cli_require(cli_call *call, rcal_status status) {
    if (status != RCAL_OK)
        cli_fail(call, "%s", call->error.message);
}

/* Returns what was just allocated, and fails if that is null. */
void *cli_allocated(void *memory);

/* One line that rewrites itself, and only on a terminal; a share of 1 clears it. Safe from any thread. */
void cli_progress(const char *label, double share);

/* Prints text on stdout, with long lines broken at spaces. */
void cli_print_paragraph(const char *text);

/* Prints the object on stdout and releases it. */
void cli_print_json(json_t *object);
