/* One legend for a whole figure, in rows above its panels. gnuplot's own key belongs to a single plot. */
#include "plots/script.h"

#include <math.h>
#include <string.h>

enum { MAX_ENTRIES = 32, ROW_HEIGHT = 20, SAMPLE_WIDTH = 22, INDENT = 14, ENTRY_GAP = 18 };

static size_t collect_entries(const rcal_figure *figure, const rcal_series *entries[MAX_ENTRIES]) {
    size_t count = 0;
    for (const rcal_panel *panel = figure->panels; panel; panel = panel->next) {
        for (const rcal_series *series = panel->series; series; series = series->next) {
            bool wanted = series->pen.label && series->count > 0 && count < MAX_ENTRIES;
            for (size_t i = 0; wanted && i < count; i++)
                wanted = strcmp(entries[i]->pen.label, series->pen.label) != 0;
            if (wanted)
                entries[count++] = series;
        }
    }
    return count;
}

static void write_sample(const rcal_canvas *canvas, const rcal_series *series, double x, double y) {
    rcal_pen pen = series->pen;
    if (series->mark == RCAL_POINTS) {
        pen.size = fmin(fmax(pen.size, 1), 1.4);
        pen.faint = false;
        fputs("set label '' at", canvas->script);
        rcal_canvas_place(canvas, x + SAMPLE_WIDTH - 6, y);
        fputs(" point", canvas->script);
        rcal_canvas_marker(canvas, &pen);
    } else if (series->mark == RCAL_BAND || series->mark == RCAL_BARS) {
        fputs("set object rectangle from", canvas->script);
        rcal_canvas_place(canvas, x + 4, y - 6);
        fputs(" to", canvas->script);
        rcal_canvas_place(canvas, x + SAMPLE_WIDTH, y + 6);
        fputs(" front noclip", canvas->script);
        rcal_canvas_fill(canvas, &pen, series->mark);
    } else {
        pen.size = fmin(fmax(pen.size, 1), 4);
        fputs("set arrow from", canvas->script);
        rcal_canvas_place(canvas, x, y);
        fputs(" to", canvas->script);
        rcal_canvas_place(canvas, x + SAMPLE_WIDTH - pen.size, y);
        fputs(" nohead", canvas->script);
        rcal_canvas_stroke(canvas, &pen);
    }
    fputc('\n', canvas->script);
}

double rcal_script_legend(const rcal_canvas *canvas, const rcal_figure *figure) {
    const rcal_series *entries[MAX_ENTRIES];
    const size_t count = collect_entries(figure, entries);
    double x = INDENT, y = 4 + ROW_HEIGHT / 2.0;
    for (size_t i = 0; i < count; i++) {
        const double text_x = SAMPLE_WIDTH + 6;
        const double width = text_x + rcal_text_width(entries[i]->pen.label, RCAL_TEXT_PIXELS);
        if (x > INDENT && x + width > canvas->width) {
            x = INDENT;
            y += ROW_HEIGHT;
        }
        if (canvas->script) {
            write_sample(canvas, entries[i], x, y);
            rcal_canvas_text(canvas, entries[i]->pen.label, x + text_x, y, RCAL_FROM_LEFT,
                             canvas->width - INDENT - text_x);
        }
        x += width + ENTRY_GAP;
    }
    return count > 0 ? y + ROW_HEIGHT / 2.0 : 0;
}
