/* The residuals' two tails on a logarithmic scale, against the model's and a normal distribution's. */
#include "calib/report/residuals_private.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

enum { CURVE_POINTS = 80, DISTANCES = 32 };

typedef struct {
    rcal_sorted residuals;
    rcal_noise noise;
    double distance[DISTANCES]; /* evenly spaced quantiles, for noise that grows */
    double centre, core_sd;     /* of the normal distribution that shares the residuals' quartiles */
    rcal_axis size;
} tails;

/* `side` is 1 for the share above `size`, and -1 for the share below minus that. */
static double observed_share(const tails *both, double side, double size) {
    const double below =
        (double)rcal_sorted_below(both->residuals, side * size) / (double)both->residuals.count;
    return side > 0 ? 1 - below : below;
}

static double model_share(const tails *both, double side, double size) {
    double residual[DISTANCES], cdf[DISTANCES], below = 0;
    for (size_t i = 0; i < DISTANCES; i++)
        residual[i] = side * size;
    rcal_noise_cdf(&both->noise, DISTANCES, residual, both->distance, cdf);
    for (size_t i = 0; i < DISTANCES; i++)
        below += cdf[i] / DISTANCES;
    return side > 0 ? 1 - below : below;
}

static void draw_tail(rcal_figure *figure, const tails *both, double side) {
    const rcal_axes axes = {.title = side > 0 ? "Too long" : "Too short",
                            .x = both->size,
                            .y = {.label = "share beyond it (%)",
                                  .log = true,
                                  .low = 50 / (double)both->residuals.count,
                                  .high = 100}};
    rcal_panel *panel = rcal_figure_panel(figure, axes);
    rcal_series *normal = rcal_panel_series(
        panel, RCAL_LINE,
        (rcal_pen){.label = "normal with the same quartiles", .colour = RCAL_GREY, .dashed = true});
    rcal_series *model =
        rcal_panel_series(panel, RCAL_LINE, (rcal_pen){.label = "model", .colour = RCAL_ORANGE, .size = 1.3});
    rcal_series *observed =
        rcal_panel_series(panel, RCAL_POINTS, (rcal_pen){.label = "observed", .size = 0.6});
    const double low = both->size.low, high = both->size.high;
    for (size_t i = 0; i <= CURVE_POINTS; i++) {
        const double along = (double)i / CURVE_POINTS;
        const double size = both->size.log ? low * pow(high / low, along) : high * along;
        rcal_series_point(normal, size,
                          100 * gsl_cdf_ugaussian_Q((size - side * both->centre) / both->core_sd));
        rcal_series_point(model, size, 100 * model_share(both, side, size));
        rcal_series_point(observed, size, 100 * observed_share(both, side, size));
    }
}

void rcal_report_tails(rcal_page *page, const rcal_residuals *residuals) {
    const size_t count = residuals->rows->count;
    tails both = {.residuals = rcal_sort_values(page, residuals->residual, count), .noise = residuals->noise};
    const rcal_sorted distances = rcal_sort_values(page, residuals->distance, count);
    for (size_t i = 0; i < DISTANCES; i++)
        both.distance[i] = rcal_sorted_quantile(distances, ((double)i + 0.5) / DISTANCES);
    both.centre = rcal_sorted_quantile(both.residuals, 0.5);
    both.core_sd = rcal_quartile_sd(both.residuals);
    if (!(both.core_sd > 0))
        return;
    const double furthest =
        fmax(-rcal_sorted_quantile(both.residuals, 0), rcal_sorted_quantile(both.residuals, 1));
    const bool wide = furthest > 15 * both.core_sd;
    both.size = (rcal_axis){.label = "size of the residual (m)",
                            .log = wide,
                            .low = wide ? both.core_sd / 4 : 0,
                            .high = 1.1 * furthest};
    rcal_figure *figure = rcal_page_figure(page, "tails", "Tails of the residuals", 2);
    rcal_figure_row_height(figure, 270);
    draw_tail(figure, &both, -1);
    draw_tail(figure, &both, 1);
    const double far = 3 * both.core_sd;
    rcal_figure_caption(
        figure,
        "The points should follow the model's line; above it, large errors are commoner than the filter will "
        "expect. Blocked paths lift only the long side. Beyond %s (three robust "
        "standard deviations) %.2f%% of ranges are too long and %.2f%% too short, where the model "
        "expects %.2f%% and %.2f%%.",
        rcal_metres(page, far), 100 * observed_share(&both, 1, far), 100 * observed_share(&both, -1, far),
        100 * model_share(&both, 1, far), 100 * model_share(&both, -1, far));
}
