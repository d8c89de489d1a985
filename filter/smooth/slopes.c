/* The evidence's gradient by the noise parameters, and its average information (Gilmour, Thompson and Cullis
 * 1995). A parameter changes the force that each row puts on the track; what the track absorbs of that, one
 * substitution finds, is information lost. */
#include "filter/smooth/sites.h"
#include "model/numeric/cholesky.h"

#include <stdlib.h>

/* After the parameters comes a shift of every measurement, which the offsets would absorb. */
enum { MOST = RCAL_MAX_TUNED + RCAL_QUAD };

/* Over one part of the rows. The parameters lie side by side, in `columns`. */
typedef struct {
    const rcal_problem *problem;
    const rcal_noise_slopes *out;
    const int *place; /* of each parameter among the columns, or -1 */
    size_t columns;
    double *forces; /* [place in a vector][column] */
    double gradient[MOST], freedom[MOST];
    double with_shift[MOST];         /* each score's product with the shift's */
    double information[MOST * MOST]; /* twice it */
} sums;

/* What one row says of the parameters. */
typedef struct {
    size_t count, place[MOST]; /* those that it says anything of */
    double score[MOST], force[MOST];
} effects;

RCAL_INLINE void add_effect(effects *e, size_t place, double score, double force) {
    e->place[e->count++] = place;
    e->score[place] = score;
    e->force[place] = force;
}

RCAL_INLINE void add_terms(sums *s, const rcal_row *row, effects *e) {
    const double *value = s->problem->spec.value;
    const double own = row->variance * rcal_row_emphasis(s->problem, row);
    const double pull = row->fitted / own, stiffness = (1 - row->spread / row->variance) / own;
    for (size_t t = 0; t < row->term_count; t++) {
        const int place = s->place[row->parameter[t]];
        const double variance =
            row->inflation * row->factor[t] * value[row->parameter[t]] * value[row->parameter[t]];
        if (place < 0)
            continue;
        add_effect(e, (size_t)place, variance * (pull * pull - stiffness),
                   -2 * variance * pull / sqrt(own * row->variance));
        s->freedom[place] += variance * stiffness;
    }
}

/* The information is `by_score` times the scores' products, and `by_force` times the forces'. */
RCAL_INLINE void add_row(sums *s, const rcal_row *row, effects *e, double by_score, double by_force) {
    const size_t columns = s->columns;
    const rcal_sparse *jacobian = &row->jacobian;
    for (size_t j = 0; e->count > 0 && j < columns; j += RCAL_QUAD) {
        const rcal_quad score = *(rcal_quad *)(e->score + j), force = *(rcal_quad *)(e->force + j);
        *(rcal_quad *)(s->gradient + j) += score;
        for (size_t a = 0; a < jacobian->count; a++)
            *(rcal_quad *)(s->forces + rcal_sparse_place(&s->problem->factor, jacobian, a) * columns + j) +=
                jacobian->slope[a] * force;
        for (const size_t *a = e->place; a < e->place + e->count; a++)
            *(rcal_quad *)(s->information + *a * columns + j) +=
                2 * by_score * e->score[*a] * score + 2 * by_force * e->force[*a] * force;
    }
    for (; e->count > 0; e->count--)
        e->score[e->place[e->count - 1]] = e->force[e->place[e->count - 1]] = 0;
}

static bool shapes_sites(rcal_parameter_id id) {
    return id < RCAL_NOISE_PARAMETERS || id == RCAL_DIFFERENCE_SIGMA;
}

/* The change with the log of a parameter, on whichever side the noise keeps its count of Gaussians. */
static void differentiate(const rcal_problem *p, const rcal_site_batch *batch, const rcal_tilted *at,
                          size_t components, rcal_parameter_id id, rcal_tilted *slope) {
    double value[RCAL_PARAMETER_COUNT], step = -1e-6;
    memcpy(value, p->spec.value, sizeof value);
    value[id] *= 1 + step;
    if (rcal_sites_tilt(p, value, batch, slope) != components) {
        step = -step;
        value[id] = p->spec.value[id] * (1 + step);
        rcal_sites_tilt(p, value, batch, slope);
    }
    for (size_t i = 0; i < batch->count; i++) {
        slope->log_density[i] = (slope->log_density[i] - at->log_density[i]) / step;
        slope->pull[i] = (slope->pull[i] - at->pull[i]) / step;
    }
}

