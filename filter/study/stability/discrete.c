#include "filter/study/stability/discrete.h"

#include <math.h>

/* log sum_i exp(a[i] + b[i stride]); a stride of 0 adds the same b to each. */
static double log_dot(size_t count, const double *a, const double *b, size_t stride) {
    double top = -INFINITY, sum = 0;
    for (size_t i = 0; i < count; i++)
        top = a[i] + b[i * stride] > top ? a[i] + b[i * stride] : top;
    if (top == -INFINITY)
        return top;
    for (size_t i = 0; i < count; i++)
        sum += exp(a[i] + b[i * stride] - top);
    return top + log(sum);
}

static bool multiply_and_normalise(size_t cells, const double *factor, size_t stride, double *belief) {
    const double total = log_dot(cells, belief, factor, stride);
    if (!isfinite(total))
        return false;
    for (size_t i = 0; i < cells; i++)
        belief[i] = belief[i] + factor[i * stride] - total;
    return true;
}

bool rcal_discrete_normalise(size_t cells, double *belief) {
    return multiply_and_normalise(cells, &(const double){0}, 0, belief);
}

bool rcal_discrete_update(size_t cells, const double *likelihood, double *belief) {
    return multiply_and_normalise(cells, likelihood, 1, belief);
}

void rcal_discrete_predict(size_t cells, const double *kernel, const double *belief, double *predicted) {
    for (size_t to = 0; to < cells; to++)
        predicted[to] = log_dot(cells, belief, kernel + to, cells);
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

double rcal_kernel_diameter(size_t cells, const double *kernel) {
    double diameter = 0;
    for (size_t i = 0; i < cells; i++)
        for (size_t j = 0; j < i; j++)
            diameter = fmax(diameter, rcal_hilbert_distance(cells, kernel + i * cells, kernel + j * cells));
    return diameter;
}

double rcal_birkhoff_bound(size_t cells, const double *kernel) {
    return tanh(rcal_kernel_diameter(cells, kernel) / 4);
}
