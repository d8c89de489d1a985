#include "calib/fit/surrogate.h"

#include "calib/fit/errors.h"
#include "calib/fit/features.h"

#include <stdlib.h>

enum {
    CELLS = 320,
    LOCAL = RCAL_RADIO_END + RCAL_PATH_END,
    SHIFT = RCAL_NOISE_PARAMETERS,
    SHAPE = SHIFT + 1
};

struct rcal_surrogate {
    const rcal_observations *rows;
    rcal_range_model model;
    size_t count, *slots; /* those that are fitted */
    bool has_heights;
    rcal_features features;
    double noise[RCAL_RADIO_END]; /* the noise's features at the centre */
    double value, *centre, *gradient;
    size_t *row_start, *column; /* the Hessian, by rows and without its zeros */
    double *hessian;
    /* The histogram is of the commonest kind. Its variables are the noise's features but for the growth,
     * and the shift of the offsets together, which is `shift` times the change of the features. */
    size_t bins;
    double innovation[2 * CELLS], weight[2 * CELLS], *shift;
    rcal_error_model errors;
    double usual_stretch, shift_gain;
    int place[SHAPE]; /* of each variable among the fitted, or -1 */
    double at[SHAPE], own_value, own_gradient[SHAPE], own_hessian[SHAPE][SHAPE];
};

static bool is_squared(const rcal_surrogate *s, size_t slot) {
    return s->has_heights && s->rows->slots[slot].id == RCAL_HEIGHT;
}

/* The noise at the centre, or with one of its features moved. */
typedef struct {
    double step, point[RCAL_RADIO_END], jacobian[RCAL_RADIO_END][RCAL_RADIO_END];
} noise_probe;

/* A series' log-likelihood, with its gradient by the features at these places, of which the noise's come
 * first. */
static double group_gradient(const rcal_surrogate *s, size_t group, const noise_probe *probe, double *point,
                             const size_t *places, size_t count, double *by_slot, double *gradient) {
    const rcal_features *f = &s->features;
    for (size_t a = 0; a < count; a++) {
        const size_t slot = s->slots[places[a]];
        by_slot[slot] = 0;
        point[slot] = a < f->noise_count ? probe->point[slot] : point[slot];
    }
    const double value =
        rcal_range_log_likelihood(&(rcal_range_state){s->rows, s->model, point}, group, by_slot);
    for (size_t a = 0; a < count; a++) {
        const size_t slot = s->slots[places[a]];
        gradient[a] = a < f->noise_count ? 0 : by_slot[slot] / (is_squared(s, slot) ? 2 * point[slot] : 1);
        for (size_t b = 0; a < f->noise_count && b < f->noise_count; b++)
            gradient[a] += probe->jacobian[a][b] * by_slot[f->noise[b]];
    }
    return value;
}

/* The places among the fitted of the slots that a series depends on. */
static size_t places_of(const rcal_group *group, const int *place_of_slot, size_t *places) {
    int slots[RCAL_RADIO_END + RCAL_MOST_PATHS * RCAL_PATH_END];
    size_t candidates = 0, count = 0;
    for (int id = 0; id < RCAL_RADIO_END; id++)
        if (rcal_is_noise_slot((size_t)id))
            slots[candidates++] = id;
    for (size_t p = 0; p < rcal_group_paths(group).count; p++) {
        slots[candidates++] = group->blockage_slot[p];
        for (int id = RCAL_KAPPA; id < RCAL_PATH_END; id++)
            if (group->slot[p][id] >= 0 && (p == 0 || group->slot[p][id] != group->slot[0][id]))
                slots[candidates++] = group->slot[p][id];
    }
    for (size_t k = 0; k < candidates; k++)
        if (place_of_slot[slots[k]] >= 0)
            places[count++] = (size_t)place_of_slot[slots[k]];
    return count;
}

