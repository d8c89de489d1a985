/* Moving the particles, and looking at them from nearby. Kernels that change or place particles run over
 * whole blocks: the padding holds harmless particles that nothing weighs. */
#include "filter/bootstrap/cloud_private.h"

#include <math.h>

enum { BLOCK = RCAL_CLOUD_BLOCK };

typedef struct {
    float *x, *y, *u, *v, *cosine, *sine;
} block;

static block block_at(const rcal_cloud *cloud, size_t first) {
    return (block){
        rcal_cloud_column(cloud, RCAL_CLOUD_X) + first,   rcal_cloud_column(cloud, RCAL_CLOUD_Y) + first,
        rcal_cloud_column(cloud, RCAL_CLOUD_U) + first,   rcal_cloud_column(cloud, RCAL_CLOUD_V) + first,
        rcal_cloud_column(cloud, RCAL_CLOUD_COS) + first, rcal_cloud_column(cloud, RCAL_CLOUD_SIN) + first};
}

typedef struct {
    float duration, forward, left, turn, forward_by_bias, left_by_bias, bias_sd;
    float root[3][3]; /* the lower Cholesky factor of the noise */
} step;

static step step_of(const rcal_setup *setup, const rcal_motion *motion) {
    step out = {(float)motion->duration,
                (float)motion->forward,
                (float)motion->left,
                (float)remainder(motion->turn, 2 * RCAL_PI),
                (float)motion->forward_by_bias,
                (float)motion->left_by_bias,
                (float)(setup->bias_walk * sqrt(motion->duration)),
                {{0}}};
    /* A robot that stands still has a singular covariance, whose empty directions stay zero. */
    double root[3][3] = {{0}};
    for (int i = 0; i < 3; i++)
        for (int j = 0; j <= i; j++) {
            double rest = motion->covariance[i][j];
            for (int k = 0; k < j; k++)
                rest -= root[i][k] * root[j][k];
            if (i == j)
                root[i][i] = rest > 1e-10 * motion->covariance[i][i] + 1e-30 ? sqrt(rest) : 0;
            else if (root[j][j] > 0)
                root[i][j] = rest / root[j][j];
            out.root[i][j] = (float)root[i][j];
        }
    return out;
}

RCAL_KERNEL static void drive(block b, const step *taken, const float *normals) {
    const step s = *taken;
#pragma omp simd
    for (int i = 0; i < BLOCK; i++) {
        const float e0 = normals[i], e1 = normals[BLOCK + i], e2 = normals[2 * BLOCK + i], bias = b.v[i];
        const float forward = s.forward + bias * s.forward_by_bias + s.root[0][0] * e0;
        const float left = s.left + bias * s.left_by_bias + s.root[1][0] * e0 + s.root[1][1] * e1;
        b.x[i] += b.cosine[i] * forward - b.sine[i] * left;
        b.y[i] += b.sine[i] * forward + b.cosine[i] * left;
        b.u[i] += s.turn + bias * s.duration + s.root[2][0] * e0 + s.root[2][1] * e1 + s.root[2][2] * e2;
        b.v[i] = bias + s.bias_sd * normals[3 * BLOCK + i];
    }
}

RCAL_KERNEL static void coast(block b, float duration, float speed_sd, const float *normals) {
    const float shared = speed_sd * duration / 2, own = speed_sd * duration / sqrtf(12);
#pragma omp simd
    for (int i = 0; i < BLOCK; i++) {
        b.x[i] += duration * b.u[i] + shared * normals[i] + own * normals[BLOCK + i];
        b.y[i] += duration * b.v[i] + shared * normals[2 * BLOCK + i] + own * normals[3 * BLOCK + i];
        b.u[i] += speed_sd * normals[i];
        b.v[i] += speed_sd * normals[2 * BLOCK + i];
    }
}

RCAL_KERNEL static void orient(block b, bool odometry) {
    if (odometry) {
#pragma omp simd
        for (int i = 0; i < BLOCK; i++) {
            b.u[i] = rcal_float_wrap(b.u[i]);
            rcal_float_sincos(b.u[i], &b.sine[i], &b.cosine[i]);
        }
        return;
    }
#pragma omp simd
    for (int i = 0; i < BLOCK; i++) {
        const float per_speed = 1 / sqrtf(b.u[i] * b.u[i] + b.v[i] * b.v[i] + 1e-30F);
        b.cosine[i] = b.u[i] * per_speed;
        b.sine[i] = b.v[i] * per_speed;
    }
}

