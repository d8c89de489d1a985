/* The layout of a figure, and each panel's axes and text. Margins are worked out here and not left to
 * gnuplot, so that panels line up, maps keep their aspect and every format looks the same. */
#include "plots/script.h"

#include <math.h>
#include <stdlib.h>

enum { FIGURE_WIDTH = 760, ANIMATION_WIDTH = 600, LINE_HEIGHT = 20, TICK_HEIGHT = 28 };

/* Where the panels lie. Each has a cell, and its plotting area is the cell less the margins. */
typedef struct {
    int columns;
    double top, cell_width, cell_height;
    double foot;       /* below the last row, for x labels that only it has */
    rcal_edges margin; /* the left one is found for each column */
} grid;

static double widest_name(const rcal_panel *panel, rcal_label_place place) {
    double widest = 0;
    for (const rcal_label *label = panel->labels; label; label = label->next)
        if (label->place == place)
            widest = fmax(widest, rcal_text_width(label->text, RCAL_TEXT_PIXELS));
    return widest;
}

static double left_margin(const grid *layout, const rcal_panel *panel) {
    const double height = layout->cell_height - layout->margin.top - layout->margin.bottom;
    const rcal_viewport view = rcal_panel_view(panel, layout->cell_width - 70, height);
    const double names = widest_name(panel, RCAL_ON_Y_AXIS);
    const double numbers = 6.8 * (double)rcal_axis_ticks(&panel->axes.y, view.y, height, false).longest;
    const double margin = 16 + (names > 0 ? names : numbers) + (panel->axes.y.label ? LINE_HEIGHT : 0);
    return fmin(margin, 0.6 * layout->cell_width);
}

static grid lay_out(const rcal_figure *figure, const rcal_canvas *canvas) {
    static const int usual_heights[] = {320, 260, 200, 170};
    grid layout = {.columns = figure->columns,
                   .top = rcal_script_legend(canvas, figure),
                   .cell_width = canvas->width / figure->columns,
                   .cell_height = figure->row_height,
                   .margin = {.top = 12, .right = 16, .bottom = TICK_HEIGHT}};
    if (figure->row_height < 90)
        layout.cell_height =
            canvas->format == RCAL_GIF ? 480 : usual_heights[(int)fmin(figure->columns, 4) - 1];
    const int last_row = (figure->panel_count - 1) / figure->columns;
    int index = 0;
    for (const rcal_panel *panel = figure->panels; panel; panel = panel->next, index++) {
        layout.margin.top = panel->axes.title ? 10 + LINE_HEIGHT : layout.margin.top;
        if (panel->axes.x.label && last_row > 0 && index / figure->columns == last_row)
            layout.foot = LINE_HEIGHT;
        else if (panel->axes.x.label)
            layout.margin.bottom = TICK_HEIGHT + LINE_HEIGHT;
    }
    layout.foot = layout.margin.bottom > TICK_HEIGHT ? 0 : layout.foot;
    return layout;
}

static double column_margin(const grid *layout, const rcal_figure *figure, int column) {
    double margin = 0;
    int index = 0;
    for (const rcal_panel *panel = figure->panels; panel; panel = panel->next)
        if (index++ % layout->columns == column)
            margin = fmax(margin, left_margin(layout, panel));
    return margin;
}

