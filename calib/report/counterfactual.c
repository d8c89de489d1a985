/* What the pings that a policy did not choose would have done. */
#include "calib/report/parts.h"

#include "calib/report/map.h"

static void report_means(rcal_page *page, const rcal_study *study, const rcal_counterfactuals *means) {
    rcal_figure *figure = rcal_add_figure(page, "counterfactuals", "What one ping does", 1, 240);
    rcal_panel *panel = ADD_PANEL(figure, .y = {.label = "belief misplaced (%)", .high = 100});
    rcal_series *limits = rcal_panel_series(
        panel, RCAL_BARS,
        (rcal_pen){.label = "for comparison", .colour = RCAL_GREY, .size = 0.75, .faint = true});
    rcal_series *rules = rcal_panel_series(
        panel, RCAL_BARS, (rcal_pen){.label = "after the ping that a rule picks", .size = 0.75});
    for (size_t i = 0; i < RCAL_MISPLACED_COUNT; i++) {
        const bool rule = i > RCAL_MISPLACED_BEFORE && i < RCAL_MISPLACED_BEST;
        rcal_series_point(rule ? rules : limits, (double)i, 100 * means->misplaced[i]);
        rcal_panel_x_name(
            panel, (double)i,
            rcal_page_format(page, "%s: %.0f", rcal_misplaced_names[i], 100 * means->misplaced[i]));
    }
    rcal_figure_caption(figure,
                        "At %s where the robot was mostly lost, each candidate's real range was applied to a "
                        "copy of the filter. Bars are the mean share of the belief left more than %g m from "
                        "the truth, so lower is better. Best and worst are chosen with hindsight.",
                        rcal_counted(page, means->decisions, "decision"), study->options.lock_radius);
}

static void draw_belief(rcal_panel *panel, const rcal_run *run, const rcal_belief_sample *belief) {
    rcal_draw_beacons(panel, run, true);
    rcal_draw_cloud(panel, belief->count, belief->x, belief->y, false);
    rcal_draw_true_position(panel, belief->truth_x, belief->truth_y);
}

static void report_example(rcal_page *page, const rcal_study *study, const rcal_example_decision *example) {
    const rcal_run *run = study->run;
    rcal_box box = rcal_box_of_beacons(run);
    rcal_box_include_points(&box, example->before.count, example->before.x, example->before.y);
    rcal_box_include(&box, example->before.truth_x, example->before.truth_y);
    const int columns = example->count == 3 ? 2 : 3;
    rcal_figure *figure =
        rcal_add_figure(page, "decision", "One decision", columns, rcal_map_height(box, columns));
    const char *before = rcal_page_format(page, "Before: %.0f%%", 100 * example->before.misplaced);
    draw_belief(rcal_figure_panel(figure, rcal_map_axes(before, box)), run, &example->before);
    for (size_t i = 0; i < example->count; i++) {
        const char *title =
            rcal_page_format(page, "Ping %s: %.0f%%%s", run->beacons[example->beacons[i]].id,
                             100 * example->after[i].misplaced, i == example->chosen ? " (chosen)" : "");
        draw_belief(rcal_figure_panel(figure, rcal_map_axes(title, box)), run, &example->after[i]);
    }
    rcal_figure_caption(figure,
                        "The belief %.0f s into the run, and after each ping that was on offer, with the "
                        "share of it that is misplaced. A useful ping is one whose range differs between the "
                        "places the robot might be. eig chose beacon %s.",
                        example->time, run->beacons[example->beacons[example->chosen]].id);
}

void rcal_report_counterfactuals(rcal_page *page, const rcal_study *study, const rcal_counterfactuals *means,
                                 const rcal_example_decision *example) {
    if (means->decisions == 0)
        return;
    rcal_page_add(page, RCAL_HEADING, "The pings not taken");
    report_means(page, study, means);
    if (example && example->count > 0)
        report_example(page, study, example);
}
