#include "calib/fit/mean.h"

enum { FULL_TERMS = RCAL_TERM_LEVER | RCAL_TERM_CURVE | RCAL_TERM_BEARING };

RCAL_INLINE void fill_path(const rcal_group *group, size_t path, const double *point, double *value) {
#pragma GCC unroll 32
    for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++)
        value[id] = group->base[path][id] + (group->slot[path][id] < 0 ? 0 : point[group->slot[path][id]]);
}

void rcal_group_values_at(const rcal_group *group, const double *point, rcal_group_values *values) {
    values->paths = rcal_group_paths(group);
    for (size_t p = 0; p < values->paths.count; p++)
        fill_path(group, p, point, values->value[p]);
}

/* One path of a stretch. The columns lie `stride` apart. */
typedef struct {
    const double *columns;
    size_t stride;
    double value[RCAL_PATH_END], sign, last_time;
    double share; /* of a row's TRUE that lies between this path's distance and its DISTANCE */
} stretch;

RCAL_INLINE stretch stretch_of(const rcal_observations *rows, const rcal_group *group, const double *point,
                               size_t path, size_t begin) {
    const rcal_paths paths = rcal_group_paths(group);
    const double sign = paths.sign[path];
    stretch s = {rows->column[0] + begin, (size_t)(rows->column[1] - rows->column[0]), .sign = sign,
                 group->last_time, paths.count > 1 ? sign / 2 : 0};
    fill_path(group, path, point, s.value);
    return s;
}

RCAL_INLINE double cell(const stretch *s, size_t column, size_t i) {
    return s->columns[column * s->stride + i];
}

RCAL_INLINE double plain_distance(const stretch *s, size_t i) {
    return cell(s, RCAL_COLUMN_DISTANCE, i) + s->share * cell(s, RCAL_COLUMN_TRUE, i);
}

/* The body moves on in a straight line from the lag that the rows were made at. */
RCAL_INLINE void predict(const stretch *s, unsigned terms, size_t i, rcal_prediction *prediction) {
    rcal_body body;
    body.age = cell(s, RCAL_COLUMN_TIME, i) - s->last_time;
    body.turn_rate = cell(s, RCAL_COLUMN_TURN_RATE, i);
    const double lag = rcal_path_lag(s->value, body.age), turn = lag * body.turn_rate;
#pragma GCC unroll 3
    for (size_t k = 0; k < 3; k++) {
        const double x = cell(s, RCAL_COLUMN_ROTATION + k, i), y = cell(s, RCAL_COLUMN_ROTATION + 3 + k, i);
        body.velocity[k] = cell(s, RCAL_COLUMN_VELOCITY + k, i);
        body.position[k] = cell(s, RCAL_COLUMN_POSITION + k, i) + lag * body.velocity[k];
        body.rotation[0][k] = x - turn * y;
        body.rotation[1][k] = y + turn * x;
        body.rotation[2][k] = cell(s, RCAL_COLUMN_ROTATION + 6 + k, i);
    }
    rcal_path_predict(s->value, terms, &body, prediction);
    /* That small turn is about the pose that was stored, so its slope is the stored arm's. */
    const double *lever = s->value + RCAL_LEVER_X, *g = prediction->by_position;
    const double along = prediction->by[RCAL_LEVER_X] * lever[0] + prediction->by[RCAL_LEVER_Y] * lever[1] +
                         prediction->by[RCAL_LEVER_Z] * lever[2] -
                         g[2] * (body.rotation[2][0] * lever[0] + body.rotation[2][1] * lever[1] +
                                 body.rotation[2][2] * lever[2]);
    const double mend = body.turn_rate * turn * (along - turn * prediction->by_heading) / (1 + turn * turn);
    prediction->by[RCAL_TIME_OFFSET] += mend;
    prediction->by[RCAL_CLOCK_DRIFT] += mend * body.age;
}

RCAL_INLINE void subtract_posed(stretch s, unsigned terms, size_t count, const double *from,
                                double *residual) {
#pragma GCC ivdep
    for (size_t i = 0; i < count; i++) {
        rcal_prediction prediction;
        predict(&s, terms, i, &prediction);
        residual[i] = from[i] - s.sign * prediction.range;
    }
}

RCAL_INLINE void subtract_plain(stretch s, unsigned terms, size_t count, const double *from,
                                double *residual) {
#pragma GCC ivdep
    for (size_t i = 0; i < count; i++) {
        double gain;
        residual[i] = from[i] - s.sign * rcal_path_range_at(s.value, terms, plain_distance(&s, i), &gain);
    }
}

