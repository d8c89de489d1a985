#include "calib/cli/fit_options.h"

#include <stdio.h>
#include <string.h>

enum { MOST_DRAWS = 1000000 };

const cli_option cli_fit_options[] = {
    {"chains", CLI_INTEGER, "N", "chains to run (default 4)", 1, RCAL_MAX_CHAINS},
    {"warmup", CLI_INTEGER, "N", "warm-up draws in each chain (default 400)", 0, MOST_DRAWS},
    {"draws", CLI_INTEGER, "N",
     "draws kept in each chain (default 1000, and 3000 if those narrowly fail to converge)", 4, MOST_DRAWS},
    {"target-accept", CLI_NUMBER, "P",
     "the step size's target acceptance (default: by model, raised on divergence)", 0.3, 0.9999},
    {"prior", CLI_TEXT, "NAME=PRIOR", "replaces a prior, such as 'kappa=normal(0,0.05)'; may be repeated"},
    {"tag-height", CLI_NUMBER, "H", "metres added to the truth's z (default 0)", -1e5, 1e5},
    {"independent", CLI_FLAG, NULL, "takes the residuals as independent, whatever they show"},
    CLI_NO_SCREEN_OPTION,
    {0}};

/* The first `length` characters of `text` must be one of the choices. */
static void check_choice(const char *what, const char *text, size_t length, const char *const *choices,
                         size_t count) {
    cli_choose(what, rcal_format("%.*s", (int)length, text).text, choices, count);
}

static void read_priors(cli_call *call, rcal_priors *priors) {
    const char *names[RCAL_PARAMETER_COUNT], *text;
    for (size_t k = 0; k < RCAL_PARAMETER_COUNT; k++)
        names[k] = rcal_parameter_at(k)->name;
    for (size_t k = 0; (text = cli_nth_text(call, "prior", k)) != NULL; k++) {
        check_choice("parameter", text, strcspn(text, " =~"), names, RCAL_PARAMETER_COUNT);
        if (rcal_priors_set(priors, text, &call->error) != RCAL_OK)
            cli_bad_usage("%s", call->error.message);
    }
}

void cli_read_fit_options(cli_call *call, rcal_calibrate_options *options) {
    *options = rcal_calibrate_defaults();
    rcal_sample_options *sampler = &options->sampler;
    sampler->seed = call->seed;
    sampler->chains = cli_count(call, "chains", sampler->chains);
    sampler->warmup = cli_count(call, "warmup", sampler->warmup);
    sampler->draws = cli_count(call, "draws", sampler->draws);
    if (cli_given(call, "target-accept")) {
        sampler->target_acceptance = cli_number(call, "target-accept", 0);
        sampler->max_reruns = 0;
    }
    options->may_lengthen = !cli_given(call, "draws");
    options->tag_height = cli_number(call, "tag-height", 0);
    options->independent = cli_given(call, "independent");
    options->progress = cli_progress;
    if (sampler->chains * sampler->draws > MOST_DRAWS)
        cli_bad_usage("--chains times --draws is past the limit of %d", MOST_DRAWS);
    read_priors(call, &options->priors);
}

rcal_range_model cli_parse_model(const char *name) {
    const char *words[64] = {"odometry"};
    size_t count = 1;
    while ((words[count] = rcal_range_word(count - 1)) != NULL)
        count++;
    check_choice("model", name, strcspn(name, "+"), words, 1 + RCAL_RANGE_BASES);
    for (const char *plus = strchr(name, '+'); plus; plus = strchr(plus + 1, '+'))
        check_choice("term", plus + 1, strcspn(plus + 1, "+"), words + 1 + RCAL_RANGE_BASES,
                     count - 1 - RCAL_RANGE_BASES);
    rcal_range_model model;
    rcal_error error;
    if (rcal_range_model_parse(name, &model, &error) != RCAL_OK)
        cli_bad_usage("%s", error.message);
    return model;
}

rcal_run cli_load_run(cli_call *call, const char *folder, unsigned parts, rcal_screen_purpose purpose,
                      double tag_height) {
    const unsigned needed = purpose == RCAL_SCREEN_FOR_ODOMETRY_FIT ? RCAL_RUN_ODOMETRY : RCAL_RUN_RANGES;
    rcal_run run;
    cli_require(call, rcal_run_read(folder, parts | needed | RCAL_RUN_TRUTH, needed, &run, &call->notes,
                                    &call->error));
    if (!cli_given(call, "no-screen"))
        cli_require(call, rcal_screen(&run, purpose, tag_height, &call->notes, &call->error));
    return run;
}

void cli_print_notes(const char *heading, const rcal_notes *notes, rcal_note_kind kind) {
    for (const rcal_note *note = notes->items; note < notes->items + notes->count; note++) {
        if (note->kind != kind)
            continue;
        if (heading)
            printf("\n%s\n", heading);
        heading = NULL;
        printf("  - %s\n", note->text);
    }
}

void cli_print_findings(const rcal_notes *notes) {
    cli_print_notes("Found:", notes, RCAL_NOTE_FINDING);
    cli_print_notes("Not shown by this run:", notes, RCAL_NOTE_UNSEEN);
}
