/* What the models predict, beside what was measured. */
#include "calib/report/models.h"
#include "calib/report/residuals.h"
#include "model/numeric/order.h"

#include <math.h>

static const char raw_error[] = "measured − true (m)";

static int columns_for(size_t panels) {
    return panels == 1 || panels == 3 ? (int)panels : 2;
}

static const char *model_title(rcal_page *page, const rcal_calibrate_result *result, size_t index) {
    return rcal_page_format(page, "%s%s", result->fits[index].name,
                            index == result->chosen ? " (chosen)" : "");
}

static void draw_binned_check(rcal_panel *panel, const rcal_binned_check *check) {
    rcal_series *band = ADD_BAND(panel, .label = "94% of replicated means");
    rcal_series *inside =
        ADD_POINTS(panel, .label = "observed mean, inside", .colour = RCAL_BLACK, .size = 0.8);
    rcal_series *outside =
        ADD_POINTS(panel, .label = "outside", .colour = RCAL_RED, .marker = RCAL_DIAMOND, .size = 1.1);
    for (size_t i = 0; i < check->bins.count; i++) {
        const rcal_bin *bin = &check->bins.bin[i];
        if (i > 0 && bin->from > check->bins.bin[i - 1].to + check->bins.width / 2)
            rcal_series_span(band, NAN, NAN, NAN);
        const double predicted = check->median[i];
        rcal_series_span(band, bin->from, check->low[i] - predicted, check->high[i] - predicted);
        rcal_series_span(band, bin->to, check->low[i] - predicted, check->high[i] - predicted);
        rcal_series_point(check->is_outside[i] ? outside : inside, (bin->from + bin->to) / 2,
                          bin->mean_y - predicted);
    }
}

void rcal_report_binned_checks(rcal_page *page, const rcal_calibrate_result *result) {
    if (result->fits[result->chosen].ppc.bins.count == 0) {
        rcal_page_add(page, RCAL_PARAGRAPH,
                      "No span of distances holds the %d ranges that a predictive check needs.",
                      RCAL_BIN_MINIMUM);
        return;
    }
    rcal_figure *figure = rcal_add_figure(page, "predictive-check", "Binned posterior predictive check",
                                          columns_for(result->fit_count), 240);
    const char *counts = "";
    for (size_t i = 0; i < result->fit_count; i++) {
        const rcal_binned_check *check = &result->fits[i].ppc;
        const rcal_axes axes = {.title = model_title(page, result, i),
                                .x.label = rcal_true_label(&result->details->rows),
                                .y.label = "observed − predicted (m)"};
        draw_binned_check(rcal_figure_panel(figure, axes), check);
        counts = rcal_page_format(page, "%s%s%zu of %zu for %s", counts, i > 0 ? ", " : "", check->outside,
                                  check->bins.count, result->fits[i].name);
    }
    rcal_figure_caption(figure,
                        "Each point is the mean error in one bin of distance, less what the model predicts "
                        "there. The band is where logs simulated from the model put it, and each panel has "
                        "its own scale. A right model misses about one bin in 17. Bins outside: %s.",
                        counts);
    if (result->fits[0].estimate->state.model.terms & RCAL_MEMORY_TERMS)
        rcal_figure_caption(figure, "The bands are widened for correlation, which makes the check lenient.");
}

enum { OVERLAY_ROWS = 2000, OVERLAY_REPLICATES = 12 };

static rcal_curve draw_error_density(rcal_panel *panel, rcal_pen pen, const double *errors, size_t count,
                                     rcal_axis axis, double bandwidth) {
    const rcal_curve curve = rcal_density_curve(errors, count, axis.low, axis.high, bandwidth);
    rcal_series_points(rcal_panel_series(panel, RCAL_LINE, pen), RCAL_CURVE_POINTS, curve.x, curve.y);
    return curve;
}

/* The share of the area under the observed curve that is also under the simulated one. */
static double overlap(const rcal_curve *observed, const double *simulated) {
    double shared = 0, whole = 0;
    for (size_t i = 0; i < RCAL_CURVE_POINTS; i++) {
        shared += fmin(observed->y[i], simulated[i]);
        whole += observed->y[i];
    }
    return shared / whole;
}

