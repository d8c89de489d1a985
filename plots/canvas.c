#include "plots/canvas.h"

#include <math.h>
#include <string.h>

static void set_terminal(const rcal_canvas *canvas, double frame_seconds) {
    const double width = canvas->width, height = canvas->height, pdf_pixels_per_inch = 108;
    switch (canvas->format) {
    case RCAL_SVG:
        fprintf(canvas->script, "set terminal svg size %.0f,%.0f dynamic rounded", width, height);
        break;
    case RCAL_PNG:
        fprintf(canvas->script,
                "set terminal pngcairo size %.0f,%.0f rounded fontscale 1.5 linewidth 2 pointscale 2 dl 1.2",
                2 * width, 2 * height);
        break;
    case RCAL_PDF:
        fprintf(
            canvas->script,
            "set terminal pdfcairo size %.3fin,%.3fin rounded fontscale 0.5 linewidth 1.2 pointscale 0.75",
            width / pdf_pixels_per_inch, height / pdf_pixels_per_inch);
        break;
    case RCAL_GIF:
        fprintf(canvas->script, "set terminal gif size %.0f,%.0f animate delay %.0f loop 0 fontscale 0.75",
                width, height, 100 * frame_seconds);
        break;
    }
    fprintf(canvas->script, " noenhanced background '#ffffff' font 'Arial,%d'\n", RCAL_SMALL_TEXT_PIXELS);
}

void rcal_canvas_open(const rcal_canvas *canvas, double frame_seconds) {
    fputs("reset\nset encoding utf8\n", canvas->script);
    set_terminal(canvas, frame_seconds);
    fputs("unset key\n"
          "set border 3 back linecolor rgb '#8a9099' linewidth 1\n"
          "set tics nomirror out scale 0.4,0 textcolor rgb '#4a5058'\n"
          "set grid back linetype 1 linecolor rgb '#e8eaed' linewidth 1\n"
          "set clip two\n",
          canvas->script);
}

/* Every byte of punctuation goes as an octal escape, which gnuplot expands only after it has looked for
 * backticks, macros and the end of the string. It reads four digits after "\0", so a digit is escaped too. */
static void quote(const rcal_canvas *canvas, const char *text) {
    fputc('"', canvas->script);
    for (const char *at = text; *at; at++) {
        const unsigned char byte = (unsigned char)*at;
        if (byte <= ' ' || byte == 0x7f)
            fputc(' ', canvas->script);
        else if (byte >= 0x80 || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'))
            fputc(byte, canvas->script);
        else
            fprintf(canvas->script, "\\%03o", byte);

        /* The SVG and GIF terminals read character references, so make this one the reference for "&". */
        if (canvas->format == RCAL_SVG ? strncmp(at, "&#x", 3) == 0
                                       : canvas->format == RCAL_GIF && byte == '&')
            fputs("#x26;", canvas->script);
    }
    fputc('"', canvas->script);
}

double rcal_text_width(const char *text, double size) {
    double ems = 0;
    for (; *text; text++) {
        const unsigned char byte = (unsigned char)*text;
        if (strchr(" .,:;'`!|()[]/fijlrtI", byte))
            ems += 0.3;
        else if (byte >= 0xe0 || strchr("mwMW%@", byte))
            ems += 0.92;
        else if ((byte & 0xc0) != 0x80)
            ems += byte >= 'A' && byte <= 'Z' ? 0.72 : 0.57;
    }
    return ems * size;
}

void rcal_canvas_place(const rcal_canvas *canvas, double x, double y) {
    fprintf(canvas->script, " screen %.5f, screen %.5f", x / canvas->width, 1 - y / canvas->height);
}

void rcal_canvas_text(const rcal_canvas *canvas, const char *text, double x, double y, rcal_text_style style,
                      double room) {
    static const char *const alignment[] = {[RCAL_FROM_LEFT] = "left",
                                            [RCAL_CENTRED] = "center",
                                            [RCAL_TO_RIGHT] = "right",
                                            [RCAL_UPWARDS] = "center rotate by 90",
                                            [RCAL_TITLE] = "left"};
    if (!text || !*text)
        return;
    const bool bold = style == RCAL_TITLE;
    const char *weight = canvas->format == RCAL_SVG ? " Bold" : ":Bold";
    const double size = fmax(5, fmin(RCAL_TEXT_PIXELS, room / rcal_text_width(text, bold ? 1.08 : 1)));
    fputs("set label ", canvas->script);
    quote(canvas, text);
    fputs(" at", canvas->script);
    rcal_canvas_place(canvas, x, y);
    fprintf(canvas->script, " %s front font 'Arial%s,%.0f' textcolor rgb '#22262b'\n", alignment[style],
            bold ? weight : "", floor(size));
}

/* The pen's colour, mixed with white until only `strength` of it is left. */
static unsigned tint(const rcal_pen *pen, double strength) {
    static const unsigned palette[RCAL_COLOUR_COUNT] = {0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7,
                                                        0x56b4e9, 0xd55e00, 0x22262b, 0x8a9099};
    unsigned mixed = 0;
    for (unsigned shift = 0; shift < 24; shift += 8)
        mixed |= (unsigned)lround(255 - strength * (255 - (palette[pen->colour] >> shift & 0xffU))) << shift;
    return mixed;
}

/* A GIF has no translucency, so there a faint pen is a pale one. */
static void put_colour(const rcal_canvas *canvas, const rcal_pen *pen) {
    const double opacity = pen->faint ? 0.42 : 1;
    if (canvas->format == RCAL_GIF || !pen->faint)
        fprintf(canvas->script, " linecolor rgb '#%06x'", tint(pen, opacity));
    else
        fprintf(canvas->script, " linecolor rgb '#%02lx%06x'", lround(255 * (1 - opacity)), tint(pen, 1));
}

void rcal_canvas_stroke(const rcal_canvas *canvas, const rcal_pen *pen) {
    fprintf(canvas->script, " linewidth %.2f dashtype %s", 1.6 * pen->size, pen->dashed ? "(8,8)" : "solid");
    put_colour(canvas, pen);
}

void rcal_canvas_marker(const rcal_canvas *canvas, const rcal_pen *pen) {
    static const int point_type[] = {[RCAL_DISC] = 7,   [RCAL_RING] = 6,     [RCAL_TRIANGLE] = 9,
                                     [RCAL_SQUARE] = 5, [RCAL_DIAMOND] = 13, [RCAL_CROSS] = 2};
    const double unit = canvas->format == RCAL_GIF ? 1.1 : 0.75;
    fprintf(canvas->script, " pointtype %d pointsize %.2f linewidth 1.4", point_type[pen->marker],
            unit * pen->size);
    put_colour(canvas, pen);
}

void rcal_canvas_fill(const rcal_canvas *canvas, const rcal_pen *pen, rcal_mark mark) {
    const double opacity = (mark == RCAL_BAND ? 0.3 : 0.85) * (pen->faint ? 0.5 : 1);
    fprintf(canvas->script, " fillcolor rgb '#%06x' fillstyle transparent solid %.2f noborder", tint(pen, 1),
            opacity);
}
