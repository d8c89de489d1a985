/* What a page holds once it has been described. */
#pragma once

#include "plots/page.h"

#include <stdarg.h>

/* A point, or a span from y to `high` at x. A logarithmic axis's values are held as their log10.
 * In RCAL_X_ERRORS the span runs from x to `high`, at y. */
typedef struct {
    double x, y, high;
} rcal_datum;

typedef enum { RCAL_DATA, RCAL_LEVEL, RCAL_UPRIGHT } rcal_series_role;

struct rcal_series {
    rcal_series *next;
    rcal_panel *panel;
    rcal_mark mark;
    rcal_series_role role;
    rcal_pen pen;
    rcal_datum *data;
    size_t count, capacity;
};

typedef enum { RCAL_BESIDE_POINT, RCAL_ON_X_AXIS, RCAL_ON_Y_AXIS } rcal_label_place;

typedef struct rcal_label {
    struct rcal_label *next;
    rcal_label_place place;
    double x, y;
    const char *text;
} rcal_label;

struct rcal_panel {
    rcal_panel *next;
    rcal_page *page;
    rcal_axes axes;
    rcal_series *series, **series_end;
    rcal_label *labels;
};

struct rcal_figure {
    rcal_figure *next;
    rcal_page *page;
    const char *name, *title, *caption;
    int columns, row_height;
    double frame_seconds; /* 0 unless it is an animation */
    rcal_panel *panels, **panels_end;
    int panel_count;
    rcal_image image;
};

typedef struct rcal_block {
    struct rcal_block *next;
    rcal_text_kind kind;
    const char *text;
    const rcal_figure *figure; /* in place of the text */
} rcal_block;

/* That share a page's figures. Not the count of threads, since a figure's bytes depend on the one
 * before it. */
enum { RCAL_GNUPLOTS = 2 };

struct rcal_page {
    const char *title;
    rcal_block *blocks, **blocks_end;
    rcal_figure *figures, **figures_end;
    union rcal_allocation *allocations;
    char *drawn[RCAL_GNUPLOTS]; /* their output, which the images point into */
    bool out_of_memory;
};

/* Text that lives as long as the page; empty when out of memory. */
const char *rcal_page_vformat(rcal_page *page, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
