/* The part of Criterion's interface that the filter's tests use, for running them under qemu-user.
 * Criterion starts each test by executing its own program again, which an emulated program cannot do. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct plain_test {
    const char *category, *name;
    void (*run)(void);
    struct plain_test *next;
} plain_test;

enum { PLAIN_SKIPPED = 77 };

extern const plain_test *criterion_current_test;
void plain_register(plain_test *test);

#define Test(suite, title, ...)                                                 \
    static void suite##_##title##_run(void);                                    \
    __attribute__((constructor)) static void suite##_##title##_register(void) { \
        static plain_test test = {#suite, #title, suite##_##title##_run, NULL}; \
        plain_register(&test);                                                  \
    }                                                                           \
    static void suite##_##title##_run(void)

#define plain_explain(...) (fprintf(stderr, " " __VA_ARGS__), fputc('\n', stderr))
#define cr_skip_test(...) exit(PLAIN_SKIPPED)

#define cr_assert(condition, ...)                                                 \
    do {                                                                          \
        if (!(condition)) {                                                       \
            fprintf(stderr, "%s:%d: failed: %s", __FILE__, __LINE__, #condition); \
            plain_explain(__VA_ARGS__);                                           \
            exit(EXIT_FAILURE);                                                   \
        }                                                                         \
    } while (0)

#define cr_expect cr_assert
#define cr_assert_not(condition, ...) cr_assert(!(condition), __VA_ARGS__)
#define cr_assert_eq(a, b, ...) cr_assert((a) == (b), __VA_ARGS__)
#define cr_assert_neq(a, b, ...) cr_assert((a) != (b), __VA_ARGS__)
#define cr_assert_lt(a, b, ...) cr_assert((a) < (b), __VA_ARGS__)
#define cr_assert_leq(a, b, ...) cr_assert((a) <= (b), __VA_ARGS__)
#define cr_assert_gt(a, b, ...) cr_assert((a) > (b), __VA_ARGS__)
#define cr_assert_geq(a, b, ...) cr_assert((a) >= (b), __VA_ARGS__)
#define cr_assert_null(pointer, ...) cr_assert((pointer) == NULL, __VA_ARGS__)
#define cr_assert_not_null(pointer, ...) cr_assert((pointer) != NULL, __VA_ARGS__)
#define cr_assert_str_eq(a, b, ...) cr_assert(strcmp(a, b) == 0, __VA_ARGS__)
#define cr_assert_arr_eq(a, b, size, ...) cr_assert(memcmp(a, b, size) == 0, __VA_ARGS__)
