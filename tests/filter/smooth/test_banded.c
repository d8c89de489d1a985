#include "filter/smooth/banded.h"
#include "model/numeric/random.h"
#include "tests/support/support.h"

#include <gsl/gsl_linalg.h>

enum { KEYFRAMES = 7, ROWS = 400, MOST_COLUMNS = 48 };

/* Where a place in a banded vector falls once its padding is left out. */
static size_t dense_place(const rcal_banded *m, size_t place) {
    const size_t start = rcal_banded_shared_start(m);
    return place < start ? place / m->stride * m->states + place % m->stride
                         : m->keyframes * m->states + place - start;
}

static void draw_row(const rcal_banded *m, rcal_random *random, rcal_sparse *row) {
    row->keyframe = (uint32_t)rcal_random_index(random, KEYFRAMES - 1);
    row->count = row->states = 0;
    for (size_t column = 0; column < 2 * m->stride + m->shared; column++) {
        const bool is_state = column < 2 * m->stride;
        if ((is_state && column % m->stride >= m->states) || rcal_random_uniform(random) < 0.4)
            continue;
        row->column[row->count] = (uint16_t)column;
        row->slope[row->count++] = rcal_random_normal(random);
        row->states += is_state;
    }
}

static void spread_out(const rcal_banded *m, const rcal_sparse *row, gsl_vector *dense) {
    gsl_vector_set_zero(dense);
    for (size_t a = 0; a < row->count; a++)
        gsl_vector_set(dense, dense_place(m, rcal_sparse_place(m, row, a)), row->slope[a]);
}

static void compare_with_dense(size_t states, size_t shared, rcal_random *random) {
    rcal_banded m, inverse;
    cr_assert(rcal_banded_create(&m, KEYFRAMES, states, shared));
    cr_assert(rcal_banded_create(&inverse, KEYFRAMES, states, shared));
    const size_t size = KEYFRAMES * states + shared;
    gsl_matrix *dense = gsl_matrix_calloc(size, size);
    gsl_vector *wide = gsl_vector_alloc(size), *solved = gsl_vector_alloc(size);
    uint16_t columns[MOST_COLUMNS];
    double slopes[MOST_COLUMNS], product[MOST_COLUMNS], front[MOST_COLUMNS * MOST_COLUMNS];
    rcal_sparse row = {.column = columns, .slope = slopes};
    for (size_t i = 0; i < ROWS; i++) {
        const double weight = rcal_random_exponential(random);
        draw_row(&m, random, &row);
        rcal_banded_add(&m, &row, weight);
        spread_out(&m, &row, wide);
        gsl_blas_dger(weight, wide, wide, dense);
    }
    gsl_linalg_cholesky_decomp1(dense);
    double log_determinant = 0;
    for (size_t i = 0; i < size; i++)
        log_determinant += 2 * log(gsl_matrix_get(dense, i, i));
    assert_close(rcal_banded_factor(&m), log_determinant, 1e-9);
    rcal_banded_invert(&m, NULL, &inverse, front);
    for (size_t i = 0; i < 20; i++) {
        draw_row(&m, random, &row);
        spread_out(&m, &row, wide);
        gsl_linalg_cholesky_solve(dense, wide, solved);
        double quadratic, vector[(KEYFRAMES + 1) * MOST_COLUMNS] = {0};
        gsl_blas_ddot(wide, solved, &quadratic);
        assert_close(rcal_banded_quadratic(&inverse, &row), quadratic, 1e-10);
        rcal_banded_times(&inverse, &row, product);
        rcal_sparse_add_to(&m, &row, 1, vector);
        rcal_banded_forward(&m, vector);
        rcal_banded_backward(&m, vector);
        assert_close(vector[0], gsl_vector_get(solved, 0), 1e-10);
        for (size_t a = 0; a < row.count; a++) {
            const size_t place = rcal_sparse_place(&m, &row, a);
            assert_close(product[a], gsl_vector_get(solved, dense_place(&m, place)), 1e-10);
            assert_close(vector[place], product[a], 1e-10);
        }
    }
    gsl_matrix_free(dense);
    gsl_vector_free(wide);
    gsl_vector_free(solved);
    rcal_banded_free(&m);
    rcal_banded_free(&inverse);
}

Test(banded, agrees_with_a_dense_cholesky_factor) {
    static const size_t shapes[][2] = {{1, 1}, {3, 0}, {3, 9}, {4, 4}, {6, 13}, {13, 2}};
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (size_t k = 0; k < RCAL_COUNT(shapes); k++)
        compare_with_dense(shapes[k][0], shapes[k][1], &random);
}

Test(banded, a_singular_matrix_has_no_determinant) {
    rcal_banded m;
    cr_assert(rcal_banded_create(&m, 2, 2, 1));
    cr_assert(isnan(rcal_banded_factor(&m)));
    rcal_banded_free(&m);
}
