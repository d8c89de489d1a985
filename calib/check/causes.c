/* A cause is one term of the parameter table, of one beacon or tag: a lever arm, a lag, a beacon's position.
 * Forward selection adds the one with the best Bayes factor until none is decisive. Fits are Gauss-Newton
 * with Cauchy weights at each series' own spread, so that one broken beacon does not speak for the rest. */
#include "calib/check/causes.h"

#include "calib/check/onset.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/sensor/memory.h"

#include <gsl/gsl_linalg.h>
#include <string.h>

enum { MOST = RCAL_MOST_ADJUSTMENTS, ROWS = 4096, LEAST_ROWS = 128, MOST_STEPS = 12 };

static const double decisive = 6;       /* nats */
static const double cauchy_width = 2.4; /* sds; 95% efficient for Gaussian noise */
static const double carried = 3;        /* m; the sd of a beacon's move, given that it was moved */

typedef struct {
    rcal_expectation *e;
    rcal_series_errors errors;
    double slopes[RCAL_SERIES_ROWS][MOST];
    double *scale,
        *cap; /* of each series' errors under the chosen causes: a capped mean size, and that cap */
} search;

void rcal_series_errors_of(rcal_expectation *e, const rcal_expected_series *series,
                           const rcal_adjustments *adjustments, rcal_series_errors *errors,
                           double (*slopes)[MOST]) {
    const rcal_adjusted_series adjusted = rcal_adjust_series(series, adjustments);
    double sorted[RCAL_SERIES_ROWS];
    size_t count = 0;
    for (size_t row = series->first; row < series->group->end; row += series->stride, count++) {
        const rcal_expected_row expected =
            rcal_expect_adjusted(e, &adjusted, row, slopes ? slopes[count] : NULL);
        sorted[count] = errors->residual[count] = expected.residual;
        errors->distance[count] = expected.distance;
    }
    errors->count = count;
    /* A few rows, or a radio that rounds, can have no spread at all. */
    errors->spread = fmax(rcal_robust_sd(sorted, count, &errors->median), series->spread / 3);
}

size_t rcal_cause_size(const rcal_adjustments *adjustments, size_t first) {
    const rcal_adjustment *a = adjustments->items + first;
    size_t size = 1;
    while (first + size < adjustments->count && a[size].owner == a->owner &&
           rcal_parameter_at(a[size].id)->term == rcal_parameter_at(a->id)->term)
        size++;
    return size;
}

static double prior_sd(rcal_parameter_id id) {
    const rcal_prior *prior = &rcal_parameter_at(id)->prior;
    return prior->kind == RCAL_PRIOR_NORMAL ? prior->b : carried;
}

static double capped_size(const rcal_series_errors *errors, double cap) {
    double sum = 0;
    for (size_t i = 0; i < errors->count; i++)
        sum += fmin(fabs(errors->residual[i] - errors->median), cap);
    return sum / (double)errors->count + 1e-3 * cap;
}

typedef struct {
    size_t first, size; /* of the adjustments that are free */
    double information[MOST * MOST], gradient[MOST];
    double gain; /* nats, over the chosen causes */
} equations;

/* Slopes are taken about their weighted means, which frees the series' offset. */
static void add_series(search *s, size_t g, equations *q) {
    const rcal_series_errors *errors = &s->errors;
    const double inflation = s->e->series[g].inflation,
                 unit = 1 / (errors->spread * errors->spread * inflation);
    double weight[RCAL_SERIES_ROWS], mean[MOST] = {0}, total = 0;
    for (size_t i = 0; i < errors->count; i++) {
        const double z = (errors->residual[i] - errors->median) / (cauchy_width * errors->spread);
        total += weight[i] = unit / (1 + z * z);
        for (size_t a = 0; a < q->size; a++)
            mean[a] += weight[i] * s->slopes[i][q->first + a];
    }
    for (size_t i = 0; i < errors->count; i++) {
        double *slope = s->slopes[i] + q->first;
        for (size_t a = 0; a < q->size; a++) {
            slope[a] -= mean[a] / total;
            q->gradient[a] += weight[i] * slope[a] * (errors->residual[i] - errors->median);
            for (size_t b = 0; b <= a; b++)
                q->information[a * q->size + b] += weight[i] * slope[a] * slope[b];
        }
    }
    q->gain += (double)errors->count / inflation * log(s->scale[g] / capped_size(errors, s->cap[g]));
}

