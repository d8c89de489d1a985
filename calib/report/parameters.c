/* Which parameters a report shows, what it calls them, their densities and their table. */
#include "calib/report/draws.h"

#include <math.h>
#include <string.h>

static bool same_vector(const char *a, const char *b) {
    const size_t length = strcspn(a, "[.");
    return length == strcspn(b, "[.") && strncmp(a, b, length) == 0;
}

static bool poorly_mixed(const rcal_summary *parameter) {
    return parameter->r_hat > RCAL_R_HAT_LIMIT;
}

/* Lower goes first; infinite once it has been picked. */
static double turn_of(const rcal_summary *candidate, const rcal_picked *picked) {
    double siblings = 0;
    for (size_t i = 0; i < picked->count; i++) {
        if (picked->parameter[i] == candidate)
            return INFINITY;
        siblings += same_vector(picked->parameter[i]->name, candidate->name) ? 1 : 0;
    }
    const double ess = isfinite(candidate->ess_bulk) ? candidate->ess_bulk : 0;
    return siblings + ess / (ess + 1000) - (poorly_mixed(candidate) ? RCAL_MOST_PICKED : 0);
}

rcal_picked rcal_pick_parameters(const rcal_diagnosis *diagnosis, size_t most) {
    rcal_picked picked = {0};
    while (picked.count < most && picked.count < RCAL_MOST_PICKED) {
        const rcal_summary *best = NULL;
        double best_turn = INFINITY;
        for (size_t i = 0; i < diagnosis->count; i++) {
            const rcal_summary *candidate = &diagnosis->parameters[i];
            const double turn = candidate->constant ? INFINITY : turn_of(candidate, &picked);
            if (turn < best_turn) {
                best = candidate;
                best_turn = turn;
            }
        }
        if (!best)
            break;
        size_t place = picked.count++;
        for (; place > 0 && picked.parameter[place - 1] > best; place--)
            picked.parameter[place] = picked.parameter[place - 1];
        picked.parameter[place] = best;
    }
    return picked;
}

void rcal_say_which_are_picked(rcal_figure *figure, const rcal_picked *picked,
                               const rcal_diagnosis *diagnosis) {
    if (picked->count < diagnosis->count)
        rcal_figure_caption(figure, "These are %zu of the %zu parameters, the slowest to mix of each kind.",
                            picked->count, diagnosis->count);
}

rcal_parameter_id rcal_parameter_named(const char *name) {
    return same_vector(name, "delay")         ? RCAL_BETA
           : same_vector(name, "sigma_white") ? RCAL_SIGMA
                                              : rcal_parameter_find(name);
}

const char *rcal_with_unit(rcal_page *page, const char *name) {
    const rcal_parameter_id id = rcal_parameter_named(name);
    const char *unit = id < RCAL_PARAMETER_COUNT ? rcal_parameter_at(id)->unit : "";
    return *unit ? rcal_page_format(page, "%s (%s)", name, unit) : name;
}

const char *rcal_parameter_label(rcal_page *page, const rcal_sampled *sampled,
                                 const rcal_summary *parameter) {
    return sampled->model ? rcal_with_unit(page, parameter->name) : parameter->name;
}

rcal_sorted rcal_parameter_values(rcal_page *page, const rcal_sampled *sampled,
                                  const rcal_summary *parameter) {
    const rcal_draws *draws = sampled->draws;
    return rcal_sort_values(page, rcal_draws_column(draws, parameter->column), draws->chains * draws->length);
}

/* At its true height a vague prior would lie on the axis, so it is raised to half the posterior's peak. */
static void draw_prior_shape(rcal_panel *panel, const rcal_prior *prior, double origin,
                             const rcal_curve *posterior) {
    rcal_curve shape = *posterior;
    double prior_peak = 0, posterior_peak = 0;
    for (size_t i = 0; i < RCAL_CURVE_POINTS; i++) {
        shape.y[i] = rcal_prior_pdf(prior, shape.x[i] - origin);
        prior_peak = fmax(prior_peak, shape.y[i]);
        posterior_peak = fmax(posterior_peak, posterior->y[i]);
    }
    rcal_series *line = ADD_LINE(panel, .label = "prior", .colour = RCAL_ORANGE, .dashed = true);
    for (size_t i = 0; i < RCAL_CURVE_POINTS; i++)
        rcal_series_point(line, shape.x[i], shape.y[i] * fmax(1, 0.5 * posterior_peak / prior_peak));
}

