#include "filter/study/stability/trials.h"

#include "filter/study/stability/sweep.h"
#include "tests/support/support.h"

static rcal_blob turned(double x, double major_sd, double minor_sd, double angle) {
    const double c = cos(angle), s = sin(angle), a = major_sd * major_sd, b = minor_sd * minor_sd;
    return (rcal_blob){.x = c * x,
                       .y = s * x,
                       .xx = a * c * c + b * s * s,
                       .xy = (a - b) * c * s,
                       .yy = a * s * s + b * c * c};
}

Test(merging, gaussians_with_shared_axes_differ_by_their_means_and_sds) {
    for (int i = 0; i < 12; i++) {
        const rcal_blob a = turned(1, 5, 1, i), b = turned(3, 2, 7, i), point = turned(1, 0, 0, i);
        assert_close(rcal_wasserstein_distance(&a, &b), 7, 1e-12);
        assert_close(rcal_wasserstein_distance(&a, &point), sqrt(26), 1e-12);
        assert_close(rcal_wasserstein_distance(&a, &a), 0, 1e-6);
    }
}

Test(merging, the_rate_ignores_the_noise_floor) {
    double falling[100], rising[100];
    for (int i = 0; i < 100; i++) {
        falling[i] = fmax(3 * exp(-0.7 * 0.25 * i), 0.05);
        rising[i] = 1 + i;
    }
    assert_close(rcal_decay_rate(falling, 100, 0.25), 0.7, 1e-12);
    cr_assert_eq(rcal_decay_rate(rising, 100, 0.25), 0);
}

Test(merging, the_advice_is_the_nearest_setting_that_is_good_on_every_count) {
    static rcal_sweep sweep = {
        .slip_count = 7,
        .inflation_count = 1,
        .range_interval = 0.1,
        .settings = {
            {.recovery = 1, .rmse = 0.1, .coverage = 0.9, .wild_rmse = 0.1, .unrecovered = 1},
            {.recovery = 9, .rmse = 0.30, .coverage = 0.9, .wild_rmse = 0.3},
            {.recovery = 2.5, .rmse = 0.31, .coverage = 0.9, .wild_rmse = 0.4},
            {.recovery = 2, .rmse = 0.30, .coverage = 0.85, .wild_rmse = 0.5},
            {.recovery = 0.5, .rmse = 0.30, .coverage = 0.9, .wild_rmse = 5},
            {.recovery = 0.5, .rmse = 0.5, .coverage = 0.9, .wild_rmse = 0.5},
            {.recovery = 0.5, .rmse = 0.2, .coverage = 0.5, .wild_rmse = 0.2},
        }};
    static const size_t advice[] = {2, 2, 2, 3, 3, 3};
    for (sweep.current = 0; sweep.current < RCAL_COUNT(advice); sweep.current++) {
        rcal_sweep_recommend(&sweep);
        cr_assert_eq(sweep.recommended, advice[sweep.current]);
    }
}
