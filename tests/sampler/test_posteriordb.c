/* Published reference posteriors, sampled from the origin with no hint of their scale. */
#include "data/table/table.h"
#include "tests/sampler/posteriors.h"
#include "tests/sampler/targets.h"

static void constrain_draws(const posterior *model, const rcal_draws *draws) {
    for (size_t row = 0; row < draws->chains * draws->length; row++) {
        double position[MOST_UNKNOWNS];
        for (size_t i = 0; i < model->dimension; i++)
            position[i] = rcal_draws_column(draws, i)[row];
        model->constrain(model->dimension, position);
        for (size_t i = 0; i < model->dimension; i++)
            rcal_draws_column(draws, i)[row] = position[i];
    }
}

static double cell(rcal_table *table, const char *name) {
    size_t column = 0;
    while (column < rcal_table_columns(table) && strcmp(rcal_table_name(table, column), name) != 0)
        column++;
    double value = NAN;
    rcal_error error;
    assert_ok(rcal_table_number(table, column, &value, &error), error);
    return value;
}

/* Distances from the reference are counted in combined Monte Carlo errors. */
static void assert_matches_reference(const posterior *model) {
    const char *folder = test_data(test_format("reference/posteriordb/%s", model->name));
    static observations data;
    model->load(test_parse_json(test_read(test_format("%s/data.json", folder))), &data);
    rcal_sample_options options = rcal_sample_defaults();
    options.max_reruns = 2;
    const rcal_sample_result *result =
        sample(&(rcal_density){model->dimension, model->evaluate, &data}, &options);
    constrain_draws(model, &result->draws);

    rcal_table *table = NULL;
    rcal_error error;
    rcal_status status = rcal_table_open(test_format("%s/reference.csv", folder), NULL, &table, &error);
    double worst_mean = 0, worst_sd = 0, least_ess = INFINITY;
    size_t column = 0;
    while (status == RCAL_OK && rcal_table_next(table, &status, &error)) {
        const rcal_summary ours = summarise(&result->draws, column++);
        const double mean =
            (ours.mean - cell(table, "mean")) / hypot(ours.mcse_mean, cell(table, "mcse_mean"));
        const double sd = (ours.sd - cell(table, "sd")) / hypot(ours.mcse_sd, cell(table, "mcse_sd"));
        cr_assert(fabs(mean) < 5 && fabs(sd) < 5 && ours.r_hat < 1.01, "%s: mean %g and sd %g off, r_hat %g",
                  rcal_table_text(table, 0), mean, sd, ours.r_hat);
        worst_mean = fmax(worst_mean, fabs(mean));
        worst_sd = fmax(worst_sd, fabs(sd));
        least_ess = fmin(least_ess, ours.ess_bulk);
    }
    rcal_table_free(table);
    assert_ok(status, error);
    cr_log_info("%s: mean %.1f, sd %.1f, smallest bulk ESS %.0f, %zu gradients, %d reruns", model->name,
                worst_mean, worst_sd, least_ess, result->gradients, result->reruns);
    cr_assert_eq(column, model->dimension);
    cr_assert_eq(result->divergences, 0);
    assert_between(least_ess, 1000, INFINITY);
}

Test(posteriordb, autoregression) {
    assert_matches_reference(&AR_K);
}

Test(posteriordb, eight_schools) {
    assert_matches_reference(&EIGHT_SCHOOLS);
}

Test(posteriordb, garch) {
    assert_matches_reference(&GARCH);
}

Test(posteriordb, uncentred_line) {
    assert_matches_reference(&KID_IQ);
}

Test(posteriordb, gaussian_mixture) {
    assert_matches_reference(&GAUSSIAN_MIXTURE);
}

Test(posteriordb, narrow_regression) {
    assert_matches_reference(&LINEAR_REGRESSION);
}
