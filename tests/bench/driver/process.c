/* Runs a program, and reads what it printed. */
#include "tests/bench/driver/bench.h"
#include "tests/bench/timing.h"

#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BAD_VERDICT = 3, MOST_RUNS = 31, MOST_OUTPUT = 1 << 20 };

const char *text(const char *format, ...) {
    char *result = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&result, format, arguments);
    va_end(arguments);
    if (length < 0)
        abort();
    return result;
}

static const char *read_start(const char *path) {
    static char buffer[MOST_OUTPUT];
    FILE *file = fopen(path, "r");
    const size_t length = file ? fread(buffer, 1, sizeof buffer, file) : 0;
    if (file)
        fclose(file);
    return text("%.*s", (int)length, buffer);
}

static int failure_count;

int failures(void) {
    return failure_count;
}

static measurement spawn(const bench *setup, const char *input, const char *const *words) {
    const char *messages = text("%s/stderr", setup->work);
    const int writing = O_WRONLY | O_CREAT | O_TRUNC;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, input ? input : "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, text("%s/stdout", setup->work), writing, 0644);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, messages, writing, 0644);
    fflush(stdout);
    pid_t child = 0;
    int status = 0;
    struct rusage usage = {0};
    const double began = seconds_on(CLOCK_MONOTONIC);
    const int refusal = posix_spawnp(&child, words[0], &files, NULL, (char *const *)words, environ);
    const bool exited = !refusal && wait4(child, &status, 0, &usage) == child && WIFEXITED(status);
    const measurement result = {.seconds = seconds_on(CLOCK_MONOTONIC) - began,
                                .megabytes = (double)usage.ru_maxrss * 1024 / 1e6,
                                .status = WEXITSTATUS(status)};
    posix_spawn_file_actions_destroy(&files);
    if (exited && (result.status == 0 || result.status == BAD_VERDICT))
        return result;
    fputs("bench: this failed:", stderr);
    for (const char *const *word = words; *word; word++)
        fprintf(stderr, " %s", *word);
    fprintf(stderr, "\n%s\n", refusal ? strerror(refusal) : read_start(messages));
    failure_count += setup == setup->current;
    return (measurement){.seconds = NAN, .megabytes = NAN};
}

static measurement with_output(const bench *setup, measurement result) {
    result.output = read_start(text("%s/stdout", setup->work));
    return result;
}

measurement run_once(const bench *setup, const char *input, const char *const *words) {
    return with_output(setup, spawn(setup, input, words));
}

static int by_seconds(const void *a, const void *b) {
    const double first = ((const measurement *)a)->seconds, second = ((const measurement *)b)->seconds;
    return (first > second) - (first < second);
}

measurement run_timed(const bench *setup, const char *input, const char *const *words) {
    measurement runs[MOST_RUNS];
    size_t count = 0;
    double total = 0;
    do {
        runs[count] = spawn(setup, input, words);
        total += runs[count++].seconds;
    } while (!setup->quick && count < MOST_RUNS && !isnan(total) && (total < 0.5 || count % 2 == 0));
    if (isnan(total))
        return with_output(setup, runs[count - 1]);
    qsort(runs, count, sizeof *runs, by_seconds);
    return with_output(setup, runs[count / 2]);
}

json_t *objects_printed(const measurement *result) {
    json_t *objects = json_array();
    for (const char *at = result->output; (at = strchr(at, '{')); at++)
        if (at == result->output || at[-1] == '\n')
            json_array_append_new(objects, json_loads(at, JSON_DISABLE_EOF_CHECK, NULL));
    return objects;
}

double number_printed(const measurement *result, const char *key) {
    json_t *objects = objects_printed(result);
    const json_t *value = json_object_get(json_array_get(objects, json_array_size(objects) - 1), key);
    const double number = json_is_number(value) ? json_number_value(value) : NAN;
    json_decref(objects);
    return number;
}