/* A step that moves a range by a hundred-thousandth of the noise. */
static double step_for(const rcal_surrogate *s, size_t slot, const rcal_group *group) {
    const rcal_parameter_id id = s->rows->slots[slot].id;
    const double share = 1e-5,
                 sd = id == RCAL_BLOCKAGE ? 1 : s->errors.noise.value[RCAL_SIGMA] * s->usual_stretch;
    const double age = group->last_time - s->rows->column[RCAL_COLUMN_TIME][group->begin];
    const double distance = s->rows->usual_distance + 1e-3;
    return share * sd *
           (id == RCAL_KAPPA                             ? 1 / distance
            : id == RCAL_HEIGHT                          ? distance
            : id == RCAL_CREEP || id == RCAL_CLOCK_DRIFT ? 1 / (fabs(age) + 1)
                                                         : 1);
}

typedef struct {
    size_t count, places[LOCAL];
    double value, gradient[LOCAL], hessian[LOCAL][LOCAL];
} group_expansion;

/* `probes` has one for each feature of the noise, and then the centre's. */
static void expand_group(const rcal_surrogate *s, size_t group, const double *centre,
                         const noise_probe *probes, const int *place_of_slot, group_expansion *e) {
    const size_t noises = s->features.noise_count;
    double point[s->rows->slot_count], by_slot[s->rows->slot_count];
    memcpy(point, centre, s->rows->slot_count * sizeof *point);
    memset(by_slot, 0, s->rows->slot_count * sizeof *by_slot);
    e->count = places_of(&s->rows->groups[group], place_of_slot, e->places);
    e->value = group_gradient(s, group, &probes[noises], point, e->places, e->count, by_slot, e->gradient);
    for (size_t a = 0; a < e->count; a++) {
        const size_t slot = s->slots[e->places[a]];
        const double step = a < noises ? probes[a].step : step_for(s, slot, &s->rows->groups[group]);
        point[slot] = is_squared(s, slot) ? sqrt(point[slot] * point[slot] + step) : point[slot] + step;
        group_gradient(s, group, &probes[a < noises ? a : noises], point, e->places, e->count, by_slot,
                       e->hessian[a]);
        for (size_t b = 0; b < e->count; b++)
            e->hessian[a][b] = (e->hessian[a][b] - e->gradient[b]) / step;
        point[slot] = centre[slot];
    }
}

/* Series are added in their order, so that threads change no digit. */
static bool expand(rcal_surrogate *s, const double *point, const int *place_of_slot, double *dense) {
    const size_t n = s->count;
    const rcal_features *f = &s->features;
    noise_probe *probes = malloc((f->noise_count + 1) * sizeof *probes);
    if (!probes)
        return false;
    for (size_t a = 0; a <= f->noise_count; a++) {
        double moved[RCAL_RADIO_END];
        memcpy(moved, s->noise, sizeof moved);
        if (a < f->noise_count)
            moved[f->noise[a]] += probes[a].step = rcal_features_step(f, moved, f->noise[a]);
        rcal_features_to_point(f, moved, probes[a].point);
        rcal_features_jacobian(f, moved, probes[a].jacobian);
    }
#pragma omp parallel for ordered schedule(static, 1) if (s->rows->count > 2000)
    for (size_t g = 0; g < s->rows->group_count; g++) {
        group_expansion e;
        expand_group(s, g, point, probes, place_of_slot, &e);
#pragma omp ordered
        {
            s->value += e.value;
            for (size_t a = 0; a < e.count; a++) {
                s->gradient[e.places[a]] += e.gradient[a];
                for (size_t b = 0; b < e.count; b++)
                    dense[e.places[a] * n + e.places[b]] += (e.hessian[a][b] + e.hessian[b][a]) / 2;
            }
        }
    }
    free(probes);
    return true;
}

/* A row that is a quarter full is kept whole, and needs no index. */
static size_t length_of(size_t n, const double *row) {
    size_t entries = 0;
    for (size_t b = 0; b < n; b++)
        entries += row[b] != 0;
    return 4 * entries > n ? n : entries;
}

static bool compress(rcal_surrogate *s, const double *dense) {
    const size_t n = s->count;
    for (size_t a = 0; a < n; a++)
        s->row_start[a + 1] = s->row_start[a] + length_of(n, dense + a * n);
    const size_t entries = s->row_start[n];
    s->column = malloc((entries + 1) * sizeof *s->column);
    s->hessian = calloc(entries + 1, sizeof *s->hessian);
    for (size_t a = 0, at = 0; s->column && s->hessian && a < n; a++)
        for (size_t b = 0; b < n; b++)
            if (dense[a * n + b] != 0 || s->row_start[a + 1] - s->row_start[a] == n) {
                s->column[at] = b;
                s->hessian[at++] = dense[a * n + b];
            }
    return s->column && s->hessian && isfinite(s->value + rcal_sum(entries, s->hessian));
}

