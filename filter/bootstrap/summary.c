/* What the particles say. The estimate is their weighted mean, which assumes nothing of the belief. */
#include "filter/bootstrap/cloud.h"

#include <math.h>

enum { BLOCK = RCAL_CLOUD_BLOCK };

/* Weighted sums of offsets from a centre near the mean, which keeps single precision enough. */
typedef struct {
    float centre[RCAL_STATES];
    float lead;  /* turns a bias into heading */
    float turns; /* 1 / (2 pi) when the third state is an angle, else 0 */
    double first[RCAL_STATES], second[RCAL_STATES][RCAL_STATES];
} sums;

/* Two passes keep the running sums in registers. */
RCAL_KERNEL static void add_block(sums *total, size_t count, const float *weight, const float *x,
                                  const float *y, const float *us, const float *vs) {
    const float x0 = total->centre[0], y0 = total->centre[1], u0 = total->centre[2], v0 = total->centre[3];
    const float lead = total->lead, turns = total->turns;
    _Alignas(64) float du[BLOCK];
    float u = 0, v = 0, uu = 0, uv = 0, vv = 0;
#pragma omp simd reduction(+ : u, v, uu, uv, vv)
    for (size_t i = 0; i < count; i++) {
        const float raw = us[i] + lead * vs[i] - u0, dv = vs[i] - v0;
        du[i] = raw - ((raw * turns + RCAL_FLOAT_ROUNDER) - RCAL_FLOAT_ROUNDER) * (float)(2 * RCAL_PI);
        const float wu = weight[i] * du[i], wv = weight[i] * dv;
        u += wu, v += wv, uu += wu * du[i], uv += wu * dv, vv += wv * dv;
    }
    float sx = 0, sy = 0, xx = 0, xy = 0, yy = 0, xu = 0, xv = 0, yu = 0, yv = 0;
#pragma omp simd reduction(+ : sx, sy, xx, xy, yy, xu, xv, yu, yv)
    for (size_t i = 0; i < count; i++) {
        const float dx = x[i] - x0, dy = y[i] - y0, dv = vs[i] - v0, wx = weight[i] * dx, wy = weight[i] * dy;
        sx += wx, sy += wy, xx += wx * dx, xy += wx * dy, yy += wy * dy;
        xu += wx * du[i], xv += wx * dv, yu += wy * du[i], yv += wy * dv;
    }
    const float first[RCAL_STATES] = {sx, sy, u, v};
    const float second[RCAL_STATES][RCAL_STATES] = {{xx}, {xy, yy}, {xu, yu, uu}, {xv, yv, uv, vv}};
    for (int i = 0; i < RCAL_STATES; i++) {
        total->first[i] += first[i];
        for (int j = 0; j <= i; j++)
            total->second[i][j] += second[i][j];
    }
}

static size_t heavy_particle(const rcal_cloud *cloud) {
    const float *weights = rcal_cloud_column(cloud, RCAL_CLOUD_WEIGHT);
    size_t best = 0;
    for (size_t i = 1; i < cloud->count && weights[best] < 0.5F; i++)
        best = weights[i] > weights[best] ? i : best;
    return best;
}

static double circular_mean(const rcal_cloud *cloud) {
    const float *weights = rcal_cloud_column(cloud, RCAL_CLOUD_WEIGHT);
    const float *cosines = rcal_cloud_column(cloud, RCAL_CLOUD_COS),
                *sines = rcal_cloud_column(cloud, RCAL_CLOUD_SIN);
    double cosine = 0, sine = 0;
#pragma omp simd reduction(+ : cosine, sine)
    for (size_t i = 0; i < cloud->count; i++) {
        cosine += weights[i] * cosines[i];
        sine += weights[i] * sines[i];
    }
    return atan2(sine, cosine);
}

static void gather(const rcal_cloud *cloud, const rcal_motion *motion, const float centre[RCAL_STATES],
                   rcal_moments *moments) {
    const bool turning = rcal_cloud_turns(cloud);
    sums total = {.centre = {centre[0], centre[1], centre[2], centre[3]},
                  .lead = turning ? (float)motion->duration : 0,
                  .turns = turning ? (float)(0.5 / RCAL_PI) : 0};
    for (size_t first = 0; first < cloud->count; first += BLOCK) {
        _Alignas(64) float x[BLOCK], y[BLOCK];
        rcal_cloud_locate(cloud, motion, first, x, y);
        add_block(&total, rcal_cloud_block_size(cloud, first),
                  rcal_cloud_column(cloud, RCAL_CLOUD_WEIGHT) + first, x, y,
                  rcal_cloud_column(cloud, RCAL_CLOUD_U) + first,
                  rcal_cloud_column(cloud, RCAL_CLOUD_V) + first);
    }
    for (int i = 0; i < RCAL_STATES; i++) {
        total.first[i] /= cloud->total_weight;
        moments->state[i] = centre[i] + total.first[i];
        for (int j = 0; j <= i; j++)
            moments->covariance[i][j] = moments->covariance[j][i] =
                total.second[i][j] / cloud->total_weight - total.first[i] * total.first[j];
        moments->covariance[i][i] = fmax(0, moments->covariance[i][i]);
    }
}

RCAL_KERNEL static float weight_within(size_t count, const float *weight, const float *x, const float *y,
                                       float x0, float y0, float radius) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += weight[i] * (float)((x[i] - x0) * (x[i] - x0) + (y[i] - y0) * (y[i] - y0) <= radius * radius);
    return sum;
}

