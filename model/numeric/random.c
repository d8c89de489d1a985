#include "model/numeric/random.h"

#include <math.h>

static uint64_t rotate(uint64_t x, int by) {
    return (x << by) | (x >> (64 - by));
}

/* SplitMix64 (Steele, Lea and Flood 2014). */
static uint64_t split_mix(uint64_t *counter) {
    uint64_t z = *counter += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

rcal_random rcal_random_seed(uint64_t seed, uint64_t stream) {
    /* The seed is hashed before the stream joins it, so (s, 1) and (s + 1, 0) share nothing. */
    uint64_t counter = split_mix(&seed) ^ stream;
    counter = split_mix(&counter);
    rcal_random random = {.spare_normal = NAN};
    for (int i = 0; i < 4; i++)
        random.state[i] = split_mix(&counter);
    return random;
}

uint64_t rcal_random_bits(rcal_random *random) {
    uint64_t *s = random->state;
    const uint64_t result = rotate(s[0] + s[3], 23) + s[0], shifted = s[1] << 17;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = rotate(s[3], 45);
    return result;
}

double rcal_random_uniform(rcal_random *random) {
    return ((double)(rcal_random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

size_t rcal_random_index(rcal_random *random, size_t count) {
    return (size_t)(rcal_random_bits(random) % count);
}

/* Marsaglia's polar method. */
double rcal_random_normal(rcal_random *random) {
    const double spare = random->spare_normal;
    if (!isnan(spare)) {
        random->spare_normal = NAN;
        return spare;
    }
    for (;;) {
        const double u = 2 * rcal_random_uniform(random) - 1, v = 2 * rcal_random_uniform(random) - 1;
        const double square = u * u + v * v;
        if (square < 1) {
            const double factor = sqrt(-2 * log(square) / square);
            random->spare_normal = v * factor;
            return u * factor;
        }
    }
}

double rcal_random_exponential(rcal_random *random) {
    return -log(rcal_random_uniform(random));
}

/* Marsaglia and Tsang 2000. */
double rcal_random_gamma(rcal_random *random, double shape) {
    const double boost = shape < 1 ? pow(rcal_random_uniform(random), 1 / shape) : 1;
    const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3, c = 1 / sqrt(9 * d);
    for (;;) {
        const double x = rcal_random_normal(random), root = 1 + c * x, v = root * root * root;
        if (v > 0 && log(rcal_random_uniform(random)) < 0.5 * x * x + d * (1 - v + log(v)))
            return boost * d * v;
    }
}
