#include "data/output.h"

#include "data/authorship.h"
#include "model/numeric/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define HIDDEN_PREFIX "/.rangecal-unfinished-"

typedef enum { REPLACE, DIRECT, REMOVE } staged_kind;

enum { BUFFER_SIZE = 1 << 15 };

typedef struct rcal_staged_file {
    staged_kind kind;
    FILE *stream;
    char *buffer; /* the stream's; the C library's own is a page, which costs a system call for each */
    char path[PATH_MAX];
    char name[NAME_MAX + 1]; /* within its folder */
    char hidden[PATH_MAX];   /* empty unless such a file exists */
} staged_file;

static rcal_status cannot_write(const char *path, rcal_error *error) {
    return RCAL_FAIL(error, RCAL_IO_FAILURE, "%s: cannot write: %s", path, strerror(errno));
}

/* In the nearest folder that exists, which is on the file system that the target will be on. */
static FILE *open_hidden(staged_file *file, bool makes_folders) {
    char copy[PATH_MAX];
    char *folder = dirname(memcpy(copy, file->path, sizeof copy));
    while (makes_folders && access(folder, F_OK) != 0 && errno == ENOENT && strcmp(folder, ".") != 0)
        folder = dirname(folder);
    FILE *stream = NULL;
    errno = EEXIST;
    for (int n = 0; !stream && errno == EEXIST; n++) {
        snprintf(file->hidden, PATH_MAX, "%s" HIDDEN_PREFIX "%d-%d", folder, (int)getpid(), n);
        stream = fopen(file->hidden, "wxe");
    }
    if (!stream)
        file->hidden[0] = '\0';
    return stream;
}

static FILE *open_staged(staged_file *file, bool makes_folders) {
    struct stat target;
    if (stat(file->path, &target) != 0)
        return errno == ENOENT && file->path[0] ? open_hidden(file, makes_folders) : NULL;
    /* /dev/stdout may be a file that the shell is writing, whose position has to move on. */
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        struct stat standard;
        if (fstat(descriptor, &standard) == 0 && standard.st_dev == target.st_dev &&
            standard.st_ino == target.st_ino) {
            file->kind = DIRECT;
            return fdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "w");
        }
    }
    if (!S_ISREG(target.st_mode)) {
        file->kind = DIRECT;
        return fopen(file->path, "we");
    }
    /* Write through a symbolic link, keep the file's mode, and leave a read-only file alone. */
    char resolved[PATH_MAX];
    if (access(file->path, W_OK) != 0 || !realpath(file->path, resolved))
        return NULL;
    snprintf(file->path, sizeof file->path, "%s", resolved);
    FILE *stream = open_hidden(file, false);
    if (stream)
        fchmod(fileno(stream), target.st_mode & 0777);
    return stream;
}

