/* Run-time dispatch, and the elementary functions that a vectorised loop may call.
 * A libm call stops a loop from vectorising, and glibc's libmvec exists on x86-64 alone. */
#pragma once

#include <stdint.h>
#include <string.h>

/* RCAL_KERNEL goes before a static function that holds a hot loop; what it calls must be RCAL_INLINE.
 * Defining RCAL_SINGLE_PATH builds only the path that -march names, to compare the paths. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12 && \
    !defined(RCAL_SINGLE_PATH)
#define RCAL_KERNEL __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")))
#else
#define RCAL_KERNEL
#endif
#ifdef __OPTIMIZE_SIZE__ /* firmware has no vectors to gain, and little flash */
#define RCAL_INLINE static inline
#else
#define RCAL_INLINE static inline __attribute__((always_inline))
#endif

#define RCAL_LOG_2 0.69314718055994530942
#define RCAL_LOG_ROOT_2PI 0.91893853320467274178

/* Four doubles at once, for rows that are padded to a multiple of four. */
enum { RCAL_QUAD = 4 };
typedef double rcal_quad __attribute__((vector_size(RCAL_QUAD * sizeof(double)), aligned(8), may_alias));

RCAL_INLINE size_t rcal_whole_quads(size_t count) {
    return (count + RCAL_QUAD - 1) / RCAL_QUAD * RCAL_QUAD;
}

/* NaN marks what a run could not show. */
RCAL_INLINE double rcal_known_or(double value, double fallback) {
    return __builtin_isnan(value) ? fallback : value;
}

RCAL_INLINE uint64_t rcal_bits_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

RCAL_INLINE double rcal_from_bits(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* exp(x) to 4e-16, for x in [-700, 700]. */
RCAL_INLINE double rcal_exp_within_range(double x) {
    /* Adding 1.5 * 2^52 rounds to an integer and leaves it in the low bits. */
    const double shifted = x * (1 / RCAL_LOG_2) + 0x1.8p52, k = shifted - 0x1.8p52;
    const double r = (x - k * 0x1.62e42fee00000p-1) - k * 0x1.a39ef35793c76p-33;
    const double r2 = r * r, r4 = r2 * r2;
    /* Taylor's series in Estrin's order, which keeps the dependency chain short. */
    const double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
    const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
    const double high = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600);
    const double series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
    return series * rcal_from_bits((rcal_bits_of(shifted) + 1023) << 52);
}

/* The same with x clamped to that range: the result is never zero or infinite. */
RCAL_INLINE double rcal_exp(double x) {
    x = x < -700 ? -700 : x;
    return rcal_exp_within_range(x > 700 ? 700 : x);
}

/* log(x) to 4e-16, for x positive, finite and not subnormal. */
RCAL_INLINE double rcal_log(double x) {
    /* x = 2^k m with m in [sqrt(1/2), sqrt 2), and log m = 2 atanh((m - 1) / (m + 1)). */
    const uint64_t root_half = 0x3fe6a09e667f3bcdU, one = 0x3ff0000000000000U;
    const uint64_t moved = rcal_bits_of(x) + (one - root_half);
    const double k = rcal_from_bits((moved >> 52) | 0x4330000000000000U) - (0x1p52 + 1023);
    const double m = rcal_from_bits((moved & 0x000fffffffffffffU) + root_half);
    const double s = (m - 1) / (m + 1), z = s * s, z2 = z * z, z4 = z2 * z2;
    const double low = (2.0 / 3 + z * (2.0 / 5)) + z2 * (2.0 / 7 + z * (2.0 / 9));
    const double high = (2.0 / 11 + z * (2.0 / 13)) + z2 * (2.0 / 15 + z * (2.0 / 17));
    return k * RCAL_LOG_2 + s * (2 + z * (low + z4 * (high + z4 * (2.0 / 19))));
}

/* The dot product, or with `b` null the sum of `a`. The lanes are written out, because a compiler may not
 * reorder a sum by itself. Sixteen fill two registers of the widest path, and hide an addition's latency. */
RCAL_INLINE double rcal_dot(size_t count, const double *a, const double *b) {
    enum { LANES = 16 };
    double sum = 0;
    size_t i = 0;
    if (count >= LANES) {
        double lanes[LANES] = {0};
        for (; i + LANES <= count; i += LANES) {
#pragma GCC unroll 16
            for (size_t j = 0; j < LANES; j++)
                lanes[j] += a[i + j] * (b ? b[i + j] : 1);
        }
        for (size_t j = 0; j < 8; j++)
            lanes[j] += lanes[j + 8];
        for (size_t j = 0; j < 4; j++)
            lanes[j] += lanes[j + 4];
        sum = (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
    }
    for (i = count - count % LANES; i < count; i++)
        sum += a[i] * (b ? b[i] : 1);
    return sum;
}

RCAL_INLINE double rcal_sum(size_t count, const double *values) {
    return rcal_dot(count, values, NULL);
}
