/* The data blocks of a panel and its plot command. */
#include "plots/script.h"
#include "plots/thin.h"

#include <math.h>

typedef struct {
    FILE *data;
    const rcal_series *series;
    rcal_viewport view;
    double bar_half_width;
} row_writer;

int rcal_axis_units(double value, rcal_interval interval) {
    const double share = (value - interval.low) / (interval.high - interval.low);
    return (int)lrint(RCAL_AXIS_UNITS * fmin(fmax(share, -100), 101));
}

static int within_view(double value, rcal_interval interval) {
    const int units = rcal_axis_units(value, interval);
    return units < 0 ? 0 : units > RCAL_AXIS_UNITS ? RCAL_AXIS_UNITS : units;
}

/* gnuplot clips lines well, and areas badly. */
static void write_row(void *context, const rcal_datum *datum) {
    const row_writer *writer = context;
    const rcal_interval xs = writer->view.x, ys = writer->view.y;
    const rcal_mark mark = writer->series->mark;
    const int x = within_view(datum->x, xs), y = within_view(datum->y, ys);
    const int free_x = rcal_axis_units(datum->x, xs), free_y = rcal_axis_units(datum->y, ys);
    const double half = writer->bar_half_width;
    FILE *data = writer->data;
    if (isnan(datum->x) || isnan(datum->y) || isnan(datum->high) ||
        (mark < RCAL_BAND && (isinf(datum->x) || isinf(datum->y))))
        fputc('\n', data);
    else if (mark == RCAL_BARS)
        fprintf(data, "%d %d %d %d %d %d\n", x, y, within_view(datum->x - half, xs),
                within_view(datum->x + half, xs), writer->series->panel->axes.y.log ? 0 : within_view(0, ys),
                y);
    else if (mark == RCAL_BAND)
        fprintf(data, "%d %d %d\n", x, y, within_view(datum->high, ys));
    else if (mark == RCAL_Y_ERRORS)
        fprintf(data, "%d %d\n%d %d\n\n", free_x, y, free_x, within_view(datum->high, ys));
    else if (mark == RCAL_X_ERRORS)
        fprintf(data, "%d %d\n%d %d\n\n", x, free_y, within_view(datum->high, xs), free_y);
    else
        fprintf(data, "%d %d\n", free_x, free_y);
}

static double budget_of(const rcal_series *series, double width) {
    if (!rcal_is_cloud(series))
        return (series->panel->axes.equal && series->mark != RCAL_POINTS ? 12 : 3) * width;
    double points = 0;
    for (const rcal_series *other = series->panel->series; other; other = other->next)
        points += rcal_is_cloud(other) ? (double)other->count : 0;
    return 2.2 * width * (double)series->count / points;
}

static void write_series(const rcal_canvas *canvas, const rcal_series *series, rcal_viewport view,
                         double width) {
    row_writer writer = {canvas->data, series, view,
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
}

static void write_style(const rcal_canvas *canvas, const rcal_series *series) {
    switch (series->mark) {
    case RCAL_POINTS:
        fputs(" using 1:2 with points", canvas->script);
        rcal_canvas_marker(canvas, &series->pen);
        break;
    case RCAL_BARS:
    case RCAL_BAND:
        fputs(series->mark == RCAL_BARS ? " using 1:2:3:4:5:6 with boxxyerror"
                                        : " using 1:2:3 with filledcurves",
              canvas->script);
        rcal_canvas_fill(canvas, &series->pen, series->mark);
        break;
    default:
        fprintf(canvas->script, " using 1:2 with %s", series->mark == RCAL_STEPS ? "steps" : "lines");
        rcal_canvas_stroke(canvas, &series->pen);
    }
}

void rcal_script_marks(const rcal_canvas *canvas, const rcal_panel *panel, int number, rcal_viewport view,
                       double width) {
    /* The undefined function gives a panel with no data its axes. */
    fputs("plot NaN", canvas->script);
    int index = 0;
    for (const rcal_series *series = panel->series; series; series = series->next, index++) {
        if (series->count == 0)
            continue;
        /* A row with no values spares a block that thinning left empty gnuplot's warning. */
        fprintf(canvas->data, "$p%d_%d << END\nNaN NaN NaN NaN NaN NaN\n\n", number, index);
        write_series(canvas, series, view, width);
        fputs("END\n", canvas->data);
        fprintf(canvas->script, ", $p%d_%d", number, index);
        write_style(canvas, series);
    }
    fputc('\n', canvas->script);
}
