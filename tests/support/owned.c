#include "tests/support/owned.h"

#include "tests/support/support.h"

#include <stdarg.h>
#include <stdlib.h>

typedef struct owned {
    struct owned *older;
    void *thing;
    void (*release)(void *);
} owned;

static owned *newest;

static void release_all(void) {
    while (newest) {
        owned *entry = newest;
        newest = entry->older;
        entry->release(entry->thing);
        free(entry);
    }
}

void *test_own(void *thing, void (*release)(void *)) {
    owned *entry = malloc(sizeof *entry);
    if (!entry || !thing || (!newest && atexit(release_all) != 0))
        abort();
    *entry = (owned){newest, thing, release};
    newest = entry;
    return thing;
}

const char *test_format(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return test_own(length < 0 ? NULL : text, free);
}
