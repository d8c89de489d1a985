/* The report of a sweep over the kidnap rate and noise inflation. */
#include "calib/report/stability.h"

#include "calib/report/parts.h"

#include <math.h>

static rcal_text describe_method(const rcal_sweep *sweep) {
    return rcal_format(
        "At %zu moments in %.0f s of log, the filter's belief is nudged by %.2g m, or carried off by %.2g to "
        "%.3g m, and compared for %.3g s with a copy that was left alone. The measure is the 2-Wasserstein "
        "distance between Gaussians with the beliefs' means and covariances. Memory is the time for a nudge "
        "to decay to 1%%. Recovery is the mean time until a kidnapped copy stays within %.2g m of the other. "
        "For the wild RMSE, 1 to %d ranges in a row out of every %d are made too long by such a jump.",
        sweep->trials, sweep->duration, sweep->nudge, sweep->least_jump, sweep->most_jump, sweep->horizon,
        sweep->radius, RCAL_LONGEST_BURST, RCAL_BURST_PERIOD);
}

static rcal_text describe_setting(const rcal_sweep *sweep, const char *opening, size_t index) {
    const rcal_setting *setting = &sweep->settings[index];
    const rcal_text memory = isfinite(setting->memory)
                                 ? rcal_format("has a memory of %.1f s", setting->memory)
                                 : (rcal_text){"does not forget a small error"};
    const rcal_text recovery =
        setting->unrecovered
            ? rcal_format("stays lost after %zu of %zu kidnaps", setting->unrecovered, sweep->trials)
            : rcal_format("recovers from a kidnap in %.1f s", setting->recovery);
    return rcal_format(
        "%s --slip %g --inflate %g: the filter %s, %s and has an RMSE of %.3f m (%.3f m with wild ranges).",
        opening, setting->slip, setting->inflation, memory.text, recovery.text, setting->rmse,
        setting->wild_rmse);
}

rcal_text rcal_sweep_sentence(const rcal_sweep *sweep, rcal_sweep_finding finding) {
    const rcal_setting *current = &sweep->settings[sweep->current];
    if (finding == RCAL_SWEEP_METHOD)
        return describe_method(sweep);
    if (finding == RCAL_SWEEP_CURRENT)
        return describe_setting(sweep, "The current setting is", sweep->current);
    if (sweep->recommended != sweep->current)
        return describe_setting(sweep, "Use", sweep->recommended);
    return rcal_format("Keep --slip %g --inflate %g: it is near the best in both recovery and accuracy.",
                       current->slip, current->inflation);
}

void rcal_sweep_warn(const rcal_sweep *sweep, rcal_notes *notes) {
    if (!sweep->scored_by_truth)
        rcal_notes_add(notes, RCAL_NOTE_WARNING,
                       "There is no truth for this stretch, so the RMSE is measured from the current "
                       "setting's smoothed track, which favours that setting.");
    if (sweep->cut_short)
        rcal_notes_add(notes, RCAL_NOTE_WARNING,
                       "The sweep covers %d ranges, or %.0f s, of a longer run; --from and --duration choose "
                       "another stretch.",
                       RCAL_SWEEP_RANGES, sweep->duration);
    const rcal_setting *advised = &sweep->settings[sweep->recommended];
    if (isfinite(advised->memory) && advised->memory > sweep->horizon)
        rcal_notes_add(notes, RCAL_NOTE_WARNING,
                       "A memory of %.3g s is extrapolated from %.3g s; a longer --horizon measures it.",
                       advised->memory, sweep->horizon);
    if (sweep->scored_by_truth && advised->coverage < RCAL_HONEST_COVERAGE)
        rcal_notes_add(notes, RCAL_NOTE_WARNING,
                       "At the recommended setting the 90%% ellipses hold the truth only %.0f%% of the time; "
                       "'rangecal check' says whether the calibration fits this run.",
                       100 * advised->coverage);
    if (advised->unrecovered)
        rcal_notes_add(notes, RCAL_NOTE_WARNING,
                       "No setting recovers from every kidnap within %.3g s. The ranges may be too few for "
                       "that --horizon, or the beacons may leave the position ambiguous.",
                       sweep->horizon);
}

