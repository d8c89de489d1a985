/* The normal tail, by Laplace's continued fraction for Mills' ratio at w >= 0:
 *
 *     (1 - Phi(w)) / phi(w) = 1 / (w + R),    R = 1 / (w + S),    S = 2 / (w + 3 / (w + ...))
 *
 * Formulas written in R and S keep their digits where those written in erfc cancel. */
#pragma once

#include "model/numeric/vector.h"

#include <math.h>

typedef struct {
    double ratio, first, second; /* Mills' ratio, R and S */
} rcal_mills;

/* S is a rational function that interpolates it at Chebyshev nodes in (4 - w) / (4 + w); its relative
 * error is under 5e-13. Past 1e9, w is taken as 1e9. */
RCAL_INLINE rcal_mills rcal_mills_at(double w) {
    w = w > 1e9 ? 1e9 : w; /* keeps the products finite */
    const double w2 = w * w, w4 = w2 * w2;
    const double p = (453729.9183103419 + w * 495450.8749898406) +
                     w2 * (276199.8596723526 + w * 99833.39436700832) +
                     w4 * ((25289.944651232305 + w * 4580.409990075493) +
                           w2 * (580.9405181249131 + w * 47.70721134328129) + w4 * 2);
    const double q = (362024.09659415076 + w * 519289.5601048227) +
                     w2 * (372578.9255752199 + w * 172656.83051612254) +
                     w4 * ((56501.078307733565 + w * 13504.382962292631) +
                           w2 * (2361.7658131154935 + w * 293.47025905944) + w4 * (23.853605671641972 + w));
    const double inner = w * q + p, outer = w * inner + q;
    const double shared = 1 / (q * inner * outer); /* one division serves all three */
    return (rcal_mills){.ratio = inner * inner * q * shared,
                        .first = q * q * outer * shared,
                        .second = p * inner * outer * shared};
}

RCAL_INLINE double rcal_normal_pdf(double z) {
    return rcal_exp(-0.5 * z * z - RCAL_LOG_ROOT_2PI);
}

RCAL_INLINE double rcal_normal_cdf(double z) {
    const double tail = rcal_normal_pdf(z) * rcal_mills_at(fabs(z)).ratio;
    return z < 0 ? tail : 1 - tail;
}
