#include "calib/cli/frame.h"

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
    {"json", CLI_FLAG, NULL, "print one JSON object on stdout"},
    {"seed", CLI_TEXT, "N", "seed of the random numbers, where any are drawn (default 1)"},
    {"threads", CLI_INTEGER, "N", "threads to use; results do not depend on it (default: all cores)", 1,
     MAX_THREADS},
    {"help", CLI_FLAG, NULL, "describe the command"},
    {"version", CLI_FLAG, NULL, "print the release number"},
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

static const given_value *last_value(const cli_call *call, const char *name) {
    for (size_t i = call->values->count; i-- > 0;)
        if (strcmp(call->values->items[i].option->name, name) == 0)
            return &call->values->items[i];
    return NULL;
}

bool cli_given(const cli_call *call, const char *name) {
    return last_value(call, name) != NULL;
}

const char *cli_text(const cli_call *call, const char *name, const char *fallback) {
    const given_value *value = last_value(call, name);
    return value ? value->text : fallback;
}

size_t cli_count(const cli_call *call, const char *name, size_t fallback) {
    const given_value *value = last_value(call, name);
    return value ? (size_t)value->number : fallback;
}

double cli_number(const cli_call *call, const char *name, double fallback) {
    const given_value *value = last_value(call, name);
    return value ? value->number : fallback;
}

const char *cli_nth_text(const cli_call *call, const char *name, size_t index) {
    for (size_t i = 0; i < call->values->count; i++)
        if (strcmp(call->values->items[i].option->name, name) == 0 && index-- == 0)
            return call->values->items[i].text;
    return NULL;
}

/* Where the finite number at the start of `text` ends, or null when there is none. */
static const char *read_number(const char *text, double *number) {
    char *end;
    *number = strtod(text, &end);
    return end != text && isfinite(*number) ? end : NULL;
}

int cli_numbers(const cli_call *call, const char *name, int least, int most, double *numbers) {
    const char *text = cli_text(call, name, NULL);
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
    cli_bad_usage("--%s needs %d to %d numbers with commas between them, not '%s'", name, least, most, text);
}

static void check_value(given_value *value) {
    const cli_option *option = value->option;
    if (option->type == CLI_FLAG)
        return;
    if (value->text[0] == '\0' || strncmp(value->text, "--", 2) == 0)
        cli_bad_usage("--%s needs a value", option->name);
    if (option->type != CLI_INTEGER && option->type != CLI_NUMBER)
        return;
    const bool whole = option->type == CLI_INTEGER;
    const char *end = read_number(value->text, &value->number);
    if (!end || *end != '\0' || (whole && value->number != floor(value->number)))
        cli_bad_usage("--%s needs a %snumber, not '%s'", option->name, whole ? "whole " : "", value->text);
    if (value->number < option->low || value->number > option->high)
        cli_bad_usage("--%s must be from %.10g to %.10g, not %s", option->name, option->low, option->high,
                      value->text);
}

static _Noreturn void report_unknown(const cli_command *command, const char *word) {
    char name[64];
    const char *bare = word + strspn(word, "-");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(bare, "="), bare);
    cli_suggestion suggestion = cli_suggestion_for(name);
    const cli_option *option;
    for (size_t i = 0; (option = cli_nth_option(command, i)); i++)
        cli_suggestion_offer(&suggestion, option->name);
    if (suggestion.nearest)
        cli_bad_usage("unknown option '%s'; did you mean '--%s'?", word, suggestion.nearest);
    cli_bad_usage("unknown option '%s'", word);
}

/* The option that getopt_long means by this code, or null. */
static const cli_option *option_of(const cli_command *command, int code) {
    const cli_option *option;
    for (size_t i = 0; (option = cli_nth_option(command, i)); i++)
        if (code == FIRST_LONG + (int)i || (code != 0 && code == cli_short_form(option)))
            break;
    return option;
}

static void take_word(cli_call *call, int code, const char *word) {
    if (code == OPERAND) {
        call->operands[call->operand_count++] = optarg;
        return;
    }
    const cli_option *option = option_of(call->command, code == ':' || code == '?' ? optopt : code);
    if (!option)
        report_unknown(call->command, word);
    if (code == ':')
        cli_bad_usage("--%s needs a value", option->name);
    if (code == '?')
        cli_bad_usage("--%s takes no value", option->name);
    given_value *value = &call->values->items[call->values->count++];
    *value = (given_value){.option = option, .text = optarg ? optarg : ""};
    check_value(value);
}

static void take_words(cli_call *call, const struct option *table, int argc, char **argv) {
    optind = 0; /* restarts getopt_long */
    for (int at = 1;; at = optind) {
        /* The leading '-' hands over the operands too, in the order that they were typed. */
        const int code = getopt_long(argc, argv, "-:ho:", table, NULL);
        if (code == -1)
            break;
        take_word(call, code, argv[at]);
        if (cli_given(call, "help"))
            return;
    }
    while (optind < argc)
        call->operands[call->operand_count++] = argv[optind++];
}

static struct option *getopt_table(const cli_command *command) {
    size_t count = 0;
    while (cli_nth_option(command, count))
        count++;
    struct option *table = cli_allocated(calloc(count + 1, sizeof *table));
    for (size_t i = 0; i < count; i++) {
        const cli_option *option = cli_nth_option(command, i);
        table[i] = (struct option){option->name, option->type == CLI_FLAG ? no_argument : required_argument,
                                   NULL, FIRST_LONG + (int)i};
    }
    return table;
}

static void read_common_options(cli_call *call) {
    call->json = cli_given(call, "json");
    call->threads = (int)cli_count(call, "threads", (size_t)omp_get_max_threads());
    const char *seed = cli_text(call, "seed", "1");
    char *end;
    errno = 0;
    call->seed = strtoull(seed, &end, 10);
    /* Seeds are recorded in JSON, whose integers are signed. */
    if (!isdigit((unsigned char)seed[0]) || *end != '\0' || errno != 0 || call->seed > INT64_MAX)
        cli_bad_usage("--seed needs a whole number from 0 to %lld, not '%s'", (long long)INT64_MAX, seed);
}

static void check_operands(cli_call *call) {
    const cli_command *command = call->command;
    if (call->operand_count < command->min_operands)
        cli_bad_usage("too few arguments: %s takes %s", command->name, command->operands);
    if (call->operand_count > command->max_operands)
        cli_bad_usage("unexpected argument '%s'", call->operands[command->max_operands]);
    for (int i = 0; i < call->operand_count; i++)
        if (call->operands[i][0] == '\0')
            cli_bad_usage("argument %d is empty", i + 1);
}

cli_call cli_parse(const cli_command *command, int argc, char **argv, int first) {
    cli_call call = {
        .command = command,

        .operands = cli_allocated(calloc((size_t)argc, sizeof *call.operands)),
        .values = cli_allocated(calloc(1, sizeof(struct cli_values) + (size_t)argc * sizeof(given_value))),
    };
    struct option *table = getopt_table(command);
    take_words(&call, table, argc - first, argv + first);
    free(table);
    if (!cli_given(&call, "help") && !cli_given(&call, "version")) {
        check_operands(&call);
        read_common_options(&call);
    }
    return call;
}
