/* The report of the corridor experiments. */
#include "calib/report/stability.h"

#include "calib/report/parts.h"

#include <math.h>

/* Rounding noise is left off the log axes. */
static const rcal_axis HILBERT_AXIS = {.label = "Hilbert distance", .low = 1e-11, .high = 100, .log = true};

static rcal_text describe_kidnap(const rcal_corridor_kidnap *kidnap) {
    if (isinf(kidnap->merged.median))
        return rcal_format(
            "After a jump of %zu cells the filter does not merge with one started at the truth within "
            "%d steps.",
            kidnap->jump, RCAL_CORRIDOR_STEPS);
    return rcal_format(
        "After a jump of %zu cells the filter merges with one started at the truth, by %.3f a step. "
        "Merged is not found: from then on, the mass within %d cells of the robot is above %g in %.0f%% "
        "of the steps.",
        kidnap->jump, kidnap->after.factor, RCAL_NEAR_CELLS, RCAL_FOUND_MASS, 100 * kidnap->found_share);
}

rcal_text rcal_corridor_sentence(const rcal_corridor_study *study, rcal_corridor_finding finding) {
    const rcal_forgetting *chosen = &study->chosen;
    const rcal_merging *still = study->two_by_two[0];
    if (finding == RCAL_FORGETTING_FINDING && chosen->slip == 0)
        return rcal_format("Without slip the Hilbert distance never shrinks.");
    if (finding == RCAL_FORGETTING_FINDING)
        return rcal_format(
            "At slip %g a step multiplies the Hilbert distance by %.3f on average (Birkhoff's bound is "
            "%.4f), so the prior's influence is down to 1%% after %.0f steps.",
            chosen->slip, chosen->factor, chosen->bound, fmax(ceil(log(0.01) / log(chosen->factor)), 1));
    if (finding == RCAL_STAIRCASE_FINDING)
        return rcal_format(
            "Only prediction shrinks the distance. In all the experiments, no update moved it by more "
            "than %.1e.",
            study->largest_update_change);
    if (finding == RCAL_TWO_BY_TWO_FINDING)
        return rcal_format(
            "Without slip the Hilbert distance stays at %.1f. Observations alone take the total "
            "variation to %.2g in the symmetric corridor and to %.2g in the asymmetric one.",
            still[1].hilbert[RCAL_CORRIDOR_STEPS], still[0].variation[RCAL_CORRIDOR_STEPS],
            still[1].variation[RCAL_CORRIDOR_STEPS]);
    return describe_kidnap(&study->kidnap);
}

static void add_curve(rcal_panel *panel, const double *values, rcal_pen pen) {
    rcal_series *line = rcal_panel_series(panel, RCAL_LINE, pen);
    for (size_t step = 0; step <= RCAL_CORRIDOR_STEPS; step++)
        rcal_series_point(line, (double)step, values[step]);
}

static void start_section(rcal_page *page, const char *heading, const rcal_corridor_study *study,
                          rcal_corridor_finding finding) {
    rcal_page_add(page, RCAL_HEADING, "%s", heading);
    rcal_page_add(page, RCAL_PARAGRAPH, "%s", rcal_corridor_sentence(study, finding).text);
}

static void add_forgetting(rcal_page *page, const rcal_corridor_study *study) {
    start_section(page, "Forgetting", study, RCAL_FORGETTING_FINDING);
    rcal_page_table(page, (const char *const[]){"slip", "Birkhoff's bound", "measured factor", NULL});
    for (const rcal_forgetting *row = study->sweep; row < study->sweep + RCAL_CORRIDOR_SLIPS; row++) {
        rcal_page_add(page, RCAL_CELL, "%g", row->slip);
        rcal_page_number(page, RCAL_CELL, row->bound, 4);
        rcal_page_number(page, RCAL_CELL, row->factor, 3);
    }
    rcal_figure *figure = rcal_page_figure(page, "forgetting", "Forgetting a wrong prior", 2);
    rcal_panel *curves = ADD_PANEL(figure, .x.label = "step", .y = HILBERT_AXIS);
    rcal_panel *factors =
        ADD_PANEL(figure, .x = {.label = "slip", .log = true}, .y.label = "factor per step");
    rcal_series *bound = ADD_LINE(factors, .label = "Birkhoff's bound", .colour = RCAL_BLACK, .dashed = true);
    rcal_series *measured = ADD_LINE(factors, .colour = RCAL_GREY);
    for (size_t i = 0; i < RCAL_CORRIDOR_SLIPS; i++) {
        const rcal_forgetting *row = &study->sweep[i];
        const char *label = rcal_page_format(page, "slip %g", row->slip);
        add_curve(curves, row->merging.hilbert, (rcal_pen){.label = label, .colour = rcal_nth_colour(i)});
        rcal_series_point(bound, row->slip, row->bound);
        rcal_series_point(measured, row->slip, row->factor);
        rcal_series_point(ADD_POINTS(factors, .colour = rcal_nth_colour(i), .size = 1.5), row->slip,
                          row->factor);
    }
    rcal_figure_caption(figure, "One filter starts nearly certain of the wrong cell and the other knows "
                                "nothing. The curves are medians over the trials.");
}

