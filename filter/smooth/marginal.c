#include "filter/smooth/marginal.h"

#include "filter/smooth/problem_private.h"

#include <stdlib.h>

struct rcal_marginal {
    const rcal_problem *problem;
    rcal_banded normal; /* the measurements' J' J / v, with their J' e / v and e' e / v */
    double *pull, squares;
    double elasticity; /* the share of their variance that is sigma's */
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
    if (!m->pull || !rcal_banded_create(&m->normal, shape->keyframes, shape->states, shape->shared)) {
        rcal_marginal_free(m);
        return NULL;
    }
    for (const rcal_row *row = p->rows; row < p->rows + p->measurement_count; row++) {
        rcal_banded_add(&m->normal, &row->jacobian, 1 / row->variance);
        rcal_sparse_add_to(shape, &row->jacobian, row->residual / row->variance, m->pull);
        m->squares += row->residual * row->residual / row->variance;
        m->elasticity += (1 - row->fixed / row->variance) / (double)p->measurement_count;
    }
    return m;
}

void rcal_marginal_free(rcal_marginal *m) {
    if (!m)
        return;
    rcal_banded_free(&m->normal);
    free(m->pull);
    free(m);
}

static double evaluate(const rcal_marginal *m, const double *value, rcal_banded *factor, double *pull) {
    const rcal_problem *p = m->problem;
    const double ratio = value[RCAL_SIGMA] / p->spec.value[RCAL_SIGMA];
    const double weight = 1 / (1 + m->elasticity * (ratio * ratio - 1));
    double twice = weight * m->squares - (double)p->measurement_count * log(weight);
    rcal_banded_set(factor, &m->normal, weight);
    for (size_t i = 0; i < factor->length; i++)
        pull[i] = weight * m->pull[i];
    for (size_t j = 0; j < factor->shared; j++)
        pull[rcal_banded_shared_start(factor) + j] -= p->tilt[j];
    for (const rcal_row *row = p->rows + p->measurement_count; row < p->rows + p->row_count; row++) {
        const double precision = 1 / (row->inflation * rcal_row_gaussian(row, value));
        rcal_banded_add(factor, &row->jacobian, precision);
        rcal_sparse_add_to(factor, &row->jacobian, precision * row->residual, pull);
        twice += precision * row->residual * row->residual - rcal_log(precision);
    }
    twice += rcal_banded_factor(factor);
    rcal_banded_forward(factor, pull);
    return (rcal_dot(factor->length, pull, pull) - twice) / 2;
}

double rcal_marginal_at(const rcal_marginal *m, const double *value, const double *normals,
                        double *unknowns) {
    const rcal_banded *shape = &m->normal;
    rcal_banded factor;
    const bool created = rcal_banded_create(&factor, shape->keyframes, shape->states, shape->shared);
    double *pull = malloc(shape->length * sizeof *pull);
    const double likelihood = created && pull ? evaluate(m, value, &factor, pull) : NAN;
    if (normals && pull && !isnan(likelihood)) {
        const size_t start = rcal_banded_shared_start(shape);
        for (size_t j = 0; j < shape->shared; j++)
            unknowns[j] = pull[start + j] + normals[j];
        rcal_banded_backward_shared(&factor, unknowns);
        for (size_t j = 0; j < shape->shared; j++)
            unknowns[j] += m->problem->point[start + j];
    }
    rcal_banded_free(&factor);
    free(pull);
    return likelihood;
}