RCAL_KERNEL static void residual_kernel(const rcal_observations *rows, const rcal_group *group,
                                        const double *point, unsigned terms, size_t begin, size_t count,
                                        double *residual) {
    for (size_t p = 0; p < rcal_group_paths(group).count; p++) {
        const double *from = p == 0 ? rows->column[RCAL_COLUMN_RANGE] + begin : residual;
        /* A stretch for each branch, so that each gathers only the values that it reads. */
        if (terms & RCAL_GEOMETRY_TERMS && terms & (RCAL_TERM_CURVE | RCAL_TERM_BEARING))
            subtract_posed(stretch_of(rows, group, point, p, begin), FULL_TERMS, count, from, residual);
        else if (terms & RCAL_GEOMETRY_TERMS)
            subtract_posed(stretch_of(rows, group, point, p, begin), RCAL_TERM_LEVER, count, from, residual);
        else if (terms & RCAL_TERM_CURVE)
            subtract_plain(stretch_of(rows, group, point, p, begin), RCAL_TERM_CURVE, count, from, residual);
        else
            subtract_plain(stretch_of(rows, group, point, p, begin), 0, count, from, residual);
    }
}

void rcal_mean_residuals(const rcal_observations *rows, const rcal_group *group, const double *point,
                         unsigned terms, size_t begin, size_t count, double *residual) {
    residual_kernel(rows, group, point, terms | rows->forced_terms, begin, count, residual);
}

/* `sums` is the partial by a parameter of the path, in lanes. */
RCAL_INLINE void add_partial(const stretch *s, const double *sums, int slot, double *gradient) {
    if (slot >= 0)
        gradient[slot] -= s->sign * (((sums[0] + sums[4]) + (sums[2] + sums[6])) +
                                     ((sums[1] + sums[5]) + (sums[3] + sums[7])));
}

RCAL_INLINE void pull_posed(const stretch *s, unsigned terms, size_t count, const double *restrict pull,
                            const int *slot, double *restrict gradient) {
    double sums[RCAL_PATH_END][RCAL_LANES] = {0};
    for (size_t first = 0; first < count; first += RCAL_LANES)
#pragma GCC ivdep
        for (size_t lane = 0; lane < RCAL_LANES; lane++) {
            rcal_prediction prediction;
            predict(s, terms, first + lane, &prediction);
#pragma GCC unroll 32
            for (size_t id = RCAL_KAPPA; id < RCAL_PATH_END; id++)
                sums[id][lane] += pull[first + lane] * prediction.by[id];
        }
    for (size_t id = RCAL_KAPPA; id < RCAL_PATH_END; id++)
        add_partial(s, sums[id], slot[id], gradient);
}

RCAL_INLINE void pull_plain(const stretch *s, bool curved, size_t count, const double *restrict pull,
                            const int *slot, double *restrict gradient) {
    double offset[RCAL_LANES] = {0}, kappa[RCAL_LANES] = {0}, curve[RCAL_LANES] = {0};
    for (size_t first = 0; first < count; first += RCAL_LANES)
#pragma omp simd
        for (size_t lane = 0; lane < RCAL_LANES; lane++) {
            const size_t i = first + lane;
            offset[lane] += pull[i];
            kappa[lane] += pull[i] * plain_distance(s, i);
            curve[lane] += curved ? pull[i] * rcal_log(1 + plain_distance(s, i)) : 0;
        }
    add_partial(s, offset, slot[RCAL_BETA], gradient);
    add_partial(s, offset, slot[RCAL_TAG_OFFSET], gradient);
    add_partial(s, kappa, slot[RCAL_KAPPA], gradient);
    add_partial(s, curve, curved ? slot[RCAL_CURVE] : -1, gradient);
}

RCAL_KERNEL static void pull_back_kernel(const rcal_observations *rows, const rcal_group *group,
                                         const double *point, unsigned terms, size_t begin, size_t count,
                                         const double *pull, double *gradient) {
    for (size_t p = 0; p < rcal_group_paths(group).count; p++) {
        const stretch s = stretch_of(rows, group, point, p, begin);
        if (terms & RCAL_GEOMETRY_TERMS && terms & (RCAL_TERM_CURVE | RCAL_TERM_BEARING))
            pull_posed(&s, FULL_TERMS, count, pull, group->slot[p], gradient);
        else if (terms & RCAL_GEOMETRY_TERMS)
            pull_posed(&s, RCAL_TERM_LEVER, count, pull, group->slot[p], gradient);
        else if (terms & RCAL_TERM_CURVE)
            pull_plain(&s, true, count, pull, group->slot[p], gradient);
        else
            pull_plain(&s, false, count, pull, group->slot[p], gradient);
    }
}

void rcal_mean_pull_back(const rcal_observations *rows, const rcal_group *group, const double *point,
                         unsigned terms, size_t begin, size_t count, double *by_residual, double *gradient) {
    memset(by_residual + count, 0, RCAL_LANES * sizeof *by_residual);
    pull_back_kernel(rows, group, point, terms | rows->forced_terms, begin, count, by_residual, gradient);
}
