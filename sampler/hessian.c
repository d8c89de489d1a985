/* The curvature of a density, from one forward difference of the gradient a coordinate. */
#include "model/numeric/cholesky.h"
#include "sampler/arrays.h"
#include "sampler/search.h"

#include <lapacke.h>
#include <stdlib.h>

/* In posterior sds: far above the rounding of a long sum, and far below the scale of any skew. */
static const double DIFFERENCE_STEP = 1e-4;
/* Eigenvalues of a mended Hessian with unit diagonal stay above this. */
static const double LEAST_CURVATURE = 1e-8;
enum { STEP_ATTEMPTS = 6 };

/* Fills row i of minus the Hessian, and tries again while the answer shows that the step was far from
 * the coordinate's scale. `work` holds two vectors. A row that cannot be measured is marked by NaN. */
static size_t measure_row(const rcal_search *search, size_t i, double *row, double *work) {
    const size_t n = search->density->dimension;
    const double origin = search->position[i];
    double *position = work, *gradient = work + n, scale = search->scales[i], side = 1;
    copy(n, position, search->position);
    row[i] = NAN;
    size_t attempts = 0;
    while (attempts < STEP_ATTEMPTS) {
        attempts++;
        position[i] = origin + side * fmax(DIFFERENCE_STEP * scale, 1e-14 * fabs(origin));
        if (!isfinite(evaluate_checked(search->density, position, gradient))) {
            if (!isnan(row[i]))
                break;
            scale *= 1e-2;
            side = -side;
            continue;
        }
        for (size_t j = 0; j < n; j++)
            row[j] = (search->gradient[j] - gradient[j]) / (position[i] - origin);
        const double change = 1 / (sqrt(fabs(row[i])) * scale);
        if (change > 1e-2 && change < 1e3)
            break;
        scale *= fmin(fmax(change, 1e-6), 1e4);
    }
    if (isnormal(row[i]))
        search->scales[i] = 1 / sqrt(fabs(row[i]));
    return attempts;
}

/* Minus the Hessian, symmetric, in units of the scales. */
static bool measure_scaled(rcal_search *search, double *hessian, double *work) {
    const size_t n = search->density->dimension;
    size_t gradients = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : gradients) if (n > 16)
    for (size_t i = 0; i < n; i++)
        gradients += measure_row(search, i, hessian + i * n, work + 2 * i * n);
    search->gradients += gradients;
    for (size_t i = 0; i < n; i++)
        if (!isfinite(hessian[i * n + i]))
            return false;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++) {
            const double mean = 0.5 * (hessian[i * n + j] + hessian[j * n + i]);
            hessian[i * n + j] = hessian[j * n + i] = mean * search->scales[i] * search->scales[j];
        }
    return true;
}

RCAL_KERNEL static bool invert_definite(size_t n, const double *hessian, double *inverse,
                                        double *log_determinant) {
    const size_t width = rcal_whole_quads(n);
    double *factor = calloc((n + width) * width, sizeof *factor);
    if (!factor)
        return false;
    for (size_t i = 0; i < n; i++)
        copy(n - i, factor + i * width + i, hessian + i * n + i);
    *log_determinant = -rcal_cholesky_factor(factor, n, 0, width);
    /* A pivot this small is rounding error: some combination of coordinates is not determined. */
    bool definite = true;
    for (size_t i = 0; i < n; i++)
        definite &= factor[i * width + i] <= 1e6;
    if (definite)
        rcal_cholesky_invert(factor, n, 0, width, factor + n * width);
    for (size_t i = 0; definite && i < n; i++)
        copy(n, inverse + i * n, factor + (n + i) * width);
    free(factor);
    return definite;
}

/* Takes each eigenvalue's size, so that a step leads away from a saddle (Dauphin et al. 2014). */
RCAL_KERNEL static bool invert_mended(rcal_search *search, double *hessian) {
    const size_t n = search->density->dimension;
    double *values = search->spare;
    if (LAPACKE_dsyev(LAPACK_COL_MAJOR, 'V', 'L', (lapack_int)n, hessian, (lapack_int)n, values) != 0)
        return false;
    clear(n * n, search->inverse);
    for (size_t k = 0; k < n; k++) {
        const double *vector = hessian + k * n, size = fmax(fabs(values[k]), LEAST_CURVATURE);
        for (size_t i = 0; i < n; i++)
            add_scaled(n, search->inverse + i * n, vector[i] / size, vector);
    }
    for (size_t i = 0; i < n; i++)
        search->direction[i] = hessian[i] * search->scales[i];
    return true;
}

void rcal_search_reset(rcal_search *search) {
    const size_t n = search->density->dimension;
    clear(n * n, search->inverse);
    for (size_t i = 0; i < n; i++)
        search->inverse[i * n + i] = search->scales[i] * search->scales[i];
}

rcal_curvature rcal_search_measure(rcal_search *search, double *work, double *log_determinant) {
    const size_t n = search->density->dimension;
    double *hessian = work;
    const bool measured = measure_scaled(search, hessian, work + n * n);
    const bool peak = measured && invert_definite(n, hessian, search->inverse, log_determinant);
    if (!peak && !(measured && invert_mended(search, hessian))) {
        rcal_search_reset(search);
        return RCAL_CURVATURE_UNKNOWN;
    }
    for (size_t i = 0; i < n; i++) {
        *log_determinant += 2 * log(search->scales[i]);
        for (size_t j = 0; j < n; j++)
            search->inverse[i * n + j] *= search->scales[i] * search->scales[j];
    }
    return peak ? RCAL_CURVATURE_PEAK : RCAL_CURVATURE_SADDLE;
}
