#include "calib/fit/guess.h"

#include "model/numeric/order.h"
#include "model/numeric/vector.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLE_ROWS = 8192, LINE_PASSES = 3 };

typedef struct {
    rcal_observations rows; /* a sample */
    rcal_range_state state;
    double *point, *residual, *scratch;
    double scale;
} guess;

static void update_residuals(guess *g) {
    const size_t count = g->rows.count;
    rcal_range_evaluate(&g->state, 0, count, &(rcal_range_pointwise){.residual = g->residual});
    memcpy(g->scratch, g->residual, count * sizeof *g->scratch);
    g->scale = rcal_robust_sd(g->scratch, count, NULL);
    /* Coarsely rounded ranges can make most residuals equal. */
    const double mean_size = rcal_sum(count, g->scratch) / (double)count;
    g->scale = fmax(g->scale > 1e-3 * mean_size ? g->scale : mean_size, 1e-9);
}

static void centre_offsets(guess *g) {
    rcal_range_evaluate(&g->state, 0, g->rows.count, &(rcal_range_pointwise){.residual = g->scratch});
    for (size_t k = 0; k < g->rows.group_count; k++) {
        const rcal_group *group = &g->rows.groups[k];
        g->point[RCAL_SLOT_OFFSETS + k] += rcal_median(g->scratch + group->begin, group->end - group->begin);
    }
}

/* One step of least squares with Cauchy weights. The prior's width keeps it finite when nothing moves. */
static void tilt_line(guess *g) {
    const double *distance = g->rows.column[RCAL_COLUMN_DISTANCE];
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
    g->point[RCAL_SLOT_KAPPA] += cross / spread;
}

typedef struct {
    double share, excess; /* of the residuals beyond a limit, and their mean distance beyond it */
} tail;

static tail tail_beyond(const guess *g, double sds, bool two_sided) {
    double count = 1, excess = g->scale; /* one pseudo-observation keeps both positive */
    for (size_t i = 0; i < g->rows.count; i++) {
        const double beyond = (two_sided ? fabs(g->residual[i]) : g->residual[i]) - sds * g->scale;
        count += beyond > 0;
        excess += fmax(beyond, 0);
    }
    return (tail){count / (double)(g->rows.count + 2), excess / count};
}

static void guess_noise(const guess *g, double *value) {
    const rcal_range_model model = g->state.model;
    const tail late = tail_beyond(g, 3, false), gross = tail_beyond(g, 6, true);
    const bool robust = model.family == RCAL_FAMILY_STUDENT || model.terms & RCAL_TERM_OUTLIERS;
    const double rms = sqrt(rcal_dot(g->rows.count, g->residual, g->residual) / (double)g->rows.count);
    const double mean_distance =
        rcal_sum(g->rows.count, g->rows.column[RCAL_COLUMN_DISTANCE]) / (double)g->rows.count;
    value[RCAL_SIGMA] = robust || model.family == RCAL_FAMILY_NLOS ? g->scale : fmax(rms, g->scale);
    value[RCAL_PI_NLOS] = fmin(0.5, 4 * late.share);
    value[RCAL_TAU] = fmax(late.excess, 0.5 * g->scale);
    value[RCAL_NU] = 5;
    value[RCAL_PI_OUTLIER] = fmin(0.3, gross.share);
    value[RCAL_OUTLIER_SCALE] = 6 * g->scale + gross.excess;
    value[RCAL_NOISE_GROWTH] = 0.2 / fmax(mean_distance, 1);
}

static void fill_point(guess *g, const rcal_range_state *start) {
    const rcal_range_model model = g->state.model;
    const size_t slots = rcal_slot_count(&g->rows);
    memset(g->point, 0, slots * sizeof *g->point);
    if (start)
        memcpy(g->point, start->point, slots * sizeof *g->point);
    for (size_t slot = 0; slot < RCAL_SLOT_OFFSETS; slot++)
        if (!rcal_range_model_uses(model, slot))
            g->point[slot] = 0;
    for (size_t j = 0; j < g->rows.beacon_count; j++) {
        double *height = &g->point[rcal_height_slot(&g->rows, j)];
        if (!(model.terms & RCAL_TERM_HEIGHTS && isnan(g->rows.beacons[j].z)))
            *height = 0;
        else if (*height == 0)
            *height = 0.5;
    }
    const bool new_line = !start || (start->model.terms ^ model.terms) & RCAL_TERM_SCALE;
    for (int pass = 0; new_line && pass <= LINE_PASSES; pass++) {
        centre_offsets(g);
        if (!(model.terms & RCAL_TERM_SCALE) || pass == LINE_PASSES)
            break;
        update_residuals(g);
        tilt_line(g);
    }
    update_residuals(g);
    double noise[RCAL_NOISE_PARAMETERS];
    guess_noise(g, noise);
    const bool new_noise = new_line || start->model.family != model.family ||
                           (start->model.terms ^ model.terms) & RCAL_TERM_OUTLIERS;
    for (size_t slot = RCAL_SLOT_NOISE; slot < RCAL_SLOT_OFFSETS; slot++)
        if (rcal_range_model_uses(model, slot) && (new_noise || g->point[slot] == 0))
            g->point[slot] = noise[slot - RCAL_SLOT_NOISE];
}

rcal_status rcal_range_guess(const rcal_observations *rows, rcal_range_model model,
                             const rcal_range_state *start, double *point, double *noise_scale,
                             rcal_error *error) {
    guess g = {.point = point};
    const rcal_status status =
        rcal_observations_thin(rows, SAMPLE_ROWS + 32 * rows->group_count, &g.rows, error);
    if (status != RCAL_OK)
        return status;
    g.state = (rcal_range_state){&g.rows, model, point};
    double *memory = malloc(2 * g.rows.count * sizeof *memory);
    const bool allocated = memory != NULL;
    if (allocated) {
        g.residual = memory;
        g.scratch = memory + g.rows.count;
        fill_point(&g, start);
        *noise_scale = g.scale;
    }
    free(memory);
    rcal_observations_free(&g.rows);
    return allocated ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
}
