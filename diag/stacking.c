/* Maximising mean_i log (L w)_i - sum w over w >= 0 lands on the simplex by itself (Kim, Carbonetto,
 * Stephens and Anitescu 2020), so only the bounds remain. A primal-dual interior-point method then converges
 * in a few dozen Newton steps, where EM crawls between models that predict alike. */
#include "diag/stacking.h"
#include "model/numeric/scratch.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

enum { MOST_STEPS = 300 };
#define TOLERANCE 1e-14
#define NEGLIGIBLE_WEIGHT 1e-9

typedef struct {
    size_t models, observations;
    double *densities; /* [observation][model], the largest of each observation being 1 */
    double *weights, *multipliers;
    double *slope, *curvature, *step;
} problem;

/* Dividing by each observation's best density is what lets gaps of thousands of nats through. */
static void scale_densities(const rcal_loo *const *models, problem *p) {
    for (size_t i = 0; i < p->observations; i++) {
        double best = -INFINITY;
        for (size_t m = 0; m < p->models; m++)
            best = fmax(best, models[m]->pointwise_elpd[i]);
        for (size_t m = 0; m < p->models; m++) {
            const double gap = models[m]->pointwise_elpd[i] - best;
            p->densities[i * p->models + m] = gap > -300 ? exp(gap) : 0; /* products stay normal numbers */
        }
    }
}

/* The objective's gradient, and the lower triangle of minus its Hessian, column-major. */
static void differentiate(problem *p) {
    const size_t models = p->models;
    double *shares = p->step;
    memset(p->slope, 0, models * sizeof *p->slope);
    memset(p->curvature, 0, models * models * sizeof *p->curvature);
    for (size_t i = 0; i < p->observations; i++) {
        const double *densities = p->densities + i * models;
        double mixture = 0;
        for (size_t m = 0; m < models; m++)
            mixture += p->weights[m] * densities[m];
        for (size_t m = 0; m < models; m++) {
            shares[m] = densities[m] / mixture;
            p->slope[m] += shares[m] - 1;
        }
        for (size_t column = 0; column < models; column++)
            for (size_t row = column; row < models; row++)
                p->curvature[column * models + row] += shares[column] * shares[row];
    }
    for (size_t m = 0; m < models; m++)
        p->slope[m] /= (double)p->observations;
    for (size_t cell = 0; cell < models * models; cell++)
        p->curvature[cell] /= (double)p->observations;
}

/* One step towards the point where each weight times its multiplier equals `barrier`. */
static bool take_newton_step(problem *p, double barrier) {
    const lapack_int order = (lapack_int)p->models;
    for (size_t m = 0; m < p->models; m++) {
        /* The ridge keeps the matrix definite when two models are the same. */
        double *diagonal = &p->curvature[m * p->models + m];
        *diagonal = *diagonal * (1 + 1e-10) + p->multipliers[m] / p->weights[m];
        p->step[m] = p->slope[m] + barrier / p->weights[m];
    }
    if (LAPACKE_dposv(LAPACK_COL_MAJOR, 'L', order, 1, p->curvature, order, p->step, order) != 0)
        return false;
    double length = 1;
    for (size_t m = 0; m < p->models; m++)
        if (p->step[m] < 0)
            length = fmin(length, -0.9 * p->weights[m] / p->step[m]);
    for (size_t m = 0; m < p->models; m++) {
        const double target = (barrier - p->multipliers[m] * p->step[m]) / p->weights[m];
        p->multipliers[m] =
            fmax(p->multipliers[m] + length * (target - p->multipliers[m]), 0.01 * p->multipliers[m]);
        p->weights[m] += length * p->step[m];
    }
    return true;
}

/* Zero at the optimum, where no weight would gain by growing and none that is positive by shrinking. */
static double optimality_gap(const problem *p) {
    double gap = 0;
    for (size_t m = 0; m < p->models; m++)
        gap = fmax(gap, fmax(p->weights[m] * fabs(p->slope[m]), 1e-3 * p->slope[m]));
    return gap;
}

static bool maximise(problem *p) {
    for (size_t m = 0; m < p->models; m++) {
        p->weights[m] = 1 / (double)p->models;
        p->multipliers[m] = 1;
    }
    double barrier = 1;
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        differentiate(p);
        const double gap = optimality_gap(p);
        if (gap < TOLERANCE)
            return true;
        barrier = fmin(barrier, gap / 20);
        if (!take_newton_step(p, barrier))
            return false;
    }
    return optimality_gap(p) < 1e3 * TOLERANCE; /* rounding in long sums can hold it above the tolerance */
}

static void report_weights(const problem *p, rcal_comparison *rows) {
    double total = 0;
    for (size_t m = 0; m < p->models; m++) {
        rows[m].weight = p->weights[m] < NEGLIGIBLE_WEIGHT ? 0 : p->weights[m];
        total += rows[m].weight;
    }
    for (size_t m = 0; m < p->models; m++)
        rows[m].weight /= total;
}

rcal_status rcal_stack(const rcal_loo *const *models, size_t count, rcal_comparison *rows,
                       rcal_error *error) {
    problem p = {.models = count, .observations = models[0]->observations};
    RCAL_SCRATCH(double, storage, (p.observations + count + 4) * count, error);
    p.weights = storage;
    p.multipliers = p.weights + count;
    p.slope = p.multipliers + count;
    p.step = p.slope + count;
    p.curvature = p.step + count;
    p.densities = p.curvature + count * count;
    scale_densities(models, &p);
    const bool converged = maximise(&p);
    report_weights(&p, rows);
    return converged ? RCAL_OK
                     : RCAL_FAIL(error, RCAL_NUMERIC_FAILURE, "the stacking weights did not converge");
}
