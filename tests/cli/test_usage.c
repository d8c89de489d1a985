#include "tests/support/support.h"

Test(usage, version_names_the_release) {
    const test_result result = test_run("--version");
    cr_assert_eq(result.status, 0);
    cr_assert_str_eq(result.out, "rangecal " RCAL_VERSION "\n");
}

Test(usage, output_that_cannot_be_written_is_a_failure) {
    const test_result result = test_spawn("rangecal", NULL, "/dev/full", TEST_WORDS("--help"));
    cr_assert_eq(result.status, 1);
    assert_contains(result.err, "standard output: No space left");
}

Test(usage, mistakes_are_named_and_end_with_status_2) {
    static const struct {
        const char *words[6], *message;
    } cases[] = {
        {{NULL}, "Usage: rangecal COMMAND"},
        {{"stabilty"}, "did you mean 'stability'?"},
        {{"zzz"}, "unknown command 'zzz'\n"},
        {{"--json", "stability"}, "the command comes first"},
        {{"stability"}, "too few arguments"},
        {{"stability", "run", "a", "b", "c"}, "unexpected argument 'c'"},
        {{"stability", "run", "", "b"}, "argument 2 is empty"},
        {{"stability", "run", "a"}, "takes CALIBRATION RUN"},
        {{"stability", "coridor"}, "did you mean 'corridor'?"},
        {{"stability", "--", "--json"}, "unknown experiment '--json'"},
        {{"stability", "corridor", "--trails=3"}, "did you mean '--trials'?"},
        {{"stability", "corridor", "-x"}, "unknown option '-x'"},
        {{"stability", "corridor", "-o", "file"}, "unknown option '-o'"},
        {{"stability", "corridor", "--cells"}, "--cells needs a value"},
        {{"stability", "corridor", "--report", "--json"}, "--report needs a value"},
        {{"stability", "corridor", "--json=1"}, "--json takes no value"},
        {{"stability", "corridor", "--cells", "9.5"}, "whole number, not '9.5'"},
        {{"stability", "corridor", "--cells", "1e9"}, "from 8 to 500"},
        {{"stability", "corridor", "--slip", "nan"}, "needs a number"},
        {{"stability", "corridor", "--slip", "0,1"}, "needs a number"},
        {{"stability", "corridor", "--seed", "-1"}, "--seed needs a whole number"},
        {{"stability", "corridor", "--seed", "9223372036854775808"}, "--seed needs a whole number"},
        {{"stability", "corridor", "--threads", "0"}, "--threads must be from 1"},
        {{"stability", "corridor", "--doors", "3,"}, "numbers with commas"},
        {{"stability", "corridor", "--doors", "40"}, "cells from 0 to 39"},
        {{"stability", "corridor", "--inflate", "2"}, "does not apply"},
        {{"stability", "run", "a", "b", "--slips=2"}, "each of --slips"},
    };
    for (size_t i = 0; i < RCAL_COUNT(cases); i++) {
        const test_result result = test_spawn("rangecal", NULL, NULL, cases[i].words);
        assert_contains(result.err, cases[i].message);
        cr_assert_eq(result.status, 2, "%s", result.err);
        cr_assert_str_empty(result.out);
    }
}

Test(usage, every_command_describes_itself_and_no_option_twice) {
    const char *line = strstr(test_run("--help").out, "Commands:\n");
    size_t commands = 0;
    for (line = strchr(line, '\n') + 1; line[0] == ' '; line = strchr(line, '\n') + 1, commands++) {
        const char *name = test_format("%.*s", (int)strcspn(line + 2, " "), line + 2);
        const test_result help = test_run(name, "--help");
        cr_assert_eq(help.status, 0);
        assert_contains(help.out, test_format("Usage: rangecal %s ", name));
        const char *options = strstr(help.out, "\nOptions:");
        for (const char *at = strstr(options, "\n  --"); at; at = strstr(at + 1, "\n  --")) {
            const char *option = test_format("%.*s ", 3 + (int)strcspn(at + 3, " \n"), at);
            cr_assert_null(strstr(at + 1, option), "%s has two of %s", name, option);
        }
    }
    cr_assert_geq(commands, 11);
}
