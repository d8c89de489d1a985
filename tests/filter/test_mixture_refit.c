/* Radios that have changed since their calibration are learnt afresh, and nothing else is taken for that. */
#include "tests/filter/scene.h"

enum { SEEDS = 5 };
static const double sigma = 0.05;

typedef void (*change)(rcal_run *run, rcal_range *range);

static rcal_simulation hall(bool odometry) {
    rcal_simulation simulation = test_simulation(180, 1);
    simulation.size = 20;
    simulation.beacon_count = 6;
    simulation.pose_rate = 50;
    simulation.has_odometry = odometry;
    simulation.noise.value[RCAL_SIGMA] = sigma;
    return simulation;
}

/* Over the second half of each run. `changed` counts the runs that end on radios learnt afresh. About one
 * change in a thousand passes for walls to the end, so the RMSE leaves out the worst run. */
typedef struct {
    double rmse, coverage;
    size_t changed;
} outcome;

static outcome follow(rcal_simulation simulation, change spoil, bool smooth, double absorbed_sd) {
    outcome sums = {0};
    double worst = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        simulation.seed = simulation.site_seed = test_seed(seed);
        test_scene *scene = test_scene_of(&simulation);
        rcal_run *run = &scene->run;
        scene->calibration.correlation = (rcal_correlation){0};
        scene->calibration.noise.value[RCAL_SIGMA] = sigma;
        scene->calibration.site.absorbed_sd = absorbed_sd;
        scene->calibration.kappa_sd = 1e-3;
        for (size_t j = 0; j < run->beacon_count; j++)
            scene->radios[j].offset_sd = sigma / 10;
        for (size_t i = 0; spoil && i < run->range_count; i++)
            spoil(run, &run->ranges[i]);
        rcal_replay_options options = rcal_replay_defaults();
        options.smooth = smooth;
        rcal_filter *filter = test_scene_filter(scene);
        const rcal_score score = test_score_after(test_replay(filter, scene, &options), scene, 90);
        sums.rmse += score.all.rmse * score.all.rmse;
        worst = fmax(worst, score.all.rmse);
        sums.coverage += score.coverage_90 / SEEDS;
        sums.changed += rcal_filter_estimate(filter, run->ranges[run->range_count - 1].time).radios_changed;
    }
    sums.rmse = sqrt((sums.rmse - worst * worst) / (SEEDS - 1));
    return sums;
}

static void longer_tag(rcal_run *run, rcal_range *range) {
    (void)run;
    range->range += 10 * sigma;
}

static void shorter_tag(rcal_run *run, rcal_range *range) {
    (void)run;
    range->range -= 6 * sigma;
}

static void other_beacons(rcal_run *run, rcal_range *range) {
    (void)run;
    range->range += 8 * sigma * cos(2.4 * range->beacon);
}

static void colder_air(rcal_run *run, rcal_range *range) {
    (void)run;
    range->range *= 1.02;
}

Test(mixture_refit, changed_radios_cost_little_once_the_robot_has_travelled) {
    test_is_long();
    const change changes[] = {longer_tag, shorter_tag, other_beacons, colder_air};
    for (int odometry = 0; odometry < 2; odometry++)
        for (int smooth = 0; smooth < 2; smooth++) {
            const double usual = follow(hall(odometry), NULL, smooth, 0).rmse;
            for (size_t k = 0; k < RCAL_COUNT(changes); k++) {
                const outcome found = follow(hall(odometry), changes[k], smooth, 0);
                cr_expect(found.changed >= SEEDS - 1 && found.rmse < 2 * usual && found.coverage > 0.6,
                          "change %zu, odometry %d, smooth %d: %zu noticed, RMSE %g against %g, coverage %g",
                          k, odometry, smooth, found.changed, found.rmse, usual, found.coverage);
            }
        }
}

Test(mixture_refit, so_they_do_under_a_calibration_whose_offsets_are_otherwise_held) {
    const outcome found = follow(hall(false), longer_tag, false, sigma);
    cr_assert_geq(found.changed, SEEDS - 1);
    assert_between(found.rmse, 0, 2 * follow(hall(false), NULL, false, sigma).rmse);
}

/* Most paths are behind it for 40 m, so it passes for offsets until it ends. */
static void steady_wall(rcal_run *run, rcal_range *range) {
    range->range += range->beacon % 3 != 0 && range->time < run->ranges[0].time + 40 ? 20 * sigma : 0;
}

Test(mixture_refit, multipath_and_a_wall_that_ends_leave_the_calibration_in_force) {
    for (int odometry = 0; odometry < 2; odometry++) {
        rcal_simulation simulation = hall(odometry);
        const outcome usual = follow(simulation, NULL, false, 0),
                      walled = follow(simulation, steady_wall, false, 0);
        cr_assert_eq(usual.changed, 0);
        cr_assert_leq(walled.changed, 1);
        assert_between(walled.rmse, 0, 2 * usual.rmse);
        simulation.noise.value[RCAL_SIGMA] = 3 * sigma;
        simulation.multipath = (rcal_correlation){.share = 0.8, .length = 1};
        cr_assert_leq(follow(simulation, NULL, false, 0).changed, 1);
    }
}
