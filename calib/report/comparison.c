/* How the models compare, and the search that proposed them. */
#include "calib/report/models.h"

#include <math.h>
#include <string.h>

/* Linear near zero and logarithmic beyond, so that gaps of 2 and of 2,000 nats can be read together. */
static double squeeze(double nats) {
    return asinh(nats / 3);
}

/* A panel of rows, from the top, over the squeezed scale. */
static rcal_panel *nats_panel(rcal_page *page, rcal_figure *figure, const char *label, size_t rows,
                              double largest) {
    rcal_panel *panel = rcal_rows_panel(figure, (rcal_axis){.label = label}, rows);
    rcal_panel_x_name(panel, 0, "0");
    static const double small[] = {1, 2, 5, 20, 50};
    for (int side = -1; side <= 1; side += 2) {
        for (int power = 1; power <= 8; power++)
            rcal_panel_x_name(panel, squeeze(side * pow(10, power)),
                              rcal_page_format(page, "%.0f", side * pow(10, power)));
        for (size_t i = 0; largest < 100 && i < RCAL_COUNT(small); i++)
            rcal_panel_x_name(panel, squeeze(side * small[i]),
                              rcal_page_format(page, "%.0f", side * small[i]));
    }
    rcal_panel_upright(panel, 0, rcal_reference_pen(NULL));
    return panel;
}

static void draw_row(rcal_panel *panel, size_t row, const char *name, double nats, double se, rcal_pen pen) {
    const double y = -(double)row;
    rcal_panel_y_name(panel, y, name);
    rcal_series_span(rcal_panel_series(panel, RCAL_X_ERRORS, (rcal_pen){.colour = pen.colour}), y,
                     squeeze(nats - 2 * se), squeeze(nats + 2 * se));
    rcal_series_point(rcal_panel_series(panel, RCAL_POINTS, pen), squeeze(nats), y);
}

static rcal_pen winner_pen(const char *label) {
    return (rcal_pen){.label = label, .colour = RCAL_ORANGE, .marker = RCAL_DIAMOND, .size = 1.6};
}

static void add_model_row(rcal_page *page, const rcal_calibrate_result *result, size_t index) {
    const rcal_range_fit *fit = &result->fits[index];
    const rcal_comparison *comparison = &result->comparison[index];
    const size_t divergences = fit->diagnosis.health.divergences;
    rcal_page_add(page, index == result->chosen ? RCAL_STRONG_CELL : RCAL_CELL, "%s", fit->name);
    rcal_page_number(page, RCAL_CELL, fit->loo.elpd, 1);
    rcal_page_number(page, RCAL_CELL, fit->loo.p_loo, 1);
    rcal_page_number(page, RCAL_CELL, comparison->difference.elpd_diff, 1);
    rcal_page_number(page, RCAL_CELL, comparison->difference.dse, 1);
    rcal_page_number(page, RCAL_CELL, comparison->weight, 2);
    rcal_page_number(page, fit->loo.high_k > 0 ? RCAL_ALARM_CELL : RCAL_CELL, fit->loo.max_k, 2);
    rcal_page_number(page, fit->diagnosis.max_r_hat > RCAL_R_HAT_LIMIT ? RCAL_ALARM_CELL : RCAL_CELL,
                     fit->diagnosis.max_r_hat, 3);
    rcal_page_add(page, divergences > 0 ? RCAL_ALARM_CELL : RCAL_CELL, "%zu", divergences);
}

