/* Residuals against distance and time, and their autocorrelation. */
#include "calib/report/residuals.h"

#include "model/numeric/vector.h"

#include <math.h>

/* With more beacons than this, one colour serves for all. A panel takes about MOST_POINTS of the rows. */
enum { MOST_COLOURED = 6, FEW_POINTS = 200, MOST_POINTS = 20000, MOST_RUNS = 6 };

const char *rcal_row_noun(const rcal_observations *rows) {
    const rcal_measurement_kind kind = rcal_usual_kind(rows->kind_count);
    return rows->kind_count[kind] == rows->count ? rcal_kinds[kind].noun : "measurement";
}

const char *rcal_true_label(const rcal_observations *rows) {
    const rcal_measurement_kind kind = rcal_usual_kind(rows->kind_count);
    return rows->kind_count[kind] == rows->count ? rcal_kinds[kind].ideal : "distance, or difference (m)";
}

const double *rcal_raw_errors(rcal_page *page, const rcal_observations *rows, const double *range) {
    double *errors = rcal_page_allocate(page, rows->count, sizeof *errors);
    for (size_t i = 0; errors && i < rows->count; i++)
        errors[i] = range[i] - rows->column[RCAL_COLUMN_TRUE][i];
    return errors;
}

rcal_axis rcal_fenced_axis(rcal_sorted values, const char *label) {
    const double low = rcal_sorted_quantile(values, 0.05), high = rcal_sorted_quantile(values, 0.95);
    const double reach = 1.5 * (high - low), margin = 0.1 * (high - low);
    return (rcal_axis){.label = label,
                       .low = fmax(rcal_sorted_quantile(values, 0), low - reach) - margin,
                       .high = fmin(rcal_sorted_quantile(values, 1), high + reach) + margin};
}

typedef struct {
    const rcal_observations *rows;
    const double *x, *y;
    double origin; /* taken from each x */
    size_t run;    /* SIZE_MAX for every run */
    rcal_axis y_axis;
} scatter;

static bool in_scatter(const scatter *cloud, const rcal_group *group) {
    return cloud->run == SIZE_MAX || group->run == cloud->run;
}

static rcal_series *beacon_series(rcal_page *page, rcal_panel *panel, const rcal_observations *rows,
                                  size_t beacon) {
    static const rcal_marker markers[MOST_COLOURED] = {RCAL_DISC, RCAL_SQUARE, RCAL_DIAMOND,
                                                       RCAL_DISC, RCAL_SQUARE, RCAL_DIAMOND};
    const bool named = rows->beacon_count > 1 && rows->beacon_count <= MOST_COLOURED;
    rcal_pen pen = rcal_cloud_pen(named ? rcal_page_format(page, "beacon %s", rows->beacons[beacon].id)
                                        : rcal_row_noun(rows),
                                  rcal_nth_colour(beacon));
    pen.marker = markers[beacon];
    pen.size = rows->count < FEW_POINTS ? 1 : pen.size;
    return rcal_panel_series(panel, RCAL_POINTS, pen);
}

/* Points beyond the axis are pinned just inside its ends. Returns how many there are. */
static size_t draw_scatter(rcal_page *page, rcal_panel *panel, const scatter *cloud) {
    const rcal_observations *rows = cloud->rows;
    const size_t colours = rows->beacon_count <= MOST_COLOURED ? rows->beacon_count : 1;
    rcal_series *series[MOST_COLOURED] = {0};
    for (size_t i = 0; i < colours; i++)
        series[i] = beacon_series(page, panel, rows, i);
    rcal_series *pinned =
        ADD_POINTS(panel, .label = "off the scale", .colour = RCAL_RED, .marker = RCAL_CROSS, .size = 0.7);
    const double low = cloud->y_axis.low, high = cloud->y_axis.high, inset = 0.015 * (high - low);
    const size_t stride = rows->count / MOST_POINTS + 1;
    size_t beyond = 0;
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        for (size_t i = group->begin; in_scatter(cloud, group) && i < group->end; i++) {
            const double x = cloud->x[i] - cloud->origin, y = cloud->y[i];
            if (high > low && (y < low || y > high)) {
                rcal_series_point(pinned, x, y < low ? low + inset : high - inset);
                beyond++;
            } else if (i % stride == 0) {
                rcal_series_point(series[colours > 1 ? group->beacon : 0], x, y);
            }
        }
    }
    return beyond;
}

enum { TREND_BINS = 24, TREND_LEAST = 15 };