/* Cells are a quarter of an sd wide near 0, and 8% of the innovation in the tails. Each becomes two rows, one
 * of its sds either side of its mean. */
static void fill_histogram(rcal_surrogate *s, const rcal_range_state *state) {
    double count[CELLS] = {0}, first[CELLS] = {0}, sum[CELLS] = {0}, squares[CELLS] = {0},
           values[RCAL_STRETCH];
    const double sd = s->errors.noise.value[RCAL_SIGMA];
    for (const rcal_group *group = s->rows->groups; group < s->rows->groups + s->rows->group_count; group++)
        for (size_t begin = group->begin; group->kind == s->errors.group->kind && begin < group->end;
             begin += RCAL_STRETCH) {
            const size_t n = group->end - begin < RCAL_STRETCH ? group->end - begin : RCAL_STRETCH;
            rcal_range_evaluate(state, begin, begin + n, &(rcal_range_pointwise){.innovation = values});
            for (size_t i = 0; i < n; i++) {
                const double size = fabs(values[i]) / sd,
                             steps = size < 3 ? 4 * size : 12 + 12 * log(size / 3);
                const size_t cell = (size_t)(CELLS / 2.0 + copysign(fmin(steps, CELLS / 2.0 - 1), values[i]));
                first[cell] = count[cell]++ ? first[cell] : values[i];
                sum[cell] += values[i] - first[cell];
                squares[cell] += (values[i] - first[cell]) * (values[i] - first[cell]);
            }
        }
    for (size_t cell = 0; cell < CELLS; cell++)
        for (int side = -1; side < fmin(2 * count[cell] - 1, 2); side += 2) {
            const double mean = sum[cell] / count[cell],
                         spread = sqrt(fmax(0, squares[cell] / count[cell] - mean * mean));
            s->innovation[s->bins] = s->usual_stretch * (first[cell] + mean + side * spread);
            s->weight[s->bins++] = count[cell] / fmin(count[cell], 2);
        }
}

static bool is_share(size_t slot) {
    return rcal_parameter_at(slot)->prior.kind == RCAL_PRIOR_BETA;
}

/* The histogram's log-likelihood and its gradient. A Kalman filter takes up all but `shift_gain` of a shift,
 * unless the mean delay makes up for it. */
static double histogram_at(const rcal_surrogate *s, const double *y, double *gradient) {
    rcal_noise noise = s->errors.noise;
    const double stretch = s->usual_stretch, sigma = noise.value[RCAL_SIGMA] * stretch;
    for (size_t v = RCAL_SIGMA + 1; v < SHIFT; v++)
        noise.value[v] = s->place[v] < 0 ? noise.value[v] : is_share(v) ? 1 / (1 + exp(-y[v])) : exp(y[v]);
    noise.value[RCAL_SIGMA] = sqrt(sigma * sigma + y[RCAL_SIGMA] - s->at[RCAL_SIGMA]);
    const double centre = rcal_innovation_centre(&noise), passed = 1 - s->shift_gain;
    const double shift = s->shift_gain * y[SHIFT] - passed * (centre - stretch * s->errors.centre);
    double moved[2 * CELLS], pull[2 * CELLS], by[RCAL_NOISE_PARAMETERS] = {0};
    for (size_t i = 0; i < s->bins; i++)
        moved[i] = s->innovation[i] - shift;
    const double value = rcal_noise_gradient(&noise, s->bins, moved, s->weight, pull, by),
                 by_shift = -rcal_sum(s->bins, pull);
    rcal_innovation_centre_pull_back(&noise, -passed * by_shift, by);
    gradient[RCAL_SIGMA] = by[RCAL_SIGMA] / (2 * noise.value[RCAL_SIGMA]);
    for (size_t v = RCAL_SIGMA + 1; v < SHIFT; v++)
        gradient[v] = s->place[v] < 0 ? 0 : by[v] * noise.value[v] * (is_share(v) ? 1 - noise.value[v] : 1);
    gradient[SHIFT] = by_shift * s->shift_gain;
    return value;
}