void rcal_report_comparison(rcal_page *page, const rcal_calibrate_result *result) {
    rcal_page_table(page, (const char *[]){"model", "elpd_loo", "p_loo", "elpd_diff", "dse", "weight",
                                           "max k", "r_hat", "div.", NULL});
    double largest = 0;
    for (size_t rank = 0; rank < result->fit_count; rank++) {
        for (size_t i = 0; i < result->fit_count; i++)
            if (result->comparison[i].rank == rank)
                add_model_row(page, result, i);
        largest = fmax(largest, -result->comparison[rank].difference.elpd_diff);
    }
    rcal_page_add(
        page, RCAL_SMALL_PRINT,
        "elpd_loo is how well a model predicts ranges that it was not fitted to, in nats: higher is better. "
        "elpd_diff is its gap to the best, and dse that gap's standard error. The chosen model is in bold.");
    if (result->fit_count < 2)
        return;
    rcal_figure *figure = rcal_page_figure(page, "comparison", "The models compared", 1);
    rcal_panel *panel = nats_panel(page, figure, "gap to the best model (nats)", result->fit_count, largest);
    for (size_t i = 0; i < result->fit_count; i++) {
        draw_row(panel, result->comparison[i].rank, result->fits[i].name,
                 result->comparison[i].difference.elpd_diff, result->comparison[i].difference.dse,
                 i == result->chosen ? winner_pen("chosen") : (rcal_pen){.label = "candidate", .size = 1.1});
    }
    const rcal_comparison *chosen = &result->comparison[result->chosen];
    rcal_figure_caption(figure,
                        "Further right predicts better; the scale is logarithmic away from zero. Lines are "
                        "two standard errors each way, and one that reaches zero is a tie with the best.");
    if (chosen->difference.elpd_diff >= 0)
        rcal_figure_caption(figure, "The chosen model is the best.");
    else
        rcal_figure_caption(figure,
                            "The chosen model is %.1f nats behind the best, with a standard error of %.1f.",
                            -chosen->difference.elpd_diff, chosen->difference.dse);
}

/* The words of the model `name` that the model `other` lacks, each after this sign unless it is the base. */
static const char *words_only_in(rcal_page *page, const char *name, const char *other, const char *sign) {
    const char *known = rcal_page_format(page, "+%s+", other), *words = "";
    for (const char *word = name; *word;) {
        const int length = (int)strcspn(word, "+");
        if (!strstr(known, rcal_page_format(page, "+%.*s+", length, word)))
            words = rcal_page_format(page, "%s %s%.*s", words, word == name ? "" : sign, length, word);
        word += length + (word[length] ? 1 : 0);
    }
    return words;
}

/* A change is shown where it was taken, or else where it was last tried. */
static bool is_shown(const rcal_range_search *search, const char *const *changes, size_t index) {
    for (size_t later = index + 1; !search->trials[index].taken && later < search->count; later++)
        if (strcmp(changes[later], changes[index]) == 0)
            return false;
    return true;
}

void rcal_report_search(rcal_page *page, const rcal_range_search *search) {
    const char *changes[RCAL_MAX_TRIALS];
    for (size_t i = 0; i < search->count; i++) {
        const rcal_range_trial *trial = &search->trials[i];
        const char *added = words_only_in(page, trial->name, trial->from, "add ");
        changes[i] = *added ? added : words_only_in(page, trial->from, trial->name, "drop ");
    }
    double largest = 0;
    size_t rows = 0;
    for (size_t i = 0; i < search->count; i++) {
        largest = fmax(largest, fabs(search->trials[i].gain));
        rows += is_shown(search, changes, i);
    }
    if (rows == 0)
        return;
    rcal_figure *figure = rcal_page_figure(page, "search", "The search for terms", 1);
    rcal_panel *panel = nats_panel(page, figure, "log Bayes factor", rows, largest);
    const rcal_pen clear = {.label = "a clear gain"};
    const rcal_pen unclear = {.label = "no clear gain", .colour = RCAL_GREY, .marker = RCAL_RING};
    for (size_t i = 0, row = 0; i < search->count; i++) {
        const rcal_range_trial *trial = &search->trials[i];
        if (is_shown(search, changes, i))
            draw_row(panel, row++, rcal_page_format(page, "round %zu:%s", trial->round + 1, changes[i]),
                     trial->gain, 0,
                     trial->taken   ? winner_pen("taken")
                     : trial->clear ? clear
                                    : unclear);
    }
    rcal_figure_caption(
        figure,
        "From %s, each round tries one change at a time, and keeps one only if the evidence for it is clear "
        "and its effect matters. A change that was not taken is shown as it was last tried.",
        search->trials[0].from);
}
