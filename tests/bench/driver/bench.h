/* The benchmark's driver runs programs and prints Markdown tables. It stays small and does no work itself,
 * because a child's peak memory starts from its parent's. */
#pragma once

#include "model/numeric/status.h"

#include <jansson.h>
#include <stdbool.h>

typedef struct bench {
    const char *build;           /* holds rangecal, and bench/ with the other programs */
    const char *work;            /* for its outputs */
    const char *data;            /* holds data/ and peers/ */
    const char *environments;    /* holds the peers' stan/ and jax/ */
    bool quick;                  /* one run of each, and no large inputs */
    const struct bench *current; /* this tree's, which simulates the inputs of both */
    const struct bench *earlier; /* the same for an earlier commit, or null */
} bench;

/* Text that lasts until the program ends. */
const char *text(const char *format, ...) RCAL_PRINTF(1);

typedef struct {
    double seconds, megabytes; /* wall time, and the peak resident memory */
    int status;
    const char *output;
} measurement;

/* Runs a program with no shell. `words` ends with null, and `input` may be. After a status other than 0 or
 * that of a bad verdict it shows the program's messages, and the time and memory are NaN. */
measurement run_once(const bench *setup, const char *input, const char *const *words);

/* The median of as many runs as fit in about half a second. */
measurement run_timed(const bench *setup, const char *input, const char *const *words);

/* How many runs of this tree's programs have failed. */
int failures(void);

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RANGECAL(setup, ...) WORDS(text("%s/rangecal", (setup)->build), __VA_ARGS__)

/* Each JSON object that starts a line of the output. The caller releases the array. */
json_t *objects_printed(const measurement *result);

/* A number in the last such object; NaN when there is none. */
double number_printed(const measurement *result, const char *key);

/* The smallest bulk ESS of the parameters that `fit --json` printed. */
double smallest_ess(const measurement *fit);

/* To three digits, or whole when larger; nothing for NaN. */
const char *figure(double value);

/* Whether it is there; says what is skipped when it is not. */
bool have_path(const char *path);
bool have_program(const char *name);

/* Prints a table's heading, such as "| a | b |", and the rule under it. */
void print_heading(const char *heading);

/* A simulated run at 2 ranges and 5 poses a second, written on first use. Seeds share their radios. */
const char *simulated_run(const bench *setup, long ranges, int beacons, int seed);

/* The same with further options of `simulate`, which the shell splits. `name` tells the folders apart. */
const char *simulated_run_with(const bench *setup, const char *name, const char *options, long ranges,
                               int beacons, int seed);

/* A file of draws of the log-likelihood of a normal mean, in the columns that `compare` reads. */
const char *log_likelihood_file(const bench *setup, int draws, long observations);

/* The JSON objects that a peer's script printed: none when it is absent. `second` may be null. */
json_t *run_peer(const bench *setup, const char *environment, const char *script, const char *first,
                 const char *second);

/* A run's calibration.json, beside its draws/, made on first use. */
const char *calibration_of(const bench *setup, const char *run);

/* A Plaza run, or null after saying that it is absent. */
const char *plaza_run(const bench *setup, int number);

enum { PLAZA_RANGES = 3529 };

void bench_real_runs(const bench *setup);
void bench_earlier(const bench *setup);
void bench_ceres(const bench *setup);
void bench_stan(const bench *setup);
void bench_growth(const bench *setup);
void bench_memory(const bench *setup);
void bench_features(const bench *setup);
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
