#include "plots/gnuplot_private.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The streams are numbered as the child's descriptors are. */
enum { INPUT, OUTPUT, MESSAGES, STREAMS };

enum { SILENCE_LIMIT_SECONDS = 60 };

typedef struct {
    pid_t id;
    struct pollfd stream[STREAMS]; /* a descriptor is -1 once closed */
    char messages[4096];           /* the latest of its standard error */
    size_t message_size;
} process;

static void close_stream(process *child, int stream) {
    if (child->stream[stream].fd >= 0)
        close(child->stream[stream].fd);
    child->stream[stream].fd = -1;
}

/* The pipes are socket pairs, because send() can refuse to raise SIGPIPE and write() cannot.
 * Returns an errno value. */
static int start(process *child) {
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return failure;
    int far_end[STREAMS], opened = 0;
    for (; opened < STREAMS && !failure; opened++) {
        int pair[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
            failure = errno;
            break;
        }
        child->stream[opened].fd = pair[0];
        far_end[opened] = pair[1];
        failure = posix_spawn_file_actions_adddup2(&actions, pair[1], opened);
    }
    char program[] = "gnuplot", no_start_up_file[] = "--default-settings";
    if (!failure)
        failure = posix_spawnp(&child->id, program, &actions, NULL,
                               (char *[]){program, no_start_up_file, NULL}, environ);
    for (int i = 0; i < opened; i++)
        close(far_end[i]);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool try_again(ssize_t result) {
    return result < 0 && (errno == EINTR || errno == EAGAIN);
}

static void feed(process *child, rcal_buffer *script) {
    const ssize_t sent =
        send(child->stream[INPUT].fd, script->bytes, script->size, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent > 0)
        *script = (rcal_buffer){script->bytes + sent, script->size - (size_t)sent};
    if (script->size == 0 || (sent < 0 && !try_again(sent)))
        close_stream(child, INPUT);
}

static size_t receive(process *child, int stream, char *into, size_t room) {
    const ssize_t received = recv(child->stream[stream].fd, into, room, MSG_DONTWAIT);
    if (received <= 0 && !try_again(received))
        close_stream(child, stream);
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
    process child = {.stream = {{-1, POLLOUT, 0}, {-1, POLLIN, 0}, {-1, POLLIN, 0}}};
    const int failure = start(&child);
    const rcal_status status = failure ? RCAL_IO_FAILURE : exchange(&child, script, output, error);
    for (int stream = 0; stream < STREAMS; stream++)
        close_stream(&child, stream);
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
