#include "calib/cli/check_output.h"
#include "calib/cli/fit_options.h"
#include "calib/cli/report_options.h"
#include "calib/cli/tables.h"
#include "calib/export/record.h"
#include "calib/report/report.h"
#include "calib/verdict/refit.h"
#include "data/json.h"
#include "data/output.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const cli_arguments *arguments;
    const char *folder;
    rcal_calibrate_options options;
    cli_report_request request;
    char report_path[PATH_MAX];
    rcal_run runs[RCAL_MAX_RUNS], holdout_run;
    rcal_notes notes;
    rcal_calibrate_result *result;
    rcal_check holdout_check;
    const rcal_check *holdout; /* null without --holdout */
    rcal_verdict verdict;
    rcal_error error;
} job;

static bool read_models(const char *list, rcal_calibrate_options *options) {
    for (const char *at = list; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        char name[RCAL_RANGE_NAME_SIZE];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(at, ","), at);
        if (strcmp(name, "odometry") == 0) /* it is fitted whenever the run has it */
            continue;
        if (options->model_count == RCAL_MAX_FITS) {
            cli_bad_usage("--models takes at most %d models", RCAL_MAX_FITS);
            return false;
        }
        if (!cli_parse_model(name, &options->models[options->model_count++]))
            return false;
    }
    return true;
}

static rcal_status calibrate(job *j) {
    const size_t count = (size_t)j->arguments->operand_count;
    const char *holdout = cli_text(j->arguments, "holdout", NULL);
    const double height = j->options.tag_height;
    rcal_status status = RCAL_OK;
    for (size_t k = 0; status == RCAL_OK && k < count; k++)
        status = cli_load_run(j->arguments, j->arguments->operands[k], RCAL_RUN_ALL,
                              RCAL_SCREEN_FOR_CALIBRATION, height, &j->runs[k], &j->notes, &j->error);
    if (status == RCAL_OK && holdout)
        status = cli_load_run(j->arguments, holdout, RCAL_RUN_ALL, RCAL_SCREEN_FOR_CHECK, height,
                              &j->holdout_run, &j->notes, &j->error);
    if (status == RCAL_OK)
        status = rcal_calibrate(j->runs, count, &j->options, &j->notes, &j->result, &j->error);
    cli_print_warnings(status == RCAL_OK ? &j->result->notes : &j->notes);
    if (status == RCAL_OK && holdout) {
        status = rcal_check_run(&j->result->file, &j->holdout_run, NAN, &j->holdout_check, &j->error);
        if (status != RCAL_OK)
            return status;
        j->holdout = &j->holdout_check;
        cli_print_warnings(&j->holdout->notes);
        rcal_json_set(j->result->file.record, "holdout", cli_check_json(j->holdout));
    }
    if (status == RCAL_OK)
        status = rcal_verdict_reach(j->result, holdout ? &j->holdout_run : NULL, &j->verdict, &j->error);
    if (status == RCAL_OK)
        rcal_json_set(j->result->file.record, "verdict", rcal_verdict_json(&j->verdict));
    /* The lock lasts until the process ends, so that the report too is this calibration's. */
    int lock = -1;
    if (status == RCAL_OK)
        status = rcal_output_lock(j->folder, &lock, &j->error);
    return status == RCAL_OK ? rcal_calibrate_write(j->folder, j->result, &j->error) : status;
}

/* The calibration stands without its report, so a failure here is only a warning. */
static void write_report(job *j) {
    snprintf(j->report_path, sizeof j->report_path, "%s/report.html", j->folder);
    j->request.html = cli_given(j->arguments, "no-report") ? NULL : j->report_path;
    if (!cli_report_wanted(&j->request) ||
        cli_write_report(&j->request, rcal_report_calibration(j->result, &j->verdict, j->holdout),
                         &j->error) == RCAL_OK)
        return;
    rcal_notes warning = {0};
    rcal_notes_add(&warning, RCAL_NOTE_WARNING, "The calibration is written, but not its report: %s",
                   j->error.message);
    cli_print_warnings(&warning);
    rcal_notes_free(&warning);
    j->request.html = NULL;
}

static void print_benefit(const rcal_verdict *verdict) {
    const rcal_verdict_text text = rcal_verdict_in_words(verdict);
    cli_print_paragraph(text.headline);
    if (text.row_count == 0)
        return;
    printf("\n%36s %10s %11s\n", "", "raw", "calibrated");
    for (size_t k = 0; k < text.row_count; k++)
        printf("  %-34s %10s %11s\n", text.rows[k].name, text.rows[k].cell[RCAL_RAW],
               text.rows[k].cell[RCAL_CALIBRATED]);
    putchar('\n');
    cli_print_paragraph(text.method);
}

