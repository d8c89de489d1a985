/* Fits a metric to draws and their gradients, as nutpie does: with covariances Cx and Cg, the inverse
 * mass S solves S Cg S = Cx, which is exact for a Gaussian. It departs from nutpie in many dimensions,
 * where it solves only in the few directions in which a diagonal metric errs most. */
#include "sampler/metric.h"

#include "sampler/arrays.h"

#include <lapacke.h>
#include <stdlib.h>

static const double RIDGE = 1e-5;
/* Keeps the scale of a coordinate that lies almost wholly in the basis. */
static const double LEAST_LEFTOVER = 0.01;
/* An sd within this factor of 1 costs NUTS less than correcting it would. */
static const double ROUND_ENOUGH = 1.2;
/* Rounds of subspace iteration. The directions that matter stand far out, and are found at once. */
enum { SUBSPACE_ROUNDS = 2, BALANCE_ROUNDS = 3, DRAWS_A_DIRECTION = 4 };

/* Rows of `left` and of `right`; a dense product reads them in pairs. */
static size_t row_capacity(size_t dimension) {
    return dimension <= RCAL_DENSE_LIMIT ? dimension + 1 : RCAL_LOW_RANK;
}

static size_t group_capacity(const rcal_metric *metric) {
    return metric->groups * (1 + 2 * row_capacity(metric->dimension));
}

bool rcal_metric_create(rcal_metric *metric, size_t dimension) {
    *metric = (rcal_metric){.dimension = dimension, .groups = groups_for(dimension)};
    metric->diagonal = calloc(group_capacity(metric), sizeof(lanes));
    if (!metric->diagonal)
        return false;
    metric->left = metric->diagonal + metric->groups;
    metric->right = metric->left + metric->groups * row_capacity(dimension);
    for (size_t i = 0; i < dimension; i++)
        ((double *)metric->diagonal)[i] = 1;
    return true;
}

void rcal_metric_free(rcal_metric *metric) {
    free(metric->diagonal);
    *metric = (rcal_metric){0};
}

void rcal_metric_copy(rcal_metric *to, const rcal_metric *from) {
    memcpy(to->diagonal, from->diagonal, group_capacity(from) * sizeof(lanes));
    to->rank = from->rank;
    to->dense = from->dense;
}

void rcal_metric_set_diagonal(rcal_metric *metric, const double *sds) {
    copy(metric->dimension, (double *)metric->diagonal, sds);
    metric->rank = 0;
    metric->dense = false;
}

size_t rcal_metric_draws_wanted(size_t dimension) {
    return 2 * (dimension <= RCAL_DENSE_LIMIT ? dimension : RCAL_DENSE_LIMIT) + 4;
}

/* Changes the unit of one column. */
static void rescale(size_t n, size_t count, double *draws, double *gradients, double unit) {
    for (size_t k = 0; k < count; k++) {
        draws[k * n] /= unit;
        gradients[k * n] *= unit;
    }
}

/* Rescales each coordinate so that its draws and its gradients vary alike. */
static bool balance(size_t n, size_t count, double *draws, double *gradients, double *scales) {
    for (size_t i = 0; i < n; i++) {
        double spread = 0, steepness = 0;
        for (size_t k = 0; k < count; k++) {
            spread += draws[k * n + i] * draws[k * n + i];
            steepness += gradients[k * n + i] * gradients[k * n + i];
        }
        /* Where the density is flat or straight, the gradient does not vary and only the draws speak. */
        scales[i] = steepness > 0 ? sqrt(sqrt(spread) / sqrt(steepness)) : sqrt(spread / (double)count);
        if (!isnormal(scales[i]))
            return false;
        rescale(n, count, draws + i, gradients + i, scales[i]);
    }
    return true;
}

static void second_moments(size_t n, size_t count, const double *rows, double *moments) {
    clear(n * n, moments);
    for (size_t k = 0; k < count; k++)
        for (size_t i = 0; i < n; i++)
            add_scaled(n, moments + i * n, rows[k * n + i] / (double)count, rows + k * n);
    for (size_t i = 0; i < n; i++)
        moments[i * n + i] += RIDGE;
}

/* Fills `root` with the columns of F, where F F' = S. The generalised eigenproblem Cx Cg z = v z, with
 * Z' Cg Z = I, gives S = Z sqrt(V) Z'. `work` holds a square matrix and a vector. */
