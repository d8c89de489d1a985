#include "plots/gnuplot_private.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <sys/wait.h>
#include <unistd.h>

/* The streams are numbered as the child's descriptors are. */
enum { INPUT, OUTPUT, MESSAGES, STREAMS };

enum { SILENCE_LIMIT_SECONDS = 60 };

typedef struct {
    pid_t id;
    struct pollfd stream[STREAMS]; /* a descriptor is -1 once closed */
    int script_reader;   /* held open here too, so that writing to a dead gnuplot can raise no SIGPIPE */
    char messages[4096]; /* the latest of its standard error */
    size_t message_size;
} process;

static void close_descriptor(int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* Returns an errno value, as the next one does. */
static int open_pipe(process *child, int stream, int *far_end) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    child->stream[stream].fd = ends[stream == INPUT ? 1 : 0];
    *far_end = ends[stream == INPUT ? 0 : 1];
    return fcntl(child->stream[stream].fd, F_SETFL, O_NONBLOCK) == 0 ? 0 : errno;
}

static int start(process *child) {
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return failure;
    int far_end[STREAMS] = {-1, -1, -1};
    for (int stream = 0; stream < STREAMS && !failure; stream++) {
        failure = open_pipe(child, stream, &far_end[stream]);
        if (!failure)
            failure = posix_spawn_file_actions_adddup2(&actions, far_end[stream], stream);
    }
    /* gnuplot reads its own standard input a byte at a time, and a named script in blocks: twice as fast or
     * more. */
    char program[] = "gnuplot", no_start_up_file[] = "--default-settings", script[] = "/dev/stdin";
    if (!failure)
        failure = posix_spawnp(&child->id, program, &actions, NULL,
                               (char *[]){program, no_start_up_file, script, NULL}, environ);
    child->script_reader = far_end[INPUT];
    close_descriptor(&far_end[OUTPUT]);
    close_descriptor(&far_end[MESSAGES]);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool try_again(ssize_t result) {
    return result < 0 && (errno == EINTR || errno == EAGAIN);
}

static void feed(process *child, rcal_buffer *script) {
    const ssize_t sent = write(child->stream[INPUT].fd, script->bytes, script->size);
    if (sent > 0)
        *script = (rcal_buffer){script->bytes + sent, script->size - (size_t)sent};
    if (script->size == 0 || (sent < 0 && !try_again(sent)))
        close_descriptor(&child->stream[INPUT].fd);
}

static size_t receive(process *child, int stream, char *into, size_t room) {
    const ssize_t received = read(child->stream[stream].fd, into, room);
    if (received <= 0 && !try_again(received))
        close_descriptor(&child->stream[stream].fd);
    return received > 0 ? (size_t)received : 0;
}

static void receive_messages(process *child) {
    const size_t half = sizeof child->messages / 2;
    if (child->message_size > half) {
        memmove(child->messages, child->messages + child->message_size - half, half);
        child->message_size = half;
    }
    child->message_size += receive(child, MESSAGES, child->messages + child->message_size, half - 1);
}

/* Writes and reads together: gnuplot stops reading its script while its output is not being read. */
static rcal_status exchange(process *child, rcal_buffer script, FILE *output, rcal_error *error) {
    while (child->stream[OUTPUT].fd >= 0 || child->stream[MESSAGES].fd >= 0) {
        const int ready = poll(child->stream, STREAMS, 1000 * SILENCE_LIMIT_SECONDS);
        if (try_again(ready))
            continue;
        if (ready < 0)
            return RCAL_FAIL(error, RCAL_IO_FAILURE, "cannot wait for gnuplot: %s", strerror(errno));
        if (ready == 0)
            return RCAL_FAIL(error, RCAL_IO_FAILURE, "gnuplot did nothing for %d s", SILENCE_LIMIT_SECONDS);
        if (child->stream[INPUT].revents)
            feed(child, &script);
        if (child->stream[MESSAGES].revents)
            receive_messages(child);
        if (child->stream[OUTPUT].revents) {
            char chunk[32768];
            const size_t size = receive(child, OUTPUT, chunk, sizeof chunk);
            if (fwrite(chunk, 1, size, output) != size)
                return RCAL_OUT_OF_MEMORY(error);
        }
    }
    return RCAL_OK;
}

static const char *last_message(process *child) {
    while (child->message_size > 0 && (unsigned char)child->messages[child->message_size - 1] <= ' ')
        child->message_size--;
    child->messages[child->message_size] = '\0';
    const char *line = strrchr(child->messages, '\n');
    line = line ? line + 1 : child->messages;
    return *line ? line + strspn(line, " \t") : "it gave no reason";
}

static rcal_status reap(process *child, rcal_error *error) {
    int outcome = 0;
    while (waitpid(child->id, &outcome, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(outcome))
        return RCAL_FAIL(error, RCAL_IO_FAILURE, "gnuplot was killed by signal %d", WTERMSIG(outcome));
    if (WEXITSTATUS(outcome) != 0)
        return RCAL_FAIL(error, RCAL_IO_FAILURE, "gnuplot failed with status %d: %s", WEXITSTATUS(outcome),
                         last_message(child));
    return RCAL_OK;
}

static rcal_status run(rcal_buffer script, FILE *output, rcal_error *error) {
    process child = {.stream = {{-1, POLLOUT, 0}, {-1, POLLIN, 0}, {-1, POLLIN, 0}}, .script_reader = -1};
    const int failure = start(&child);
    const rcal_status status = failure ? RCAL_IO_FAILURE : exchange(&child, script, output, error);
    for (int stream = 0; stream < STREAMS; stream++)
        close_descriptor(&child.stream[stream].fd);
    close_descriptor(&child.script_reader);
    if (failure == ENOENT)
        return RCAL_FAIL(error, status, "gnuplot is not on the PATH (Debian and Ubuntu call it gnuplot-nox)");
    if (failure)
        return RCAL_FAIL(error, status, "cannot start gnuplot: %s", strerror(failure));
    if (status == RCAL_OK)
        return reap(&child, error);
    kill(child.id, SIGKILL);
    reap(&child, NULL);
    return status;
}

rcal_status rcal_gnuplot_run(rcal_buffer script, rcal_buffer *output, rcal_error *error) {
    *output = (rcal_buffer){0};
    FILE *stream = open_memstream(&output->bytes, &output->size);
    if (!stream)
        return RCAL_OUT_OF_MEMORY(error);
    rcal_status status = run(script, stream, error);
    if (fclose(stream) != 0 && status == RCAL_OK)
        status = RCAL_OUT_OF_MEMORY(error);
    if (status != RCAL_OK) {
        free(output->bytes);
        *output = (rcal_buffer){0};
    }
    return status;
}
