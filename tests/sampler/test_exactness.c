/* The draws have the right distribution, and cost what they should. `--verbose` prints the figures. */
#include "tests/sampler/targets.h"

#include <gsl/gsl_sf_psi.h>

/* The margins allow for hundreds of coordinates, and for errors that are themselves estimated. */
static void assert_marginals(const gaussian *target, const rcal_sample_result *result, double least_ess) {
    double smallest = INFINITY;
    for (size_t i = 0; i < target->dimension; i++) {
        const rcal_summary summary = summarise(&result->draws, i);
        assert_close(summary.mean, target->mean[i], 5.5 * summary.mcse_mean);
        assert_close(summary.sd, target->sd[i], 5.5 * summary.mcse_sd);
        assert_between(summary.r_hat, 0.99, 1.02);
        smallest = fmin(smallest, summary.ess_bulk);
    }
    cr_log_info("%zu coordinates: smallest bulk ESS %.0f, %.1f steps a draw, %zu gradients",
                target->dimension, smallest, mean_statistic(result, "n_leapfrog__"), result->gradients);
    assert_between(smallest, least_ess, INFINITY);
    cr_assert_eq(result->divergences + result->depth_limit_hits, 0);
}

/* Twice the fall from the mode is the sum of squares of the whitened coordinates, so its mean over the
 * dimension is the ratio of the sampled variance to the true one. Its error comes from batch means. */
static void assert_variance_unbiased(const gaussian *target, double target_acceptance) {
    enum { BATCH = 1000, BATCHES = 480 };
    const rcal_density density = gaussian_density(target);
    rcal_sample_options options = rcal_sample_defaults();
    options.draws = (size_t)BATCH * BATCHES / options.chains;
    options.target_acceptance = target_acceptance;
    const rcal_draws *draws = &sample(&density, &options)->draws;
    double sum = 0, squares = 0;
    for (size_t batch = 0; batch < BATCHES; batch++) {
        double bias = -1;
        for (size_t row = batch * BATCH; row < (batch + 1) * BATCH; row++) {
            double x[MOST_COORDINATES], gradient[MOST_COORDINATES];
            for (size_t i = 0; i < target->dimension; i++)
                x[i] = rcal_draws_column(draws, i)[row];
            bias -= 2 * density.evaluate(target, x, gradient) / (double)(target->dimension * BATCH);
        }
        sum += bias;
        squares += bias * bias;
    }
    const double bias = sum / BATCHES, error = sqrt((squares / BATCHES - bias * bias) / (BATCHES - 1));
    cr_log_info("variance bias %.3f%% with standard error %.3f%%", 100 * bias, 100 * error);
    cr_assert_lt(error, 0.005 / 4, "a bias of 0.5%% would not stand out from an error of %g", error);
    assert_close(bias, 0, 4.2 * error);
}

Test(exactness, long_runs_show_no_variance_bias) {
    test_is_long();
    const gaussian target = gaussian_make(10, 0.95, 2, 5);
    assert_variance_unbiased(&target, 0.8);
}

/* Large energy errors make the weights of a trajectory's points differ most. */
Test(exactness, coarse_steps_show_no_variance_bias) {
    test_is_long();
    const gaussian target = gaussian_make(16, -0.7, 1, 0);
    assert_variance_unbiased(&target, 0.6);
}

Test(exactness, a_dense_metric_makes_a_narrow_ridge_round) {
    const gaussian target = gaussian_make(6, 0.9999, 4, 100);
    const rcal_density density = gaussian_density(&target);
    const rcal_sample_options options = rcal_sample_defaults();
    const rcal_sample_result *result = sample(&density, &options);
    assert_marginals(&target, result, 3500);
    assert_between(mean_statistic(result, "n_leapfrog__"), 1, 7);
    assert_between(mean_statistic(result, "accept_stat__"), 0.78, 0.93);
}

Test(exactness, warm_up_alone_finds_the_metric) {
    const gaussian target = gaussian_make(12, 0.99, 3, 30);
    const rcal_density density = gaussian_density(&target);
    double origin[MOST_COORDINATES] = {0};
    rcal_sample_options options = rcal_sample_defaults();
    options.mode = &(rcal_mode){.dimension = target.dimension, .position = origin, .usable = false};
    const rcal_sample_result *result = sample(&density, &options);
    cr_assert_not(result->laplace_start);
    assert_marginals(&target, result, 3500);
    assert_between(mean_statistic(result, "n_leapfrog__"), 1, 8);
}

/* A round normal's trajectory turns after a time of pi. A missed turn runs on for further circles, which
 * happens at particular step sizes, so the target acceptance sweeps them. */
Test(exactness, a_hundred_dimensional_normal_misses_no_u_turn) {
    test_is_long();
    const gaussian target = gaussian_make(100, 0, 0, 0);
    const rcal_density density = gaussian_density(&target);
    rcal_sample_options options = rcal_sample_defaults();
    assert_marginals(&target, sample(&density, &options), 3500);
    options.draws = options.warmup = 100;
    for (int percent = 60; percent < 100; percent += 3) {
        options.target_acceptance = percent / 100.0;
        const rcal_draws *draws = &sample(&density, &options)->draws;
        const double *steps = rcal_draws_find(draws, "n_leapfrog__"),
                     *size = rcal_draws_find(draws, "stepsize__");
        double longest = 0;
        for (size_t i = 0; i < draws->chains * draws->length; i++)
            longest = fmax(longest, (steps[i] - 1) * size[i]);
        assert_between(longest, 0, 2.5 * RCAL_PI);
    }
}

