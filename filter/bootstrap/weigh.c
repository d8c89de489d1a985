/* Weighing the particles by a range, and resampling them. */
#include "filter/bootstrap/cloud_private.h"

#include "model/sensor/range_mean.h"

#include <float.h>
#include <math.h>

enum { BLOCK = RCAL_CLOUD_BLOCK };

/* Resampling roughens the copies: positions by shares of the range noise, so that a maze and a plaza are
 * treated alike, and headings by radians. */
static const double position_jitter = 0.2, guess_jitter = 0.3, heading_jitter = 0.02;

typedef struct {
    const rcal_observation *observation;
    const rcal_site *site;
    rcal_noise noise; /* widened by what the calibration and the view leave in doubt */
    float hit_width;  /* m; three sds of its core */
    bool plain;       /* a straight mean and constant Gaussian noise */
} likelihood;

static likelihood likelihood_of(const rcal_setup *setup, const rcal_observation *observation) {
    likelihood out = {observation, &setup->sites[observation->site], setup->calibration.noise, 0, false};
    const double *value = out.noise.value, stretch = rcal_noise_stretch(&out.noise, observation->distance);
    const double doubt = sqrt(observation->doubt_variance + observation->tag.variance);
    out.noise.value[RCAL_SIGMA] = hypot(value[RCAL_SIGMA], doubt / stretch);
    out.hit_width = (float)(3 * stretch * value[RCAL_SIGMA]);
    out.plain = out.noise.family == RCAL_FAMILY_NORMAL && value[RCAL_PI_OUTLIER] == 0 &&
                value[RCAL_NOISE_GROWTH] == 0 && setup->calibration.mean.curve == 0;
    return out;
}

/* The shortcut for plain noise, which stays in single precision. Returns the smallest residual. */
RCAL_KERNEL static float weigh_plain(size_t count, const float *distances, float range, float gain,
                                     float precision, float *log_likelihoods) {
    float least = FLT_MAX;
#pragma omp simd reduction(min : least)
    for (size_t i = 0; i < count; i++) {
        const float residual = range - gain * distances[i], square = residual * residual;
        log_likelihoods[i] = -0.5F * precision * square;
        least = square < least ? square : least;
    }
    return sqrtf(least);
}

RCAL_KERNEL static float weigh_general(const rcal_range_mean *mean, const likelihood *fit, size_t count,
                                       const float *distances, float *log_likelihoods) {
    double distance[BLOCK], residual[BLOCK], log_density[BLOCK], least = FLT_MAX;
    for (size_t i = 0; i < BLOCK; i++)
        distance[i] = distances[i];
    rcal_range_mean_at(mean, fit->site->offset, count, distance, residual, NULL);
    const double range = fit->observation->range;
#pragma omp simd reduction(min : least)
    for (size_t i = 0; i < count; i++) {
        residual[i] = range - residual[i];
        least = fabs(residual[i]) < least ? fabs(residual[i]) : least;
    }
    rcal_noise_log_density(&fit->noise, count, residual, distance, log_density);
    for (size_t i = 0; i < count; i++)
        log_likelihoods[i] = (float)log_density[i];
    return (float)least;
}

/* Fills the spare column with log likelihoods. True when some particle fits the range. */
static bool weigh(rcal_cloud *cloud, const likelihood *fit) {
    const rcal_range_mean *mean = &cloud->setup->calibration.mean;
    const double sigma = fit->noise.value[RCAL_SIGMA], range = fit->observation->range - fit->site->offset;
    bool hit = false;
    for (size_t first = 0; first < cloud->count; first += BLOCK) {
        _Alignas(64) float distances[BLOCK];
        rcal_cloud_distances(cloud, &fit->observation->tag, fit->site, first, distances);
        const size_t count = rcal_cloud_block_size(cloud, first);
        const float least = fit->plain ? weigh_plain(count, distances, (float)range, (float)(1 + mean->kappa),
                                                     (float)(1 / (sigma * sigma)), cloud->spare + first)
                                       : weigh_general(mean, fit, count, distances, cloud->spare + first);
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

void rcal_cloud_level_weights(rcal_cloud *cloud) {
    float *weights = rcal_cloud_column(cloud, RCAL_CLOUD_WEIGHT);
    memset(rcal_cloud_column(cloud, RCAL_CLOUD_LOG_WEIGHT), 0, cloud->count * sizeof(float));
    for (size_t i = 0; i < cloud->count; i++)
        weights[i] = 1;
    cloud->total_weight = (double)cloud->count;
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
            setup->options.odometry ? (float)heading_jitter : 0);
    inherit(cloud, rcal_cloud_column(cloud, RCAL_CLOUD_V), 0);
    for (size_t k = 0; k < 2 * setup->unsurveyed_count; k++)
        if (cloud->heard[k / 2])
            inherit(cloud, rcal_cloud_column(cloud, RCAL_CLOUD_GUESSES + k),
                    (float)(guess_jitter * setup->noise_sd));
    rcal_cloud_orient(cloud);
    rcal_cloud_level_weights(cloud);
}

void rcal_cloud_update(void *engine, const rcal_observation *observation) {
    rcal_cloud *cloud = engine;
    const likelihood fit = likelihood_of(cloud->setup, observation);
    if (fit.site->unsurveyed >= 0 && !cloud->heard[fit.site->unsurveyed]) {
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
