/* The benchmark's driver runs programs and prints Markdown tables. It stays small and does no work itself,
 * because a child's peak memory starts from its parent's. */
#ifndef RCAL_TESTS_BENCH_DRIVER_BENCH_H
#define RCAL_TESTS_BENCH_DRIVER_BENCH_H

#include "model/numeric/api.h"

#include <jansson.h>
#include <stdbool.h>

typedef struct {
    const char *build;        /* holds rangecal, and bench/ with the other programs */
    const char *work;         /* for inputs and outputs */
    const char *data;         /* holds data/plaza/ and peers/ */
    const char *environments; /* holds the peers' stan/ and jax/ */
    bool quick;               /* one run of each, and no large inputs */
} bench;

/* Text that lasts until the program ends. */
const char *text(const char *format, ...) RCAL_PRINTF(1);

typedef struct {
    double seconds, megabytes; /* wall time, and the peak resident memory */
    int status;
    const char *output;
} measurement;

/* Runs a program with no shell. `words` ends with null, and `input` may be. A status other than 0 or that
 * of a bad verdict ends the benchmark, showing the program's messages. */
measurement run_once(const bench *setup, const char *input, const char *const *words);

/* The median of as many runs as fit in about a second. */
measurement run_timed(const bench *setup, const char *input, const char *const *words);

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RANGECAL(setup, ...) WORDS(text("%s/rangecal", (setup)->build), __VA_ARGS__)

/* Each JSON object that starts a line of the output. The caller releases the array. */
json_t *objects_printed(const measurement *result);

/* A number in the last such object; NaN when there is none. */
double number_printed(const measurement *result, const char *key);

/* To three digits, or whole when larger. */
const char *figure(double value);

/* Whether it is there; says what is skipped when it is not. */
bool have_path(const char *path);
bool have_program(const char *name);

/* Prints a table's heading, such as "| a | b |", and the rule under it. */
void print_heading(const char *heading);

/* A simulated run at 2 ranges and 5 poses a second, written on first use. Seeds share their radios. */
const char *simulated_run(const bench *setup, long ranges, int beacons, int seed);

/* A run's calibration.json, beside its draws/, made on first use. */
const char *calibration_of(const bench *setup, const char *run);

/* A Plaza run, or null after saying that it is absent. */
const char *plaza_run(const bench *setup, int number);

enum { PLAZA_RANGES = 3529 };

void bench_commands(const bench *setup);
void bench_scale(const bench *setup);
void bench_threads(const bench *setup);
void bench_shards(const bench *setup);
void bench_study(const bench *setup);
void bench_library(const bench *setup);
void bench_kernels(const bench *setup);
void bench_fit(const bench *setup, const char *model);
void bench_loo(const bench *setup);
void bench_replay(const bench *setup);

#endif
