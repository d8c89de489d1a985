/* The mixture engine on simulated runs: is it accurate, is it honest about its error, and does it recover? */
#include "model/truth/truth.h"
#include "tests/filter/scene.h"

enum { SEEDS = 4 };

static void assert_tracks(rcal_simulation simulation, double worst_rmse) {
    const test_pooled pooled = test_pool(simulation, SEEDS, NULL);
    assert_between(pooled.rmse, 0, worst_rmse);
    assert_between(pooled.coverage, 0.75, 0.999);
}

Test(mixture_tracking, every_noise_costs_little_more_than_gaussian) {
    rcal_simulation simulation = test_simulation(150, 1);
    for (int family = 0; family < RCAL_FAMILY_COUNT; family++) {
        simulation.noise.family = (rcal_family_kind)family;
        assert_tracks(simulation, 0.15);
    }
    simulation.noise.family = RCAL_FAMILY_NORMAL;
    simulation.noise.value[RCAL_PI_OUTLIER] = 0.2;
    assert_tracks(simulation, 0.15);
}

Test(mixture_tracking, lag_lever_heights_and_reversing_cost_nothing) {
    rcal_simulation simulation = test_simulation(150, 1);
    simulation.mean = (rcal_range_mean){
        .kappa = 0.05, .curve = 0.2, .time_offset = -0.3, .lever_x = 0.4, .lever_y = -0.3, .tag_height = 1};
    simulation.beacon_height = 6;
    simulation.reverse_share = 0.3;
    simulation.odometry.turn_gain = 0.9;
    simulation.odometry.alpha = 0.05;
    assert_tracks(simulation, 0.08);
}

Test(mixture_tracking, correlated_ranges_are_not_counted_as_independent) {
    rcal_simulation simulation = test_simulation(300, 1);
    simulation.correlation = 0.9;
    assert_tracks(simulation, 0.15);
    simulation.beacon_count = 40;
    simulation.range_rate = 60;
    simulation.duration = 60;
    assert_tracks(simulation, 0.1);
}

Test(mixture_tracking, it_tracks_without_odometry) {
    rcal_simulation simulation = test_simulation(150, 1);
    simulation.has_odometry = false;
    assert_tracks(simulation, 0.19);
    simulation.mean.lever_x = 0.4;
    assert_tracks(simulation, 0.22);
}

Test(mixture_tracking, it_learns_the_gyro_bias_the_odometrys_scale_and_a_drifted_offset) {
    rcal_simulation simulation = test_simulation(300, 5);
    simulation.odometry.s = 1.08;
    test_scene *scene = test_scene_of(&simulation);
    scene->calibration.odometry.gyro_bias = scene->calibration.odometry.s = NAN;
    scene->radios[0].offset += 0.5;
    scene->radios[0].offset_sd = 0.5;
    const rcal_replay_track *track = test_replay(test_scene_filter(scene), scene, NULL);
    assert_close(track->gyro_biases[track->count - 1], simulation.odometry.gyro_bias, 0.001);
    assert_between(test_score_after(track, scene, 100).all.rmse, 0, 0.085);
}

Test(mixture_tracking, a_kidnap_is_recovered_only_with_resetting) {
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        rcal_simulation simulation = test_simulation(40, seed);
        simulation.has_odometry = seed % 2;
        test_scene *scene = test_scene_of(&simulation);
        rcal_replay_options options = rcal_replay_defaults();
        options.kidnap = (rcal_kidnap){20, 17, -11, 2};
        assert_between(
            test_score_after(test_replay(test_scene_filter(scene), scene, &options), scene, 23).all.max, 0,
            0.7);
        scene->options.resetting = false;
        assert_between(
            test_score_after(test_replay(test_scene_filter(scene), scene, &options), scene, 23).all.max, 5,
            200);
    }
}

Test(mixture_tracking, a_mirror_image_that_suits_two_beacons_is_given_up) {
    const rcal_beacon beacons[] = {{"a", 0, 0, NAN}, {"b", 30, 0, NAN}, {"c", 10, 30, NAN}};
    const rcal_calibration calibration = rcal_calibration_ideal(0.2);
    rcal_filter_options options = rcal_filter_defaults();
    options.start = (rcal_start){12, -9, 0, NAN, NAN};
    rcal_filter *filter;
    rcal_error error;
    assert_ok(rcal_filter_create(&filter, &calibration, beacons, 3, &options, &error), error);
    for (size_t k = 0; k < 45; k++) {
        rcal_filter_odometry(filter, 0.1 * (double)k, 0, 0);
        rcal_filter_range(filter, 0.1 * (double)k, k % 3, hypot(beacons[k % 3].x - 12, beacons[k % 3].y - 9));
    }
    assert_close(rcal_filter_estimate(filter, 4.4).y, 9, 0.2);
    rcal_filter_free(filter);
}

Test(mixture_tracking, wild_ranges_and_a_broken_beacon_move_nothing) {
    const rcal_simulation simulation = test_simulation(100, 6);
    test_scene *scene = test_scene_of(&simulation);
    for (size_t i = 0; i < scene->run.range_count; i++) {
        rcal_range *range = &scene->run.ranges[i];
        range->range = range->beacon == 0 ? -4500
                       : i % 37 == 1      ? range->range + 20
                       : i % 101 == 50    ? 1e11
                                          : range->range;
    }
    assert_between(test_score_after(test_replay(test_scene_filter(scene), scene, NULL), scene, 10).all.max, 0,
                   0.4);
}

