/* The bootstrap engine (Gordon, Salmond and Smith 1993): point particles in columns of floats. */
#pragma once

#include "filter/bootstrap/lanes.h"
#include "filter/engine.h"

/* Kernels work on this many particles at a time, so that their scratch stays in the first cache. */
enum { RCAL_CLOUD_BLOCK = 256 };

enum {
    RCAL_CLOUD_X,
    RCAL_CLOUD_Y,
    RCAL_CLOUD_U, /* the heading, or without odometry vx */
    RCAL_CLOUD_V, /* the gyro bias, or vy */
    RCAL_CLOUD_COS,
    RCAL_CLOUD_SIN, /* of the heading, or of the direction of travel */
    RCAL_CLOUD_LOG_WEIGHT,
    RCAL_CLOUD_WEIGHT, /* the largest is 1 */
    RCAL_CLOUD_GUESSES /* x and y of each particle's guess at each unsurveyed beacon follow */
};

/* How well the recent ranges have fitted; see reset.c. */
typedef struct {
    double credit;
    size_t forgiven; /* the last beacon whose miss was passed over, or SIZE_MAX */
    bool last_was_hit;
    bool lost;
} rcal_cloud_record;

typedef struct {
    const rcal_setup *setup;
    size_t count, stride, column_count; /* the stride is a whole number of blocks */
    float *columns;
    bool *heard; /* each unsurveyed beacon */
    rcal_random random;
    rcal_lanes lanes;
    double total_weight;
    rcal_cloud_record record;
    float *spare;      /* scratch, a column long */
    uint32_t *parents; /* scratch */
} rcal_cloud;

static inline float *rcal_cloud_column(const rcal_cloud *cloud, size_t column) {
    return cloud->columns + column * cloud->stride;
}

/* The x column of an unsurveyed beacon, or null for a surveyed one; its y column is a stride further. */
static inline float *rcal_cloud_guess(const rcal_cloud *cloud, size_t beacon) {
    const int index = cloud->setup->map_index[beacon];
    return index < 0 ? NULL : rcal_cloud_column(cloud, RCAL_CLOUD_GUESSES + 2 * (size_t)index);
}

static inline bool rcal_cloud_is_unheard(const rcal_cloud *cloud, size_t beacon) {
    return cloud->setup->map_index[beacon] >= 0 && !cloud->heard[cloud->setup->map_index[beacon]];
}

/* Whether the third state is a heading. */
static inline bool rcal_cloud_turns(const rcal_cloud *cloud) {
    return cloud->setup->motion.heading != 0;
}

static inline size_t rcal_cloud_block_size(const rcal_cloud *cloud, size_t first) {
    return cloud->count - first < RCAL_CLOUD_BLOCK ? cloud->count - first : RCAL_CLOUD_BLOCK;
}

/* motion.c */
void rcal_cloud_predict(void *engine, const rcal_motion *motion);
void rcal_cloud_displace(void *engine, double dx, double dy, double dheading);
double rcal_cloud_speed(const void *engine);
/* After particles have moved: keeps them in a given box, wraps the headings and renews their cosines and
 * sines. */
void rcal_cloud_settle(rcal_cloud *cloud);
/* Where a motion, without its noise, takes the particles of the block that starts at `first`. */
void rcal_cloud_locate(const rcal_cloud *cloud, const rcal_motion *motion, size_t first, float *x, float *y);
/* The mean range that each of that block expects, and the distance. */
void rcal_cloud_expect(const rcal_cloud *cloud, const rcal_observation *observation, size_t first,
                       double *ranges, double *distances);

/* weigh.c */
void rcal_cloud_update(void *engine, const rcal_observation *observation);

/* reset.c */
void rcal_cloud_level_weights(rcal_cloud *cloud);
void rcal_cloud_reset(void *engine, const rcal_start *start, rcal_random random);
/* Puts every particle's guess of an unsurveyed beacon on the ring around that particle. */
void rcal_cloud_place_beacon(rcal_cloud *cloud, const rcal_observation *observation);
/* Records whether any particle fitted the range, and resets some onto its ring when the misses outweigh the
 * hits. False for a range to pass over. */
bool rcal_cloud_judge(rcal_cloud *cloud, const rcal_observation *observation, bool hit);

/* summary.c */
void rcal_cloud_moments(void *engine, const rcal_motion *motion, rcal_moments *moments);
size_t rcal_cloud_belief(void *engine, const rcal_motion *motion, rcal_blob *blobs);
size_t rcal_cloud_beacon_belief(void *engine, size_t beacon, rcal_blob *blobs);
size_t rcal_cloud_forecast(void *engine, const rcal_observation *observation, rcal_forecast *forecasts);
