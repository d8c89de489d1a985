#include "diag/diagnosis.h"
#include "tests/diag/reference.h"

/* The summary of the file and variable that the table's row names. */
static rcal_summary summarise_row(const rcal_table *row, double tail_probability) {
    static const char *loaded_name = "";
    static const rcal_draws *draws;
    if (!reference_is(row, "file", loaded_name)) {
        loaded_name = test_format("%s", reference_text(row, "file"));
        draws = reference_draws(test_format("draws/%s", loaded_name));
    }
    rcal_summary summary = {0};
    while (!reference_is(row, "variable", draws->names[summary.column]))
        cr_assert_lt(++summary.column, draws->columns);
    rcal_error error;
    assert_ok(rcal_summarise(draws, tail_probability, &summary, 1, &error), error);
    return summary;
}

static void assert_locations_match(const rcal_summary *summary, rcal_table *row) {
    assert_matches(summary->mean, row, "mean", 0);
    assert_matches(summary->eti89_lb, row, "eti89_lb", 0);
    assert_matches(summary->eti89_ub, row, "eti89_ub", 0);
}

Test(summary_reference, matches_r_except_for_its_accidents) {
    rcal_table *row = reference_table("draws/expected_posterior.csv");
    size_t rows = 0;
    for (; reference_next(row); rows++) {
        const rcal_summary summary = summarise_row(row, 0.05);
        assert_locations_match(&summary, row);
        assert_matches(summary.sd, row, "sd", 0);
        if (reference_is(row, "file", "too_short.csv")) {
            cr_assert(isnan(summary.r_hat) && isnan(summary.ess_bulk) && isnan(summary.ess_tail));
            cr_assert(isnan(summary.mcse_mean) && isnan(summary.mcse_sd));
            continue;
        }
        assert_matches(summary.r_hat, row, "r_hat", 0);
        assert_matches(summary.ess_bulk, row, "ess_bulk", 0);
        if (reference_is(row, "variable", "tiny_scale"))
            continue;
        assert_matches(summary.ess_tail, row, "ess_tail", 0);
        assert_matches(summary.mcse_mean, row, "mcse_mean", 0);
        assert_matches(summary.mcse_sd, row, "mcse_sd", 0);
    }
    cr_assert_eq(rows, 58);
}

static bool tools_disagree(const rcal_table *row, const char *column, const char *unless_reason) {
    rcal_table *listed = reference_table("draws/disagreements.csv");
    while (reference_next(listed))
        if (reference_is(listed, "file", reference_text(row, "file")) &&
            reference_is(listed, "variable", reference_text(row, "variable")) &&
            reference_is(listed, "column", column))
            return !reference_is(listed, "reason", unless_reason);
    return false;
}

Test(summary_reference, matches_arviz_with_its_tail_probabilities) {
    rcal_table *row = reference_table("draws/expected_arviz.csv");
    size_t tails = 0;
    while (reference_next(row)) {
        const rcal_summary summary = summarise_row(row, 0.11);
        assert_locations_match(&summary, row);
        if (reference_is(row, "variable", "tiny_scale") || !tools_disagree(row, "ess_tail", "tail_probs")) {
            assert_matches(summary.ess_tail, row, "ess_tail", 0);
            tails++;
        }
    }
    cr_assert_geq(tails, 40);
}

Test(summary_reference, matches_each_variant_of_ess) {
    rcal_table *in_r = reference_table("draws/ess_variants_posterior.csv");
    rcal_table *in_arviz = reference_table("draws/ess_variants_arviz.csv");
    size_t rows = 0;
    for (; reference_next(in_r) && reference_next(in_arviz); rows++) {
        const bool tiny = reference_is(in_r, "variable", "tiny_scale");
        rcal_table *row = tiny || reference_is(in_r, "file", "too_short.csv") ? in_arviz : in_r;
        const rcal_summary summary = summarise_row(row, 0.05);
        assert_matches(summary.ess_tail, row, "ess_tail_05_95", 0);
        assert_matches(summarise_row(row, 0.11).ess_tail, row, "ess_tail_11_89", 0);
        if (!tiny)
            assert_matches(summary.ess_mean, row, "ess_mean", 0);
    }
    cr_assert_eq(rows, 58);
}

Test(summary_reference, flags_only_the_degenerate_columns) {
    rcal_diagnosis diagnosis;
    rcal_error error;
    assert_ok(rcal_diagnose(reference_draws("draws/edge.csv"), NULL, &diagnosis, &error), error);
    for (size_t i = 0; i < diagnosis.count; i++) {
        const rcal_summary *summary = &diagnosis.parameters[i];
        cr_assert_eq(summary->identical_chains, strcmp(summary->name, "identical_chains") == 0);
        cr_assert_eq(summary->constant, strncmp(summary->name, "constant", 8) == 0);
        cr_assert_eq(summary->not_finite, strncmp(summary->name, "has_", 4) == 0);
    }
    const rcal_summary *tiny = rcal_diagnosis_find(&diagnosis, "tiny_scale");
    assert_relative(tiny->ess_mean, tiny->ess_bulk, 0.05);
    assert_relative(tiny->mcse_mean, tiny->sd / sqrt(tiny->ess_bulk), 0.03);
    cr_assert_not(diagnosis.converged);
    assert_contains(diagnosis.verdict, "chains of identical_chains are identical");
    assert_contains(diagnosis.verdict, "r_hat of all_chains_stuck is inf");
    rcal_diagnosis_free(&diagnosis);
}

Test(summary_reference, matches_e_bfmi) {
    rcal_diagnosis diagnosis;
    rcal_error error;
    assert_ok(rcal_diagnose(reference_draws("draws/energy.csv"), NULL, &diagnosis, &error), error);
    rcal_table *row = reference_table("draws/expected_bfmi_arviz.csv");
    for (size_t chain = 0; chain < 4; chain++) {
        cr_assert(reference_next(row));
        assert_matches(diagnosis.health.e_bfmi[chain], row, "e_bfmi", 0);
    }
    assert_contains(diagnosis.verdict, "E-BFMI falls to");
    rcal_diagnosis_free(&diagnosis);
}
