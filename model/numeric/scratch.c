#include "model/numeric/scratch.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void *rcal_allocate(size_t count, size_t size) {
    return calloc(count ? count : 1, size);
}

rcal_status rcal_resize(void *address, size_t count, size_t size, rcal_error *error) {
    void *memory;
    memcpy(&memory, address, sizeof memory);
    void *resized = count <= SIZE_MAX / size ? realloc(memory, count * size) : NULL;
    if (!resized)
        return RCAL_OUT_OF_MEMORY(error);
    memcpy(address, &resized, sizeof resized);
    return RCAL_OK;
}

void rcal_scratch_free(const void *address) {
    void *memory;
    memcpy(&memory, address, sizeof memory);
    free(memory);
}
