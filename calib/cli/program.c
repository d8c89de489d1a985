#include "calib/cli/frame.h"

#include "data/output.h"

#include <errno.h>
#include <gsl/gsl_errno.h>
#include <omp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A waiting thread spins for milliseconds by default. On a busy machine that keeps the thread it waits for
 * from running, and a calibration takes several times as long as it would on one thread. */
__attribute__((constructor(101))) static void shorten_spinning(void) {
    if (!getenv("OMP_WAIT_POLICY"))
        setenv("GOMP_SPINCOUNT", "4000", 0);
}

void cli_print_version(void) {
    printf("rangecal %s\n", RCAL_VERSION);
}

cli_exit cli_finish(cli_exit status) {
    const bool flushed = fflush(stdout) == 0;
    if (!flushed || ferror(stdout))
        cli_fail(&(cli_call){0}, "standard output: %s", flushed ? "a write failed" : strerror(errno));
    return status;
}

/* The main thread writes the outputs, and holds signals back while it puts them in place. */
static void end_without_litter(int number) {
    if (gettid() != getpid()) {
        tgkill(getpid(), getpid(), number);
        return;
    }
    rcal_output_abandon_all();
    signal(number, SIG_DFL);
    raise(number);
}

static void handle_signals(void) {
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    const struct sigaction action = {.sa_handler = end_without_litter, .sa_flags = SA_RESTART};
    struct sigaction inherited;
    for (size_t i = 0; i < RCAL_COUNT(endings); i++)
        if (sigaction(endings[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN) /* nohup */
            sigaction(endings[i], &action, NULL);
    signal(SIGXFSZ, SIG_IGN); /* a file-size limit then fails the write, and the writer cleans up */
}

cli_exit cli_run_command(const cli_command *command, int argc, char **argv, int first) {
    cli_set_title(cli_command_title(command).text);
    cli_call call = cli_parse(command, argc, argv, first);
    cli_exit status = CLI_DONE;
    if (cli_given(&call, "help")) {
        cli_print_command_help(command);
    } else if (cli_given(&call, "version")) {
        cli_print_version();
    } else {
        cli_check_paths(&call);
        gsl_set_error_handler_off(); /* it would abort, even on underflow */
        handle_signals();
        omp_set_num_threads(call.threads);
        status = command->run(&call);
    }
    rcal_notes_free(&call.notes);
    free(call.operands);
    free(call.values);
    return cli_finish(status);
}
