#include "calib/cli/stored_loo.h"

#include "calib/export/summary_json.h"
#include "data/json.h"
#include "data/table/column_file.h"
#include "data/table/number.h"

#include <string.h>

const cli_option cli_stored_loo_options[] = {
    {"r-eff", CLI_TEXT, "X",
     "effective draws per draw, or 'auto' to estimate it per observation (default 1)"},
    {"log-lik", CLI_TEXT, "NAME", "the vector of pointwise log-likelihoods (default log_lik)"},
    {"observed", CLI_INPUT, "FILE", "a table of the observations, a row each; turns on LOO-PIT"},
    {"y", CLI_TEXT, "NAME", "the column of that table (default y)"},
    {"y-rep", CLI_TEXT, "NAME", "the vector of replicated observations (default y_rep)"},
    {0}};

rcal_draws_loo_options cli_read_stored_loo_options(cli_call *call) {
    rcal_draws_loo_options options = rcal_draws_loo_defaults();
    options.log_likelihood = cli_text(call, "log-lik", options.log_likelihood);
    options.replicates = cli_text(call, "y-rep", options.replicates);
    options.seed = call->seed;

    const char *r_eff = cli_text(call, "r-eff", "1");
    if (strcmp(r_eff, "auto") == 0)
        options.r_eff = 0;
    else if (!rcal_number_parse(r_eff, 0, &options.r_eff) || options.r_eff <= 0 || options.r_eff > 100)
        cli_bad_usage("--r-eff takes 'auto' or a number above 0 and up to 100, not '%s'", r_eff);

    const char *path = cli_text(call, "observed", NULL);
    if (!path && (cli_given(call, "y") || cli_given(call, "y-rep")))
        cli_bad_usage("--y and --y-rep need --observed");
    double *observed = NULL;
    if (path)
        cli_require(call, rcal_column_read(path, cli_text(call, "y", "y"), &observed, &options.observed_count,
                                           &call->error));
    options.observed = observed;
    return options;
}

rcal_status cli_stored_loo_run(const char *source, const rcal_draws_source *draws,
                               const rcal_draws_loo_options *options, cli_stored_loo *result,
                               rcal_error *error) {
    rcal_error cause;
    rcal_status status = rcal_draws_loo(draws, options, &result->loo, &cause);
    if (status == RCAL_OK && result->loo.pit)
        status = rcal_pit_uniformity(result->loo.pit, result->loo.evaluated, &result->uniformity, &cause);
    return status == RCAL_OK ? status : RCAL_FAIL(error, status, "%s: %s", source, cause.message);
}

json_t *cli_stored_loo_json(const cli_stored_loo *result, const rcal_comparison *comparison) {
    const rcal_loo *loo = &result->loo;
    json_t *object = rcal_loo_json(loo, comparison), *pointwise = rcal_json_child(object, "pointwise");
    rcal_json_set(pointwise, "elpd", rcal_json_numbers(loo->pointwise_elpd, loo->observations));
    rcal_json_set(pointwise, "p_loo", rcal_json_numbers(loo->pointwise_p, loo->evaluated));
    rcal_json_set(pointwise, "pareto_k", rcal_json_numbers(loo->pareto_k, loo->evaluated));
    if (comparison)
        rcal_json_set_number(object, "pseudo_bma_weight", comparison->pseudo_bma_weight);
    if (loo->pit) {
        rcal_json_set(pointwise, "pit", rcal_json_numbers(loo->pit, loo->evaluated));
        json_t *pit = rcal_json_child(object, "pit");
        rcal_json_set_number(pit, "coverage_50", rcal_pit_coverage(loo->pit, loo->evaluated, 0.5));
        rcal_json_set_number(pit, "coverage_90", rcal_pit_coverage(loo->pit, loo->evaluated, 0.9));
        rcal_json_set_number(pit, "p_value", result->uniformity.p_value);
    }
    return object;
}

void cli_print_loo_pit(const char *name, const cli_stored_loo *result) {
    const rcal_loo *loo = &result->loo;
    if (!loo->pit)
        return;
    const double p_value = result->uniformity.p_value;
    printf("%s: the central 50%% and 90%% intervals cover %.1f%% and %.1f%%; LOO-PIT is %s (p = %.2g).\n",
           name, 100 * rcal_pit_coverage(loo->pit, loo->evaluated, 0.5),
           100 * rcal_pit_coverage(loo->pit, loo->evaluated, 0.9),
           p_value < 1 - RCAL_ECDF_BAND ? "not uniform" : "consistent with uniform", p_value);
}
