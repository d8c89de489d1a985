#include "filter/bootstrap/lanes.h"

#include <math.h>

rcal_lanes rcal_lanes_seed(rcal_random *random) {
    rcal_lanes lanes;
    for (int word = 0; word < 4; word++)
        for (int lane = 0; lane < RCAL_LANES; lane++)
            lanes.state[word][lane] = (uint32_t)(rcal_random_bits(random) >> 32);
    return lanes;
}

RCAL_INLINE uint32_t next_bits(rcal_lanes *lanes, int lane) {
    const uint32_t a = lanes->state[0][lane], b = lanes->state[1][lane], d = lanes->state[3][lane];
    const uint32_t c = lanes->state[2][lane] ^ a, e = d ^ b;
    lanes->state[0][lane] = a ^ e;
    lanes->state[1][lane] = b ^ c;
    lanes->state[2][lane] = c ^ (b << 9);
    lanes->state[3][lane] = (e << 11) | (e >> 21);
    return a + d;
}

/* log(x) to 4e-5, and never above 0 for x below 1: x = 2^k (1 + t), with a fitted log(1 + t) / t. */
RCAL_INLINE float float_log(float x) {
    const uint32_t root_half = 0x3f3504f3U, moved = rcal_float_bits(x) - root_half;
    const float k = (float)((int32_t)moved >> 23);
    const float t = rcal_float_from((moved & 0x007fffffU) + root_half) - 1, t2 = t * t;
    return k * (float)RCAL_LOG_2 +
           t * ((0.9999622F - t * 0.4995021F) + t2 * ((0.3366878F - t * 0.2701023F) + t2 * 0.1734863F));
}

/* Box and Muller's pair from one word: 20 bits of radius and 12 of angle. */
RCAL_KERNEL static void fill_normals(rcal_lanes *restrict lanes, size_t count, float *restrict normals) {
    rcal_lanes local = *lanes;
    for (size_t i = 0; i < count; i += (size_t)2 * RCAL_LANES) {
#pragma omp simd
        for (int lane = 0; lane < RCAL_LANES; lane++) {
            const uint32_t bits = next_bits(&local, lane);
            const float uniform = (float)(int32_t)(bits >> 12) * 0x1p-20F + 0x1p-21F;
            const float radius = sqrtf(-2 * float_log(uniform));
            float sine, cosine;
            rcal_float_sincos((float)(int32_t)(bits << 20) * (float)(RCAL_PI * 0x1p-31), &sine, &cosine);
            normals[i + lane] = radius * sine;
            normals[i + RCAL_LANES + lane] = radius * cosine;
        }
    }
    *lanes = local;
}

void rcal_lanes_normals(rcal_lanes *lanes, size_t count, float *normals) {
    fill_normals(lanes, count, normals);
}