/* Returns the overlap with the mean of the simulated curves, or NaN. */
static double draw_overlay(rcal_page *page, rcal_figure *figure, const char *title, const rcal_range_fit *fit,
                           const rcal_observations *rows) {
    double *point = rcal_page_allocate(page, rows->slot_count, sizeof *point);
    double *range = rcal_page_allocate(page, rows->count, sizeof *range);
    const double *observed = rcal_raw_errors(page, rows, rows->column[RCAL_COLUMN_RANGE]);
    if (!point || !range || !observed)
        return NAN;
    const rcal_sorted sorted = rcal_sort_values(page, observed, rows->count);
    const rcal_axis axis = rcal_fenced_axis(sorted, raw_error);
    if (!(axis.high > axis.low))
        return NAN;
    rcal_panel *panel =
        ADD_PANEL(figure, .title = title, .x = axis, .y = {.label = "density (1/m)", .high = NAN});
    const rcal_range_state state = {rows, fit->estimate->state.model, point};
    const rcal_pen faint = {
        .label = "simulated from the model", .colour = RCAL_SKY, .size = 0.6, .faint = true};
    rcal_random random = rcal_random_seed(0, 0);
    double mean[RCAL_CURVE_POINTS] = {0};
    for (size_t i = 0; i < OVERLAY_REPLICATES; i++) {
        rcal_range_fit_point(fit, i * fit->draws.chains * fit->draws.length / OVERLAY_REPLICATES, point);
        rcal_range_replicate(&state, &random, range);
        const double *errors = rcal_raw_errors(page, rows, range);
        const rcal_curve curve =
            draw_error_density(panel, faint, errors, errors ? rows->count : 0, axis, rcal_bandwidth(sorted));
        for (size_t j = 0; j < RCAL_CURVE_POINTS; j++)
            mean[j] += curve.y[j] / OVERLAY_REPLICATES;
    }
    const rcal_curve seen = draw_error_density(panel, (rcal_pen){.label = "observed", .colour = RCAL_BLACK},
                                               observed, rows->count, axis, rcal_bandwidth(sorted));
    return overlap(&seen, mean);
}

void rcal_report_density_overlays(rcal_page *page, const rcal_calibrate_result *result) {
    rcal_figure *figure = rcal_add_figure(page, "density-overlay", "Errors observed and simulated",
                                          columns_for(result->fit_count), 210);
    const char *overlaps = "";
    for (size_t i = 0; i < result->fit_count; i++) {
        rcal_observations rows;
        if (rcal_observations_thin(result->fits[i].estimate->state.rows, OVERLAY_ROWS, 1, &rows, NULL) !=
            RCAL_OK)
            continue;
        const double share =
            draw_overlay(page, figure, model_title(page, result, i), &result->fits[i], &rows);
        if (!isnan(share))
            overlaps = rcal_page_format(page, "%s%s%.0f%% for %s", overlaps, *overlaps ? ", " : "",
                                        100 * share, result->fits[i].name);
        rcal_observations_free(&rows);
    }
    rcal_figure_caption(figure,
                        "Each pale curve is the spread of errors in one of %d logs simulated from the fitted "
                        "model. The observed curve should pass for one of them. Where it leaves the bundle, "
                        "the model has the wrong shape of noise or lacks a term. The curves overlap by %s.",
                        OVERLAY_REPLICATES, overlaps);
}

enum { PRIOR_ROWS = 400, PRIOR_DRAWS = 100, PRIOR_BINS = 12 };

