/* Figures of how the sampler behaved: traces, ranks, pairs and energy. */
#include "calib/report/draws.h"

#include "model/numeric/random.h"

#include <math.h>

enum {
    MOST_CHAINS = RCAL_COLOUR_COUNT,
    MOST_TRACES = 6,
    MOST_PAIRED = 4,
    MOST_PAIR_POINTS = 500,
    RANK_BINS = 20
};

static const rcal_pen divergence_pen = {.label = "divergence", .colour = RCAL_RED, .marker = RCAL_CROSS};

static rcal_pen chain_pen(rcal_page *page, size_t chain, double size) {
    return (rcal_pen){.label = rcal_page_format(page, "chain %zu", chain + 1),
                      .colour = rcal_nth_colour(chain),
                      .size = size};
}

static void draw_trace(rcal_page *page, rcal_panel *panel, const rcal_draws *draws, const double *values) {
    const size_t stride = draws->length / 200 + 1;
    for (size_t chain = 0; chain < draws->chains && chain < MOST_CHAINS; chain++) {
        rcal_series *line = rcal_panel_series(panel, RCAL_LINE, chain_pen(page, chain, 0.35));
        for (size_t i = 0; i < draws->length; i += stride)
            rcal_series_point(line, (double)i + 1, values[chain * draws->length + i]);
    }
    const double *divergent = rcal_draws_find(draws, "divergent__");
    rcal_series *marks = rcal_panel_series(panel, RCAL_POINTS, divergence_pen);
    for (size_t i = 0; divergent && i < draws->chains * draws->length; i++)
        if (divergent[i] != 0)
            rcal_series_point(marks, (double)(i % draws->length) + 1, values[i]);
}

/* Tied draws take any of the ranks that they share. */
static size_t rank_bin(rcal_sorted all, double value, rcal_random *random) {
    const double below = (double)rcal_sorted_below(all, value);
    const double ties = (double)rcal_sorted_below(all, nextafter(value, INFINITY)) - below;
    const double rank = below + ties * rcal_random_uniform(random);
    return (size_t)fmin(rank * RANK_BINS / (double)all.count, RANK_BINS - 1);
}

static void draw_ranks(rcal_page *page, rcal_panel *panel, const rcal_draws *draws, const double *values,
                       rcal_sorted all) {
    rcal_random random = rcal_random_seed(0, 0);
    for (size_t chain = 0; chain < draws->chains && chain < MOST_CHAINS; chain++) {
        double percent[RANK_BINS] = {0};
        for (size_t i = chain * draws->length; i < (chain + 1) * draws->length; i++)
            if (isfinite(values[i]))
                percent[rank_bin(all, values[i], &random)] += 100 / (double)draws->length;
        rcal_series *steps = rcal_panel_series(panel, RCAL_STEPS, chain_pen(page, chain, 0.7));
        for (size_t bin = 0; bin <= RANK_BINS; bin++)
            rcal_series_point(steps, 100.0 * (double)bin / RANK_BINS,
                              percent[bin < RANK_BINS ? bin : bin - 1]);
    }
    rcal_panel_level(panel, 100.0 / RANK_BINS, rcal_reference_pen(NULL));
}

void rcal_report_traces(rcal_page *page, const rcal_sampled *sampled) {
    const rcal_diagnosis *diagnosis = sampled->diagnosis;
    const rcal_picked picked = rcal_pick_parameters(diagnosis, MOST_TRACES);
    rcal_figure *figure = rcal_model_figure(page, sampled->model, "traces", "Traces and ranks", 2);
    rcal_figure_row_height(figure, picked.count > 1 ? 130 : 200);
    for (size_t i = 0; i < picked.count; i++) {
        const rcal_summary *parameter = picked.parameter[i];
        const double *values = rcal_draws_column(sampled->draws, parameter->column);
        const rcal_axes trace = {.title = rcal_parameter_label(page, sampled, parameter),
                                 .x = {.label = i + 1 == picked.count ? "draw" : NULL, .whole = true}};
        const rcal_axes ranks = {
            .x = {.label = i + 1 == picked.count ? "rank among all draws (%)" : NULL, .high = 100},
            .y = {.label = "share (%)", .high = NAN}};
        draw_trace(page, rcal_figure_panel(figure, trace), sampled->draws, values);
        draw_ranks(page, rcal_figure_panel(figure, ranks), sampled->draws, values,
                   rcal_parameter_values(page, sampled, parameter));
    }
    rcal_figure_caption(figure,
                        "Chains that agree overlap like noise on the left, and each holds an even share of "
                        "every rank on the right. A drift, a flat stretch or a slope means they do not.");
    if (!isnan(diagnosis->max_r_hat) && !isnan(diagnosis->min_ess_bulk))
        rcal_figure_caption(figure,
                            "The largest r_hat is %.3f (the limit is %.2f), and the smallest effective "
                            "sample is %.0f from %s.",
                            diagnosis->max_r_hat, RCAL_R_HAT_LIMIT, diagnosis->min_ess_bulk,
                            rcal_counted(page, diagnosis->chains * diagnosis->length, "draw"));
    rcal_say_which_are_picked(figure, &picked, diagnosis);
    if (diagnosis->chains > MOST_CHAINS)
        rcal_figure_caption(figure, "The first %d of %zu chains are drawn.", MOST_CHAINS, diagnosis->chains);
}

