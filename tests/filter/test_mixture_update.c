/* One step of the mixture engine, against sums over a grid and closed forms. */
#include "filter/mixture/bank.h"
#include "model/numeric/circle.h"
#include "tests/filter/scene.h"

#include <stdlib.h>

/* So far from the beacon that the ring is straight, and the posterior is one-dimensional. */
static void assert_matches_grid(const rcal_noise *noise, double residual, double tolerance) {
    const double prior_sd = 0.3, distance = 1000;
    const rcal_beacon beacon = {"a", 0, 0, NAN};
    rcal_calibration calibration = rcal_calibration_ideal(1);
    calibration.noise = *noise;
    rcal_filter_options options = rcal_filter_defaults();
    options.start = (rcal_start){distance, 0, 0, prior_sd, NAN};
    rcal_filter *filter;
    rcal_error error;
    assert_ok(rcal_filter_create(&filter, &calibration, &beacon, 1, &options, &error), error);
    rcal_filter_range(filter, 0, 0, distance + residual);
    const rcal_estimate estimate = rcal_filter_estimate(filter, 0);
    rcal_filter_free(filter);
    double mass = 0, first = 0, second = 0;
    for (int k = -3000; k <= 3000; k++) {
        const double x = k * 1e-3, left = residual - x;
        double log_density;
        rcal_noise_log_density(noise, 1, &left, &distance, &log_density);
        const double weight = exp(log_density - 0.5 * x * x / (prior_sd * prior_sd));
        mass += weight;
        first += weight * x;
        second += weight * x * x;
    }
    assert_close(estimate.x - distance, first / mass, tolerance * prior_sd);
    assert_relative(sqrt(estimate.covariance[0][0]), sqrt(second / mass - pow(first / mass, 2)), tolerance);
}

Test(mixture_update, the_posterior_has_the_exact_moments_under_each_noise) {
    rcal_noise noise = {RCAL_FAMILY_NORMAL,
                        {[RCAL_SIGMA] = 0.2, [RCAL_PI_NLOS] = 0.2, [RCAL_TAU] = 0.8, [RCAL_NU] = 3}};
    assert_matches_grid(&noise, 0.4, 1e-3);
    for (int step = -2; step <= 4; step++) {
        noise.family = RCAL_FAMILY_NLOS;
        assert_matches_grid(&noise, 0.4 * step, 0.06);
        noise.family = RCAL_FAMILY_STUDENT;
        assert_matches_grid(&noise, 0.4 * step, 0.06);
    }
    noise.family = RCAL_FAMILY_NORMAL;
    noise.value[RCAL_PI_OUTLIER] = 0.1;
    noise.value[RCAL_OUTLIER_SCALE] = 4;
    assert_matches_grid(&noise, -1, 0.06);
    noise.value[RCAL_NOISE_GROWTH] = 1e-3;
    assert_matches_grid(&noise, -1, 0.06);
}

Test(mixture_update, merging_keeps_the_moments_across_the_heading_seam) {
    enum { HEADING = 2 };
    const rcal_motion_model model = rcal_motion_states(2, true, false);
    double values[128];
    rcal_bank bank = rcal_bank_sized(
        (rcal_bank){.model = &model, .motion = 4, .map = 4, .rows = 4, .capacity = 3, .values = values});
    const double weights[] = {0.6, 0.2, 0.2}, xs[] = {0, 0.4, 30},
                 headings[] = {RCAL_PI - 0.02, 0.06 - RCAL_PI, 0};
    for (size_t k = 0; k < 3; k++) {
        const rcal_hypothesis h = rcal_bank_add(&bank, weights[k]);
        h.mean[RCAL_X] = xs[k];
        h.mean[HEADING] = headings[k];
        for (size_t i = 0; i < RCAL_STATES; i++)
            h.covariance[i * (RCAL_STATES + 1)] = 1;
    }
    rcal_bank_merge(&bank);
    const rcal_hypothesis merged = rcal_bank_best(&bank);
    cr_assert_eq(bank.count, 2);
    assert_close(*merged.weight, 0.8, 1e-12);
    assert_close(merged.mean[RCAL_X], 0.1, 1e-12);
    assert_close(merged.mean[HEADING], RCAL_PI, 1e-12);
    assert_close(merged.covariance[0], 1 + 0.75 * 0.25 * 0.16, 1e-12);
    assert_close(merged.covariance[HEADING], 0.75 * 0.25 * 0.4 * 0.08, 1e-12);
}

Test(mixture_update, the_inline_direction_is_libms) {
    for (int k = -20000; k <= 20000; k++) {
        const rcal_direction direction = rcal_direction_of(k * 1e-3);
        assert_close(direction.c, cos(k * 1e-3), 1e-14);
        assert_close(direction.s, sin(k * 1e-3), 1e-14);
    }
}

Test(mixture_update, ranges_give_a_ring_then_two_places_then_one) {
    const rcal_beacon beacons[] = {{"a", 0, 0, NAN}, {"b", 30, 0, NAN}, {"c", 10, 30, NAN}};
    const rcal_calibration calibration = rcal_calibration_ideal(0.2);
    rcal_filter_options options = rcal_filter_defaults();
    options.box = (rcal_box){-50, -50, 50, 50};
    rcal_filter *filter;
    rcal_error error;
    rcal_blob modes[2];
    assert_ok(rcal_filter_create(&filter, &calibration, beacons, 3, &options, &error), error);
    rcal_filter_range(filter, 0, 0, hypot(12, 9));
    cr_assert(rcal_filter_estimate(filter, 0).lost);
    assert_close(rcal_filter_mass_within(filter, 0, 15, 0, 15), 1.0 / 3, 0.01);
    rcal_filter_range(filter, 0, 1, hypot(18, 9));
    cr_assert(rcal_filter_estimate(filter, 0).ambiguous);
    cr_assert_eq(rcal_filter_modes(filter, 0, modes, 2), 2);
    assert_close(modes[0].weight, 0.5, 0.02);
    assert_close(fabs(modes[0].y - modes[1].y), 18, 0.1);
    rcal_filter_range(filter, 0, 2, hypot(2, 21));
    const rcal_estimate estimate = rcal_filter_estimate(filter, 0);
    cr_assert_not(estimate.lost || estimate.ambiguous);
    assert_between(hypot(estimate.x - 12, estimate.y - 9), 0, 0.05);
    const rcal_forecast *forecasts;
    double expected = 0;
    for (size_t k = rcal_filter_forecast(filter, 0, 1, &forecasts); k-- > 0;)
        expected += forecasts[k].weight * forecasts[k].range;
    assert_close(expected, hypot(18, 9), 0.1);
    rcal_filter_free(filter);
}
