#include "calib/cli/tables.h"
#include "model/numeric/text.h"

#include <math.h>
#include <stdio.h>

enum { CELL_SIZE = 32, MOST_COLUMNS = 9 };
typedef char cell[CELL_SIZE];

/* Rows are formatted twice, to measure and then to print, so that no table is held in memory. */
typedef struct {
    const char *const *headings;
    size_t columns, rows;
    const char *(*format_row)(const void *context, size_t row, cell *cells); /* returns the row's name */
    const void *context;
} table;

/* Counts characters of UTF-8, not bytes. */
static int text_width(const char *text) {
    int width = 0;
    for (; *text; text++)
        width += ((unsigned char)*text & 0xc0) != 0x80;
    return width;
}

static int wider(int width, const char *text) {
    return text_width(text) > width ? text_width(text) : width;
}

static void print_table(const table *content) {
    int name_width = 0, widths[MOST_COLUMNS] = {0};
    cell cells[MOST_COLUMNS];
    for (size_t row = 0; row < content->rows; row++) {
        name_width = wider(name_width, content->format_row(content->context, row, cells));
        for (size_t column = 0; column < content->columns; column++)
            widths[column] = wider(wider(widths[column], content->headings[column]), cells[column]);
    }
    printf("%*s", name_width, "");
    for (size_t column = 0; column < content->columns; column++)
        printf("  %*s", widths[column], content->headings[column]);
    for (size_t row = 0; row < content->rows; row++) {
        const char *name = content->format_row(content->context, row, cells);
        printf("\n%s%*s", name, name_width - text_width(name), "");
        for (size_t column = 0; column < content->columns; column++)
            printf("  %*s", widths[column], cells[column]);
    }
    putchar('\n');
}

static void format_fixed(cell text, double value, int decimals) {
    if (isnan(value))
        snprintf(text, CELL_SIZE, "nan");
    else if (fabs(value) >= 1e12)
        snprintf(text, CELL_SIZE, "%.3e", value);
    else
        snprintf(text, CELL_SIZE, "%.*f", decimals, fabs(value) < 0.5 * pow(10, -decimals) ? 0 : value);
}

/* Shows the value down to the second significant digit of its uncertainty, and to two decimals at least. */
static void format_estimate(cell text, double value, double uncertainty) {
    if (!isfinite(value)) {
        format_fixed(text, value, 0);
    } else if (!(uncertainty > 0 && isfinite(uncertainty))) {
        snprintf(text, CELL_SIZE, "%.6g", value);
    } else if (uncertainty < 1e-6 || uncertainty >= 1e7) {
        const double digits = floor(log10(fmax(fabs(value), uncertainty))) - floor(log10(uncertainty)) + 1;
        snprintf(text, CELL_SIZE, "%.*e", (int)fmin(digits, 15), value);
    } else {
        format_fixed(text, value, (int)fmax(uncertainty < 100 ? 2 : 0, 1 - floor(log10(uncertainty))));
    }
}

static const char *format_summary(const void *context, size_t row, cell *cells) {
    const rcal_summary *summary = (const rcal_summary *)context + row;
    format_estimate(cells[0], summary->mean, summary->sd);
    format_estimate(cells[1], summary->sd, summary->sd);
    format_estimate(cells[2], summary->eti89_lb, summary->sd);
    format_estimate(cells[3], summary->eti89_ub, summary->sd);
    format_fixed(cells[4], floor(summary->ess_bulk), 0);
    format_fixed(cells[5], floor(summary->ess_tail), 0);
    format_fixed(cells[6], summary->r_hat, 3);
    format_estimate(cells[7], summary->mcse_mean, summary->mcse_mean);
    format_estimate(cells[8], summary->mcse_sd, summary->mcse_sd);
    return summary->name;
}

void cli_print_summaries(const rcal_summary *summaries, size_t count, bool sampled) {
    static const char *const headings[] = {"mean",     "sd",    "eti89_lb",  "eti89_ub", "ess_bulk",
                                           "ess_tail", "r_hat", "mcse_mean", "mcse_sd"};
    if (count > 0)
        print_table(&(table){headings, sampled ? RCAL_COUNT(headings) : 4, count, format_summary, summaries});
}

