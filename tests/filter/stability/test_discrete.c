#include "filter/study/stability/corridor.h"
#include "tests/support/support.h"

enum { MOST = 24 };

/* Logs that spread over about `span` nats. */
static void draw_belief(rcal_random *random, size_t cells, double span, double *belief) {
    for (size_t i = 0; i < cells; i++)
        belief[i] = -span * rcal_random_uniform(random);
    cr_assert(rcal_discrete_update(cells, (const double[MOST]){0}, belief));
}

/* The corridor's kernel, [from][to], entry by entry. */
static void lay_kernel(const rcal_corridor *corridor, double kernel[MOST][MOST]) {
    for (size_t from = 0; from < MOST; from++)
        for (size_t to = 0; to < MOST; to++)
            kernel[from][to] =
                log(corridor->slip / MOST + (to == (from + 1) % MOST ? 1 - corridor->slip : 0));
}

Test(discrete, a_step_matches_the_arithmetic_by_hand) {
    const double prior[] = {log(0.5), log(0.5)};
    double belief[] = {log(0.6), log(0.4)};
    cr_assert(rcal_discrete_update(2, (const double[]){log(0.2), log(0.9)}, belief));
    assert_close(exp(belief[0]), 0.25, 1e-15);
    assert_close(rcal_total_variation(2, belief, prior), 0.25, 1e-15);
    assert_close(rcal_hilbert_distance(2, belief, prior), log(3), 1e-15);
}

Test(discrete, no_update_moves_the_hilbert_distance) {
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (int trial = 0; trial < 5000; trial++) {
        const size_t cells = 2 + rcal_random_index(&random, MOST - 1);
        const double span = 700 * pow(rcal_random_uniform(&random), 3);
        double p[MOST], q[MOST], likelihood[MOST];
        draw_belief(&random, cells, span, p);
        draw_belief(&random, cells, span, q);
        draw_belief(&random, cells, span, likelihood);
        const double before = rcal_hilbert_distance(cells, p, q);
        cr_assert(rcal_discrete_update(cells, likelihood, p) && rcal_discrete_update(cells, likelihood, q));
        assert_close(rcal_hilbert_distance(cells, p, q), before, 1e-12);
    }
}

static double contraction(const rcal_corridor *corridor, double *p, double *q) {
    const double before = rcal_hilbert_distance(MOST, p, q);
    rcal_corridor_predict(corridor, p);
    rcal_corridor_predict(corridor, q);
    return rcal_hilbert_distance(MOST, p, q) / before;
}

Test(discrete, no_prediction_exceeds_birkhoffs_bound) {
    rcal_random random = rcal_random_seed(test_seed(2), 0);
    rcal_corridor corridor = rcal_corridor_defaults(MOST);
    for (int trial = 0; trial < 500; trial++) {
        double kernel[MOST][MOST], p[MOST], q[MOST];
        corridor.slip = rcal_random_uniform(&random);
        lay_kernel(&corridor, kernel);
        const double bound = tanh(rcal_hilbert_distance(MOST, kernel[0], kernel[5]) / 4);
        assert_close(rcal_corridor_bound(&corridor), bound, 1e-12);
        draw_belief(&random, MOST, 10, p);
        draw_belief(&random, MOST, 10, q);
        assert_between(rcal_total_variation(MOST, p, q), 0,
                       tanh(rcal_hilbert_distance(MOST, p, q) / 4) + 1e-12);
        assert_between(contraction(&corridor, p, q), 0, bound + 1e-12);
    }
}

/* So nothing smaller, such as the figure from half the diameter, is a bound. */
Test(discrete, a_belief_split_between_two_cells_attains_the_bound) {
    const rcal_corridor corridor = rcal_corridor_defaults(MOST);
    double p[MOST], q[MOST];
    for (size_t i = 0; i < MOST; i++)
        p[i] = q[i] = i % (MOST / 2) == 0 ? log(0.5) : -2000;
    q[0] += 1e-5;
    assert_close(contraction(&corridor, p, q), rcal_corridor_bound(&corridor), 1e-6);
}

Test(discrete, probabilities_below_the_range_of_a_double_keep_their_digits) {
    double p[] = {0, -5000};
    assert_close(rcal_hilbert_distance(2, p, (const double[]){0, -5002.5}), 2.5, 1e-12);
    cr_assert(rcal_discrete_update(2, (const double[]){-5000, 0}, p));
    assert_close(exp(p[1]), 0.5, 1e-11);
    assert_relative(rcal_total_variation(2, (const double[]){-1e-200, log(1e-200)},
                                         (const double[]){-3e-200, log(3e-200)}),
                    2e-200, 1e-12);
}

Test(discrete, zeros_are_handled_as_limits) {
    double p[] = {log(0.5), log(0.5), -INFINITY};
    const double q[] = {log(0.2), log(0.8), -INFINITY}, r[] = {log(0.5), -INFINITY, log(0.5)};
    assert_close(rcal_hilbert_distance(3, p, q), log(4), 1e-15);
    cr_assert(isinf(rcal_hilbert_distance(3, p, r)));
    assert_close(rcal_total_variation(3, p, r), 0.5, 1e-15);
    cr_assert_not(rcal_discrete_update(3, (const double[]){-INFINITY, -INFINITY, 0}, p));
    cr_assert_eq(p[0], log(0.5));
}

Test(discrete, the_corridors_shortcut_matches_its_kernel) {
    rcal_random random = rcal_random_seed(test_seed(3), 0);
    const double slips[] = {0, 1e-30, 0.05, 1};
    for (size_t i = 0; i < RCAL_COUNT(slips); i++) {
        rcal_corridor corridor = rcal_corridor_defaults(MOST);
        corridor.slip = slips[i];
        double kernel[MOST][MOST], belief[MOST], general[MOST] = {0};
        lay_kernel(&corridor, kernel);
        draw_belief(&random, MOST, 500, belief);
        for (size_t from = 0; from < MOST; from++)
            for (size_t to = 0; to < MOST; to++)
                general[to] += exp(belief[from] + kernel[from][to]);
        rcal_corridor_predict(&corridor, belief);
        for (size_t cell = 0; cell < MOST; cell++)
            assert_close(belief[cell], log(general[cell]), 1e-12);
    }
}
