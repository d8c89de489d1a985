/* Seeds, threads, reruns, progress and options. */
#include "tests/sampler/targets.h"

#include <omp.h>

Test(chains, neighbouring_seeds_share_no_chain) {
    const gaussian target = gaussian_make(3, 0.5, 0, 0);
    const rcal_density density = gaussian_density(&target);
    rcal_sample_options options = rcal_sample_defaults();
    const double *chains[12];
    for (size_t seed = 0; seed < 3; seed++) {
        options.seed = seed;
        const double *column = sample(&density, &options)->draws.values;
        for (size_t chain = 0; chain < 4; chain++)
            chains[4 * seed + chain] = column + chain * options.draws;
    }
    /* Chains that shared random numbers would be correlated even from different starts. */
    for (size_t a = 0; a < RCAL_COUNT(chains); a++)
        for (size_t b = 0; b < a; b++) {
            double correlation = 0;
            for (size_t i = 0; i < options.draws; i++)
                correlation += chains[a][i] * chains[b][i] / (double)options.draws;
            assert_close(correlation, 0, 0.22);
        }
}

Test(chains, the_thread_count_changes_nothing) {
    const gaussian wide = gaussian_make(60, 0.5, 1, 3);
    const rcal_density densities[] = {gaussian_density(&wide), funnel_density()};
    rcal_sample_options options = rcal_sample_defaults();
    options.draws = 200;
    options.max_reruns = 1;
    for (size_t i = 0; i < RCAL_COUNT(densities); i++) {
        omp_set_num_threads(1);
        const rcal_sample_result *alone = sample(&densities[i], &options);
        omp_set_num_threads(3);
        const rcal_sample_result *shared = sample(&densities[i], &options);
        const size_t bytes = alone->draws.columns * options.chains * options.draws * sizeof(double);
        cr_assert_eq(memcmp(alone->draws.values, shared->draws.values, bytes), 0);
        cr_assert_eq(alone->gradients, shared->gradients);
    }
}

/* Wide on one side and a steep wall on the other, which a step tuned to the wide side overshoots. */
static double wall(const void *context, const double *x, double *gradient) {
    (void)context;
    const double rise = exp(12 * (x[0] - 1.5));
    gradient[0] = -x[0] - 12 * rise;
    return -0.5 * x[0] * x[0] - rise;
}

Test(chains, a_rerun_with_smaller_steps_removes_divergences) {
    const rcal_density density = {1, wall, NULL};
    rcal_sample_options options = rcal_sample_defaults();
    const rcal_sample_result *plain = sample(&density, &options);
    cr_assert(plain->divergences > 0 && plain->reruns == 0);
    options.max_reruns = 8;
    const rcal_sample_result *careful = sample(&density, &options);
    cr_assert(careful->divergences == 0 && careful->reruns > 0);
    assert_between(careful->target_acceptance, 0.949, 1);
    cr_assert_lt(mean_statistic(careful, "stepsize__"), mean_statistic(plain, "stepsize__"));
}

typedef struct {
    rcal_density inner;
    size_t *calls;
} counted;

static double count_call(const void *context, const double *x, double *gradient) {
    const counted *counter = context;
#pragma omp atomic
    ++*counter->calls;
    return counter->inner.evaluate(counter->inner.context, x, gradient);
}

Test(chains, every_gradient_is_counted) {
    size_t calls = 0;
    const counted counter = {{1, wall, NULL}, &calls};
    rcal_sample_options options = rcal_sample_defaults();
    options.max_reruns = 1;
    const rcal_sample_result *result = sample(&(rcal_density){1, count_call, &counter}, &options);
    cr_assert_eq(result->reruns, 1);
    cr_assert_eq(result->gradients, calls);
}

Test(chains, starts_are_wider_than_the_posterior) {
    const gaussian target = gaussian_make(1, 0, 0, 0);
    const rcal_density density = gaussian_density(&target);
    rcal_sample_options options = rcal_sample_defaults();
    options.chains = RCAL_MAX_CHAINS;
    options.warmup = 0;
    options.draws = 1;
    /* A transition conserves the energy, whose mean would be 1 for starts drawn from the posterior. */
    assert_between(mean_statistic(sample(&density, &options), "energy__"), 1.8, 3.2);
}

Test(chains, trees_stop_at_the_depth_limit) {
    const gaussian target = gaussian_make(20, 0, 0, 0);
    const rcal_density density = gaussian_density(&target);
    rcal_sample_options options = rcal_sample_defaults();
    options.max_depth = 2;
    options.target_acceptance = 0.95;
    const rcal_sample_result *result = sample(&density, &options);
    assert_close(mean_statistic(result, "n_leapfrog__"), 3, 0);
    cr_assert_eq(result->depth_limit_hits, 4000);
}

static void note_progress(void *context, double share) {
    double *latest = context;
    cr_assert(share > latest[0] && share <= 1);
    latest[1] = latest[0];
    latest[0] = share;
}

Test(chains, progress_rises_to_one) {
    const gaussian target = gaussian_make(2, 0, 0, 0);
    const rcal_density density = gaussian_density(&target);
    double latest[2] = {0};
    rcal_sample_options options = rcal_sample_defaults();
    options.progress = note_progress;
    options.progress_context = latest;
    omp_set_num_threads(1);
    sample(&density, &options);
    assert_close(latest[0], 1, 0);
    assert_between(latest[1], 0.95, 1);
}

Test(chains, any_length_of_warm_up_works) {
    const gaussian target = gaussian_make(4, 0.9, 2, 10);
    const rcal_density density = gaussian_density(&target);
    rcal_sample_options options = rcal_sample_defaults();
    options.draws = 250;
    for (options.warmup = 0; options.warmup < 6000; options.warmup += 1 + options.warmup / 2) {
        const rcal_summary summary = summarise(&sample(&density, &options)->draws, 0);
        cr_assert(isfinite(summary.mean), "warm-up %zu", options.warmup);
        if (options.warmup < 20) /* too short to settle the step size */
            continue;
        cr_assert_lt(fabs(summary.mean - target.mean[0]), 0.5 * target.sd[0], "warm-up %zu", options.warmup);
        cr_assert_gt(summary.ess_bulk, 100, "warm-up %zu: ESS %g", options.warmup, summary.ess_bulk);
    }
}

Test(chains, bad_options_are_refused) {
    const rcal_density density = funnel_density();
    rcal_sample_options bad[8];
    for (size_t i = 0; i < RCAL_COUNT(bad); i++)
        bad[i] = rcal_sample_defaults();
    bad[0].chains = 0;
    bad[1].chains = RCAL_MAX_CHAINS + 1;
    bad[2].draws = 0;
    bad[3].warmup = RCAL_MAX_ITERATIONS + 1;
    bad[4].target_acceptance = NAN;
    bad[5].max_depth = RCAL_MAX_TREE_DEPTH + 1;
    bad[6].max_reruns = -1;
    bad[7].mode = &(rcal_mode){.dimension = 3};
    static const char *const causes[] = {"one chain",  "257 chains", "one draw", "limited",
                                         "acceptance", "depth",      "reruns",   "3 coordinates"};
    for (size_t i = 0; i < RCAL_COUNT(bad); i++) {
        rcal_sample_result result;
        rcal_error error;
        cr_assert_neq(rcal_sample(&density, &bad[i], &result, &error), RCAL_OK);
        assert_contains(error.message, causes[i]);
        cr_assert_null(result.draws.values);
    }
}
