#include "model/noise.h"
#include "model/numeric/order.h"
#include "tests/filter/scene.h"

static const rcal_beacon square[] = {
    {"A", 0, 0, NAN}, {"B", 30, 0, NAN}, {"C", 30, 30, NAN}, {"D", 0, 30, NAN}};

static rcal_filter_options bootstrap_from(double x, double y, double position_sd) {
    rcal_filter_options options = rcal_filter_defaults();
    options.engine = RCAL_ENGINE_BOOTSTRAP;
    options.seed = test_seed(1);
    options.start = (rcal_start){x, y, 0, position_sd, NAN};
    return options;
}

static rcal_filter *filter_in_square(const rcal_calibration *calibration,
                                     const rcal_filter_options *options) {
    rcal_filter *filter;
    rcal_error error;
    assert_ok(rcal_filter_create(&filter, calibration, square, RCAL_COUNT(square), options, &error), error);
    return filter;
}

/* The posterior of x for a robot near (100, 0) that hears one range from the origin, by quadrature. */
static void exact_posterior(const rcal_calibration *calibration, double range, double *mean,
                            double *variance) {
    double sums[3] = {0};
    for (int i = -500; i <= 500; i++) {
        const double dx = 0.002 * i, distance = 100 + dx;
        const double residual =
            range - (1 + calibration->mean.kappa) * distance - calibration->mean.curve * log1p(distance);
        double log_density;
        rcal_noise_log_density(&calibration->noise, 1, &residual, &distance, &log_density);
        for (int power = 0; power < 3; power++)
            sums[power] += pow(dx, power) * exp(log_density - 0.5 * dx * dx / 0.04);
    }
    *mean = sums[1] / sums[0];
    *variance = sums[2] / sums[0] - *mean * *mean;
}

Test(bootstrap, an_update_is_bayes_rule_for_every_family) {
    const rcal_noise noises[] = {
        {RCAL_FAMILY_NORMAL, {[RCAL_SIGMA] = 0.3}},
        {RCAL_FAMILY_NORMAL, {[RCAL_SIGMA] = 0.15, [RCAL_NOISE_GROWTH] = 0.01}},
        {RCAL_FAMILY_NORMAL, {[RCAL_SIGMA] = 0.3, [RCAL_PI_OUTLIER] = 0.3, [RCAL_OUTLIER_SCALE] = 2}},
        {RCAL_FAMILY_NLOS, {[RCAL_SIGMA] = 0.3, [RCAL_PI_NLOS] = 0.5, [RCAL_TAU] = 0.6}},
        {RCAL_FAMILY_STUDENT, {[RCAL_SIGMA] = 0.3, [RCAL_NU] = 3}}};
    for (size_t k = 0; k < RCAL_COUNT(noises); k++) {
        rcal_calibration calibration = rcal_calibration_ideal(1);
        calibration.noise = noises[k];
        calibration.mean = (rcal_range_mean){.kappa = 0.05, .curve = k == 1 ? 0.02 : 0};
        rcal_filter_options options = bootstrap_from(100, 0, 0.2);
        options.particles = 50001;
        rcal_filter *filter = filter_in_square(&calibration, &options);
        cr_assert(rcal_filter_range(filter, 0, 0, 105.3));
        const rcal_estimate estimate = rcal_filter_estimate(filter, 0);
        double mean, variance;
        exact_posterior(&calibration, 105.3, &mean, &variance);
        assert_close(estimate.x - 100, mean, 0.004);
        assert_relative(estimate.covariance[0][0], variance, 0.04);
        assert_relative(estimate.covariance[1][1], 0.04, 0.04);
        rcal_filter_free(filter);
    }
}

Test(bootstrap, coasting_spreads_as_the_constant_velocity_model_says) {
    rcal_calibration calibration = rcal_calibration_ideal(1e4);
    calibration.motion = (rcal_motion_calibration){.acceleration_noise = 0.5, .speed = 0.25};
    rcal_filter_options options = bootstrap_from(10, 10, 0.1);
    options.odometry = false;
    rcal_filter *filter = filter_in_square(&calibration, &options);
    const double at_first = rcal_filter_estimate(filter, 0).covariance[2][2];
    for (int t = 0; t <= 4; t++)
        rcal_filter_range(filter, t, 0, 14);
    const rcal_estimate estimate = rcal_filter_estimate(filter, 4);
    const double rate = (estimate.covariance[2][2] - at_first) / 4;
    cr_assert_geq(rate, 0.9 * 0.25);
    assert_relative(estimate.covariance[0][0], 0.01 + 16 * at_first + rate * 64 / 3, 0.08);
    assert_relative(estimate.covariance[1][3], 4 * at_first + rate * 16 / 2, 0.08);
    rcal_filter_free(filter);
}

