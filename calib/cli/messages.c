/* What commands print besides their tables: failures, warnings, progress and JSON. */
#include "calib/cli/command.h"

#include <errno.h>
#include <stdarg.h>
#include <unistd.h>

/* The percentage on the progress line, or -1 when none shows. The lock of stderr guards it. */
static int shown_percent = -1;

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

cli_exit cli_fail(const rcal_error *error) {
    clear_progress();
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, error->message);
    return CLI_FAILED;
}

cli_exit cli_bad_usage(const char *format, ...) {
    clear_progress();
    fprintf(stderr, "%s: ", program_invocation_short_name);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    return CLI_BAD_USAGE;
}

void cli_print_warnings(const rcal_notes *notes) {
    clear_progress();
    for (size_t i = 0; i < notes->count; i++)
        if (notes->items[i].kind == RCAL_NOTE_WARNING)
            fprintf(stderr, "warning: %s\n", notes->items[i].text);
    if (notes->lost)
        fprintf(stderr, "warning: there was no memory for %zu more notes\n", notes->lost);
}

cli_exit cli_print_json(json_t *object) {
    if (!object)
        return cli_fail(&(const rcal_error){"could not build the JSON output"});
    const bool dumped = json_dumpf(object, stdout, JSON_INDENT(2)) == 0;
    json_decref(object);
    putchar('\n');
    /* A failed write is reported once, when the program ends. */
    return dumped || ferror(stdout) ? CLI_DONE : cli_fail(&(const rcal_error){"out of memory"});
}