/* Errors as [row][draw], from ranges simulated with parameters drawn from the priors. */
static const double *simulate_from_priors(rcal_page *page, const rcal_range_fit *fit,
                                          const rcal_observations *rows) {
    double *point = rcal_page_allocate(page, rows->slot_count, sizeof *point);
    double *range = rcal_page_allocate(page, rows->count, sizeof *range);
    double *errors = rcal_page_allocate(page, rows->count * PRIOR_DRAWS, sizeof *errors);
    if (!point || !range || !errors)
        return NULL;
    const rcal_range_state state = {rows, fit->estimate->state.model, point};
    rcal_random random = rcal_random_seed(0, 0);
    for (size_t draw = 0; draw < PRIOR_DRAWS; draw++) {
        rcal_range_prior_point(&fit->estimate->posterior, &random, point);
        rcal_place_unsurveyed(rows, fit->mean, point);
        rcal_range_replicate(&state, &random, range);
        for (size_t i = 0; i < rows->count; i++)
            errors[i * PRIOR_DRAWS + draw] = range[i] - rows->column[RCAL_COLUMN_TRUE][i];
    }
    return errors;
}

static void draw_prior_predictive(rcal_page *page, const rcal_observations *rows, const double *simulated) {
    const double *distance = rows->column[RCAL_COLUMN_TRUE], *range = rows->column[RCAL_COLUMN_RANGE];
    const rcal_sorted distances = rcal_sort_values(page, distance, rows->count);
    double *pooled = rcal_page_allocate(page, rows->count * PRIOR_DRAWS, sizeof *pooled);
    rcal_figure *figure = rcal_add_figure(page, "prior-predictive", "Prior predictive check", 1, 260);
    rcal_panel *panel = ADD_PANEL(figure, .x.label = rcal_true_label(rows), .y.label = raw_error);
    rcal_series *wide =
        ADD_BAND(panel, .label = "94% of prior predictions", .colour = RCAL_ORANGE, .faint = true);
    rcal_series *narrow = ADD_BAND(panel, .label = "50%", .colour = RCAL_ORANGE);
    rcal_series *observed = rcal_panel_series(panel, RCAL_POINTS, rcal_cloud_pen("observed", RCAL_BLUE));
    const double nearest = rcal_sorted_quantile(distances, 0), furthest = rcal_sorted_quantile(distances, 1);
    const double step = fmax(furthest - nearest, 0.01) / PRIOR_BINS;
    double low = NAN, high = NAN, inside = 0, seen = 0;
    for (size_t bin = 0; pooled && bin < PRIOR_BINS; bin++) {
        const double from = nearest + step * (double)bin, to = from + 1.000001 * step;
        size_t count = 0;
        for (size_t i = 0; i < rows->count * PRIOR_DRAWS; i++)
            if (distance[i / PRIOR_DRAWS] >= from && distance[i / PRIOR_DRAWS] <= to &&
                isfinite(simulated[i]))
                pooled[count++] = simulated[i];
        if (count == 0)
            continue;
        low = rcal_quantile(pooled, count, 0.03);
        high = rcal_quantile(pooled, count, 0.97);
        const double lower = rcal_quantile(pooled, count, 0.25), upper = rcal_quantile(pooled, count, 0.75);
        for (int end = 0; end < 2; end++) {
            rcal_series_span(wide, end ? to : from, low, high);
            rcal_series_span(narrow, end ? to : from, lower, upper);
        }
        for (size_t i = 0; i < rows->count; i++) {
            if (distance[i] < from || distance[i] > to)
                continue;
            const double error = range[i] - distance[i];
            rcal_series_point(observed, distance[i], fmin(fmax(error, 2 * low - high), 2 * high - low));
            inside += error >= low && error <= high ? 1 : 0;
            seen++;
        }
    }
    rcal_figure_caption(
        figure,
        "The bands are the errors that the priors allow before any data are seen. They should hold the "
        "observed errors with room to spare; if not, widen a prior with --prior. At the longest distances "
        "they run from %s to %s, and the outer band holds %.0f%% of this sample of the data.",
        rcal_metres(page, low), rcal_metres(page, high), 100 * inside / fmax(seen, 1));
}

void rcal_report_prior_predictive(rcal_page *page, const rcal_range_fit *fit) {
    rcal_observations rows;
    if (rcal_observations_thin(fit->estimate->state.rows, PRIOR_ROWS, 1, &rows, NULL) != RCAL_OK)
        return;
    const double *simulated = simulate_from_priors(page, fit, &rows);
    if (simulated)
        draw_prior_predictive(page, &rows, simulated);
    rcal_observations_free(&rows);
}
