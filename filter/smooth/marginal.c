#include "filter/smooth/marginal.h"

#include "filter/smooth/problem_private.h"

#include <stdlib.h>

/* An elimination is a chain of divisions, each waiting for the last, so eight run side by side. */
enum { LANES = 8 };
typedef double lanes __attribute__((vector_size(LANES * sizeof(double)), may_alias));

struct rcal_marginal {
    const rcal_problem *problem;
    rcal_banded normal; /* the measurements' J' J / v, with their J' e / v and e' e / v */
    double *pull, squares;
    double elasticity;    /* the share of their variance that is sigma's */
    size_t *first, *next; /* the other rows, as a list for each keyframe that ends at 0 */
};

double rcal_marginal_cost(const rcal_problem *p) {
    const rcal_banded *shape = &p->factor;
    if (!rcal_problem_is_gaussian(p) || p->states.lasting != RCAL_NO_STATE ||
        p->spec.value[RCAL_DIFFERENCE_SIGMA] > 0)
        return INFINITY;
    return (double)(shape->keyframes * shape->states * shape->width * shape->width);
}

rcal_marginal *rcal_marginal_create(const rcal_problem *p) {
    const rcal_banded *shape = &p->factor;
    rcal_marginal *m = calloc(1, sizeof *m);
    if (!m)
        return NULL;
    m->problem = p;
    m->pull = calloc(shape->length, sizeof *m->pull);
    m->first = calloc(shape->keyframes + p->row_count, sizeof *m->first);
    if (!m->pull || !m->first ||
        !rcal_banded_create(&m->normal, shape->keyframes, shape->states, shape->shared)) {
        rcal_marginal_free(m);
        return NULL;
    }
    for (const rcal_row *row = p->rows; row < p->rows + p->measurement_count; row++) {
        rcal_banded_add(&m->normal, &row->jacobian, 1 / row->variance);
        rcal_sparse_add_to(shape, &row->jacobian, row->residual / row->variance, m->pull);
        m->squares += row->residual * row->residual / row->variance;
        m->elasticity += (1 - row->fixed / row->variance) / (double)p->measurement_count;
    }
    m->next = m->first + shape->keyframes;
    for (size_t i = p->measurement_count; i < p->row_count; i++) {
        m->next[i] = m->first[p->rows[i].jacobian.keyframe];
        m->first[p->rows[i].jacobian.keyframe] = i;
    }
    return m;
}

void rcal_marginal_free(rcal_marginal *m) {
    if (!m)
        return;
    rcal_banded_free(&m->normal);
    free(m->pull);
    free(m->first);
    free(m);
}

/* The upper triangle of the normal equations of two keyframes, the shared unknowns and the residuals, once
 * all earlier keyframes are eliminated (Irons 1970). Its last element is the sum of squares that is left. */
typedef struct {
    lanes *at;
    size_t side;
    lanes product, logarithm; /* the determinant so far is product exp(logarithm) */
} front;

/* Keeps only the product's mantissa, so that it cannot overflow. A factor that is not positive gives NaN. */
RCAL_INLINE void multiply(front *f, const lanes *factor) {
#pragma omp simd
    for (size_t l = 0; l < LANES; l++) {
        const uint64_t bits = rcal_bits_of(f->product[l] * (*factor)[l]);
        const double exponent = rcal_from_bits(bits >> 52 | 0x4330000000000000U) - (0x1p52 + 1023);
        f->logarithm[l] += fabs(exponent) < 1023 ? exponent * RCAL_LOG_2 : NAN;
        f->product[l] = rcal_from_bits((bits & 0x000fffffffffffffU) | 0x3ff0000000000000U);
    }
}

/* Adds `weight` times the measurements' part of `count` stored rows, which start at the front's `first`. */
RCAL_INLINE void add_measured(const rcal_banded *shape, const double *rows, const double *pull, size_t first,
                              size_t count, const lanes *weight, front *f) {
    const size_t n = shape->states;
    for (size_t a = 0; a < count; a++) {
        const double *from = rows + a * shape->width;
        lanes *to = f->at + (first + a) * f->side;
        for (size_t b = 0; first == 0 && b < n; b++) {
            to[b] += *weight * from[b];
            to[n + b] += *weight * from[shape->stride + b];
        }
        for (size_t b = 0; b < shape->shared; b++)
            to[2 * n + b] += *weight * from[2 * shape->stride + b];
        to[f->side - 1] += *weight * pull[a];
    }
}

