/* A most-significant-digit radix sort whose digit adapts to the keys' range. It has almost no branch to
 * mispredict, which is what a comparison sort of a few thousand random numbers spends its time on.
 * With qsort in its place `diagnose` takes 1.9 times as long on a wide file. */
#include "diag/sort.h"

#include "model/numeric/vector.h"

enum { LARGEST_DIGIT_BITS = 11, SMALL_BUCKET = 16 };

/* An integer that orders as the value does. Adding zero merges -0 with +0. */
static uint64_t key_of(double value) {
    const uint64_t bits = rcal_bits_of(value + 0.0);
    return bits ^ (-(bits >> 63) | (UINT64_C(1) << 63));
}

static int bit_length(uint64_t positive) {
    return 64 - __builtin_clzll(positive);
}

/* Leaves each item within SMALL_BUCKET places of its own. A level settles five bits of the key or more,
 * which bounds the depth. */
static void distribute(rcal_indexed *items, rcal_indexed *spare, size_t count) { // NOLINT(misc-no-recursion)
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = key_of(items[i].value);
        least = key < least ? key : least;
        most = key > most ? key : most;
    }
    if (least >= most)
        return;
    const int wanted = bit_length(count) + 2, range_bits = bit_length(most - least);
    const int digit_bits = wanted < LARGEST_DIGIT_BITS ? wanted : LARGEST_DIGIT_BITS;
    const int shift = range_bits > digit_bits ? range_bits - digit_bits : 0;
    const size_t buckets = ((most - least) >> shift) + 1;

    size_t next[(1 << LARGEST_DIGIT_BITS) + 1];
    memset(next, 0, (buckets + 1) * sizeof *next);
    for (size_t i = 0; i < count; i++)
        next[((key_of(items[i].value) - least) >> shift) + 1]++;
    size_t fullest = 0;
    for (size_t bucket = 1, start = 0; bucket <= buckets; bucket++) {
        fullest = next[bucket] > fullest ? next[bucket] : fullest;
        start += next[bucket];
        next[bucket] = start;
    }
    for (size_t i = 0; i < count; i++)
        spare[next[(key_of(items[i].value) - least) >> shift]++] = items[i];
    memcpy(items, spare, count * sizeof *items);

    for (size_t bucket = 0, start = 0; fullest > SMALL_BUCKET && bucket < buckets; start = next[bucket++])
        if (next[bucket] - start > SMALL_BUCKET)
            distribute(items + start, spare, next[bucket] - start);
}

void rcal_sort_indexed(rcal_indexed *items, rcal_indexed *spare, size_t count) {
    distribute(items, spare, count);
    for (size_t i = 1; i < count; i++) {
        const rcal_indexed held = items[i];
        size_t place = i;
        for (; place > 0 && items[place - 1].value > held.value; place--)
            items[place] = items[place - 1];
        items[place] = held;
    }
}
