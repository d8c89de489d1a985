/* The mixture engine where the calibration saw less than the run holds: it learns the rest, or owns up
 * to it. */
#include "tests/filter/scene.h"

enum { SEEDS = 4 };

static rcal_simulation hall(void) {
    rcal_simulation simulation = test_simulation(150, 1);
    simulation.size = 20;
    /* The simulator's path is a polygon, whose corners would pass for a lever arm. */
    simulation.pose_rate = 50;
    simulation.noise.value[RCAL_SIGMA] = 0.05;
    return simulation;
}

static void assert_honest(test_pooled pooled, double worst_rmse) {
    assert_between(pooled.rmse, 0, worst_rmse);
    assert_between(pooled.coverage, 0.6, 0.995);
    assert_between(pooled.flagged, 0, 0.03);
}

static void deny_lag_lever_and_current(test_scene *scene) {
    rcal_range_mean *mean = &scene->calibration.mean;
    mean->time_offset = mean->lever_x = mean->lever_y = scene->calibration.odometry.current = 0;
}

static void admit_lag_and_lever(test_scene *scene) {
    rcal_range_mean *mean = &scene->calibration.mean;
    deny_lag_lever_and_current(scene);
    mean->time_offset_sd = mean->lever_x_sd = mean->lever_y_sd = 0.2;
}

/* Lag and lever arm both put the tag about 0.2 m ahead, so the errors would be that large if
 * left unlearnt. */
Test(mixture_trust, a_lag_and_a_lever_arm_with_sds_are_learnt_or_allowed_for) {
    rcal_simulation simulation = hall();
    simulation.mean.time_offset = 0.2;
    simulation.mean.lever_x = 0.2;
    assert_honest(test_pool(simulation, SEEDS, admit_lag_and_lever), 0.15);
    simulation.has_odometry = false;
    assert_between(test_pool(simulation, SEEDS, admit_lag_and_lever).coverage, 0.8, 1);
}

Test(mixture_trust, a_current_is_learnt_whether_or_not_the_calibration_met_one) {
    rcal_simulation simulation = hall();
    simulation.current = 0.15;
    assert_honest(test_pool(simulation, SEEDS, NULL), 0.06);
    assert_honest(test_pool(simulation, SEEDS, deny_lag_lever_and_current), 0.12);
}

Test(mixture_trust, a_tag_that_was_moved_is_noticed) {
    rcal_simulation simulation = hall();
    simulation.duration = 300;
    simulation.mean.lever_x = 0.4;
    assert_honest(test_pool(simulation, SEEDS, deny_lag_lever_and_current), 0.2);
}

static void deny_most_noise(test_scene *scene) {
    scene->calibration.noise.value[RCAL_SIGMA] /= 2.5;
    scene->calibration.correlation = (rcal_correlation){0};
}

Test(mixture_trust, multipath_that_the_calibration_never_met_widens_the_ellipses) {
    rcal_simulation simulation = hall();
    simulation.noise.value[RCAL_SIGMA] = 0.12;
    simulation.multipath = (rcal_correlation){.share = 0.8, .length = 1};
    assert_honest(test_pool(simulation, SEEDS, deny_most_noise), 0.12);
}

/* Averaging 2,000 ranges would claim an sd of millimetres. The lasting part leaves sigma root(share / 2). */
Test(mixture_trust, a_parked_robot_does_not_average_multipath_away) {
    const rcal_beacon cross[] = {
        {"e", 10, 0, NAN}, {"n", 0, 10, NAN}, {"w", -10, 0, NAN}, {"s", 0, -10, NAN}};
    rcal_calibration calibration = rcal_calibration_ideal(0.1);
    calibration.correlation = (rcal_correlation){.share = 0.8, .length = 0.5};
    for (int odometry = 0; odometry < 2; odometry++) {
        rcal_filter_options options = rcal_filter_defaults();
        options.odometry = odometry;
        options.start = (rcal_start){odometry ? 0 : NAN, 0, 0, 1, NAN};
        calibration.motion = (rcal_motion_calibration){.acceleration_noise = 0.01, .speed = 0.1};
        rcal_filter *filter;
        rcal_error error;
        assert_ok(rcal_filter_create(&filter, &calibration, cross, 4, &options, &error), error);
        for (size_t k = 0; k < 2000; k++) {
            rcal_filter_odometry(filter, 0.05 * (double)k, 0, 0);
            rcal_filter_range(filter, 0.05 * (double)k, k % 4, 10 + 1e-3 * sin((double)k));
        }
        assert_relative(sqrt(rcal_filter_estimate(filter, 100).covariance[0][0]), 0.1 * sqrt(0.4), 0.15);
        rcal_filter_free(filter);
    }
}