static double share_near(const rcal_cloud *cloud, const rcal_motion *motion, const rcal_moments *moments) {
    const double radius = cloud->setup->mode_radius;
    /* Chebyshev's bound spares a tight belief the count. */
    const double outside = (moments->covariance[0][0] + moments->covariance[1][1]) / (radius * radius);
    if (outside < 0.08)
        return 1 - outside;
    double inside = 0;
    for (size_t first = 0; first < cloud->count; first += BLOCK) {
        _Alignas(64) float x[BLOCK], y[BLOCK];
        rcal_cloud_locate(cloud, motion, first, x, y);
        inside += weight_within(rcal_cloud_block_size(cloud, first),
                                rcal_cloud_column(cloud, RCAL_CLOUD_WEIGHT) + first, x, y,
                                (float)moments->state[0], (float)moments->state[1], (float)radius);
    }
    return fmin(1, inside / cloud->total_weight);
}

void rcal_cloud_moments(void *engine, const rcal_motion *motion, rcal_moments *moments) {
    const rcal_cloud *cloud = engine;
    const bool turning = rcal_cloud_turns(cloud);
    const size_t best = heavy_particle(cloud);
    float centre[RCAL_STATES];
    for (size_t k = 0; k < RCAL_STATES; k++)
        centre[k] = rcal_cloud_column(cloud, k)[best];
    gather(cloud, motion, centre, moments);
    /* Headings that go round the circle have a mean that depends on where it is cut. */
    if (turning && moments->covariance[2][2] > 0.25) {
        centre[2] = (float)circular_mean(cloud);
        gather(cloud, motion, centre, moments);
    }
    moments->share = share_near(cloud, motion, moments);
    moments->lost = cloud->record.lost;
    moments->radios_changed = false;
    moments->misses = 0;
    moments->turn_gain_error = 0;
    const rcal_gaussian whole = {moments->state, (double *)moments->covariance, RCAL_STATES, RCAL_STATES,
                                 RCAL_MOST_CORE_STATES};
    for (size_t axis = 0; axis < 2; axis++) {
        const double walk = cloud->setup->motion.acceleration[axis], t = motion->duration;
        moments->covariance[axis][axis] += motion->covariance[axis][axis];
        if (!turning)
            rcal_motion_add_walk(whole, axis, axis + 2, walk * walk * fabs(t), t);
    }
    if (turning)
        moments->state[2] = rcal_principal_angle(moments->state[2] + motion->turn);
}

RCAL_KERNEL static void turn_headings(const float *u, const float *v, float turn, float lead,
                                      float *headings) {
#pragma omp simd
    for (int k = 0; k < BLOCK; k++)
        headings[k] = rcal_float_wrap(u[k] + turn + v[k] * lead);
}

size_t rcal_cloud_belief(void *engine, const rcal_motion *motion, rcal_blob *blobs) {
    const rcal_cloud *cloud = engine;
    const float *weights = rcal_cloud_column(cloud, RCAL_CLOUD_WEIGHT);
    const float *u = rcal_cloud_column(cloud, RCAL_CLOUD_U), *v = rcal_cloud_column(cloud, RCAL_CLOUD_V);
    const double per_weight = 1 / cloud->total_weight;
    for (size_t first = 0; first < cloud->count; first += BLOCK) {
        _Alignas(64) float x[BLOCK], y[BLOCK], headings[BLOCK];
        const size_t count = rcal_cloud_block_size(cloud, first);
        rcal_cloud_locate(cloud, motion, first, x, y);
        if (rcal_cloud_turns(cloud))
            turn_headings(u + first, v + first, (float)motion->turn, (float)motion->duration, headings);
        else
            for (size_t k = 0; k < count; k++)
                headings[k] = atan2f(v[first + k], u[first + k]);
        for (size_t k = 0; k < count; k++)
            blobs[first + k] = (rcal_blob){weights[first + k] * per_weight, x[k], y[k], headings[k], 0, 0, 0};
    }
    return cloud->count;
}

size_t rcal_cloud_beacon_belief(void *engine, size_t beacon, rcal_blob *blobs) {
    const rcal_cloud *cloud = engine;
    if (rcal_cloud_is_unheard(cloud, beacon))
        return 0;
    const float *weights = rcal_cloud_column(cloud, RCAL_CLOUD_WEIGHT),
                *guess = rcal_cloud_guess(cloud, beacon);
    const double per_weight = 1 / cloud->total_weight;
    for (size_t i = 0; i < cloud->count; i++)
        blobs[i] =
            (rcal_blob){.weight = weights[i] * per_weight, .x = guess[i], .y = guess[cloud->stride + i]};
    return cloud->count;
}

size_t rcal_cloud_forecast(void *engine, const rcal_observation *observation, rcal_forecast *forecasts) {
    const rcal_cloud *cloud = engine;
    if (rcal_cloud_is_unheard(cloud, observation->paths[0].beacon))
        return 0;
    const float *weights = rcal_cloud_column(cloud, RCAL_CLOUD_WEIGHT);
    const double per_weight = 1 / cloud->total_weight;
    for (size_t first = 0; first < cloud->count; first += BLOCK) {
        _Alignas(64) double ranges[BLOCK], distances[BLOCK];
        rcal_cloud_expect(cloud, observation, first, ranges, distances);
        for (size_t k = 0; k < rcal_cloud_block_size(cloud, first); k++)
            forecasts[first + k] =
                (rcal_forecast){.weight = weights[first + k] * per_weight, .range = ranges[k]};
    }
    return cloud->count;
}
