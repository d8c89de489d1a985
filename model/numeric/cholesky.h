/* Cholesky's factor R of a symmetric matrix H = R' R, and H's inverse, on rows of the upper triangle. A row's
 * width is whole quads. These are inline, for kernels. Reference LAPACK takes eight times as long on hundreds
 * of rows. */
#pragma once

#include "model/numeric/vector.h"

#include <math.h>

/* `count` rows, `width` apart, and the factor of each, `step` apart. */
typedef struct {
    const double *rows, *factors;
    size_t count, width, step;
} rcal_combination;

/* Works on `quads` vectors from column `j` for as long as they fit, and returns where it stopped. */
RCAL_INLINE size_t rcal_subtract_quads(rcal_combination c, size_t quads, size_t j, size_t length,
                                       double *out) {
    for (; j + quads * RCAL_QUAD <= length; j += quads * RCAL_QUAD) {
        rcal_quad *to = (rcal_quad *)(out + j), sums[8];
#pragma GCC unroll 8
        for (size_t q = 0; q < quads; q++)
            sums[q] = to[q];
        for (size_t i = 0; i < c.count; i++) {
#pragma GCC unroll 8
            for (size_t q = 0; q < quads; q++)
                sums[q] -= c.factors[i * c.step] * ((const rcal_quad *)(c.rows + i * c.width + j))[q];
        }
#pragma GCC unroll 8
        for (size_t q = 0; q < quads; q++)
            to[q] = sums[q];
    }
    return j;
}

/* Takes the combination's first `length` columns from `out`. */
RCAL_INLINE void rcal_subtract_rows(rcal_combination c, size_t length, double *out) {
    size_t j = rcal_subtract_quads(c, 8, 0, length, out);
    j = rcal_subtract_quads(c, 3, j, length, out);
    rcal_subtract_quads(c, 1, j, length, out);
}

RCAL_INLINE void rcal_scale_row(double *row, size_t length, double scale) {
    for (size_t j = 0; j < length; j += RCAL_QUAD)
        *(rcal_quad *)(row + j) *= scale;
}

/* Factors rows whose diagonal starts at column `first`, where it leaves R's reciprocal. What falls below the
 * diagonal is never read. Returns their part of log det H: NaN unless H is positive definite. */
RCAL_INLINE double rcal_cholesky_factor(double *rows, size_t count, size_t first, size_t width) {
    double product = 1, log_product = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t diagonal = first + i, start = diagonal - diagonal % RCAL_QUAD;
        double *row = rows + i * width;
        rcal_subtract_rows((rcal_combination){rows + start, rows + diagonal, i, width, width}, width - start,
                           row + start);
        const double pivot = row[diagonal] > 0 ? row[diagonal] : NAN, reciprocal = 1 / sqrt(pivot);
        rcal_scale_row(row + start, width - start, reciprocal);
        row[diagonal] = reciprocal;
        product *= pivot;
        if (i % 8 == 7) {
            log_product += log(product);
            product = 1;
        }
    }
    return log_product + log(product);
}

/* `inverse` is `width` square. It holds H's inverse for every column after these rows', or zeros where the
 * rows are padded, and gains theirs (Takahashi, Fagan and Chen 1973). */
RCAL_INLINE void rcal_cholesky_invert(const double *rows, size_t count, size_t first, size_t width,
                                      double *inverse) {
    for (size_t i = count; i-- > 0;) {
        const size_t diagonal = first + i, after = diagonal + 1, start = after - after % RCAL_QUAD;
        const double *row = rows + i * width, reciprocal = row[diagonal];
        double *out = inverse + diagonal * width;
        for (size_t j = start; j < width; j += RCAL_QUAD)
            *(rcal_quad *)(out + j) = (rcal_quad){0};
        rcal_subtract_rows(
            (rcal_combination){inverse + after * width + start, row + after, width - after, width, 1},
            width - start, out + start);
        rcal_scale_row(out + start, width - start, reciprocal);
        out[diagonal] = reciprocal * (reciprocal - rcal_dot(width - after, row + after, out + after));
        for (size_t j = after; j < width; j++)
            inverse[j * width + diagonal] = out[j];
    }
}
