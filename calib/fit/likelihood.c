#include "calib/fit/likelihood.h"

#include "model/numeric/vector.h"
#include "model/sensor/range_mean.h"

#include <math.h>

enum { BATCH = 256 };

/* Some rows of one group, at the state's point. */
typedef struct {
    size_t group, begin, count;
    const double *distance;
    double residual[BATCH], slope[BATCH];
    double x[BATCH], y[BATCH], z[BATCH], moved_distance[BATCH]; /* with geometry terms alone */
} batch;

RCAL_INLINE const double *column_of(const rcal_range_state *state, const batch *b, rcal_column column) {
    return state->rows->column[column] + b->begin;
}

RCAL_INLINE size_t height_slot(const rcal_range_state *state, const batch *b) {
    return rcal_height_slot(state->rows, state->rows->groups[b->group].beacon);
}

/* Linear in the lag about the one that the rows were made at. */
RCAL_INLINE void move_tag(const rcal_range_state *state, batch *restrict b) {
    const double *point = state->point;
    const double lag = point[RCAL_SLOT_TIME_OFFSET] - state->rows->source.lag,
                 rise = point[RCAL_SLOT_TAG_RISE];
    const double forward = point[RCAL_SLOT_LEVER_X], left = point[RCAL_SLOT_LEVER_Y];
    const double height = point[height_slot(state, b)], least = height * height + 1e-24;
    const double *dx = column_of(state, b, RCAL_COLUMN_DX), *dy = column_of(state, b, RCAL_COLUMN_DY);
    const double *dz = column_of(state, b, RCAL_COLUMN_DZ), *vx = column_of(state, b, RCAL_COLUMN_VX);
    const double *vy = column_of(state, b, RCAL_COLUMN_VY), *vz = column_of(state, b, RCAL_COLUMN_VZ);
    const double *c = column_of(state, b, RCAL_COLUMN_COS), *s = column_of(state, b, RCAL_COLUMN_SIN);
    const size_t n = b->count;
#pragma omp simd
    for (size_t i = 0; i < n; i++) {
        const double x = dx[i] + lag * vx[i] + forward * c[i] - left * s[i];
        const double y = dy[i] + lag * vy[i] + forward * s[i] + left * c[i];
        const double z = dz[i] + lag * vz[i] + rise;
        b->x[i] = x;
        b->y[i] = y;
        b->z[i] = z;
        b->moved_distance[i] = sqrt(x * x + y * y + z * z + least);
    }
    b->distance = b->moved_distance;
}

/* Takes the next batch of a group's rows from `begin`. */
RCAL_INLINE void predict(const rcal_range_state *state, size_t group, size_t begin, size_t end,
                         bool with_slope, batch *restrict b) {
    const size_t n = end - begin < BATCH ? end - begin : BATCH;
    b->group = group;
    b->begin = begin;
    b->count = n;
    b->distance = column_of(state, b, RCAL_COLUMN_DISTANCE);
    if (state->model.terms & RCAL_GEOMETRY_TERMS)
        move_tag(state, b);
    const rcal_range_mean mean = {.kappa = state->point[RCAL_SLOT_KAPPA],
                                  .curve = state->point[RCAL_SLOT_CURVE]};
    rcal_range_mean_at(&mean, state->point[RCAL_SLOT_OFFSETS + group], n, b->distance, b->residual,
                       with_slope ? b->slope : NULL);
    const double *range = column_of(state, b, RCAL_COLUMN_RANGE);
    for (size_t i = 0; i < n; i++)
        b->residual[i] = range[i] - b->residual[i];
}

/* `pull` is the partial by each row's distance. It and the batch's offsets from the beacon are overwritten.
 */
RCAL_INLINE void add_geometry_partials(const rcal_range_state *state, batch *restrict b,
                                       double *restrict pull, double *gradient) {
    const size_t n = b->count;
    for (size_t i = 0; i < n; i++) {
        pull[i] /= b->moved_distance[i];
        b->x[i] *= pull[i];
        b->y[i] *= pull[i];
        b->z[i] *= pull[i];
    }
    const unsigned terms = state->model.terms;
    if (terms & RCAL_TERM_LAG)
        gradient[RCAL_SLOT_TIME_OFFSET] += rcal_dot(n, b->x, column_of(state, b, RCAL_COLUMN_VX)) +
                                           rcal_dot(n, b->y, column_of(state, b, RCAL_COLUMN_VY)) +
                                           rcal_dot(n, b->z, column_of(state, b, RCAL_COLUMN_VZ));
    if (terms & RCAL_TERM_LEVER) {
        const double *c = column_of(state, b, RCAL_COLUMN_COS), *s = column_of(state, b, RCAL_COLUMN_SIN);
        gradient[RCAL_SLOT_LEVER_X] += rcal_dot(n, b->x, c) + rcal_dot(n, b->y, s);
        gradient[RCAL_SLOT_LEVER_Y] += rcal_dot(n, b->y, c) - rcal_dot(n, b->x, s);
    }
    if (terms & RCAL_TERM_RISE)
        gradient[RCAL_SLOT_TAG_RISE] += rcal_sum(n, b->z);
    if (terms & RCAL_TERM_HEIGHTS)
        gradient[height_slot(state, b)] += state->point[height_slot(state, b)] * rcal_sum(n, pull);
}

