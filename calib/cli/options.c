#include "calib/cli/options.h"

#include "calib/cli/suggest.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

/* getopt_long gives OPERAND for a word that is no option, and FIRST_LONG + i for the option of index i. */
enum { OPERAND = 1, FIRST_LONG = 256, MAX_THREADS = 256 };

typedef struct {
    const cli_option *option;
    const char *text;
    double number;
} given_value;

struct cli_values {
    size_t count;
    given_value items[];
};

const cli_option cli_common_options[] = {
    {"json", CLI_FLAG, NULL, "print one JSON object on stdout", 0, 0},
    {"seed", CLI_TEXT, "N", "seed of the random numbers, where any are drawn (default 1)", 0, 0},
    {"threads", CLI_INTEGER, "N", "threads to use; results do not depend on it (default: all cores)", 1,
     MAX_THREADS},
    {"help", CLI_FLAG, NULL, "describe the command", 0, 0},
    {"version", CLI_FLAG, NULL, "print the release number", 0, 0},
    {0},
};

const cli_option *cli_nth_option(const cli_command *command, size_t index) {
    for (size_t group = 0; group <= CLI_MAX_OPTION_GROUPS; group++) {
        const cli_option *option =
            group < CLI_MAX_OPTION_GROUPS ? command->options[group] : cli_common_options;
        for (; option && option->name; option++)
            if (index-- == 0)
                return option;
    }
    return NULL;
}

char cli_short_form(const cli_option *option) {
    if (strcmp(option->name, "output") == 0)
        return 'o';
    return strcmp(option->name, "help") == 0 ? 'h' : 0;
}

static const given_value *last_value(const cli_arguments *arguments, const char *name) {
    for (size_t i = arguments->values->count; i-- > 0;)
        if (strcmp(arguments->values->items[i].option->name, name) == 0)
            return &arguments->values->items[i];
    return NULL;
}

bool cli_given(const cli_arguments *arguments, const char *name) {
    return last_value(arguments, name) != NULL;
}

const char *cli_text(const cli_arguments *arguments, const char *name, const char *fallback) {
    const given_value *value = last_value(arguments, name);
    return value ? value->text : fallback;
}

long cli_integer(const cli_arguments *arguments, const char *name, long fallback) {
    const given_value *value = last_value(arguments, name);
    return value ? (long)value->number : fallback;
}

double cli_number(const cli_arguments *arguments, const char *name, double fallback) {
    const given_value *value = last_value(arguments, name);
    return value ? value->number : fallback;
}

const char *cli_nth_text(const cli_arguments *arguments, const char *name, size_t index) {
    for (size_t i = 0; i < arguments->values->count; i++)
        if (strcmp(arguments->values->items[i].option->name, name) == 0 && index-- == 0)
            return arguments->values->items[i].text;
    return NULL;
}

/* Where the finite number at the start of `text` ends, or null when there is none. */
static const char *read_number(const char *text, double *number) {
    char *end;
    *number = strtod(text, &end);
    return end != text && isfinite(*number) ? end : NULL;
}

int cli_numbers(const cli_arguments *arguments, const char *name, int least, int most, double *numbers) {
    const char *text = cli_text(arguments, name, NULL);
    if (!text)
        return 0;
    const char *next = text;
    for (int count = 1; count <= most; count++, next++) {
        next = read_number(next, &numbers[count - 1]);
        if (next && *next == '\0' && count >= least)
            return count;
        if (!next || *next != ',')
            break;
    }
    if (least == most)
        cli_bad_usage("--%s needs %d numbers with commas between them, not '%s'", name, least, text);
    else
        cli_bad_usage("--%s needs %d to %d numbers with commas between them, not '%s'", name, least, most,
                      text);
    return -1;
}

static cli_exit check_value(given_value *value) {
    const cli_option *option = value->option;
    if (option->type == CLI_FLAG)
        return CLI_DONE;
    if (value->text[0] == '\0' || strncmp(value->text, "--", 2) == 0)
        return cli_bad_usage("--%s needs a value", option->name);
    if (option->type != CLI_INTEGER && option->type != CLI_NUMBER)
        return CLI_DONE;
    const bool whole = option->type == CLI_INTEGER;
    const char *end = read_number(value->text, &value->number);
    if (!end || *end != '\0' || (whole && value->number != floor(value->number)))
        return cli_bad_usage("--%s needs a %snumber, not '%s'", option->name, whole ? "whole " : "",
                             value->text);
    if (value->number < option->low || value->number > option->high)
        return cli_bad_usage("--%s must be from %.10g to %.10g, not %s", option->name, option->low,
                             option->high, value->text);
    return CLI_DONE;
}

