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
    {"all", CLI_FLAG, NULL, "list the elements of log_lik and y_rep in the table too", 0, 0},
    {0}};

typedef struct {
    cli_report_request report;
    cli_stored_loo_request request;
    rcal_draws_file file;
    rcal_diagnosis diagnosis;
    cli_stored_loo scores; /* of no observations when the draws hold no usable log-likelihood */
    rcal_notes notes;
} examination;

static bool has_vector(const rcal_draws_source *draws, const char *vector) {
    for (size_t column = 0; column < draws->columns; column++)
        if (rcal_is_element_of(draws->names[column], vector))
            return true;
    return false;
}

/* LOO is a bonus here: unless an option asks for it, its failure is a warning. */
static rcal_status score(const cli_arguments *arguments, examination *exam, rcal_error *error) {
    bool asked = false;
    for (const cli_option *option = cli_stored_loo_options; option->name; option++)
        asked |= cli_given(arguments, option->name);
    if (!asked && !has_vector(&exam->file.source, exam->request.options.log_likelihood))
        return RCAL_OK;
    const rcal_status status = cli_stored_loo_run(arguments->operands[0], &exam->file.source,
                                                  &exam->request.options, &exam->scores, error);
    if (asked || status != RCAL_BAD_INPUT)
        return status;
    rcal_notes_add(&exam->notes, RCAL_NOTE_WARNING, "%s", error->message);
    return RCAL_OK;
}

static rcal_status examine(const cli_arguments *arguments, examination *exam, rcal_error *error) {
    rcal_diagnosis_options options = rcal_diagnosis_defaults();
    rcal_status status = rcal_draws_open((const char *const *)arguments->operands,
                                         (size_t)arguments->operand_count, &exam->file, &exam->notes, error);
    options.approximation = exam->file.approximation;
    if (exam->file.tree_depth_limit > 0)
        options.tree_depth_limit = exam->file.tree_depth_limit;
    options.tail_probability = cli_number(arguments, "tail", options.tail_probability);
    options.tree_depth_limit = (int)cli_integer(arguments, "max-depth", options.tree_depth_limit);
    if (status == RCAL_OK)
        status = rcal_diagnose_source(&exam->file.source, &options, &exam->diagnosis, error);
    return status == RCAL_OK ? score(arguments, exam, error) : status;
}

static json_t *examination_json(const examination *exam) {
    json_t *object = rcal_diagnosis_json(&exam->diagnosis);
    if (exam->scores.loo.observations > 0)
        rcal_json_set(object, "loo", cli_stored_loo_json(&exam->scores, NULL));
    if (exam->file.approximation)
        rcal_json_set_text(object, "approximation", exam->file.approximation);
    rcal_json_set(object, "notes", rcal_json_notes(&exam->notes));
    return object;
}

/* Drops the summaries that come one an observation, which would bury the rest. Returns how many. */
static size_t hide_pointwise(examination *exam) {
    rcal_diagnosis *diagnosis = &exam->diagnosis;
    const size_t before = diagnosis->count;
    diagnosis->count = 0;
    for (size_t i = 0; i < before; i++) {
        const rcal_summary summary = diagnosis->parameters[i];
        if (!rcal_is_element_of(summary.name, exam->request.options.log_likelihood) &&
            !rcal_is_element_of(summary.name, exam->request.options.replicates))
            diagnosis->parameters[diagnosis->count++] = summary;
    }
    return before - diagnosis->count;
}

static void print_examination(const examination *exam, size_t hidden) {
    const rcal_loo *loo = &exam->scores.loo;
    cli_print_summaries(exam->diagnosis.parameters, exam->diagnosis.count);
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

static rcal_status write_report(const cli_arguments *arguments, examination *exam, rcal_error *error) {
    if (!cli_report_wanted(&exam->report))
        return RCAL_OK;
    const rcal_loo *loo = exam->scores.loo.observations > 0 ? &exam->scores.loo : NULL;
    rcal_draws shown;
    const rcal_status status = rcal_report_take_shown(&exam->file.source, &exam->diagnosis, &shown, error);
    if (status != RCAL_OK)
        return status;
    rcal_page *page = rcal_report_draws(arguments->operands[0], &shown, &exam->diagnosis, loo);
    rcal_draws_free(&shown);
    return cli_write_report(&exam->report, page, error);
}

static cli_exit examine_and_tell(const cli_arguments *arguments, examination *exam) {
    rcal_error error;
    const rcal_status status = examine(arguments, exam, &error);
    cli_print_warnings(&exam->notes);
    if (status != RCAL_OK)
        return cli_fail(&error);
    json_t *object = arguments->json ? examination_json(exam) : NULL;
    const size_t hidden = cli_given(arguments, "all") ? 0 : hide_pointwise(exam);
    if (write_report(arguments, exam, &error) != RCAL_OK) {
        json_decref(object);
        return cli_fail(&error);
    }
    if (!arguments->json)
        print_examination(exam, hidden);
    else if (cli_print_json(object) != CLI_DONE)
        return CLI_FAILED;
    return exam->diagnosis.converged ? CLI_DONE : CLI_BAD_VERDICT;
}

static cli_exit run(const cli_arguments *arguments) {
    examination exam = {0};
    if (!cli_read_report_request(arguments, &exam.report))
        return CLI_BAD_USAGE;
    cli_exit outcome = cli_read_stored_loo_request(arguments, &exam.request);
    if (outcome == CLI_DONE)
        outcome = examine_and_tell(arguments, &exam);
    free(exam.request.observed);
    rcal_draws_close(&exam.file);
    rcal_diagnosis_free(&exam.diagnosis);
    rcal_loo_free(&exam.scores.loo);
    rcal_notes_free(&exam.notes);
    return outcome;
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
        "The files are the chains of one fit: rangecal's own, with the header chain,draw,NAME,..., or "
        "those of CmdStan, cmdstanpy or R. The exit status is 3 when they have not converged, and for "
        "variational, "
        "Pathfinder and Laplace draws, which cannot be judged.",
    .options = {own_options, cli_stored_loo_options, cli_report_options},
    .run = run};