static void write_axis(const rcal_canvas *canvas, const rcal_panel *panel, rcal_label_place place,
                       rcal_interval interval, double pixels) {
    const bool horizontal = place == RCAL_ON_X_AXIS;
    const char letter = horizontal ? 'x' : 'y';
    /* An empty list would bring back gnuplot's own ticks, so it starts with one that is out of view. */
    fprintf(canvas->script, "set %crange [0:%d]\nset %ctics offset %s ('' %d", letter, RCAL_AXIS_UNITS,
            letter, horizontal ? "0,0.25" : "0.4,0", -RCAL_AXIS_UNITS);
    for (const rcal_label *label = panel->labels; label; label = label->next)
        if (label->place == place && isfinite(horizontal ? label->x : label->y))
            fprintf(canvas->script, ", '' %d", rcal_axis_units(horizontal ? label->x : label->y, interval));
    if (widest_name(panel, place) == 0) {
        const rcal_ticks ticks =
            rcal_axis_ticks(horizontal ? &panel->axes.x : &panel->axes.y, interval, pixels, horizontal);
        for (size_t i = 0; i < ticks.count; i++)
            fprintf(canvas->script, ", '%s' %d", ticks.text[i], rcal_axis_units(ticks.position[i], interval));
    }
    fputs(")\n", canvas->script);
}

