#include "diag/compare.h"
#include "diag/draws_loo.h"
#include "tests/diag/reference.h"
#include "tests/support/owned.h"

#include <stdlib.h>

static void release_loo(void *loo) {
    rcal_loo_free(loo);
    free(loo);
}

static rcal_draws *draws_of(const char *model) {
    static const char *loaded_name = "";
    static rcal_draws *draws;
    if (strcmp(model, loaded_name) != 0) {
        loaded_name = test_format("%s", model);
        draws = reference_draws(test_format("loo/%s.csv", model));
    }
    return draws;
}

/* ArviZ rounds the tail length down where R rounds it up, so its results are met through the r_eff that
 * gives its length. */
static double r_eff_for_tail(double draws, double length) {
    return 9 * draws / pow(length - 0.5, 2);
}

static double r_eff_of_row(const rcal_table *row, const char *model) {
    if (!reference_is(row, "r_eff_mode", "default"))
        return reference_is(row, "r_eff_mode", "one") ? 1 : 0;
    rcal_table *pointwise = reference_table("loo/pointwise_arviz.csv");
    while (!reference_is(pointwise, "model", model) || !reference_is(pointwise, "r_eff_mode", "default"))
        cr_assert(reference_next(pointwise));
    const rcal_draws *draws = draws_of(model);
    return r_eff_for_tail((double)(draws->chains * draws->length), reference_number(pointwise, "tail_len"));
}

static const rcal_loo *loo_of(const char *model, double r_eff, const double *observed) {
    rcal_draws_loo_options options = rcal_draws_loo_defaults();
    options.r_eff = r_eff;
    options.observed = observed;
    options.observed_count = 24;
    rcal_loo *loo = test_own(calloc(1, sizeof *loo), release_loo);
    rcal_error error;
    const rcal_draws_source source = rcal_draws_as_source(draws_of(model));
    assert_ok(rcal_draws_loo(&source, &options, loo, &error), error);
    return loo;
}

/* Checks the one observation that the row names. */
static void assert_observation_matches(rcal_table *row, double r_eff) {
    const rcal_draws *all = draws_of(reference_text(row, "model"));
    char name[1][RCAL_NAME_SIZE];
    snprintf(name[0], sizeof name[0], "log_lik.%s", reference_text(row, "obs"));
    const rcal_draws one = {1, all->chains, all->length, name, rcal_draws_find(all, name[0])};
    rcal_draws_loo_options options = rcal_draws_loo_defaults();
    options.r_eff = r_eff;
    rcal_loo loo;
    rcal_error error;
    const rcal_draws_source source = rcal_draws_as_source(&one);
    const rcal_status status = rcal_draws_loo(&source, &options, &loo, &error);
    if (reference_is(row, "model", "edge") && reference_is(row, "obs", "8")) {
        cr_assert_eq(status, RCAL_BAD_INPUT);
        assert_contains(error.message, "log_lik.8 is -inf in draw");
        return;
    }
    assert_ok(status, error);
    assert_matches(loo.elpd, row, "elpd_loo", 0);
    assert_matches(loo.p_loo, row, "p_loo", 1e-12);
    if (reference_is(row, "model", "origin") && reference_is(row, "obs", "1"))
        cr_assert(isnan(loo.max_k) && loo.high_k == 0, "a constant likelihood is exact, and raises no alarm");
    else if (isnan(reference_number(row, "pareto_k")))
        cr_assert(isinf(loo.max_k) && loo.high_k == 1, "a tail that cannot be fitted raises the alarm");
    else
        assert_matches(loo.max_k, row, "pareto_k", 1e-11);
    rcal_loo_free(&loo);
}

Test(loo_reference, each_observation_matches_r) {
    rcal_table *row = reference_table("loo/pointwise_loo.csv");
    size_t rows = 0;
    for (; reference_next(row); rows++)
        assert_observation_matches(row, r_eff_of_row(row, ""));
    cr_assert_eq(rows, 172);
}

Test(loo_reference, each_observation_matches_arviz_at_its_tail_length) {
    rcal_table *row = reference_table("loo/pointwise_arviz.csv");
    size_t rows = 0;
    while (reference_next(row)) {
        if (reference_is(row, "status", "raises"))
            continue;
        const rcal_draws *draws = draws_of(reference_text(row, "model"));
        assert_observation_matches(
            row, r_eff_for_tail((double)(draws->chains * draws->length), reference_number(row, "tail_len")));
        rows++;
    }
    cr_assert_eq(rows, 164);
}

