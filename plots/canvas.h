/* The one style, and the gnuplot commands for text, pens and terminals.
 * Places and sizes are in pixels from the top left of the figure, whatever the format. */
#pragma once

#include "plots/document.h"

typedef struct {
    FILE *script;
    FILE *data; /* for data blocks, which gnuplot must read before the commands */
    rcal_image_format format;
    double width, height;
} rcal_canvas;

typedef struct {
    double left, top, right, bottom;
} rcal_edges;

enum { RCAL_TEXT_PIXELS = 13, RCAL_SMALL_TEXT_PIXELS = 12 };

/* Starts an image and sets the style; `frame_seconds` is for a GIF. */
void rcal_canvas_open(const rcal_canvas *canvas, double frame_seconds);

/* An estimate, since only the viewer knows the font. */
double rcal_text_width(const char *text, double size);

typedef enum { RCAL_FROM_LEFT, RCAL_CENTRED, RCAL_TO_RIGHT, RCAL_UPWARDS, RCAL_TITLE } rcal_text_style;

/* Text centred on the height y, made smaller if it would be longer than `room`. Nothing in it has a meaning
 * to gnuplot. */
void rcal_canvas_text(const rcal_canvas *canvas, const char *text, double x, double y, rcal_text_style style,
                      double room);

/* " screen X, screen Y". */
void rcal_canvas_place(const rcal_canvas *canvas, double x, double y);

/* The options that draw a line, a marker or an area with this pen. */
void rcal_canvas_stroke(const rcal_canvas *canvas, const rcal_pen *pen);
void rcal_canvas_marker(const rcal_canvas *canvas, const rcal_pen *pen);
void rcal_canvas_fill(const rcal_canvas *canvas, const rcal_pen *pen, rcal_mark mark);
