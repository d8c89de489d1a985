#include "calib/cli/check_output.h"
#include "calib/cli/fit_options.h"
#include "calib/cli/report_options.h"
#include "calib/cli/tables.h"
#include "calib/export/record.h"
#include "calib/report/report.h"
#include "calib/verdict/refit.h"
#include "data/json.h"
#include "data/output.h"
#include "data/run/match.h"
#include "data/table/spelling.h"

#include <limits.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static void read_models(const char *list, rcal_calibrate_options *options) {
    for (char name[RCAL_ITEM_SIZE]; rcal_list_next(&list, ',', name);) {
        if (strcmp(name, "odometry") == 0) /* it is fitted whenever the run has it */
            continue;
        if (options->model_count == RCAL_MAX_FITS)
            cli_bad_usage("--models takes at most %d models", RCAL_MAX_FITS);
        options->models[options->model_count++] = cli_parse_model(name);
    }
}

/* The calibration stands without its report, so a failure here is only a warning. */
static void write_report(cli_call *call, cli_report_request *request, rcal_page *page) {
    if (cli_try_report(request, page, &call->error) == RCAL_OK)
        return;
    rcal_notes_add(&call->notes, RCAL_NOTE_WARNING, "The calibration is written, but not its report: %s",
                   call->error.message);
    cli_warn(call);
    request->html = NULL;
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

static void print_text(const rcal_calibrate_result *r, const rcal_verdict *verdict,
                       const rcal_check *holdout) {
    print_benefit(verdict);
    if (!r->fits[r->chosen].diagnosis.converged)
        printf("The sampler did not converge, so do not rely on this calibration.\n");
    if (holdout) {
        printf("\nOn %s:\n", holdout->run.name);
        cli_print_check(holdout);
    }
    cli_print_findings(&r->notes);
    print_models(r);
}

/* `other` is the run of --holdout, or null. */
static cli_exit judge_and_write(cli_call *call, rcal_calibrate_result *result, const rcal_run *other,
                                cli_report_request request) {
    const char *folder = cli_text(call, "output", NULL);
    RCAL_AUTO(rcal_check) check = {0};
    const rcal_check *holdout = other ? &check : NULL;
    if (other) {
        rcal_match_calibration(&result->file, other, &call->notes);
        cli_require(call, rcal_check_run(&result->file, other, NAN, &check, &call->error));
        rcal_notes_append(&call->notes, &check.notes);
        cli_warn(call);
        rcal_json_set(result->file.record, "holdout", cli_check_json(&check));
    }
    RCAL_AUTO(rcal_verdict) verdict = {0};
    cli_require(call, rcal_verdict_reach(result, other, &verdict, &call->error));
    rcal_json_set(result->file.record, "verdict", rcal_verdict_json(&verdict));
    /* The lock lasts until the process ends, so that the report too is this calibration's. */
    int lock = -1;
    cli_require(call, rcal_output_lock(folder, &lock, &call->error));
    cli_require(call, rcal_calibrate_write(folder, result, &call->error));
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/report.html", folder);
    request.html = cli_given(call, "no-report") ? NULL : path;
    if (cli_report_wanted(&request))
        write_report(call, &request, rcal_report_calibration(result, &verdict, holdout));
    if (call->json) {
        cli_print_json(json_incref(result->file.record));
    } else {
        print_text(result, &verdict, holdout);
        printf("\nWrote %s/calibration.json%s%s\n", folder, request.html ? " and " : "",
               request.html ? path : "");
    }
    const bool good = result->fits[result->chosen].diagnosis.converged && (!other || check.holds);
    return good ? CLI_DONE : CLI_BAD_VERDICT;
}

static cli_exit run(cli_call *call) {
    if (!cli_given(call, "output"))
        cli_bad_usage("calibrate needs -o DIR");
    /* The stages take and free large arrays in turn, and each fresh page would cost a fault. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    rcal_calibrate_options options;
    cli_read_fit_options(call, &options);
    const cli_report_request request = cli_read_report_request(call);
    read_models(cli_text(call, "models", NULL), &options);
    const size_t count = (size_t)call->operand_count;
    const char *holdout = cli_text(call, "holdout", NULL);
    rcal_run runs[RCAL_MAX_RUNS], other = {0};
    for (size_t k = 0; k < count; k++)
        runs[k] = cli_load_run(call, call->operands[k], RCAL_RUN_ALL, RCAL_SCREEN_FOR_CALIBRATION,
                               options.tag_height);
    if (holdout)
        other = cli_load_run(call, holdout, RCAL_RUN_ALL, RCAL_SCREEN_FOR_CHECK, options.tag_height);
    for (size_t k = 1; k <= count; k++)
        for (size_t earlier = 0; earlier < k; earlier++)
            rcal_match_run(k < count ? &runs[k] : &other, &runs[earlier]);
    rcal_calibrate_result *result = NULL;
    cli_require(call, rcal_calibrate(runs, count, &options, &call->notes, &result, &call->error));
    rcal_notes_append(&call->notes, &result->notes);
    cli_warn(call);
    const cli_exit outcome = judge_and_write(call, result, holdout ? &other : NULL, request);
    rcal_calibrate_result_free(result);
    rcal_run_free(&other);
    for (size_t k = 0; k < count; k++)
        rcal_run_free(&runs[k]);
    return outcome;
}

static const cli_option options[] = {
    {"output", CLI_OUTPUT, "DIR", "the folder for calibration.json, report.html and draws/"},
    {"models", CLI_TEXT, "A,B",
     "the range models to compare (default: offset, scale, nlos and what a search finds)"},
    {"holdout", CLI_INPUT, "RUN",
     "tries the calibration on this run (default: a refit, on the last third of the last run)"},
    {"no-report", CLI_FLAG, NULL, "writes no report.html"},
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
