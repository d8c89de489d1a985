/* Pages drawn by the real gnuplot, and by stand-ins that fail. */
#include "plots/page.h"
#include "tests/support/support.h"

#include <omp.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static rcal_page *page;
static rcal_error error;
static char *html;

static void open_page(void) {
    page = rcal_page_create("test");
}

static void close_page(void) {
    rcal_page_free(page);
    free(html);
}

TestSuite(draw, .init = open_page, .fini = close_page);

static void write_html(void) {
    assert_ok(rcal_page_draw(page, RCAL_SVG, &error), error);
    size_t size;
    FILE *stream = open_memstream(&html, &size);
    rcal_page_write_html(page, stream);
    cr_assert_eq(fclose(stream), 0);
}

static size_t occurrences(const char *text, const char *part) {
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void add_every_mark(rcal_figure *figure, rcal_axes axes, const double *values, size_t count) {
    rcal_panel *panel = rcal_figure_panel(figure, axes);
    for (rcal_mark mark = RCAL_LINE; mark <= RCAL_X_ERRORS; mark++) {
        rcal_series *series = rcal_panel_series(panel, mark, (rcal_pen){.label = "mark", .faint = mark % 2});
        for (size_t i = 0; i < count; i++)
            rcal_series_span(series, values[i], values[count - 1 - i], values[i]);
    }
}

/* Enough to fill the buffers of both pipes many times over. */
static void add_heavy_figures(void) {
    for (int i = 0; i < 12; i++) {
        rcal_series *line = rcal_panel_series(
            rcal_figure_panel(rcal_page_figure(page, "f", "F", 1), (rcal_axes){.equal = true}), RCAL_LINE,
            (rcal_pen){0});
        for (int j = 0; j < 6000; j++)
            rcal_series_point(line, sin(j), cos(1.7 * j));
    }
}

static void replace_gnuplot(const char *commands) {
    cr_assert_eq(chmod(test_write("bin/gnuplot", test_format("#!/bin/sh\n%s\n", commands)), 0700), 0);
    setenv("PATH", test_path("bin"), 1);
}

Test(draw, every_format_is_a_whole_file_of_its_kind) {
    static const struct {
        const char *start, *end;
    } kinds[] = {
        [RCAL_SVG] = {"<?xml", "</svg>"}, [RCAL_PNG] = {"\x89PNG", "IEND"}, [RCAL_PDF] = {"%PDF", "%%EOF"}};
    const double values[] = {1, 2, 4, 3};
    add_every_mark(rcal_page_figure(page, "marks", "Marks", 1), (rcal_axes){0}, values, 4);
    add_every_mark(rcal_page_figure(page, "../a b", "Again", 1), (rcal_axes){0}, values, 2);
    for (rcal_image_format format = RCAL_SVG; format <= RCAL_PDF; format++) {
        assert_ok(rcal_page_draw(page, format, &error), error);
        rcal_image image;
        for (size_t i = 0; i < 2; i++) {
            cr_assert(rcal_page_image(page, i, &image));
            cr_assert_eq(memcmp(image.bytes, kinds[format].start, strlen(kinds[format].start)), 0);
            cr_assert(
                memmem(image.bytes + image.size - 12, 12, kinds[format].end, strlen(kinds[format].end)));
        }
        cr_assert_str_eq(image.name, "---a-b");
        cr_assert_not(rcal_page_image(page, 2, &image));
    }
}

Test(draw, an_animation_is_a_looping_gif_with_a_frame_for_each_panel) {
    rcal_figure *film = rcal_page_animation(page, "film", "Film", 0.25);
    for (int i = 0; i < 5; i++)
        add_every_mark(film, (rcal_axes){0}, (double[]){1, 2 + i}, 2);
    write_html();
    rcal_image image;
    cr_assert(rcal_page_image(page, 0, &image));
    cr_assert(image.format == RCAL_GIF && image.bytes[image.size - 1] == ';');
    cr_assert(memmem(image.bytes, image.size, "NETSCAPE2.0", 11));
    size_t frames = 0;
    for (size_t i = 0; i + 6 < image.size; i++)
        frames += memcmp(image.bytes + i, "\x21\xf9\x04", 3) == 0 && image.bytes[i + 4] == 25 ? 1 : 0;
    cr_assert_eq(frames, 5);
    assert_contains(html, "src=\"data:image/gif;base64,R0lGODlh");
}

Test(draw, text_is_shown_as_typed_and_runs_nothing) {
    cr_assert_eq(chdir(test_path(".")), 0);
    const char *text = "a_1^2 `touch ran` \"'; system('touch ran') #<script>&#x41;&lt; 5%d\\n @m {/b} é";
    rcal_page_add(page, RCAL_PARAGRAPH, "%s", text);
    rcal_figure *figure = rcal_page_figure(page, "|touch ran", text, 1);
    rcal_panel *panel =
        rcal_figure_panel(figure, (rcal_axes){.title = text, .x.label = text, .y.label = text});
    rcal_series_point(rcal_panel_series(panel, RCAL_POINTS, (rcal_pen){.label = text}), 0, 0);
    rcal_panel_text(panel, 0, 0, text);
    rcal_panel_x_name(panel, 0, text);
    rcal_panel_y_name(panel, 0, "one\n!touch ran\ne\n\001rangecal: end of image\n");
    write_html();
    cr_assert_eq(
        occurrences(
            html,
            "a_1^2 `touch ran` \"'; system('touch ran') #&lt;script>&#x26;#x41;&amp;lt; 5%d\\n @m {/b} é"),
        6);
    cr_assert_eq(occurrences(html, "a_1^2 `touch ran` &quot;'; system('touch ran') "
                                   "#&lt;script&gt;&amp;#x41;&amp;lt; 5%d\\n @m {/b} é"),
                 3);
    cr_assert_eq(occurrences(html, "<script"), 0);
    assert_ok(rcal_page_draw(page, RCAL_PNG, &error), error);
    cr_assert_not(test_exists("ran"));
}

/* The real gnuplot, behind a stand-in that keeps its messages. */
static const char *record_warnings(void) {
    const char *log = test_write("warnings", "");
    replace_gnuplot(test_format("PATH='%s' exec gnuplot \"$@\" 2>>'%s'", getenv("PATH"), log));
    return log;
}

Test(draw, awkward_numbers_still_give_a_figure_and_no_warning) {
    const char *warnings = record_warnings();
    const double sets[][3] = {
        {NAN, NAN, NAN},     {0, 0, 0},    {-INFINITY, 1, INFINITY},    {-1e308, 1e256, 1e308},
        {1e-320, 0, 1e-310}, {-3, -2, -1}, {1.7e9, 1.7e9, 1.7e9 + 1e-6}};
    for (size_t i = 0; i < RCAL_COUNT(sets); i++) {
        rcal_figure *figure = rcal_page_figure(page, "f", "F", 3);
        add_every_mark(figure, (rcal_axes){0}, sets[i], 3);
        add_every_mark(figure, (rcal_axes){.x.log = true, .y.log = true}, sets[i], 3);
        add_every_mark(figure, (rcal_axes){.equal = true}, sets[i], 3);
        add_every_mark(figure, (rcal_axes){.x = {.low = sets[i][2], .high = sets[i][0]}}, sets[i], 0);
    }
    write_html();
    cr_assert_eq(occurrences(html, "</svg>"), RCAL_COUNT(sets));
    cr_assert_str_empty(test_read(warnings), "%s", test_read(warnings));
}

Test(draw, the_number_of_threads_changes_no_byte) {
    for (int i = 0; i < 5; i++)
        add_every_mark(rcal_page_figure(page, "f", "F", 1 + i % 2), (rcal_axes){0}, (double[]){1, 2 + i}, 2);
    omp_set_num_threads(1);
    write_html();
    const char *alone = test_format("%s", html);
    free(html);
    omp_set_num_threads(3);
    write_html();
    cr_assert(strcmp(html, alone) == 0);
}

Test(draw, the_page_is_structured_and_stands_alone) {
    rcal_page_add(page, RCAL_GOOD_VERDICT, "fine");
    rcal_page_add(page, RCAL_HEADING, "Part");
    rcal_page_table(page, (const char *[]){"a", "b", NULL});
    const double cells[] = {1.26, NAN, -0.01, 4};
    for (size_t i = 0; i < RCAL_COUNT(cells); i++)
        rcal_page_number(page, RCAL_CELL, cells[i], 1);
    rcal_page_figure(page, "empty", "Left out", 1);
    for (int i = 0; i < 2; i++)
        add_every_mark(rcal_page_figure(page, "f", "Shown", 1), (rcal_axes){0}, cells, 1);
    write_html();
    assert_contains(html, "<tr><td>1.3</td><td>–</td></tr>\n<tr><td>0.0</td><td>4.0</td></tr>");
    assert_contains(html, "Figure 2. Shown.");
    cr_assert_lt(strstr(html, "fine"), strstr(html, "<nav>"));
    cr_assert_eq(occurrences(html, "Left out") + occurrences(html, "<?xml"), 0);
    cr_assert_eq(occurrences(html, "id='f1-gpDot'") + occurrences(html, "id='f2-gpDot'"), 2);
    cr_assert_eq(occurrences(html, "href="), occurrences(html, "href='#") + occurrences(html, "href=\"#"));
}

Test(draw, a_large_page_does_not_deadlock, .timeout = 120) {
    add_heavy_figures();
    write_html();
    cr_assert_gt(strlen(html), 1000000);
    cr_assert_eq(occurrences(html, "</svg>"), 12);
}

Test(draw, a_missing_gnuplot_is_named) {
    add_heavy_figures();
    setenv("PATH", test_path("."), 1);
    cr_assert_eq(rcal_page_draw(page, RCAL_SVG, &error), RCAL_IO_FAILURE);
    assert_contains(error.message, "gnuplot is not on the PATH");
}

Test(draw, a_gnuplot_that_dies_is_reported_and_raises_no_signal, .timeout = 120) {
    static const char *const deaths[][2] = {
        {"echo '  line 3: no such terminal' >&2; exit 1", "status 1: line 3: no such"},
        {"printf '<svg'; kill -9 $$", "killed by signal 9"},
        {"exit 0", "did not draw the figure 'f'"}};
    add_heavy_figures();
    for (size_t i = 0; i < RCAL_COUNT(deaths); i++) {
        replace_gnuplot(deaths[i][0]);
        cr_assert_eq(rcal_page_draw(page, RCAL_SVG, &error), RCAL_IO_FAILURE);
        assert_contains(error.message, deaths[i][1]);
    }
}

Test(draw, running_out_of_memory_is_reported_when_the_page_is_drawn) {
    cr_assert_null(rcal_page_allocate(page, SIZE_MAX / 2, 8));
    cr_assert_eq(rcal_page_draw(page, RCAL_SVG, &error), RCAL_NO_MEMORY);
    add_every_mark(rcal_page_figure(NULL, "f", "F", 1), (rcal_axes){0}, (double[]){1}, 1);
    cr_assert_eq(rcal_page_draw(NULL, RCAL_SVG, &error), RCAL_NO_MEMORY);
}
