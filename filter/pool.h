/* Internal: shares one block of memory among a filter's parts. With no block it only adds up their sizes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A cache line, and the widest vector. */
enum { RCAL_POOL_ALIGNMENT = 64 };

typedef struct {
    char *base;  /* aligned, or null */
    size_t used; /* SIZE_MAX once the sum has overflowed */
} rcal_pool;

/* Room for so many items, not cleared. Null when there is no block. */
static inline void *rcal_pool_take(rcal_pool *pool, size_t count, size_t size) {
    const size_t start = pool->used, spare = RCAL_POOL_ALIGNMENT - 1;
    if (start > SIZE_MAX / 2 || count > SIZE_MAX / 4 / size)
        pool->used = SIZE_MAX;
    else
        pool->used += (count * size + spare) & ~spare;
    return pool->base ? pool->base + start : NULL;
}
