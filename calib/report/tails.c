/* The residuals' two tails on a logarithmic scale, against the model's and a normal distribution's. */
#include "calib/report/residuals.h"

#include "model/sensor/memory.h"
#include "model/sensor/site.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

enum { CURVE_POINTS = 60, SAMPLED_ROWS = 48, MOST_BEACONS = 6, BINS = 10 };

typedef struct {
    rcal_sorted residuals;
    rcal_noise
        noise[SAMPLED_ROWS]; /* of rows evenly spread, since it may differ by kind, beacon and distance */
    double distance[SAMPLED_ROWS];
    double centre, core_sd; /* of the normal distribution that shares the residuals' quartiles */
    rcal_axis size;
} tails;

/* `side` is 1 for the share above `size`, and -1 for the share below minus that. */
static double observed_share(const tails *both, double side, double size) {
    const double below =
        (double)rcal_sorted_below(both->residuals, side * size) / (double)both->residuals.count;
    return side > 0 ? 1 - below : below;
}

static double blockage_at(const rcal_residuals *residuals, size_t beacon, double distance) {
    const rcal_calibration *c = residuals->calibration;
    const double pi = fmin(c->noise.value[RCAL_PI_NLOS], 1 - 1e-9);
    const double own = exp(rcal_calibration_beacon(c, residuals->rows->beacons[beacon].id)->blockage);
    return rcal_blockage_chance(&c->blockage, own * pi / (1 - pi), distance, c->pivot_distance);
}

static void draw_model_tail(rcal_series *line, const tails *both, double side, const double *sizes,
                            size_t count, double *shares) {
    double residual[CURVE_POINTS], distance[CURVE_POINTS], cdf[CURVE_POINTS];
    for (size_t k = 0; k < SAMPLED_ROWS; k++) {
        for (size_t i = 0; i < count; i++) {
            residual[i] = side * sizes[i];
            distance[i] = both->distance[k];
        }
        rcal_noise_cdf(&both->noise[k], count, residual, distance, cdf);
        for (size_t i = 0; i < count; i++)
            shares[i] = (k ? shares[i] : 0) + (side > 0 ? 1 - cdf[i] : cdf[i]) / SAMPLED_ROWS;
    }
    for (size_t i = 0; i < count; i++)
        rcal_series_point(line, sizes[i], 100 * shares[i]);
}

static double model_share(const tails *both, double side, double size) {
    double share;
    draw_model_tail(NULL, both, side, &size, 1, &share);
    return share;
}

static void draw_tail(rcal_figure *figure, const tails *both, double side) {
    const rcal_axes axes = {.title = side > 0 ? "Too long" : "Too short",
                            .x = both->size,
                            .y = {.label = "share beyond it (%)",
                                  .log = true,
                                  .low = 50 / (double)both->residuals.count,
                                  .high = 100}};
    rcal_panel *panel = rcal_figure_panel(figure, axes);
    rcal_series *normal =
        ADD_LINE(panel, .label = "normal with the same quartiles", .colour = RCAL_GREY, .dashed = true);
    rcal_series *model = ADD_LINE(panel, .label = "model", .colour = RCAL_ORANGE, .size = 1.3);
    rcal_series *observed = ADD_POINTS(panel, .label = "observed", .size = 0.6);
    const double low = both->size.low, high = both->size.high;
    double sizes[CURVE_POINTS], shares[CURVE_POINTS];
    for (size_t i = 0; i < CURVE_POINTS; i++) {
        const double along = (double)i / (CURVE_POINTS - 1);
        const double size = sizes[i] = both->size.log ? low * pow(high / low, along) : high * along;
        rcal_series_point(normal, size,
                          100 * gsl_cdf_ugaussian_Q((size - side * both->centre) / both->core_sd));

        rcal_series_point(observed, size, 100 * observed_share(both, side, size));
    }
    draw_model_tail(model, both, side, sizes, CURVE_POINTS, shares);
}

