/* Describing a figure. */
#include "model/numeric/scratch.h"
#include "plots/document.h"

#include <math.h>

static const char *keep(rcal_page *page, const char *text) {
    return text ? rcal_page_format(page, "%s", text) : NULL;
}

/* On a logarithmic axis zero and below become minus infinity: a point there is left out, and a span runs
 * off the panel. */
static double on_axis(const rcal_axis *axis, double value) {
    if (!axis->log)
        return value;
    return value <= 0 ? -INFINITY : log10(value);
}

static rcal_axis keep_axis(rcal_page *page, rcal_axis axis) {
    const bool fitted = axis.low == axis.high;
    axis.label = keep(page, axis.label);
    axis.low = fitted ? NAN : on_axis(&axis, axis.low);
    axis.high = fitted ? NAN : on_axis(&axis, axis.high);
    return axis;
}

void rcal_figure_caption(rcal_figure *figure, const char *format, ...) {
    if (!figure)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *more = rcal_page_vformat(figure->page, format, arguments);
    va_end(arguments);
    figure->caption =
        *figure->caption ? rcal_page_format(figure->page, "%s %s", figure->caption, more) : more;
}

void rcal_figure_row_height(rcal_figure *figure, int pixels) {
    if (figure)
        figure->row_height = pixels;
}

rcal_panel *rcal_figure_panel(rcal_figure *figure, rcal_axes axes) {
    rcal_panel *panel = figure ? rcal_page_allocate(figure->page, 1, sizeof *panel) : NULL;
    if (!panel)
        return NULL;
    panel->page = figure->page;
    panel->axes = (rcal_axes){.title = keep(panel->page, axes.title),
                              .x = keep_axis(panel->page, axes.x),
                              .y = keep_axis(panel->page, axes.y),
                              .equal = axes.equal};
    panel->series_end = &panel->series;
    *figure->panels_end = panel;
    figure->panels_end = &panel->next;
    figure->panel_count++;
    return panel;
}

rcal_series *rcal_panel_series(rcal_panel *panel, rcal_mark mark, rcal_pen pen) {
    rcal_series *series = panel ? rcal_page_allocate(panel->page, 1, sizeof *series) : NULL;
    if (!series)
        return NULL;
    pen.label = keep(panel->page, pen.label);
    pen.size = pen.size > 0 ? pen.size : 1;
    *series = (rcal_series){.panel = panel, .mark = mark, .pen = pen};
    *panel->series_end = series;
    panel->series_end = &series->next;
    return series;
}

static void append(rcal_series *series, rcal_datum datum) {
    if (series->count == series->capacity) {
        const size_t capacity = 2 * series->capacity + 16;
        if (rcal_resize(&series->data, capacity, sizeof datum, NULL) != RCAL_OK) {
            series->panel->page->out_of_memory = true;
            return;
        }
        series->capacity = capacity;
    }
    series->data[series->count++] = datum;
}

void rcal_series_point(rcal_series *series, double x, double y) {
    if (!series)
        return;
    const rcal_axes *axes = &series->panel->axes;
    y = on_axis(&axes->y, y);
    append(series, (rcal_datum){on_axis(&axes->x, x), y, y});
}

void rcal_series_points(rcal_series *series, size_t count, const double *x, const double *y) {
    for (size_t i = 0; i < count; i++)
        rcal_series_point(series, x[i], y[i]);
}

void rcal_series_span(rcal_series *series, double at, double low, double high) {
    if (!series)
        return;
    const rcal_axis *x = &series->panel->axes.x, *y = &series->panel->axes.y;
    if (series->mark == RCAL_X_ERRORS)
        append(series, (rcal_datum){on_axis(x, low), on_axis(y, at), on_axis(x, high)});
    else
        append(series, (rcal_datum){on_axis(x, at), on_axis(y, low), on_axis(y, high)});
}

void rcal_series_ellipse(rcal_series *line, double x, double y, const double covariance[3], double sds) {
    enum { SIDES = 32 };
    /* The Cholesky factor takes the unit circle to the ellipse. */
    const double xx = sqrt(covariance[0]), yx = xx > 0 ? covariance[1] / xx : 0;
    const double yy = sqrt(fmax(covariance[2] - yx * yx, 0));
    for (int i = 0; i <= SIDES; i++) {
        const double angle = 2 * RCAL_PI * i / SIDES, u = sds * cos(angle), v = sds * sin(angle);
        rcal_series_point(line, x + xx * u, y + yx * u + yy * v);
    }
    rcal_series_point(line, NAN, NAN);
}

static void add_rule(rcal_panel *panel, rcal_series_role role, double x, double y, rcal_pen pen) {
    rcal_series *series = rcal_panel_series(panel, RCAL_LINE, pen);
    rcal_series_point(series, x, y);
    if (series)
        series->role = role;
}

void rcal_panel_level(rcal_panel *panel, double y, rcal_pen pen) {
    add_rule(panel, RCAL_LEVEL, NAN, y, pen);
}

void rcal_panel_upright(rcal_panel *panel, double x, rcal_pen pen) {
    add_rule(panel, RCAL_UPRIGHT, x, NAN, pen);
}

static void add_label(rcal_panel *panel, rcal_label_place place, double x, double y, const char *text) {
    rcal_label *label = panel ? rcal_page_allocate(panel->page, 1, sizeof *label) : NULL;
    if (!label)
        return;
    *label = (rcal_label){.next = panel->labels,
                          .place = place,
                          .x = on_axis(&panel->axes.x, x),
                          .y = on_axis(&panel->axes.y, y),
                          .text = keep(panel->page, text)};
    panel->labels = label;
}

void rcal_panel_text(rcal_panel *panel, double x, double y, const char *text) {
    add_label(panel, RCAL_BESIDE_POINT, x, y, text);
}

void rcal_panel_x_name(rcal_panel *panel, double x, const char *name) {
    add_label(panel, RCAL_ON_X_AXIS, x, NAN, name);
}

void rcal_panel_y_name(rcal_panel *panel, double y, const char *name) {
    add_label(panel, RCAL_ON_Y_AXIS, NAN, y, name);
}
