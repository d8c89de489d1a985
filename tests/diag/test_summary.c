#include "diag/diagnosis.h"
#include "diag/sort.h"
#include "model/numeric/random.h"
#include "tests/diag/reference.h"

#include <stdlib.h>

/* Stationary, with unit variance. */
static void fill_autoregressive(rcal_draws *draws, size_t column, double correlation, uint64_t seed) {
    rcal_random random = rcal_random_seed(test_seed(seed), column);
    double *values = rcal_draws_column(draws, column);
    for (size_t i = 0; i < draws->chains * draws->length; i++) {
        const double noise = rcal_random_normal(&random);
        values[i] = i % draws->length
                        ? correlation * values[i - 1] + sqrt(1 - correlation * correlation) * noise
                        : noise;
    }
}

static rcal_summary summarise(const rcal_draws *draws, size_t column) {
    rcal_summary summary = {.column = column};
    rcal_error error;
    assert_ok(rcal_summarise(draws, RCAL_TAIL_PROBABILITY, &summary, 1, &error), error);
    return summary;
}

static const char *verdict_of(const rcal_draws *draws, bool converged) {
    rcal_diagnosis diagnosis;
    rcal_error error;
    assert_ok(rcal_diagnose(draws, NULL, &diagnosis, &error), error);
    const char *verdict = test_format("%s", diagnosis.verdict);
    cr_assert_eq(diagnosis.converged, converged, "%s", verdict);
    rcal_diagnosis_free(&diagnosis);
    return verdict;
}

static int compare_indexed(const void *first, const void *second) {
    const rcal_indexed *one = first, *other = second;
    if (one->value != other->value)
        return one->value < other->value ? -1 : 1;
    return one->index < other->index ? -1 : 1;
}

Test(sort, agrees_with_qsort_on_awkward_values) {
    enum { MOST = 3000 };
    static rcal_indexed items[MOST], spare[MOST], expected[MOST];
    static const double special[] = {0.0, -0.0, INFINITY, -INFINITY, 5e-324, 1.7e308, -1, 1};
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (size_t trial = 0; trial < 100; trial++) {
        const size_t count = rcal_random_index(&random, trial % 3 ? MOST : 40);
        for (size_t i = 0; i < count; i++) {
            const double z = rcal_random_normal(&random);
            const double kinds[] = {z, round(3 * z), 9e6 + 1e-8 * z, z * exp(100 * z),
                                    special[rcal_random_index(&random, RCAL_COUNT(special))]};
            items[i] = expected[i] = (rcal_indexed){kinds[trial % RCAL_COUNT(kinds)], i};
        }
        rcal_sort_indexed(items, spare, count);
        qsort(expected, count, sizeof *expected, compare_indexed);
        cr_assert_arr_eq(items, expected, count * sizeof *items, "trial %zu", trial);
    }
}

/* At 0.99 the correlations last long enough to need the FFT. The ESS then has an error of 9%. */
Test(summary, ess_is_that_of_an_autoregression) {
    rcal_draws *draws = make_draws(1, 4, 50000);
    static const double correlations[] = {-0.3, 0, 0.7, 0.99};
    for (size_t i = 0; i < RCAL_COUNT(correlations); i++) {
        const double rho = correlations[i];
        fill_autoregressive(draws, 0, rho, i);
        assert_relative(summarise(draws, 0).ess_mean, 200000 * (1 - rho) / (1 + rho), rho > 0.9 ? 0.45 : 0.1);
    }
}

Test(summary, mcse_is_the_scatter_of_repeated_runs) {
    enum { RUNS = 1500 };
    rcal_draws *draws = make_draws(1, 4, 250);
    double mean_scores = 0, sd_scores = 0;
    for (size_t run = 0; run < RUNS; run++) {
        fill_autoregressive(draws, 0, 0.6, run);
        const rcal_summary summary = summarise(draws, 0);
        mean_scores += pow(summary.mean / summary.mcse_mean, 2) / RUNS;
        sd_scores += pow((summary.sd - 1) / summary.mcse_sd, 2) / RUNS;
    }
    /* A mean of squared scores has the error sqrt(2 / RUNS); estimated errors inflate it a little. */
    assert_close(mean_scores, 1.03, 5 * sqrt(2.0 / RUNS));
    assert_close(sd_scores, 1.06, 5.5 * sqrt(2.0 / RUNS));
}

Test(summary, scale_changes_nothing_but_units) {
    rcal_draws *draws = make_draws(2, 4, 201);
    fill_autoregressive(draws, 0, 0.5, 1);
    const rcal_summary plain = summarise(draws, 0);
    for (int power = -900; power <= 900; power += 300) {
        for (size_t i = 0; i < 804; i++)
            rcal_draws_column(draws, 1)[i] = ldexp(draws->values[i], power);
        const rcal_summary scaled = summarise(draws, 1);
        assert_relative(scaled.sd, ldexp(plain.sd, power), 1e-12);
        assert_relative(scaled.mcse_mean, ldexp(plain.mcse_mean, power), 1e-12);
        assert_relative(scaled.mcse_sd, ldexp(plain.mcse_sd, power), 1e-12);
        assert_relative(scaled.ess_tail, plain.ess_tail, 1e-12);
        assert_relative(scaled.r_hat, plain.r_hat, 1e-12);
    }
}

Test(summary, the_shortest_chains_give_what_they_can) {
    for (size_t length = 1; length <= 6; length++)
        for (size_t chains = 1; chains <= 2; chains++) {
            rcal_draws *draws = make_draws(1, chains, length);
            fill_autoregressive(draws, 0, 0, 1);
            const rcal_summary summary = summarise(draws, 0);
            cr_assert(summary.eti89_lb <= summary.eti89_ub && isfinite(summary.mean));
            cr_assert_eq(isfinite(summary.sd) != 0, chains * length > 1);
            cr_assert_eq(isfinite(summary.r_hat) != 0, length >= 4);
            cr_assert_eq(isfinite(summary.ess_bulk) != 0, length >= 6);
            verdict_of(draws, false);
        }
}

Test(verdict, names_each_fault) {
    rcal_draws *draws = make_draws(3, 4, 500);
    double *x = draws->values, *divergent = rcal_draws_column(draws, 2);
    snprintf(draws->names[2], RCAL_NAME_SIZE, "divergent__");
    assert_contains(verdict_of(draws, false), "no parameter varies");

    fill_autoregressive(draws, 0, 0, 1);
    assert_contains(verdict_of(draws, true), "with no divergences. Constant columns (1) are not judged.");

    divergent[7] = 1;
    assert_contains(verdict_of(draws, false), "1 of 2000 transitions diverged");
    divergent[7] = 0;

    memcpy(x + 1500, x + 500, 500 * sizeof *x);
    assert_contains(verdict_of(draws, false), "chains of x0 are identical");

    for (size_t i = 0; i < 500; i++)
        x[i + 1500] += 1;
    assert_contains(verdict_of(draws, false), "r_hat of x0 is 1.");

    fill_autoregressive(draws, 0, 0.9, 1);
    assert_contains(verdict_of(draws, false), "bulk ESS of x0");

    x[3] = NAN;
    assert_contains(verdict_of(draws, false), "x0 has draws that are not finite");
}

Test(verdict, rare_events_are_not_identical_chains) {
    rcal_draws *draws = make_draws(1, 4, 200);
    draws->values[10] = draws->values[210] = 1;
    cr_assert_not(summarise(draws, 0).identical_chains);
}
