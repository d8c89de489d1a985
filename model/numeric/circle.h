/* The cosine and sine together, inline: a search turns thousands of hypotheses at every step, and libm's
 * calls took a quarter of its time. */
#pragma once

#include "model/numeric/status.h"
#include "model/numeric/vector.h"

/* rad; its multiples spread any number of directions evenly. */
#define RCAL_GOLDEN_ANGLE 2.399963229728653

typedef struct {
    double c, s;
} rcal_direction;

/* To 1e-14, for angles of a few turns. */
RCAL_INLINE rcal_direction rcal_direction_of(double angle) {
    /* Adding 1.5 * 2^52 rounds to the nearest half turn, whose parity is the sign. */
    const double shifted = angle * (1 / RCAL_PI) + 0x1.8p52, half_turns = shifted - 0x1.8p52;
    const double sign = rcal_from_bits(rcal_bits_of(1.0) | rcal_bits_of(shifted) << 63);
    const double x = (angle - half_turns * RCAL_PI) / 2, z = x * x, z2 = z * z, z4 = z2 * z2;
    const double c =
        (1 - z * (1.0 / 2)) + z2 * (1.0 / 24 - z * (1.0 / 720)) +
        z4 * ((1.0 / 40320 - z * (1.0 / 3628800)) + z2 * (1.0 / 479001600 - z * (1.0 / 87178291200)));
    const double s =
        x *
        ((1 - z * (1.0 / 6)) + z2 * (1.0 / 120 - z * (1.0 / 5040)) +
         z4 * ((1.0 / 362880 - z * (1.0 / 39916800)) + z2 * (1.0 / 6227020800 - z * (1.0 / 1307674368000))));
    return (rcal_direction){sign * (c - s) * (c + s), sign * 2 * c * s};
}

/* The angle in [-pi, pi]. */
RCAL_INLINE double rcal_principal_angle(double angle) {
    return angle - 2 * RCAL_PI * ((angle * (0.5 / RCAL_PI) + 0x1.8p52) - 0x1.8p52);
}