/* Fits the adjustments from `first` on, and returns their log Bayes factor by Laplace's approximation. */
static double fit(search *s, rcal_adjustments *list, size_t first) {
    rcal_adjustment *free_ones = list->items + first;
    double log_factor = 0, moved = INFINITY;
    for (int step = 0; step < MOST_STEPS && moved > 0.3 && first < list->count; step++) {
        equations q = {.first = first, .size = list->count - first};
        for (size_t g = 0; g < s->e->rows->group_count; g++) {
            if (rcal_cause_size(list, first) == q.size &&
                !rcal_adjustment_bears_on(free_ones, &s->e->series[g]))
                continue;
            rcal_series_errors_of(s->e, &s->e->series[g], list, &s->errors, s->slopes);
            add_series(s, g, &q);
        }
        log_factor = q.gain;
        for (size_t a = 0; a < q.size; a++) {
            const double sd = prior_sd(free_ones[a].id);
            q.information[a * (q.size + 1)] += 1 / (sd * sd);
            q.gradient[a] -= free_ones[a].value / (sd * sd);
            log_factor -= log(sd) + pow(free_ones[a].value / sd, 2) / 2;
        }
        gsl_matrix_view matrix = gsl_matrix_view_array(q.information, q.size, q.size);
        gsl_vector_view change = gsl_vector_view_array(q.gradient, q.size);
        if (!isfinite(log_factor) || gsl_linalg_cholesky_decomp1(&matrix.matrix) != 0)
            return -INFINITY;
        gsl_linalg_cholesky_svx(&matrix.matrix, &change.vector);
        for (size_t a = 0; a < q.size; a++)
            log_factor -= log(q.information[a * (q.size + 1)]);
        gsl_linalg_cholesky_invert(&matrix.matrix);
        moved = 0;
        for (size_t a = 0; a < q.size; a++) {
            free_ones[a].value += q.gradient[a];
            free_ones[a].sd = sqrt(q.information[a * (q.size + 1)]);
            moved = fmax(moved, fabs(q.gradient[a]) / free_ones[a].sd);
        }
    }
    return log_factor;
}

/* By the calibration's own account of how errors last: a parked robot's multipath never averages out. */
static double expected_inflation(const rcal_expectation *e, const rcal_expected_series *series) {
    const rcal_correlation *correlation = &e->calibration->correlation;
    const double *time = e->rows->column[RCAL_COLUMN_TIME], *travel = e->rows->column[RCAL_COLUMN_TRAVEL];
    double carried_over = 0, sum = 0, count = 1;
    for (size_t row = series->first + series->stride; row < series->group->end; row += series->stride) {
        const size_t before = row - series->stride;
        const double kept = e->rows->is_static ? time[row] == time[before]
                                               : rcal_correlation_kept(correlation, time[row] - time[before],
                                                                       travel[row] - travel[before]);
        carried_over = kept * (1 + carried_over);
        sum += carried_over;
        count++;
    }
    return 1 + 2 * correlation->share * sum / count;
}

/* By the errors themselves: of tape measures placement by placement, and of a drive by batch means. */
static double observed_inflation(const rcal_expectation *e, const rcal_expected_series *series,
                                 const rcal_series_errors *errors) {
    const double *time = e->rows->column[RCAL_COLUMN_TIME] + series->first;
    double clipped[RCAL_SERIES_ROWS], squares = 0, sum = 0, placements = 0;
    for (size_t i = 0; i < errors->count; i++)
        clipped[i] = fmax(-2, fmin(2, (errors->residual[i] - errors->median) / errors->spread));
    const double mean = rcal_sum(errors->count, clipped) / (double)errors->count;
    for (size_t i = 0; i < errors->count; i++) {
        clipped[i] -= mean;
        squares += clipped[i] * clipped[i];
        sum += clipped[i];
        if (i + 1 == errors->count || time[(i + 1) * series->stride] != time[i * series->stride]) {
            placements += sum * sum;
            sum = 0;
        }
    }
    const double lasting = e->rows->is_static || errors->count == 0
                               ? placements
                               : rcal_long_run_variance(clipped, errors->count) * (double)errors->count;
    return squares > 0 ? lasting / squares : 1;
}

static void measure(search *s, const rcal_adjustments *chosen, bool observing) {
    for (size_t g = 0; g < s->e->rows->group_count; g++) {
        rcal_expected_series *series = &s->e->series[g];
        rcal_series_errors_of(s->e, series, chosen, &s->errors, NULL);
        s->cap[g] = 4 * s->errors.spread;
        s->scale[g] = capped_size(&s->errors, s->cap[g]);
        series->inflation = fmax(expected_inflation(s->e, series),
                                 observing ? observed_inflation(s->e, series, &s->errors) : 1);
    }
}

/* The curve is held, since a free one would trade against the scale and every height. A beacon's z stands for
 * its `height`. Offsets belong to no term. */