static bool solve_root(size_t n, size_t count, const double *draws, const double *gradients, double *root,
                       double *work) {
    double *values = work + n * n;
    second_moments(n, count, draws, root);
    second_moments(n, count, gradients, work);
    const lapack_int side = (lapack_int)n;
    if (LAPACKE_dsygv(LAPACK_COL_MAJOR, 2, 'V', 'L', side, root, side, work, side, values) != 0 ||
        !(values[0] > 0))
        return false;
    for (size_t k = 0; k < n; k++) {
        const double length = sqrt(sqrt(values[k]));
        for (size_t i = 0; i < n; i++)
            root[k * n + i] *= length;
    }
    return true;
}

static bool fit_dense(rcal_metric *metric, size_t count, const double *draws, const double *gradients,
                      const double *scales) {
    const size_t n = metric->dimension, stride = metric->groups * LANES;
    double *root = malloc((2 * n * n + n) * sizeof *root);
    const bool solved = root && solve_root(n, count, draws, gradients, root, root + n * n);
    if (solved) {
        double *columns = (double *)metric->left, *rows = (double *)metric->right;
        for (size_t k = 0; k < n; k++)
            for (size_t i = 0; i < n; i++)
                columns[k * stride + i] = rows[i * stride + k] = scales[i] * root[k * n + i];
        metric->dense = true;
    }
    free(root);
    return solved;
}

static bool orthonormalise(size_t n, size_t rank, double *basis) {
    double reflectors[RCAL_LOW_RANK];
    const lapack_int rows = (lapack_int)n, columns = (lapack_int)rank;
    return LAPACKE_dgeqrf(LAPACK_COL_MAJOR, rows, columns, basis, rows, reflectors) == 0 &&
           LAPACKE_dorgqr(LAPACK_COL_MAJOR, rows, columns, columns, basis, rows, reflectors) == 0;
}

/* For a round Gaussian, draw + gradient is zero; its leading principal axes are where the balanced
 * posterior is least round. `work` holds rank + 1 vectors. */
RCAL_KERNEL static bool find_worst_directions(size_t n, size_t count, const double *draws,
                                              const double *gradients, size_t rank, double *basis,
                                              double *work) {
    double *misfit = work, *next = work + n;
    clear(rank * n, basis);
    for (size_t k = 0; k < count; k++)
        add_scaled(n, basis + (k % rank) * n, 1, draws + k * n);
    for (int round = 0; round < SUBSPACE_ROUNDS; round++) {
        clear(rank * n, next);
        for (size_t k = 0; k < count; k++) {
            copy(n, misfit, draws + k * n);
            add_scaled(n, misfit, 1, gradients + k * n);
            for (size_t r = 0; r < rank; r++)
                add_scaled(n, next + r * n, rcal_dot(n, misfit, basis + r * n), misfit);
        }
        copy(rank * n, basis, next);
        if (!orthonormalise(n, rank, basis))
            return false;
    }
    return true;
}

/* Replaces rows of n values by rows of their `rank` coordinates in the basis. */
static void project(size_t n, size_t count, double *rows, size_t rank, const double *basis) {
    for (size_t k = 0; k < count; k++) {
        double coordinates[RCAL_LOW_RANK] = {0};
        for (size_t r = 0; r < rank; r++)
            coordinates[r] = rcal_dot(n, rows + k * n, basis + r * n);
        copy(rank, rows + k * rank, coordinates);
    }
}

/* T = D (I + V (S - I) V'), for the scales D, and the axes V and sds S of the root F within the basis. Each
 * axis costs four passes a leapfrog step, so those that are nearly round already are left out. */
static bool set_low_rank(rcal_metric *metric, const double *scales, size_t rank, const double *basis,
                         double *root) {
    const size_t n = metric->dimension;
    const lapack_int side = (lapack_int)rank;
    double sds[RCAL_LOW_RANK], spare[RCAL_LOW_RANK];
    if (LAPACKE_dgesvd(LAPACK_COL_MAJOR, 'O', 'N', side, side, root, side, sds, NULL, 1, NULL, 1, spare) != 0)
        return false;
    rcal_metric_set_diagonal(metric, scales);
    for (size_t k = 0; k < rank; k++) {
        if (sds[k] < ROUND_ENOUGH && sds[k] > 1 / ROUND_ENOUGH)
            continue;
        double *left = (double *)(metric->left + metric->rank * metric->groups);
        double *axis = (double *)(metric->right + metric->rank++ * metric->groups);
        clear(n, axis);
        for (size_t r = 0; r < rank; r++)
            add_scaled(n, axis, root[k * rank + r], basis + r * n);
        for (size_t i = 0; i < n; i++)
            left[i] = scales[i] * (sds[k] - 1) * axis[i];
    }
    return true;
}