void cli_print_verdict(const rcal_diagnosis *diagnosis) {
    enum { MOST_CHAINS_LISTED = 8 };
    const rcal_sampler_health *health = &diagnosis->health;
    printf("%zu chain%s of %zu draw%s", diagnosis->chains, rcal_plural(diagnosis->chains), diagnosis->length,
           rcal_plural(diagnosis->length));
    if (health->has_divergences)
        printf("; %zu divergence%s", health->divergences, rcal_plural(health->divergences));
    if (health->has_tree_depth)
        printf("; tree depth up to %d", health->deepest_tree);
    if (health->e_bfmi && diagnosis->chains > MOST_CHAINS_LISTED)
        printf("; E-BFMI at least %.2f", health->min_e_bfmi);
    else if (health->e_bfmi)
        for (size_t chain = 0; chain < diagnosis->chains; chain++)
            printf("%s %.2f", chain ? "," : "; E-BFMI", health->e_bfmi[chain]);
    printf(".\n%s\n", diagnosis->verdict);
}

void cli_print_diagnosis(const rcal_diagnosis *diagnosis) {
    cli_print_summaries(diagnosis->parameters, diagnosis->count, true);
    putchar('\n');
    cli_print_verdict(diagnosis);
}

typedef struct {
    const char *const *names;
    const rcal_loo *const *models;
    const rcal_comparison *rows;
    size_t count;
} comparison;

static const char *format_comparison(const void *context, size_t rank, cell *cells) {
    const comparison *compared = context;
    size_t model = 0;
    while (model + 1 < compared->count && compared->rows[model].rank != rank)
        model++;
    const rcal_loo *loo = compared->models[model];
    const rcal_comparison *row = &compared->rows[model];
    format_fixed(cells[0], (double)row->rank, 0);
    format_fixed(cells[1], loo->elpd, 1);
    format_fixed(cells[2], loo->se, 1);
    format_fixed(cells[3], loo->p_loo, 1);
    format_fixed(cells[4], row->difference.elpd_diff, 1);
    format_fixed(cells[5], row->difference.dse, 1);
    format_fixed(cells[6], row->weight, 2);
    format_fixed(cells[7], loo->max_k, 2);
    format_fixed(cells[8], row->pseudo_bma_weight, 2);
    return compared->names[model];
}

void cli_print_loo_cautions(const char *name, const rcal_loo *loo) {
    enum { MOST_ROWS_LISTED = 5 };
    if (loo->corrections)
        printf("%s: LOO ran on %zu of the %zu observations, which adds an error of %.2g to elpd_loo.\n", name,
               loo->evaluated, loo->observations, loo->subsampling_se);
    if (loo->high_k == 0)
        return;
    printf("%s: Pareto k is above %.2f for %zu of %zu observations (number%s", name, loo->k_threshold,
           loo->high_k, loo->evaluated, rcal_plural(loo->high_k));
    for (size_t i = 0, listed = 0; i < loo->evaluated && listed < MOST_ROWS_LISTED; i++)
        if (loo->pareto_k[i] > loo->k_threshold)
            printf("%s %zu", listed++ ? "," : "", loo->rows[i] + 1);
    printf("%s), so elpd_loo may be too high.\n", loo->high_k > MOST_ROWS_LISTED ? ", ..." : "");
}

void cli_print_comparison(const char *const *names, const rcal_loo *const *models,
                          const rcal_comparison *rows, size_t count) {
    static const char *const headings[] = {"rank", "elpd_loo", "se",    "p_loo",     "elpd_diff",
                                           "dse",  "weight",   "max_k", "pseudo_bma"};
    bool has_pseudo_bma = false;
    for (size_t model = 0; model < count; model++)
        has_pseudo_bma |= rows[model].pseudo_bma_weight > 0;
    const comparison compared = {names, models, rows, count};
    print_table(
        &(table){headings, RCAL_COUNT(headings) - !has_pseudo_bma, count, format_comparison, &compared});
    for (size_t model = 0; model < count; model++)
        cli_print_loo_cautions(names[model], models[model]);
}
