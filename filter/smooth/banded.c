#include "filter/smooth/banded.h"

#include "model/numeric/cholesky.h"

#include <math.h>
#include <stdlib.h>

static size_t stored_values(const rcal_banded *m) {
    return ((m->keyframes + 1) * m->states + m->shared) * m->width;
}

bool rcal_banded_create(rcal_banded *matrix, size_t keyframes, size_t states, size_t shared) {
    const size_t stride = rcal_whole_quads(states), border = rcal_whole_quads(shared);
    *matrix = (rcal_banded){.keyframes = keyframes,
                            .states = states,
                            .shared = shared,
                            .stride = stride,
                            .width = 2 * stride + border,
                            .length = (keyframes + 1) * stride + border};
    matrix->blocks = calloc(stored_values(matrix), sizeof(double));
    if (matrix->blocks)
        matrix->corner = matrix->blocks + (keyframes + 1) * states * matrix->width;
    return matrix->blocks;
}

void rcal_banded_free(rcal_banded *matrix) {
    free(matrix->blocks);
    *matrix = (rcal_banded){0};
}

void rcal_banded_clear(rcal_banded *matrix) {
    memset(matrix->blocks, 0, stored_values(matrix) * sizeof(double));
}

RCAL_INLINE double *block_of(const rcal_banded *m, size_t keyframe) {
    return m->blocks + keyframe * m->states * m->width;
}

/* The stored row for a Jacobian's entry. The next keyframe counts its own states from `shift`. */
RCAL_INLINE double *stored_row(const rcal_banded *m, const rcal_sparse *row, size_t entry, size_t *shift) {
    const size_t column = row->column[entry];
    *shift = entry < row->states && column >= m->stride ? m->stride : 0;
    if (entry >= row->states)
        return m->corner + (column - 2 * m->stride) * m->width;
    return block_of(m, row->keyframe + (*shift > 0)) + (column - *shift) * m->width;
}

void rcal_banded_add(rcal_banded *matrix, const rcal_sparse *row, double weight) {
    const uint16_t *restrict column = row->column;
    const double *restrict slope = row->slope;
    for (size_t a = 0, shift; a < row->count; a++) {
        double *restrict stored = stored_row(matrix, row, a, &shift);
        const double scale = weight * slope[a];
        size_t b = a;
        for (; b < row->states; b++)
            stored[column[b] - shift] += scale * slope[b];
        for (; b < row->count; b++)
            stored[column[b]] += scale * slope[b];
    }
}

double rcal_banded_quadratic(const rcal_banded *matrix, const rcal_sparse *row) {
    double total = 0;
    for (size_t a = 0, shift; a < row->count; a++) {
        const double *stored = stored_row(matrix, row, a, &shift);
        double sum = 0.5 * stored[row->column[a] - shift] * row->slope[a];
        size_t b = a + 1;
        for (; b < row->states; b++)
            sum += stored[row->column[b] - shift] * row->slope[b];
        for (; b < row->count; b++)
            sum += stored[row->column[b]] * row->slope[b];
        total += sum * row->slope[a];
    }
    return 2 * total;
}

void rcal_banded_times(const rcal_banded *matrix, const rcal_sparse *row, double *product) {
    memset(product, 0, row->count * sizeof *product);
    for (size_t a = 0, shift; a < row->count; a++) {
        const double *stored = stored_row(matrix, row, a, &shift);
        double sum = stored[row->column[a] - shift] * row->slope[a];
        for (size_t b = a + 1; b < row->count; b++) {
            const double element = stored[row->column[b] - (b < row->states ? shift : 0)];
            sum += element * row->slope[b];
            product[b] += element * row->slope[a];
        }
        product[a] += sum;
    }
}

RCAL_KERNEL static double factor_all(const rcal_banded *m) {
    const size_t n = m->states, width = m->width, border = 2 * m->stride;
    double log_determinant = 0;
    for (size_t k = 0; k < m->keyframes; k++) {
        double *block = block_of(m, k), *next = block_of(m, k + 1);
        log_determinant += rcal_cholesky_factor(block, n, 0, width);
        for (size_t a = 0; a < n; a++) {
            const double *link = block + m->stride + a;
            rcal_subtract_rows((rcal_combination){block + m->stride, link, n, width, width}, m->stride,
                               next + a * width);
            rcal_subtract_rows((rcal_combination){block + border, link, n, width, width}, width - border,
                               next + a * width + border);
        }
        for (size_t a = 0; a < m->shared; a++) {
            const size_t start = border + a - a % RCAL_QUAD;
            rcal_subtract_rows((rcal_combination){block + start, block + border + a, n, width, width},
                               width - start, m->corner + a * width + start);
        }
    }
    return log_determinant + rcal_cholesky_factor(m->corner, m->shared, border, width);
}

double rcal_banded_factor(rcal_banded *matrix) {
    return factor_all(matrix);
}

RCAL_INLINE void forward_rows(const double *rows, size_t count, size_t width, double *vector) {
    for (size_t i = 0; i < count; i++) {
        double value = vector[i];
        for (size_t l = 0; l < i; l++)
            value -= rows[l * width + i] * vector[l];
        vector[i] = value * rows[i * width + i];
    }
}