RCAL_INLINE void add_row(const rcal_banded *shape, const rcal_row *row, const lanes *squares, front *f) {
    const rcal_sparse *jacobian = &row->jacobian;
    lanes variance = row->fixed + (lanes){0};
    for (size_t t = 0; t < row->term_count; t++)
        variance += row->factor[t] * squares[row->parameter[t]];
    variance *= row->inflation;
    multiply(f, &variance);
    const lanes precision = 1 / variance;
    size_t column[RCAL_WIDEST_ROW];
    for (size_t a = jacobian->count; a-- > 0;) {
        const size_t stored = jacobian->column[a], gaps = a < jacobian->states ? stored >= shape->stride : 2;
        column[a] = stored - gaps * (shape->stride - shape->states);
        const lanes scale = precision * jacobian->slope[a];
        lanes *to = f->at + column[a] * f->side;
        for (size_t b = a; b < jacobian->count; b++)
            to[column[b]] += scale * jacobian->slope[b];
        to[f->side - 1] += scale * row->residual;
    }
    f->at[f->side * f->side - 1] += precision * (row->residual * row->residual);
}

RCAL_INLINE void eliminate(size_t first, size_t count, front *f) {
    const size_t side = f->side;
    for (size_t i = first; i < first + count; i++) {
        const lanes *row = f->at + i * side, reciprocal = 1 / row[i];
        multiply(f, &row[i]);
        for (size_t a = i + 1; a < side; a++) {
            const lanes factor = row[a] * reciprocal;
            lanes *to = f->at + a * side;
            for (size_t b = a; b < side; b++)
                to[b] -= factor * row[b];
        }
    }
}

/* The next keyframe takes the place of the eliminated one. */
RCAL_INLINE void advance(size_t n, front *f) {
    for (size_t a = 0; a < n; a++) {
        lanes *to = f->at + a * f->side, *from = to + n * f->side;
        for (size_t b = 0; b < n; b++) {
            to[b] = from[n + b];
            to[n + b] = from[n + b] = (lanes){0};
        }
        for (size_t b = 2 * n; b < f->side; b++) {
            to[b] = from[b];
            from[b] = (lanes){0};
        }
    }
}

/* Turns one lane's normals into unknowns. */
static void draw(const rcal_problem *p, const front *f, size_t lane, double *unknowns) {
    const size_t first = 2 * p->factor.states, count = p->factor.shared;
    for (size_t j = count; j-- > 0;) {
        const lanes *row = f->at + (first + j) * f->side + first;
        double rest = row[count][lane] + unknowns[j] * sqrt(row[j][lane]);
        for (size_t b = j + 1; b < count; b++)
            rest -= row[b][lane] * unknowns[b];
        unknowns[j] = rest / row[j][lane];
    }
    for (size_t j = 0; j < count; j++)
        unknowns[j] += p->point[rcal_banded_shared_start(&p->factor) + j];
}

RCAL_KERNEL static bool evaluate(const rcal_marginal *m, size_t count, const size_t *which,
                                 const double *values, double *likelihoods, double *unknowns) {
    const rcal_problem *p = m->problem;
    const rcal_banded *shape = &m->normal;
    const size_t n = shape->states, side = 2 * n + shape->shared + 1, size = side * side * sizeof(lanes);
    front f = {aligned_alloc(sizeof(lanes), size), side, .product = 1 + (lanes){0}};
    if (!f.at)
        return false;
    memset(f.at, 0, size);
    lanes squares[RCAL_PARAMETER_COUNT];
    for (size_t id = 0; id < RCAL_PARAMETER_COUNT; id++)
        for (size_t l = 0; l < LANES; l++)
            squares[id][l] = pow(values[which[l % count] * RCAL_PARAMETER_COUNT + id], 2);
    const lanes weight =
        1 / (1 + m->elasticity * (squares[RCAL_SIGMA] / pow(p->spec.value[RCAL_SIGMA], 2) - 1));
    add_measured(shape, shape->corner, m->pull + rcal_banded_shared_start(shape), 2 * n, shape->shared,
                 &weight, &f);
    for (size_t j = 0; j < shape->shared; j++)
        f.at[(2 * n + j + 1) * side - 1] -= p->tilt[j];
    for (size_t k = 0; k < shape->keyframes; k++) {
        add_measured(shape, shape->blocks + k * n * shape->width, m->pull + k * shape->stride, 0, n, &weight,
                     &f);
        for (size_t i = m->first[k]; i > 0; i = m->next[i])
            add_row(shape, &p->rows[i], squares, &f);
        eliminate(0, n, &f);
        advance(n, &f);
    }
    eliminate(2 * n, shape->shared, &f);
    for (size_t l = 0; l < count; l++) {
        likelihoods[which[l]] = ((double)p->measurement_count * log(weight[l]) - weight[l] * m->squares -
                                 f.at[side * side - 1][l] - f.logarithm[l] - log(f.product[l])) /
                                2;
        if (unknowns && !isnan(likelihoods[which[l]]))
            draw(p, &f, l, unknowns + which[l] * shape->shared);
    }
    free(f.at);
    return true;
}

bool rcal_marginal_at(const rcal_marginal *m, size_t count, const size_t *which, const double *values,
                      double *likelihoods, double *unknowns) {
    bool done = true;
#pragma omp parallel for schedule(dynamic) reduction(&& : done)
    for (size_t s = 0; s < count; s += LANES)
        done = evaluate(m, count - s < LANES ? count - s : LANES, which + s, values, likelihoods, unknowns) &&
               done;
    return done;
}