RCAL_KERNEL static double likelihood_kernel(const rcal_range_state *state, size_t group, size_t begin,
                                            size_t end, double *gradient) {
    const rcal_noise noise = rcal_point_noise(state->model, state->point);
    const bool moves = state->model.terms & RCAL_GEOMETRY_TERMS, grows = noise.value[RCAL_NOISE_GROWTH] != 0;
    double total = 0;
    for (; begin < end; begin += BATCH) {
        batch b;
        double d_residual[BATCH], spare[BATCH];
        predict(state, group, begin, end, moves, &b);
        const size_t n = b.count;
        total +=
            rcal_noise_gradient(&noise, n, b.residual, b.distance, column_of(state, &b, RCAL_COLUMN_WEIGHT),
                                d_residual, spare, gradient + RCAL_SLOT_NOISE);
        gradient[RCAL_SLOT_OFFSETS + group] -= rcal_sum(n, d_residual);
        gradient[RCAL_SLOT_KAPPA] -= rcal_dot(n, d_residual, b.distance);
        if (moves) {
            for (size_t i = 0; i < n; i++)
                spare[i] = (grows ? spare[i] : 0) - d_residual[i] * b.slope[i];
            add_geometry_partials(state, &b, spare, gradient);
        }
        if (state->model.terms & RCAL_TERM_CURVE) {
            static const rcal_range_mean curve_alone = {.kappa = -1, .curve = 1};
            rcal_range_mean_at(&curve_alone, 0, n, b.distance, spare, NULL);
            gradient[RCAL_SLOT_CURVE] -= rcal_dot(n, d_residual, spare);
        }
    }
    return total;
}

double rcal_range_log_likelihood(const rcal_range_state *state, size_t group, size_t begin, size_t end,
                                 double *gradient) {
    return likelihood_kernel(state, group, begin, end, gradient);
}

double rcal_range_total_log_likelihood(const rcal_range_state *state, double *gradient) {
    const rcal_group *groups = state->rows->groups;
    double total = 0;
    for (size_t g = 0; g < state->rows->group_count; g++)
        total += likelihood_kernel(state, g, groups[g].begin, groups[g].end, gradient);
    return total;
}

RCAL_KERNEL static void pointwise_kernel(const rcal_range_state *state, size_t begin, size_t end,
                                         const rcal_range_pointwise *out) {
    const rcal_noise noise = rcal_point_noise(state->model, state->point);
    const rcal_group *groups = state->rows->groups;
    size_t group = rcal_observations_group_of(state->rows, begin);
    for (size_t done = 0; begin + done < end;) {
        batch b;
        group += begin + done == groups[group].end;
        predict(state, group, begin + done, end < groups[group].end ? end : groups[group].end, false, &b);
        if (out->distance)
            memcpy(out->distance + done, b.distance, b.count * sizeof *b.distance);
        if (out->residual)
            memcpy(out->residual + done, b.residual, b.count * sizeof *b.residual);
        if (out->log_density)
            rcal_noise_log_density(&noise, b.count, b.residual, b.distance, out->log_density + done);
        if (out->cdf)
            rcal_noise_cdf(&noise, b.count, b.residual, b.distance, out->cdf + done);
        done += b.count;
    }
}

void rcal_range_evaluate(const rcal_range_state *state, size_t begin, size_t end,
                         const rcal_range_pointwise *out) {
    pointwise_kernel(state, begin, end, out);
}

void rcal_range_replicate(const rcal_range_state *state, rcal_random *random, double *range) {
    const rcal_noise noise = rcal_point_noise(state->model, state->point);
    const size_t count = state->rows->count;
    for (size_t begin = 0; begin < count; begin += BATCH) {
        double distance[BATCH] = {0}, residual[BATCH] = {0};
        const size_t n = count - begin < BATCH ? count - begin : BATCH;
        pointwise_kernel(state, begin, begin + n, &(rcal_range_pointwise){distance, residual, NULL, NULL});
        for (size_t i = 0; i < n; i++)
            range[begin + i] = state->rows->column[RCAL_COLUMN_RANGE][begin + i] - residual[i] +
                               rcal_noise_draw(&noise, distance[i], random);
    }
}