/* The mean in each bin of x, with wild values pulled in to the axis. Returns the largest in size. */
static double draw_trend(rcal_panel *panel, const scatter *cloud, double from, double to) {
    double count[TREND_BINS] = {0}, sum_x[TREND_BINS] = {0}, sum_y[TREND_BINS] = {0}, largest = NAN;
    const rcal_observations *rows = cloud->rows;
    for (const rcal_group *group = rows->groups; to > from && group < rows->groups + rows->group_count;
         group++) {
        for (size_t i = group->begin; in_scatter(cloud, group) && i < group->end; i++) {
            const size_t bin =
                (size_t)fmin(fmax((cloud->x[i] - from) / (to - from), 0) * TREND_BINS, TREND_BINS - 1);
            count[bin]++;
            sum_x[bin] += cloud->x[i] - cloud->origin;
            sum_y[bin] += fmin(fmax(cloud->y[i], cloud->y_axis.low), cloud->y_axis.high);
        }
    }
    rcal_series *line = ADD_LINE(panel, .label = "local mean", .colour = RCAL_BLACK);
    for (size_t bin = 0; bin < TREND_BINS; bin++) {
        if (count[bin] < TREND_LEAST)
            continue;
        rcal_series_point(line, sum_x[bin] / count[bin], sum_y[bin] / count[bin]);
        largest = fmax(largest, fabs(sum_y[bin] / count[bin]));
    }
    return largest;
}

static void describe_scatter(rcal_page *page, rcal_figure *figure, double trend, size_t beyond) {
    if (!isnan(trend))
        rcal_figure_caption(figure, "The local mean stays within %s of zero.", rcal_metres(page, trend));
    if (beyond > 0)
        rcal_figure_caption(figure, "Crosses at the edge mark %s off the scale.",
                            rcal_counted(page, beyond, "residual"));
}

void rcal_report_residuals_by_distance(rcal_page *page, const rcal_residuals *residuals) {
    const rcal_observations *rows = residuals->rows;
    const double *raw = rcal_raw_errors(page, rows, rows->column[RCAL_COLUMN_RANGE]);
    if (!raw)
        return;
    scatter cloud = {.rows = rows, .x = rows->column[RCAL_COLUMN_TRUE], .y = raw, .run = SIZE_MAX};
    const rcal_sorted distances = rcal_sort_values(page, cloud.x, rows->count);
    const double from = rcal_sorted_quantile(distances, 0), to = rcal_sorted_quantile(distances, 1);
    const rcal_sorted before = rcal_sort_values(page, raw, rows->count);
    const rcal_sorted after = rcal_sort_values(page, residuals->residual, rows->count);
    rcal_figure *figure = rcal_add_figure(page, "residuals-distance", "Errors against distance", 2, 300);
    cloud.y_axis = rcal_fenced_axis(before, "error (m)");
    rcal_panel *panel =
        ADD_PANEL(figure, .title = "As measured", .x.label = rcal_true_label(rows), .y = cloud.y_axis);
    draw_scatter(page, panel, &cloud);
    draw_trend(panel, &cloud, from, to);
    cloud.y = residuals->residual;
    cloud.y_axis = rcal_fenced_axis(after, "residual (m)");
    panel =
        ADD_PANEL(figure, .title = "After calibration", .x.label = rcal_true_label(rows), .y = cloud.y_axis);
    const size_t beyond = draw_scatter(page, panel, &cloud);
    rcal_figure_caption(figure,
                        "On the left a slope is a scale error and a lift is an offset. On the right nothing "
                        "should be left but a level band. Nine errors in ten lie between %s and %s as "
                        "measured, and between %s and %s after.",
                        rcal_metres(page, rcal_sorted_quantile(before, 0.05)),
                        rcal_metres(page, rcal_sorted_quantile(before, 0.95)),
                        rcal_metres(page, rcal_sorted_quantile(after, 0.05)),
                        rcal_metres(page, rcal_sorted_quantile(after, 0.95)));
    describe_scatter(page, figure, draw_trend(panel, &cloud, from, to), beyond);
    if (residuals->calibration->noise.family == RCAL_FAMILY_NLOS)
        rcal_figure_caption(figure,
                            "The bias is that of direct paths, so indirect ones remain outside the band.");
}

static void span_of_run(const scatter *cloud, double *from, double *to) {
    const rcal_observations *rows = cloud->rows;
    *from = INFINITY;
    *to = -INFINITY;
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        if (in_scatter(cloud, group)) {
            *from = fmin(*from, cloud->x[group->begin]);
            *to = fmax(*to, cloud->x[group->end - 1]);
        }
    }
}