void rcal_draw_posterior(rcal_page *page, rcal_figure *figure, const rcal_sampled *sampled,
                         const rcal_summary *parameter, const rcal_prior *prior, double origin) {
    const rcal_axes axes = {.title = rcal_parameter_label(page, sampled, parameter),
                            .y = {.high = NAN, .bare = true}};
    const rcal_pen interval = {.label = "89% interval", .colour = RCAL_BLACK, .size = 2.5};
    rcal_panel *panel = rcal_figure_panel(figure, axes);
    const rcal_curve density = rcal_draw_density(panel, rcal_parameter_values(page, sampled, parameter),
                                                 (rcal_pen){.label = "posterior"});
    if (prior)
        draw_prior_shape(panel, prior, origin, &density);
    rcal_series_span(rcal_panel_series(panel, RCAL_X_ERRORS, interval), 0, parameter->eti89_lb,
                     parameter->eti89_ub);
}

rcal_figure *rcal_model_figure(rcal_page *page, const char *model, const char *name, const char *title,
                               int columns) {
    if (!model)
        return rcal_page_figure(page, name, title, columns);
    return rcal_page_figure(page, rcal_page_format(page, "%s-%s", name, model),
                            rcal_page_format(page, "%s: %s", title, model), columns);
}

static void add_row(rcal_page *page, const rcal_sampled *sampled, const rcal_summary *parameter) {
    const int decimals = rcal_decimals_for(parameter->sd > 0 ? parameter->sd : parameter->mean / 100);
    const double least_ess = RCAL_ESS_PER_CHAIN * (double)sampled->diagnosis->chains;
    rcal_page_add(page, parameter->not_finite ? RCAL_ALARM_CELL : RCAL_CELL, "%s",
                  rcal_parameter_label(page, sampled, parameter));
    rcal_page_number(page, RCAL_STRONG_CELL, parameter->mean, decimals);
    rcal_page_number(page, RCAL_CELL, parameter->sd, decimals);
    rcal_page_number(page, RCAL_CELL, parameter->eti89_lb, decimals);
    rcal_page_number(page, RCAL_CELL, parameter->eti89_ub, decimals);
    rcal_page_number(page, parameter->ess_bulk < least_ess ? RCAL_ALARM_CELL : RCAL_CELL, parameter->ess_bulk,
                     0);
    rcal_page_number(page, parameter->ess_tail < least_ess ? RCAL_ALARM_CELL : RCAL_CELL, parameter->ess_tail,
                     0);
    rcal_page_number(page, poorly_mixed(parameter) ? RCAL_ALARM_CELL : RCAL_CELL, parameter->r_hat, 3);
}

static size_t siblings_before(const rcal_diagnosis *diagnosis, size_t index, size_t most) {
    size_t count = 0;
    while (count < index && count < most &&
           same_vector(diagnosis->parameters[index - count - 1].name, diagnosis->parameters[index].name))
        count++;
    return count;
}

void rcal_report_parameter_table(rcal_page *page, const rcal_sampled *sampled) {
    enum { WHOLE_TABLE = 48, OF_EACH_VECTOR = 12, MOST_ROWS = 120 };
    const rcal_diagnosis *diagnosis = sampled->diagnosis;
    rcal_page_table(page, (const char *[]){"parameter", "mean", "sd", "eti89_lb", "eti89_ub", "ess_bulk",
                                           "ess_tail", "r_hat", NULL});
    size_t rows = 0;
    for (size_t i = 0; i < diagnosis->count && rows < MOST_ROWS; i++) {
        if (diagnosis->count <= WHOLE_TABLE || poorly_mixed(&diagnosis->parameters[i]) ||
            siblings_before(diagnosis, i, OF_EACH_VECTOR) < OF_EACH_VECTOR) {
            add_row(page, sampled, &diagnosis->parameters[i]);
            rows++;
        }
    }
    if (rows < diagnosis->count)
        rcal_page_add(page, RCAL_SMALL_PRINT,
                      "The table holds %zu of %s: the start of each vector, and those whose chains disagree. "
                      "--json gives them all.",
                      rows, rcal_counted(page, diagnosis->count, "parameter"));
}

void rcal_report_glossary(rcal_page *page, const rcal_diagnosis *diagnosis) {
    const char *text = "";
    bool told[RCAL_PARAMETER_COUNT + 1] = {[RCAL_PARAMETER_COUNT] = true}, has_runs = false,
                                     has_epochs = false;
    for (const rcal_summary *p = diagnosis->parameters; p < diagnosis->parameters + diagnosis->count; p++) {
        const rcal_parameter_id id = rcal_parameter_named(p->name);
        const bool white = same_vector(p->name, "sigma_white");
        if (!told[id] || white)
            text = rcal_page_format(page, "%s%.*s: %s%s. ", text, (int)strcspn(p->name, "["), p->name,
                                    rcal_parameter_at(id)->label, white ? " that is new in each range" : "");
        told[id] |= !white;
        has_runs |= strchr(p->name, '@') != NULL;
        has_epochs |= strchr(p->name, '#') != NULL;
    }
    rcal_page_add(page, RCAL_SMALL_PRINT, "%s%s%s", text, has_runs ? "@2 marks the value in run 2. " : "",
                  has_epochs ? "#1 marks the value before the first step." : "");
}
