/* The manual page, in man(7) markup. */
#include "calib/cli/frame.h"
#include "calib/cli/reference/reference.h"

/* A blank line starts a paragraph, and a lone newline breaks the line. */
static void print_text(const char *text) {
    fputs("\\&", stdout);
    for (const char *at = text; *at; at++) {
        if (at[0] == '\n' && at[1] == '\n') {
            fputs("\n.PP\n\\&", stdout);
            at++;
        } else if (*at == '\n') {
            fputs("\n.br\n\\&", stdout);
        } else if (*at == '\\') {
            fputs("\\e", stdout);
        } else if (*at == '-') {
            fputs("\\-", stdout);
        } else {
            putchar(*at);
        }
    }
    putchar('\n');
}

static void print_options(const cli_option *option) {
    for (; option && option->name; option++) {
        puts(".TP\n.B");
        print_text(cli_option_synopsis(option).text);
        print_text(option->help);
    }
}

static void print_command(const cli_command *command) {
    puts(".SS");
    print_text(cli_command_synopsis(command).text);
    print_text(command->description);
    for (size_t group = 0; group < CLI_MAX_OPTION_GROUPS; group++)
        print_options(command->options[group]);
}

void reference_print_manual(const cli_command *const *commands, const cli_command *converter) {
    printf(".TH RANGECAL 1 \"\" \"rangecal %s\" \"User Commands\"\n.nh\n.ad l\n", RCAL_VERSION);
    printf(".SH NAME\nrangecal, rangecal\\-convert \\- %s\n.SH SYNOPSIS\n.nf\n", CLI_PROGRAM_SUMMARY);
    for (size_t i = 0; commands[i]; i++)
        print_text(cli_command_synopsis(commands[i]).text);
    print_text(cli_command_synopsis(converter).text);
    puts(".fi\n.SH DESCRIPTION");
    print_text(REFERENCE_CONVENTIONS);
    puts(".SH OPTIONS\nEvery command takes these.");
    print_options(cli_common_options);
    puts(".SH COMMANDS");
    for (size_t i = 0; commands[i]; i++)
        print_command(commands[i]);
    print_command(converter);
    puts(".SH EXIT STATUS");
    print_text(CLI_EXIT_STATUS_TEXT);
    puts(".SH SEE ALSO\n.BR gnuplot (1).\nThe pages on file formats, models and the C libraries are "
         "installed in\n"
         ".IR share/doc/rangecal .");
}