static rcal_filter *parked_in_a_cross(const rcal_calibration *calibration) {
    static const rcal_beacon cross[] = {
        {"e", 10, 0, NAN}, {"n", 0, 10, NAN}, {"w", -10, 0, NAN}, {"s", 0, -10, NAN}};
    rcal_filter_options options = rcal_filter_defaults();
    options.start = (rcal_start){0, 0, 0, 1, NAN};
    rcal_filter *filter;
    rcal_error error;
    assert_ok(rcal_filter_create(&filter, calibration, cross, 4, &options, &error), error);
    return filter;
}

/* Each beacon in turn, with an error that is white and one that is each beacon's for 2 s. Returns the sd of
 * x. */
static double listen_parked(rcal_filter *filter, size_t from, size_t to, double white, double lasting) {
    rcal_random random = rcal_random_seed(test_seed(1), from);
    double bias[4] = {0};
    for (size_t k = from; k < to; k++) {
        bias[k % 4] = k % 40 < 4 ? lasting * rcal_random_normal(&random) : bias[k % 4];
        rcal_filter_odometry(filter, 0.05 * (double)k, 0, 0);
        rcal_filter_range(filter, 0.05 * (double)k, k % 4,
                          10 + bias[k % 4] + white * rcal_random_normal(&random));
    }
    return sqrt(rcal_filter_estimate(filter, 0.05 * (double)to).covariance[0][0]);
}

/* Opposite beacons cancel it, which leaves sigma root(share (1 - common) / 2). */
Test(mixture_trust, an_error_that_all_beacons_share_does_not_move_a_robot_among_them) {
    rcal_calibration calibration = rcal_calibration_ideal(0.1);
    calibration.correlation = (rcal_correlation){.share = 0.8, .length = 0.5, .common = 0.75};
    rcal_filter *filter = parked_in_a_cross(&calibration);
    assert_relative(listen_parked(filter, 0, 2000, 1e-3, 0), 0.1 * sqrt(0.1), 0.05);
    rcal_filter_free(filter);
}

Test(mixture_trust, noise_that_a_bad_spell_added_is_given_back) {
    rcal_calibration calibration = rcal_calibration_ideal(0.1);
    calibration.correlation = (rcal_correlation){.share = 0.3, .time = 2};
    rcal_filter *filter = parked_in_a_cross(&calibration);
    const rcal_forecast *forecast;
    double variance[3];
    for (size_t spell = 0, from = 0; spell < 3; spell++) {
        const size_t to = from + (spell == 2 ? 6000 : 1000);
        listen_parked(filter, from, to, 0.08, spell == 1 ? 0.2 : 0);
        rcal_filter_forecast(filter, 0.05 * (double)(to - 1), 0, &forecast);
        variance[spell] = forecast->variance;
        from = to;
    }
    assert_between(variance[1] / variance[0], 1.5, INFINITY);
    assert_between(variance[2] / variance[0], 0, 1.1);
    rcal_filter_free(filter);
}

Test(mixture_trust, the_heading_grows_unsure_with_turning) {
    double variance[2];
    for (size_t slips = 0; slips < 2; slips++) {
        rcal_calibration calibration = rcal_calibration_ideal(0.1);
        calibration.odometry.turning_noise = 0.1 * (double)slips;
        rcal_filter *filter = parked_in_a_cross(&calibration);
        for (int k = 0; k <= 40; k++)
            rcal_filter_odometry(filter, 0.1 * k, 0, k == 0 ? 0 : k % 2 ? 0.05 : -0.05);
        listen_parked(filter, 81, 82, 0, 0);
        variance[slips] = rcal_filter_estimate(filter, 4.1).covariance[2][2];
        rcal_filter_free(filter);
    }
    assert_relative(variance[1] - variance[0], 0.1 * 0.1 * 2, 0.01);
}

static void forget_that_walls_last(test_scene *scene) {
    scene->calibration.blockage = (rcal_blockage){0};
}

Test(mixture_trust, following_each_blockage_beats_drawing_it_afresh) {
    rcal_simulation simulation = hall();
    simulation.beacon_count = 6;
    simulation.noise =
        (rcal_noise){RCAL_FAMILY_NLOS, {[RCAL_SIGMA] = 0.05, [RCAL_PI_NLOS] = 0.3, [RCAL_TAU] = 0.3}};
    simulation.blockage = (rcal_blockage){.growth = 1, .length = 8};
    const test_pooled followed = test_pool(simulation, SEEDS, NULL);
    assert_honest(followed, 0.08);
    cr_assert_lt(followed.rmse, test_pool(simulation, SEEDS, forget_that_walls_last).rmse);
}

static void block_one_beacon_for_a_while(test_scene *scene) {
    for (size_t i = scene->run.range_count / 3; i < 2 * scene->run.range_count / 3; i++)
        scene->run.ranges[i].range += scene->run.ranges[i].beacon == 0 ? 0.7 : 0;
}