Test(mixture_tracking, it_outlasts_a_silence_of_the_odometry_or_of_the_ranges) {
    rcal_simulation simulation = test_simulation(200, 7);
    test_scene *scene = test_scene_of(&simulation);
    scene->run.step_count /= 2;
    assert_between(test_score_after(test_replay(test_scene_filter(scene), scene, NULL), scene, 105).all.p95,
                   0, 1);
    simulation.has_odometry = false;
    scene = test_scene_of(&simulation);
    rcal_run *run = &scene->run;
    memmove(run->ranges + 500, run->ranges + 1500, (run->range_count - 1500) * sizeof *run->ranges);
    run->range_count -= 1000;
    assert_between(test_score_after(test_replay(test_scene_filter(scene), scene, NULL), scene, 151).all.max,
                   0, 0.7);
}

Test(mixture_tracking, the_fewest_hypotheses_still_find_the_robot) {
    const rcal_simulation simulation = test_simulation(60, 8);
    test_scene *scene = test_scene_of(&simulation);
    scene->options.particles = RCAL_MIN_PARTICLES;
    assert_between(test_score_after(test_replay(test_scene_filter(scene), scene, NULL), scene, 30).all.max, 0,
                   0.4);
}

/* The bearing from a cluster is all but unobservable, which is where a plain Kalman filter grows sure
 * of it. */
Test(mixture_tracking, it_stays_honest_far_from_beacons_that_stand_together) {
    rcal_simulation simulation = test_simulation(200, 1);
    simulation.has_odometry = false;
    double coverage = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        simulation.seed = test_seed(seed);
        test_scene *scene = test_scene_of(&simulation);
        rcal_random random = rcal_random_seed(test_seed(seed), 0);
        rcal_truth truth = rcal_truth_over(scene->run.truth, scene->run.truth_count);
        scene->calibration.mean.kappa = 0;
        scene->calibration.noise.value[RCAL_SIGMA] = 0.03;
        for (int j = 0; j < 4; j++) {
            scene->beacons[j].x = 50 + 2 * (j % 2);
            scene->beacons[j].y = j < 2 ? -1 : 1;
        }
        for (rcal_range *range = scene->run.ranges; range < scene->run.ranges + scene->run.range_count;
             range++) {
            const rcal_beacon *beacon = &scene->beacons[range->beacon];
            rcal_pose pose = {0};
            rcal_truth_at(&truth, range->time, &pose);
            range->range = hypot(pose.x - beacon->x, pose.y - beacon->y) +
                           scene->radios[range->beacon].offset + 0.03 * rcal_random_normal(&random);
        }
        coverage +=
            test_score_after(test_replay(test_scene_filter(scene), scene, NULL), scene, 10).coverage_90 /
            SEEDS;
    }
    assert_between(coverage, 0.85, 0.98);
}

static void expect_a_slow_robot(test_scene *scene) {
    scene->calibration.motion = (rcal_motion_calibration){.acceleration_noise = 0.12, .speed = 0.5};
}

static void expect_a_steady_robot(test_scene *scene) {
    scene->calibration.motion = (rcal_motion_calibration){.acceleration_noise = 0.12, .speed = 4};
}

Test(mixture_tracking, a_robot_faster_or_nimbler_than_the_calibrations_stays_in_its_ellipses) {
    rcal_simulation simulation = test_simulation(200, 2);
    simulation.has_odometry = false;
    simulation.speed = 4;
    assert_between(test_pool(simulation, SEEDS, expect_a_slow_robot).coverage, 0.8, 0.995);
    assert_between(test_pool(simulation, SEEDS, expect_a_steady_robot).coverage, 0.6, 0.995);
}

/* Far from a cluster of beacons every range says the same, so only their own errors average out. */
Test(mixture_tracking, an_error_that_beacons_share_does_not_average_out) {
    enum { BEACONS = 16 };
    rcal_calibration calibration = rcal_calibration_ideal(0.02);
    calibration.correlation = (rcal_correlation){0.81, 1};
    calibration.unseen.offset_sd = 0.1;
    calibration.mean.tag_offset_sd = 0.09;
    rcal_beacon beacons[BEACONS];
    for (int j = 0; j < BEACONS; j++)
        beacons[j] = (rcal_beacon){.x = cos(j), .y = sin(j), .z = NAN};
    rcal_filter_options options = rcal_filter_defaults();
    options.start = (rcal_start){20, 0, 0, 1, NAN};
    rcal_filter *filter;
    rcal_error error;
    assert_ok(rcal_filter_create(&filter, &calibration, beacons, BEACONS, &options, &error), error);
    for (size_t k = 0; k < (size_t)10 * BEACONS; k++) {
        rcal_filter_odometry(filter, 0.005 * (double)k, 0, 0);
        rcal_filter_range(filter, 0.005 * (double)k, k % BEACONS,
                          hypot(20 - beacons[k % BEACONS].x, beacons[k % BEACONS].y));
    }
    assert_close(sqrt(rcal_filter_estimate(filter, 0.8).covariance[0][0]), hypot(0.09, 0.1 / 4), 0.01);
    rcal_filter_free(filter);
}
