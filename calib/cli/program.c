#include "calib/cli/program.h"

#include "calib/cli/help.h"
#include "calib/cli/options.h"
#include "calib/cli/paths.h"
#include "data/output.h"

#include <errno.h>
#include <gsl/gsl_errno.h>
#include <omp.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

void cli_print_version(void) {
    printf("rangecal %s\n", RCAL_VERSION);
}

cli_exit cli_finish(cli_exit status) {
    const bool flushed = fflush(stdout) == 0;
    if (flushed && !ferror(stdout))
        return status;
    rcal_error error;
    rcal_error_set(&error, "standard output: %s", flushed ? "a write failed" : strerror(errno));
    return cli_fail(&error);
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

static cli_exit dispatch(const cli_arguments *arguments) {
    if (cli_given(arguments, "help")) {
        cli_print_command_help(arguments->command);
        return CLI_DONE;
    }
    if (cli_given(arguments, "version")) {
        cli_print_version();
        return CLI_DONE;
    }
    if (cli_check_paths(arguments) != CLI_DONE)
        return CLI_BAD_USAGE;
    gsl_set_error_handler_off(); /* it would abort, even on underflow */
    handle_signals();
    omp_set_num_threads(arguments->threads);
    return arguments->command->run(arguments);
}

cli_exit cli_run_command(const cli_command *command, int argc, char **argv, int first) {
    cli_arguments arguments;
    cli_exit status = cli_parse(command, argc, argv, first, &arguments);
    if (status == CLI_DONE)
        status = dispatch(&arguments);
    if (status == CLI_BAD_USAGE)
        fprintf(stderr, "Try '%s --help'.\n", cli_command_title(command).text);
    cli_arguments_free(&arguments);
    return cli_finish(status);
}