static void add_staircase(rcal_page *page, const rcal_corridor_study *study) {
    start_section(page, "Staircase", study, RCAL_STAIRCASE_FINDING);
    rcal_figure *figure = rcal_page_figure(page, "staircase", "Prediction and update, step by step", 1);
    rcal_panel *panel =
        ADD_PANEL(figure, .x = {.label = "step", .whole = true}, .y.label = "Hilbert distance");
    rcal_series *predictions = ADD_LINE(panel, .label = "prediction", .colour = RCAL_BLUE, .size = 1.5);
    rcal_series *updates = ADD_LINE(panel, .label = "update", .colour = RCAL_ORANGE, .size = 1.5);
    for (size_t i = 0; i < RCAL_STAIRS; i++) {
        const double step = (double)i;
        const rcal_stair *stair = &study->stairs[i];
        rcal_series_points(predictions, 3, (const double[]){step, step + 0.5, NAN},
                           (const double[]){stair->before, stair->predicted, NAN});
        rcal_series_points(updates, 3, (const double[]){step + 0.5, step + 1, NAN},
                           (const double[]){stair->predicted, stair->updated, NAN});
    }
    rcal_figure_caption(
        figure,
        "Every tread is level: a likelihood multiplies both beliefs alike, and leaves their ratio alone.");
}

static void add_distances(rcal_panel *panel, const rcal_merging *merging) {
    add_curve(panel, merging->hilbert, (rcal_pen){.label = HILBERT_AXIS.label, .colour = RCAL_BLUE});
    add_curve(panel, merging->variation, (rcal_pen){.label = "total variation", .colour = RCAL_ORANGE});
}

static rcal_axes distance_axes(const char *title, const char *x_label) {
    rcal_axes axes = {
        .title = title, .x = {.label = x_label, .high = RCAL_CORRIDOR_STEPS}, .y = HILBERT_AXIS};
    axes.y.label = "distance between beliefs";
    return axes;
}

static void add_two_by_two(rcal_page *page, const rcal_corridor_study *study) {
    start_section(page, "Two by two", study, RCAL_TWO_BY_TWO_FINDING);
    rcal_figure *figure = rcal_page_figure(page, "two-by-two", "Slip and symmetry", 2);
    for (int slips = 0; slips < 2; slips++)
        for (int world = 0; world < 2; world++) {
            const char *title = rcal_page_format(page, "slip %g, %ssymmetric", slips ? study->chosen.slip : 0,
                                                 world ? "a" : "");
            add_distances(rcal_figure_panel(figure, distance_axes(title, "step")),
                          &study->two_by_two[slips][world]);
        }
    rcal_figure_caption(
        figure, "The priors are nearly certain of two cells that look alike in the symmetric corridor.");
}

static void add_kidnap(rcal_page *page, const rcal_corridor_study *study) {
    start_section(page, "Kidnap", study, RCAL_KIDNAP_FINDING);
    const rcal_merging *merging = &study->kidnap.after.merging;
    rcal_figure *figure = rcal_page_figure(page, "kidnap", "After a kidnap", 2);
    rcal_axes axes = distance_axes(NULL, "steps since the jump");
    add_distances(rcal_figure_panel(figure, axes), merging);
    axes.y = (rcal_axis){.label = "mass near the robot", .high = 1};
    rcal_panel *mass = rcal_figure_panel(figure, axes);
    add_curve(mass, merging->near_mass, (rcal_pen){.label = "kidnapped filter", .colour = RCAL_GREEN});
    rcal_panel_level(mass, RCAL_FOUND_MASS,
                     (rcal_pen){.label = "found", .colour = RCAL_GREY, .dashed = true});
    rcal_figure_caption(figure, "The slip that makes the filter forget a wrong place also makes it forget "
                                "the right one, between the doors that tell them apart.");
}

rcal_page *rcal_report_corridor(const rcal_corridor *corridor, const rcal_corridor_study *study) {
    rcal_page *page = rcal_page_create("How an exact filter forgets its prior");
    rcal_page_add(page, RCAL_PARAGRAPH,
                  "A robot goes round a ring of %zu cells, one cell a step, and with probability %g slips to "
                  "any cell. Its door sensor errs with probability %g. Two exact Bayes filters with "
                  "different priors see the same observations.",
                  corridor->cells, corridor->slip, corridor->sensor_error);
    add_forgetting(page, study);
    add_staircase(page, study);
    add_two_by_two(page, study);
    add_kidnap(page, study);
    return page;
}