static void stand_at(rcal_filter *filter, double x, double y, int first, int count) {
    for (int i = first; i < first + count; i++) {
        rcal_filter_odometry(filter, 0.1 * i, 0, 0);
        rcal_filter_range(filter, 0.1 * i, (size_t)i % 4, hypot(x - square[i % 4].x, y - square[i % 4].y));
    }
}

static double distance_from(rcal_filter *filter, double time, double x, double y) {
    const rcal_estimate estimate = rcal_filter_estimate(filter, time);
    return hypot(estimate.x - x, estimate.y - y);
}

Test(bootstrap, resetting_recovers_from_a_kidnap_and_passes_over_a_wild_range) {
    const rcal_calibration calibration = rcal_calibration_ideal(0.3);
    for (int resetting = 0; resetting < 2; resetting++) {
        rcal_filter_options options = bootstrap_from(5, 8, 0.3);
        options.resetting = resetting;
        rcal_filter *filter = filter_in_square(&calibration, &options);
        stand_at(filter, 5, 8, 0, 40);
        rcal_filter_range(filter, 3.95, 1, 46);
        assert_between(distance_from(filter, 4, 5, 8), 0, resetting ? 0.1 : 2);
        stand_at(filter, 25, 20, 40, 16);
        assert_between(distance_from(filter, 5.6, 25, 20), resetting ? 0 : 10, resetting ? 0.5 : 30);
        cr_assert_eq(rcal_filter_estimate(filter, 5.6).lost, !resetting);
        rcal_filter_free(filter);
    }
}

Test(bootstrap, two_rings_leave_two_modes) {
    const rcal_calibration calibration = rcal_calibration_ideal(0.5);
    rcal_filter_options options = bootstrap_from(NAN, NAN, NAN);
    options.box = (rcal_box){0, -15, 30, 15};
    rcal_filter *filter = filter_in_square(&calibration, &options);
    rcal_filter_range(filter, 0, 0, hypot(15, 10));
    rcal_filter_range(filter, 0, 1, hypot(15, 10));
    rcal_blob modes[4];
    cr_assert_geq(rcal_filter_modes(filter, 0, modes, 4), 2);
    cr_assert(rcal_filter_estimate(filter, 0).ambiguous);
    assert_close(modes[0].weight + modes[1].weight, 1, 0.02);
    assert_close(modes[0].y * modes[1].y, -100, 6);
    rcal_filter_free(filter);
}

static test_scene *bootstrap_scene(const rcal_simulation *simulation) {
    test_scene *scene = test_scene_of(simulation);
    scene->options.engine = RCAL_ENGINE_BOOTSTRAP;
    scene->options.particles = 4000;
    return scene;
}

Test(bootstrap, tracks_with_every_mean_term_in_utm_and_unix_time) {
    rcal_simulation simulation = test_simulation(60, 1);
    simulation.origin_x = 583000;
    simulation.origin_y = 4477000;
    simulation.start_time = 1.7e9;
    simulation.beacon_height = 4;
    simulation.mean = (rcal_range_mean){0.03, 0.2, -0.3, 0.6, -0.4, 1};
    const test_scene *scene = bootstrap_scene(&simulation);
    const rcal_score score = test_score_after(test_replay(test_scene_filter(scene), scene, NULL), scene, 15);
    assert_between(score.all.rmse, 0, 0.14);
    assert_between(score.coverage_90, 0.75, 1);
}

Test(bootstrap, tracks_without_odometry_through_gross_outliers) {
    rcal_simulation simulation = test_simulation(60, 1);
    simulation.has_odometry = false;
    simulation.noise.value[RCAL_PI_OUTLIER] = 0.05;
    simulation.noise.value[RCAL_OUTLIER_SCALE] = 8;
    const test_scene *scene = bootstrap_scene(&simulation);
    const rcal_score score = test_score_after(test_replay(test_scene_filter(scene), scene, NULL), scene, 5);
    assert_between(score.all.median, 0, 0.25);
    assert_between(score.all.p95, 0, 2);
}

/* Particles that share an early guess can starve the right one, so a run now and then maps poorly. */
Test(bootstrap, maps_an_unsurveyed_beacon) {
    enum { RUNS = 7 };
    double errors[RUNS];
    for (size_t k = 0; k < RUNS; k++) {
        const rcal_simulation simulation = test_simulation(60, 1 + k);
        test_scene *scene = bootstrap_scene(&simulation);
        test_scene_start_at_truth(scene);
        scene->beacons[0].x = scene->beacons[0].y = NAN;
        rcal_filter *filter = test_scene_filter(scene);
        test_replay(filter, scene, NULL);
        rcal_mapped_beacon mapped;
        cr_assert(rcal_filter_mapped(filter, 0, &mapped));
        errors[k] = hypot(mapped.x - scene->run.beacons[0].x, mapped.y - scene->run.beacons[0].y);
    }
    assert_between(rcal_median(errors, RUNS), 0, 2);
}
