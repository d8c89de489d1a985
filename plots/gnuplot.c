/* The script and the messages are files in memory, and only the output is a pipe, so nothing can deadlock. */
#include "plots/gnuplot_private.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The first three are numbered as the child's descriptors are. */
enum { SCRIPT, OUTPUT, MESSAGES, READER, DESCRIPTORS };
enum { SILENCE_LIMIT_SECONDS = 60 };

/* Returns an errno value. */
static int start(rcal_buffer script, int *descriptors, pid_t *child) {
    int ends[2];
    descriptors[SCRIPT] = memfd_create("script", MFD_CLOEXEC);
    descriptors[MESSAGES] = memfd_create("messages", MFD_CLOEXEC);
    errno = ENOSPC; /* for a short write */
    if (pwrite(descriptors[SCRIPT], script.bytes, script.size, 0) != (ssize_t)script.size ||
        pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    descriptors[READER] = ends[0];
    descriptors[OUTPUT] = ends[1];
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
    close(descriptors[OUTPUT]);
    descriptors[OUTPUT] = -1;
    return failure;
}

static rcal_status collect(int reader, FILE *output, rcal_error *error) {
    for (;;) {
        char chunk[32768];
        const int ready = poll(&(struct pollfd){reader, POLLIN, 0}, 1, 1000 * SILENCE_LIMIT_SECONDS);
        if (ready == 0)
            return RCAL_FAIL(error, RCAL_IO_FAILURE, "gnuplot did nothing for %d s", SILENCE_LIMIT_SECONDS);
        const ssize_t size = ready > 0 ? read(reader, chunk, sizeof chunk) : -1;
        if (size == 0)
            return RCAL_OK;
        if (size < 0 && errno != EINTR)
            return RCAL_FAIL(error, RCAL_IO_FAILURE, "cannot read from gnuplot: %s", strerror(errno));
        if (size > 0 && fwrite(chunk, 1, (size_t)size, output) != (size_t)size)
            return RCAL_OUT_OF_MEMORY(error);
    }
}

static rcal_status reap(pid_t child, int messages, rcal_error *error) {
    int outcome = 0;
    while (waitpid(child, &outcome, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(outcome))
        return RCAL_FAIL(error, RCAL_IO_FAILURE, "gnuplot was killed by signal %d", WTERMSIG(outcome));
    if (WEXITSTATUS(outcome) == 0)
        return RCAL_OK;
    char tail[RCAL_MESSAGE_SIZE] = "";
    const off_t room = sizeof tail - 1, end = lseek(messages, 0, SEEK_END);
    ssize_t size = pread(messages, tail, room, end > room ? end - room : 0);
    while (size > 0 && (unsigned char)tail[size - 1] <= ' ')
        tail[--size] = '\0';
    const char *line = strrchr(tail, '\n') ? strrchr(tail, '\n') : tail;
    return RCAL_FAIL(error, RCAL_IO_FAILURE, "gnuplot failed with status %d: %s", WEXITSTATUS(outcome),
                     *line ? line + strspn(line, "\n \t") : "it gave no reason");
}

static rcal_status run(rcal_buffer script, int *descriptors, FILE *output, rcal_error *error) {
    pid_t child = 0;
    const int failure = start(script, descriptors, &child);
    if (failure == ENOENT)
        return RCAL_FAIL(error, RCAL_IO_FAILURE,
                         "gnuplot is not on the PATH (Debian and Ubuntu call it gnuplot-nox)");
    if (failure)
        return RCAL_FAIL(error, RCAL_IO_FAILURE, "cannot start gnuplot: %s", strerror(failure));
    const rcal_status status = collect(descriptors[READER], output, error);
    if (status == RCAL_OK)
        return reap(child, descriptors[MESSAGES], error);
    kill(child, SIGKILL);
    reap(child, descriptors[MESSAGES], NULL);
    return status;
}

rcal_status rcal_gnuplot_run(rcal_buffer script, rcal_buffer *output, rcal_error *error) {
    *output = (rcal_buffer){0};
    FILE *stream = open_memstream(&output->bytes, &output->size);
    if (!stream)
        return RCAL_OUT_OF_MEMORY(error);
    int descriptors[DESCRIPTORS] = {-1, -1, -1, -1};
    rcal_status status = run(script, descriptors, stream, error);
    for (int i = 0; i < DESCRIPTORS; i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    if (fclose(stream) != 0 && status == RCAL_OK)
        status = RCAL_OUT_OF_MEMORY(error);
    if (status != RCAL_OK) {
        free(output->bytes);
        *output = (rcal_buffer){0};
    }
    return status;
}
