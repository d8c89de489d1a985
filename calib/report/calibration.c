/* The report on a calibration: the verdict, then the evidence for it. */
#include "calib/fit/predictive.h"
#include "calib/report/holdout_private.h"
#include "calib/report/map_private.h"
#include "calib/report/models_private.h"
#include "calib/report/odometry_private.h"
#include "calib/report/residuals_private.h"
#include "model/numeric/order.h"

#include <math.h>

enum { MOST_MAPS = 6, MOST_PIT_ROWS = 4000 };

static void report_certainty(rcal_page *page, const rcal_calibrate_result *result,
                             const rcal_check *holdout) {
    const rcal_range_fit *fit = &result->fits[result->chosen];
    const rcal_calibration *calibration = &result->file.calibration;
    const size_t runs = result->rows.source.run_count;
    rcal_page_add(page, RCAL_SUBHEADING, "How sure this is");
    rcal_page_add(page, RCAL_BULLET, "It rests on %s from %s%s, at distances of %s to %s.",
                  rcal_counted(page, result->rows.count, "range"),
                  rcal_counted(page, result->rows.beacon_count, "beacon"),
                  runs > 1 ? rcal_page_format(page, " in %zu runs", runs) : "",
                  rcal_metres(page, calibration->min_distance), rcal_metres(page, calibration->max_distance));
    rcal_page_add(page, RCAL_BULLET, "%s", fit->diagnosis.verdict);
    if (fit->ppc.bins.count > 0)
        rcal_page_add(page, RCAL_BULLET, "It predicts the mean error in %zu of %s of distance, %s.",
                      fit->ppc.bins.count - fit->ppc.outside, rcal_counted(page, fit->ppc.bins.count, "bin"),
                      fit->ppc.p_value >= 0.01 ? "as a right model would"
                                               : "fewer than a right model would: some bias remains");
    if (holdout)
        rcal_page_add(
            page, RCAL_BULLET,
            "On the held-out run its 50%% and 90%% intervals hold %.1f%% and %.1f%% of the ranges, and the "
            "calibration %s.",
            100 * holdout->coverage_50, 100 * holdout->coverage_90,
            holdout->holds ? "holds" : "does not hold");
    else
        rcal_page_add(page, RCAL_BULLET,
                      "It has not been tried on a run that it was not fitted to; --holdout RUN does that.");
}

static const char *typical_size(rcal_page *page, const double *errors, size_t count) {
    const rcal_sorted sorted = rcal_sort_values(page, errors, errors ? count : 0);
    double *sizes = rcal_page_allocate(page, sorted.count, sizeof *sizes);
    if (!sizes)
        return "";
    for (size_t i = 0; i < sorted.count; i++)
        sizes[i] = fabs(sorted.values[i]);
    return rcal_metres(page, rcal_median(sizes, sorted.count));
}

static void report_verdict(rcal_page *page, const rcal_calibrate_result *result,
                           const rcal_residuals *residuals, const rcal_check *holdout) {
    const rcal_observations *rows = &result->rows;
    const double *raw = rcal_raw_errors(page, rows, rows->column[RCAL_COLUMN_RANGE]);
    const rcal_range_fit *fit = &result->fits[result->chosen];
    const char *doubt = "";
    if (!fit->diagnosis.converged)
        doubt = " Its sampler did not converge, so do not rely on these numbers.";
    else if (holdout && !holdout->holds)
        doubt = " It does not hold on the held-out run.";
    rcal_page_add(page, *doubt ? RCAL_BAD_VERDICT : RCAL_GOOD_VERDICT,
                  "The chosen model is %s. A typical range is off by %s as measured, and by %s with this "
                  "calibration.%s",
                  fit->name, typical_size(page, raw, rows->count),
                  typical_size(page, residuals->residual, rows->count), doubt);
    rcal_page_add(page, RCAL_PARAGRAPH, "Why: %s", result->reason);
    rcal_list_notes(page, &result->notes, RCAL_NOTE_FINDING);
    report_certainty(page, result, holdout);
    rcal_list_notes(page, &result->notes, RCAL_NOTE_UNSEEN);
    rcal_list_notes(page, &result->notes, RCAL_NOTE_WARNING);
}

