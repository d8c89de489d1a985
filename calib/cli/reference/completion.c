/* Completion for bash. Where it has no word to offer, bash offers file names. */
#include "calib/cli/frame.h"
#include "calib/cli/reference/reference.h"

#include <ctype.h>
#include <string.h>

/* In "corridor | run CALIBRATION RUN" and "svg|png|pdf", the lower-case words are typed as they stand. */
static void print_literal_words(const char *pattern) {
    if (!pattern || !strchr(pattern, '|'))
        return;
    for (const char *at = pattern; *at;) {
        const size_t length = strcspn(at, " |()");
        if (islower((unsigned char)*at))
            printf(" %.*s", (int)length, at);
        at += length + (at[length] != '\0');
    }
}

static void print_command(const cli_command *command) {
    const cli_option *option;
    printf("    %s)\n        options='", command->name);
    for (size_t i = 0; (option = cli_nth_option(command, i)); i++)
        printf(" --%s", option->name);
    printf("'\n        case $previous in\n        %s) words='", command->name);
    print_literal_words(command->operands);
    puts("' ;;");
    for (size_t i = 0; (option = cli_nth_option(command, i)); i++) {
        if (option->type != CLI_TEXT || !strchr(option->placeholder, '|'))
            continue;
        printf("        --%s) words='", option->name);
        print_literal_words(option->placeholder);
        puts("' ;;");
    }
    puts("        esac\n        ;;");
}

void reference_print_completion(const cli_command *const *commands, const cli_command *converter) {
    printf("# bash completion for rangecal\n_rangecal() {\n"
           "    local current=$2 previous=${3##*/} command=${1##*/} words='' options='--help --version'\n"
           "    if [[ $command == rangecal && $COMP_CWORD -gt 1 ]]; then command=${COMP_WORDS[1]}; fi\n"
           "    case $command in\n    rangecal | help) words='");
    for (size_t i = 0; commands[i]; i++)
        printf(" %s", commands[i]->name);
    puts("' ;;");
    for (size_t i = 0; commands[i]; i++)
        print_command(commands[i]);
    print_command(converter);
    printf("    esac\n    if [[ $current == -* ]]; then words=$options; fi\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n}\n"
           "complete -o default -F _rangecal rangecal %s\n",
           converter->name);
}