static cli_exit report_unknown(const cli_command *command, const char *word) {
    char name[64];
    const char *bare = word + strspn(word, "-");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(bare, "="), bare);
    cli_suggestion suggestion = cli_suggestion_for(name);
    const cli_option *option;
    for (size_t i = 0; (option = cli_nth_option(command, i)); i++)
        cli_suggestion_offer(&suggestion, option->name);
    if (suggestion.nearest)
        return cli_bad_usage("unknown option '%s'; did you mean '--%s'?", word, suggestion.nearest);
    return cli_bad_usage("unknown option '%s'", word);
}

/* The option that getopt_long means by this code, or null. */
static const cli_option *option_of(const cli_command *command, int code) {
    const cli_option *option;
    for (size_t i = 0; (option = cli_nth_option(command, i)); i++)
        if (code == FIRST_LONG + (int)i || (code != 0 && code == cli_short_form(option)))
            break;
    return option;
}

static cli_exit take_word(cli_arguments *arguments, int code, const char *word) {
    if (code == OPERAND) {
        arguments->operands[arguments->operand_count++] = optarg;
        return CLI_DONE;
    }
    const cli_option *option = option_of(arguments->command, code == ':' || code == '?' ? optopt : code);
    if (!option)
        return report_unknown(arguments->command, word);
    if (code == ':')
        return cli_bad_usage("--%s needs a value", option->name);
    if (code == '?')
        return cli_bad_usage("--%s takes no value", option->name);
    given_value *value = &arguments->values->items[arguments->values->count++];
    *value = (given_value){.option = option, .text = optarg ? optarg : ""};
    return check_value(value);
}

static cli_exit take_words(cli_arguments *arguments, const struct option *table, int argc, char **argv) {
    optind = 0; /* restarts getopt_long */
    for (int at = 1;; at = optind) {
        /* The leading '-' keeps argv in the order it was typed, which provenance records. */
        const int code = getopt_long(argc, argv, "-:ho:", table, NULL);
        if (code == -1)
            break;
        const cli_exit status = take_word(arguments, code, argv[at]);
        if (status != CLI_DONE || cli_given(arguments, "help"))
            return status;
    }
    while (optind < argc)
        arguments->operands[arguments->operand_count++] = argv[optind++];
    return CLI_DONE;
}

static struct option *getopt_table(const cli_command *command) {
    size_t count = 0;
    while (cli_nth_option(command, count))
        count++;
    struct option *table = calloc(count + 1, sizeof *table);
    for (size_t i = 0; table && i < count; i++) {
        const cli_option *option = cli_nth_option(command, i);
        table[i] = (struct option){option->name, option->type == CLI_FLAG ? no_argument : required_argument,
                                   NULL, FIRST_LONG + (int)i};
    }
    return table;
}

static cli_exit read_common_options(cli_arguments *arguments) {
    arguments->json = cli_given(arguments, "json");
    arguments->threads = (int)cli_integer(arguments, "threads", omp_get_max_threads());
    const char *seed = cli_text(arguments, "seed", "1");
    char *end;
    errno = 0;
    arguments->seed = strtoull(seed, &end, 10);
    /* Seeds are recorded in JSON, whose integers are signed. */
    if (!isdigit((unsigned char)seed[0]) || *end != '\0' || errno != 0 || arguments->seed > INT64_MAX)
        return cli_bad_usage("--seed needs a whole number from 0 to %lld, not '%s'", (long long)INT64_MAX,
                             seed);
    return CLI_DONE;
}

static cli_exit check_operands(const cli_arguments *arguments) {
    const cli_command *command = arguments->command;
    if (arguments->operand_count < command->min_operands)
        return cli_bad_usage("too few arguments: %s takes %s", command->name, command->operands);
    if (arguments->operand_count > command->max_operands)
        return cli_bad_usage("unexpected argument '%s'", arguments->operands[command->max_operands]);
    for (int i = 0; i < arguments->operand_count; i++)
        if (arguments->operands[i][0] == '\0')
            return cli_bad_usage("argument %d is empty", i + 1);
    return CLI_DONE;
}

cli_exit cli_parse(const cli_command *command, int argc, char **argv, int first, cli_arguments *arguments) {
    *arguments = (cli_arguments){
        .command = command,
        .argc = argc,
        .argv = argv,
        .operands = calloc((size_t)argc, sizeof *arguments->operands),
        .values = calloc(1, sizeof(struct cli_values) + (size_t)argc * sizeof(given_value)),
    };
    struct option *table = getopt_table(command);
    const cli_exit status = table && arguments->operands && arguments->values
                                ? take_words(arguments, table, argc - first, argv + first)
                                : cli_fail(&(const rcal_error){"out of memory"});
    free(table);
    if (status != CLI_DONE || cli_given(arguments, "help") || cli_given(arguments, "version"))
        return status;
    const cli_exit operands = check_operands(arguments);
    return operands == CLI_DONE ? read_common_options(arguments) : operands;
}

void cli_arguments_free(cli_arguments *arguments) {
    free(arguments->operands);
    free(arguments->values);
}
