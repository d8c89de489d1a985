/* Weighing the particles by a range, and resampling them. */
#include "filter/bootstrap/cloud.h"

#include "model/sensor/memory.h"

#include <float.h>
#include <math.h>

enum { BLOCK = RCAL_CLOUD_BLOCK };

/* Resampling roughens the copies: positions by shares of the range noise, so that a maze and a plaza are
 * treated alike, and headings by radians. */
static const double position_jitter = 0.2, guess_jitter = 0.3, heading_jitter = 0.02;

typedef struct {
    const rcal_observation *observation;
    rcal_noise noise; /* widened by the sds of the calibration and of the motion */
    float hit_width;  /* m; three sds of its core */
    bool plain;       /* constant Gaussian noise */
} likelihood;

static likelihood likelihood_of(const rcal_setup *setup, const rcal_observation *observation) {
    const rcal_calibration *calibration = &setup->calibration;
    likelihood out = {observation, calibration->noise, 0, false};
    double *value = out.noise.value;
    const double stretch = rcal_noise_stretch(&out.noise, observation->distance);
    value[RCAL_SIGMA] = hypot(value[RCAL_SIGMA],
                              sqrt(observation->parameter_variance + observation->motion_variance) / stretch);
    value[RCAL_PI_NLOS] = rcal_blockage_chance(&calibration->blockage, observation->paths[0].path->blockage,
                                               observation->distance, calibration->pivot_distance);
    out.hit_width = (float)(3 * stretch * value[RCAL_SIGMA]);
    out.plain = out.noise.family == RCAL_FAMILY_NORMAL && value[RCAL_PI_OUTLIER] == 0 &&
                value[RCAL_NOISE_GROWTH] == 0;
    return out;
}

/* The shortcut for plain noise, in single precision. Returns the smallest residual. */
RCAL_KERNEL static float weigh_plain(size_t count, const double *expected, double range, float precision,
                                     float *log_likelihoods) {
    float least = FLT_MAX;
#pragma omp simd reduction(min : least)
    for (size_t i = 0; i < count; i++) {
        const float residual = (float)(range - expected[i]), square = residual * residual;
        log_likelihoods[i] = -0.5F * precision * square;
        least = square < least ? square : least;
    }
    return sqrtf(least);
}

/* Turns the expected ranges into residuals. */
RCAL_KERNEL static float weigh_general(const likelihood *fit, size_t count, double *expected,
                                       const double *distances, float *log_likelihoods) {
    double log_density[BLOCK], least = FLT_MAX;
    const double range = fit->observation->value;
#pragma omp simd reduction(min : least)
    for (size_t i = 0; i < count; i++) {
        expected[i] = range - expected[i];
        least = fabs(expected[i]) < least ? fabs(expected[i]) : least;
    }
    rcal_noise_log_density(&fit->noise, count, expected, distances, log_density);
    for (size_t i = 0; i < count; i++)
        log_likelihoods[i] = (float)log_density[i];
    return (float)least;
}

/* Fills the spare column with log likelihoods. True when some particle fits the range. */
static bool weigh(rcal_cloud *cloud, const likelihood *fit) {
    const double sigma = fit->noise.value[RCAL_SIGMA];
    bool hit = false;
    for (size_t first = 0; first < cloud->count; first += BLOCK) {
        _Alignas(64) double expected[BLOCK], distances[BLOCK];
        rcal_cloud_expect(cloud, fit->observation, first, expected, distances);
        const size_t count = rcal_cloud_block_size(cloud, first);
        float *out = cloud->spare + first;
        const float least = fit->plain ? weigh_plain(count, expected, fit->observation->value,
                                                     (float)(1 / (sigma * sigma)), out)
                                       : weigh_general(fit, count, expected, distances, out);
        hit |= least <= fit->hit_width;
    }
    return hit;
}

/* Returns the largest of the new log weights. The floor also catches a likelihood that is not a number. */
RCAL_KERNEL static float multiply(size_t count, float power, const float *log_likelihoods,
                                  float *log_weights) {
    float top = -FLT_MAX;
#pragma omp simd reduction(max : top)
    for (size_t i = 0; i < count; i++) {
        const float sum = log_weights[i] + power * log_likelihoods[i];
        log_weights[i] = sum > -1e30F ? sum : -1e30F;
        top = log_weights[i] > top ? log_weights[i] : top;
    }
    return top;
}

