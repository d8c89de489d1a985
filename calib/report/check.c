/* How a calibration fares on another run. */
#include "calib/report/models.h"
#include "calib/report/residuals.h"

#include <math.h>
#include <string.h>

void rcal_report_coverage(rcal_page *page, const rcal_check *check) {
    enum { LEVELS = 50 };
    rcal_figure *figure = rcal_add_figure(page, "held-out-coverage", "Held-out coverage", 1, 300);
    rcal_panel *panel =
        ADD_PANEL(figure, .x = {.label = "stated coverage of the central interval (%)", .high = 100},
                  .y = {.label = "ranges inside it (%)", .high = 100});
    rcal_series *band = ADD_BAND(panel, .label = "expected by chance", .colour = RCAL_GREY);
    rcal_series *ideal = rcal_panel_series(panel, RCAL_LINE, rcal_reference_pen("ideal"));
    rcal_series *observed = ADD_LINE(panel, .label = "observed");
    const double independent = (double)check->rows.count / check->inflation;
    for (size_t i = 0; i <= LEVELS; i++) {
        const double mass = (double)i / LEVELS, chance = 2 * sqrt(mass * (1 - mass) / independent);
        rcal_series_span(band, 100 * mass, 100 * (mass - chance), 100 * (mass + chance));
        rcal_series_point(ideal, 100 * mass, 100 * mass);
        rcal_series_point(observed, 100 * mass, 100 * rcal_pit_coverage(check->pit, check->rows.count, mass));
    }
    rcal_series *marks = ADD_POINTS(panel, .size = 1.2);
    rcal_series_point(marks, 50, 100 * check->coverage_50);
    rcal_series_point(marks, 90, 100 * check->coverage_90);
    rcal_figure_caption(figure,
                        "On the diagonal, the calibration's intervals mean what they say on a run that it "
                        "has not seen. Below it they are too narrow, and above it too wide. The 50%% and "
                        "90%% intervals hold %.1f%% and %.1f%% of %s.",
                        100 * check->coverage_50, 100 * check->coverage_90,
                        rcal_counted(page, check->rows.count, "range"));
    rcal_report_pit(page, "held-out-pit", "Held-out PIT",
                    &(rcal_pit_values){"held-out", check->pit, check->rows.count, check->inflation}, 1);
}

enum { MOST_CHANGES = 40 };

/* In a long list, the beacons that have not changed are left out. */
static bool worth_showing(const rcal_check *check, size_t index) {
    return check->change_count <= MOST_CHANGES || check->changes[index].changed ||
           index >= check->rows.beacon_count;
}

static void add_change_row(rcal_page *page, const rcal_check *check, const rcal_parameter_change *change) {
    const rcal_run *run = check->rows.source.runs;
    const int decimals = rcal_decimals_for(change->sd);
    rcal_page_add(page, RCAL_CELL, "%s",
                  strcmp(change->name, "sigma") == 0 ? "sigma (log of the ratio)"
                                                     : rcal_with_unit(page, change->name));
    rcal_page_number(page, RCAL_CELL, change->change, decimals);
    rcal_page_number(page, RCAL_CELL, change->sd, decimals);
    if (!change->changed)
        rcal_page_add(page, RCAL_CELL, "no");
    else if (isnan(change->since) || run->range_count == 0)
        rcal_page_add(page, RCAL_ALARM_CELL, "from the start");
    else
        rcal_page_add(page, RCAL_ALARM_CELL, "from %.1f s into the run", change->since - run->ranges[0].time);
}

static void report_changes(rcal_page *page, const rcal_check *check) {
    size_t shown = 0, moved = 0;
    rcal_page_table(page, (const char *[]){"parameter", "change", "sd", "changed?", NULL});
    for (size_t i = 0; i < check->change_count; i++) {
        moved += check->changes[i].changed ? 1 : 0;
        if (worth_showing(check, i)) {
            add_change_row(page, check, &check->changes[i]);
            shown++;
        }
    }
    shown = shown < MOST_CHANGES ? shown : MOST_CHANGES;
    rcal_figure *figure = rcal_page_figure(page, "changes", "Changes since the calibration", 1);
    rcal_panel *panel =
        rcal_rows_panel(figure, (rcal_axis){.label = "change, in its own standard deviations"}, shown);
    rcal_panel_upright(panel, 0, (rcal_pen){.colour = RCAL_GREY, .size = 0.6});
    rcal_panel_upright(panel, -3, rcal_reference_pen("three standard deviations"));
    rcal_panel_upright(panel, 3, rcal_reference_pen(NULL));
    rcal_series *steady = ADD_POINTS(panel, .label = "steady", .size = 1.1);
    rcal_series *changed =
        ADD_POINTS(panel, .label = "changed", .colour = RCAL_RED, .marker = RCAL_DIAMOND, .size = 1.5);
    for (size_t i = 0, row = 0; i < check->change_count && row < shown; i++) {
        const rcal_parameter_change *change = &check->changes[i];
        if (!worth_showing(check, i))
            continue;
        rcal_panel_y_name(panel, -(double)row, change->name);
        rcal_series_point(change->changed ? changed : steady, change->change / change->sd, -(double)row++);
    }
    rcal_figure_caption(
        figure,
        "Each parameter as this run shows it, less its calibrated value. A change counts only when it is "
        "both beyond chance and large enough to matter. That is so for %zu of %zu.%s",
        moved, check->change_count,
        shown < check->change_count ? " Beacons that have not changed are left out." : "");
}

rcal_page *rcal_report_check(const rcal_calibration *calibration, const rcal_check *check) {
    const rcal_residuals residuals = {&check->rows, check->residual, calibration};
    rcal_page *page =
        rcal_page_create("Check of a calibration on %s", rcal_shorten(check->rows.source.runs->name).text);
    rcal_page_add(page, check->holds ? RCAL_GOOD_VERDICT : RCAL_BAD_VERDICT, "%s", check->verdict);
    rcal_report_notes(page, &check->notes);
    rcal_page_add(page, RCAL_HEADING, "Coverage");
    rcal_report_coverage(page, check);
    rcal_page_add(page, RCAL_HEADING, "What has changed");
    report_changes(page, check);
    rcal_page_add(page, RCAL_HEADING, "Residuals");
    rcal_report_residuals_by_time(page, &residuals);
    rcal_report_residuals_by_distance(page, &residuals);
    rcal_report_tails(page, &residuals);
    return page;
}
