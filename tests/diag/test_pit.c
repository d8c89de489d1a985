#include "diag/pit.h"
#include "model/numeric/random.h"
#include "tests/support/support.h"

enum { MOST = 200000 };
static double pit[MOST];

/* The PIT of a standard normal forecast, when the truth has this sd. */
static rcal_uniformity judge(size_t count, double sd, uint64_t seed) {
    rcal_random random = rcal_random_seed(test_seed(seed), 0);
    for (size_t i = 0; i < count; i++)
        pit[i] = erfc(sd * rcal_random_normal(&random) / sqrt(2)) / 2;
    rcal_uniformity curve;
    cr_assert_eq(rcal_pit_uniformity(pit, count, &curve, NULL), RCAL_OK);
    return curve;
}

Test(pit, coverage_counts_the_central_interval) {
    const double values[] = {0.01, 0.06, 0.3, 0.5, 0.7, 0.8, 0.94, 1};
    assert_close(rcal_pit_coverage(values, 8, 0.5), 3.0 / 8, 0);
    assert_close(rcal_pit_coverage(values, 8, 0.9), 6.0 / 8, 0);
    cr_assert(isnan(rcal_pit_coverage(values, 0, 0.9)));
}

/* The band depends on the count alone, so one band serves every simulated curve. */
static double share_inside_band(size_t count, size_t trials) {
    const rcal_uniformity band = judge(count, 1, 1);
    rcal_random random = rcal_random_seed(test_seed(2), count);
    size_t inside = 0;
    for (size_t trial = 0; trial < trials; trial++) {
        size_t between[100] = {0}, below = 0;
        for (size_t i = 0; i < count; i++)
            between[rcal_random_index(&random, 100)]++;
        bool strays = false;
        for (size_t point = 1; point < 100; point++) {
            below += between[point - 1];
            const double difference = (double)below / (double)count - band.at[point];
            strays |= difference < band.low[point] - 1e-12 || difference > band.high[point] + 1e-12;
        }
        inside += !strays;
    }
    return (double)inside / (double)trials;
}

Test(pit, the_band_holds_whole_curves_at_its_level) {
    assert_close(share_inside_band(24, 10000), RCAL_ECDF_BAND, 0.012);
    assert_close(share_inside_band(400, 10000), RCAL_ECDF_BAND, 0.012);
    assert_close(share_inside_band(5000, 3000), RCAL_ECDF_BAND, 0.019);
}

Test(pit, a_wrong_spread_is_caught_at_any_count) {
    cr_assert_lt(judge(2000, 1.4, 1).p_value, 1e-4);
    cr_assert_lt(judge(2000, 0.7, 1).p_value, 1e-4);
    cr_assert_lt(judge(500, 0, 1).p_value, 1e-20);
    cr_assert_lt(judge(MOST, 1.03, 1).p_value, 1e-4);
    cr_assert_gt(judge(MOST, 1, 1).p_value, 1e-5);
    cr_assert_gt(judge(1, 1, 1).p_value, 0.01);
}

static double rank_p_value(const size_t *ranks, size_t count, size_t levels) {
    rcal_uniformity curve;
    cr_assert_eq(rcal_rank_uniformity(ranks, count, levels, &curve, NULL), RCAL_OK);
    return curve.p_value;
}

Test(pit, two_levels_give_the_binomial_test) {
    const size_t ranks[10] = {1};
    assert_relative(rank_p_value(ranks, 10, 2), 22.0 / 1024, 1e-9);
}

Test(pit, ranks_that_fill_every_level_evenly_lie_on_the_diagonal) {
    size_t ranks[514];
    for (size_t i = 0; i < 514; i++)
        ranks[i] = i / 2;
    rcal_uniformity curve;
    cr_assert_eq(rcal_rank_uniformity(ranks, 514, 257, &curve, NULL), RCAL_OK);
    for (size_t point = 0; point < curve.points; point++)
        assert_close(curve.difference[point], 0, 1e-15);
    cr_assert_gt(curve.p_value, 0.99);
}

Test(pit, p_values_of_uniform_ranks_are_uniform) {
    enum { TRIALS = 500 };
    rcal_random random = rcal_random_seed(test_seed(5), 0);
    double under_tenth = 0, under_half = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        size_t ranks[100];
        for (size_t i = 0; i < 100; i++)
            ranks[i] = rcal_random_index(&random, 16);
        const double p_value = rank_p_value(ranks, 100, 16);
        under_tenth += p_value <= 0.1;
        under_half += p_value <= 0.5;
    }
    assert_close(under_tenth / TRIALS, 0.1, 4.7 * 0.3 / sqrt(TRIALS));
    assert_close(under_half / TRIALS, 0.5, 4.7 * 0.5 / sqrt(TRIALS));
}

Test(pit, refuses_values_out_of_range) {
    rcal_uniformity curve;
    cr_assert_eq(rcal_pit_uniformity((double[]){0.5, NAN}, 2, &curve, NULL), RCAL_BAD_INPUT);
    cr_assert_eq(rcal_pit_uniformity(pit, 0, &curve, NULL), RCAL_BAD_INPUT);
    cr_assert_eq(rcal_rank_uniformity((size_t[]){4}, 1, 4, &curve, NULL), RCAL_BAD_INPUT);
}
