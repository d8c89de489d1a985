/* A program that only the build runs. It prints the reference text that its argument names. */
#include "calib/cli/frame.h"
#include "calib/cli/reference/reference.h"

int main(int argc, char **argv) {
    static const char *const files[] = {"rangecal.1", "commands.md", "rangecal.bash"};
    static void (*const writers[])(const cli_command *const *, const cli_command *) = {
        reference_print_manual, reference_print_markdown, reference_print_completion};
    const int choice = cli_choose("file", argc == 2 ? argv[1] : "", files, RCAL_COUNT(files));

    writers[choice](cli_commands, &cli_command_convert);
    return cli_finish(CLI_DONE);
}
