/* Text, pens and small statistics that the reports share. */
#pragma once

#include "calib/report/report.h"
#include "diag/pit.h"
#include "model/numeric/text.h"

/* Each takes the members of a pen, or of axes. */
#define ADD_LINE(panel, ...) rcal_panel_series(panel, RCAL_LINE, (rcal_pen){__VA_ARGS__})
#define ADD_POINTS(panel, ...) rcal_panel_series(panel, RCAL_POINTS, (rcal_pen){__VA_ARGS__})
#define ADD_BAND(panel, ...) rcal_panel_series(panel, RCAL_BAND, (rcal_pen){__VA_ARGS__})
#define ADD_PANEL(figure, ...) rcal_figure_panel(figure, (rcal_axes){__VA_ARGS__})

/* A figure whose rows are so many pixels high. */
rcal_figure *rcal_add_figure(rcal_page *page, const char *name, const char *title, int columns, int height);

/* The last part of a path, which may be null. */
rcal_text rcal_shorten(const char *path);

/* "Run 2: yard". */
const char *rcal_run_title(rcal_page *page, const rcal_run *run, size_t index);

/* "1 range", "3,529 ranges". */
const char *rcal_counted(rcal_page *page, size_t count, const char *noun);

/* Decimals that show this much uncertainty, or this size, to two digits. */
int rcal_decimals_for(double size);

/* "0.31 m", "26 m". */
const char *rcal_metres(rcal_page *page, double metres);

/* The notes of one kind under a subheading, if there are any. */
void rcal_list_notes(rcal_page *page, const rcal_notes *notes, rcal_note_kind kind);

/* The findings, what could not be shown and the warnings, as lists. `notes` may be null. */
void rcal_report_notes(rcal_page *page, const rcal_notes *notes);

/* A thin dashed line for a value to compare with. */
rcal_pen rcal_reference_pen(const char *label);

/* Small translucent points. */
rcal_pen rcal_cloud_pen(const char *label, rcal_colour colour);

/* The one panel of a figure of named rows, which lie at y = 0, -1 and so on. */
rcal_panel *rcal_rows_panel(rcal_figure *figure, rcal_axis x, size_t rows);

/* Finite values in order, in the page's memory: an even sample when there are very many. */
typedef struct {
    size_t count;
    const double *values;
} rcal_sorted;

rcal_sorted rcal_sort_values(rcal_page *page, const double *values, size_t count);
double rcal_sorted_quantile(rcal_sorted sorted, double p); /* NaN when there are none */
double rcal_quartile_sd(rcal_sorted sorted); /* of the normal distribution with these quartiles */
size_t rcal_sorted_below(rcal_sorted sorted, double value);

enum { RCAL_CURVE_POINTS = 128 };

typedef struct {
    double x[RCAL_CURVE_POINTS], y[RCAL_CURVE_POINTS];
} rcal_curve;

/* Silverman's rule. */
double rcal_bandwidth(rcal_sorted sorted);

/* A kernel density estimate from low to high, reflected at both ends. Values outside count in the total. */
rcal_curve rcal_density_curve(const double *values, size_t count, double low, double high, double bandwidth);

/* The density of the values over all but their far tails, as a line over a shaded area. Returns it. */
rcal_curve rcal_draw_density(rcal_panel *panel, rcal_sorted sorted, rcal_pen pen);

typedef struct {
    bool outside;
    double furthest; /* percentage points */
} rcal_straying;

/* A panel of an ECDF's difference from uniform, with its band stretched by `widening`. */
rcal_straying rcal_draw_uniformity(rcal_figure *figure, const char *title, const rcal_uniformity *uniformity,
                                   double widening);

typedef struct {
    const char *title;
    const double *pit;
    size_t count;
    double inflation; /* values that are worth one independent value */
} rcal_pit_values;

/* A figure with such a panel for each set. */
void rcal_report_pit(rcal_page *page, const char *name, const char *title, const rcal_pit_values *sets,
                     size_t set_count);

/* What the pings that a policy did not choose would have done. Adds nothing when the study followed up no
 * decision. `example` may be null. */
void rcal_report_counterfactuals(rcal_page *page, const rcal_study *study, const rcal_counterfactuals *means,
                                 const rcal_example_decision *example);