static bool is_candidate(const rcal_expectation *e, rcal_parameter_id id) {
    const unsigned term = rcal_parameter_at(id)->term;
    return term && !(term & (RCAL_TERM_CURVE | RCAL_TERM_HEIGHTS)) &&
           term != rcal_parameter_at(id - 1)->term && !(e->rows->is_static && term & RCAL_GEOMETRY_TERMS);
}

/* Appends a cause, unless the list has it or has no room. */
static bool append_cause(rcal_adjustments *list, rcal_parameter_id id, size_t owner) {
    for (size_t k = 0; k < list->count; k++)
        if (list->items[k].id == id && list->items[k].owner == owner)
            return false;
    const unsigned term = rcal_parameter_at(id)->term;
    for (; id < RCAL_PATH_END && rcal_parameter_at(id)->term == term; id++) {
        if (list->count == MOST)
            return false;
        /* Level with a beacon a range has no slope by height, so a height starts a little up. */
        list->items[list->count++] =
            (rcal_adjustment){id, owner, id == RCAL_TAG_HEIGHT || id == RCAL_BEACON_Z ? 0.3 : 0, 0};
    }
    return true;
}

static bool add_best_cause(search *s, rcal_causes *causes) {
    const rcal_observations *rows = s->e->rows;
    const size_t first = causes->chosen.count;
    rcal_adjustments best = causes->chosen;
    double highest = decisive;
    causes->others.count = 0;
    for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++) {
        const rcal_repetition each = rcal_parameter_at(id)->each;
        const size_t owners =
            each == RCAL_EACH_BEACON ? rows->beacon_count : (each == RCAL_EACH_TAG ? rows->tag_count : 1);
        for (size_t owner = 0; is_candidate(s->e, id) && owner < owners; owner++) {
            rcal_adjustments trial = causes->chosen;
            if (!append_cause(&trial, id, owner))
                continue;
            const double log_factor = fit(s, &trial, first) - log((double)owners);
            for (size_t k = first; each != RCAL_EACH_BEACON && k < trial.count && causes->others.count < MOST;
                 k++)
                causes->others.items[causes->others.count++] = trial.items[k];
            best = log_factor > highest ? trial : best;
            highest = fmax(highest, log_factor);
        }
    }
    /* At a steady speed a lag and a lever arm can hide each other, so that neither gains alone. */
    rcal_adjustments both = causes->chosen;
    if (best.count == first && !rows->is_static && append_cause(&both, RCAL_TIME_OFFSET, 0) &&
        append_cause(&both, RCAL_LEVER_X, 0) && fit(s, &both, first) > decisive)
        best = both;
    causes->chosen = best;
    return best.count > first;
}

/* An early choice may have stood in for two later ones, and then fades beside them. */
static void drop_faded_causes(search *s, rcal_adjustments *chosen) {
    for (;;) {
        size_t weakest = chosen->count;
        double least = 3; /* sds */
        for (size_t first = 0; first < chosen->count; first += rcal_cause_size(chosen, first)) {
            double z = 0;
            for (size_t k = first; k < first + rcal_cause_size(chosen, first); k++)
                z = fmax(z, fabs(chosen->items[k].value) / chosen->items[k].sd);
            weakest = z < least ? first : weakest;
            least = fmin(least, z);
        }
        if (weakest == chosen->count)
            return;
        const size_t size = rcal_cause_size(chosen, weakest);
        chosen->count -= size;
        memmove(chosen->items + weakest, chosen->items + weakest + size,
                (chosen->count - weakest) * sizeof *chosen->items);
        fit(s, chosen, 0);
    }
}

rcal_status rcal_causes_find(rcal_expectation *e, rcal_causes *causes, rcal_error *error) {
    const size_t groups = e->rows->group_count;
    RCAL_SCRATCH(search, s, 1, error);
    RCAL_SCRATCH(double, scales, 2 * groups, error);
    s->e = e;
    s->scale = scales;
    s->cap = scales + groups;
    const size_t each = (size_t)fmin(fmax(ROWS / (double)groups, LEAST_ROWS), RCAL_SERIES_ROWS);
    for (rcal_expected_series *series = e->series; series < e->series + groups; series++)
        series->stride = (series->group->end - series->first - 1) / each + 1;
    *causes = (rcal_causes){0};
    /* A cause that is not yet fitted would pass for correlation, so that is observed only at the end. */
    measure(s, &causes->chosen, false);
    while (add_best_cause(s, causes)) {
        fit(s, &causes->chosen, 0);
        measure(s, &causes->chosen, false);
    }
    measure(s, &causes->chosen, true);
    fit(s, &causes->chosen, 0);
    drop_faded_causes(s, &causes->chosen);
    return RCAL_OK;
}