static size_t assert_totals_match(const char *file) {
    rcal_table *row = reference_table(file);
    size_t rows = 0;
    for (; reference_next(row); rows++) {
        const char *model = reference_text(row, "model");
        const rcal_loo *loo = loo_of(model, r_eff_of_row(row, model), NULL);
        assert_matches(loo->elpd, row, "elpd_loo", 0);
        assert_matches(loo->se, row, "se", 0);
        assert_matches(loo->p_loo, row, "p_loo", 0);
        assert_matches(loo->k_threshold, row, "k_threshold", 0);
        const bool r_counts_the_constant = strstr(file, "_loo") && strcmp(model, "origin") == 0;
        assert_matches((double)(loo->high_k + r_counts_the_constant), row, "n_k_above", 0);
    }
    return rows;
}

Test(loo_reference, totals_match_both_tools) {
    cr_assert_eq(assert_totals_match("loo/totals_loo.csv"), 10);
    cr_assert_eq(assert_totals_match("loo/totals_arviz.csv"), 8);
}

/* The row's model within the row's set, such as "line+weighted". */
static rcal_comparison compare_row(const rcal_table *row) {
    static const char *const names[] = {"line", "weighted", "origin"};
    static const rcal_loo *loos[2][3];
    const rcal_loo **models = loos[reference_is(row, "r_eff_mode", "one")];
    size_t wanted = 0;
    for (size_t m = 0; m < 3; m++) {
        models[m] = models[m] ? models[m] : loo_of(names[m], r_eff_of_row(row, names[m]), NULL);
        wanted = reference_is(row, "model", names[m]) ? m : wanted;
    }
    rcal_comparison rows[3];
    rcal_error error;
    assert_ok(rcal_compare(models, reference_is(row, "set", "line+weighted") ? 2 : 3, NULL, rows, &error),
              error);
    return rows[wanted];
}

static void assert_comparisons_match(const char *file, double dse_factor) {
    rcal_table *row = reference_table(file);
    size_t rows = 0;
    for (; reference_next(row); rows++) {
        const rcal_comparison comparison = compare_row(row);
        assert_matches((double)comparison.rank, row, "rank", 0);
        assert_matches(comparison.difference.elpd_diff, row, "elpd_diff", 0);
        assert_matches(comparison.difference.dse * dse_factor, row, "dse", 0);
        assert_matches(comparison.weight, row, "weight", 1e-3);
    }
    cr_assert_eq(rows, 10);
}

Test(loo_reference, comparison_matches_r) {
    assert_comparisons_match("loo/compare_loo.csv", 1);
}

Test(loo_reference, comparison_matches_arviz_but_for_its_divisor) {
    assert_comparisons_match("loo/compare_arviz.csv", sqrt(23.0 / 24));
}

Test(loo_reference, stacking_reaches_the_optimum) {
    rcal_table *row = reference_table("loo/stacking_optimum.csv");
    for (size_t i = 0; i < 5; i++) {
        cr_assert(reference_next(row));
        assert_matches(compare_row(row).weight, row, "weight", 1e-9);
    }
}

Test(loo_reference, pit_matches_arviz) {
    double observed[24];
    rcal_table *row = reference_table("loo/observations.csv");
    for (size_t i = 0; i < 24 && reference_next(row); i++)
        observed[i] = reference_number(row, "y");
    row = reference_table("loo/loo_pit_arviz.csv");
    const rcal_loo *loo = NULL;
    for (size_t i = 0; i < 48; i++) {
        cr_assert(reference_next(row));
        loo = i % 24 ? loo : loo_of("line", r_eff_of_row(row, "line"), observed);
        assert_matches(loo->pit[i % 24], row, "loo_pit", 1e-12);
    }
}

Test(loo_reference, is_near_the_closed_form_where_k_is_small) {
    rcal_table *row = reference_table("loo/exact.csv");
    const rcal_loo *loo = NULL;
    for (size_t i = 0; i < 72; i++) {
        cr_assert(reference_next(row));
        loo = i % 24 ? loo : loo_of(reference_text(row, "model"), 1, NULL);
        if (!(loo->pareto_k[i % 24] >= 0.5))
            assert_matches(loo->pointwise_elpd[i % 24], row, "elpd_exact", 0.04);
    }
}
