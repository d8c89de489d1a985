/* Gauss-Newton with Cauchy weights. The offsets are eliminated by centring each beacon's rows. */
#include "calib/screen/rough_fit_private.h"
#include "model/numeric/order.h"
#include "model/numeric/vector.h"

#include <lapacke.h>
#include <math.h>

enum { TERMS = RCAL_ROUGH_TERMS, MOST_STEPS = 25, MEDIAN_SAMPLES = 128 };

rcal_rough_fit rcal_rough_fit_start(void) {
    return (rcal_rough_fit){.prior_sd = {[RCAL_ROUGH_SCALE] = 0.3,
                                         [RCAL_ROUGH_LAG] = 1,
                                         [RCAL_ROUGH_AHEAD] = 0.3,
                                         [RCAL_ROUGH_ASIDE] = 0.3,
                                         [RCAL_ROUGH_RISE_SQUARED] = 10},
                            .step_time = INFINITY,
                            .step_beacon = -1};
}

/* The mean range without its offset, and its partials. */
RCAL_INLINE double predict(const rcal_rough_fit *fit, const rcal_sighting *at, double partial[TERMS]) {
    const double *v = fit->value;
    const double x = at->x - v[RCAL_ROUGH_MOVE_X], y = at->y - v[RCAL_ROUGH_MOVE_Y],
                 flat = x * x + y * y + 1e-12;
    const double rise_squared = at->rise * at->rise + v[RCAL_ROUGH_RISE_SQUARED];
    const double distance = sqrt(flat + (rise_squared > 0 ? rise_squared : 0)), inverse = 1 / distance;
    const double gain = (1 + v[RCAL_ROUGH_SCALE]) * inverse;
    partial[RCAL_ROUGH_SCALE] = distance;
    partial[RCAL_ROUGH_CURVE] = sqrt(distance);
    partial[RCAL_ROUGH_AHEAD] = (x * at->along_x + y * at->along_y) * inverse;
    partial[RCAL_ROUGH_ASIDE] = (y * at->along_x - x * at->along_y) * inverse;
    partial[RCAL_ROUGH_LAG] = (x * at->velocity_x + y * at->velocity_y) * inverse;
    partial[RCAL_ROUGH_RISE_SQUARED] = gain / 2;
    partial[RCAL_ROUGH_STEP] =
        at->time >= fit->step_time && (fit->step_beacon < 0 || fit->step_beacon == at->beacon);
    partial[RCAL_ROUGH_MOVE_X] = -gain * x;
    partial[RCAL_ROUGH_MOVE_Y] = -gain * y;
    return distance + v[RCAL_ROUGH_SCALE] * distance + v[RCAL_ROUGH_CURVE] * partial[RCAL_ROUGH_CURVE] +
           v[RCAL_ROUGH_LAG] * partial[RCAL_ROUGH_LAG] + v[RCAL_ROUGH_AHEAD] * partial[RCAL_ROUGH_AHEAD] +
           v[RCAL_ROUGH_ASIDE] * partial[RCAL_ROUGH_ASIDE] + v[RCAL_ROUGH_STEP] * partial[RCAL_ROUGH_STEP];
}

static size_t group_length(const rcal_sighting *group, const rcal_sighting *end) {
    size_t length = 1;
    while (group + length < end && group[length].beacon == group->beacon)
        length++;
    return length;
}

/* Sets each beacon's offset to its median, then the residuals and their robust sd. */
static void centre(rcal_rough_fit *fit, rcal_sighting *sightings, size_t count, double *scratch) {
    for (size_t first = 0, length; first < count; first += length) {
        rcal_sighting *group = sightings + first;
        length = group_length(group, sightings + count);
        for (size_t i = 0; i < length; i++) {
            double partial[TERMS];
            group[i].residual = group[i].range - predict(fit, &group[i], partial);
        }
        size_t used = 0;
        for (size_t i = 0; i < length; i += length / MEDIAN_SAMPLES + 1)
            scratch[used++] = group[i].residual;
        const double offset = rcal_median(scratch, used);
        for (size_t i = 0; i < length; i++) {
            group[i].offset = offset;
            group[i].residual -= offset;
        }
    }
    size_t used = 0;
    for (size_t i = 0; i < count; i += count / (2 * MEDIAN_SAMPLES) + 1)
        scratch[used++] = fabs(sightings[i].residual);
    fit->sd = fmax(1.4826 * rcal_median(scratch, used), 1e-3);
}

