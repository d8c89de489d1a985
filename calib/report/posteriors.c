/* What a range model learned: each beacon's offset, and its posteriors against its priors. */
#include "calib/report/models.h"

enum { MOST_NAMED_ROWS = 48 };

void rcal_report_offsets(rcal_page *page, const rcal_range_fit *fit) {
    const rcal_observations *rows = fit->estimate->state.rows;
    const rcal_range_parameter *parameters = fit->estimate->posterior.parameters;
    size_t first = 0, count = 0;
    for (size_t k = 0; k < fit->estimate->posterior.dimension; k++)
        first = parameters[k].id == RCAL_BETA && count++ == 0 ? k : first;
    const rcal_summary *offsets = fit->diagnosis.parameters + first;
    if (count < 2)
        return;
    const bool named = count <= MOST_NAMED_ROWS;
    rcal_figure *figure = rcal_page_figure(page, "offsets", "The offset of each beacon", 1);
    rcal_panel *panel = rcal_rows_panel(figure, (rcal_axis){.label = "offset (m)"}, count);
    if (!named) {
        rcal_figure_row_height(figure, 420);
        rcal_figure_caption(figure, "The beacons are in id order from the top.");
    }
    rcal_series *intervals = rcal_panel_series(panel, RCAL_X_ERRORS, (rcal_pen){.size = named ? 1.2 : 0.5});
    rcal_series *means = ADD_POINTS(panel, .size = named ? 1.1 : 0.5);
    size_t row = 0, least = 0, most = 0;
    for (size_t beacon = 0; beacon < rows->beacon_count; beacon++) {
        for (size_t group = 0; group < count; group++) {
            if (rows->slots[parameters[first + group].slot].beacon != (int)beacon)
                continue;
            const double y = -(double)row++;
            rcal_series_span(intervals, y, offsets[group].eti89_lb, offsets[group].eti89_ub);
            rcal_series_point(means, offsets[group].mean, y);
            if (named)
                rcal_panel_y_name(panel, y, offsets[group].name);
            least = offsets[group].mean < offsets[least].mean ? group : least;
            most = offsets[group].mean > offsets[most].mean ? group : most;
        }
    }
    rcal_figure_caption(figure,
                        "Posterior means with 89%% intervals. They run from %s (%s) to %s (%s). Part of each "
                        "interval is shared, so differences between beacons can be surer than they look.",
                        rcal_metres(page, offsets[least].mean), offsets[least].name,
                        rcal_metres(page, offsets[most].mean), offsets[most].name);
}

/* Whether the posterior's 89% interval is over half as wide as the prior's. */
static bool rests_on_prior(rcal_page *page, const rcal_summary *parameter, const rcal_prior *prior) {
    double draws[1000];
    rcal_random random = rcal_random_seed(0, 0);
    for (size_t i = 0; i < RCAL_COUNT(draws); i++)
        draws[i] = rcal_prior_draw(prior, &random);
    const rcal_sorted sorted = rcal_sort_values(page, draws, RCAL_COUNT(draws));
    return parameter->eti89_ub - parameter->eti89_lb >
           0.5 * (rcal_sorted_quantile(sorted, 0.945) - rcal_sorted_quantile(sorted, 0.055));
}

void rcal_report_priors_and_posteriors(rcal_page *page, const rcal_range_fit *fit) {
    const rcal_range_posterior *posterior = &fit->estimate->posterior;
    rcal_diagnosis with_priors = fit->diagnosis;
    with_priors.count = posterior->dimension;
    const rcal_sampled sampled = {&fit->draws, &with_priors, fit->name};
    const rcal_picked picked = rcal_pick_parameters(&with_priors, 12);
    rcal_figure *figure = rcal_add_figure(page, "posteriors", "Posteriors against priors", 3, 140);
    const char *weak = "";
    for (size_t i = 0; i < picked.count; i++) {
        const rcal_summary *parameter = picked.parameter[i];
        const rcal_prior *prior = &posterior->parameters[parameter->column].prior;
        rcal_draw_posterior(page, figure, &sampled, parameter, prior,
                            posterior->rows->slots[posterior->parameters[parameter->column].slot].origin);
        if (rests_on_prior(page, parameter, prior))
            weak = rcal_page_format(page, "%s%s%s", weak, *weak ? ", " : "", parameter->name);
    }
    rcal_figure_caption(figure, "Each panel spans the posterior, and a low prior is raised so that its shape "
                                "shows. Where the prior is nearly level, the data alone decide.");
    if (*weak)
        rcal_figure_caption(figure, "The data do not even halve the prior's width for %s.", weak);
    else
        rcal_figure_caption(figure, "Every posterior here is under half as wide as its prior.");
    rcal_say_which_are_picked(figure, &picked, &with_priors);
}
