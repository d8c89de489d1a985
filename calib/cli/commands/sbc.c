#include "calib/report/sbc.h"
#include "calib/cli/report_options.h"
#include "calib/cli/shard.h"
#include "calib/sbc/ranks_file.h"
#include "data/json.h"

#include <stdlib.h>
#include <string.h>

static const cli_option options[] = {
    {"models", CLI_TEXT, "A,B", "the models to check (default offset,scale,nlos,odometry)", 0, 0},
    {"replicates", CLI_INTEGER, "N", "simulated data sets for each model (default 1000)", 1,
     RCAL_SBC_MAX_REPLICATES},
    {"observations", CLI_INTEGER, "N", "ranges or odometry windows in each (default 100)",
     RCAL_SBC_MIN_OBSERVATIONS, RCAL_SBC_MAX_OBSERVATIONS},
    {"output", CLI_OUTPUT, "RANKS.csv", "write every rank", 0, 0},
    {0}};

static void show_progress(double share) {
    cli_progress("fitting simulated data", share);
}

static cli_exit simulate(const cli_arguments *arguments, cli_shard shard, rcal_sbc *study) {
    rcal_sbc_plan plan = rcal_sbc_defaults();
    if (cli_given(arguments, "models") && snprintf(plan.models, sizeof plan.models, "%s",
                                                   cli_text(arguments, "models", "")) >= RCAL_SBC_LIST_SIZE)
        return cli_bad_usage("--models is longer than %d characters", RCAL_SBC_LIST_SIZE - 1);
    plan.replicates = (size_t)cli_integer(arguments, "replicates", (long)plan.replicates);
    plan.observations = (size_t)cli_integer(arguments, "observations", (long)plan.observations);
    plan.seed = arguments->seed;
    rcal_error error;
    const rcal_status status = rcal_sbc_create(&plan, study, &error);
    if (status != RCAL_OK)
        return status == RCAL_NO_MEMORY ? cli_fail(&error) : cli_bad_usage("%s", error.message);
    const rcal_sbc_options run = {.shard = shard.index, .shards = shard.count, .progress = show_progress};
    return rcal_sbc_run(study, &run, &error) == RCAL_OK ? CLI_DONE : cli_fail(&error);
}

static cli_exit merge(const cli_arguments *arguments, rcal_sbc *study) {
    for (const cli_option *option = options; strcmp(option->name, "output") != 0; option++)
        if (cli_given(arguments, option->name))
            return cli_bad_usage("--merge takes the value of --%s from the files", option->name);
    rcal_error error;
    for (size_t i = 0; cli_nth_text(arguments, "merge", i); i++)
        if (rcal_sbc_merge(study, cli_nth_text(arguments, "merge", i), &error) != RCAL_OK)
            return cli_fail(&error);
    if (study->replicates)
        return CLI_DONE;
    rcal_error_set(&error, "%s: there are no ranks to merge", cli_nth_text(arguments, "merge", 0));
    return cli_fail(&error);
}

static json_t *verdict_json(const rcal_sbc *study, const rcal_sbc_verdict *verdict) {
    json_t *root = json_object();
    rcal_json_set(root, "uniform", json_boolean(verdict->uniform));
    rcal_json_set_number(root, "threshold", verdict->threshold);
    rcal_json_set_count(root, "replicates", study->plan.replicates);
    rcal_json_set_count(root, "observations", study->plan.observations);
    for (size_t m = 0; m < study->model_count; m++) {
        json_t *model = rcal_json_child(rcal_json_child(root, "models"), study->models[m].name);
        rcal_json_set_count(model, "divergent_fits", verdict->divergent_fits[m]);
        for (size_t i = 0; i < study->models[m].quantity_count; i++)
            rcal_json_set_number(rcal_json_child(model, "p_values"), study->models[m].quantities[i],
                                 verdict->quantities[m][i].p_value);
    }
    return root;
}