static void report_maps(rcal_page *page, const rcal_observation_source *source) {
    const size_t count = source->run_count < MOST_MAPS ? source->run_count : MOST_MAPS;
    const int columns = count > 1 ? 2 : 1;
    rcal_figure *figure = rcal_page_figure(page, "map", count > 1 ? "The runs" : "The run", columns);
    rcal_figure_caption(figure,
                        "The true path and the beacons. A calibration is surest when the path comes both "
                        "near to each beacon and far from it, at several speeds and headings.");
    int height = 0;
    for (size_t i = 0; i < count; i++) {
        const rcal_run *run = &source->runs[i];
        const rcal_reckoning reckoning = rcal_dead_reckon(page, run, -INFINITY, INFINITY);
        rcal_box box = rcal_box_of_beacons(run);
        rcal_box_include_poses(&box, run->truth, run->truth_count);
        rcal_box_include_reckoning(&box, &reckoning);
        rcal_panel *panel =
            rcal_figure_panel(figure, rcal_map_axes(count > 1 ? rcal_run_title(page, run, i) : NULL, box));
        rcal_draw_reckoning(panel, &reckoning);
        rcal_draw_truth(panel, run, -INFINITY, INFINITY, (rcal_pen){.label = "truth", .size = 0.75});
        rcal_draw_beacons(panel, run, true);
        height = (int)fmax(height, rcal_map_height(box, columns));
        if (!isnan(reckoning.last_error))
            rcal_figure_caption(figure, "%s alone, from the true start, ends %s from the truth.",
                                count > 1 ? rcal_page_format(page, "In run %zu odometry", i + 1) : "Odometry",
                                rcal_metres(page, reckoning.last_error));
    }
    rcal_figure_row_height(figure, height);
    if (count < source->run_count)
        rcal_figure_caption(figure, "These are the first %zu of %zu runs.", count, source->run_count);
}

static double mean_offset(const rcal_range_fit *fit) {
    const rcal_observations *rows = fit->estimate->state.rows;
    double sum = 0;
    for (size_t i = 0; i < rows->group_count; i++)
        sum += fit->mean[rows->groups[i].slot[0][RCAL_BETA]] *
               (double)(rows->groups[i].end - rows->groups[i].begin);
    return sum / (double)rows->count;
}

static void report_ranges(rcal_page *page, const rcal_calibrate_result *result,
                          const rcal_residuals *residuals) {
    const rcal_range_fit *fit = &result->fits[result->chosen];
    const rcal_range_mean mean = result->file.calibration.mean;
    rcal_page_add(page, RCAL_HEADING, "The ranges");
    if (!result->rows.is_static)
        report_maps(page, &result->rows.source);
    rcal_report_residuals_by_distance(page, residuals, &mean, mean_offset(fit));
    rcal_report_residuals_by_time(page, residuals);
    rcal_report_autocorrelation(page, &result->dependence, result->rows.count);
}

static const char *glossary(rcal_page *page, const rcal_range_fit *fit) {
    const rcal_range_posterior *posterior = &fit->estimate->posterior;
    const char *text = "";
    for (const rcal_range_parameter *p = posterior->parameters;
         p < posterior->parameters + posterior->dimension; p++)
        if (p == posterior->parameters || p->id != p[-1].id)
            text = rcal_page_format(page, "%s%s%s is the %s", text, *text ? "; " : "",
                                    rcal_parameter_at(p->id)->name, rcal_parameter_at(p->id)->label);
    return text;
}

