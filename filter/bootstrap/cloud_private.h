/* The bootstrap engine (Gordon, Salmond and Smith 1993): point particles in columns of floats. */
#ifndef RCAL_FILTER_BOOTSTRAP_CLOUD_PRIVATE_H
#define RCAL_FILTER_BOOTSTRAP_CLOUD_PRIVATE_H

#include "filter/bootstrap/lanes_private.h"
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
    RCAL_CLOUD_GUESSES /* x and y of each unsurveyed beacon follow */
};

/* How well the recent ranges have fitted; see reset.c. */
typedef struct {
    double credit;
    size_t forgiven_site; /* the last site whose miss was passed over, or SIZE_MAX */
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

/* The x column of an unsurveyed site; its y column is a stride further. */
static inline float *rcal_cloud_guess(const rcal_cloud *cloud, const rcal_site *site) {
    return rcal_cloud_column(cloud, RCAL_CLOUD_GUESSES + 2 * (size_t)site->unsurveyed);
}

static inline size_t rcal_cloud_block_size(const rcal_cloud *cloud, size_t first) {
    return cloud->count - first < RCAL_CLOUD_BLOCK ? cloud->count - first : RCAL_CLOUD_BLOCK;
}

/* motion.c */
void rcal_cloud_predict(void *engine, const rcal_motion *motion);
void rcal_cloud_displace(void *engine, double dx, double dy, double dheading);
/* Wraps the headings, and renews their cosines and sines. */
void rcal_cloud_orient(rcal_cloud *cloud);
/* Where the view puts the particles of the block that starts at `first`. */
void rcal_cloud_view(const rcal_cloud *cloud, const rcal_view *view, size_t first, float *x, float *y);
/* Each of that block's distances from the tag to a site. */
void rcal_cloud_distances(const rcal_cloud *cloud, const rcal_view *tag, const rcal_site *site, size_t first,
                          float *distances);

/* weigh.c */
void rcal_cloud_update(void *engine, const rcal_observation *observation);
void rcal_cloud_level_weights(rcal_cloud *cloud);

/* reset.c */
void rcal_cloud_reset(void *engine, const rcal_start *start, rcal_random random);
/* Puts every particle's guess of an unsurveyed beacon on the ring around that particle. */
void rcal_cloud_place_beacon(rcal_cloud *cloud, const rcal_observation *observation);
/* Keeps the record, and seeds the range's ring when it should. False for a range to pass over. */
bool rcal_cloud_judge(rcal_cloud *cloud, const rcal_observation *observation, bool hit);

/* summary.c */
void rcal_cloud_moments(void *engine, const rcal_view *view, rcal_moments *moments);
size_t rcal_cloud_belief(void *engine, const rcal_view *view, rcal_blob *blobs);
size_t rcal_cloud_site_belief(void *engine, size_t site, rcal_blob *blobs);
size_t rcal_cloud_forecast(void *engine, size_t site, const rcal_view *tag, rcal_forecast *forecasts);

#endif
