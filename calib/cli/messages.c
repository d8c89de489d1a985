/* What commands print besides their tables: failures, warnings, progress and JSON. */
#include "calib/cli/frame.h"

#include "data/output.h"

#include <errno.h>

#include <stdlib.h>
#include <unistd.h>

/* The percentage on the progress line, or -1 when none shows. The lock of stderr guards it. */
static int shown_percent = -1;
static rcal_text help_title = {"rangecal"};

static void clear_progress(void) {
    flockfile(stderr);
    if (shown_percent >= 0)
        fputs("\r\033[K", stderr);
    shown_percent = -1;
    funlockfile(stderr);
}

void cli_progress(const char *label, double share) {
    if (!isatty(STDERR_FILENO))
        return;
    if (!(share >= 0 && share < 1)) {
        clear_progress();
        return;
    }
    const int percent = (int)(100 * share);
    flockfile(stderr);
    if (percent != shown_percent)
        fprintf(stderr, "\r%s %d%%\033[K", label, percent);
    shown_percent = percent;
    funlockfile(stderr);
}

void cli_print_error(const char *message) {
    clear_progress();
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, message);
}

/* No exit handler runs, since HDF5's crashes on a file that a full disk kept it from closing. */
static _Noreturn void leave(cli_exit status) {
    rcal_output_abandon_all();
    fflush(stdout);
    _exit(status);
}

void cli_fail_with(cli_call *call, rcal_text cause) {
    rcal_error_set(&call->error, "%s", cause.text);
    cli_warn(call);
    cli_print_error(call->error.message);
    leave(CLI_FAILED);
}

void cli_set_title(const char *title) {
    help_title = rcal_format("%s", title);
}

void cli_bad_usage_with(rcal_text cause) {
    cli_print_error(cause.text);
    fprintf(stderr, "Try '%s --help'.\n", help_title.text);
    leave(CLI_BAD_USAGE);
}

void *cli_allocated(void *memory) {
    if (!memory)
        cli_fail(&(cli_call){0}, "out of memory");
    return memory;
}

void cli_warn(cli_call *call) {
    clear_progress();
    for (; call->notes_shown < call->notes.count; call->notes_shown++)
        if (call->notes.items[call->notes_shown].kind == RCAL_NOTE_WARNING)
            fprintf(stderr, "warning: %s\n", call->notes.items[call->notes_shown].text);
    if (call->notes.lost)
        fprintf(stderr, "warning: there was no memory for %zu more notes\n", call->notes.lost);
    call->notes.lost = 0;
}

/* A failed write is reported once, when the program ends. */
void cli_print_json(json_t *object) {
    char *text = cli_allocated(json_dumps(object, JSON_INDENT(2)));
    puts(text);
    free(text);
    json_decref(object);
}