static void print_models(const rcal_calibrate_result *r) {
    const char *names[RCAL_MAX_FITS];
    const rcal_loo *loos[RCAL_MAX_FITS];
    for (size_t k = 0; k < r->fit_count; k++) {
        names[k] = r->fits[k].name;
        loos[k] = &r->fits[k].loo;
    }
    putchar('\n');
    cli_print_paragraph(r->reason);
    putchar('\n');
    cli_print_comparison(names, loos, r->comparison, r->fit_count);
    for (const rcal_range_fit *fit = r->fits; fit < r->fits + r->fit_count; fit++)
        if (fit != &r->fits[r->chosen] && !fit->diagnosis.converged)
            printf("%s: %s\n", fit->name, fit->diagnosis.verdict);
    const rcal_range_fit *chosen = &r->fits[r->chosen];
    printf("\n%s\n", chosen->name);
    cli_print_diagnosis(&chosen->diagnosis);
    if (chosen->ppc.bins.count > 0)
        printf("The predictive check misses %zu of %zu distance bins.\n", chosen->ppc.outside,
               chosen->ppc.bins.count);
    if (r->has_odometry && !r->details->joint) { /* a joint fit lists it above */
        printf("\nodometry\n");
        cli_print_diagnosis(&r->odometry_diagnosis);
    }
}

static void print_text(const job *j) {
    const rcal_calibrate_result *r = j->result;
    print_benefit(&j->verdict);
    if (!r->fits[r->chosen].diagnosis.converged)
        printf("The sampler did not converge, so do not rely on this calibration.\n");
    if (j->holdout) {
        printf("\nOn %s:\n", j->holdout_run.name);
        cli_print_check(j->holdout);
    }
    cli_print_notes("Found:", &r->notes, RCAL_NOTE_FINDING);
    cli_print_notes("Not shown by this run:", &r->notes, RCAL_NOTE_UNSEEN);
    print_models(r);
    printf("\nWrote %s/calibration.json%s%s\n", j->folder, j->request.html ? " and " : "",
           j->request.html ? j->request.html : "");
}

static cli_exit present(job *j) {
    write_report(j);
    cli_exit result = CLI_DONE;
    if (j->arguments->json)
        result = cli_print_json(json_incref(j->result->file.record));
    else
        print_text(j);
    const bool good =
        j->result->fits[j->result->chosen].diagnosis.converged && (!j->holdout || j->holdout->holds);
    return result == CLI_DONE && !good ? CLI_BAD_VERDICT : result;
}

static cli_exit run(const cli_arguments *arguments) {
    job j = {.arguments = arguments, .folder = cli_text(arguments, "output", NULL)};
    if (!j.folder)
        return cli_bad_usage("calibrate needs -o DIR");
    if (!cli_read_fit_options(arguments, &j.options) || !cli_read_report_request(arguments, &j.request) ||
        !read_models(cli_text(arguments, "models", NULL), &j.options))
        return CLI_BAD_USAGE;
    const cli_exit result = calibrate(&j) == RCAL_OK ? present(&j) : cli_fail(&j.error);
    rcal_verdict_free(&j.verdict);
    rcal_check_free(&j.holdout_check);
    rcal_calibrate_result_free(j.result);
    rcal_notes_free(&j.notes);
    rcal_run_free(&j.holdout_run);
    for (size_t k = 0; k < RCAL_MAX_RUNS; k++)
        rcal_run_free(&j.runs[k]);
    return result;
}

static const cli_option options[] = {
    {"output", CLI_OUTPUT, "DIR", "the folder for calibration.json, report.html and draws/", 0, 0},
    {"models", CLI_TEXT, "A,B",
     "the range models to compare (default: offset, scale, nlos and what a search finds)", 0, 0},
    {"holdout", CLI_INPUT, "RUN",
     "tries the calibration on this run (default: a refit, on the last third of the last run)", 0, 0},
    {"no-report", CLI_FLAG, NULL, "writes no report.html", 0, 0},
    {0}};

const cli_command cli_command_calibrate = {
    .name = "calibrate",
    .operands = "RUN...",
    .min_operands = 1,
    .max_operands = RCAL_MAX_RUNS,
    .summary = "fit, check, compare and choose sensor models",
    .description =
        "Searches for the terms that the ranges need, samples the candidates and the odometry, compares "
        "them by cross-validation and chooses the simplest converged model that is not clearly worse than "
        "the best. Several runs share one model, and show how the offsets drift between runs. It then says "
        "whether calibration helped, on data that were not fitted.\n\n"
        "The exit status is 3 when the chosen model did not converge, or does not hold on the holdout run.",
    .options = {options, cli_fit_options, CLI_FIGURE_OPTIONS},
    .run = run,
    .output_files = "calibration.json report.html estimated_*.csv draws/*.csv draws/observed.json"};