static void report_parameters(rcal_page *page, const rcal_range_fit *fit) {
    const rcal_sampled sampled = {&fit->draws, &fit->diagnosis, fit->name};
    rcal_page_add(page, RCAL_HEADING, "The calibration");
    rcal_page_add(
        page, RCAL_PARAGRAPH,
        "The parameters of the chosen model. Each lies between its two eti89 columns with probability 0.89.");
    rcal_report_parameter_table(page, &sampled);
    rcal_page_add(page, RCAL_SMALL_PRINT, "%s.", glossary(page, fit));
    rcal_report_offsets(page, fit);
    rcal_report_priors_and_posteriors(page, fit);
    rcal_report_prior_predictive(page, fit);
}

static void report_choice(rcal_page *page, const rcal_calibrate_result *result) {
    const rcal_candidates models = {.fits = result->fits,
                                    .comparisons = result->comparison,
                                    .count = result->fit_count,
                                    .chosen = result->chosen};
    rcal_page_add(page, RCAL_HEADING, "The choice of model");
    rcal_report_comparison(page, &models);
    rcal_report_search(page, &result->search);
    rcal_report_binned_checks(page, &models);
    rcal_report_density_overlays(page, &models);
}

static void report_noise(rcal_page *page, const rcal_calibrate_result *result,
                         const rcal_residuals *residuals, const double *cdf) {
    const rcal_range_fit *fit = &result->fits[result->chosen];
    rcal_page_add(page, RCAL_HEADING, "The noise");
    rcal_report_tails(page, residuals);
    rcal_loo loo = {0};
    const bool left_out = rcal_range_loo_pit(fit, MOST_PIT_ROWS, &loo, NULL) == RCAL_OK;
    /* The sample for LOO-PIT is spread out, so it is less correlated than the whole. */
    const double inflation = result->dependence.correlated ? result->dependence.inflation : 1;
    const rcal_pit_values sets[] = {
        {"PIT", cdf, residuals->rows->count, inflation},
        {"LOO-PIT", loo.pit, loo.evaluated,
         fmax(1, inflation * (double)loo.evaluated / (double)residuals->rows->count)}};
    rcal_report_pit(page, "pit", "Calibration of the predictions", sets, left_out ? 2 : 1);
    rcal_loo_free(&loo);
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
    for (size_t i = 0; i < result->rows.source.run_count; i++)
        runs = rcal_page_format(page, "%s%s%s", runs, i > 0 ? ", " : "", result->rows.source.runs[i].name);
    rcal_page_add(page, RCAL_SMALL_PRINT,
                  "Made by rangecal " RCAL_VERSION
                  " from %s, with seed %llu. calibration.json records the rest.",
                  runs, (unsigned long long)result->options.sampler.seed);
}

rcal_page *rcal_report_calibration(const rcal_calibrate_result *result, const rcal_check *holdout) {
    const rcal_short_name name = rcal_shorten(result->rows.source.runs->name);
    const size_t runs = result->rows.source.run_count;
    rcal_page *page =
        runs > 1 ? rcal_page_create("Calibration on %.*s and %zu more", name.length, name.text, runs - 1)
                 : rcal_page_create("Calibration on %.*s", name.length, name.text);
    const rcal_range_fit *fit = &result->fits[result->chosen];
    const rcal_range_state state = {fit->estimate->state.rows, fit->estimate->state.model, fit->mean};
    const size_t count = state.rows->count;
    double *columns = rcal_page_allocate(page, 3 * count, sizeof *columns);
    if (!columns)
        return page;
    const rcal_range_pointwise at = {.residual = columns + count, .cdf = columns + 2 * count};
    rcal_range_evaluate(&state, 0, count, &at);
    const rcal_residuals residuals = {&result->rows, at.residual, state.rows->column[RCAL_COLUMN_DISTANCE],
                                      rcal_range_state_noise(&state)};
    report_verdict(page, result, &residuals, holdout);
    report_ranges(page, result, &residuals);
    report_choice(page, result);
    report_parameters(page, fit);
    report_noise(page, result, &residuals, at.cdf);
    if (result->has_odometry)
        rcal_report_odometry(page, &result->odometry, &result->odometry_diagnosis);
    if (holdout)
        rcal_report_holdout(page, &result->file.calibration, holdout);
    report_sampler(page, result);
    report_provenance(page, result);
    return page;
}
