#include "model/numeric/random.h"
#include "tests/sampler/targets.h"

static rcal_mode find(const rcal_density *density, const double *initial, const double *scales) {
    rcal_mode mode;
    rcal_error error;
    assert_ok(rcal_mode_find(density, initial, scales, &mode, &error), error);
    return mode;
}

static void assert_finds_gaussian(const gaussian *target, const double *scales, size_t most_gradients) {
    const rcal_density density = gaussian_density(target);
    const size_t n = target->dimension;
    rcal_mode mode = find(&density, NULL, scales);
    cr_assert(mode.usable);
    double evidence = 0.5 * (double)(n - 1) * log1p(-target->correlation * target->correlation), worst = 0;
    for (size_t i = 0; i < n; i++) {
        assert_close(mode.position[i], target->mean[i], 0.01 * target->sd[i]);
        evidence += log(sqrt(2 * RCAL_PI) * target->sd[i]);
        for (size_t j = 0; j < n; j++)
            worst = fmax(worst, fabs(mode.covariance[i * n + j] - gaussian_covariance(target, i, j)) /
                                    (target->sd[i] * target->sd[j]));
    }
    assert_close(worst, 0, 1e-3);
    assert_close(mode.log_evidence, evidence, 1e-3);
    assert_between((double)mode.gradients, 1, (double)most_gradients);
    rcal_mode_free(&mode);
}

Test(mode, finds_gaussians_of_any_scale_in_a_few_hessians) {
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (int trial = 0; trial < 100; trial++) {
        const size_t n = 1 + rcal_random_index(&random, 12);
        const double correlation = 1.998 * rcal_random_uniform(&random) - 0.999;
        const gaussian target = gaussian_make(n, correlation, 9 * rcal_random_uniform(&random), 300);
        assert_finds_gaussian(&target, NULL, 6 * n + 8);
    }
}

Test(mode, rough_scales_leave_one_hessian_to_measure) {
    const gaussian target = gaussian_make(200, 0.3, 3, 20);
    double scales[MOST_COORDINATES];
    for (size_t i = 0; i < target.dimension; i++)
        scales[i] = target.sd[i] * (i % 3 ? 0.8 : 1.3);
    assert_finds_gaussian(&target, scales, 300);
}

/* A million measurements with the given mean and sd; the coordinates are the mean and the log sd. */
static double measurements(const void *context, const double *x, double *gradient) {
    const double *sample_moments = context, count = 1e6, precision = exp(-2 * x[1]);
    const double miss = sample_moments[0] - x[0],
                 square = miss * miss + sample_moments[1] * sample_moments[1];
    gradient[0] = count * miss * precision;
    gradient[1] = count * (square * precision - 1);
    return -count * (x[1] + 0.5 * square * precision);
}

Test(mode, climbs_from_far_outside_the_concave_region) {
    static const double cases[][2] = {{5e3, 1e-2}, {0.001, 1e-5}, {-40, 3e4}, {4.2e6, 0.5}};
    for (size_t i = 0; i < RCAL_COUNT(cases); i++) {
        rcal_mode mode = find(&(rcal_density){2, measurements, cases[i]}, NULL, NULL);
        cr_assert(mode.usable, "case %zu", i);
        assert_close(mode.position[0], cases[i][0], 1e-4 * cases[i][1]);
        assert_close(mode.position[1], log(cases[i][1]), 1e-4);
        assert_relative(sqrt(mode.covariance[0]), 1e-3 * cases[i][1], 0.01);
        assert_between((double)mode.gradients, 1, 400);
        rcal_mode_free(&mode);
    }
}

static double banana(const void *context, const double *x, double *gradient) {
    (void)context;
    const double bend = x[1] - x[0] * x[0];
    gradient[0] = 400 * bend * x[0] + 2 * (1 - x[0]);
    gradient[1] = -200 * bend;
    return -100 * bend * bend - (1 - x[0]) * (1 - x[0]);
}

Test(mode, follows_rosenbrocks_valley) {
    rcal_mode mode = find(&(rcal_density){2, banana, NULL}, (const double[]){-1.2, 1}, NULL);
    cr_assert(mode.usable);
    assert_close(mode.position[0], 1, 1e-3);
    assert_relative(mode.covariance[0], 0.5, 0.02);
    rcal_mode_free(&mode);
}

static double two_peaks(const void *context, const double *x, double *gradient) {
    (void)context;
    gradient[0] = -4 * x[0] * (x[0] * x[0] - 4);
    gradient[1] = -x[1];
    return -(x[0] * x[0] - 4) * (x[0] * x[0] - 4) - 0.5 * x[1] * x[1];
}

Test(mode, leaves_a_saddle) {
    rcal_mode mode = find(&(rcal_density){2, two_peaks, NULL}, NULL, NULL);
    cr_assert(mode.usable);
    assert_close(fabs(mode.position[0]), 2, 1e-3);
    rcal_mode_free(&mode);
}

static double level_ridge(const void *context, const double *x, double *gradient) {
    (void)context;
    gradient[0] = gradient[1] = 3 - x[0] - x[1];
    return -0.5 * gradient[0] * gradient[0];
}

static double endless_slope(const void *context, const double *x, double *gradient) {
    (void)context;
    gradient[0] = 1;
    gradient[1] = -x[1];
    return x[0] - 0.5 * x[1] * x[1];
}

Test(mode, no_peak_is_a_result) {
    const rcal_density densities[] = {{2, level_ridge, NULL}, {2, endless_slope, NULL}};
    for (size_t i = 0; i < RCAL_COUNT(densities); i++) {
        rcal_mode mode = find(&densities[i], NULL, NULL);
        cr_assert(!mode.usable && isnan(mode.log_evidence), "density %zu", i);
        cr_assert(mode.covariance[0] > 0 && mode.covariance[1] == 0);
        assert_between((double)mode.gradients, 1, 5000);
        rcal_mode_free(&mode);
    }
}

Test(mode, refuses_what_it_cannot_start_from) {
    const rcal_density density = {2, banana, NULL};
    rcal_mode mode;
    rcal_error error;
    cr_assert_eq(rcal_mode_find(&density, (const double[]){NAN, 0}, NULL, &mode, &error),
                 RCAL_NUMERIC_FAILURE);
    assert_contains(error.message, "initial point");
    cr_assert_eq(rcal_mode_find(&density, NULL, (const double[]){1, 0}, &mode, &error), RCAL_BAD_INPUT);
    assert_contains(error.message, "coordinate 1");
    cr_assert_eq(
        rcal_mode_find(&(rcal_density){RCAL_MAX_DIMENSION + 1, banana, NULL}, NULL, NULL, &mode, &error),
        RCAL_PAST_LIMIT);
    cr_assert_null(mode.position);
}
