#include "calib/cli/frame.h"

#include <ctype.h>
#include <string.h>

enum { PAGE_WIDTH = 100, HELP_COLUMN = 28 };

rcal_text cli_command_title(const cli_command *command) {
    const bool own_program = strncmp(command->name, "rangecal-", strlen("rangecal-")) == 0;
    return rcal_format("%s%s", own_program ? "" : "rangecal ", command->name);
}

rcal_text cli_command_synopsis(const cli_command *command) {
    const bool has_operands = command->operands && command->operands[0];
    return rcal_format("%s %s%s[OPTION]...", cli_command_title(command).text,
                       has_operands ? command->operands : "", has_operands ? " " : "");
}

rcal_text cli_option_synopsis(const cli_option *option) {
    const char short_form[] = {'-', cli_short_form(option), ',', ' ', '\0'};
    const bool flag = option->type == CLI_FLAG;
    return rcal_format("%s--%s%s%s", short_form[1] ? short_form : "", option->name, flag ? "" : " ",
                       flag ? "" : option->placeholder);
}

/* Breaks long lines at spaces. The cursor is already at `indent`. */
static void print_wrapped(const char *text, int indent) {
    const size_t room = (size_t)(PAGE_WIDTH - indent);
    for (;;) {
        size_t length = strcspn(text, "\n");
        const char *space = length > room ? memrchr(text, ' ', room + 1) : NULL;
        /* A number stays with its unit. */
        if (space && space > text && isdigit((unsigned char)space[-1]) &&
            memrchr(text, ' ', (size_t)(space - text)))
            space = memrchr(text, ' ', (size_t)(space - text));
        if (space)
            length = (size_t)(space - text);
        printf("%.*s\n", (int)length, text);
        if (text[length] == '\0' || text[length + 1] == '\0')
            return;
        text += length + 1;
        printf("%*s", indent, "");
    }
}

void cli_print_paragraph(const char *text) {
    print_wrapped(text, 0);
}

void cli_print_command_help(const cli_command *command) {
    printf("Usage: %s\n\n", cli_command_synopsis(command).text);
    cli_print_paragraph(command->description);
    printf("\nOptions:\n");
    const cli_option *option;
    for (size_t i = 0; (option = cli_nth_option(command, i)); i++) {
        const int used = printf("  %s", cli_option_synopsis(option).text);
        if (used + 2 > HELP_COLUMN)
            printf("\n%*s", HELP_COLUMN, "");
        else
            printf("%*s", HELP_COLUMN - used, "");
        print_wrapped(option->help, HELP_COLUMN);
    }
}
