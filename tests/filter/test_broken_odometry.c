/* Odometry that loses steps, holds them up or ends early, and ranges that stop. */
#include "tests/filter/scene.h"

static const double period = 0.1, speed = 2, turn_rate = 0.2;

/* Drives an arc for 5 s. Steps 31 to 34 are left out, held up until step 35, or added to it. */
typedef enum { LOST, HELD_UP, ADDED } mishap;

static rcal_estimate drive_arc(mishap kind) {
    const rcal_calibration calibration = rcal_calibration_ideal(0.1);
    rcal_filter_options options = rcal_filter_defaults();
    options.start = (rcal_start){0, 0, 0, 0, 0};
    rcal_filter *filter;
    rcal_error error;
    assert_ok(rcal_filter_create(&filter, &calibration, &(rcal_beacon){"A", 9, 9, NAN}, 1, &options, &error),
              error);
    rcal_filter_odometry(filter, 0, 0, 0);
    for (int k = 1; k <= 50; k++) {
        const bool affected = k > 30 && k < 35;
        const double seconds = period * (kind == ADDED && k == 35 ? 5 : 1);
        if (!affected || kind == HELD_UP)
            cr_assert(rcal_filter_odometry(filter, period * (affected ? 35 : k), speed * seconds,
                                           turn_rate * seconds));
    }
    const rcal_estimate estimate = rcal_filter_estimate(filter, 5);
    rcal_filter_free(filter);
    return estimate;
}

Test(broken_odometry, travel_counts_once_whether_steps_are_held_up_or_added) {
    for (mishap kind = HELD_UP; kind <= ADDED; kind++) {
        const rcal_estimate end = drive_arc(kind);
        assert_close(end.x, 10 * sin(1), 2e-3);
        assert_close(end.y, 10 * (1 - cos(1)), 2e-3);
        assert_close(end.heading, 1, 1e-9);
    }
    assert_relative(drive_arc(HELD_UP).covariance[0][0], drive_arc(ADDED).covariance[0][0], 0.05);
}

Test(broken_odometry, lost_steps_add_no_travel_but_an_sd_of_their_length) {
    const rcal_estimate lost = drive_arc(LOST), whole = drive_arc(ADDED);
    const double angle = 46 * period * turn_rate, missing = 4 * period * speed;
    assert_close(lost.x, 10 * sin(angle), 2e-3);
    assert_close(lost.y, 10 * (1 - cos(angle)), 2e-3);
    assert_close(lost.heading, angle, 1e-9);
    const double added =
        lost.covariance[0][0] + lost.covariance[1][1] - whole.covariance[0][0] - whole.covariance[1][1];
    assert_relative(sqrt(added), missing, 0.05);
}

/* A straight drive at a varying speed ends at the sum of its steps, however they are stamped or merged. */
Test(broken_odometry, no_stamps_change_the_travel) {
    const rcal_calibration calibration = rcal_calibration_ideal(0.1);
    rcal_filter_options options = rcal_filter_defaults();
    options.start = (rcal_start){0, 0, 0, 0, 0};
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (int trial = 0; trial < 40; trial++) {
        rcal_filter *filter;
        rcal_error error;
        assert_ok(
            rcal_filter_create(&filter, &calibration, &(rcal_beacon){"A", 9, 9, NAN}, 1, &options, &error),
            error);
        const double merged = 0.2 * (trial % 4), repeated = 0.1 * (trial % 5), jitter = period * (trial % 3);
        double total = 0, step = 0, stamp = 0, end = 0;
        for (int k = 1; k <= 200; k++) {
            step += period * (1 + 0.5 * rcal_random_uniform(&random));
            if (rcal_random_uniform(&random) < merged)
                continue;
            if (rcal_random_uniform(&random) >= repeated)
                stamp = period * k + jitter * rcal_random_uniform(&random);
            cr_assert(rcal_filter_odometry(filter, stamp, step, 0));
            end = fmax(end, stamp);
            total += step;
            step = 0;
        }
        /* At rest, so that a stamp's being early does not count. */
        rcal_filter_odometry(filter, end + 0.9, 0, 0);
        assert_close(rcal_filter_estimate(filter, end + 0.9).x, total, 1e-3);
        rcal_filter_free(filter);
    }
}

