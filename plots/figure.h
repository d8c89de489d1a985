/* Figures described as data: a figure is a grid of panels, and a panel holds series of points.
 *
 *     rcal_figure *figure = rcal_page_figure(page, "error", "Error over time", 1);
 *     rcal_axes axes = {.x.label = "time (s)", .y.label = "error (m)"};
 *     rcal_series *line = rcal_panel_series(rcal_figure_panel(figure, axes), RCAL_LINE, (rcal_pen){0});
 *     rcal_series_points(line, n, time, error);
 *     rcal_figure_caption(figure, "Lower is better. The worst error is %.2f m.", worst);
 *
 * The page owns everything, and every call copies what it is given. Every call accepts a null object, so
 * callers check nothing: a failed allocation is reported when the page is drawn. All text is shown as typed.
 * Long series are thinned when drawn, keeping their extremes and their lone points. */
#ifndef RCAL_PLOTS_FIGURE_H
#define RCAL_PLOTS_FIGURE_H

#include "model/numeric/status.h"

#include <stdbool.h>
#include <stddef.h>

RCAL_BEGIN_C

typedef struct rcal_figure rcal_figure;
typedef struct rcal_panel rcal_panel;
typedef struct rcal_series rcal_series;

/* The colour-blind-safe palette of Okabe and Ito, with a grey. */
typedef enum {
    RCAL_BLUE,
    RCAL_ORANGE,
    RCAL_GREEN,
    RCAL_PINK,
    RCAL_SKY,
    RCAL_RED,
    RCAL_BLACK,
    RCAL_GREY,
    RCAL_COLOUR_COUNT
} rcal_colour;

/* The colour of the nth of several like things. */
static inline rcal_colour rcal_nth_colour(size_t index) {
    return (rcal_colour)(index % RCAL_COLOUR_COUNT);
}

typedef enum { RCAL_DISC, RCAL_RING, RCAL_TRIANGLE, RCAL_SQUARE, RCAL_DIAMOND, RCAL_CROSS } rcal_marker;

typedef struct {
    const char *label; /* for the figure's legend, which shows each label once; null for none */
    rcal_colour colour;
    rcal_marker marker;
    double size; /* multiplies the width of a line or marker; 0 means 1 */
    bool dashed;
    bool faint; /* translucent, for clouds of points and for context */
} rcal_pen;

typedef enum {
    RCAL_LINE,     /* points; one that is not finite breaks the line */
    RCAL_STEPS,    /* points; each y holds until the next x */
    RCAL_POINTS,   /* points */
    RCAL_BARS,     /* points; bars from 0, nearly as wide as the gap between them */
    RCAL_BAND,     /* spans; the area between low and high, over x */
    RCAL_Y_ERRORS, /* spans; an upright line from low to high, at x */
    RCAL_X_ERRORS  /* spans; a level line from low to high, at y */
} rcal_mark;

typedef struct {
    const char *label; /* with the unit: "distance (m)" */
    double low, high;  /* the range; fitted to the data when they are equal, and one end when it is NaN */
    bool log;          /* values that are not positive are left out */
    bool whole;        /* ticks at whole numbers only */
    bool bare;         /* no ticks, for a scale that means nothing to the reader */
} rcal_axis;

typedef struct {
    const char *title;
    rcal_axis x, y;
    bool equal; /* a metre is as long on both axes; either range grows to fill the panel */
} rcal_axes;

/* Appends a sentence or more to the caption. */
void rcal_figure_caption(rcal_figure *figure, const char *format, ...) RCAL_PRINTF(2);

/* The height of each row of panels, in pixels of a figure 760 wide. The default suits the columns. */
void rcal_figure_row_height(rcal_figure *figure, int pixels);

/* Panels fill the grid row by row. In an animation each panel is a frame. */
rcal_panel *rcal_figure_panel(rcal_figure *figure, rcal_axes axes);

/* Series are drawn in the order they are added. One with no points is left out of the legend. */
rcal_series *rcal_panel_series(rcal_panel *panel, rcal_mark mark, rcal_pen pen);
void rcal_series_point(rcal_series *series, double x, double y);
void rcal_series_points(rcal_series *series, size_t count, const double *x, const double *y);
void rcal_series_span(rcal_series *series, double at, double low, double high);

/* Adds to a line the outline at `sds` standard deviations of a Gaussian with covariance {xx, xy, yy}. */
void rcal_series_ellipse(rcal_series *line, double x, double y, const double covariance[3], double sds);

/* A line across the whole panel, at this y or at this x. The axis grows to include it. */
void rcal_panel_level(rcal_panel *panel, double y, rcal_pen pen);
void rcal_panel_upright(rcal_panel *panel, double x, rcal_pen pen);

/* Text beside a point. */
void rcal_panel_text(rcal_panel *panel, double x, double y, const char *text);

/* Names a position, in place of the axis's numbers. */
void rcal_panel_x_name(rcal_panel *panel, double x, const char *name);
void rcal_panel_y_name(rcal_panel *panel, double y, const char *name);

RCAL_END_C

#endif
