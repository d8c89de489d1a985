/* A simulated run with the calibration that is exactly right for it. All that these calls return lasts until
 * the test ends. */
#pragma once

#include "data/simulate/simulate.h"
#include "filter/replay/score.h"
#include "tests/support/support.h"

typedef struct {
    rcal_run run;
    rcal_calibration calibration;
    rcal_filter_options options; /* the defaults, with odometry if the run has it */
    rcal_beacon *beacons;        /* what the filter is told: a copy of the run's */
    rcal_beacon_calibration *radios;
} test_scene;

test_scene *test_scene_of(const rcal_simulation *simulation);

/* The simulator's defaults, for this long and from this seed. */
rcal_simulation test_simulation(double duration, uint64_t seed);

void test_scene_start_at_truth(test_scene *scene);
rcal_filter *test_scene_filter(const test_scene *scene);

/* Null options are the defaults. */
const rcal_replay_track *test_replay(rcal_filter *filter, const test_scene *scene,
                                     const rcal_replay_options *options);

/* Of every row from so many seconds into the run. */
rcal_score test_score_after(const rcal_replay_track *track, const test_scene *scene, double seconds);

/* Means over runs, of every row from ten seconds in. The errors are root mean squares. */
typedef struct {
    double rmse, height_rmse, coverage, height_coverage, flagged;
} test_pooled;

/* Replays the simulation from so many seeds. Unless null, `adjust` first changes what the filter is told. */
test_pooled test_pool(rcal_simulation simulation, uint64_t seeds, void (*adjust)(test_scene *scene));
