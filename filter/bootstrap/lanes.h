/* Single-precision functions and random numbers that vectorise: twice the lanes of model/numeric's, and
 * still far finer than a particle filter's own sampling error. */
#pragma once

#include "model/numeric/random.h"
#include "model/numeric/vector.h"

enum { RCAL_LANES = 16 };

/* Independent streams of xoshiro128+ (Blackman and Vigna 2021). */
typedef struct {
    uint32_t state[4][RCAL_LANES];
} rcal_lanes;

rcal_lanes rcal_lanes_seed(rcal_random *random);

/* Standard normals, which reach 5.3. The count is a multiple of 2 RCAL_LANES. */
void rcal_lanes_normals(rcal_lanes *lanes, size_t count, float *normals);

RCAL_INLINE uint32_t rcal_float_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

RCAL_INLINE float rcal_float_from(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* Adding it rounds to an integer, and leaves that in the low bits. */
#define RCAL_FLOAT_ROUNDER 0x1.8p23F

/* exp(x) to 1e-5, for x up to 0. It stops falling at -40, so that its square is never subnormal. */
RCAL_INLINE float rcal_float_exp(float x) {
    x = x > -40 ? x : -40;
    const float shifted = x * (float)(1 / RCAL_LOG_2) + RCAL_FLOAT_ROUNDER;
    const float r = x - (shifted - RCAL_FLOAT_ROUNDER) * (float)RCAL_LOG_2, r2 = r * r;
    const float series = (1 + r) + r2 * ((1.0F / 2 + r * (1.0F / 6)) + r2 * (1.0F / 24 + r * (1.0F / 120)));
    return series * rcal_float_from((rcal_float_bits(shifted) + 127) << 23);
}

/* The angle in [-pi, pi]. */
RCAL_INLINE float rcal_float_wrap(float angle) {
    const float turns = (angle * (float)(0.5 / RCAL_PI) + RCAL_FLOAT_ROUNDER) - RCAL_FLOAT_ROUNDER;
    return angle - turns * (float)(2 * RCAL_PI);
}

/* To 1e-5, for an angle in [-pi, pi]: Taylor's series of the half angle, doubled. */
RCAL_INLINE void rcal_float_sincos(float angle, float *sine, float *cosine) {
    const float h = 0.5F * angle, z = h * h, z2 = z * z;
    const float s = h * ((1 - z * (1.0F / 6)) + z2 * ((1.0F / 120 - z * (1.0F / 5040)) + z2 * 2.6928e-6F));
    const float c = (1 - z * 0.5F) + z2 * ((1.0F / 24 - z * (1.0F / 720)) + z2 * 2.4134e-5F);
    *sine = 2 * s * c;
    *cosine = 1 - 2 * s * s;
}
