#include "data/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

typedef enum { REPLACE, DIRECT, REMOVE } staged_kind;

typedef struct rcal_staged_file {
    staged_kind kind;
    FILE *stream;
    char path[PATH_MAX];
    char temporary[PATH_MAX]; /* empty until the file has a name */
} staged_file;

static rcal_status cannot_write(const char *path, rcal_error *error) {
    return RCAL_FAIL(error, RCAL_IO_FAILURE, "%s: cannot write: %s", path, strerror(errno));
}

static void copy_parent(const char *path, char parent[PATH_MAX]) {
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    snprintf(parent, PATH_MAX, "%s", dirname(copy));
}

/* A file with no name, on the file system of the nearest folder that exists. */
static int open_nameless(const char *path, bool makes_folders) {
    char folder[PATH_MAX];
    copy_parent(path, folder);
    while (makes_folders && access(folder, F_OK) != 0 && errno == ENOENT && strcmp(folder, ".") != 0)
        copy_parent(folder, folder);
    int descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (descriptor >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
        return descriptor;
    /* NFS and FAT have no O_TMPFILE. */
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s/.rangecal-XXXXXX", folder);
    descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(name);
    return descriptor;
}

/* Opening /dev/stdout afresh would truncate the file that the shell is appending to. */
static int find_standard_stream(const struct stat *target) {
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        struct stat stream;
        if (fstat(descriptor, &stream) == 0 && stream.st_dev == target->st_dev &&
            stream.st_ino == target->st_ino)
            return descriptor;
    }
    return -1;
}

static int open_staged(staged_file *file, bool makes_folders) {
    struct stat target;
    if (stat(file->path, &target) != 0)
        return errno == ENOENT && file->path[0] ? open_nameless(file->path, makes_folders) : -1;
    const int standard = find_standard_stream(&target);
    if (standard >= 0 || !S_ISREG(target.st_mode)) {
        file->kind = DIRECT;
        return standard >= 0 ? fcntl(standard, F_DUPFD_CLOEXEC, 0) : open(file->path, O_WRONLY | O_CLOEXEC);
    }
    /* Write through a symbolic link, and leave a read-only file alone. */
    char resolved[PATH_MAX];
    if (access(file->path, W_OK) != 0 || !realpath(file->path, resolved))
        return -1;
    snprintf(file->path, sizeof file->path, "%s", resolved);
    return open_nameless(file->path, false);
}

static rcal_status stage(rcal_output *output, staged_kind kind, const char *folder, const char *name,
                         FILE **stream, rcal_error *error) {
    staged_file *files = realloc(output->files, (output->count + 1) * sizeof *files);
    if (!files)
        return RCAL_OUT_OF_MEMORY(error);
    output->files = files;
    staged_file *file = &files[output->count];
    *file = (staged_file){.kind = kind};
    if (folder && !*folder)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the output folder's name is empty");
    if (snprintf(file->path, PATH_MAX, "%s%s%s", folder ? folder : "", folder ? "/" : "", name) >= PATH_MAX)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%.80s...: the path is too long", file->path);
    if (kind != REMOVE) {
        const int descriptor = open_staged(file, folder != NULL);
        *stream = file->stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
        if (!file->stream) {
            const rcal_status status = cannot_write(file->path, error);
            if (descriptor >= 0)
                close(descriptor);
            return status;
        }
    }
    output->count++;
    return RCAL_OK;
}

rcal_status rcal_output_add(rcal_output *output, const char *path, FILE **stream, rcal_error *error) {
    return stage(output, REPLACE, NULL, path, stream, error);
}

rcal_status rcal_output_add_in(rcal_output *output, const char *folder, const char *name, FILE **stream,
                               rcal_error *error) {
    return stage(output, REPLACE, folder, name, stream, error);
}

rcal_status rcal_output_remove_in(rcal_output *output, const char *folder, const char *name,
                                  rcal_error *error) {
    return stage(output, REMOVE, folder, name, NULL, error);
}

