/* What the parts of the simulator share. */
#pragma once

#include "data/simulate/simulate.h"
#include "model/numeric/random.h"

#include <math.h>

/* A new stream goes at the end, so that a seed keeps its run. */
typedef enum {
    RCAL_STREAM_LAYOUT,
    RCAL_STREAM_PATH,
    RCAL_STREAM_SLIP,
    RCAL_STREAM_NOISE,
    RCAL_STREAM_LINKS,
    RCAL_STREAM_OFFSET,
    RCAL_STREAM_DRIFT,
    RCAL_STREAM_MANNER,
    RCAL_STREAM_FLIGHT,
    RCAL_STREAM_MEMORY,
    RCAL_STREAM_TRUTH,
    RCAL_STREAM_SURVEY,
    RCAL_STREAM_BLOCKAGE,
    RCAL_STREAM_TAGS
} rcal_simulation_stream;

static inline rcal_random rcal_simulation_random(uint64_t seed, rcal_simulation_stream subject,
                                                 size_t beacon) {
    /* Far from the streams that chains and episodes count up from 0, since they often share the seed. */
    return rcal_random_seed(seed, ((uint64_t)subject + 1) << 48 | beacon);
}

/* The next value of a standard normal series, with correlation `kept` to this one. */
static inline double rcal_wander(double value, double kept, rcal_random *random) {
    return kept * value + sqrt(1 - kept * kept) * rcal_random_normal(random);
}

/* Fills `count` poses about the origin from time 0, and unless `steps` is null the count - 1 between them. */
void rcal_simulate_path(const rcal_simulation *simulation, size_t count, rcal_pose *poses,
                        rcal_odometry_step *steps);

/* Borrows the options. Null when out of memory; the caller frees it with `free`. */
typedef struct rcal_simulated_errors rcal_simulated_errors;
rcal_simulated_errors *rcal_simulated_errors_create(const rcal_simulation *simulation);

typedef struct {
    size_t memory; /* the beacon whose lasting errors it has */
    double sign, distance;
    double blockage; /* odds, as in rcal_path */
    bool is_through_wall;
} rcal_simulated_path;

/* The error of a measurement along these paths. Time and the robot's travel so far only increase. */
double rcal_simulated_error(rcal_simulated_errors *errors, rcal_measurement_kind kind,
                            const rcal_simulated_path *paths, size_t count, double time, double travel);