void rcal_report_tails(rcal_page *page, const rcal_residuals *residuals) {
    const rcal_observations *rows = residuals->rows;
    tails both = {.residuals = rcal_sort_values(page, residuals->residual, rows->count)};
    for (size_t k = 0; k < SAMPLED_ROWS; k++) {
        const size_t row = (2 * k + 1) * rows->count / 2 / SAMPLED_ROWS;
        const rcal_group *group = &rows->groups[rcal_observations_group_of(rows, row)];
        both.distance[k] = rows->column[RCAL_COLUMN_DISTANCE][row];
        both.noise[k] = rcal_noise_of_kind(residuals->calibration, group->kind);
        both.noise[k].value[RCAL_PI_NLOS] = blockage_at(residuals, group->beacon, both.distance[k]);
    }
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
    rcal_figure *figure = rcal_add_figure(page, "tails", "Tails of the residuals", 2, 270);
    draw_tail(figure, &both, -1);
    draw_tail(figure, &both, 1);
    const double far = 3 * both.core_sd;
    rcal_figure_caption(
        figure,
        "The points should follow the model's line; above it, large errors are commoner than the filter will "
        "expect. Blocked paths lift only the long side. Beyond %s (three robust standard deviations) %.2f%% "
        "are too long and %.2f%% too short, where the model expects %.2f%% and %.2f%%.",
        rcal_metres(page, far), 100 * observed_share(&both, 1, far), 100 * observed_share(&both, -1, far),
        100 * model_share(&both, 1, far), 100 * model_share(&both, -1, far));
}

/* A blocked path is tau too long on average, so the mean residual over tau estimates the share, once any
 * other path's usual delay is taken out. */
static void draw_blockage(rcal_panel *panel, const rcal_residuals *residuals, size_t beacon) {
    const rcal_observations *rows = residuals->rows;
    const rcal_calibration *c = residuals->calibration;
    const double width = (c->max_distance - c->min_distance) / BINS + 1e-9;
    double count[BINS] = {0}, delays[BINS] = {0};
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        const rcal_paths paths = rcal_group_paths(group);
        const size_t own = group->beacon != beacon, other = 1 - own;
        for (size_t i = group->begin; own < paths.count && paths.beacon[own] == (int)beacon && i < group->end;
             i++) {
            const double distance = rcal_path_distance(rows, paths.count, own, i);
            const size_t bin = (size_t)fmin(fmax((distance - c->min_distance) / width, 0), BINS - 1);
            const double stretch = rcal_noise_stretch(&c->noise, rows->column[RCAL_COLUMN_DISTANCE][i]);
            count[bin]++;
            delays[bin] += paths.sign[own] * residuals->residual[i] / (stretch * c->noise.value[RCAL_TAU]);
            if (other < paths.count)
                delays[bin] += blockage_at(residuals, (size_t)paths.beacon[other],
                                           rcal_path_distance(rows, paths.count, other, i));
        }
    }
    rcal_series *model = ADD_LINE(panel, .label = "model", .colour = RCAL_ORANGE);
    rcal_series *seen = ADD_POINTS(panel, .label = "observed");
    for (size_t bin = 0; bin < BINS; bin++) {
        const double distance = c->min_distance + ((double)bin + 0.5) * width;
        rcal_series_point(model, distance, 100 * blockage_at(residuals, beacon, distance));
        if (count[bin] >= RCAL_BIN_MINIMUM)
            rcal_series_point(seen, distance, 100 * fmin(fmax(delays[bin] / count[bin], 0), 1));
    }
}

void rcal_report_blockage(rcal_page *page, const rcal_residuals *residuals) {
    const rcal_observations *rows = residuals->rows;
    const size_t count = rows->beacon_count < MOST_BEACONS ? rows->beacon_count : MOST_BEACONS;
    rcal_figure *figure =
        rcal_add_figure(page, "blockage", "Blocked paths", count == 4 ? 2 : (int)fmin((double)count, 3), 180);
    for (size_t j = 0; j < count; j++) {
        const rcal_axes axes = {.title = rcal_page_format(page, "beacon %s", rows->beacons[j].id),
                                .x.label = "distance (m)",
                                .y = {.label = "blocked (%)", .low = -5, .high = 105}};
        draw_blockage(rcal_figure_panel(figure, axes), residuals, j);
    }
    rcal_figure_caption(figure,
                        "How often the path to each beacon is blocked. A point is the mean residual at that "
                        "distance over the mean delay. The points scatter widely, because a "
                        "blockage lasts for about %s of travel.",
                        rcal_metres(page, residuals->calibration->blockage.length));
    if (count < rows->beacon_count)
        rcal_figure_caption(figure, "These are the first %zu of %zu beacons.", count, rows->beacon_count);
}