static void expand_histogram(rcal_surrogate *s) {
    const double sd = s->errors.noise.value[RCAL_SIGMA] * s->usual_stretch;
    s->own_value = histogram_at(s, s->at, s->own_gradient);
    for (size_t v = 0; v < SHAPE; v++) {
        double y[SHAPE], gradient[SHAPE];
        const double step = 1e-6 * (v == RCAL_SIGMA ? sd * sd : v == SHIFT ? sd : 1);
        memcpy(y, s->at, sizeof y);
        y[v] += step;
        histogram_at(s, y, gradient);
        for (size_t w = 0; w < SHAPE; w++)
            s->own_hessian[v][w] = (gradient[w] - s->own_gradient[w]) / step;
    }
    for (size_t v = 0; v < SHAPE; v++)
        for (size_t w = 0; w < v; w++)
            s->own_hessian[v][w] = s->own_hessian[w][v] = (s->own_hessian[v][w] + s->own_hessian[w][v]) / 2;
}

/* The shift is the part of a change of the mean that moving all offsets together would undo best. */
static void lay_histogram(rcal_surrogate *s, const rcal_range_state *state, const int *place_of_slot,
                          const double *dense) {
    for (size_t v = 0; v < SHAPE; v++) {
        s->place[v] = v == SHIFT || v == RCAL_NOISE_GROWTH
                          ? -1
                          : place_of_slot[v == RCAL_SIGMA ? s->features.sigma : v];
        s->at[v] = s->place[v] < 0 ? 0 : s->centre[s->place[v]];
    }
    fill_histogram(s, state);
    s->shift_gain = 1;
    expand_histogram(s);
    if (!rcal_is_distance(s->errors.group->kind))
        return;
    double together = 0;
    for (size_t a = 0; a < s->count; a++)
        for (size_t b = 0; s->rows->slots[s->slots[a]].id == RCAL_BETA && b < s->count; b++) {
            const rcal_parameter_id id = s->rows->slots[s->slots[b]].id;
            s->shift[b] += id >= RCAL_KAPPA && id < RCAL_PATH_END ? dense[a * s->count + b] : 0;
            together += id == RCAL_BETA ? dense[a * s->count + b] : 0;
        }
    const bool curved = together < 0 && s->own_hessian[SHIFT][SHIFT] < 0;
    for (size_t b = 0; b < s->count; b++)
        s->shift[b] = curved ? s->shift[b] / together : 0;
    if (curved && s->model.terms & RCAL_TERM_CORRELATED) {
        s->shift_gain = sqrt(together / s->own_hessian[SHIFT][SHIFT]);
        expand_histogram(s);
    }
}

static bool build(rcal_surrogate *s, const rcal_range_state *state, int *place_of_slot) {
    const rcal_observations *rows = s->rows;
    const double *point = state->point;
    rcal_features_from_point(&s->features, point, s->noise);
    for (size_t slot = 0; slot < rows->slot_count; slot++) {
        place_of_slot[slot] = rcal_slot_is_fitted(rows, s->model, slot) ? (int)s->count : -1;
        if (place_of_slot[slot] < 0)
            continue;
        s->has_heights |= rows->slots[slot].id == RCAL_HEIGHT;
        s->slots[s->count] = slot;
        s->centre[s->count++] =
            rcal_is_noise_slot(slot) ? s->noise[slot] : point[slot] * (is_squared(s, slot) ? point[slot] : 1);
    }
    rcal_error_model_at(rows, s->features.usual, s->model, point, &s->errors);
    s->usual_stretch = 1 + point[RCAL_NOISE_GROWTH] * rows->usual_distance;
    double *dense = calloc(s->count * s->count + 1, sizeof *dense);
    const bool built = dense && expand(s, state->point, place_of_slot, dense) && compress(s, dense);
    /* A Markov chain's rows are not alike, and a model that needs one has its shape well fixed. */
    if (built && !(s->model.terms & RCAL_TERM_BLOCKED))
        lay_histogram(s, state, place_of_slot, dense);
    free(dense);
    return built;
}

