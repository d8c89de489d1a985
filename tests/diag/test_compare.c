#include "diag/compare.h"
#include "model/numeric/random.h"
#include "tests/support/support.h"

enum { MOST_MODELS = 8, MOST_OBSERVATIONS = 2000 };
static double elpd[MOST_MODELS][MOST_OBSERVATIONS];
static rcal_comparison rows[MOST_MODELS];

static void compare(size_t count, size_t observations, const rcal_blocks *blocks) {
    rcal_loo loos[MOST_MODELS];
    const rcal_loo *models[MOST_MODELS];
    for (size_t m = 0; m < count; m++) {
        loos[m] = (rcal_loo){.observations = observations, .pointwise_elpd = elpd[m]};
        for (size_t i = 0; i < observations; i++)
            loos[m].elpd += elpd[m][i];
        models[m] = &loos[m];
    }
    rcal_error error;
    assert_ok(rcal_compare(models, count, blocks, rows, &error), error);
    if (observations == 2)
        assert_ok(rcal_compare_pseudo_bma(models, count, test_seed(1), rows, &error), error);
}

/* With two observations the bootstrap's share is uniform, and the mean of a logistic has a closed form. */
Test(pseudo_bma, matches_the_integral_for_two_observations) {
    const double a = 3, b = -1;
    elpd[0][0] = -5000 + a;
    elpd[0][1] = -7 + b;
    elpd[1][0] = -5000;
    elpd[1][1] = -7;
    compare(2, 2, NULL);
    const double expected = (log1p(exp(2 * a)) - log1p(exp(2 * b))) / (2 * (a - b));
    assert_close(rows[0].pseudo_bma_weight, expected, 4.5 * 0.3 / sqrt(20000));
    assert_close(rows[0].pseudo_bma_weight + rows[1].pseudo_bma_weight, 1, 1e-12);
}

/* When each observation is explained by one model alone, the weights are the models' shares. */
Test(stacking, survives_gaps_of_thousands) {
    for (size_t i = 0; i < 1000; i++) {
        elpd[0][i] = i < 999 ? -2000 : -900000;
        elpd[1][i] = i < 999 ? -7000 : -3;
        elpd[2][i] = -1e7;
    }
    compare(3, 1000, NULL);
    assert_close(rows[0].weight, 0.999, 1e-10);
    assert_close(rows[1].weight, 0.001, 1e-10);
    cr_assert_eq(rows[2].weight, 0);
}

Test(stacking, twins_share_their_weight_and_the_earlier_ranks_first) {
    for (size_t i = 0; i < 100; i++) {
        elpd[0][i] = -2;
        elpd[1][i] = elpd[2][i] = -1 - 0.001 * (double)i;
    }
    compare(3, 100, NULL);
    cr_assert(rows[0].rank == 2 && rows[1].rank == 0 && rows[2].rank == 1);
    assert_close(rows[1].weight, 0.5, 1e-3);
    assert_close(rows[2].weight, 0.5, 1e-3);
    compare(1, 100, NULL);
    cr_assert_eq(rows[0].weight, 1);
}

/* At the optimum no model's mean density, relative to the mixture's, exceeds 1. */
static double largest_relative_density(size_t count, size_t observations) {
    double sums[MOST_MODELS] = {0}, largest = 0;
    for (size_t i = 0; i < observations; i++) {
        double best = -INFINITY, mixture = 0;
        for (size_t m = 0; m < count; m++)
            best = fmax(best, elpd[m][i]);
        for (size_t m = 0; m < count; m++)
            mixture += rows[m].weight * exp(elpd[m][i] - best);
        for (size_t m = 0; m < count; m++)
            largest = fmax(largest, sums[m] += exp(elpd[m][i] - best) / mixture);
    }
    return largest / (double)observations;
}

Test(stacking, is_optimal_on_random_problems) {
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (size_t trial = 0; trial < 600; trial++) {
        const size_t count = 2 + rcal_random_index(&random, MOST_MODELS - 1);
        const size_t observations = 1 + rcal_random_index(&random, trial % 2 ? 10 : 300);
        for (size_t m = 0; m < count; m++) {
            const double spread = pow(10, 9 * rcal_random_uniform(&random) - 6);
            const double handicap = spread * spread * rcal_random_uniform(&random) * (double)(trial % 3);
            for (size_t i = 0; i < observations; i++)
                elpd[m][i] = spread * rcal_random_normal(&random) - handicap;
        }
        compare(count, observations, NULL);
        assert_close(largest_relative_density(count, observations), 1, 1e-7);
    }
}

Test(compare, blocks_widen_the_error_of_a_shared_difference) {
    static size_t block_of[MOST_OBSERVATIONS];
    rcal_random random = rcal_random_seed(test_seed(2), 0);
    for (size_t i = 0; i < MOST_OBSERVATIONS; i++) {
        elpd[1][i] = i % 25 ? elpd[1][i - 1] : rcal_random_normal(&random) - 1;
        block_of[i] = i;
    }
    compare(2, MOST_OBSERVATIONS, NULL);
    const double independent = rows[1].difference.dse;
    compare(2, MOST_OBSERVATIONS, &(rcal_blocks){MOST_OBSERVATIONS, block_of});
    assert_relative(rows[1].difference.dse, independent, 1e-12);
    for (size_t i = 0; i < MOST_OBSERVATIONS; i++)
        block_of[i] = 2 * (i / 25); /* every other block is empty */
    compare(2, MOST_OBSERVATIONS, &(rcal_blocks){160, block_of});
    assert_relative(rows[1].difference.dse, 5 * independent, 0.01);
}

Test(compare, refuses_different_observations) {
    const rcal_loo one = {.observations = 3, .pointwise_elpd = elpd[0]};
    const rcal_loo other = {.observations = 4, .pointwise_elpd = elpd[1]};
    cr_assert_eq(rcal_compare((const rcal_loo *[]){&one, &other}, 2, NULL, rows, NULL), RCAL_BAD_INPUT);
}
