/* Runs each test in a forked process, as many at once as there are cores, and prints the totals. */
#include "tests/plain/criterion/criterion.h"

#include <sys/wait.h>
#include <unistd.h>

const plain_test *criterion_current_test;
static plain_test *tests;

void plain_register(plain_test *test) {
    test->next = tests;
    tests = test;
}

static void start(const plain_test *test) {
    const pid_t child = fork();
    if (child < 0) {
        perror("fork");
        exit(EXIT_FAILURE);
    }
    if (child == 0) {
        criterion_current_test = test;
        test->run();
        exit(EXIT_SUCCESS);
    }
}

int main(void) {
    const long cores = sysconf(_SC_NPROCESSORS_ONLN);
    int running = 0, passed = 0, failed = 0, skipped = 0;
    for (const plain_test *next = tests; next || running > 0; running--) {
        for (; next && running < cores; next = next->next, running++)
            start(next);
        int status;
        const int code = wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
        passed += code == EXIT_SUCCESS;
        skipped += code == PLAIN_SKIPPED;
        failed += code != EXIT_SUCCESS && code != PLAIN_SKIPPED;
    }
    printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
    return passed > 0 && failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