/* Adds the weights to sums[0], and their squares to sums[1]. */
RCAL_KERNEL static void exponentiate(size_t count, float top, float *log_weights, float *weights,
                                     double sums[2]) {
    float total = 0, squares = 0;
#pragma omp simd reduction(+ : total, squares)
    for (size_t i = 0; i < count; i++) {
        log_weights[i] -= top;
        weights[i] = rcal_float_exp(log_weights[i]);
        total += weights[i];
        squares += weights[i] * weights[i];
    }
    sums[0] += total;
    sums[1] += squares;
}

/* Applies the spare column's log likelihoods, and returns the effective sample size. */
static double reweigh(rcal_cloud *cloud, double power) {
    float *log_weights = rcal_cloud_column(cloud, RCAL_CLOUD_LOG_WEIGHT);
    float *weights = rcal_cloud_column(cloud, RCAL_CLOUD_WEIGHT);
    const float top = multiply(cloud->count, (float)power, cloud->spare, log_weights);
    double sums[2] = {0, 0};
    for (size_t first = 0; first < cloud->count; first += BLOCK)
        exponentiate(rcal_cloud_block_size(cloud, first), top, log_weights + first, weights + first, sums);
    cloud->total_weight = sums[0];
    return sums[0] * sums[0] / sums[1];
}

/* Systematic resampling with no branch to mispredict: each particle signs the slot of its first child, a
 * childless one is overwritten by the next, and the empty slots are then filled from the left. */
static void pick_parents(rcal_cloud *cloud) {
    const float *weights = rcal_cloud_column(cloud, RCAL_CLOUD_WEIGHT);
    const long count = (long)cloud->count;
    const double scale = (double)count / cloud->total_weight;
    uint32_t *parents = cloud->parents;
    memset(parents, 0, cloud->count * sizeof *parents);
    double children = rcal_random_uniform(&cloud->random);
    for (long i = 0; i < count; i++) {
        const long slot = (long)children;
        parents[slot < count ? slot : count] = (uint32_t)i;
        children += scale * weights[i];
    }
    uint32_t parent = 0;
    for (long k = 0; k < count; k++) {
        parent = parents[k] > parent ? parents[k] : parent;
        parents[k] = parent;
    }
}

static void inherit(rcal_cloud *cloud, float *column, float jitter) {
    const uint32_t *parents = cloud->parents;
    float *children = cloud->spare;
    if (jitter > 0)
        rcal_lanes_normals(&cloud->lanes, cloud->stride, children);
    else
        memset(children, 0, cloud->count * sizeof *children);
    for (size_t k = 0; k < cloud->count; k++)
        children[k] = column[parents[k]] + jitter * children[k];
    memcpy(column, children, cloud->count * sizeof *column);
}

static void resample(rcal_cloud *cloud) {
    const rcal_setup *setup = cloud->setup;
    pick_parents(cloud);
    inherit(cloud, rcal_cloud_column(cloud, RCAL_CLOUD_X), (float)(position_jitter * setup->noise_sd));
    inherit(cloud, rcal_cloud_column(cloud, RCAL_CLOUD_Y), (float)(position_jitter * setup->noise_sd));
    inherit(cloud, rcal_cloud_column(cloud, RCAL_CLOUD_U),
            rcal_cloud_turns(cloud) ? (float)heading_jitter : 0);
    inherit(cloud, rcal_cloud_column(cloud, RCAL_CLOUD_V), 0);
    for (size_t k = 0; k < 2 * setup->unsurveyed_count; k++)
        if (cloud->heard[k / 2])
            inherit(cloud, rcal_cloud_column(cloud, RCAL_CLOUD_GUESSES + k),
                    (float)(guess_jitter * setup->noise_sd));
    rcal_cloud_settle(cloud);
    rcal_cloud_level_weights(cloud);
}

void rcal_cloud_update(void *engine, const rcal_observation *observation) {
    rcal_cloud *cloud = engine;
    const likelihood fit = likelihood_of(cloud->setup, observation);
    if (rcal_cloud_is_unheard(cloud, observation->paths[0].beacon)) {
        rcal_cloud_place_beacon(cloud, observation);
        return;
    }
    const bool hit = weigh(cloud, &fit);
    if (!rcal_cloud_judge(cloud, observation, hit))
        return;
    if (!hit)
        weigh(cloud, &fit);
    if (reweigh(cloud, observation->power) < 0.5 * (double)cloud->count)
        resample(cloud);
}