void rcal_report_residuals_by_time(rcal_page *page, const rcal_residuals *residuals) {
    const rcal_observations *rows = residuals->rows;
    const size_t runs = rows->source.run_count < MOST_RUNS ? rows->source.run_count : MOST_RUNS;
    scatter cloud = {.rows = rows, .x = rows->column[RCAL_COLUMN_TIME], .y = residuals->residual};
    cloud.y_axis = rcal_fenced_axis(rcal_sort_values(page, cloud.y, rows->count), "residual (m)");
    rcal_figure *figure = rcal_add_figure(page, "residuals-time",
                                          rows->is_static ? "Residuals by placement" : "Residuals over time",
                                          runs > 1 ? 2 : 1, runs > 2 ? 210 : 260);
    size_t beyond = 0;
    double trend = NAN;
    for (cloud.run = 0; cloud.run < runs; cloud.run++) {
        const rcal_run *run = &rows->source.runs[cloud.run];
        const rcal_axes axes = {
            .title = runs > 1 ? rcal_run_title(page, run, cloud.run) : NULL,
            .x = {.label = rows->is_static ? "placement" : "time into the run (s)", .whole = rows->is_static},
            .y = cloud.y_axis};
        rcal_panel *panel = rcal_figure_panel(figure, axes);
        double from, to;
        span_of_run(&cloud, &from, &to);
        cloud.origin = run->range_count > 0 ? run->ranges[0].time : -1;
        beyond += draw_scatter(page, panel, &cloud);
        trend = fmax(trend, draw_trend(panel, &cloud, from, to));
        for (size_t k = 0; k < run->shift_count; k++)
            rcal_panel_upright(panel, run->shifts[k].time - cloud.origin,
                               rcal_reference_pen("offsets stepped"));
    }
    rcal_figure_caption(
        figure, rows->is_static
                    ? "A column that sits off zero is an error shared by all the ranges of one placement."
                    : "A step or a wander is a change during the run; a burst is a blocked path or a fault "
                      "in the truth.");
    describe_scatter(page, figure, trend, beyond);
    if (runs < rows->source.run_count)
        rcal_figure_caption(figure, "These are the first %zu of %zu runs.", runs, rows->source.run_count);
}

static void draw_autocorrelation(rcal_page *page, rcal_series *series, const rcal_observations *rows,
                                 const double *pit) {
    double *centred = rcal_page_allocate(page, rows->count, sizeof *centred), sums[RCAL_SHOWN_LAGS + 1] = {0};
    if (!centred)
        return;
    const double mean = rcal_sum(rows->count, pit) / (double)rows->count;
    for (size_t i = 0; i < rows->count; i++)
        centred[i] = pit[i] - mean;
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++)
        for (size_t lag = 0; lag <= RCAL_SHOWN_LAGS && group->begin + lag < group->end; lag++)
            sums[lag] += rcal_dot(group->end - group->begin - lag, centred + group->begin,
                                  centred + group->begin + lag);
    for (size_t lag = 1; lag <= RCAL_SHOWN_LAGS; lag++)
        rcal_series_point(series, (double)lag, sums[lag] / sums[0]);
}

void rcal_report_autocorrelation(rcal_page *page, const rcal_observations *rows,
                                 const rcal_dependence *dependence, const double *pit) {
    rcal_figure *figure =
        rcal_add_figure(page, "autocorrelation", "Autocorrelation of the residuals", 1, 210);
    const char *lag = rcal_page_format(page, "lag (%ss of one beacon)", rcal_row_noun(rows));
    rcal_panel *panel = ADD_PANEL(figure, .x = {.label = lag, .whole = true},
                                  .y = {.label = "correlation", .low = NAN, .high = 1});
    const double chance = 2 / sqrt((double)rows->count);
    rcal_series *band = ADD_BAND(panel, .label = "expected by chance", .colour = RCAL_GREY);
    rcal_series_span(band, 0.5, -chance, chance);
    rcal_series_span(band, RCAL_SHOWN_LAGS + 0.5, -chance, chance);
    rcal_series *bars = rcal_panel_series(panel, RCAL_BARS, (rcal_pen){.label = "residuals", .size = 0.8});
    for (size_t i = 1; i <= RCAL_SHOWN_LAGS; i++)
        rcal_series_point(bars, (double)i, dependence->autocorrelation[i]);
    rcal_figure_caption(figure, "Tall bars mean that neighbouring measurements share their errors, so that "
                                "they hold less information than their number suggests.");
    if (dependence->correlated)
        rcal_figure_caption(figure, "About %.*f are worth one independent measurement.",
                            rcal_decimals_for(dependence->inflation), dependence->inflation);
    const rcal_pen left = {.label = "what the model does not foresee", .colour = RCAL_ORANGE, .size = 0.8};
    if (pit)
        draw_autocorrelation(page, rcal_panel_series(panel, RCAL_POINTS, left), rows, pit);
    rcal_figure_caption(figure, pit ? "The model predicts each error from those before it. If it does so "
                                      "well, the points lie near the band."
                                    : "The model takes the errors as independent.");
}
