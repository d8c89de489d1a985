/* Figures as gnuplot commands. */
#pragma once

#include "plots/canvas.h"
#include "plots/scale.h"

/* gnuplot gets whole numbers, which are quick to write and to read: each axis runs from 0 to this. */
enum { RCAL_AXIS_UNITS = 20000 };

/* A value in those units. One far out of view is brought within reach of gnuplot's integer coordinates. */
int rcal_axis_units(double value, rcal_interval interval);

/* Commands that send one image to gnuplot's standard output. False when memory runs out. */
bool rcal_script_figure(FILE *script, const rcal_figure *figure, rcal_image_format format);

/* The data and the plot command of the figure's panel of this number, for a plotting area this wide. */
void rcal_script_marks(const rcal_canvas *canvas, const rcal_panel *panel, int number, rcal_viewport view,
                       double width);

/* The legend's height. Its commands are written too when the canvas has a script. */
double rcal_script_legend(const rcal_canvas *canvas, const rcal_figure *figure);
