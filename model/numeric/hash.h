/* A checksum of numbers, to tell one input from another. */
#pragma once

#include "model/numeric/status.h"
#include "model/numeric/vector.h"

/* FNV-1a, a number at a time, with a shift to carry the high bits down. Every NaN counts as 0. */
static inline uint64_t rcal_hash(uint64_t hash, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        hash = (hash ^ rcal_bits_of(rcal_known_or(values[i], 0))) * 0x100000001b3U;
        hash ^= hash >> 32;
    }
    return hash;
}

#define RCAL_HASH(hash, ...) \
    rcal_hash(hash, (const double[]){__VA_ARGS__}, RCAL_COUNT(((const double[]){__VA_ARGS__})))
