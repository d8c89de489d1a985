/* A report: text, tables and figures in reading order, drawn by gnuplot and written as one HTML file that
 * needs no other. As in figure.h, calls accept a null page and all text is shown as typed. */
#ifndef RCAL_PLOTS_PAGE_H
#define RCAL_PLOTS_PAGE_H

#include "model/numeric/status.h"
#include "plots/figure.h"

#include <stdio.h>

RCAL_BEGIN_C

typedef struct rcal_page rcal_page;

/* Null when out of memory, which drawing then reports. */
rcal_page *rcal_page_create(const char *format, ...) RCAL_PRINTF(1);
void rcal_page_free(rcal_page *page);

typedef enum {
    RCAL_HEADING, /* starts a section, and is listed in the contents */
    RCAL_SUBHEADING,
    RCAL_PARAGRAPH,
    RCAL_BULLET,
    RCAL_SMALL_PRINT,
    RCAL_GOOD_VERDICT,
    RCAL_BAD_VERDICT,
    RCAL_COLUMN, /* a table is its column headings, then its cells row by row */
    RCAL_CELL,
    RCAL_STRONG_CELL,
    RCAL_ALARM_CELL
} rcal_text_kind;

void rcal_page_add(rcal_page *page, rcal_text_kind kind, const char *format, ...) RCAL_PRINTF(3);

/* Starts a table with these headings, which end with a null. */
void rcal_page_table(rcal_page *page, const char *const *headings);

/* A cell with this many decimals, or a dash when the value is NaN. */
void rcal_page_number(rcal_page *page, rcal_text_kind kind, double value, int decimals);

/* `name` is the stem of the figure's own file; bytes other than letters, digits and _ become hyphens. */
rcal_figure *rcal_page_figure(rcal_page *page, const char *name, const char *title, int columns);
rcal_figure *rcal_page_animation(rcal_page *page, const char *name, const char *title, double frame_seconds);

/* Zeroed memory that lives as long as the page. When it is null, drawing the page reports the failure. */
void *rcal_page_allocate(rcal_page *page, size_t count, size_t size);

/* Text that lives as long as the page, for a label or a title; empty when out of memory. */
const char *rcal_page_format(rcal_page *page, const char *format, ...) RCAL_PRINTF(2);

typedef enum { RCAL_SVG, RCAL_PNG, RCAL_PDF, RCAL_GIF } rcal_image_format;

/* "svg", "png", "pdf", "gif". */
const char *rcal_image_extension(rcal_image_format format);

/* Draws every figure in this format, and every animation as a GIF, with gnuplot. */
rcal_status rcal_page_draw(rcal_page *page, rcal_image_format format, rcal_error *error);

typedef struct {
    const char *name;
    rcal_image_format format;
    const char *bytes; /* the page's, until it is drawn again */
    size_t size;
} rcal_image;

/* The nth figure as last drawn; false past the last. */
bool rcal_page_image(const rcal_page *page, size_t index, rcal_image *image);

/* The page must have been drawn last as SVG. The caller checks the stream for errors. */
void rcal_page_write_html(const rcal_page *page, FILE *stream);

RCAL_END_C

#endif