static void mark_setting(rcal_panel *rates, rcal_panel *inflations, const rcal_setting *setting,
                         const char *label, rcal_marker marker) {
    const rcal_pen pen = {.label = label, .colour = RCAL_BLACK, .marker = marker, .size = 3};
    rcal_series_point(rcal_panel_series(rates, RCAL_POINTS, pen), setting->recovery, setting->wild_rmse);
    rcal_series_point(rcal_panel_series(inflations, RCAL_POINTS, pen), setting->memory, setting->rmse);
}

/* A line with a point at each setting. */
typedef struct {
    rcal_series *line, *points;
} trail;

static trail start_trail(rcal_panel *panel, const char *label, rcal_colour colour) {
    rcal_series *line = ADD_LINE(panel, .label = label, .colour = colour);
    return (trail){line, ADD_POINTS(panel, .colour = colour, .size = 1.3)};
}

static void extend_trail(trail path, double x, double y) {
    rcal_series_point(path.line, x, y);
    rcal_series_point(path.points, x, y);
}

static void name_point(rcal_panel *panel, double x, double y, double value) {
    rcal_panel_text(panel, x, y, rcal_format("%g", value).text);
}

/* The sweep's column and row through the recommended setting. */
static void add_trade(rcal_page *page, const rcal_sweep *sweep) {
    const size_t columns = sweep->inflation_count, column = sweep->recommended % columns;
    rcal_figure *figure = rcal_add_figure(page, "trade", "Recovery against accuracy", 2, 360);
    rcal_panel *rates = ADD_PANEL(figure, .title = "By kidnap rate (--slip)",
                                  .x = {.label = "time to recover from a kidnap (s)", .log = true},
                                  .y = {.label = "RMSE (m)", .log = true});
    const trail clean = start_trail(rates, "the log as it is", RCAL_BLUE),
                wild = start_trail(rates, "with wild ranges", RCAL_ORANGE);
    for (size_t i = 0; i < sweep->slip_count; i++) {
        const rcal_setting *setting = &sweep->settings[i * columns + column];
        extend_trail(clean, setting->recovery, setting->rmse);
        extend_trail(wild, setting->recovery, setting->wild_rmse);
        name_point(rates, setting->recovery, setting->wild_rmse, setting->slip);
    }
    rcal_panel *inflations = ADD_PANEL(figure, .title = "By noise inflation",
                                       .x.label = "memory of a small error (s)", .y.label = "RMSE (m)");
    const trail inflated = start_trail(inflations, NULL, RCAL_BLUE);
    for (size_t i = 0; i < columns; i++) {
        const rcal_setting *setting = &sweep->settings[sweep->recommended - column + i];
        extend_trail(inflated, setting->memory, setting->rmse);
        name_point(inflations, setting->memory, setting->rmse, setting->inflation);
    }
    mark_setting(rates, inflations, &sweep->settings[sweep->current], "current", RCAL_RING);
    if (sweep->recommended != sweep->current)
        mark_setting(rates, inflations, &sweep->settings[sweep->recommended], "recommended", RCAL_CROSS);
    rcal_figure_caption(figure,
                        "Down and to the left is better. Each panel varies one setting and holds the other "
                        "at its recommended value. A kidnap that is never recovered from counts as %.3g s.",
                        sweep->horizon);
}

