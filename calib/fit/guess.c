#include "calib/fit/guess.h"

#include "model/numeric/order.h"

#include <stdlib.h>

enum { SAMPLE_ROWS = 1024, NEIGHBOURS = 16, LINE_PASSES = 3, PAIR_PASSES = 12 };

typedef struct {
    rcal_observations rows; /* a sample */
    rcal_range_state state;
    double *point, *residual, *scratch;
    double scale;
} guess;

/* Overwrites the values. Coarsely rounded ranges can make most of them equal. */
static double robust_scale(double *values, size_t count) {
    const double sd = rcal_robust_sd(values, count, NULL),
                 mean_size = rcal_sum(count, values) / (double)count;
    return fmax(sd > 1e-3 * mean_size ? sd : mean_size, 1e-9);
}

static void update_residuals(guess *g) {
    const size_t count = g->rows.count;
    rcal_range_evaluate(&g->state, 0, count, &(rcal_range_pointwise){.residual = g->residual});
    memcpy(g->scratch, g->residual, count * sizeof *g->scratch);
    g->scale = robust_scale(g->scratch, count);
}

/* A series with two offsets, a difference's or two radios', shares its median error between them. Returns
 * whether there is one, in which case it takes several passes. */
static bool centre_offsets(guess *g) {
    bool paired = false;
    for (const rcal_group *group = g->rows.groups; group < g->rows.groups + g->rows.group_count; group++) {
        rcal_range_evaluate(&g->state, group->begin, group->end,
                            &(rcal_range_pointwise){.residual = g->scratch});
        const double median = rcal_median(g->scratch, group->end - group->begin);
        const bool difference = !rcal_is_distance(group->kind);
        const int other = difference ? group->slot[1][RCAL_BETA] : group->slot[0][RCAL_TAG_OFFSET];
        g->point[group->slot[0][RCAL_BETA]] += other < 0 ? median : median / 2;
        if (other >= 0)
            g->point[other] += difference ? -median / 2 : median / 2;
        paired |= other >= 0;
    }
    return paired;
}

/* One step of least squares with Cauchy weights. The prior's width keeps it finite when nothing moves. */
static void tilt_line(guess *g) {
    const double *distance = g->rows.column[RCAL_COLUMN_TRUE];
    double cross = 0, spread = 100 * g->scale * g->scale;
    for (const rcal_group *group = g->rows.groups; group < g->rows.groups + g->rows.group_count; group++) {
        const size_t size = group->end - group->begin;
        const double centre = rcal_sum(size, distance + group->begin) / (double)size;
        for (size_t i = group->begin; i < group->end; i++) {
            const double z = g->residual[i] / g->scale, weight = 1 / (1 + z * z / 9),
                         x = distance[i] - centre;
            cross += weight * x * g->residual[i];
            spread += weight * x * x;
        }
    }
    g->point[RCAL_KAPPA] += cross / spread;
}

static void guess_line(guess *g) {
    for (int pass = 0;; pass++) {
        for (int again = 0; centre_offsets(g) && again < PAIR_PASSES / LINE_PASSES;)
            again++;
        if (!(g->state.model.terms & RCAL_TERM_SCALE) || pass == LINE_PASSES)
            return;
        update_residuals(g);
        tilt_line(g);
    }
}

typedef struct {
    double share, excess; /* of the residuals beyond a limit, and their mean distance beyond it */
} tail;

static tail tail_beyond(const guess *g, double limit, bool two_sided) {
    double count = 1, excess = limit / 3; /* one pseudo-observation keeps both positive */
    for (size_t i = 0; i < g->rows.count; i++) {
        const double beyond = (two_sided ? fabs(g->residual[i]) : g->residual[i]) - limit;
        count += beyond > 0;
        excess += fmax(beyond, 0);
    }
    return (tail){count / (double)(g->rows.count + 2), excess / count};
}

/* The sd of what differs between neighbours, which a correlated part or a wall hardly does. */
static double white_scale(const guess *g) {
    for (size_t i = 1; i < g->rows.count; i++)
        g->scratch[i - 1] = (g->residual[i] - g->residual[i - 1]) / sqrt(2);
    return g->rows.count > 1 ? fmin(robust_scale(g->scratch, g->rows.count - 1), g->scale) : g->scale;
}