/* Sums the squares of what the basis leaves of each coordinate. `rest` is a vector to work in. */
RCAL_KERNEL static void leftover_squares(size_t n, size_t count, const double *rows, size_t rank,
                                         const double *basis, double *squares, double *rest) {
    for (size_t i = 0; i < n; i++)
        squares[i] = LEAST_LEFTOVER * (double)count;
    for (size_t k = 0; k < count; k++) {
        copy(n, rest, rows + k * n);
        for (size_t r = 0; r < rank; r++)
            add_scaled(n, rest, -rcal_dot(n, rest, basis + r * n), basis + r * n);
        for (size_t i = 0; i < n; i++)
            squares[i] += rest[i] * rest[i];
    }
}

/* A strong shared direction inflates every coordinate's spread, so the scales are balanced again on what
 * the basis leaves, as in factor analysis. `work` holds three vectors. */
static void rebalance(size_t n, size_t count, double *draws, double *gradients, size_t rank,
                      const double *basis, double *scales, double *work) {
    leftover_squares(n, count, draws, rank, basis, work, work + 2 * n);
    leftover_squares(n, count, gradients, rank, basis, work + n, work + 2 * n);
    for (size_t i = 0; i < n; i++) {
        const double factor = sqrt(sqrt(work[i] / work[n + i]));
        rescale(n, count, draws + i, gradients + i, factor);
        scales[i] *= factor;
    }
}

static bool fit_low_rank(rcal_metric *metric, size_t count, double *draws, double *gradients, double *scales,
                         size_t rank) {
    const size_t n = metric->dimension;
    double root[RCAL_LOW_RANK * RCAL_LOW_RANK], work[RCAL_LOW_RANK * (RCAL_LOW_RANK + 1)];
    double *basis = malloc((2 * rank + 1) * n * sizeof *basis);
    bool solved = basis != NULL;
    for (int round = 0; solved && round < BALANCE_ROUNDS; round++) {
        if (round > 0)
            rebalance(n, count, draws, gradients, rank, basis, scales, basis + rank * n);
        solved = find_worst_directions(n, count, draws, gradients, rank, basis, basis + rank * n);
    }
    if (solved) {
        project(n, count, draws, rank, basis);
        project(n, count, gradients, rank, basis);
        solved = solve_root(rank, count, draws, gradients, root, work);
    }
    solved = solved && set_low_rank(metric, scales, rank, basis, root);
    free(basis);
    return solved;
}

bool rcal_metric_fit(rcal_metric *metric, size_t count, double *draws, double *gradients) {
    const size_t n = metric->dimension, affordable = count / DRAWS_A_DIRECTION;
    double *scales = malloc(n * sizeof *scales);
    bool fitted = scales && balance(n, count, draws, gradients, scales);
    if (fitted && n <= RCAL_DENSE_LIMIT && count >= rcal_metric_draws_wanted(n))
        fitted = fit_dense(metric, count, draws, gradients, scales);
    else if (fitted && n > RCAL_LOW_RANK && affordable > RCAL_LOW_RANK / 2)
        fitted = fit_low_rank(metric, count, draws, gradients, scales,
                              affordable < RCAL_LOW_RANK ? affordable : RCAL_LOW_RANK);
    else if (fitted)
        rcal_metric_set_diagonal(metric, scales);
    free(scales);
    return fitted;
}

/* With covariance L L', the columns of L and of -L'^-1 are draws and gradients whose moments are exact. */
static bool exact_draws(size_t n, const double *covariance, double *draws, double *gradients,
                        double *factor) {
    const lapack_int side = (lapack_int)n;
    const double length = sqrt((double)n);
    copy(n * n, factor, covariance);
    if (LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', side, factor, side) != 0)
        return false;
    for (size_t k = 0; k < n; k++)
        add_scaled(n - k, draws + k * n + k, length, factor + k * n + k);
    if (LAPACKE_dtrtri(LAPACK_COL_MAJOR, 'L', 'N', side, factor, side) != 0)
        return false;
    for (size_t k = 0; k < n; k++)
        for (size_t i = 0; i <= k; i++)
            gradients[k * n + i] = -length * factor[i * n + k];
    return true;
}

bool rcal_metric_fit_gaussian(rcal_metric *metric, const double *covariance) {
    const size_t n = metric->dimension;
    double *draws = calloc(3 * n * n, sizeof *draws);
    if (!draws)
        return false;
    double *gradients = draws + n * n, *work = gradients + n * n;
    const bool fitted =
        exact_draws(n, covariance, draws, gradients, work) && balance(n, n, draws, gradients, work) &&
        (n <= RCAL_DENSE_LIMIT ? fit_dense(metric, n, draws, gradients, work)
                               : fit_low_rank(metric, n, draws, gradients, work, RCAL_LOW_RANK));
    free(draws);
    return fitted;
}
