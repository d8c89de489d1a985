/* Ranges, ticks and thinning, which need no gnuplot. */
#include "model/numeric/random.h"
#include "plots/thin.h"
#include "tests/support/support.h"

static rcal_page *page;

static void open_page(void) {
    page = rcal_page_create("test");
}

static void close_page(void) {
    rcal_page_free(page);
}

TestSuite(layout, .init = open_page, .fini = close_page);

static rcal_series *new_series(rcal_axes axes, rcal_mark mark) {
    return rcal_panel_series(rcal_figure_panel(rcal_page_figure(page, "f", "F", 1), axes), mark,
                             (rcal_pen){0});
}

typedef struct {
    size_t count, breaks;
    double least, most, first_x, last_x;
    size_t in_class[4];
} tally;

static void count_datum(void *context, const rcal_datum *datum) {
    tally *seen = context;
    if (isnan(datum->y)) {
        seen->breaks++;
        return;
    }
    seen->first_x = seen->count++ == 0 ? datum->x : seen->first_x;
    seen->last_x = datum->x;
    seen->least = fmin(seen->least, datum->y);
    seen->most = fmax(seen->most, datum->high);
    seen->in_class[(size_t)fabs(datum->x) % 4]++;
}

static tally thinned(const rcal_series *series, double budget) {
    tally seen = {0};
    rcal_thin(series, rcal_panel_view(series->panel, 700, 300), budget, count_datum, &seen);
    return seen;
}

Test(layout, a_map_in_utm_has_equal_metres_and_whole_tick_labels) {
    rcal_series *line = new_series((rcal_axes){.equal = true}, RCAL_LINE);
    rcal_series_points(line, 2, (double[]){500000, 500002}, (double[]){4500000, 4500001});
    const rcal_viewport view = rcal_panel_view(line->panel, 600, 400);
    assert_relative((view.x.high - view.x.low) / 600, (view.y.high - view.y.low) / 400, 1e-6);
    assert_between(view.x.high - view.x.low, 2, 2.2);
    const rcal_ticks ticks = rcal_axis_ticks(&line->panel->axes.y, view.y, 400, false);
    cr_assert_geq(ticks.count, 3);
    for (size_t i = 0; i < ticks.count; i++)
        assert_close(strtod(ticks.text[i], NULL), ticks.position[i], 1e-6);
}

Test(layout, any_data_give_a_view_that_holds_them_and_ticks_that_tell_the_truth) {
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (int trial = 0; trial < 2000; trial++) {
        const bool logarithmic = trial % 2 == 1;
        const double low = pow(10, 24 * rcal_random_uniform(&random) - 12) * (trial % 4 == 0 ? -1 : 1);
        const double high =
            low + (trial % 7 == 0 ? 0 : fabs(low) * pow(10, 14 * rcal_random_uniform(&random) - 8));
        rcal_series *line = new_series((rcal_axes){.y.log = logarithmic}, RCAL_LINE);
        rcal_series_points(line, 2, (double[]){0, 1}, (double[]){low, high});
        const rcal_interval y = rcal_panel_view(line->panel, 700, 300).y;
        cr_assert(y.low < line->data[0].y && y.high > line->data[1].y, "%g to %g", low, high);
        const rcal_ticks ticks = rcal_axis_ticks(&line->panel->axes.y, y, 300, false);
        cr_assert_geq(ticks.count, 2, "%g to %g", low, high);
        for (size_t i = 0; i < ticks.count; i++) {
            const double shown = strtod(ticks.text[i], NULL);
            assert_close(logarithmic ? log10(shown) : shown, ticks.position[i], 1e-3 * (y.high - y.low));
        }
    }
}

Test(layout, a_long_line_keeps_its_ends_its_spikes_and_its_gap) {
    rcal_series *line = new_series((rcal_axes){0}, RCAL_LINE);
    for (int i = 0; i < 200000; i++)
        rcal_series_point(line, i, i == 777 ? 9 : i == 150001 ? -7 : i == 90000 ? NAN : sin(i));
    const tally seen = thinned(line, 1000);
    cr_assert_leq(seen.count, 1002);
    cr_assert(seen.first_x == 0 && seen.last_x == 199999 && seen.most == 9 && seen.least == -7 &&
              seen.breaks == 1);
}

Test(layout, a_cloud_keeps_its_outlier_and_favours_no_turn_of_a_cycle) {
    rcal_series *cloud = new_series((rcal_axes){0}, RCAL_POINTS);
    rcal_random random = rcal_random_seed(test_seed(2), 0);
    for (int i = 0; i < 200000; i++)
        rcal_series_point(cloud, i, i == 1234 ? 40 : rcal_random_normal(&random));
    const tally seen = thinned(cloud, 2000);
    assert_between((double)seen.count, 2000, 2300);
    cr_assert_eq(seen.most, 40);
    for (size_t turn = 0; turn < 4; turn++)
        assert_relative((double)seen.in_class[turn], (double)seen.count / 4, 0.1);
}

Test(layout, faint_clouds_share_their_cells_and_still_keep_an_outlier) {
    rcal_panel *panel = new_series((rcal_axes){0}, RCAL_LINE)->panel;
    rcal_random random = rcal_random_seed(test_seed(3), 0);
    rcal_series *cloud = NULL;
    for (int turn = 0; turn < 6; turn++) {
        cloud = rcal_panel_series(panel, RCAL_POINTS, (rcal_pen){.faint = true});
        for (int i = 0; i < 20000; i++)
            rcal_series_point(cloud, i, turn == 5 && i == 1234 ? 3 : rcal_random_uniform(&random));
    }
    const tally seen = thinned(cloud, 200);
    assert_between((double)seen.count, 200, 240);
    cr_assert_eq(seen.most, 3);
}

Test(layout, a_long_band_keeps_its_envelope) {
    rcal_series *band = new_series((rcal_axes){0}, RCAL_BAND);
    for (int i = 0; i < 50000; i++)
        rcal_series_span(band, i, i == 31 ? -5 : -1, i == 40007 ? 6 : 1);
    const tally seen = thinned(band, 500);
    cr_assert(seen.count <= 502 && seen.least == -5 && seen.most == 6 && seen.last_x == 49999);
}

Test(layout, a_short_series_is_kept_whole) {
    for (rcal_mark mark = RCAL_LINE; mark <= RCAL_X_ERRORS; mark++) {
        rcal_series *series = new_series((rcal_axes){0}, mark);
        for (int i = 0; i < 100; i++)
            rcal_series_point(series, i % 3, 1);
        cr_assert_eq(thinned(series, 100).count, 100);
    }
}

Test(layout, an_ellipse_lies_at_its_mahalanobis_distance) {
    rcal_series *line = new_series((rcal_axes){0}, RCAL_LINE);
    rcal_series_ellipse(line, 10, 20, (double[]){4, -1.5, 1}, 2);
    for (size_t i = 0; i + 1 < line->count; i++) {
        const double x = line->data[i].x - 10, y = line->data[i].y - 20;
        assert_close((x * x + 3 * x * y + 4 * y * y) / (4 - 1.5 * 1.5), 4, 1e-9);
    }
}
