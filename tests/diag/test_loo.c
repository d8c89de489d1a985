#include "diag/compare.h"
#include "diag/pareto.h"
#include "model/numeric/random.h"
#include "model/numeric/vector.h"
#include "tests/support/support.h"

#include <omp.h>

/* y ~ Normal(mu, 1) with a flat prior: leaving one out has a closed form. */
enum { MOST_OBSERVATIONS = 2000, DRAWS = 1000 };
typedef struct {
    size_t count;
    double y[MOST_OBSERVATIONS], mean, mu[DRAWS];
} normal_model;

static normal_model *make_model(size_t count) {
    static normal_model model;
    model = (normal_model){.count = count};
    rcal_random random = rcal_random_seed(test_seed(3), 0);
    for (size_t i = 0; i < count; i++) {
        model.y[i] = rcal_random_normal(&random);
        model.mean += model.y[i] / (double)count;
    }
    for (size_t draw = 0; draw < DRAWS; draw++)
        model.mu[draw] = model.mean + rcal_random_normal(&random) / sqrt((double)count);
    return &model;
}

static double log_normal(double x, double sd) {
    return -0.5 * (x / sd) * (x / sd) - log(sd) - RCAL_LOG_ROOT_2PI;
}

static void fill(const void *context, size_t first, size_t count, double *log_likelihood, double *below) {
    const normal_model *model = context;
    for (size_t cell = 0; cell < count * DRAWS; cell++) {
        const double residual = model->y[first + cell / DRAWS] - model->mu[cell % DRAWS];
        log_likelihood[cell] = log_normal(residual, 1);
        if (below)
            below[cell] = erfc(-residual / sqrt(2)) / 2;
    }
}

static rcal_loo loo_of(const normal_model *model, const rcal_loo_options *options) {
    const rcal_pointwise_likelihood likelihood = {model->count, 4, DRAWS / 4, fill, model};
    rcal_loo loo;
    rcal_error error;
    assert_ok(rcal_loo_compute(&likelihood, options, &loo, &error), error);
    return loo;
}

Test(loo, matches_the_closed_form) {
    const normal_model *model = make_model(51);
    rcal_loo loo = loo_of(model, &(rcal_loo_options){.r_eff = 1, .pit = true});
    double variance = 0;
    for (size_t i = 0; i < 51; i++) {
        const double residual = (model->y[i] - model->mean) * 51 / 50, sd = sqrt(1 + 1.0 / 50);
        const double error = (0.2 + fabs(residual)) / sqrt(51 * DRAWS); /* the slope times mu's own error */
        assert_close(loo.pointwise_elpd[i], log_normal(residual, sd), 5.5 * error);
        assert_close(loo.pit[i], erfc(-residual / sd / sqrt(2)) / 2, 5 * 0.4 / sqrt(51 * DRAWS));
        variance += residual * residual / 51;
    }
    assert_relative(loo.p_loo, variance, 0.04 + 4.5 * sqrt(2.0 / DRAWS));
    cr_assert_eq(loo.high_k, 0);
    rcal_loo_free(&loo);
}

Test(loo, threads_change_no_bit) {
    const normal_model *model = make_model(203);
    omp_set_num_threads(1);
    rcal_loo one = loo_of(model, NULL);
    omp_set_num_threads(3);
    rcal_loo three = loo_of(model, NULL);
    cr_assert_eq(one.elpd, three.elpd);
    cr_assert_arr_eq(one.pareto_k, three.pareto_k, 203 * sizeof(double));
    rcal_loo_free(&one);
    rcal_loo_free(&three);
}

Test(loo, names_the_first_observation_that_is_not_finite) {
    normal_model *model = make_model(40);
    model->y[30] = INFINITY;
    model->y[17] = NAN;
    rcal_loo loo;
    rcal_error error;
    cr_assert_eq(
        rcal_loo_compute(&(rcal_pointwise_likelihood){40, 1, DRAWS, fill, model}, NULL, &loo, &error),
        RCAL_BAD_INPUT);
    assert_contains(error.message, "observation 18 ");
}

/* The approximation is poor on purpose: it is biased by 400 nats, which the estimator must remove. */
Test(loo, subsampling_is_unbiased_and_states_its_error) {
    enum { SEEDS = 200 };
    const normal_model *model = make_model(MOST_OBSERVATIONS);
    static double approximate[MOST_OBSERVATIONS];
    for (size_t i = 0; i < MOST_OBSERVATIONS; i++)
        approximate[i] = log_normal(model->y[i] - 0.3, 1) - 0.2;
    rcal_loo full = loo_of(model, NULL);
    double mean = 0, square = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        rcal_loo part = loo_of(model, &(rcal_loo_options){1, false, approximate, 60, test_seed(seed)});
        rcal_elpd_difference difference;
        cr_assert_eq(rcal_loo_difference(&part, &full, NULL, &difference, NULL), RCAL_OK);
        cr_assert(part.evaluated == 60 && difference.subsampling_dse == part.subsampling_se);
        mean += difference.elpd_diff / part.subsampling_se / SEEDS;
        square += pow(difference.elpd_diff / part.subsampling_se, 2) / SEEDS;
        rcal_loo_free(&part);
    }
    assert_close(mean, 0, 4.7 / sqrt(SEEDS));
    assert_close(square, 1, 5.5 * sqrt(2.0 / SEEDS));
    rcal_loo_free(&full);
}

Test(loo, a_shared_subsample_cancels_in_a_difference) {
    const normal_model *model = make_model(500);
    static const double approximate[500];
    const rcal_loo_options options = {1, false, approximate, 50, test_seed(7)};
    rcal_loo one = loo_of(model, &options), other = loo_of(model, &options);
    rcal_elpd_difference difference;
    cr_assert_eq(rcal_loo_difference(&one, &other, NULL, &difference, NULL), RCAL_OK);
    cr_assert(one.subsampling_se > 10 && difference.subsampling_dse == 0);
    rcal_loo_free(&one);
    rcal_loo_free(&other);
}

Test(pareto, recovers_the_shape_and_keeps_exact_quantiles) {
    enum { COUNT = 4000 };
    static const double shapes[] = {-0.5, -1e-5, 0.3, 1.2, 6};
    static double excesses[COUNT];
    for (size_t i = 0; i < RCAL_COUNT(shapes); i++) {
        const double k = shapes[i];
        for (size_t j = 0; j < COUNT; j++)
            excesses[j] = 1e-30 * expm1(-k * log1p(-((double)j + 0.5) / COUNT)) / k;
        const double median = excesses[COUNT / 2];
        assert_close(rcal_pareto_smooth(excesses, COUNT), k, k > 2 ? 0.3 : 0.01);
        assert_relative(excesses[COUNT / 2], median, k > 2 ? 0.5 : 0.01);
    }
}
