/* The estimator of Zhang and Stephens (2009), with the weak prior on k of Vehtari et al. (2024).
 * Its cost is a sum of log(1 - b x) for each b of a grid. That sum is taken here as the logarithm of a
 * product, which needs one multiplication for each term and a logarithm for every hundred or so. */
#include "diag/pareto.h"

#include "model/numeric/vector.h"

#include <math.h>

/* The grid has 30 + sqrt(count) points; it stops growing at tails that 3e8 draws would be needed to fill. */
enum { SHORTEST_TAIL = 5, LARGEST_GRID = 256, LANES = 16 };

/* k[j] is the mean of log(1 - b[j] x). No product of `run` factors leaves the range of a double. */
RCAL_KERNEL static void profile_shapes(const double *x, size_t count, size_t run, const double *b,
                                       double *k) {
    double sums[LANES] = {0};
    for (size_t start = 0; start < count; start += run) {
        const size_t end = start + run < count ? start + run : count;
        double products[LANES];
        for (size_t j = 0; j < LANES; j++)
            products[j] = 1;
        for (size_t i = start; i < end; i++) {
#pragma omp simd
            for (size_t j = 0; j < LANES; j++)
                products[j] *= 1 - b[j] * x[i];
        }
#pragma omp simd
        for (size_t j = 0; j < LANES; j++)
            sums[j] += rcal_log(products[j]);
    }
    for (size_t j = 0; j < LANES; j++)
        k[j] = sums[j] / (double)count;
}

/* The mean of the grid, weighted by its profile likelihood. */
RCAL_KERNEL static double average_grid(const double *b, const double *k, size_t grid, size_t count) {
    double log_weights[LARGEST_GRID], largest = -INFINITY, total = 0, moment = 0;
#pragma omp simd reduction(max : largest)
    for (size_t j = 0; j < grid; j++) {
        /* b = 0 makes the scale 0 / 0; that point carries no weight. */
        const double per_scale = -b[j] / k[j];
        const double profile = (double)count * (rcal_log(per_scale) - k[j] - 1);
        log_weights[j] = per_scale > 0 && per_scale < INFINITY ? profile : -INFINITY;
        largest = log_weights[j] > largest ? log_weights[j] : largest;
    }
#pragma omp simd reduction(+ : total, moment)
    for (size_t j = 0; j < grid; j++) {
        const double gap = log_weights[j] - largest, weight = gap > -700 ? rcal_exp(gap) : 0;
        total += weight;
        moment += weight * b[j];
    }
    return moment / total;
}

/* Counting with an int lets the conversion to double vectorise. */
RCAL_KERNEL static void fill_quantiles(double *x, int count, double k, double scale) {
    const double step = 1.0 / count;
#pragma omp simd
    for (int i = 0; i < count; i++)
        x[i] = -rcal_log((count - i - 0.5) * step);
#pragma omp simd
    for (int i = 0; i < count; i++) {
        const double power = k * x[i];
        const double series = 1 + power * (1.0 / 2 + power * (1.0 / 6 + power * (1.0 / 24)));
        x[i] *= scale * (fabs(power) < 1e-3 ? series : (rcal_exp(power) - 1) / power);
    }
}

double rcal_pareto_smooth(double *excesses, size_t count) {
    if (count < SHORTEST_TAIL)
        return INFINITY;
    const double quartile = excesses[(count + 2) / 4 - 1], largest = excesses[count - 1];
    if (!(quartile > 1e-300))
        return INFINITY;
    const size_t grid = (size_t)fmin(30 + sqrt((double)count), LARGEST_GRID);
    double b[LARGEST_GRID] = {0}, shapes[LARGEST_GRID];
    for (size_t j = 0; j < grid; j++)
        b[j] = 1 / largest + (1 - sqrt((double)grid / ((double)j + 0.5))) / (3 * quartile);

    const double widest_factor = fmax(1 - b[0] * largest, 1 / (1 - b[grid - 1] * largest));
    const size_t run = (size_t)fmax(1, 1000 / log2(fmax(widest_factor, 2)));
    for (size_t j = 0; j < grid; j += LANES)
        profile_shapes(excesses, count, run, b + j, shapes + j);

    const double best[LANES] = {average_grid(b, shapes, grid, count)};
    profile_shapes(excesses, count, run, best, shapes);
    const double scale = -shapes[0] / best[0], k = ((double)count * shapes[0] + 5) / ((double)count + 10);
    if (!(scale > 0 && isfinite(scale)))
        return INFINITY;
    fill_quantiles(excesses, (int)count, k, scale);
    return k;
}