void rcal_cloud_orient(rcal_cloud *cloud) {
    for (size_t first = 0; first < cloud->count; first += BLOCK)
        orient(block_at(cloud, first), cloud->setup->options.odometry);
}

static step mirrored(step s) {
    s.bias_sd = -s.bias_sd;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j <= i; j++)
            s.root[i][j] = -s.root[i][j];
    return s;
}

/* Every other block takes the last one's noise negated. Each particle's law is the same with such antithetic
 * draws, the cloud's mean is steadier, and half the random numbers are saved. */
void rcal_cloud_predict(void *engine, const rcal_motion *motion) {
    rcal_cloud *cloud = engine;
    const rcal_setup *setup = cloud->setup;
    const step plain = step_of(setup, motion), steps[2] = {plain, mirrored(plain)};
    const float speed_sd = (float)(setup->acceleration * sqrt(motion->duration));
    _Alignas(64) float normals[4 * BLOCK];
    for (size_t first = 0; first < cloud->count; first += BLOCK) {
        const block b = block_at(cloud, first);
        const size_t odd = first / BLOCK % 2;
        if (!odd)
            rcal_lanes_normals(&cloud->lanes, RCAL_COUNT(normals), normals);
        if (setup->options.odometry)
            drive(b, &steps[odd], normals);
        else
            coast(b, plain.duration, odd ? -speed_sd : speed_sd, normals);
        orient(b, setup->options.odometry);
    }
}

void rcal_cloud_displace(void *engine, double dx, double dy, double dheading) {
    rcal_cloud *cloud = engine;
    const block all = block_at(cloud, 0);
    const float turn = (float)remainder(dheading, 2 * RCAL_PI), cosine = cosf(turn), sine = sinf(turn);
    for (size_t i = 0; i < cloud->count; i++) {
        const float u = all.u[i], v = all.v[i];
        all.x[i] += (float)dx;
        all.y[i] += (float)dy;
        all.u[i] = cloud->setup->options.odometry ? u + turn : cosine * u - sine * v;
        all.v[i] = cloud->setup->options.odometry ? v : sine * u + cosine * v;
    }
    rcal_cloud_orient(cloud);
}

typedef struct {
    float forward, left, lead;
} offset;

static offset offset_of(const rcal_cloud *cloud, const rcal_view *view) {
    return (offset){(float)view->forward, (float)view->left,
                    cloud->setup->options.odometry ? 0 : (float)view->lead};
}

/* The particle's place is added last, so that the small terms are not rounded to its size one by one. */
RCAL_INLINE float x_of(block b, offset by, int i) {
    return b.x[i] + (by.lead * b.u[i] + b.cosine[i] * by.forward - b.sine[i] * by.left);
}

RCAL_INLINE float y_of(block b, offset by, int i) {
    return b.y[i] + (by.lead * b.v[i] + b.sine[i] * by.forward + b.cosine[i] * by.left);
}

RCAL_KERNEL static void look(block b, offset by, float *x, float *y) {
#pragma omp simd
    for (int i = 0; i < BLOCK; i++) {
        const float east = x_of(b, by, i), north = y_of(b, by, i);
        x[i] = east;
        y[i] = north;
    }
}

void rcal_cloud_view(const rcal_cloud *cloud, const rcal_view *view, size_t first, float *x, float *y) {
    look(block_at(cloud, first), offset_of(cloud, view), x, y);
}

RCAL_INLINE float length(float dx, float dy, float dz) {
    return sqrtf(dx * dx + dy * dy + dz * dz);
}

RCAL_KERNEL static void measure(block b, offset by, float x, float y, float rise, float *distances) {
#pragma omp simd
    for (int i = 0; i < BLOCK; i++)
        distances[i] = length(x_of(b, by, i) - x, y_of(b, by, i) - y, rise);
}

RCAL_KERNEL static void measure_guesses(block b, offset by, const float *x, const float *y, float rise,
                                        float *distances) {
#pragma omp simd
    for (int i = 0; i < BLOCK; i++)
        distances[i] = length(x_of(b, by, i) - x[i], y_of(b, by, i) - y[i], rise);
}

void rcal_cloud_distances(const rcal_cloud *cloud, const rcal_view *tag, const rcal_site *site, size_t first,
                          float *distances) {
    const block b = block_at(cloud, first);
    if (site->unsurveyed < 0) {
        measure(b, offset_of(cloud, tag), (float)site->x, (float)site->y, (float)site->rise, distances);
        return;
    }
    const float *guess = rcal_cloud_guess(cloud, site) + first;
    measure_guesses(b, offset_of(cloud, tag), guess, guess + cloud->stride, (float)site->rise, distances);
}