static void print_verdict(const rcal_sbc *study, const rcal_sbc_verdict *verdict) {
    for (size_t m = 0; m < study->model_count; m++) {
        const rcal_sbc_model *model = &study->models[m];
        printf("%s: %zu fits to %zu observations, %zu with divergences\n  %-20s %8s\n", model->name,
               study->plan.replicates, study->plan.observations, verdict->divergent_fits[m], "quantity",
               "p_value");
        for (size_t i = 0; i < model->quantity_count; i++) {
            const double p = verdict->quantities[m][i].p_value;
            printf("  %-20s %8.2g%s\n", model->quantities[i], p,
                   p < verdict->threshold ? "  not uniform" : "");
        }
        putchar('\n');
    }
    printf("The ranks are %s p-value is below %.2g.\n", verdict->uniform ? "uniform: no" : "not uniform: a",
           verdict->threshold);
}

static cli_exit conclude(const cli_arguments *arguments, const rcal_sbc *study,
                         const cli_report_request *report) {
    rcal_error error;
    rcal_sbc_verdict *verdict = NULL;
    rcal_status status = rcal_sbc_judge(study, &verdict, &error);
    if (status == RCAL_OK && cli_given(arguments, "output"))
        status = rcal_sbc_write(study, cli_text(arguments, "output", NULL), &error);
    if (status == RCAL_OK && cli_report_wanted(report))
        status = cli_write_report(report, rcal_report_sbc(study, verdict), &error);
    cli_exit result = CLI_DONE;
    if (status != RCAL_OK)
        result = cli_fail(&error);
    else if (arguments->json)
        result = cli_print_json(verdict_json(study, verdict));
    else
        print_verdict(study, verdict);
    if (result == CLI_DONE && !verdict->uniform)
        result = CLI_BAD_VERDICT;
    free(verdict);
    return result;
}

static cli_exit save_shard(const cli_arguments *arguments, const rcal_sbc *study) {
    const char *path = cli_text(arguments, "output", NULL);
    rcal_error error;
    if (rcal_sbc_write(study, path, &error) != RCAL_OK)
        return cli_fail(&error);
    size_t fits = 0;
    for (size_t job = 0; job < study->model_count * study->plan.replicates; job++)
        fits += study->replicates[job].done;
    if (arguments->json)
        return cli_print_json(json_pack("{s:I}", "fits", (json_int_t)fits));
    printf("Wrote the ranks of %zu fits to %s. Join the shards with `rangecal sbc --merge`.\n", fits, path);
    return CLI_DONE;
}

static cli_exit run(const cli_arguments *arguments) {
    cli_shard shard;
    cli_report_request report;
    if (!cli_read_shard(arguments, &shard) || !cli_read_report_request(arguments, &report))
        return CLI_BAD_USAGE;
    const bool partial = cli_given(arguments, "shard");
    if (partial && cli_report_wanted(&report))
        return cli_bad_usage("a report needs every shard: ask for it with --merge");
    rcal_sbc study = {0};
    cli_exit result =
        cli_given(arguments, "merge") ? merge(arguments, &study) : simulate(arguments, shard, &study);
    if (result == CLI_DONE)
        result = partial ? save_shard(arguments, &study) : conclude(arguments, &study, &report);
    rcal_sbc_free(&study);
    return result;
}

const cli_command cli_command_sbc = {
    .name = "sbc",
    .operands = "",
    .summary = "check the models and the sampler by simulation-based calibration",
    .description =
        "Draws parameters from each model's priors, simulates data from them, fits the data, and ranks "
        "each true value among 99 thinned draws. A correct fit gives uniform ranks. A range model takes any "
        "of its terms, and also +correlated, +differences, +tags, +flight and +no-truth for those kinds of "
        "run.\n\n"
        "The exit status is 3 when any quantity's ranks are not uniform. The threshold is shared "
        "among the quantities, so that a correct program fails for one seed in a hundred at most.",
    .options = {options, cli_shard_options, cli_report_options},
    .run = run};
