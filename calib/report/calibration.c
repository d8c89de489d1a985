/* The report on a calibration: the verdict, then the evidence for it. */
#include "calib/fit/predictive.h"
#include "calib/report/models.h"
#include "calib/report/replay.h"
#include "calib/report/residuals.h"

#include <math.h>
#include <string.h>

enum { MOST_PIT_ROWS = 1000 };

static void report_certainty(rcal_page *page, const rcal_calibrate_result *result,
                             const rcal_check *holdout) {
    const rcal_range_fit *fit = &result->fits[result->chosen];
    const rcal_calibration *calibration = &result->file.calibration;
    const size_t runs = result->details->rows.source.run_count;
    rcal_page_add(page, RCAL_SUBHEADING, "How sure this is");
    rcal_page_add(page, RCAL_BULLET, "It rests on %s from %s%s, at distances of %s to %s.",
                  rcal_counted(page, result->details->rows.count, rcal_row_noun(&result->details->rows)),
                  rcal_counted(page, result->details->rows.beacon_count, "beacon"),
                  runs > 1 ? rcal_page_format(page, " in %zu runs", runs) : "",
                  rcal_metres(page, calibration->min_distance), rcal_metres(page, calibration->max_distance));
    rcal_page_add(page, RCAL_BULLET, "%s", fit->diagnosis.verdict);
    if (fit->ppc.bins.count > 0)
        rcal_page_add(page, RCAL_BULLET, "It predicts the mean error in %zu of %s of distance, %s.",
                      fit->ppc.bins.count - fit->ppc.outside, rcal_counted(page, fit->ppc.bins.count, "bin"),
                      fit->ppc.p_value >= 0.01 ? "as a right model would"
                                               : "fewer than a right model would: some bias remains");
    rcal_page_add(page, RCAL_BULLET, "%s",
                  holdout ? holdout->verdict
                          : "It has not been tried on another run; --holdout RUN does that.");
}

static void report_verdict(rcal_page *page, const rcal_calibrate_result *result, const rcal_verdict *verdict,
                           const rcal_check *holdout) {
    const rcal_verdict_text text = rcal_verdict_in_words(verdict);
    const char *caution = !result->fits[result->chosen].diagnosis.converged
                              ? " The sampler did not converge, so do not rely on this calibration."
                          : holdout && !holdout->holds ? " The calibration does not hold on the held-out run."
                                                       : "";
    rcal_page_add(page,
                  *caution || rcal_verdict_benefit(verdict) != RCAL_BENEFIT_BETTER ? RCAL_BAD_VERDICT
                                                                                   : RCAL_GOOD_VERDICT,
                  "%s%s", text.headline, caution);
    if (text.row_count > 0) {
        rcal_page_table(page, (const char *[]){"held-out data", "raw", "calibrated", NULL});
        for (size_t k = 0; k < text.row_count; k++) {
            rcal_page_add(page, RCAL_CELL, "%s", text.rows[k].name);
            rcal_page_add(page, RCAL_CELL, "%s", text.rows[k].cell[RCAL_RAW]);
            rcal_page_add(page, RCAL_STRONG_CELL, "%s", text.rows[k].cell[RCAL_CALIBRATED]);
        }
        rcal_page_add(page, RCAL_SMALL_PRINT, "%s", text.method);
    }
    rcal_page_add(page, RCAL_PARAGRAPH, "The model: %s", result->reason);
    rcal_list_notes(page, &result->notes, RCAL_NOTE_FINDING);
    report_certainty(page, result, holdout);
    rcal_list_notes(page, &result->notes, RCAL_NOTE_UNSEEN);
    rcal_list_notes(page, &result->notes, RCAL_NOTE_WARNING);
}

