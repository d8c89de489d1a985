/* What the parts of the simulator share. */
#ifndef RCAL_DATA_SIMULATE_PARTS_PRIVATE_H
#define RCAL_DATA_SIMULATE_PARTS_PRIVATE_H

#include "data/simulate/simulate.h"

/* Each subject has its own random stream, so that an option changes nothing but its own subject. */
typedef enum {
    RCAL_STREAM_LAYOUT,
    RCAL_STREAM_PATH,
    RCAL_STREAM_SLIP,
    RCAL_STREAM_NOISE,
    RCAL_STREAM_LINKS,
    RCAL_STREAM_OFFSET,
    RCAL_STREAM_DRIFT
} rcal_simulation_stream;

rcal_random rcal_simulation_random(uint64_t seed, rcal_simulation_stream subject, size_t beacon);

void rcal_simulated_id(const rcal_simulation *simulation, size_t beacon, char id[RCAL_ID_SIZE]);

/* Fills `count` poses about the origin from time 0, and unless `steps` is null the count - 1 between them. */
void rcal_simulate_path(const rcal_simulation *simulation, size_t count, rcal_pose *poses,
                        rcal_odometry_step *steps);

/* Fills residuals at distance 0 for beacons that answer in turn. */
void rcal_simulate_residuals(const rcal_simulation *simulation, size_t count, double *residual);

#endif
