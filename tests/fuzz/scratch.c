#include "tests/fuzz/scratch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char folder[] = "/tmp/rangecal-fuzz-XXXXXX";
static struct {
    int descriptor;
    char path[64], target[64];
    bool linked;
} slots[FUZZ_MOST_FILES];

void fuzz_require(bool condition, const char *what) {
    if (condition)
        return;
    fprintf(stderr, "failed: %s\n", what);
    abort();
}

bool fuzz_accepted(rcal_status status, const rcal_error *error, const char *place) {
    if (status == RCAL_OK)
        return true;
    fuzz_require(status != RCAL_NO_MEMORY && status != RCAL_NUMERIC_FAILURE, error->message);
    fuzz_require(strstr(error->message, place) && !strpbrk(error->message, "\n\r\x1b"), error->message);
    return false;
}

static void remove_folder(void) {
    for (size_t i = 0; i < FUZZ_MOST_FILES; i++)
        unlink(slots[i].path);
    rmdir(folder);
}

/* Memory files spare the disk, which would otherwise set the fuzzer's pace. */
static void make_folder(const char *const *names, size_t count) {
    FUZZ_REQUIRE(mkdtemp(folder) && atexit(remove_folder) == 0);
    for (size_t i = 0; i < count; i++) {
        slots[i].descriptor = memfd_create(names[i], 0);
        snprintf(slots[i].path, sizeof slots[i].path, "%s/%s", folder, names[i]);
        snprintf(slots[i].target, sizeof slots[i].target, "/proc/self/fd/%d", slots[i].descriptor);
    }
}

static void set_linked(size_t slot, bool linked) {
    if (slots[slot].linked != linked)
        FUZZ_REQUIRE((linked ? symlink(slots[slot].target, slots[slot].path) : unlink(slots[slot].path)) ==
                     0);
    slots[slot].linked = linked;
}

fuzz_files fuzz_split(const uint8_t *data, size_t size, const char *const *names, size_t most) {
    if (!slots[0].path[0])
        make_folder(names, most);
    fuzz_files files = {.folder = folder};
    for (size_t start = 0; start <= size; files.count++) {
        const uint8_t *cut = files.count + 1 < most ? memchr(data + start, '\f', size - start) : NULL;
        const size_t length = (cut ? (size_t)(cut - data) : size) - start;
        const int descriptor = slots[files.count].descriptor;
        FUZZ_REQUIRE(ftruncate(descriptor, (off_t)length) == 0);
        FUZZ_REQUIRE(pwrite(descriptor, data + start, length, 0) == (ssize_t)length);
        files.paths[files.count] = slots[files.count].path;
        start += length + 1;
    }
    for (size_t i = 0; i < most; i++)
        set_linked(i, i < files.count);
    return files;
}
