/* The script and the output are files in memory: nothing can deadlock, and gnuplot's many small writes wake
 * nobody. Only its messages are a pipe, which closes when it ends. */
#include "plots/gnuplot.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The first three are numbered as the child's descriptors are. */
enum { SCRIPT, OUTPUT, MESSAGES, READER, DESCRIPTORS };
enum { SILENCE_LIMIT_SECONDS = 60 };

/* Returns an errno value. */
static int start(rcal_buffer script, int *descriptors, pid_t *child) {
    int ends[2];
    descriptors[SCRIPT] = memfd_create("script", MFD_CLOEXEC);
    descriptors[OUTPUT] = memfd_create("output", MFD_CLOEXEC);
    errno = ENOSPC; /* for a short write */
    if (pwrite(descriptors[SCRIPT], script.bytes, script.size, 0) != (ssize_t)script.size ||
        pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    descriptors[READER] = ends[0];
    descriptors[MESSAGES] = ends[1];
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return failure;
    for (int i = 0; i < READER && !failure; i++)
        failure = posix_spawn_file_actions_adddup2(&actions, descriptors[i], i);
    /* gnuplot reads its own standard input a byte at a time, and a named script in blocks. */
    char program[] = "gnuplot", no_start_up_file[] = "--default-settings", name[] = "/dev/stdin";
    if (!failure)
        failure = posix_spawnp(child, program, &actions, NULL,
                               (char *[]){program, no_start_up_file, name, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(descriptors[MESSAGES]);
    descriptors[MESSAGES] = -1;
    return failure;
}

static size_t size_of(int descriptor) {
    struct stat file;
    return fstat(descriptor, &file) == 0 ? (size_t)file.st_size : 0;
}

/* Keeps the last line of the messages, in RCAL_MESSAGE_SIZE bytes. False when gnuplot hangs. */
static bool await_end(const int *descriptors, char *line) {
    for (size_t drawn = 0, used = 0;;) {
        const int ready =
            poll(&(struct pollfd){descriptors[READER], POLLIN, 0}, 1, 1000 * SILENCE_LIMIT_SECONDS);
        if (ready == 0 && drawn == size_of(descriptors[OUTPUT]))
            return false;
        drawn = size_of(descriptors[OUTPUT]);
        char chunk[4096];
        const ssize_t size = ready > 0 ? read(descriptors[READER], chunk, sizeof chunk) : -1;
        if (size == 0 || (size < 0 && ready != 0 && errno != EINTR))
            return true;
        for (ssize_t i = 0; i < size; i++)
            if (chunk[i] == '\n') {
                used = 0;
            } else if (used + 1 < RCAL_MESSAGE_SIZE && (used > 0 || (unsigned char)chunk[i] > ' ')) {
                line[used++] = chunk[i];
                line[used] = '\0';
            }
    }
}

static rcal_status run(rcal_buffer script, int *descriptors, rcal_error *error) {
    pid_t child = 0;
    const int failure = start(script, descriptors, &child);
    if (failure == ENOENT)
        return RCAL_FAIL(error, RCAL_IO_FAILURE,
                         "gnuplot is not on the PATH (Debian and Ubuntu call it gnuplot-nox)");
    if (failure)
        return RCAL_FAIL(error, RCAL_IO_FAILURE, "cannot start gnuplot: %s", strerror(failure));
    char line[RCAL_MESSAGE_SIZE] = "it gave no reason";
    const bool ended = await_end(descriptors, line);
    if (!ended)
        kill(child, SIGKILL);
    int outcome = 0;
    while (waitpid(child, &outcome, 0) < 0 && errno == EINTR)
        continue;
    if (!ended)
        return RCAL_FAIL(error, RCAL_IO_FAILURE, "gnuplot did nothing for %d s", SILENCE_LIMIT_SECONDS);
    if (WIFSIGNALED(outcome))
        return RCAL_FAIL(error, RCAL_IO_FAILURE, "gnuplot was killed by signal %d", WTERMSIG(outcome));
    if (WEXITSTATUS(outcome) != 0)
        return RCAL_FAIL(error, RCAL_IO_FAILURE, "gnuplot failed with status %d: %s", WEXITSTATUS(outcome),
                         line);
    return RCAL_OK;
}

rcal_status rcal_gnuplot_run(rcal_buffer script, rcal_buffer *output, rcal_error *error) {
    int descriptors[DESCRIPTORS] = {-1, -1, -1, -1};
    rcal_status status = run(script, descriptors, error);
    const size_t size = size_of(descriptors[OUTPUT]);
    *output = (rcal_buffer){malloc(size + 1), size};
    if (status == RCAL_OK &&
        (!output->bytes || pread(descriptors[OUTPUT], output->bytes, size, 0) != (ssize_t)size))
        status = RCAL_OUT_OF_MEMORY(error);
    for (int i = 0; i < DESCRIPTORS; i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    return status;
}
