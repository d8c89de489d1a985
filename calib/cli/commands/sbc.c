#include "calib/sbc/sbc.h"
#include "calib/cli/report_options.h"
#include "calib/cli/shard.h"
#include "calib/report/report.h"
#include "data/json.h"

#include <stdlib.h>
#include <string.h>

static const cli_option options[] = {
    {"models", CLI_TEXT, "A,B", "the models to check (default offset,scale,nlos,odometry)"},
    {"replicates", CLI_INTEGER, "N", "simulated data sets for each model (default 1000)", 1,
     RCAL_SBC_MAX_REPLICATES},
    {"observations", CLI_INTEGER, "N", "ranges or odometry windows in each (default 100)",
     RCAL_SBC_MIN_OBSERVATIONS, RCAL_SBC_MAX_OBSERVATIONS},
    {"output", CLI_OUTPUT, "RANKS.csv", "write every rank"},
    {0}};

static void simulate(cli_call *call, cli_shard shard, rcal_sbc *study) {
    rcal_sbc_plan plan = rcal_sbc_defaults();
    if (cli_given(call, "models") &&
        snprintf(plan.models, sizeof plan.models, "%s", cli_text(call, "models", "")) >= RCAL_SBC_LIST_SIZE)
        cli_bad_usage("--models is longer than %d characters", RCAL_SBC_LIST_SIZE - 1);
    plan.replicates = cli_count(call, "replicates", plan.replicates);
    plan.observations = cli_count(call, "observations", plan.observations);
    plan.seed = call->seed;
    const rcal_status status = rcal_sbc_create(&plan, study, &call->error);
    if (status != RCAL_OK && status != RCAL_NO_MEMORY)
        cli_bad_usage("%s", call->error.message);
    cli_require(call, status);
    const rcal_sbc_options run = {.shard = shard.index, .shards = shard.count, .progress = cli_progress};
    cli_require(call, rcal_sbc_run(study, &run, &call->error));
}

static void merge(cli_call *call, rcal_sbc *study) {
    for (const cli_option *option = options; strcmp(option->name, "output") != 0; option++)
        if (cli_given(call, option->name))
            cli_bad_usage("--merge takes the value of --%s from the files", option->name);
    for (size_t i = 0; cli_nth_text(call, "merge", i); i++)
        cli_require(call, rcal_sbc_merge(study, cli_nth_text(call, "merge", i), &call->error));
    if (!study->replicates)
        cli_fail(call, "%s: there are no ranks to merge", cli_nth_text(call, "merge", 0));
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

static void describe_shard(const cli_call *call, const rcal_sbc *study) {
    size_t fits = 0;
    for (size_t job = 0; job < study->model_count * study->plan.replicates; job++)
        fits += study->replicates[job].done;
    if (call->json)
        cli_print_json(json_pack("{s:I}", "fits", (json_int_t)fits));
    else
        printf("Wrote the ranks of %zu fits to %s. Join the shards with `rangecal sbc --merge`.\n", fits,
               cli_text(call, "output", NULL));
}

static cli_exit run(cli_call *call) {
    const cli_shard shard = cli_read_shard(call);
    const cli_report_request report = cli_read_report_request(call);
    const bool partial = cli_given(call, "shard");
    if (partial && cli_report_wanted(&report))
        cli_bad_usage("a report needs every shard: ask for it with --merge");
    RCAL_AUTO(rcal_sbc) study = {0};
    rcal_sbc_verdict *verdict = NULL;
    if (cli_given(call, "merge"))
        merge(call, &study);
    else
        simulate(call, shard, &study);
    if (!partial)
        cli_require(call, rcal_sbc_judge(&study, &verdict, &call->error));
    if (cli_given(call, "output"))
        cli_require(call, rcal_sbc_write(&study, cli_text(call, "output", NULL), &call->error));
    if (cli_report_wanted(&report))
        cli_write_report(call, &report, rcal_report_sbc(&study, verdict));
    if (partial)
        describe_shard(call, &study);
    else if (call->json)
        cli_print_json(verdict_json(&study, verdict));
    else
        print_verdict(&study, verdict);
    const bool good = partial || verdict->uniform;
    free(verdict);
    return good ? CLI_DONE : CLI_BAD_VERDICT;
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