/* Like many offsets that share a prior mean: a diagonal metric would need some hundred steps a draw. */
Test(exactness, a_low_rank_metric_handles_a_shared_direction) {
    gaussian target = gaussian_make(200, 0.9, 1, 3);
    target.exchangeable = true;
    const rcal_density density = gaussian_density(&target);
    const rcal_sample_options options = rcal_sample_defaults();
    const rcal_sample_result *result = sample(&density, &options);
    assert_marginals(&target, result, 3000);
    assert_between(mean_statistic(result, "n_leapfrog__"), 1, 16);
}

Test(exactness, a_start_at_the_mode_has_no_gradient_and_does_no_harm) {
    const gaussian target = gaussian_make(5, 0.5, 1, 0);
    const rcal_density density = gaussian_density(&target);
    rcal_sample_options options = rcal_sample_defaults();
    options.initial = target.mean;
    assert_marginals(&target, sample(&density, &options), 3000);
}

/* The log of a Gamma(2) variable. */
static double log_gamma_variable(const void *context, const double *x, double *gradient) {
    (void)context;
    gradient[0] = 2 - exp(x[0]);
    return 2 * x[0] - exp(x[0]);
}

Test(exactness, a_skewed_density_has_its_moments) {
    rcal_sample_options options = rcal_sample_defaults();
    options.draws = 25000;
    const rcal_summary summary =
        summarise(&sample(&(rcal_density){1, log_gamma_variable, NULL}, &options)->draws, 0);
    assert_close(summary.mean, gsl_sf_psi(2), 4.5 * summary.mcse_mean);
    assert_close(summary.sd, sqrt(gsl_sf_psi_1(2)), 4.5 * summary.mcse_sd);
}

/* Flat, with walls that cannot be evaluated: no Hessian, no gradient, and every trajectory diverges. */
static double box(const void *context, const double *x, double *gradient) {
    (void)context;
    gradient[0] = 0;
    return fabs(x[0]) < 1 ? 0 : NAN;
}

Test(exactness, a_point_that_cannot_be_evaluated_is_a_divergence_and_never_a_draw) {
    const rcal_sample_options options = rcal_sample_defaults();
    const rcal_sample_result *result = sample(&(rcal_density){1, box, NULL}, &options);
    const rcal_summary summary = summarise(&result->draws, 0);
    cr_assert(!result->laplace_start && result->divergences > 1000);
    assert_close(mean_statistic(result, "lp__"), 0, 0);
    assert_close(summary.sd, 1 / sqrt(3), 4.5 * summary.mcse_sd);
}

Test(exactness, a_funnel_reports_divergences) {
    test_is_long();
    const rcal_density density = funnel_density();
    rcal_sample_options options = rcal_sample_defaults();
    size_t divergences = 0;
    for (options.seed = 1; options.seed <= 6; options.seed++) {
        const rcal_sample_result *result = sample(&density, &options);
        const rcal_summary neck = summarise(&result->draws, 0);
        cr_log_info("funnel: %zu divergences, mean %.2f, sd %.2f, r_hat %.2f", result->divergences, neck.mean,
                    neck.sd, neck.r_hat);
        divergences += result->divergences;
        assert_close(4000 * mean_statistic(result, "divergent__"), (double)result->divergences, 1e-6);
        /* The mode is at -40.5, deep in the neck; the chains must have left it. */
        assert_close(neck.mean, 0, 8);
    }
    cr_assert_gt(divergences, 0);
}

/* The real density is that of the log of a Gamma(4) variable. Its stand-in is a Gaussian that is 0.4 sd too
 * high and half as wide again. */
static double stand_in(const void *context, const double *x, double *gradient) {
    (void)context;
    const double mean = 1.47, sd = 0.8;
    gradient[0] = (mean - x[0]) / (sd * sd);
    return gradient[0] * (x[0] - mean) / 2;
}

static double real_over_stand_in(const void *context, const double *x) {
    double gradient;
    return 4 * x[0] - exp(x[0]) - stand_in(context, x, &gradient);
}

Test(exactness, skipped_transitions_keep_the_density_and_raise_the_ess) {
    const rcal_density density = {.dimension = 1, .evaluate = stand_in};
    rcal_sample_options options = rcal_sample_defaults();
    options.draws = 5000;
    options.correction = real_over_stand_in;
    const double usual = summarise(&sample(&density, &options)->draws, 0).ess_bulk;
    options.skipped = 2;
    const rcal_summary summary = summarise(&sample(&density, &options)->draws, 0);
    assert_close(summary.mean, gsl_sf_psi(4), 4.5 * summary.mcse_mean);
    assert_close(summary.sd, sqrt(gsl_sf_psi_1(4)), 4.5 * summary.mcse_sd);
    assert_between(summary.ess_bulk / usual, 1.1, 10);
}

Test(exactness, a_correction_gives_the_real_density_from_a_wrong_stand_in) {
    const rcal_density density = {.dimension = 1, .evaluate = stand_in};
    rcal_sample_options options = rcal_sample_defaults();
    options.draws = 5000;
    options.correction = real_over_stand_in;
    const rcal_summary summary = summarise(&sample(&density, &options)->draws, 0);
    assert_close(summary.mean, gsl_sf_psi(4), 4.5 * summary.mcse_mean);
    assert_close(summary.sd, sqrt(gsl_sf_psi_1(4)), 4.5 * summary.mcse_sd);
    assert_between(summary.mcse_mean, 0, 0.015);
}