static void draw_pair(rcal_panel *panel, const rcal_draws *draws, const double *x, const double *y) {
    const double *divergent = rcal_draws_find(draws, "divergent__");
    rcal_series *cloud = rcal_panel_series(panel, RCAL_POINTS, rcal_cloud_pen("draw", RCAL_BLUE));
    rcal_series *marks = rcal_panel_series(panel, RCAL_POINTS, divergence_pen);
    const size_t count = draws->chains * draws->length, stride = count / MOST_PAIR_POINTS + 1;
    for (size_t i = 0; i < count; i++)
        if (divergent && divergent[i] != 0)
            rcal_series_point(marks, x[i], y[i]);
        else if (i % stride == 0)
            rcal_series_point(cloud, x[i], y[i]);
}

void rcal_report_pairs(rcal_page *page, const rcal_sampled *sampled) {
    const rcal_picked picked = rcal_pick_parameters(sampled->diagnosis, MOST_PAIRED);
    const rcal_sampler_health *health = &sampled->diagnosis->health;
    rcal_figure *figure =
        rcal_model_figure(page, sampled->model, "pairs", "Pairs of parameters", picked.count > 2 ? 3 : 1);
    for (size_t j = 1; j < picked.count; j++) {
        for (size_t i = 0; i < j; i++) {
            const rcal_summary *x = picked.parameter[i], *y = picked.parameter[j];
            const rcal_axes axes = {.x.label = rcal_parameter_label(page, sampled, x),
                                    .y.label = rcal_parameter_label(page, sampled, y)};
            draw_pair(rcal_figure_panel(figure, axes), sampled->draws,
                      rcal_draws_column(sampled->draws, x->column),
                      rcal_draws_column(sampled->draws, y->column));
        }
    }
    rcal_figure_caption(figure, "A narrow slanted cloud means that the data fix a combination of two "
                                "parameters better than either one.");
    if (health->divergences > 0)
        rcal_figure_caption(figure,
                            "Crosses mark the %s. Where they gather, the sampler could not follow the "
                            "posterior, and the estimates may be biased.",
                            rcal_counted(page, health->divergences, "divergence"));
    else if (health->has_divergences)
        rcal_figure_caption(figure, "Divergences would be marked with crosses; there were none.");
    rcal_say_which_are_picked(figure, &picked, sampled->diagnosis);
}

void rcal_report_energy(rcal_page *page, const rcal_sampled *sampled) {
    const rcal_draws *draws = sampled->draws;
    const size_t count = draws->chains * draws->length;
    const double *energy = rcal_draws_find(draws, "energy__"), least = sampled->diagnosis->health.min_e_bfmi;
    double *level = energy && !isnan(least) ? rcal_page_allocate(page, 2 * count, sizeof *level) : NULL;
    if (!level)
        return;
    double *change = level + count, mean = 0;
    for (size_t i = 0; i < count; i++)
        mean += energy[i] / (double)count;
    for (size_t i = 0; i < count; i++) {
        level[i] = energy[i] - mean;
        change[i] = i % draws->length > 0 ? energy[i] - energy[i - 1] : NAN;
    }
    rcal_figure *figure = rcal_model_figure(page, sampled->model, "energy", "Energy", 1);
    rcal_figure_row_height(figure, 200);
    rcal_panel *panel =
        ADD_PANEL(figure, .x.label = "energy (nats)", .y = {.label = "density", .high = NAN, .bare = true});
    rcal_draw_density(panel, rcal_sort_values(page, level, count),
                      (rcal_pen){.label = "energy about its mean"});
    rcal_draw_density(panel, rcal_sort_values(page, change, count),
                      (rcal_pen){.label = "change between draws", .colour = RCAL_ORANGE, .dashed = true});
    rcal_figure_caption(figure,
                        "When the two curves are about as wide, one step can reach any energy, so the tails "
                        "get explored. The lowest E-BFMI of any chain is %.2f, %s the warning level of %.1f.",
                        least, least < RCAL_E_BFMI_LIMIT ? "below" : "above", RCAL_E_BFMI_LIMIT);
}
