/* The numbers in a report's figures, against the simulation that made the run. */
#include "calib/calibrate.h"
#include "calib/report/report.h"
#include "model/numeric/order.h"
#include "plots/document.h"
#include "tests/support/simulated.h"

static const rcal_figure *figure_named(const rcal_page *page, const char *name) {
    const rcal_figure *figure = page->figures;
    while (figure && strcmp(figure->name, name) != 0)
        figure = figure->next;
    cr_assert(figure, "no figure %s", name);
    return figure;
}

/* Each beacon has odds of its own at half the site's size, and they grow as a power of the distance. */
static double true_percent(const rcal_simulation *s, const rcal_beacon_calibration *beacon, double distance) {
    const double pi = s->noise.value[RCAL_PI_NLOS];
    const double odds =
        pi / (1 - pi) * exp(beacon->blockage) * pow(2 * distance / s->size, s->blockage.growth);
    return 100 * odds / (1 + odds);
}

Test(report_figures, blockage_shows_how_often_each_path_was_blocked) {
    rcal_simulation s = rcal_simulation_defaults();
    s.seed = s.site_seed = test_seed(1);
    s.duration = 1000;
    s.has_odometry = false;
    s.noise.family = RCAL_FAMILY_NLOS;
    s.noise.value[RCAL_PI_NLOS] = 0.3;
    s.noise.value[RCAL_TAU] = 2;
    s.blockage = (rcal_blockage){.growth = 2, .length = 0.3};
    s.blockage_sd = 1;
    rcal_beacon_calibration beacons[4], *beacon = beacons;
    rcal_simulated_calibration(&s, beacons);
    RCAL_AUTO(rcal_run) run = test_simulate(&s);
    rcal_calibrate_options options = rcal_calibrate_defaults();
    options.models[options.model_count++] =
        (rcal_range_model){RCAL_FAMILY_NLOS, RCAL_TERM_SCALE | RCAL_TERM_BLOCKED};
    options.sampler.seed = test_seed(2);
    options.sampler.warmup = options.sampler.draws = 100;
    options.independent = true;
    options.may_lengthen = false;
    rcal_calibrate_result *result;
    rcal_error error;
    assert_ok(rcal_calibrate(&run, 1, &options, NULL, &result, &error), error);

    rcal_page *page = rcal_report_calibration(result, &(rcal_verdict){0}, NULL);
    const rcal_figure *figure = figure_named(page, "blockage");
    cr_assert_eq(figure->panel_count, 4);
    double line_misses[4 * 10], point_misses[4 * 10];
    size_t lines = 0, points = 0;
    for (const rcal_panel *panel = figure->panels; panel; panel = panel->next, beacon++) {
        cr_assert_str_eq(panel->axes.title, test_format("beacon %s", beacon->id));
        const rcal_series *line = panel->series, *seen = line->next;
        cr_assert(line->count == 10 && seen->count >= 5 && seen->count <= 10);
        for (const rcal_datum *at = line->data; at < line->data + line->count; at++)
            line_misses[lines++] = fabs(at->y - true_percent(&s, beacon, at->x));
        for (const rcal_datum *at = seen->data; at < seen->data + seen->count; at++)
            point_misses[points++] = fabs(at->y - true_percent(&s, beacon, at->x));
    }
    /* A bin of 250 ranges gives its share to about 5 points. */
    assert_between(rcal_quantile(line_misses, lines, 0.9), 0, 6);
    assert_between(rcal_median(point_misses, points), 0, 7);
    rcal_page_free(page);
    rcal_calibrate_result_free(result);
}
