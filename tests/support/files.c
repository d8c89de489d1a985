/* A test's temporary folder, and the real data. */
#include "tests/support/owned.h"
#include "tests/support/support.h"

#include <errno.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *setting(const char *name, const char *fallback) {
    const char *value = getenv(name);
    return value && value[0] ? value : fallback;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void *folder) {
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(folder);
}

const char *test_path(const char *name) {
    static char *folder;
    if (!folder) {
        folder =
            test_own(strdup(test_format("%s/rangecal-XXXXXX", setting("TMPDIR", "/tmp"))), remove_folder);
        cr_assert(mkdtemp(folder), "%s: %s", folder, strerror(errno));
    }
    return test_format("%s/%s", folder, name);
}

const char *test_write(const char *name, const char *text) {
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(test_path(test_format("%.*s", (int)(slash - name), name)), 0777);
    const char *path = test_path(name);
    FILE *file = fopen(path, "wb");
    cr_assert(file, "%s: %s", path, strerror(errno));
    fputs(text, file);
    cr_assert(fclose(file) == 0, "%s: %s", path, strerror(errno));
    return path;
}

const char *test_read(const char *path) {
    struct stat status;
    cr_assert(stat(path, &status) == 0, "%s: %s", path, strerror(errno));
    const size_t size = (size_t)status.st_size;
    char *text = test_own(calloc(size + 1, 1), free);
    FILE *file = fopen(path, "rb");
    cr_assert(file, "%s: %s", path, strerror(errno));
    const size_t taken = fread(text, 1, size, file);
    fclose(file);
    cr_assert(taken == size, "%s: read %zu of %zu bytes", path, taken, size);
    return text;
}

bool test_exists(const char *path) {
    return access(path, F_OK) == 0;
}

const char *test_data(const char *name) {
    const char *path = test_format("%s/%s", setting("RANGECAL_DATA", "../shared"), name);
    if (!test_exists(path)) {
        /* Not cr_log_warn, since a warning makes Criterion fail the run. */
        fprintf(stderr, "skipping %s/%s: there is no %s (set RANGECAL_DATA)\n",
                criterion_current_test->category, criterion_current_test->name, path);
        cr_skip_test();
    }
    return path;
}