static rcal_status stage(rcal_output *output, staged_kind kind, const char *folder, const char *name,
                         FILE **stream, rcal_error *error) {
    RCAL_TRY(rcal_resize(&output->files, output->count + 1, sizeof *output->files, error));
    staged_file *file = &output->files[output->count];
    *file = (staged_file){.kind = kind};
    if (folder && !*folder)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the output folder's name is empty");
    if (snprintf(file->path, PATH_MAX, "%s%s%s", folder ? folder : "", folder ? "/" : "", name) >= PATH_MAX)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%.80s...: the path is too long", file->path);
    snprintf(file->name, sizeof file->name, "%s", name);
    if (kind != REMOVE && !(*stream = file->stream = open_staged(file, folder != NULL)))
        return cannot_write(file->path, error);
    if (kind != REMOVE && file->kind != DIRECT && (file->buffer = malloc(BUFFER_SIZE)))
        setvbuf(file->stream, file->buffer, _IOFBF, BUFFER_SIZE);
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

rcal_status rcal_output_lock(const char *folder, int *lock, rcal_error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/", folder);
    *lock = make_parents(path) ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (*lock < 0)
        return cannot_write(folder, error);
    /* A file system without locks is still written to. */
    (void)TEMP_FAILURE_RETRY(flock(*lock, LOCK_EX));
    return RCAL_OK;
}

static rcal_status close_all(const rcal_output *output, rcal_status status, rcal_error *error) {
    for (staged_file *file = output->files; file != output->files + output->count; file++) {
        if (!file->stream)
            continue;
        const bool lost_a_write = ferror(file->stream);
        if (fclose(file->stream) != 0 && status == RCAL_OK)
            status = cannot_write(file->path, error);
        if (lost_a_write && status == RCAL_OK)
            status = RCAL_FAIL(error, RCAL_IO_FAILURE, "%s: cannot write: the disk may be full", file->path);
        free(file->buffer);
        file->stream = NULL;
    }
    return status;
}

static bool put_in_place(staged_file *file) {
    if (file->kind == REMOVE)
        return unlink(file->path) == 0 || errno == ENOENT;
    if (file->kind == REPLACE && rename(file->hidden, file->path) != 0)
        return false;
    file->hidden[0] = '\0';
    return true;
}

static rcal_status commit(const rcal_output *output, rcal_status status, rcal_error *error) {
    status = close_all(output, status, error);
    for (size_t i = 0; status == RCAL_OK && i < output->count; i++)
        if (output->files[i].kind == REPLACE && !make_parents(output->files[i].path))
            status = cannot_write(output->files[i].path, error);
    for (size_t i = 0; status == RCAL_OK && i < output->count; i++)
        if (!put_in_place(&output->files[i]))
            status = cannot_write(output->files[i].path, error);
    for (size_t i = 0; i < output->count; i++)
        if (output->files[i].hidden[0])
            unlink(output->files[i].hidden);
    return status;
}

static rcal_status flush_all(const rcal_output *output, rcal_error *error) {
    for (size_t i = 0; i < output->count; i++)
        if (output->files[i].stream && fflush(output->files[i].stream) != 0)
            return cannot_write(output->files[i].path, error);
    return RCAL_OK;
}

rcal_status rcal_output_finish(rcal_output *output, rcal_status status, rcal_error *error) {
    /* A pipe may keep the flush waiting, so that comes before signals are held back. */
    if (status == RCAL_OK)
        status = flush_all(output, error);
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    status = output->count > 0 ? commit(output, status, error) : status;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    free(output->files);
    *output = (rcal_output){0};
    return status;
}

/* Adds the folder's new list of authors to the output. The caller closes the lock. */
static rcal_status claim_all(rcal_output *output, const char *folder, const char *author, int *lock,
                             rcal_error *error) {
    rcal_authorship authorship = {0};
    FILE *stream = NULL;
    RCAL_TRY(flush_all(output, error));
    RCAL_TRY(rcal_output_lock(folder, lock, error));
    rcal_authorship_read(folder, &authorship);
    for (size_t i = 0; i < output->count; i++) {
        const staged_file *file = &output->files[i];
        if (file->kind != DIRECT)
            RCAL_TRY(rcal_authorship_claim(&authorship, author, file->name, file->path, file->hidden, error));
    }
    RCAL_TRY(rcal_output_add_in(output, folder, RCAL_AUTHORSHIP_FILE, &stream, error));
    rcal_authorship_write(stream, &authorship);
    return RCAL_OK;
}

rcal_status rcal_output_finish_as(rcal_output *output, const char *folder, const char *author,
                                  rcal_status status, rcal_error *error) {
    int lock = -1;
    if (status == RCAL_OK)
        status = claim_all(output, folder, author, &lock, error);
    status = rcal_output_finish(output, status, error);
    if (lock >= 0)
        close(lock);
    return status;
}

/* The kernel's table of open files is the list of them, so the library needs no global one. */
void rcal_output_abandon_all(void) {
    char link[] = "/proc/self/fd/000";
    for (int descriptor = STDERR_FILENO + 1; descriptor < 1000; descriptor++) {
        char *end = link + strlen("/proc/self/fd/");
        for (int place = 100; place > 0; place /= 10)
            if (descriptor >= place)
                *end++ = (char)('0' + descriptor / place % 10);
        *end = '\0';
        char path[PATH_MAX] = "";
        if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, HIDDEN_PREFIX))
            unlink(path);
    }
}