RCAL_KERNEL static void forward_all(const rcal_banded *m, double *vector) {
    const size_t n = m->states, width = m->width, border = 2 * m->stride;
    double *shared = vector + rcal_banded_shared_start(m);
    for (size_t k = 0; k < m->keyframes; k++) {
        const double *block = block_of(m, k);
        double *own = vector + k * m->stride;
        forward_rows(block, n, width, own);
        rcal_subtract_rows((rcal_combination){block + m->stride, own, n, width, 1}, m->stride,
                           own + m->stride);
        rcal_subtract_rows((rcal_combination){block + border, own, n, width, 1}, width - border, shared);
    }
    forward_rows(m->corner + border, m->shared, width, shared);
}

void rcal_banded_forward(const rcal_banded *factor, double *vector) {
    forward_all(factor, vector);
}

RCAL_INLINE void forward_columns(const double *rows, size_t count, size_t width, size_t columns,
                                 double *values) {
    for (size_t i = 0; i < count; i++) {
        rcal_subtract_rows((rcal_combination){values, rows + i, i, columns, width}, columns,
                           values + i * columns);
        rcal_scale_row(values + i * columns, columns, rows[i * width + i]);
    }
}

RCAL_KERNEL static void absorb_all(const rcal_banded *m, size_t columns, double *vectors, double *products) {
    const size_t n = m->states, width = m->width, border = 2 * m->stride;
    double *shared = vectors + rcal_banded_shared_start(m) * columns;
    for (size_t k = 0; k < m->keyframes; k++) {
        const double *block = block_of(m, k);
        double *own = vectors + k * m->stride * columns;
        forward_columns(block, n, width, columns, own);
        for (size_t a = 0; a < n; a++)
            rcal_subtract_rows((rcal_combination){own, block + m->stride + a, n, columns, width}, columns,
                               own + (m->stride + a) * columns);
        for (size_t a = 0; a < m->shared; a++)
            rcal_subtract_rows((rcal_combination){own, block + border + a, n, columns, width}, columns,
                               shared + a * columns);
        for (size_t a = 0; a < columns; a++)
            rcal_subtract_rows((rcal_combination){own, own + a, n, columns, columns}, columns,
                               products + a * columns);
    }
    forward_columns(m->corner + border, m->shared, width, columns, shared);
    for (size_t a = 0; a < columns; a++)
        rcal_subtract_rows((rcal_combination){shared, shared + a, m->shared, columns, columns}, columns,
                           products + a * columns);
}

void rcal_banded_absorb(const rcal_banded *factor, size_t columns, double *vectors, double *products) {
    absorb_all(factor, columns, vectors, products);
}

RCAL_INLINE void backward_rows(const double *rows, size_t count, size_t width, double *vector) {
    for (size_t i = count; i-- > 0;) {
        double value = vector[i];
        for (size_t l = i + 1; l < count; l++)
            value -= rows[i * width + l] * vector[l];
        vector[i] = value * rows[i * width + i];
    }
}

void rcal_banded_backward_shared(const rcal_banded *factor, double *shared) {
    backward_rows(factor->corner + 2 * factor->stride, factor->shared, factor->width, shared);
}

RCAL_KERNEL static void backward_blocks(const rcal_banded *m, double *vector) {
    const size_t width = m->width, border = 2 * m->stride;
    const double *shared = vector + rcal_banded_shared_start(m);
    for (size_t k = m->keyframes; k-- > 0;) {
        const double *block = block_of(m, k);
        double *own = vector + k * m->stride;
        for (size_t i = 0; i < m->states; i++)
            own[i] -= rcal_dot(m->stride, block + i * width + m->stride, own + m->stride) +
                      rcal_dot(width - border, block + i * width + border, shared);
        backward_rows(block, m->states, width, own);
    }
}

void rcal_banded_backward(const rcal_banded *factor, double *vector) {
    rcal_banded_backward_shared(factor, vector + rcal_banded_shared_start(factor));
    backward_blocks(factor, vector);
}

RCAL_KERNEL static void invert_all(const rcal_banded *m, const double *widening, const rcal_banded *inverse,
                                   double *front) {
    const size_t n = m->states, width = m->width, stride = m->stride, border = 2 * stride;
    memset(front, 0, width * width * sizeof *front);
    rcal_cholesky_invert(m->corner, m->shared, border, width, front);
    for (size_t a = 0; widening && a < m->shared; a++)
        for (size_t b = 0; b < m->shared; b++)
            front[(border + a) * width + border + b] *= widening[a] * widening[b];
    memcpy(inverse->corner, front + border * width, m->shared * width * sizeof *front);
    for (size_t k = m->keyframes; k-- > 0;) {
        rcal_cholesky_invert(block_of(m, k), n, 0, width, front);
        memcpy(block_of(inverse, k), front, n * width * sizeof *front);
        for (size_t a = 0; a < n; a++) {
            double *moved = front + (stride + a) * width;
            for (size_t j = 0; j < n; j++)
                moved[stride + j] = front[a * width + j];
            for (size_t j = border; j < border + m->shared; j++)
                front[j * width + stride + a] = moved[j] = front[a * width + j];
        }
    }
}

void rcal_banded_invert(const rcal_banded *factor, const double *widening, rcal_banded *inverse,
                        double *front) {
    invert_all(factor, widening, inverse, front);
}