typedef struct {
    double matrix[TERMS][TERMS], right[TERMS];
} normal_equations;

RCAL_KERNEL static void add_group(const rcal_rough_fit *fit, const rcal_sighting *group, size_t length,
                                  normal_equations *equations) {
    normal_equations own = {0};
    double sum[TERMS] = {0}, total = 0, residuals = 0, origin[TERMS];
    predict(fit, group, origin);
    const double reach = 1 / (2.4 * 2.4 * fit->sd * fit->sd);
    for (const rcal_sighting *at = group; at < group + length; at++) {
        double partial[TERMS];
        predict(fit, at, partial);
        const double weight = 1 / (1 + reach * at->residual * at->residual);
        total += weight;
        residuals += weight * at->residual;
        for (int a = 0; a < TERMS; a++) {
            partial[a] -= origin[a];
            sum[a] += weight * partial[a];
            own.right[a] += weight * partial[a] * at->residual;
        }
        for (int a = 0; a < TERMS; a++)
#pragma omp simd
            for (int b = 0; b < TERMS; b++)
                own.matrix[a][b] += weight * partial[a] * partial[b];
    }
    const double precision = 1 / (fit->sd * fit->sd);
    for (int a = 0; a < TERMS; a++) {
        equations->right[a] += precision * (own.right[a] - sum[a] * residuals / total);
        for (int b = 0; b < TERMS; b++)
            equations->matrix[a][b] += precision * (own.matrix[a][b] - sum[a] * sum[b] / total);
    }
}

/* Returns the gain in chi squared that the step promises. */
static double take_step(rcal_rough_fit *fit, const double start[TERMS], normal_equations *equations) {
    for (int a = 0; a < TERMS; a++) {
        const double precision = 1 / fmax(fit->prior_sd[a] * fit->prior_sd[a], 1e-20);
        equations->matrix[a][a] += precision;
        equations->right[a] += precision * (start[a] - fit->value[a]);
    }
    double inverse[TERMS][TERMS] = {0}, gain = 0;
    for (int a = 0; a < TERMS; a++)
        inverse[a][a] = 1;
    if (LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', TERMS, TERMS, equations->matrix[0], TERMS, inverse[0],
                           TERMS) != 0)
        return 0;
    memcpy(fit->covariance, inverse, sizeof inverse);
    for (int a = 0; a < TERMS; a++) {
        double step = 0;
        for (int b = 0; b < TERMS; b++)
            step += inverse[a][b] * equations->right[b];
        fit->value[a] += step;
        gain += step * equations->right[a];
    }
    return gain;
}

/* A beacon cannot be nearer than level with the tag. */
static void keep_rise_real(rcal_rough_fit *fit, const rcal_sighting *sightings) {
    double *extra = &fit->value[RCAL_ROUGH_RISE_SQUARED];
    if (*extra < -sightings->rise * sightings->rise) {
        *extra = -sightings->rise * sightings->rise;
        fit->prior_sd[RCAL_ROUGH_RISE_SQUARED] = 0;
    }
}

void rcal_rough_fit_run(rcal_rough_fit *fit, rcal_sighting *sightings, size_t count, double *scratch) {
    double start[TERMS];
    memcpy(start, fit->value, sizeof start);
    for (int a = 0; a < TERMS; a++)
        for (int b = 0; b < TERMS; b++)
            fit->covariance[a][b] = a == b ? fit->prior_sd[a] * fit->prior_sd[a] : 0;
    centre(fit, sightings, count, scratch);
    double gain = INFINITY;
    for (int step = 0; step < MOST_STEPS && gain > 4 + 0.01 * (double)count; step++) {
        normal_equations equations = {0};
        for (size_t first = 0, length; first < count; first += length) {
            length = group_length(sightings + first, sightings + count);
            add_group(fit, sightings + first, length, &equations);
        }
        gain = take_step(fit, start, &equations);
        keep_rise_real(fit, sightings);
        if (fit->prior_sd[RCAL_ROUGH_RISE_SQUARED] == 0)
            start[RCAL_ROUGH_RISE_SQUARED] = fit->value[RCAL_ROUGH_RISE_SQUARED];
        centre(fit, sightings, count, scratch);
    }
}