static bool overlap(rcal_edges a, rcal_edges b) {
    return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

/* The first place around the point that is inside the area and clear of what is taken; failing that, the
 * first that is inside it. */
static rcal_edges place_label(double x, double y, double width, rcal_edges area, const rcal_edges *taken,
                              size_t count) {
    rcal_edges fallback = {area.left, y - 16, area.right, y - 2};
    for (int place = 0, inside = 0; place < 12; place++) {
        const int ring = place / 4;
        const double left = place % 2 == 0 ? x + 6 : x - 6 - width;
        const double top = place % 4 < 2 ? y - 16 - 14 * ring : y + 2 + 14 * ring;
        const rcal_edges box = {left, top, left + width, top + 14};
        if (box.left < area.left || box.right > area.right || box.top < area.top - 8 ||
            box.bottom > area.bottom)
            continue;
        bool clear = true;
        for (size_t i = 0; i < count; i++)
            clear = clear && !overlap(box, taken[i]);
        if (clear)
            return box;
        fallback = inside++ == 0 ? box : fallback;
    }
    return fallback;
}

static rcal_edges square_around(const rcal_label *label, rcal_viewport view, rcal_edges area, double reach) {
    const double x =
        area.left + (area.right - area.left) * (label->x - view.x.low) / (view.x.high - view.x.low);
    const double y =
        area.bottom - (area.bottom - area.top) * (label->y - view.y.low) / (view.y.high - view.y.low);
    return (rcal_edges){x - reach, y - reach, x + reach, y + reach};
}

/* Names on an axis are written as labels too, since gnuplot cuts a tick's text short. */
static void write_labels(const rcal_canvas *canvas, const rcal_panel *panel, rcal_viewport view,
                         rcal_edges area, double margin) {
    rcal_edges taken[128];
    size_t count = 0;
    const double half = (area.right - area.left) / 2;
    for (const rcal_label *label = panel->labels; label && count < RCAL_COUNT(taken) / 2; label = label->next)
        if (label->place == RCAL_BESIDE_POINT)
            taken[count++] = square_around(label, view, area, 5);
    for (const rcal_label *label = panel->labels; label; label = label->next) {
        const rcal_edges point = square_around(label, view, area, 0);
        const double x = point.left, y = point.top;
        const bool x_in_view = x >= area.left && x <= area.right,
                   y_in_view = y >= area.top && y <= area.bottom;
        if (label->place == RCAL_ON_X_AXIS && x_in_view) {
            rcal_canvas_text(canvas, label->text, x, area.bottom + 14, RCAL_CENTRED, half);
        } else if (label->place == RCAL_ON_Y_AXIS && y_in_view) {
            rcal_canvas_text(canvas, label->text, area.left - 8, y, RCAL_TO_RIGHT, margin - 10);
        } else if (x_in_view && y_in_view) {
            const double width = fmin(rcal_text_width(label->text, RCAL_TEXT_PIXELS), half - 6);
            const rcal_edges box = place_label(x, y, width, area, taken, count);
            rcal_canvas_text(canvas, label->text, box.left, box.top + 7, RCAL_FROM_LEFT, width + 0.1);
            if (count < RCAL_COUNT(taken))
                taken[count++] = box;
        }
    }
}

static void write_panel(const rcal_canvas *canvas, const grid *layout, const rcal_panel *panel, int number,
                        double left, double top, double margin) {
    const rcal_edges area = {left + margin, top + layout->margin.top,
                             left + layout->cell_width - layout->margin.right,
                             top + layout->cell_height - layout->margin.bottom};
    const double width = fmax(area.right - area.left, 1), height = area.bottom - area.top;
    const rcal_viewport view = rcal_panel_view(panel, width, height);
    fprintf(canvas->script, "set margins at screen %.5f, at screen %.5f, at screen %.5f, at screen %.5f\n",
            area.left / canvas->width, (area.left + width) / canvas->width, 1 - area.bottom / canvas->height,
            1 - area.top / canvas->height);
    write_axis(canvas, panel, RCAL_ON_X_AXIS, view.x, width);
    write_axis(canvas, panel, RCAL_ON_Y_AXIS, view.y, height);
    rcal_canvas_text(canvas, panel->axes.title, area.left, area.top - 12, RCAL_TITLE, width + 14);
    rcal_canvas_text(canvas, panel->axes.x.label, area.left + width / 2, area.bottom + 34, RCAL_CENTRED,
                     width + 28);
    rcal_canvas_text(canvas, panel->axes.y.label, left + 12, area.top + height / 2, RCAL_UPWARDS,
                     height + 30);
    write_labels(canvas, panel, view, area, margin);
    rcal_script_marks(canvas, panel, number, view, width);
    fputs("unset label\nunset arrow\nunset object\n", canvas->script);
}

static void write_frames(const rcal_canvas *canvas, const grid *layout, const rcal_figure *figure) {
    const double margin = column_margin(layout, figure, 0);
    int index = 0;
    for (const rcal_panel *panel = figure->panels; panel; panel = panel->next, index++) {
        rcal_script_legend(canvas, figure);
        write_panel(canvas, layout, panel, index, 0, layout->top, margin);
    }
}

static void write_grid(const rcal_canvas *canvas, const grid *layout, const rcal_figure *figure) {
    fputs("set multiplot\n", canvas->script);
    rcal_script_legend(canvas, figure);
    int index = 0;
    for (const rcal_panel *panel = figure->panels; panel; panel = panel->next, index++) {
        const int column = index % layout->columns, row = index / layout->columns;
        write_panel(canvas, layout, panel, index, column * layout->cell_width,
                    layout->top + row * layout->cell_height, column_margin(layout, figure, column));
    }
    fputs("unset multiplot\n", canvas->script);
}

bool rcal_script_figure(FILE *script, const rcal_figure *figure, rcal_image_format format) {
    const bool animated = figure->frame_seconds > 0;
    rcal_canvas canvas = {.format = format, .width = animated ? ANIMATION_WIDTH : FIGURE_WIDTH};
    const grid layout = lay_out(figure, &canvas);
    const int rows = animated ? 1 : (figure->panel_count + layout.columns - 1) / layout.columns;
    /* gnuplot 6 deprecates data inside a multiplot, so the commands wait until all the data are written. */
    char *commands = NULL;
    size_t size = 0;
    canvas.data = script;
    canvas.script = open_memstream(&commands, &size);
    if (!canvas.script)
        return false;
    canvas.height = layout.top + rows * layout.cell_height + layout.foot;
    rcal_canvas_open(&canvas, figure->frame_seconds);
    if (animated)
        write_frames(&canvas, &layout, figure);
    else
        write_grid(&canvas, &layout, figure);
    /* A PDF or a GIF is finished only when its terminal closes. */
    fputs("set terminal unknown\n", canvas.script);
    const bool failed = ferror(canvas.script);
    const bool written = fclose(canvas.script) == 0 && !failed && fwrite(commands, 1, size, script) == size;
    free(commands);
    return written;
}
