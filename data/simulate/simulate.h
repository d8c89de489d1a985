/* Runs with known parameters, drawn from the same models that the fits and the filter use. */
#ifndef RCAL_DATA_SIMULATE_SIMULATE_H
#define RCAL_DATA_SIMULATE_SIMULATE_H

#include "model/calibration.h"

#include <stdint.h>

RCAL_BEGIN_C

enum { RCAL_MAX_SIMULATED_ROWS = 10000000 };

typedef struct {
    uint64_t seed;      /* the path, the noise and the drift of the offsets */
    uint64_t site_seed; /* the layout and the offsets: runs that share it have the same radios */

    size_t beacon_count;       /* their ids are 1, 2, ... */
    double size;               /* m; the side of the square that holds the beacons and the path */
    double beacon_height;      /* m; each beacon is at 0.5 to 1.5 times this. 0 for no z column */
    double origin_x, origin_y; /* m; the middle of the square */
    double start_time;         /* s */

    double duration;        /* s */
    double speed;           /* m/s; 0 for a robot that never moves */
    double speed_variation; /* the speed wanders within this share of `speed`, 0 to 1 */
    double reverse_share;   /* of the time, spent driving backwards */
    double range_rate;      /* Hz, over all beacons, which answer in turn */
    double pose_rate;       /* Hz, of the truth and the odometry */
    bool has_odometry, has_truth_heading;
    rcal_odometry_calibration odometry; /* NaN stands for no error of that kind */

    rcal_range_mean mean;
    rcal_noise noise;
    double offset_mean, offset_sd; /* m; the population that the offsets come from */
    double offset_drift;           /* m; sd of a further offset that changes with `seed` */
    double correlation;            /* between successive residuals of a beacon, by a Gaussian copula */
    /* Unless null, `beacon_count` ids and offsets to use in place of the population's. */
    const rcal_beacon_calibration *radios;

    /* With links the run is static: duration * range_rate pairs, shared among this many placements. */
    size_t links;
    double link_sd; /* m; of the error that a placement's ranges share */
} rcal_simulation;

/* Five minutes at 1 m/s among four beacons 40 m apart: 3,000 ranges that are 3% long, with Gaussian noise of
 * 0.15 m, and odometry with a small gyro bias. */
rcal_simulation rcal_simulation_defaults(void);

/* Takes the radios, the range model and the odometry from a calibration, which must outlive the options. */
void rcal_simulation_adopt(rcal_simulation *simulation, const rcal_calibration *calibration);

/* The caller frees the run with rcal_run_free. */
rcal_status rcal_simulate(const rcal_simulation *simulation, rcal_run *run, rcal_error *error);

/* The true offset of a beacon in this run, drift included. */
double rcal_simulated_offset(const rcal_simulation *simulation, size_t beacon);

/* The calibration that is exactly right for this run. It borrows `beacons`, of length `beacon_count`. */
rcal_calibration rcal_simulated_calibration(const rcal_simulation *simulation,
                                            rcal_beacon_calibration *beacons);

RCAL_END_C

#endif