Test(mixture_trust, a_wall_that_the_calibration_never_met_moves_nothing) {
    assert_honest(test_pool(hall(), SEEDS, block_one_beacon_for_a_while), 0.06);
}

/* Small delays that never last, as a skewed noise is fitted. */
Test(mixture_trust, nor_does_it_under_a_calibration_that_met_only_independent_delays) {
    rcal_simulation simulation = hall();
    simulation.has_odometry = false;
    simulation.beacon_count = 6;
    simulation.noise =
        (rcal_noise){RCAL_FAMILY_NLOS, {[RCAL_SIGMA] = 0.05, [RCAL_PI_NLOS] = 0.1, [RCAL_TAU] = 0.15}};
    assert_honest(test_pool(simulation, SEEDS, block_one_beacon_for_a_while),
                  1.3 * test_pool(simulation, SEEDS, NULL).rmse);
}

static void leave_the_site(test_scene *scene) {
    scene->calibration.site = (rcal_site_calibration){.survey_sd = 0.3};
}

Test(mixture_trust, a_rough_survey_is_replaced_on_its_own_site_and_learnt_on_another) {
    rcal_simulation simulation = hall();
    simulation.survey_sd = 0.3;
    assert_honest(test_pool(simulation, SEEDS, NULL), 0.06);
    /* Ranges show the beacons' shape, and not where it lies, so whole runs are in or out together. */
    simulation.duration = 40;
    assert_honest(test_pool(simulation, 8 * SEEDS, leave_the_site), 0.4);
}

/* With so much of the noise lasting, a track explains the beacons that suit it far more sharply than any
 * search. */
Test(mixture_trust, a_mirror_image_is_given_up_when_errors_last_and_a_beacon_is_broken) {
    const rcal_beacon square[] = {{"a", 0, 0, NAN}, {"b", 30, 0, NAN}, {"c", 30, 25, NAN}, {"d", 0, 25, NAN}};
    rcal_calibration calibration = rcal_calibration_ideal(0.5);
    calibration.correlation = (rcal_correlation){.share = 0.995, .time = 2};
    calibration.unseen.offset_sd = 0.3;
    rcal_filter_options options = rcal_filter_defaults();
    options.odometry = false;
    options.start = (rcal_start){11, -10, NAN, NAN, NAN};
    rcal_filter *filter;
    rcal_error error;
    assert_ok(rcal_filter_create(&filter, &calibration, square, 4, &options, &error), error);
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (size_t k = 0; k < 1600; k++) {
        const double range = k % 4 == 2 ? 31 : hypot(square[k % 4].x - 11, square[k % 4].y - 10);
        rcal_filter_range(filter, 0.0125 * (double)k, k % 4, range + 0.04 * rcal_random_normal(&random));
    }
    const rcal_estimate estimate = rcal_filter_estimate(filter, 20);
    assert_between(hypot(estimate.x - 11, estimate.y - 10), 0, 0.5);
    rcal_filter_free(filter);
}

/* Beacons on the box's edge cannot tell its inside from its mirror image, and the robot keeps touching it. */
Test(mixture_trust, a_box_bounds_either_engine) {
    const rcal_beacon line[] = {{"a", 0, 0, NAN}, {"b", 10, 0, NAN}, {"c", 20, 0, NAN}};
    const rcal_calibration calibration = rcal_calibration_ideal(0.1);
    for (rcal_engine_kind engine = 0; engine < RCAL_ENGINE_COUNT; engine++) {
        rcal_filter_options options = rcal_filter_defaults();
        options.engine = engine;
        options.particles = 1000;
        options.odometry = false;
        options.box = (rcal_box){0, 0, 20, 20};
        options.seed = test_seed(1);
        rcal_filter *filter;
        rcal_error error;
        assert_ok(rcal_filter_create(&filter, &calibration, line, 3, &options, &error), error);
        rcal_random random = rcal_random_seed(test_seed(2), 0);
        double squares = 0;
        for (size_t k = 0; k < 1200; k++) {
            const double t = 0.1 * (double)k, x = 10 + 8 * sin(t / 11), y = 4.1 + 4 * cos(t / 6);
            rcal_filter_range(filter, t, k % 3,
                              hypot(x - line[k % 3].x, y) + 0.1 * rcal_random_normal(&random));
            const rcal_estimate estimate = rcal_filter_estimate(filter, t);
            cr_assert_geq(estimate.y, -1e-6);
            squares += k >= 200 ? (estimate.y - y) * (estimate.y - y) / 1000 : 0;
        }
        assert_between(sqrt(squares), 0, 0.7);
        rcal_filter_free(filter);
    }
}
