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
    {"prior", CLI_TEXT, "NAME=PRIOR", "replaces a prior, such as 'kappa=normal(0,0.05)'; may be repeated", 0,
     0},
    {"tag-height", CLI_NUMBER, "H", "metres added to the truth's z (default 0)", -1e5, 1e5},
    {"independent", CLI_FLAG, NULL, "takes the residuals as independent, whatever they show", 0, 0},
    CLI_NO_SCREEN_OPTION,
    {0}};

/* Whether the first `length` characters of `text` are one of the choices. */
static bool is_choice(const char *what, const char *text, size_t length, const char *const *choices,
                      size_t count) {
    char word[RCAL_NAME_SIZE];
    snprintf(word, sizeof word, "%.*s", (int)length, text);
    return cli_choose(what, word, choices, count) >= 0;
}

static bool read_priors(const cli_arguments *arguments, rcal_priors *priors) {
    const char *names[RCAL_PARAMETER_COUNT], *text;
    for (size_t k = 0; k < RCAL_PARAMETER_COUNT; k++)
        names[k] = rcal_parameter_at(k)->name;
    for (size_t k = 0; (text = cli_nth_text(arguments, "prior", k)) != NULL; k++) {
        rcal_error error;
        if (!is_choice("parameter", text, strcspn(text, " =~"), names, RCAL_PARAMETER_COUNT))
            return false;
        if (rcal_priors_set(priors, text, &error) != RCAL_OK) {
            cli_bad_usage("%s", error.message);
            return false;
        }
    }
    return true;
}

bool cli_read_fit_options(const cli_arguments *arguments, rcal_calibrate_options *options) {
    *options = rcal_calibrate_defaults();
    rcal_sample_options *sampler = &options->sampler;
    sampler->seed = arguments->seed;
    sampler->chains = (size_t)cli_integer(arguments, "chains", (long)sampler->chains);
    sampler->warmup = (size_t)cli_integer(arguments, "warmup", (long)sampler->warmup);
    sampler->draws = (size_t)cli_integer(arguments, "draws", (long)sampler->draws);
    if (cli_given(arguments, "target-accept")) {
        sampler->target_acceptance = cli_number(arguments, "target-accept", 0);
        sampler->max_reruns = 0;
    }
    options->may_lengthen = !cli_given(arguments, "draws");
    options->tag_height = cli_number(arguments, "tag-height", 0);
    options->independent = cli_given(arguments, "independent");
    options->progress = cli_progress;
    if (sampler->chains * sampler->draws > MOST_DRAWS) {
        cli_bad_usage("--chains times --draws is past the limit of %d", MOST_DRAWS);
        return false;
    }
    return read_priors(arguments, &options->priors);
}

bool cli_parse_model(const char *name, rcal_range_model *model) {
    const char *words[64] = {"odometry"};
    size_t count = 1;
    while ((words[count] = rcal_range_word(count - 1)) != NULL)
        count++;
    if (!is_choice("model", name, strcspn(name, "+"), words, 1 + RCAL_RANGE_BASES))
        return false;
    for (const char *plus = strchr(name, '+'); plus; plus = strchr(plus + 1, '+'))
        if (!is_choice("term", plus + 1, strcspn(plus + 1, "+"), words + 1 + RCAL_RANGE_BASES,
                       count - 1 - RCAL_RANGE_BASES))
            return false;
    rcal_error error;
    if (rcal_range_model_parse(name, model, &error) == RCAL_OK)
        return true;
    cli_bad_usage("%s", error.message);
    return false;
}

rcal_status cli_load_run(const cli_arguments *arguments, const char *folder, unsigned parts,
                         rcal_screen_purpose purpose, double tag_height, rcal_run *run, rcal_notes *notes,
                         rcal_error *error) {
    const unsigned needed = purpose == RCAL_SCREEN_FOR_ODOMETRY_FIT ? RCAL_RUN_ODOMETRY : RCAL_RUN_RANGES;
    rcal_status status = rcal_run_read(folder, parts | needed | RCAL_RUN_TRUTH, needed, run, notes, error);
    if (status == RCAL_OK && !cli_given(arguments, "no-screen"))
        status = rcal_screen(run, purpose, tag_height, notes, error);
    if (status != RCAL_OK)
        rcal_run_free(run);
    return status;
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
