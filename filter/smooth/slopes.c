/* The evidence's gradient by the noise parameters, and its average information (Gilmour, Thompson and Cullis
 * 1995). A parameter changes the force that each row puts on the track; what the track absorbs of that, one
 * substitution finds, is information lost. */
#include "filter/smooth/sites.h"

#include <stdlib.h>

/* After the parameters comes a shift of every measurement, which the offsets would absorb. */
enum { MOST = RCAL_MAX_TUNED + 1 };

typedef struct {
    const rcal_problem *problem;
    rcal_noise_slopes *out;
    int place[RCAL_PARAMETER_COUNT]; /* among the parameters, or -1 */
    double information[MOST][MOST];
    double with_shift[MOST]; /* each score's product with the shift's */
    double *forces;          /* a vector for each parameter */
} sums;

/* What one row says of a few parameters. */
typedef struct {
    size_t count, place[MOST];
    double score[MOST], force[MOST];
} effects;

static void add_effect(effects *e, size_t place, double score, double force) {
    e->place[e->count] = place;
    e->score[e->count] = score;
    e->force[e->count++] = force;
}

static void add_terms(sums *s, const rcal_row *row, effects *e) {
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
        s->out->freedom[place] += variance * stiffness;
    }
}

/* The information is `by_score` times the scores' products, and `by_force` times the forces'. */
static void add_row(sums *s, const rcal_row *row, const effects *e, double by_score, double by_force) {
    const rcal_banded *shape = &s->problem->factor;
    for (size_t a = 0; a < e->count; a++) {
        if (e->place[a] < s->out->count)
            s->out->gradient[e->place[a]] += e->score[a];
        rcal_sparse_add_to(shape, &row->jacobian, e->force[a], s->forces + e->place[a] * shape->length);
        for (size_t b = 0; b < e->count; b++)
            s->information[e->place[a]][e->place[b]] +=
                by_score * e->score[a] * e->score[b] + by_force * e->force[a] * e->force[b];
    }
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

static void add_sites(sums *s) {
    const rcal_problem *p = s->problem;
    const size_t shift = s->out->count;
    for (rcal_site_batch batch = {0}; rcal_sites_next(p, &batch);) {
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
            effects e;
            e.count = 0;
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
                s->with_shift[e.place[a]] += e.score[a] * pull;
            add_row(s, row, &e, 1, row->spread / 2);
        }
    }
}

/* A skewed family's parameters also move its mean, which says nothing of them while the offsets are free. */
static void remove_shift(const sums *s) {
    const size_t shift = s->out->count;
    const double total = s->with_shift[shift] + 1e-300;
    for (size_t a = 0; a < shift; a++)
        for (size_t b = 0; b < shift; b++) {
            const double first = s->with_shift[a] / total, second = s->with_shift[b] / total;
            s->out->information[a][b] = s->information[a][b] - first * s->information[shift][b] -
                                        second * s->information[a][shift] +
                                        first * second * s->information[shift][shift];
        }
}

bool rcal_problem_noise_slopes(const rcal_problem *p, rcal_noise_slopes *slopes) {
    const size_t count = slopes->count, length = p->factor.length, unknowns = p->spec.unknown_count;
    sums s = {.problem = p, .out = slopes, .forces = calloc((count + 1) * length, sizeof(double))};
    if (!s.forces)
        return false;
    memset(s.place, -1, sizeof s.place);
    for (size_t k = 0; k < count; k++) {
        s.place[slopes->id[k]] = (int)k;
        slopes->gradient[k] = slopes->freedom[k] = 0;
    }
    const bool gaussian = rcal_problem_is_gaussian(p);
    if (!gaussian)
        add_sites(&s);
    for (const rcal_row *row = p->rows + (gaussian ? 0 : p->measurement_count); row < p->rows + p->row_count;
         row++) {
        effects e;
        e.count = 0;
        add_terms(&s, row, &e);
        add_row(&s, row, &e, 0, row->variance / 2);
    }
    for (size_t a = 0; a < count + !gaussian; a++) {
        double *force = s.forces + a * length;
        rcal_banded_forward(&p->factor, force);
        for (size_t b = 0; b <= a; b++)
            s.information[b][a] = s.information[a][b] -= rcal_dot(length, force, s.forces + b * length) / 2;
        if (slopes->sensitivity && a < count) {
            double *sensitivity = slopes->sensitivity + a * unknowns;
            memcpy(sensitivity, force + rcal_banded_shared_start(&p->factor), unknowns * sizeof *force);
            rcal_banded_backward_shared(&p->factor, sensitivity);
        }
    }
    remove_shift(&s);
    free(s.forces);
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