/* Fills the table's rows of the noise, and returns the sd of an innovation. */
static double guess_noise(const guess *g, double *value) {
    const rcal_range_model model = g->state.model;
    const double white = model.terms & RCAL_MEMORY_TERMS ? white_scale(g) : g->scale, steps = 10;
    const tail late = tail_beyond(g, 3 * white,
                                  model.terms & RCAL_TERM_BLOCKED &&
                                      rcal_distance_count(g->rows.kind_count) == 0),
               gross = tail_beyond(g, 6 * g->scale, true);
    const bool robust =
        model.family != RCAL_FAMILY_NORMAL || model.terms & (RCAL_TERM_OUTLIERS | RCAL_MEMORY_TERMS);
    const double rms = sqrt(rcal_dot(g->rows.count, g->residual, g->residual) / (double)g->rows.count);
    const double paths = rcal_distance_count(g->rows.kind_count) > 0 ? 1 : sqrt(2);
    value[RCAL_DIFFERENCE_SIGMA] = robust ? white : fmax(rms, white);
    value[RCAL_SIGMA] = value[RCAL_DIFFERENCE_SIGMA] / paths;
    value[RCAL_PI_NLOS] = fmin(0.5, 4 * late.share);
    value[RCAL_TAU] = fmax(late.excess, 0.5 * white);
    value[RCAL_BLOCKAGE_DELAY] = 0.3 * value[RCAL_TAU];
    value[RCAL_NU] = 5;
    value[RCAL_PI_OUTLIER] = fmin(0.3, gross.share);
    value[RCAL_OUTLIER_SCALE] = 6 * g->scale + gross.excess;
    value[RCAL_NOISE_GROWTH] = 0.2 / fmax(g->rows.usual_distance, 1);
    value[RCAL_CORRELATED_SIGMA] =
        sqrt(fmax(g->scale * g->scale - white * white, 0.1 * white * white)) / paths;
    value[RCAL_CORRELATION_LENGTH] = value[RCAL_BLOCKAGE_LENGTH] = fmax(steps * g->rows.usual_travel, 0.1);
    value[RCAL_CORRELATION_TIME] = fmax(steps * g->rows.usual_period, 0.1);
    return white;
}

/* Under a wall, the clear ranges are the shortest, so each offset drops to its lower quantile's level. */
static void lower_offsets(guess *g) {
    const double white = white_scale(g);
    for (const rcal_group *group = g->rows.groups; group < g->rows.groups + g->rows.group_count; group++) {
        rcal_range_evaluate(&g->state, group->begin, group->end,
                            &(rcal_range_pointwise){.residual = g->scratch});
        if (rcal_is_distance(group->kind))
            g->point[group->slot[0][RCAL_BETA]] +=
                fmin(0, rcal_quantile(g->scratch, group->end - group->begin, 0.1) + 1.28 * white);
    }
    update_residuals(g);
}

static double fill_point(guess *g, const rcal_range_state *start) {
    const rcal_range_model model = g->state.model;
    const unsigned changed = start ? start->model.terms ^ model.terms : RCAL_ALL_TERMS;
    bool kept[RCAL_RADIO_END] = {0};
    for (size_t slot = 0; slot < g->rows.slot_count; slot++) {
        const bool fitted = rcal_slot_is_fitted(&g->rows, model, slot);
        const bool keeps = fitted && start && rcal_slot_is_fitted(start->rows, start->model, slot);
        g->point[slot] =
            keeps ? start->point[slot] + start->rows->slots[slot].origin - g->rows.slots[slot].origin
                  : g->rows.rest[slot];
        if (fitted && !keeps && g->rows.slots[slot].id == RCAL_HEIGHT)
            g->point[slot] = fmax(fabs(g->point[slot]) + (start ? start->point[RCAL_HEIGHT] : 0), 0.5);
        if (slot < RCAL_RADIO_END)
            kept[slot] = keeps || !fitted;
    }
    /* A lasting error can take up a wall, at a line that suits neither side of it. */
    const bool new_wall = model.terms & RCAL_TERM_BLOCKED &&
                          changed & (RCAL_TERM_BLOCKED | (RCAL_TERM_CORRELATED & ~model.terms));
    if (changed & RCAL_TERM_SCALE || (new_wall && changed & RCAL_TERM_CORRELATED))
        guess_line(g);
    update_residuals(g);
    if (new_wall)
        lower_offsets(g);
    double noise[RCAL_RADIO_END] = {0};
    const double scale = guess_noise(g, noise);
    const bool new_noise = changed & (RCAL_TERM_SCALE | RCAL_TERM_OUTLIERS | RCAL_TERM_GROWTH |
                                      RCAL_TERM_CORRELATED | RCAL_TERM_BLOCKED) ||
                           start->model.family != model.family;
    for (size_t slot = 0; slot < RCAL_RADIO_END; slot++) {
        const bool stale = ((new_noise && slot < RCAL_NOISE_PARAMETERS) ||
                            (new_wall && slot > RCAL_BLOCKAGE && slot <= RCAL_BLOCKAGE_DELAY) ||
                            (changed & RCAL_TERM_TIMED && slot == RCAL_CORRELATED_SIGMA)) &&
                           rcal_slot_is_fitted(&g->rows, model, slot);
        if (noise[slot] != 0 && (!kept[slot] || stale))
            g->point[slot] = noise[slot];
    }
    return scale;
}

rcal_status rcal_range_guess(const rcal_observations *rows, rcal_range_model model,
                             const rcal_range_state *start, double *point, double *noise_scale,
                             rcal_error *error) {
    guess g = {.point = point};
    const rcal_status status =
        rcal_observations_thin(rows, SAMPLE_ROWS + 32 * rows->group_count, NEIGHBOURS, &g.rows, error);
    if (status != RCAL_OK)
        return status;
    g.state = (rcal_range_state){&g.rows, model, point};
    double *memory = malloc(2 * g.rows.count * sizeof *memory);
    const bool allocated = memory != NULL;
    if (allocated) {
        g.residual = memory;
        g.scratch = memory + g.rows.count;
        *noise_scale = fill_point(&g, start);
    }
    free(memory);
    rcal_observations_free(&g.rows);
    return allocated ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
}
