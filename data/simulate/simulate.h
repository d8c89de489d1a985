/* Runs with known parameters, drawn from the same models that the fits and the filter use. */
#pragma once

#include "model/calibration.h"

#include <stdint.h>

enum { RCAL_MAX_SIMULATED_ROWS = 10000000 };

/* Each subject has its own random stream, so an option changes nothing but its subject. */
typedef struct {
    uint64_t seed;      /* the path, the noise and the drift of the offsets */
    uint64_t site_seed; /* the layout, its survey and the radios: runs that share it calibrate each other */

    /* The site. */
    size_t beacon_count;       /* their ids are 1, 2, ... */
    double size;               /* m; the side of the square that holds the beacons and the path */
    double beacon_height;      /* m; 0 for beacons level with the floor, and no z column */
    double height_spread;      /* each beacon is within this share of that height; 0 for a ceiling */
    double origin_x, origin_y; /* m; the middle of the square */
    double start_time;         /* s */
    double wall;               /* m; the least delay of a path through a wall across the middle, along y */

    /* The robot. */
    double duration;        /* s */
    double speed;           /* m/s; 0 for a robot that never moves */
    double speed_variation; /* the speed wanders within this share of `speed`, 0 to 1 */
    double reverse_share, sideways_share, stop_share; /* of the time */
    double climb;                                     /* m; it flies between the floor and this height */
    double tilt;                                      /* rad; sd of its roll and pitch */
    double current;                                   /* m/s; a steady drift that the odometry does not see */
    rcal_odometry_calibration odometry;               /* NaN stands for no error of that kind */

    /* The radios. `mean.time_offset` and the offsets are those at the end of the run. */
    double range_rate;       /* Hz, over all beacons, which answer in turn */
    double difference_share; /* of the rounds, measured as time differences from the beacon before */
    rcal_range_mean mean;
    double offset_mean, offset_sd; /* m; the population that the offsets come from */
    double offset_drift;           /* m; sd of a further offset that changes with `seed` */
    double clock_drift, creep;     /* s/s and m/s, as in model/parameter.h */
    size_t shift_count;            /* the offsets step this often, at even intervals, */
    double shift;                  /* by this many metres, */
    size_t shift_beacon;           /* at this beacon, counted from 1, or at all when 0 */
    size_t tag_count;              /* their ids are T1, T2, ...; 0 for one tag and no `tag` column */
    double tag_spread;             /* m; they stand on a circle of this radius about the lever arm */
    double tag_offset_sd;          /* m; of their own offsets, which add to 0 */
    /* Unless null, `beacon_count` and `tag_count` entries to use in place of the populations'. */
    const rcal_beacon_calibration *radios;
    const rcal_tag_calibration *tags;

    /* Their errors. */
    rcal_noise noise;
    double correlation;         /* between successive residuals of a beacon, by a Gaussian copula */
    rcal_correlation multipath; /* a Gaussian share of sigma^2 that lasts over travel and time */
    rcal_blockage blockage;     /* of the `nlos` family, whose pi_nlos then holds at half the size */
    double blockage_sd;         /* of a beacon's own log odds */

    /* What the log holds. */
    double pose_rate; /* Hz, of the truth and the odometry */
    bool has_odometry, has_truth, has_truth_heading, has_beacon_z;
    double truth_interval;           /* s between rows of truth, when longer than a pose's */
    double truth_noise, truth_drift; /* m on each axis: fresh in each row, and wandering over a minute */
    double survey_sd;                /* m on each axis of beacons.csv */
    double misplaced;                /* m; a further error in the first beacon's position */
    size_t unsurveyed;               /* the last so many beacons have no position */

    /* With links the run is static: duration * range_rate pairs, shared among this many placements. */
    size_t links;
    double link_sd; /* m; of the error that a placement's ranges share */
    /* The links join two beacons each. A moving run gains such pairs, with no distance. */
    bool between_beacons;
} rcal_simulation;

/* Five minutes at 1 m/s among four beacons 40 m apart: 3,000 ranges that are 3% long, with Gaussian noise of
 * 0.15 m, and odometry with a small gyro bias. */
rcal_simulation rcal_simulation_defaults(void);

/* Takes the radios, the range model and the odometry from a calibration, which must outlive the options. */
void rcal_simulation_adopt(rcal_simulation *simulation, const rcal_calibration *calibration);

/* The caller frees the run with rcal_run_free. */
rcal_status rcal_simulate(const rcal_simulation *simulation, rcal_run *run, rcal_error *error);

/* The options for the same run with an exact truth and survey, to score against. */
rcal_simulation rcal_simulation_exact(const rcal_simulation *simulation);

/* The true offset of a beacon at the end of this run, drift included. */
double rcal_simulated_offset(const rcal_simulation *simulation, size_t beacon);

/* The calibration that is exactly right for this run, true positions included. It borrows `beacons`, of
 * length `beacon_count`. */
rcal_calibration rcal_simulated_calibration(const rcal_simulation *simulation,
                                            rcal_beacon_calibration *beacons);

/* Adds the run's tags to that calibration, which borrows `tags`, of length `tag_count`. */
void rcal_simulated_tags(const rcal_simulation *simulation, rcal_tag_calibration *tags,
                         rcal_calibration *calibration);

/* A parameter's true value, given that calibration, for this beacon or tag where it repeats. */
double rcal_simulated_value(const rcal_simulation *simulation, const rcal_calibration *calibration,
                            rcal_parameter_id id, size_t index);