static double error_growth_with_uneven_steps(uint64_t seed) {
    const rcal_simulation simulation = test_simulation(200, seed);
    test_scene *scene = test_scene_of(&simulation);
    const rcal_score whole = test_score_after(test_replay(test_scene_filter(scene), scene, NULL), scene, 20);
    rcal_random random = rcal_random_seed(test_seed(1), seed);
    rcal_odometry_step *steps = scene->run.steps;
    size_t kept = 1;
    for (size_t i = 1; i + 1 < scene->run.step_count; i++) {
        const double chance = rcal_random_uniform(&random);
        if (chance < 0.2) {
            steps[i + 1].distance += steps[i].distance;
            steps[i + 1].dheading += steps[i].dheading;
            continue;
        }
        steps[kept] = steps[i];
        steps[kept].time = chance > 0.8 ? steps[kept - 1].time : steps[i].time;
        kept++;
    }
    scene->run.step_count = kept;
    const rcal_score uneven = test_score_after(test_replay(test_scene_filter(scene), scene, NULL), scene, 20);
    return uneven.all.rmse / whole.all.rmse;
}

Test(broken_odometry, steps_that_are_merged_or_stamped_as_the_last_track_nearly_as_well) {
    double mean = 0;
    for (uint64_t seed = 0; seed < 8; seed++)
        mean += error_growth_with_uneven_steps(seed) / 8;
    assert_between(mean, 0.9, 1.3);
}

Test(broken_odometry, losing_a_fifth_of_the_steps_leaves_the_track_honest) {
    enum { RUNS = 6 };
    double ratio = 0, coverage = 0;
    for (int run = 0; run < RUNS; run++) {
        const rcal_simulation simulation = test_simulation(200, 3 + run);
        test_scene *scene = test_scene_of(&simulation);
        const rcal_score whole =
            test_score_after(test_replay(test_scene_filter(scene), scene, NULL), scene, 20);
        rcal_random random = rcal_random_seed(test_seed(1), run);
        size_t kept = 0;
        for (size_t i = 0; i < scene->run.step_count; i++)
            if (rcal_random_uniform(&random) > 0.2)
                scene->run.steps[kept++] = scene->run.steps[i];
        scene->run.step_count = kept;
        const rcal_score holed =
            test_score_after(test_replay(test_scene_filter(scene), scene, NULL), scene, 20);
        ratio += holed.all.rmse / whole.all.rmse / RUNS;
        coverage += holed.coverage_90 / RUNS;
    }
    assert_between(ratio, 1, 3);
    assert_between(coverage, 0.82, 0.99);
}

Test(broken_odometry, smoothing_helps_after_the_odometry_has_ended) {
    const rcal_simulation simulation = test_simulation(200, 3);
    test_scene *scene = test_scene_of(&simulation);
    scene->run.step_count /= 4;
    rcal_replay_options options = rcal_replay_defaults();
    const rcal_score filtered =
        test_score_after(test_replay(test_scene_filter(scene), scene, &options), scene, 60);
    options.smooth = true;
    const rcal_score smoothed =
        test_score_after(test_replay(test_scene_filter(scene), scene, &options), scene, 60);
    assert_between(smoothed.all.rmse, 0, 0.85 * filtered.all.rmse);
}

Test(broken_odometry, with_neither_odometry_nor_ranges_the_robot_is_soon_lost) {
    rcal_simulation simulation = test_simulation(30, 3);
    simulation.has_odometry = false;
    test_scene *scene = test_scene_of(&simulation);
    scene->calibration.motion.acceleration_noise = 0.25;
    rcal_filter *filter = test_scene_filter(scene);
    const rcal_replay_track *track = test_replay(filter, scene, NULL);
    const double end = track->poses[track->count - 1].time;
    const rcal_estimate now = rcal_filter_estimate(filter, end),
                        later = rcal_filter_estimate(filter, end + 100);
    cr_assert(!now.lost && later.lost);
    /* The hypotheses' spread may change too, by at most the variance of a uniform heading. */
    assert_between(later.covariance[2][2] - now.covariance[2][2] - pow(1.4 * 0.25, 2) * 100, -3.3, 3.3);
}
