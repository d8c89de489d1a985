#include "data/table/number.h"
#include "model/numeric/random.h"
#include "tests/support/support.h"

#include <float.h>
#include <stdio.h>

/* Every other one is of a size that logs hold, and the rest are of any size. */
static double any_double(rcal_random *random, int trial) {
    const double span = trial % 2 ? 40 : 1020;
    return ldexp(rcal_random_normal(random), (int)(span * (2 * rcal_random_uniform(random) - 1)));
}

static size_t count_significant(const char *text) {
    const char *first = strpbrk(text, "123456789");
    size_t count = 0;
    size_t significant = 0;
    for (const char *c = first; c && *c && *c != 'e'; c++) {
        count += *c != '.';
        significant = *c > '0' ? count : significant;
    }
    return significant;
}

Test(number, parses_as_strtod_does) {
    rcal_random random = rcal_random_seed(1, 0);
    for (int trial = 0; trial < 100000; trial++) {
        char text[400];
        const int digits = (int)(22 * rcal_random_uniform(&random));
        snprintf(text, sizeof text, trial % 3 ? "%.*e" : "%.*f", digits, any_double(&random, trial));
        double value = 0;
        if (!rcal_number_parse(text, 0, &value) || value != strtod(text, NULL))
            cr_assert_fail("%s became %.17g", text, value);
    }
}

Test(number, rounds_ties_to_even) {
    const char *texts[] = {"9007199254740993",
                           "9007199254740995",
                           "4503599627370496.5",
                           "4503599627370497.5",
                           "4503599627370496.501",
                           "9999999999999999999",
                           "1e23",
                           "1e999",
                           "4.9e-324",
                           "-0",
                           ".5",
                           "5."};
    for (size_t i = 0; i < RCAL_COUNT(texts); i++) {
        double value = 0;
        cr_assert(rcal_number_parse(texts[i], 0, &value) && value == strtod(texts[i], NULL), "%s", texts[i]);
    }
}

Test(number, shifts_the_point_without_rounding_twice) {
    double value = 0;
    cr_assert(rcal_number_parse("1734501485317395687", -9, &value));
    cr_assert_eq(value, 1734501485.317395687);
}

Test(number, refuses_what_is_not_a_whole_number_text) {
    const char *texts[] = {"", "-", ".", "1e", "1e+", "1.2.3", "0x10", "1 ", "1m", "nan", "--1", "e5"};
    double value = 0;
    for (size_t i = 0; i < RCAL_COUNT(texts); i++)
        cr_assert_not(rcal_number_parse(texts[i], 0, &value), "%s", texts[i]);
}

Test(number, writes_the_shortest_text_that_reads_back) {
    rcal_random random = rcal_random_seed(2, 0);
    for (int trial = 0; trial < 100000; trial++) {
        const double value = trial < 120 ? ldexp(1, trial - 60) : any_double(&random, trial);
        char text[RCAL_NUMBER_SIZE];
        char shorter[2 * RCAL_NUMBER_SIZE];
        rcal_number_format(value, text);
        const int digits = (int)count_significant(text);
        snprintf(shorter, sizeof shorter, "%.*e", digits > 1 ? digits - 2 : 0, value);
        if (strtod(text, NULL) != value || (digits > 1 && isnormal(value) && strtod(shorter, NULL) == value))
            cr_assert_fail("%.17g became %s", value, text);
    }
}

Test(number, writes_plain_numbers_plainly) {
    const struct {
        double value;
        const char *text;
    } cases[] = {{0, "0"},           {-0.1, "-0.1"},
                 {1200, "1200"},     {0.00025, "0.00025"},
                 {1.5e-7, "1.5e-7"}, {1734501485.5, "1734501485.5"},
                 {1e256, "1e256"},   {-DBL_MAX, "-1.7976931348623157e308"},
                 {NAN, "nan"},       {-INFINITY, "-inf"}};
    for (size_t i = 0; i < RCAL_COUNT(cases); i++) {
        char text[RCAL_NUMBER_SIZE];
        cr_assert_eq(rcal_number_format(cases[i].value, text), strlen(cases[i].text));
        cr_assert_str_eq(text, cases[i].text);
    }
}
