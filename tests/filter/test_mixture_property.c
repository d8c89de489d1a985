/* Whatever it is fed, the mixture engine's belief stays a belief. */
#include "tests/filter/scene.h"

enum { CASES = 60, EVENTS = 150, MOST_BEACONS = 5 };

static double log_uniform(rcal_random *random, double low, double high) {
    return low * pow(high / low, rcal_random_uniform(random));
}

static bool one_in(rcal_random *random, size_t n) {
    return rcal_random_index(random, n) == 0;
}

static rcal_calibration any_calibration(rcal_random *random) {
    rcal_calibration c = rcal_calibration_ideal(log_uniform(random, 1e-3, 10));
    c.noise.family = (rcal_family_kind)rcal_random_index(random, RCAL_FAMILY_COUNT);
    c.noise.value[RCAL_PI_NLOS] = rcal_random_uniform(random);
    c.noise.value[RCAL_TAU] = c.noise.value[RCAL_OUTLIER_SCALE] = log_uniform(random, 0.01, 20);
    c.noise.value[RCAL_NU] = log_uniform(random, 1, 100);
    c.noise.value[RCAL_PI_OUTLIER] = one_in(random, 2) ? 0.1 : 0;
    c.noise.value[RCAL_NOISE_GROWTH] = one_in(random, 3) ? log_uniform(random, 1e-3, 1) : 0;
    c.correlation = (rcal_correlation){one_in(random, 2), log_uniform(random, 0.01, 100)};
    c.correlation.time *= one_in(random, 2);
    c.correlation.length = one_in(random, 2);
    c.mean = (rcal_range_mean){.lever_x = one_in(random, 3), .tag_height = one_in(random, 3)};
    c.blockage = (rcal_blockage){one_in(random, 2), one_in(random, 2)};
    c.site.survey_sd = one_in(random, 3);
    c.unseen.offset_sd = one_in(random, 2) ? 0 : log_uniform(random, 1e-3, 1);
    return c;
}

static rcal_filter *any_filter(rcal_random *random, rcal_beacon *beacons, size_t count) {
    const rcal_calibration calibration = any_calibration(random);
    rcal_filter_options options = rcal_filter_defaults();
    options.particles = (size_t)log_uniform(random, RCAL_MIN_PARTICLES, 600);
    options.odometry = one_in(random, 2);
    options.dimensions = count >= 3 && one_in(random, 3) ? 3 : 2;
    options.resetting = !one_in(random, 5);
    options.slip = one_in(random, 4) ? one_in(random, 2) : options.slip;
    if (one_in(random, 3))
        options.box = (rcal_box){-1, -1, log_uniform(random, 1e-3, 100), 1};
    const bool maps = one_in(random, 2);
    if (maps || one_in(random, 3))
        options.start = (rcal_start){0, 0, 0, one_in(random, 2) ? 0 : NAN, NAN};
    for (size_t j = 0; j < count; j++)
        beacons[j] = (rcal_beacon){.x = 10 * (double)rcal_random_index(random, 3),
                                   .y = 10 * (double)rcal_random_index(random, 3),
                                   .z = NAN};
    rcal_beacon told[MOST_BEACONS];
    for (size_t j = 0; j < count; j++)
        told[j] = maps && one_in(random, 2) ? (rcal_beacon){.x = NAN, .y = NAN, .z = NAN} : beacons[j];
    rcal_filter *filter;
    rcal_error error;
    assert_ok(rcal_filter_create(&filter, &calibration, told, count, &options, &error), error);
    return filter;
}

static bool is_sound(rcal_filter *filter, double time, size_t beacon) {
    const rcal_estimate e = rcal_filter_estimate(filter, time);
    const rcal_forecast *forecasts;
    const size_t count = rcal_filter_forecast(filter, time, beacon, &forecasts);
    double mass = count == 0;
    for (size_t k = 0; k < count; k++)
        mass += isfinite(forecasts[k].range + forecasts[k].variance) ? forecasts[k].weight : NAN;
    rcal_mapped_beacon mapped = {0};
    rcal_filter_mapped(filter, beacon, &mapped);
    return isfinite(e.x + e.y + e.heading + e.covariance[0][0] + e.covariance[1][1] + mapped.x + mapped.xx) &&
           e.covariance[0][0] >= 0 && e.covariance[1][1] >= 0 && mapped.xx >= 0 &&
           isnan(e.z) == isnan(e.sd_z) && fabs(mass - 1) < 1e-9;
}

static void feed_any_measurements(uint64_t seed) {
    rcal_random random = rcal_random_seed(seed, 0);
    rcal_beacon beacons[MOST_BEACONS];
    const size_t count = 1 + rcal_random_index(&random, MOST_BEACONS);
    rcal_filter *filter = any_filter(&random, beacons, count);
    const size_t fault_period = 1 + rcal_random_index(&random, 20);
    double time = 0, x = 0;
    for (int event = 0; event < EVENTS; event++) {
        const size_t j = rcal_random_index(&random, count);
        const double step = one_in(&random, 2) ? 0 : 0.3;
        time += one_in(&random, 5) ? 0 : one_in(&random, 40) ? 1e3 : 0.1;
        x += step;
        if (!one_in(&random, 10))
            rcal_filter_odometry(filter, time, one_in(&random, 50) ? 1e3 : step, one_in(&random, 30) ? 2 : 0);
        const double fault = (one_in(&random, 3) ? -1 : 1) * log_uniform(&random, 1e-6, 1e9);
        rcal_filter_range(filter, time - one_in(&random, 10), j,
                          one_in(&random, fault_period) ? fault : hypot(x - beacons[j].x, beacons[j].y));
        const size_t other = rcal_random_index(&random, count);
        const rcal_range difference = {
            time,
            one_in(&random, fault_period)
                ? fault
                : hypot(x - beacons[j].x, beacons[j].y) - hypot(x - beacons[other].x, beacons[other].y),
            .beacon = (int)j, .kind = RCAL_KIND_DIFFERENCE, .reference = (short)other};
        if (one_in(&random, 4))
            rcal_filter_measure(filter, &difference);
        cr_assert(is_sound(filter, time, j), "seed %d, event %d", (int)seed, event);
    }
    rcal_filter_free(filter);
}

Test(mixture_property, any_measurements_leave_a_finite_belief) {
    for (uint64_t seed = 1; seed <= CASES; seed++)
        feed_any_measurements(test_seed(seed));
}