static void report_held_out(rcal_page *page, const rcal_verdict *verdict, const rcal_check *holdout) {
    if (holdout || verdict->side[RCAL_RAW].track.count > 0)
        rcal_page_add(page, RCAL_HEADING, "Held-out data");
    for (size_t i = 0; holdout && i < holdout->notes.count; i++)
        rcal_page_add(page, RCAL_BULLET, "%s", holdout->notes.items[i].text);
    rcal_report_both_tracks(page, verdict);
    if (holdout)
        rcal_report_coverage(page, holdout);
}

static void report_ranges(rcal_page *page, const rcal_calibrate_result *result,
                          const rcal_residuals *residuals) {
    rcal_page_add(page, RCAL_HEADING, "The measurements");
    if (!result->details->rows.is_static)
        rcal_report_maps(page, result);
    rcal_report_heights(page, result);
    rcal_report_beacons(page, &result->file.calibration);
    if (result->details->joint)
        rcal_page_add(
            page, RCAL_PARAGRAPH,
            "There is no exact truth, so the distances in these figures are from the estimated "
            "track. It was fitted to the same measurements, which leaves their residuals a little small. The "
            "predictive check and the LOO-PIT allow for that.");
    rcal_report_residuals_by_distance(page, residuals);
    rcal_report_residuals_by_time(page, residuals);
}

static void report_parameters(rcal_page *page, const rcal_range_fit *fit) {
    rcal_page_add(page, RCAL_HEADING, "The calibration");
    rcal_page_add(
        page, RCAL_PARAGRAPH,
        "The parameters of the chosen model. Each lies between its two eti89 columns with probability 0.89.");
    rcal_report_parameter_table(page, &(rcal_sampled){&fit->draws, &fit->diagnosis, fit->name});
    rcal_report_glossary(page, &fit->diagnosis);
    rcal_report_offsets(page, fit);
    rcal_report_priors_and_posteriors(page, fit);
    rcal_report_prior_predictive(page, fit);
}

static void report_choice(rcal_page *page, const rcal_calibrate_result *result) {
    rcal_page_add(page, RCAL_HEADING, "The choice of model");
    rcal_report_comparison(page, result);
    rcal_report_search(page, &result->details->search);
    rcal_report_binned_checks(page, result);
    rcal_report_density_overlays(page, result);
}

static void report_noise(rcal_page *page, const rcal_calibrate_result *result,
                         const rcal_residuals *residuals, const rcal_range_pointwise *at) {
    const rcal_range_fit *fit = &result->fits[result->chosen];
    const unsigned terms = fit->estimate->state.model.terms;
    const size_t count = residuals->rows->count;
    rcal_page_add(page, RCAL_HEADING, "The noise");
    rcal_report_tails(page, residuals);
    if (terms & RCAL_TERM_BLOCKED)
        rcal_report_blockage(page, residuals);
    rcal_report_autocorrelation(page, residuals->rows, &result->details->dependence,
                                terms & RCAL_MEMORY_TERMS ? at->cdf : NULL);
    rcal_loo loo = {0};
    const bool has_own =
        !result->details->joint && rcal_range_loo_pit(fit, MOST_PIT_ROWS, &loo, NULL) == RCAL_OK;
    const rcal_loo *left_out = has_own ? &loo : &fit->loo;
    /* With memory in the model each PIT is given the rows before, so they are independent. The sample for
     * LOO-PIT is spread out, so it is less correlated than the whole. */
    const double inflation = result->details->dependence.correlated && !(terms & RCAL_MEMORY_TERMS)
                                 ? result->details->dependence.inflation
                                 : 1;
    const rcal_pit_values sets[] = {{"PIT", at->cdf, count, inflation},
                                    {"LOO-PIT", left_out->pit, left_out->evaluated,
                                     fmax(1, inflation * (double)left_out->evaluated / (double)count)}};
    rcal_report_pit(page, "pit", "Calibration of the predictions", sets + (result->details->joint != NULL),
                    has_own ? 2 : 1);
    rcal_loo_free(&loo);
    if (!result->details->joint)
        rcal_report_pareto_k(page, &fit->loo);
}