static bool make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        const bool exists = access(path, F_OK) == 0 || mkdir(path, 0777) == 0 || errno == EEXIST;
        *slash = '/';
        if (!exists)
            return false;
    }
    return true;
}

static bool copy_to(int source, const char *path) {
    const int copy = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (copy < 0)
        return false;
    off_t offset = 0;
    ssize_t sent = 1;
    while (sent > 0)
        sent = sendfile(copy, source, &offset, 1 << 30);
    return close(copy) == 0 && sent == 0;
}

/* Gives the file a hidden name beside its target, with the target's permissions. */
static bool name_temporary(staged_file *file) {
    const int descriptor = fileno(file->stream);
    char folder[PATH_MAX];
    char source[64];
    copy_parent(file->path, folder);
    snprintf(source, sizeof source, "/proc/self/fd/%d", descriptor);
    snprintf(file->temporary, PATH_MAX, "%s/.rangecal-%d-%d", folder, (int)getpid(), descriptor);
    if (!make_parents(file->path))
        return false;
    if (linkat(AT_FDCWD, source, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) != 0 &&
        !copy_to(descriptor, file->temporary))
        return false;
    struct stat target;
    if (stat(file->path, &target) == 0)
        chmod(file->temporary, target.st_mode & 0777);
    return true;
}

static bool put_in_place(staged_file *file) {
    if (file->kind == REMOVE)
        return unlink(file->path) == 0 || errno == ENOENT;
    return file->kind == DIRECT || rename(file->temporary, file->path) == 0;
}

/* Whatever needs room on the disk happens before the first rename. */
static rcal_status commit(rcal_output *output, rcal_error *error) {
    rcal_status status = RCAL_OK;
    for (size_t i = 0; status == RCAL_OK && i < output->count; i++)
        if (output->files[i].kind == REPLACE && !name_temporary(&output->files[i]))
            status = cannot_write(output->files[i].path, error);
    for (size_t i = 0; status == RCAL_OK && i < output->count; i++)
        if (!put_in_place(&output->files[i]))
            status = cannot_write(output->files[i].path, error);
    for (size_t i = 0; status != RCAL_OK && i < output->count; i++)
        if (output->files[i].temporary[0])
            unlink(output->files[i].temporary);
    return status;
}

/* A signal mask covers one thread. The others send the signal round again until its action is back. */
static void send_again(int number) {
    kill(getpid(), number);
}

static rcal_status commit_uninterrupted(rcal_output *output, rcal_error *error) {
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    struct sigaction waiting = {.sa_handler = send_again, .sa_flags = SA_RESTART};
    struct sigaction actions[RCAL_COUNT(endings)];
    sigset_t mask;
    sigemptyset(&waiting.sa_mask);
    for (size_t i = 0; i < RCAL_COUNT(endings); i++)
        sigaddset(&waiting.sa_mask, endings[i]);
    pthread_sigmask(SIG_BLOCK, &waiting.sa_mask, &mask);
    for (size_t i = 0; i < RCAL_COUNT(endings); i++)
        sigaction(endings[i], &waiting, &actions[i]);
    const rcal_status status = commit(output, error);
    for (size_t i = 0; i < RCAL_COUNT(endings); i++)
        sigaction(endings[i], &actions[i], NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return status;
}

static rcal_status flush(const staged_file *file, rcal_error *error) {
    if (!file->stream)
        return RCAL_OK;
    if (fflush(file->stream) != 0)
        return cannot_write(file->path, error);
    if (ferror(file->stream))
        return RCAL_FAIL(error, RCAL_IO_FAILURE, "%s: cannot write: the disk may be full", file->path);
    return RCAL_OK;
}

rcal_status rcal_output_finish(rcal_output *output, rcal_status status, rcal_error *error) {
    for (size_t i = 0; status == RCAL_OK && i < output->count; i++)
        status = flush(&output->files[i], error);
    if (status == RCAL_OK)
        status = commit_uninterrupted(output, error);
    for (size_t i = 0; i < output->count; i++)
        if (output->files[i].stream)
            fclose(output->files[i].stream);
    free(output->files);
    *output = (rcal_output){0};
    return status;
}