rcal_surrogate *rcal_surrogate_create(const rcal_range_state *state) {
    const size_t most = state->rows->slot_count;
    rcal_surrogate *s = calloc(1, sizeof *s);
    if (!s)
        return NULL;
    *s = (rcal_surrogate){state->rows, state->model, .slots = calloc(2 * most + 1, sizeof(size_t)),
                          .features = rcal_features_of(state->rows, state->model),
                          .centre = calloc(3 * most, sizeof(double))};
    int place_of_slot[most];
    if (s->slots && s->centre) {
        s->row_start = s->slots + most;
        s->gradient = s->centre + most;
        s->shift = s->gradient + most;
        if (build(s, state, place_of_slot))
            return s;
    }
    rcal_surrogate_free(s);
    return NULL;
}

void rcal_surrogate_free(rcal_surrogate *surrogate) {
    if (!surrogate)
        return;
    free(surrogate->slots);
    free(surrogate->centre);
    free(surrogate->column);
    free(surrogate->hessian);
    free(surrogate);
}

/* Adds the histogram less its own expansion. `change` holds each feature's; those of the noise's shape are
 * made to level off, so that the two expansions, which nearly cancel, cannot part company far out. Fills
 * `slope` with the derivatives of that, `direct` with the partials by the features, and `pull` with those by
 * the changes. */
static double add_histogram(const rcal_surrogate *s, double *change, double *slope, double *direct,
                            double *pull) {
    double y[SHAPE], step[SHAPE], total;
    for (size_t v = 0; v < SHAPE; v++) {
        step[v] = v == SHIFT        ? rcal_dot(s->count, s->shift, change)
                  : s->place[v] < 0 ? 0
                                    : change[s->place[v]];
        y[v] = s->at[v] + step[v];
        if (v == RCAL_SIGMA || s->place[v] < 0)
            continue;
        const double shrink = 1 / sqrt(1 + step[v] * step[v]);
        change[s->place[v]] = step[v] *= shrink;
        slope[v] = shrink * shrink * shrink;
    }
    total = histogram_at(s, y, direct) - s->own_value;
    for (size_t v = 0; v < SHAPE; v++) {
        const double bend = rcal_dot(SHAPE, s->own_hessian[v], step);
        total -= step[v] * (s->own_gradient[v] + bend / 2);
        pull[v] = -s->own_gradient[v] - bend;
    }
    return total;
}

double rcal_surrogate_log_likelihood(const rcal_surrogate *surrogate, const double *point, double *gradient) {
    const rcal_surrogate *s = surrogate;
    double change[s->count], noise[RCAL_RADIO_END], by_noise[RCAL_RADIO_END];
    double levelling[SHAPE] = {[RCAL_SIGMA] = 1}, direct[SHAPE] = {0}, pull[SHAPE] = {0};
    rcal_features_from_point(&s->features, point, noise);
    for (size_t k = 0; k < s->count; k++) {
        const size_t slot = s->slots[k];
        change[k] =
            (rcal_is_noise_slot(slot) ? noise[slot] : point[slot] * (is_squared(s, slot) ? point[slot] : 1)) -
            s->centre[k];
    }
    double total = s->value + (s->bins ? add_histogram(s, change, levelling, direct, pull) : 0);
    for (size_t k = 0; k < s->count; k++) {
        const size_t first = s->row_start[k], end = s->row_start[k + 1];
        const bool whole = end - first == s->count;
        double bend = whole ? rcal_dot(s->count, s->hessian + first, change) : 0;
        for (size_t at = first; !whole && at < end; at++)
            bend += s->hessian[at] * change[s->column[at]];
        total += change[k] * (s->gradient[k] + bend / 2);
        double partial = s->gradient[k] + bend + s->shift[k] * (direct[SHIFT] + pull[SHIFT]);
        const size_t slot = s->slots[k], v = slot == s->features.sigma ? RCAL_SIGMA : slot;
        if (s->bins && v < SHIFT && s->place[v] == (int)k)
            partial = (partial + pull[v]) * levelling[v] + direct[v];
        if (rcal_is_noise_slot(slot))
            by_noise[slot] = partial;
        else
            gradient[slot] += partial * (is_squared(s, slot) ? 2 * point[slot] : 1);
    }
    rcal_features_pull_back(&s->features, point, by_noise, gradient);
    return total;
}