RCAL_KERNEL static void add_sites(sums *s, size_t part) {
    const rcal_problem *p = s->problem;
    const size_t shift = s->out->count;
    effects e = {0};
    for (rcal_site_batch batch = {.part = part}; rcal_sites_next(p, &batch);) {
        rcal_tilted at, slopes[RCAL_NOISE_PARAMETERS + 1];
        size_t places[RCAL_NOISE_PARAMETERS + 1], count = 0;
        const size_t components = rcal_sites_tilt(p, p->spec.value, &batch, &at);
        for (size_t k = 0; k < s->out->count; k++)
            if (shapes_sites(s->out->id[k])) {
                differentiate(p, &batch, &at, components, s->out->id[k], &slopes[count]);
                places[count++] = k;
            }
        for (size_t i = 0; i < batch.count; i++) {
            const rcal_row *row = &p->rows[batch.row[i]];
            const double rest = 1 - p->left_out[batch.row[i]].leverage, pull = at.pull[i];
            for (size_t k = 0; k < count; k++)
                add_effect(&e, places[k], slopes[k].log_density[i], slopes[k].pull[i] / rest);
            for (size_t t = 0; t < row->term_count; t++) {
                const int place = s->place[row->parameter[t]];
                const double sd = p->spec.value[row->parameter[t]], variance = row->factor[t] * sd * sd;
                if (place >= 0)
                    add_effect(&e, (size_t)place, variance * (pull * pull - at.stiffness[i]),
                               -2 * variance * pull / row->variance);
            }
            add_effect(&e, shift, pull, -at.stiffness[i] / rest);
            for (size_t a = 0; a < e.count; a++)
                s->with_shift[e.place[a]] += e.score[e.place[a]] * pull;
            add_row(s, row, &e, 1, row->spread / 2);
        }
    }
}

RCAL_KERNEL static void add_gaussian_rows(sums *s, size_t first, size_t end) {
    effects e = {0};
    for (const rcal_row *row = s->problem->rows + first; row < s->problem->rows + end; row++) {
        add_terms(s, row, &e);
        add_row(s, row, &e, 0, row->variance / 2);
    }
}

static void add_up(sums *total, const sums *part) {
    for (size_t i = 0; i < total->problem->factor.length * total->columns; i++)
        total->forces[i] += part->forces[i];
    for (size_t a = 0; a < total->columns; a++) {
        total->gradient[a] += part->gradient[a];
        total->freedom[a] += part->freedom[a];
        total->with_shift[a] += part->with_shift[a];
    }
    for (size_t k = 0; k < total->columns * total->columns; k++)
        total->information[k] += part->information[k];
}

/* A skewed family's parameters also move its mean, which says nothing of them while the offsets are free. */
static void remove_shift(const sums *s, rcal_noise_slopes *out) {
    const size_t shift = out->count;
    const double total = s->with_shift[shift] + 1e-300, *of_shift = s->information + shift * s->columns;
    for (size_t a = 0; a < shift; a++)
        for (size_t b = 0; b <= a; b++) {
            const double first = s->with_shift[a] / total, second = s->with_shift[b] / total;
            out->information[a][b] = out->information[b][a] =
                (s->information[a * s->columns + b] - first * of_shift[b] - second * of_shift[a] +
                 first * second * of_shift[shift]) /
                2;
        }
}

