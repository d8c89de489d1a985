/* Running the built programs, and reading the JSON that they print. */
#include "tests/support/owned.h"
#include "tests/support/support.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WORDS = 256 };

/* A command that names no seed would run on seed 1 whatever $RANGECAL_SEED says. */
static bool lacks_changed_seed(const char *program, const char *const *words) {
    if (test_seed(1) == 1 || strcmp(program, "rangecal") != 0 || !words[0] || *words[0] == '-' ||
        strcmp(words[0], "help") == 0)
        return false;
    while (*words && strncmp(*words, "--seed", strlen("--seed")) != 0)
        words++;
    return !*words;
}

test_result test_spawn(const char *program, const char *input, const char *output, const char *const *words) {
    const char *argv[MAX_WORDS + 2] = {test_format("%s/%s", TEST_BUILD_FOLDER, program)};
    for (size_t i = 0, count = 1; words[i]; i++) {
        cr_assert(count < MAX_WORDS);
        argv[count++] = words[i];
        if (i == 0 && lacks_changed_seed(program, words))
            argv[count++] = test_format("--seed=%s", test_seed_text(1));
    }
    const char *out = test_write(".stdout", ""), *err = test_write(".stderr", "");
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, input ? input : "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output ? output : out,
                                     O_WRONLY | O_CREAT | O_TRUNC, 0666);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, err, O_WRONLY, 0);
    pid_t child;
    const int failure = posix_spawn(&child, argv[0], &files, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&files);
    cr_assert(failure == 0, "%s: %s", argv[0], strerror(failure));
    int status;
    cr_assert(waitpid(child, &status, 0) == child, "%s: %s", argv[0], strerror(errno));
    const test_result result = {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                                test_read(out), test_read(err)};
    /* A sanitizer's finding ends in SIGABRT, which no test may take for the refusal it expects. */
    cr_assert(result.status != 128 + SIGABRT && result.status != 128 + SIGSEGV, "%s crashed: %s", program,
              result.err);
    return result;
}

static void release_json(void *json) {
    json_decref(json);
}

json_t *test_parse_json(const char *text) {
    json_error_t error;
    json_t *json = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    cr_assert(json, "not JSON (%s, line %d): %.400s", error.text, error.line, text);
    return test_own(json, release_json);
}

json_t *test_json_of(test_result result) {
    cr_assert(result.status == 0, "exit status %d: %s", result.status, result.err);
    return test_parse_json(result.out);
}

json_t *test_at(json_t *object, const char *path) {
    for (const char *key = path; object && *key;) {
        const size_t length = strcspn(key, ".");
        object = json_is_array(object) ? json_array_get(object, strtoul(key, NULL, 10))
                                       : json_object_getn(object, key, length);
        key += length + (key[length] == '.');
    }
    cr_assert(object, "the JSON has no %s", path);
    return object;
}

double test_number(json_t *object, const char *path) {
    const json_t *value = test_at(object, path);
    cr_assert(json_is_number(value), "%s is not a number", path);
    return json_number_value(value);
}

const char *test_string(json_t *object, const char *path) {
    const json_t *value = test_at(object, path);
    cr_assert(json_is_string(value), "%s is not text", path);
    return json_string_value(value);
}
