#include "calib/report/parts.h"

#include "diag/sort.h"
#include "model/numeric/order.h"
#include "model/numeric/random.h"

#include <gsl/gsl_statistics.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

rcal_figure *rcal_add_figure(rcal_page *page, const char *name, const char *title, int columns, int height) {
    rcal_figure *figure = rcal_page_figure(page, name, title, columns);
    rcal_figure_row_height(figure, height);
    return figure;
}

rcal_text rcal_shorten(const char *path) {
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path ? path : "the run");
    return rcal_format("%s", basename(copy));
}

const char *rcal_run_title(rcal_page *page, const rcal_run *run, size_t index) {
    return rcal_page_format(page, "Run %zu: %s", index + 1, rcal_shorten(run->name).text);
}

const char *rcal_counted(rcal_page *page, size_t count, const char *noun) {
    const char *text = rcal_page_format(page, " %s%s", noun, rcal_plural(count));
    for (; count >= 1000; count /= 1000)
        text = rcal_page_format(page, ",%03zu%s", count % 1000, text);
    return rcal_page_format(page, "%zu%s", count, text);
}

int rcal_decimals_for(double size) {
    return isfinite(size) && size != 0 ? (int)fmin(fmax(1 - floor(log10(fabs(size))), 0), 12) : 2;
}

const char *rcal_metres(rcal_page *page, double metres) {
    return rcal_page_format(page, "%.*f m", rcal_decimals_for(metres), metres);
}

void rcal_list_notes(rcal_page *page, const rcal_notes *notes, rcal_note_kind kind) {
    static const char *const headings[] = {[RCAL_NOTE_FINDING] = "What the data show",
                                           [RCAL_NOTE_UNSEEN] = "What the data could not show",
                                           [RCAL_NOTE_WARNING] = "Warnings"};
    const char *heading = headings[kind];
    for (size_t i = 0; notes && i < notes->count; i++) {
        if (notes->items[i].kind != kind)
            continue;
        if (heading)
            rcal_page_add(page, RCAL_SUBHEADING, "%s", heading);
        heading = NULL;
        rcal_page_add(page, RCAL_BULLET, "%s", notes->items[i].text);
    }
}

void rcal_report_notes(rcal_page *page, const rcal_notes *notes) {
    for (rcal_note_kind kind = RCAL_NOTE_FINDING; kind <= RCAL_NOTE_WARNING; kind++)
        rcal_list_notes(page, notes, kind);
}

rcal_pen rcal_reference_pen(const char *label) {
    return (rcal_pen){.label = label, .colour = RCAL_BLACK, .size = 0.6, .dashed = true};
}

rcal_pen rcal_cloud_pen(const char *label, rcal_colour colour) {
    return (rcal_pen){.label = label, .colour = colour, .size = 0.5, .faint = true};
}

rcal_panel *rcal_rows_panel(rcal_figure *figure, rcal_axis x, size_t rows) {
    rcal_figure_row_height(figure, 76 + (rows > 16 ? 17 : 21) * (int)rows);
    return ADD_PANEL(figure, .x = x, .y = {.low = 0.4 - (double)rows, .high = 0.6, .bare = true});
}

rcal_sorted rcal_sort_values(rcal_page *page, const double *values, size_t count) {
    enum { MOST = 40000 };
    const size_t taken = count < MOST ? count : MOST;
    double *kept = rcal_page_allocate(page, taken, sizeof *kept);
    rcal_indexed *items = kept ? calloc(2 * taken + 1, sizeof *items) : NULL;
    if (!items)
        return (rcal_sorted){0};
    rcal_random random = rcal_random_seed(0, 0);
    size_t finite = 0;
    for (size_t i = 0; i < taken; i++) {
        const size_t begin = i * count / taken, end = (i + 1) * count / taken;
        items[finite].value = values[begin + rcal_random_index(&random, end - begin)];
        finite += isfinite(items[finite].value) ? 1 : 0;
    }
    rcal_sort_indexed(items, items + taken, finite);
    for (size_t i = 0; i < finite; i++)
        kept[i] = items[i].value;
    free(items);
    return (rcal_sorted){finite, kept};
}

double rcal_sorted_quantile(rcal_sorted sorted, double p) {
    return sorted.count > 0 ? gsl_stats_quantile_from_sorted_data(sorted.values, 1, sorted.count, p) : NAN;
}

size_t rcal_sorted_below(rcal_sorted sorted, double value) {
    return rcal_lower_bound(sorted.values, sorted.count, sizeof value, 0, value);
}

double rcal_quartile_sd(rcal_sorted sorted) {
    return (rcal_sorted_quantile(sorted, 0.75) - rcal_sorted_quantile(sorted, 0.25)) / 1.349;
}

