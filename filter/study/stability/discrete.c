#include "filter/study/stability/discrete.h"

#include <math.h>

bool rcal_discrete_update(size_t cells, const double *likelihood, double *belief) {
    double top = -INFINITY, sum = 0;
    for (size_t i = 0; i < cells; i++)
        top = belief[i] + likelihood[i] > top ? belief[i] + likelihood[i] : top;
    if (!isfinite(top))
        return false;
    for (size_t i = 0; i < cells; i++)
        sum += exp(belief[i] + likelihood[i] - top);
    const double total = top + log(sum);
    for (size_t i = 0; i < cells; i++)
        belief[i] = belief[i] + likelihood[i] - total;
    return true;
}

double rcal_hilbert_distance(size_t cells, const double *p, const double *q) {
    double highest = -INFINITY, lowest = INFINITY;
    for (size_t i = 0; i < cells; i++) {
        /* A cell that both rule out gives NaN, which fails both comparisons and so does not count. */
        const double log_ratio = p[i] - q[i];
        highest = log_ratio > highest ? log_ratio : highest;
        lowest = log_ratio < lowest ? log_ratio : lowest;
    }
    return isinf(highest) || isinf(lowest) ? INFINITY : highest - lowest;
}

double rcal_total_variation(size_t cells, const double *p, const double *q) {
    double sum = 0;
    for (size_t i = 0; i < cells; i++)
        if (p[i] != q[i])
            sum -= exp(fmax(p[i], q[i])) * expm1(-fabs(p[i] - q[i]));
    return sum / 2;
}