/* The distance from the undisturbed copy, along the current setting's row or column of the sweep. */
static void add_merging(rcal_page *page, const rcal_sweep *sweep, bool kidnap) {
    const size_t columns = sweep->inflation_count, current = sweep->current;
    const size_t first = kidnap ? current % columns : current - current % columns,
                 stride = kidnap ? columns : 1;
    rcal_figure *figure = kidnap
                              ? rcal_page_figure(page, "kidnap", "Merging after a kidnap, by kidnap rate", 1)
                              : rcal_page_figure(page, "nudge", "Merging after a nudge, by inflation", 1);
    const rcal_axis distance = {
        .label = "Wasserstein distance (m)", .low = sweep->nudge / 1000, .high = NAN, .log = true};
    rcal_panel *panel = ADD_PANEL(
        figure, .x = {.label = "time since the disturbance (s)", .high = sweep->horizon}, .y = distance);
    for (size_t i = 0; i < (kidnap ? sweep->slip_count : columns); i++) {
        const rcal_setting *setting = &sweep->settings[first + i * stride];
        const char *label = rcal_page_format(page, "%s %g", kidnap ? "--slip" : "inflation",
                                             kidnap ? setting->slip : setting->inflation);
        rcal_series *line = ADD_LINE(panel, .label = label, .colour = rcal_nth_colour(i));
        for (size_t point = 0; point <= RCAL_SWEEP_POINTS; point++)
            rcal_series_point(line, sweep->horizon * (double)point / RCAL_SWEEP_POINTS,
                              (kidnap ? setting->kidnapped : setting->nudged)[point]);
    }
    rcal_figure_caption(figure, "Medians over the trials, at the current %s.",
                        kidnap ? "inflation" : "kidnap rate");
}

static void add_settings(rcal_page *page, const rcal_sweep *sweep) {
    rcal_page_add(page, RCAL_HEADING, "Every setting");
    rcal_page_table(page,
                    (const char *const[]){"--slip", "inflation", "rate (1/s)", "memory (s)", "recovery (s)",
                                          "stayed lost", "RMSE (m)", "90% coverage", "wild RMSE (m)", NULL});
    for (size_t i = 0; i < sweep->slip_count * sweep->inflation_count; i++) {
        const rcal_setting *setting = &sweep->settings[i];
        const rcal_text_kind cell = setting->good ? RCAL_STRONG_CELL : RCAL_CELL;
        rcal_page_add(page, cell, "%g", setting->slip);
        rcal_page_add(page, cell, "%g", setting->inflation);
        rcal_page_number(page, cell, setting->rate, 3);
        rcal_page_number(page, cell, setting->memory, 1);
        rcal_page_number(page, cell, setting->recovery, 1);
        rcal_page_add(page, setting->unrecovered ? RCAL_ALARM_CELL : cell, "%zu", setting->unrecovered);
        rcal_page_number(page, cell, setting->rmse, 3);
        rcal_page_number(page, cell, setting->coverage, 2);
        rcal_page_number(page, cell, setting->wild_rmse, 3);
    }
    rcal_page_add(page, RCAL_SMALL_PRINT,
                  "Settings in bold are near the best in both recovery and accuracy.");
}

rcal_page *rcal_report_sweep(const char *run_name, const rcal_sweep *sweep, const rcal_notes *warnings) {
    rcal_page *page = rcal_page_create("How fast the filter forgets on %s", run_name);
    rcal_page_add(page, sweep->recommended == sweep->current ? RCAL_GOOD_VERDICT : RCAL_BAD_VERDICT, "%s",
                  rcal_sweep_sentence(sweep, RCAL_SWEEP_ADVICE).text);
    rcal_page_add(page, RCAL_PARAGRAPH, "%s", rcal_sweep_sentence(sweep, RCAL_SWEEP_CURRENT).text);
    for (size_t i = 0; i < warnings->count; i++)
        rcal_page_add(page, RCAL_BULLET, "%s", warnings->items[i].text);
    add_trade(page, sweep);
    rcal_page_add(page, RCAL_HEADING, "How the copies merge");
    rcal_page_add(page, RCAL_PARAGRAPH, "%s", rcal_sweep_sentence(sweep, RCAL_SWEEP_METHOD).text);
    add_merging(page, sweep, false);
    add_merging(page, sweep, true);
    add_settings(page, sweep);
    return page;
}
