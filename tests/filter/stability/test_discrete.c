#include "filter/study/stability/discrete.h"

#include "filter/study/stability/corridor.h"
#include "tests/support/support.h"

enum { MOST = 24 };

/* Logs that spread over about `span` nats. */
static void draw_belief(rcal_random *random, size_t cells, double span, double *belief) {
    for (size_t i = 0; i < cells; i++)
        belief[i] = -span * rcal_random_uniform(random);
    cr_assert(rcal_discrete_normalise(cells, belief));
}

Test(discrete, a_step_matches_the_arithmetic_by_hand) {
    const double kernel[] = {log(0.9), log(0.1), log(0.3), log(0.7)}, prior[] = {log(0.5), log(0.5)};
    double belief[2];
    rcal_discrete_predict(2, kernel, prior, belief);
    assert_close(exp(belief[0]), 0.6, 1e-15);
    cr_assert(rcal_discrete_update(2, (const double[]){log(0.2), log(0.9)}, belief));
    assert_close(exp(belief[0]), 0.25, 1e-15);
    assert_close(rcal_total_variation(2, belief, prior), 0.25, 1e-15);
    assert_close(rcal_hilbert_distance(2, belief, prior), log(3), 1e-15);
    assert_close(rcal_kernel_diameter(2, kernel), log(21), 1e-15);
}

Test(discrete, no_update_moves_the_hilbert_distance) {
    rcal_random random = rcal_random_seed(1, 0);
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

static double contraction(size_t cells, const double *kernel, const double *p, const double *q) {
    double next_p[MOST], next_q[MOST];
    rcal_discrete_predict(cells, kernel, p, next_p);
    rcal_discrete_predict(cells, kernel, q, next_q);
    return rcal_hilbert_distance(cells, next_p, next_q) / rcal_hilbert_distance(cells, p, q);
}

Test(discrete, no_prediction_exceeds_birkhoffs_bound) {
    rcal_random random = rcal_random_seed(2, 0);
    for (int trial = 0; trial < 2000; trial++) {
        const size_t cells = 2 + rcal_random_index(&random, 6);
        double kernel[MOST * MOST], p[MOST], q[MOST];
        for (size_t row = 0; row < cells; row++)
            draw_belief(&random, cells, 3, kernel + row * cells);
        draw_belief(&random, cells, 10, p);
        draw_belief(&random, cells, 10, q);
        assert_between(contraction(cells, kernel, p, q), 0, rcal_birkhoff_bound(cells, kernel) + 1e-12);
        assert_between(rcal_total_variation(cells, p, q), 0,
                       tanh(rcal_hilbert_distance(cells, p, q) / 4) + 1e-12);
    }
}

/* So nothing smaller, such as the figure from half the diameter, is a bound. */
Test(discrete, a_belief_split_between_two_cells_attains_the_bound) {
    const rcal_corridor corridor = rcal_corridor_defaults(MOST);
    double kernel[MOST * MOST], p[MOST], q[MOST];
    rcal_corridor_kernel(&corridor, kernel);
    for (size_t i = 0; i < MOST; i++)
        p[i] = q[i] = i % (MOST / 2) == 0 ? log(0.5) : -2000;
    q[0] += 1e-5;
    assert_close(contraction(MOST, kernel, p, q), rcal_birkhoff_bound(MOST, kernel), 1e-6);
}

Test(discrete, probabilities_below_the_range_of_a_double_keep_their_digits) {
    const double p[] = {0, -5000}, q[] = {0, -5002.5}, kernel[] = {0, -9000, -7000, 0};
    assert_close(rcal_hilbert_distance(2, p, q), 2.5, 1e-12);
    assert_close(rcal_kernel_diameter(2, kernel), 16000, 1e-9);
    double belief[2];
    rcal_discrete_predict(2, kernel, p, belief);
    cr_assert(rcal_discrete_update(2, (const double[]){-5000, 0}, belief));
    assert_close(exp(belief[1]), 0.5, 1e-11);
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
    cr_assert_eq(rcal_birkhoff_bound(2, (const double[]){0, -INFINITY, -INFINITY, 0}), 1);
}

Test(discrete, the_corridors_shortcut_matches_its_kernel) {
    rcal_random random = rcal_random_seed(3, 0);
    const double slips[] = {0, 1e-30, 0.05, 1};
    for (size_t i = 0; i < RCAL_COUNT(slips); i++) {
        rcal_corridor corridor = rcal_corridor_defaults(MOST);
        corridor.slip = slips[i];
        double kernel[MOST * MOST], belief[MOST], general[MOST];
        rcal_corridor_kernel(&corridor, kernel);
        draw_belief(&random, MOST, 900, belief);
        rcal_discrete_predict(MOST, kernel, belief, general);
        rcal_corridor_predict(&corridor, belief);
        for (size_t cell = 0; cell < MOST; cell++)
            assert_close(belief[cell], general[cell], 1e-12);
    }
}
