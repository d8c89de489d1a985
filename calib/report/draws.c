/* The report on anyone's draws. */
#include "calib/report/draws.h"

#include <math.h>

void rcal_report_pareto_k(rcal_page *page, const rcal_loo *loo) {
    rcal_figure *figure = rcal_add_figure(page, "pareto-k", "Pareto k", 1, 220);
    rcal_panel *panel =
        ADD_PANEL(figure, .x = {.label = "observation", .whole = true}, .y.label = "Pareto k");
    const rcal_pen few = {.label = "reliable"};
    rcal_series *reliable = rcal_panel_series(
        panel, RCAL_POINTS, loo->evaluated < 200 ? few : rcal_cloud_pen(few.label, RCAL_BLUE));
    rcal_series *high = ADD_POINTS(panel, .label = "unreliable", .colour = RCAL_RED, .marker = RCAL_CROSS);
    rcal_series *unfitted =
        ADD_POINTS(panel, .label = "infinite", .colour = RCAL_RED, .marker = RCAL_TRIANGLE);
    for (size_t i = 0; i < loo->evaluated; i++) {
        const double k = loo->pareto_k[i], row = (double)loo->rows[i] + 1;
        if (isinf(k))
            rcal_series_point(unfitted, row, 1.5);
        else
            rcal_series_point(k > loo->k_threshold ? high : reliable, row, k);
    }
    rcal_panel_level(panel, loo->k_threshold, rcal_reference_pen("threshold"));
    rcal_figure_caption(figure,
                        "k measures how far one observation sways the fit. Above %.2f its leave-one-out "
                        "score is unreliable. That is so for %s of %s.",
                        loo->k_threshold,
                        loo->high_k > 0 ? rcal_page_format(page, "%zu", loo->high_k) : "none",
                        rcal_counted(page, loo->evaluated, "observation"));
    if (loo->evaluated < loo->observations)
        rcal_figure_caption(figure, "They are a sample of all %s.",
                            rcal_counted(page, loo->observations, "observation"));
    if (isfinite(loo->max_k))
        rcal_figure_caption(figure, "The largest k is %.2f.", loo->max_k);
}

static void report_posteriors(rcal_page *page, const rcal_sampled *sampled) {
    const rcal_picked picked = rcal_pick_parameters(sampled->diagnosis, 12);
    rcal_figure *figure =
        rcal_add_figure(page, "posteriors", "Posteriors", (int)fmin((double)picked.count, 3), 140);
    for (size_t i = 0; i < picked.count; i++)
        rcal_draw_posterior(page, figure, sampled, picked.parameter[i], NULL, 0);
    rcal_figure_caption(figure, "The density of the draws of all chains together. Several peaks often mean "
                                "chains that disagree: see the traces.");
    rcal_say_which_are_picked(figure, &picked, sampled->diagnosis);
}

static void report_loo(rcal_page *page, const rcal_loo *loo) {
    rcal_page_add(page, RCAL_HEADING, "Leave-one-out");
    rcal_page_add(page, RCAL_PARAGRAPH, "elpd_loo is %.1f with a standard error of %.1f, and p_loo is %.1f.",
                  loo->elpd, loo->se, loo->p_loo);
    rcal_report_pareto_k(page, loo);
    if (loo->pit)
        rcal_report_pit(page, "loo-pit", "LOO-PIT",
                        &(rcal_pit_values){"LOO-PIT", loo->pit, loo->evaluated, 1}, 1);
}

rcal_status rcal_report_take_shown(const rcal_draws_source *source, rcal_diagnosis *diagnosis,
                                   rcal_draws *shown, rcal_error *error) {
    static const char *const statistics[] = {"divergent__", "energy__"};
    const rcal_picked picked = rcal_pick_parameters(diagnosis, RCAL_MOST_PICKED);
    size_t columns[RCAL_MOST_PICKED + RCAL_COUNT(statistics)], count = 0;
    for (; count < picked.count; count++) {
        columns[count] = picked.parameter[count]->column;
        diagnosis->parameters[picked.parameter[count] - diagnosis->parameters].column = count;
    }
    for (size_t i = 0; i < RCAL_COUNT(statistics); i++) {
        columns[count] = rcal_draws_source_find(source, statistics[i]);
        count += columns[count] < source->columns;
    }
    return rcal_draws_take(source, columns, count, shown, error);
}

rcal_page *rcal_report_draws(const char *source, const rcal_draws *draws, const rcal_diagnosis *diagnosis,
                             const rcal_loo *loo) {
    rcal_page *page = rcal_page_create("Diagnostics of %s", rcal_shorten(source).text);
    const rcal_sampled sampled = {.draws = draws, .diagnosis = diagnosis};
    rcal_page_add(page, diagnosis->converged ? RCAL_GOOD_VERDICT : RCAL_BAD_VERDICT, "%s",
                  diagnosis->verdict);
    rcal_page_add(page, RCAL_PARAGRAPH, "%s of %s, with %s.", rcal_counted(page, draws->chains, "chain"),
                  rcal_counted(page, draws->length, "draw"),
                  rcal_counted(page, diagnosis->count, "parameter"));
    rcal_page_add(page, RCAL_HEADING, "Parameters");
    rcal_report_parameter_table(page, &sampled);
    report_posteriors(page, &sampled);
    rcal_page_add(page, RCAL_HEADING, "The sampler");
    rcal_report_traces(page, &sampled);
    rcal_report_pairs(page, &sampled);
    rcal_report_energy(page, &sampled);
    if (loo)
        report_loo(page, loo);
    return page;
}
