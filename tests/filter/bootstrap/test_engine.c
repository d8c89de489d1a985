#include "data/simulate.h"
#include "filter/replay/track_score.h"
#include "tests/support/support.h"

static const rcal_beacon square[] = {
    {"A", 0, 0, NAN}, {"B", 30, 0, NAN}, {"C", 30, 30, NAN}, {"D", 0, 30, NAN}};

static rcal_filter_options bootstrap_from(double x, double y, double position_sd) {
    rcal_filter_options options = rcal_filter_defaults();
    options.engine = RCAL_ENGINE_BOOTSTRAP;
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
        double residual, log_density;
        rcal_range_mean_at(&calibration->mean, 0, 1, &distance, &residual, NULL);
        residual = range - residual;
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

/* Replays a simulated run from an unknown start, or with the first beacon hidden from a known one. */
static rcal_score replay(rcal_simulation simulation, double *map_error) {
    rcal_run run;
    rcal_error error;
    simulation.duration = 60;
    assert_ok(rcal_simulate(&simulation, &run, &error), error);
    rcal_beacon_calibration radios[4];
    const rcal_calibration calibration = rcal_simulated_calibration(&simulation, radios);
    rcal_filter_options options = bootstrap_from(NAN, NAN, NAN);
    options.odometry = simulation.has_odometry;
    options.particles = 4000;
    const rcal_beacon surveyed = run.beacons[0];
    if (map_error) {
        run.beacons[0].x = run.beacons[0].y = NAN;
        options.start = (rcal_start){run.truth[0].x, run.truth[0].y, run.truth[0].heading, NAN, NAN};
    }
    rcal_filter *filter;
    assert_ok(rcal_filter_create(&filter, &calibration, run.beacons, 4, &options, &error), error);
    const rcal_replay_options whole = rcal_replay_defaults();
    const rcal_score_options scoring = rcal_score_defaults();
    rcal_replay_track track;
    rcal_score score;
    assert_ok(rcal_replay(filter, &run, &whole, &track, &error), error);
    assert_ok(rcal_replay_score(&track, &run, &scoring, &score, &error), error);
    rcal_mapped_beacon mapped;
    if (map_error)
        *map_error = rcal_filter_mapped(filter, 0, &mapped)
                         ? hypot(mapped.x - surveyed.x, mapped.y - surveyed.y)
                         : NAN;
    rcal_replay_track_free(&track);
    rcal_filter_free(filter);
    rcal_run_free(&run);
    return score;
}

Test(bootstrap, tracks_with_every_mean_term_in_utm_and_unix_time) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.origin_x = 583000;
    simulation.origin_y = 4477000;
    simulation.start_time = 1.7e9;
    simulation.beacon_height = 4;
    simulation.mean = (rcal_range_mean){0.03, 0.2, -0.3, 0.6, -0.4, 1};
    const rcal_score score = replay(simulation, NULL);
    assert_between(score.lock_time, 0, 10);
    assert_between(score.after_lock.median, 0, 0.12);
    assert_between(score.coverage_90, 0.75, 1);
}

Test(bootstrap, tracks_without_odometry_through_gross_outliers) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.has_odometry = false;
    simulation.noise.value[RCAL_PI_OUTLIER] = 0.05;
    simulation.noise.value[RCAL_OUTLIER_SCALE] = 8;
    const rcal_score score = replay(simulation, NULL);
    assert_between(score.lock_time, 0, 5);
    assert_between(score.after_lock.median, 0, 0.25);
}

Test(bootstrap, maps_an_unsurveyed_beacon) {
    double map_error;
    assert_between(replay(rcal_simulation_defaults(), &map_error).all.max, 0, 1);
    assert_between(map_error, 0, 0.6);
}
