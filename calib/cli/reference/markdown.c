/* docs/commands.md. */
#include "calib/cli/frame.h"
#include "calib/cli/reference/reference.h"

#include <string.h>

/* Puts a backslash before each of the `special` characters, and keeps the text's line breaks. */
static void print_text(const char *text, const char *special) {
    for (const char *at = text; *at; at++) {
        const bool lone_newline =
            *at == '\n' && at > text && at[-1] != '\n' && at[1] != '\n' && at[1] != '\0';
        if (lone_newline || strchr(special, *at))
            putchar('\\');
        putchar(*at);
    }
}

static void print_option_rows(const cli_option *option) {
    for (; option && option->name; option++) {
        fputs("| `", stdout);
        print_text(cli_option_synopsis(option).text, "|");
        fputs("` | ", stdout);
        print_text(option->help, "|*<");
        puts(" |");
    }
}

static const char OPTION_HEADINGS[] = "\n| option | meaning |\n|---|---|";

static void print_command(const cli_command *command) {
    printf("\n## %s\n\n    %s\n\n", command->name, cli_command_synopsis(command).text);
    print_text(command->description, "*<");
    putchar('\n');
    if (command->options[0])
        puts(OPTION_HEADINGS);
    for (size_t group = 0; group < CLI_MAX_OPTION_GROUPS; group++)
        print_option_rows(command->options[group]);
}

static void print_index_row(const cli_command *command) {
    printf("| [`%s`](#%s) | %s |\n", command->name, command->name, command->summary);
}

void reference_print_markdown(const cli_command *const *commands, const cli_command *converter) {
    puts("<!-- `make docs` writes this page from the option tables in calib/cli/. -->\n# Commands\n");
    puts("| command | does |\n|---|---|");
    for (size_t i = 0; commands[i]; i++)
        print_index_row(commands[i]);
    print_index_row(converter);
    printf("\n%s\n\nExit status: %s\n\nEvery command takes these options.\n", REFERENCE_CONVENTIONS,
           CLI_EXIT_STATUS_TEXT);
    puts(OPTION_HEADINGS);
    print_option_rows(cli_common_options);
    for (size_t i = 0; commands[i]; i++)
        print_command(commands[i]);
    print_command(converter);
}
