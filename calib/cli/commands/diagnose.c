#include "calib/cli/report_options.h"
#include "calib/cli/stored_loo.h"
#include "calib/cli/tables.h"
#include "calib/export/summary_json.h"
#include "calib/report/report.h"
#include "data/draws/draws_file.h"
#include "data/json.h"
#include "diag/streamed.h"

#include <stdlib.h>

static const cli_option own_options[] = {
    {"tail", CLI_NUMBER, "P", "tail ESS looks at the quantiles P and 1 - P (default 0.05; ArviZ uses 0.11)",
     0.001, 0.5},
    {"max-depth", CLI_INTEGER, "N", "the sampler's limit on tree depth (default: the file's, else 10)", 1,
     64},
    {"all", CLI_FLAG, NULL, "list the elements of log_lik and y_rep in the table too"},
    {0}};

typedef struct {
    rcal_draws_loo_options options;
    rcal_draws_file file;
    rcal_diagnosis diagnosis;
    cli_stored_loo scores; /* of no observations when the draws hold no usable log-likelihood */
} examination;

static bool has_vector(const rcal_draws_source *draws, const char *vector) {
    for (size_t column = 0; column < draws->columns; column++)
        if (rcal_is_element_of(draws->names[column], vector))
            return true;
    return false;
}

/* LOO is a bonus here: unless an option asks for it, its failure is a warning. */
static void score(cli_call *call, examination *exam) {
    bool asked = false;
    for (const cli_option *option = cli_stored_loo_options; option->name; option++)
        asked |= cli_given(call, option->name);
    if (!asked && !has_vector(&exam->file.source, exam->options.log_likelihood))
        return;
    const rcal_status status = cli_stored_loo_run(call->operands[0], &exam->file.source, &exam->options,
                                                  &exam->scores, &call->error);
    if (asked || status != RCAL_BAD_INPUT)
        cli_require(call, status);
    else
        rcal_notes_add(&call->notes, RCAL_NOTE_WARNING, "%s", call->error.message);
}

static void examine(cli_call *call, examination *exam) {
    rcal_diagnosis_options options = rcal_diagnosis_defaults();
    cli_require(call, rcal_draws_open((const char *const *)call->operands, (size_t)call->operand_count,
                                      &exam->file, &call->notes, &call->error));
    options.approximation = exam->file.approximation;
    if (exam->file.tree_depth_limit > 0)
        options.tree_depth_limit = exam->file.tree_depth_limit;
    options.tail_probability = cli_number(call, "tail", options.tail_probability);
    options.tree_depth_limit = (int)cli_count(call, "max-depth", (size_t)options.tree_depth_limit);
    cli_require(call, rcal_diagnose_source(&exam->file.source, &options, &exam->diagnosis, &call->error));
    score(call, exam);
}

static json_t *examination_json(const examination *exam, const rcal_notes *notes) {
    json_t *object = rcal_diagnosis_json(&exam->diagnosis);
    if (exam->scores.loo.observations > 0)
        rcal_json_set(object, "loo", cli_stored_loo_json(&exam->scores, NULL));
    if (exam->file.approximation)
        rcal_json_set_text(object, "approximation", exam->file.approximation);
    rcal_json_set(object, "notes", rcal_json_notes(notes));
    return object;
}

/* Drops the summaries that come one an observation, which would bury the rest. Returns how many. */
static size_t hide_pointwise(examination *exam) {
    rcal_diagnosis *diagnosis = &exam->diagnosis;
    const size_t before = diagnosis->count;
    diagnosis->count = 0;
    for (size_t i = 0; i < before; i++) {
        const rcal_summary summary = diagnosis->parameters[i];
        if (!rcal_is_element_of(summary.name, exam->options.log_likelihood) &&
            !rcal_is_element_of(summary.name, exam->options.replicates))
            diagnosis->parameters[diagnosis->count++] = summary;
    }
    return before - diagnosis->count;
}

static void print_examination(const examination *exam, size_t hidden) {
    const rcal_loo *loo = &exam->scores.loo;
    cli_print_summaries(exam->diagnosis.parameters, exam->diagnosis.count, true);
    if (hidden > 0)
        printf("(and %zu pointwise columns, which --all lists)\n", hidden);
    putchar('\n');
    cli_print_verdict(&exam->diagnosis);
    if (loo->observations == 0)
        return;
    printf("\nLOO: elpd_loo %.1f (se %.1f), p_loo %.1f, largest Pareto k %.2f (threshold %.2f).\n", loo->elpd,
           loo->se, loo->p_loo, loo->max_k, loo->k_threshold);
    cli_print_loo_cautions("LOO", loo);
    cli_print_loo_pit("LOO", &exam->scores);
}

static rcal_page *report_on(cli_call *call, examination *exam) {
    const rcal_loo *loo = exam->scores.loo.observations > 0 ? &exam->scores.loo : NULL;
    RCAL_AUTO(rcal_draws) shown = {0};
    cli_require(call, rcal_report_take_shown(&exam->file.source, &exam->diagnosis, &shown, &call->error));
    return rcal_report_draws(call->operands[0], &shown, &exam->diagnosis, loo);
}

static cli_exit run(cli_call *call) {
    const cli_report_request report = cli_read_report_request(call);
    examination exam = {.options = cli_read_stored_loo_options(call)};
    examine(call, &exam);
    cli_warn(call);
    json_t *object = call->json ? examination_json(&exam, &call->notes) : NULL;
    const size_t hidden = cli_given(call, "all") ? 0 : hide_pointwise(&exam);
    if (cli_report_wanted(&report))
        cli_write_report(call, &report, report_on(call, &exam));
    if (call->json)
        cli_print_json(object);
    else
        print_examination(&exam, hidden);
    const bool converged = exam.diagnosis.converged;
    free((void *)exam.options.observed);
    rcal_draws_close(&exam.file);
    rcal_diagnosis_free(&exam.diagnosis);
    rcal_loo_free(&exam.scores.loo);
    return converged ? CLI_DONE : CLI_BAD_VERDICT;
}

const cli_command cli_command_diagnose = {
    .name = "diagnose",
    .operands = "DRAWS.csv...",
    .min_operands = 1,
    .max_operands = 4096,
    .summary = "summarise anyone's posterior draws, and say whether they converged",
    .description =
        "Prints each parameter's mean, sd, 89% interval, bulk and tail ESS, r_hat and Monte Carlo errors; "
        "the divergences, tree depth and E-BFMI; and a verdict. Draws with the columns log_lik.1, log_lik.2, "
        "... also get PSIS-LOO.\n\n"
        "The files are the chains of one fit: rangecal's own, with the header chain,draw,NAME,..., or those "
        "of CmdStan, cmdstanpy or R. The exit status is 3 when they have not converged, and for variational, "
        "Pathfinder and Laplace draws, which cannot be judged.",
    .options = {own_options, cli_stored_loo_options, cli_report_options},
    .run = run};
