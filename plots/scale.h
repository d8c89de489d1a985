/* The range and the ticks of an axis. */
#pragma once

#include "plots/document.h"

/* Finite, with low < high; in log10 on a logarithmic axis. */
typedef struct {
    double low, high;
} rcal_interval;

typedef struct {
    rcal_interval x, y;
} rcal_viewport;

/* What a panel shows when its plotting area has this size in pixels. */
rcal_viewport rcal_panel_view(const rcal_panel *panel, double width, double height);

/* Half the width of each bar of a series. */
double rcal_bar_half_width(const rcal_series *bars);

enum { RCAL_MAX_TICKS = 24 };

typedef struct {
    size_t count, longest; /* characters in the longest text */
    double position[RCAL_MAX_TICKS];
    char text[RCAL_MAX_TICKS][32];
} rcal_ticks;

/* Round numbers, as many as can be read along this many pixels. */
rcal_ticks rcal_axis_ticks(const rcal_axis *axis, rcal_interval interval, double pixels, bool horizontal);
