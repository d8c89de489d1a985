/* What tests share. Each test is a process of its own; whatever these calls return belongs to that process
 * and is released when it ends, so a test frees none of it. A call that cannot do its job fails the test. */
#pragma once

#include "model/numeric/status.h"

#include <criterion/criterion.h>
#include <jansson.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Every seed in a test comes from here, so that $RANGECAL_SEED changes them all. */
static inline uint64_t test_seed(uint64_t number) {
    const char *change = getenv("RANGECAL_SEED");
    return number + (change ? 1000003 * strtoull(change, NULL, 10) : 0);
}

/* The same, for `--seed`. */
#define test_seed_text(number) test_format("%llu", (unsigned long long)test_seed(number))

const char *test_format(const char *format, ...) RCAL_PRINTF(1);

/* A path in this test's temporary folder. Nothing is created there; "." is the folder itself. */
const char *test_path(const char *name);

/* Writes a file in the temporary folder, with any folders above it, and returns its path. */
const char *test_write(const char *name, const char *text);

const char *test_read(const char *path);
bool test_exists(const char *path);

/* A path under $RANGECAL_DATA (default ../shared), such as "data/plaza/plaza1" or "reference/loo".
 * When it is absent the test says so and is skipped. */
const char *test_data(const char *name);

/* Opens a test that repeats much work for its statistics. Runs under sanitizers or emulation leave it out. */
#define test_is_long()                \
    do {                              \
        if (getenv("RANGECAL_QUICK")) \
            cr_skip_test();           \
    } while (0)

typedef struct {
    int status; /* the exit status, or 128 plus the signal */
    const char *out, *err;
} test_result;

/* Runs a program of the build under test, with no shell. `words` ends with null. `input` names the file on
 * stdin and `output` the one on stdout; either may be null. The default --seed is test_seed(1). */
test_result test_spawn(const char *program, const char *input, const char *output, const char *const *words);

#define TEST_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define test_run(...) test_spawn("rangecal", NULL, NULL, TEST_WORDS(__VA_ARGS__))

json_t *test_parse_json(const char *text);

/* The JSON that a run printed, which must have ended with status 0. */
json_t *test_json_of(test_result result);
#define test_run_json(...) test_json_of(test_run(__VA_ARGS__, "--json"))

/* The value at a path such as "models.scale.parameters.beta[0].mean" or "rows.2.slip". It must exist. */
json_t *test_at(json_t *object, const char *path);
double test_number(json_t *object, const char *path);
const char *test_string(json_t *object, const char *path);

#define assert_between(actual, low, high)                                                              \
    do {                                                                                               \
        const double actual_ = (actual), low_ = (low), high_ = (high);                                 \
        cr_assert(actual_ >= low_ && actual_ <= high_, "%s is %.12g, outside %.12g to %.12g", #actual, \
                  actual_, low_, high_);                                                               \
    } while (0)

#define assert_close(actual, expected, tolerance)                                                            \
    do {                                                                                                     \
        const double actual_ = (actual), expected_ = (expected), tolerance_ = (tolerance);                   \
        cr_assert(fabs(actual_ - expected_) <= tolerance_, "%s is %.17g, not within %.3g of %.17g", #actual, \
                  actual_, tolerance_, expected_);                                                           \
    } while (0)

#define assert_relative(actual, expected, share) assert_close(actual, expected, (share)*fabs(expected_))

#define assert_contains(text, part)                                            \
    do {                                                                       \
        const char *text_ = (text), *part_ = (part);                           \
        cr_assert(strstr(text_, part_), "\"%s\" is not in: %s", part_, text_); \
    } while (0)

/* `assert_ok(rcal_thing(..., &error), error)` shows the message of a call that fails. */
#define assert_ok(call, error) cr_assert((call) == RCAL_OK, "%s: %s", #call, (error).message)
