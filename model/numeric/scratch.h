/* Memory that is freed when its name goes out of scope, so that a function may return wherever it fails. */
#pragma once

#include "model/numeric/status.h"

/* Declares `type *name` with room for so many zeroed items, or returns from the calling function. */
#define RCAL_SCRATCH(type, name, count, error)                                 \
    __attribute__((cleanup(rcal_scratch_free))) __typeof__(type) *const name = \
        rcal_allocate(count, sizeof(type));                                    \
    if (!(name))                                                               \
    return RCAL_OUT_OF_MEMORY(error)

/* As calloc, but null only when memory runs out, and never for a count of 0. */
void *rcal_allocate(size_t count, size_t size);

/* These take the address of a pointer. On failure the array stays as it was. */
rcal_status rcal_resize(void *address, size_t count, size_t size, rcal_error *error);
void rcal_scratch_free(const void *address);
