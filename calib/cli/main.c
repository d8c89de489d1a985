/* The `rangecal` program: finds the command and hands over to it. */
#include "calib/cli/frame.h"

#include <string.h>

static void print_overview(FILE *stream) {
    fprintf(stream, "Usage: rangecal COMMAND [ARGUMENT]... [OPTION]...\n\n%s.\n\nCommands:\n",
            CLI_PROGRAM_SUMMARY);
    for (const cli_command *const *command = cli_commands; *command; command++)
        fprintf(stream, "  %-11s %s\n", (*command)->name, (*command)->summary);
    fputs("\nA first calibration:\n"
          "  rangecal inspect RUN\n"
          "  rangecal calibrate RUN -o out\n"
          "  rangecal replay out/calibration.json OTHER_RUN -o track.csv\n"
          "\n'rangecal COMMAND --help' describes a command and its options.\n",
          stream);
}

static const cli_command *find_command(const char *name) {
    cli_suggestion suggestion = cli_suggestion_for(name);
    for (const cli_command *const *command = cli_commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        cli_suggestion_offer(&suggestion, (*command)->name);
    }
    cli_suggestion_offer(&suggestion, "--help");
    cli_suggestion_offer(&suggestion, "--version");
    if (suggestion.nearest)
        cli_bad_usage("unknown command '%s'; did you mean '%s'?", name, suggestion.nearest);
    if (name[0] == '-')
        cli_bad_usage("the command comes first, before '%s'", name);
    cli_bad_usage("unknown command '%s'", name);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return CLI_BAD_USAGE;
    }
    const bool help =
        strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0;
    if (help && argv[2])
        cli_print_command_help(find_command(argv[2]));
    else if (help)
        print_overview(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        cli_print_version();
    else
        return cli_run_command(find_command(argv[1]), argc, argv, 1);
    return cli_finish(CLI_DONE);
}
