/* Moving the particles by model/motion/motion.h's equations, and what they expect to measure. Kernels that
 * change or place particles run over whole blocks: the padding holds harmless particles that nothing weighs.
 */
#include "filter/bootstrap/cloud.h"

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
                (float)(setup->motion.rate_walk * sqrt(motion->duration)),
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

RCAL_KERNEL static void orient(block b, bool turns) {
    if (turns) {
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

RCAL_KERNEL static void confine(block b, const rcal_box *box) {
    const float x0 = (float)box->x0, x1 = (float)box->x1, y0 = (float)box->y0, y1 = (float)box->y1;
#pragma omp simd
    for (int i = 0; i < BLOCK; i++) {
        const float x = b.x[i] > x0 ? b.x[i] : x0, y = b.y[i] > y0 ? b.y[i] : y0;
        b.x[i] = x < x1 ? x : x1;
        b.y[i] = y < y1 ? y : y1;
    }
}

static void settle_block(const rcal_cloud *cloud, block b) {
    if (cloud->setup->box_is_given)
        confine(b, &cloud->setup->box);
    orient(b, rcal_cloud_turns(cloud));
}

void rcal_cloud_settle(rcal_cloud *cloud) {
    for (size_t first = 0; first < cloud->count; first += BLOCK)
        settle_block(cloud, block_at(cloud, first));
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
    const float speed_sd = (float)(setup->motion.acceleration[RCAL_X] * sqrt(motion->duration));
    _Alignas(64) float normals[4 * BLOCK];
    for (size_t first = 0; first < cloud->count; first += BLOCK) {
        const block b = block_at(cloud, first);
        const size_t odd = first / BLOCK % 2;
        if (!odd)
            rcal_lanes_normals(&cloud->lanes, RCAL_COUNT(normals), normals);
        if (rcal_cloud_turns(cloud))
            drive(b, &steps[odd], normals);
        else
            coast(b, plain.duration, odd ? -speed_sd : speed_sd, normals);
        settle_block(cloud, b);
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
        all.u[i] = rcal_cloud_turns(cloud) ? u + turn : cosine * u - sine * v;
        all.v[i] = rcal_cloud_turns(cloud) ? v : sine * u + cosine * v;
    }
    rcal_cloud_settle(cloud);
}

/* A sample of the particles is enough. */
double rcal_cloud_speed(const void *engine) {
    const rcal_cloud *cloud = engine;
    const block all = block_at(cloud, 0);
    const float *weights = rcal_cloud_column(cloud, RCAL_CLOUD_WEIGHT);
    double total = 0, u = 0, v = 0, squares = 0;
    for (size_t i = 0; i < cloud->count; i += cloud->count / RCAL_MIN_PARTICLES) {
        total += weights[i];
        u += weights[i] * all.u[i];
        v += weights[i] * all.v[i];
        squares += weights[i] * (all.u[i] * all.u[i] + all.v[i] * all.v[i]);
    }
    return sqrt(fmax(0, 2 * (u * u + v * v) / (total * total) - squares / total));
}

typedef struct {
    float forward, left, lead;
} offset;

static offset offset_of(const rcal_cloud *cloud, const rcal_motion *motion) {
    return (offset){(float)motion->forward, (float)motion->left,
                    rcal_cloud_turns(cloud) ? 0 : (float)motion->duration};
}

/* The particle's place is added last, so that the small terms are not rounded to its size one by one. */
RCAL_INLINE float x_of(block b, offset by, int i) {
    return b.x[i] + (by.lead * b.u[i] + b.cosine[i] * by.forward - b.sine[i] * by.left);
}

RCAL_INLINE float y_of(block b, offset by, int i) {
    return b.y[i] + (by.lead * b.v[i] + b.sine[i] * by.forward + b.cosine[i] * by.left);
}

RCAL_KERNEL static void locate_block(block b, offset by, float *x, float *y) {
#pragma omp simd
    for (int i = 0; i < BLOCK; i++) {
        const float east = x_of(b, by, i), north = y_of(b, by, i);
        x[i] = east;
        y[i] = north;
    }
}

void rcal_cloud_locate(const rcal_cloud *cloud, const rcal_motion *motion, size_t first, float *x, float *y) {
    locate_block(block_at(cloud, first), offset_of(cloud, motion), x, y);
}

typedef struct {
    offset by;
    rcal_direction turn;
    const float *x, *y; /* the guesses of an unsurveyed beacon, or zeros */
    const double *value;
} block_path;

RCAL_INLINE void expect_with(block b, const block_path l, unsigned terms, double *restrict ranges,
                             double *restrict distances) {
    for (int i = 0; i < BLOCK; i++) {
        const double c = b.cosine[i] * l.turn.c - b.sine[i] * l.turn.s,
                     s = b.sine[i] * l.turn.c + b.cosine[i] * l.turn.s;
        const rcal_body body = rcal_level_body(x_of(b, l.by, i) - l.x[i], y_of(b, l.by, i) - l.y[i], 0, c, s);
        rcal_prediction prediction;
        rcal_path_predict(l.value, terms, &body, &prediction);
        ranges[i] = prediction.range;
        distances[i] = prediction.distance;
    }
}

RCAL_KERNEL static void expect(block b, const block_path *l, double *ranges, double *distances) {
    const double *value = l->value;
    if (value[RCAL_BEARING_COS] != 0 || value[RCAL_BEARING_SIN] != 0)
        expect_with(b, *l, RCAL_ALL_TERMS, ranges, distances);
    else if (value[RCAL_CURVE] != 0)
        expect_with(b, *l, RCAL_TERM_LEVER | RCAL_TERM_CURVE, ranges, distances);
    else if (value[RCAL_LEVER_X] != 0 || value[RCAL_LEVER_Y] != 0 || value[RCAL_LEVER_Z] != 0)
        expect_with(b, *l, RCAL_TERM_LEVER, ranges, distances);
    else
        expect_with(b, *l, 0, ranges, distances);
}

void rcal_cloud_expect(const rcal_cloud *cloud, const rcal_observation *observation, size_t first,
                       double *ranges, double *distances) {
    static const float zeros[BLOCK];
    const bool guessed = cloud->setup->map_index[observation->paths[0].beacon] >= 0;
    const float *guess = guessed ? rcal_cloud_guess(cloud, observation->paths[0].beacon) : NULL;
    const block_path l = {offset_of(cloud, &observation->motion), rcal_direction_of(observation->motion.turn),
                          guessed ? guess + first : zeros, guessed ? guess + cloud->stride + first : zeros,
                          observation->paths[0].path->value};
    expect(block_at(cloud, first), &l, ranges, distances);
}
