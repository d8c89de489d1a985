/* Seeded random numbers: xoshiro256++ (Blackman and Vigna 2021). */
#ifndef RCAL_MODEL_NUMERIC_RANDOM_H
#define RCAL_MODEL_NUMERIC_RANDOM_H

#include "model/numeric/status.h"

#include <stddef.h>
#include <stdint.h>

RCAL_BEGIN_C

typedef struct {
    uint64_t state[4];
    double spare_normal; /* NaN when there is none */
} rcal_random;

/* Each pair (seed, stream) gives an unrelated sequence. Give each chain or episode its own stream. */
rcal_random rcal_random_seed(uint64_t seed, uint64_t stream);

uint64_t rcal_random_bits(rcal_random *random);
double rcal_random_uniform(rcal_random *random);             /* strictly inside (0, 1) */
size_t rcal_random_index(rcal_random *random, size_t count); /* 0 to count - 1 */
double rcal_random_normal(rcal_random *random);
double rcal_random_exponential(rcal_random *random);         /* mean 1 */
double rcal_random_gamma(rcal_random *random, double shape); /* rate 1 */

RCAL_END_C

#endif
