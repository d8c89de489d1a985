/* The plot command of a panel and the data that follow it. */
#include "plots/script_private.h"
#include "plots/thin_private.h"

#include <math.h>

typedef struct {
    FILE *script;
    const rcal_series *series;
    rcal_view view;
    double bar_half_width;
} row_writer;

static double clamp(double value, rcal_interval interval, double spans_beyond) {
    const double beyond = spans_beyond * (interval.high - interval.low);
    return fmin(fmax(value, interval.low - beyond), interval.high + beyond);
}

/* gnuplot clips lines well, once they are within reach of its integer coordinates, and areas badly. */
static void write_row(void *context, const rcal_datum *datum) {
    const row_writer *writer = context;
    const rcal_interval xs = writer->view.x, ys = writer->view.y;
    const rcal_mark mark = writer->series->mark;
    const double x = clamp(datum->x, xs, 0), y = clamp(datum->y, ys, 0), half = writer->bar_half_width;
    FILE *script = writer->script;
    if (isnan(datum->x) || isnan(datum->y) || isnan(datum->high) ||
        (mark < RCAL_BAND && (isinf(datum->x) || isinf(datum->y))))
        fputc('\n', script);
    else if (mark == RCAL_BARS)
        fprintf(script, "%.14g %.14g %.14g %.14g %.14g %.14g\n", x, y, clamp(datum->x - half, xs, 0),
                clamp(datum->x + half, xs, 0), writer->series->panel->axes.y.log ? ys.low : clamp(0, ys, 0),
                y);
    else if (mark == RCAL_BAND)
        fprintf(script, "%.14g %.14g %.14g\n", x, y, clamp(datum->high, ys, 0));
    else if (mark == RCAL_Y_ERRORS)
        fprintf(script, "%.14g %.14g\n%.14g %.14g\n\n", datum->x, y, datum->x, clamp(datum->high, ys, 0));
    else if (mark == RCAL_X_ERRORS)
        fprintf(script, "%.14g %.14g\n%.14g %.14g\n\n", x, datum->y, clamp(datum->high, xs, 0), datum->y);
    else
        fprintf(script, "%.14g %.14g\n", clamp(datum->x, xs, 100), clamp(datum->y, ys, 100));
}

static double budget_of(const rcal_series *series, double width) {
    if (!rcal_is_cloud(series))
        return (series->panel->axes.equal && series->mark != RCAL_POINTS ? 12 : 3) * width;
    double points = 0;
    for (const rcal_series *other = series->panel->series; other; other = other->next)
        points += rcal_is_cloud(other) ? (double)other->count : 0;
    return 2.2 * width * (double)series->count / points;
}

static void write_series(const rcal_canvas *canvas, const rcal_series *series, rcal_view view, double width) {
    row_writer writer = {canvas->script, series, view,
                         series->mark == RCAL_BARS ? rcal_bar_half_width(series) : 0};
    const rcal_datum at = series->data[0];
    if (series->role == RCAL_LEVEL) {
        write_row(&writer, &(rcal_datum){view.x.low, at.y, 0});
        write_row(&writer, &(rcal_datum){view.x.high, at.y, 0});
    } else if (series->role == RCAL_UPRIGHT) {
        write_row(&writer, &(rcal_datum){at.x, view.y.low, 0});
        write_row(&writer, &(rcal_datum){at.x, view.y.high, 0});
    } else {
        rcal_thin(series, view, budget_of(series, width), write_row, &writer);
    }
    fputs("e\n", canvas->script);
}

static void write_style(const rcal_canvas *canvas, const rcal_series *series) {
    switch (series->mark) {
    case RCAL_POINTS:
        fputs(", '-' using 1:2 with points", canvas->script);
        rcal_canvas_marker(canvas, &series->pen);
        break;
    case RCAL_BARS:
    case RCAL_BAND:
        fputs(series->mark == RCAL_BARS ? ", '-' using 1:2:3:4:5:6 with boxxyerror"
                                        : ", '-' using 1:2:3 with filledcurves",
              canvas->script);
        rcal_canvas_fill(canvas, &series->pen, series->mark);
        break;
    default:
        fprintf(canvas->script, ", '-' using 1:2 with %s", series->mark == RCAL_STEPS ? "steps" : "lines");
        rcal_canvas_stroke(canvas, &series->pen);
    }
}

void rcal_script_marks(const rcal_canvas *canvas, const rcal_panel *panel, rcal_view view, double width) {
    /* The undefined function gives a panel with no data its axes. */
    fputs("plot NaN", canvas->script);
    for (const rcal_series *series = panel->series; series; series = series->next)
        if (series->count > 0)
            write_style(canvas, series);
    fputc('\n', canvas->script);
    for (const rcal_series *series = panel->series; series; series = series->next)
        if (series->count > 0)
            write_series(canvas, series, view, width);
}