static void report_sampler(rcal_page *page, const rcal_calibrate_result *result) {
    const rcal_range_fit *chosen = &result->fits[result->chosen];
    const rcal_sampled sampled = {&chosen->draws, &chosen->diagnosis, chosen->name};
    rcal_page_add(page, RCAL_HEADING, "The sampler");
    rcal_report_traces(page, &sampled);
    rcal_report_pairs(page, &sampled);
    rcal_report_energy(page, &sampled);
    for (const rcal_range_fit *fit = result->fits; fit < result->fits + result->fit_count; fit++)
        if (fit != chosen && !fit->diagnosis.converged)
            rcal_page_add(page, RCAL_BULLET,
                          "The candidate %s: %s Its draws are in draws/, for rangecal diagnose --report.",
                          fit->name, fit->diagnosis.verdict);
}

static void report_provenance(rcal_page *page, const rcal_calibrate_result *result) {
    const char *runs = "";
    for (size_t i = 0; i < result->details->rows.source.run_count; i++)
        runs = rcal_page_format(page, "%s%s%s", runs, i > 0 ? ", " : "",
                                result->details->rows.source.runs[i].name);
    rcal_page_add(page, RCAL_SMALL_PRINT,
                  "Made by rangecal " RCAL_VERSION
                  " from %s, with seed %llu. calibration.json records the rest.",
                  runs, (unsigned long long)result->options.sampler.seed);
}

/* The rows' true values are by a first guess at any beacon that no survey places; these are by the fit's. */
static rcal_observations with_fitted_places(rcal_page *page, const rcal_range_state *state) {
    rcal_observations rows = *state->rows;
    double *point = rcal_page_allocate(page, rows.slot_count, sizeof *point);
    double *truth =
        rows.forced_terms & RCAL_TERM_SURVEY ? rcal_page_allocate(page, rows.count, sizeof *truth) : NULL;
    if (!point || !truth)
        return rows;
    memcpy(point, rows.rest, rows.slot_count * sizeof *point);
    rcal_place_unsurveyed(&rows, state->point, point);
    rcal_range_evaluate(&(rcal_range_state){&rows, state->model, point}, 0, rows.count,
                        &(rcal_range_pointwise){.residual = truth});
    for (size_t i = 0; i < rows.count; i++)
        truth[i] = rows.column[RCAL_COLUMN_RANGE][i] - truth[i];
    rows.column[RCAL_COLUMN_TRUE] = truth;
    return rows;
}

rcal_page *rcal_report_calibration(const rcal_calibrate_result *result, const rcal_verdict *verdict,
                                   const rcal_check *holdout) {
    const rcal_text name = rcal_shorten(result->details->rows.source.runs->name);
    const size_t runs = result->details->rows.source.run_count;
    rcal_page *page = runs > 1 ? rcal_page_create("Calibration on %s and %zu more", name.text, runs - 1)
                               : rcal_page_create("Calibration on %s", name.text);
    const rcal_range_fit *fit = &result->fits[result->chosen];
    const rcal_range_state state = {fit->estimate->state.rows, fit->estimate->state.model, fit->mean};
    const size_t count = state.rows->count;
    double *columns = rcal_page_allocate(page, 2 * count, sizeof *columns);
    if (!columns)
        return page;
    const rcal_range_pointwise at = {.residual = columns, .cdf = columns + count};
    rcal_range_evaluate(&state, 0, count, &at);
    const rcal_observations rows = with_fitted_places(page, &state);
    const rcal_residuals residuals = {&rows, at.residual, &result->file.calibration};
    report_verdict(page, result, verdict, holdout);
    report_held_out(page, verdict, holdout);
    report_ranges(page, result, &residuals);
    report_parameters(page, fit);
    report_noise(page, result, &residuals, &at);
    if (result->has_odometry && !result->details->joint)
        rcal_report_odometry(page, &result->details->odometry, &result->odometry_diagnosis);
    report_choice(page, result);
    report_sampler(page, result);
    report_provenance(page, result);
    return page;
}