double rcal_bandwidth(rcal_sorted sorted) {
    return 0.9 * rcal_quartile_sd(sorted) * pow((double)sorted.count, -0.2);
}

rcal_curve rcal_density_curve(const double *values, size_t count, double low, double high, double bandwidth) {
    enum { N = RCAL_CURVE_POINTS };
    const double step = (high - low) / N, bins_per_sd = fmin(fmax(bandwidth / step, 0.6), N / 4.0);
    double mass[N] = {0};
    for (size_t i = 0; i < count; i++)
        if (values[i] >= low && values[i] <= high)
            mass[(size_t)fmin((values[i] - low) / step, N - 1)] += 1 / (double)count;
    rcal_curve curve = {0};
    const int reach = (int)(4 * bins_per_sd);
    for (int shift = -reach; shift <= reach; shift++) {
        const double z = shift / bins_per_sd,
                     weight = exp(-z * z / 2) / (sqrt(2 * RCAL_PI) * bins_per_sd * step);
        for (int i = 0; i < N; i++) {
            const int j = i + shift < 0 ? -1 - i - shift : i + shift;
            curve.y[i] += weight * mass[j < N ? j : 2 * N - 1 - j];
        }
    }
    for (int i = 0; i < N; i++)
        curve.x[i] = low + (i + 0.5) * step;
    return curve;
}

rcal_curve rcal_draw_density(rcal_panel *panel, rcal_sorted sorted, rcal_pen pen) {
    const double from = rcal_sorted_quantile(sorted, 0.05), to = rcal_sorted_quantile(sorted, 0.95);
    const double low = fmax(rcal_sorted_quantile(sorted, 0.001), from - (to - from));
    const double high = fmin(rcal_sorted_quantile(sorted, 0.999), to + (to - from));
    if (!(high > low))
        return (rcal_curve){0};
    const rcal_curve curve =
        rcal_density_curve(sorted.values, sorted.count, low, high, rcal_bandwidth(sorted));
    rcal_series *area = ADD_BAND(panel, .colour = pen.colour, .faint = true);
    for (size_t i = 0; i < RCAL_CURVE_POINTS; i++)
        rcal_series_span(area, curve.x[i], 0, curve.y[i]);
    rcal_series_points(rcal_panel_series(panel, RCAL_LINE, pen), RCAL_CURVE_POINTS, curve.x, curve.y);
    return curve;
}

rcal_straying rcal_draw_uniformity(rcal_figure *figure, const char *title, const rcal_uniformity *uniformity,
                                   double widening) {
    const rcal_axes axes = {
        .title = title, .x = {.label = "predicted quantile", .high = 1}, .y.label = "excess below it (%)"};
    rcal_panel *panel = rcal_figure_panel(figure, axes);
    rcal_series *band = ADD_BAND(panel, .label = "95% band", .colour = RCAL_GREY);
    rcal_panel_level(panel, 0, rcal_reference_pen(NULL));
    rcal_series *curve = ADD_LINE(panel, .label = "observed");
    rcal_straying found = {0};
    for (size_t i = 0; i < uniformity->points; i++) {
        const double low = 100 * widening * uniformity->low[i], high = 100 * widening * uniformity->high[i];
        const double excess = 100 * uniformity->difference[i];
        rcal_series_span(band, uniformity->at[i], low, high);
        rcal_series_point(curve, uniformity->at[i], excess);
        found = (rcal_straying){found.outside || excess < low - 1e-9 || excess > high + 1e-9,
                                fmax(found.furthest, fabs(excess))};
    }
    return found;
}

void rcal_report_pit(rcal_page *page, const char *name, const char *title, const rcal_pit_values *sets,
                     size_t set_count) {
    rcal_figure *figure = rcal_add_figure(page, name, title, (int)set_count, 250);
    rcal_figure_caption(
        figure,
        "The curve is the share of observations below each predicted quantile, less the share expected. "
        "Under a right model it stays wholly inside the band 95 times in 100. One hump or dip is a bias. Up "
        "then down means predictions that are too narrow, and down then up too wide.");
    for (size_t i = 0; i < set_count; i++) {
        rcal_uniformity uniformity;
        if (sets[i].count == 0 ||
            rcal_pit_uniformity(sets[i].pit, sets[i].count, &uniformity, NULL) != RCAL_OK)
            continue;
        const rcal_straying found = rcal_draw_uniformity(figure, set_count > 1 ? sets[i].title : NULL,
                                                         &uniformity, sqrt(sets[i].inflation));
        rcal_figure_caption(figure, "The %s curve %s the band, and is at most %.1f points from zero.",
                            sets[i].title, found.outside ? "leaves" : "stays inside", found.furthest);
    }
    if (sets[0].inflation > 1.05)
        rcal_figure_caption(figure, "The band is widened for correlation, so it is approximate.");
}