bool rcal_problem_noise_slopes(const rcal_problem *p, rcal_noise_slopes *slopes) {
    const size_t count = slopes->count, columns = rcal_whole_quads(count + 1),
                 size = p->factor.length * columns;
    const size_t parts = rcal_problem_parts(p), unknowns = p->spec.unknown_count;
    double *forces = calloc(parts * size, sizeof *forces);
    if (!forces)
        return false;
    int place[RCAL_PARAMETER_COUNT];
    memset(place, -1, sizeof place);
    for (size_t k = 0; k < count; k++)
        place[slopes->id[k]] = (int)k;
    const size_t sites = rcal_problem_is_gaussian(p) ? 0 : p->measurement_count, rest = p->row_count - sites;
    sums s[RCAL_MOST_PARTS] = {0};
#pragma omp parallel for if (parts > 1)
    for (size_t part = 0; part < parts; part++) {
        s[part] = (sums){p, slopes, place, columns, forces + part * size};
        if (sites > 0)
            add_sites(&s[part], part);
        add_gaussian_rows(&s[part], sites + part * rest / parts, sites + (part + 1) * rest / parts);
    }
    for (size_t part = 1; part < parts; part++)
        add_up(s, &s[part]);
    rcal_banded_absorb(&p->factor, columns, forces, s->information);
    for (size_t a = 0; a < count; a++) {
        slopes->gradient[a] = s->gradient[a];
        /* Sites count none, and the few baselines that share their sigma must not stand for them. */
        slopes->freedom[a] = sites > 0 && slopes->id[a] == RCAL_SIGMA ? 0 : s->freedom[a];
        if (!slopes->sensitivity)
            continue;
        for (size_t j = 0; j < unknowns; j++)
            slopes->sensitivity[a * unknowns + j] =
                forces[(rcal_banded_shared_start(&p->factor) + j) * columns + a];
        rcal_banded_backward_shared(&p->factor, slopes->sensitivity + a * unknowns);
    }
    remove_shift(s, slopes);
    free(forces);
    return true;
}

/* Gauss-Jordan in place. Returns the log determinant. The information is only nearly positive, so a pivot
 * that has all but vanished is propped up. */
static double invert(size_t count, double matrix[][RCAL_MAX_TUNED], const double *least) {
    double log_determinant = 0;
    for (size_t k = 0; k < count; k++) {
        const double pivot = fmax(matrix[k][k], least[k]);
        log_determinant += log(pivot);
        matrix[k][k] = 1;
        for (size_t b = 0; b < count; b++)
            matrix[k][b] /= pivot;
        for (size_t a = 0; a < count; a++) {
            const double factor = a == k ? 0 : matrix[a][k];
            matrix[a][k] -= factor;
            for (size_t b = 0; b < count; b++)
                matrix[a][b] -= factor * matrix[k][b];
        }
    }
    return log_determinant;
}

void rcal_noise_step_find(const rcal_noise_slopes *slopes, rcal_noise_step *step) {
    const size_t count = slopes->count;
    double slope[RCAL_MAX_TUNED], least[RCAL_MAX_TUNED];
    for (size_t a = 0; a < count; a++) {
        memcpy(step->covariance[a], slopes->information[a], sizeof step->covariance[a]);
        /* A likelihood that falls with a variance curves with its logarithm even where it has
         * no information. */
        const double bend = fmax(0, -2 * slopes->gradient[a]) + step->prior_curvature[a] + 0.1;
        step->covariance[a][a] = fmax(0, step->covariance[a][a]) + bend;
        least[a] = fmax(bend, 0.02 * step->covariance[a][a]);
        slope[a] = slopes->gradient[a] + step->prior_slope[a];
    }
    step->log_determinant = -invert(count, step->covariance, least);
    double change[RCAL_MAX_TUNED], largest = 0;
    for (size_t a = 0; a < count; a++) {
        change[a] = rcal_dot(count, step->covariance[a], slope);
        /* Those that the log fixes well move in proportion, since they may lie along a ridge. */
        largest = step->covariance[a][a] < 0.1 ? fmax(largest, fabs(change[a])) : largest;
    }
    step->gain = rcal_dot(count, change, slope) / 2;
    for (size_t a = 0; a < count; a++) {
        /* For a lone variance this is the exact step, of which Newton's is the first term. */
        const double size = 1 / sqrt(1 - 2 * fmin(fabs(change[a]) * fmin(1, 0.4 / largest), 0.4));
        step->factor[a] = change[a] > 0 ? size : 1 / size;
    }
}
