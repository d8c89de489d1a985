/* Figures as gnuplot commands. */
#ifndef RCAL_PLOTS_SCRIPT_PRIVATE_H
#define RCAL_PLOTS_SCRIPT_PRIVATE_H

#include "plots/canvas_private.h"
#include "plots/scale_private.h"

/* Commands that send one image to gnuplot's standard output. */
void rcal_script_figure(FILE *script, const rcal_figure *figure, rcal_image_format format);

/* The plot command of one panel, with its data, for a plotting area this wide. */
void rcal_script_marks(const rcal_canvas *canvas, const rcal_panel *panel, rcal_view view, double width);

/* The legend's height. Its commands are written too when the canvas has a script. */
double rcal_script_legend(const rcal_canvas *canvas, const rcal_figure *figure);

#endif
