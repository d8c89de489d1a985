#include "calib/cli/stored_loo.h"
#include "calib/cli/tables.h"
#include "data/draws/draws_file.h"
#include "data/json.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_MODELS = 64, MOST_FILES = 256, LONGEST_NAME = 256 };

typedef struct {
    size_t count;
    char name_storage[MOST_MODELS][LONGEST_NAME];
    const char *names[MOST_MODELS];
    cli_stored_loo results[MOST_MODELS];
    const rcal_loo *loos[MOST_MODELS];
    rcal_comparison rows[MOST_MODELS];
} model_set;

static bool is_file(const char *operand) {
    return access(operand, F_OK) == 0;
}

/* An operand is a file, whatever its name holds, or else [NAME=]FILE[,FILE...]. */
static const char *files_of(const char *operand) {
    const char *equals = strchr(operand, '=');
    return equals && !is_file(operand) ? equals + 1 : operand;
}

static void name_model(const char *operand, char *name) {
    const char *files = files_of(operand);
    if (files > operand + 1) {
        snprintf(name, LONGEST_NAME, "%.*s", (int)(files - 1 - operand), operand);
        return;
    }
    const size_t length = is_file(files) ? strlen(files) : strcspn(files, ",");
    const char *slash = memrchr(files, '/', length), *start = slash ? slash + 1 : files;
    const char *dot = memrchr(start, '.', (size_t)(files + length - start));
    snprintf(name, LONGEST_NAME, "%.*s", (int)((dot && dot > start ? dot : files + length) - start), start);
}

static size_t count_named(const model_set *models, const char *name) {
    size_t count = 0;
    for (size_t i = 0; i < models->count; i++)
        count += strcmp(models->name_storage[i], name) == 0;
    return count;
}

/* Files that share a stem, such as a/fit.csv and b/fit.csv, go by their paths. */
static void name_models(char *const *operands, model_set *models) {
    for (size_t i = 0; i < models->count; i++)
        name_model(operands[i], models->name_storage[i]);
    for (size_t i = 0; i < models->count; i++) {
        const char *stem = models->name_storage[i];
        models->names[i] = count_named(models, stem) == 1 ? stem : operands[i];
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(models->names[earlier], models->names[i]) == 0)
                cli_bad_usage("'%s' is given twice", models->names[i]);
    }
}

static rcal_draws_file open_model(cli_call *call, const char *files) {
    char *list = cli_allocated(strdup(files));
    const char *paths[MOST_FILES] = {files};
    size_t count = is_file(files);
    char *rest = count ? NULL : list;
    while (rest && count < MOST_FILES)
        paths[count++] = strsep(&rest, ",");
    if (rest)
        cli_fail(call, "a model has over %d files", MOST_FILES);
    rcal_draws_file draws;
    cli_require(call, rcal_draws_open(paths, count, &draws, &call->notes, &call->error));
    free(list);
    return draws;
}

static void score_models(cli_call *call, const rcal_draws_loo_options *options, model_set *models) {
    for (size_t i = 0; i < models->count; i++) {
        const char *files = files_of(call->operands[i]);
        rcal_draws_file draws = open_model(call, files);
        if (draws.approximation)
            rcal_notes_add(&call->notes, RCAL_NOTE_WARNING,
                           "%s: these are %s draws, so LOO scores that approximation, not the posterior",
                           files, draws.approximation);
        cli_require(call,
                    cli_stored_loo_run(files, &draws.source, options, &models->results[i], &call->error));
        rcal_draws_close(&draws);
        models->loos[i] = &models->results[i].loo;
        if (models->loos[i]->observations != models->loos[0]->observations)
            cli_fail(call, "%s: has %zu observations, but %s has %zu; models must share their data", files,
                     models->loos[i]->observations, call->operands[0], models->loos[0]->observations);
    }
    cli_require(call, rcal_compare(models->loos, models->count, NULL, models->rows, &call->error));
    cli_require(call, rcal_compare_pseudo_bma(models->loos, models->count, options->seed, models->rows,
                                              &call->error));
}

static json_t *model_set_json(const model_set *models, const rcal_notes *notes) {
    json_t *object = json_object(), *by_name = rcal_json_child(object, "models");
    for (size_t i = 0; i < models->count; i++) {
        json_t *model = json_object();
        rcal_json_set(model, "loo", cli_stored_loo_json(&models->results[i], &models->rows[i]));
        rcal_json_set(by_name, models->names[i], model);
        if (models->rows[i].rank == 0)
            rcal_json_set_text(object, "best", models->names[i]);
    }
    rcal_json_set(object, "notes", rcal_json_notes(notes));
    return object;
}

static cli_exit run(cli_call *call) {
    model_set models = {.count = (size_t)call->operand_count};
    name_models(call->operands, &models);
    const rcal_draws_loo_options options = cli_read_stored_loo_options(call);
    score_models(call, &options, &models);
    cli_warn(call);
    if (call->json)
        cli_print_json(model_set_json(&models, &call->notes));
    else
        cli_print_comparison(models.names, models.loos, models.rows, models.count);
    for (size_t i = 0; i < models.count; i++) {
        if (!call->json)
            cli_print_loo_pit(models.names[i], &models.results[i]);
        rcal_loo_free(&models.results[i].loo);
    }
    free((void *)options.observed);
    return CLI_DONE;
}

const cli_command cli_command_compare = {
    .name = "compare",
    .operands = "A.csv B.csv...",
    .min_operands = 1,
    .max_operands = MOST_MODELS,
    .summary = "compare anyone's models by leave-one-out cross-validation",
    .description =
        "Runs PSIS-LOO on the columns log_lik.1, log_lik.2, ... of each draws file, and ranks the models by "
        "elpd_loo, with each one's difference from the best, its standard error, the stacking weight, the "
        "largest Pareto k and the pseudo-BMA+ weight.\n\n"
        "A model goes by its file's stem. CmdStan writes a file a chain: give those as one operand, "
        "NAME=chain1.csv,chain2.csv.",
    .options = {cli_stored_loo_options},
    .run = run};
