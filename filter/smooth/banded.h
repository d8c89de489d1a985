/* Normal equations that are block-tridiagonal with a border: a block of states for each keyframe, and a few
 * unknowns that all keyframes share. Work and memory grow linearly with the keyframes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The upper triangle of a symmetric matrix, or of its Cholesky factor. Each stored row has `width` columns:
 * `stride` for its own keyframe, `stride` for the next, and then the shared unknowns.
 * A vector has `stride` values for each keyframe and for one more, and then the shared unknowns. */
typedef struct {
    size_t keyframes, states, shared;
    size_t stride, width, length; /* `length` is a vector's */
    double *blocks, *corner;
} rcal_banded;

/* A row of a Jacobian. Its columns ascend, and the first `states` of them belong to the two keyframes. */
typedef struct {
    uint32_t keyframe;
    uint16_t count, states;
    uint16_t *column;
    double *slope;
} rcal_sparse;

/* Zeroed. False when memory runs out. */
bool rcal_banded_create(rcal_banded *matrix, size_t keyframes, size_t states, size_t shared);
void rcal_banded_free(rcal_banded *matrix);
void rcal_banded_clear(rcal_banded *matrix);

/* Adds weight row' row. */
void rcal_banded_add(rcal_banded *matrix, const rcal_sparse *row, double weight);

/* row M row', and M row' at the row's own columns. */
double rcal_banded_quadratic(const rcal_banded *matrix, const rcal_sparse *row);
void rcal_banded_times(const rcal_banded *matrix, const rcal_sparse *row, double *product);

/* Replaces H by R, where H = R' R, and returns log det H: NaN unless H is positive definite. */
double rcal_banded_factor(rcal_banded *matrix);

/* In place, these solve R' y = b and R x = y. The shared part of x needs only that of y. */
void rcal_banded_forward(const rcal_banded *factor, double *vector);
void rcal_banded_backward(const rcal_banded *factor, double *vector);
void rcal_banded_backward_shared(const rcal_banded *factor, double *shared);

/* Solves R' Y = B in place for vectors that lie side by side, and takes Y' Y from the square `products`.
 * `columns` is a multiple of RCAL_QUAD. */
void rcal_banded_absorb(const rcal_banded *factor, size_t columns, double *vectors, double *products);

/* The elements of H's inverse where H has any (Takahashi, Fagan and Chen 1973). `front` is scratch space for
 * width squared values. Unless null, `widening` multiplies each shared unknown's sd, and the
 * states follow. */
void rcal_banded_invert(const rcal_banded *factor, const double *widening, rcal_banded *inverse,
                        double *front);

static inline size_t rcal_banded_shared_start(const rcal_banded *shape) {
    return (shape->keyframes + 1) * shape->stride;
}

/* Where a row's entry falls in a vector. */
static inline size_t rcal_sparse_place(const rcal_banded *shape, const rcal_sparse *row, size_t entry) {
    return (entry < row->states ? row->keyframe : shape->keyframes - 1) * shape->stride + row->column[entry];
}

static inline double rcal_sparse_dot(const rcal_banded *shape, const rcal_sparse *row, const double *vector) {
    double sum = 0;
    for (size_t a = 0; a < row->count; a++)
        sum += row->slope[a] * vector[rcal_sparse_place(shape, row, a)];
    return sum;
}

static inline void rcal_sparse_add_to(const rcal_banded *shape, const rcal_sparse *row, double scale,
                                      double *vector) {
    for (size_t a = 0; a < row->count; a++)
        vector[rcal_sparse_place(shape, row, a)] += scale * row->slope[a];
}
