#include "calib/calibrate_private.h"
#include "calib/cli/fit_options.h"
#include "calib/cli/tables.h"
#include "calib/export/record.h"
#include "calib/export/summary_json.h"
#include "calib/joint/joint.h"
#include "calib/joint/truth.h"
#include "data/draws/draws_file.h"
#include "data/json.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    cli_call *call;
    const char *name;
    rcal_range_model model;
    bool odometry, mode;
    rcal_calibrate_options options;
    rcal_run run;
} job;

static void show_progress(void *context, double share) {
    cli_progress(((const job *)context)->name, share);
}

/* Takes over the object. `draws` is null for a mode. */
static cli_exit present(job *j, const rcal_draws *draws, const rcal_diagnosis *diagnosis, json_t *object) {
    cli_call *call = j->call;
    cli_warn(call);
    if (draws && cli_given(call, "output"))
        cli_require(call, rcal_draws_write(cli_text(call, "output", NULL), draws, &call->error));
    if (call->json) {
        rcal_json_set_text(object, "model", j->name);
        rcal_json_set(object, "notes", rcal_json_notes(&call->notes));
        cli_print_json(json_incref(object));
    } else {
        if (draws)
            printf("%s %s.\n", j->name,
                   diagnosis->converged ? "converged" : "did not converge, so do not rely on it");
        else
            puts(diagnosis->verdict);
        cli_print_findings(&call->notes);
        putchar('\n');
        if (draws)
            cli_print_diagnosis(diagnosis);
        else
            cli_print_summaries(diagnosis->parameters, diagnosis->count, false);
    }
    json_decref(object);
    return diagnosis->converged ? CLI_DONE : CLI_BAD_VERDICT;
}

/* Takes over the summaries. */
static cli_exit present_mode(job *j, rcal_summary *summaries, size_t count, bool found) {
    rcal_diagnosis diagnosis = {.count = count, cli_allocated(summaries), .max_r_hat = NAN, NAN, NAN, found};
    snprintf(diagnosis.verdict, sizeof diagnosis.verdict, "%s",
             found
                 ? "Each mean is the mode, and each sd that of Laplace's approximation; nothing was sampled."
                 : "No clear peak was found, so these sds are only rough: sample the posterior instead.");
    json_t *object = rcal_diagnosis_json(&diagnosis);
    rcal_json_set(object, "mode", json_true());
    const cli_exit result = present(j, NULL, &diagnosis, object);
    free(summaries);
    return result;
}

/* This and the next free the fit. */
static cli_exit present_odometry(job *j, rcal_odometry_fit *fit) {
    rcal_diagnosis diagnosis;
    cli_require(j->call, rcal_diagnose(&fit->sampled.draws, NULL, &diagnosis, &j->call->error));
    const cli_exit result = present(j, &fit->sampled.draws, &diagnosis,
                                    rcal_odometry_fit_json(fit, &diagnosis, &j->options.priors));
    rcal_diagnosis_free(&diagnosis);
    rcal_odometry_fit_free(fit);
    return result;
}

static cli_exit present_ranges(job *j, rcal_range_fit *fit) {
    rcal_dependence dependence;
    cli_require(j->call, rcal_dependence_find(&fit->estimate->state, &dependence, &j->call->error));
    json_t *object = rcal_range_fit_json(fit);
    rcal_json_set(object, "residuals", rcal_dependence_json(&dependence));
    rcal_range_fit_explain(fit, &dependence, &j->call->notes);
    const cli_exit result = present(j, &fit->draws, &fit->diagnosis, object);
    rcal_range_fit_free(fit);
    return result;
}

static cli_exit fit_odometry(job *j) {
    cli_call *call = j->call;
    if (j->mode) {
        double value[RCAL_ODOMETRY_PARAMETERS], sd[RCAL_ODOMETRY_PARAMETERS];
        cli_require(call,
                    rcal_odometry_mode(&j->run, &j->options.priors, value, sd, &call->notes, &call->error));
        rcal_summary *summaries = cli_allocated(calloc(RCAL_ODOMETRY_PARAMETERS, sizeof *summaries));
        for (int p = 0; p < RCAL_ODOMETRY_PARAMETERS; p++)
            summaries[p] = rcal_normal_summary(rcal_odometry_parameter_name(p), value[p], sd[p]);
        return present_mode(j, summaries, RCAL_ODOMETRY_PARAMETERS, true);
    }
    rcal_odometry_fit fit;
    cli_require(call, rcal_odometry_calibrate(&j->run, 1, &j->options.priors, &j->options.sampler, &fit,
                                              &call->notes, &call->error));
    return present_odometry(j, &fit);
}

static cli_exit fit_ranges(job *j, const rcal_observations *rows) {
    cli_call *call = j->call;
    rcal_range_estimate *estimate;
    cli_require(call, rcal_range_estimate_named(rows, j->model, j->options.independent, &j->options.priors,
                                                &estimate, &call->error));
    if (j->mode) {
        double sds[rows->slot_count];
        size_t count;
        rcal_range_estimate_sds(estimate, sds);
        rcal_summary *summaries = rcal_range_summarise_mode(&estimate->state, sds, &count);
        const bool found = estimate->mode.usable;
        rcal_range_estimate_free(estimate);
        return present_mode(j, summaries, count, found);
    }
    rcal_range_fit fit;
    const rcal_range_fit_options options = {j->options.sampler, j->options.may_lengthen};
    cli_require(call, rcal_range_fit_run(estimate, &options, &fit, &call->error));
    return present_ranges(j, &fit);
}

static cli_exit sample_jointly(job *j, rcal_joint *joint) {
    cli_call *call = j->call;
    const rcal_range_fit_options options = {j->options.sampler, j->options.may_lengthen};
    rcal_observations rows = {0};
    rcal_range_fit fit = {0};
    rcal_odometry_fit odometry = {0};
    cli_require(call, rcal_joint_lay(joint, &rows, &call->error));
    cli_require(
        call, rcal_joint_fit(joint, &rows, joint->leader->model.range, &options, false, &fit, &call->error));
    if (j->odometry) {
        cli_require(call, rcal_joint_odometry(joint, &fit, &odometry, &call->error));
        rcal_range_fit_free(&fit);
    }
    const cli_exit result = j->odometry ? present_odometry(j, &odometry) : present_ranges(j, &fit);
    rcal_observations_free(&rows);
    return result;
}

/* With no exact truth the odometry is fitted beside whichever range model the search finds. */
static cli_exit fit_jointly(job *j, const rcal_observation_source *source) {
    cli_call *call = j->call;
    rcal_joint *joint;
    cli_require(call, rcal_joint_create(source, &j->options.priors, &joint, &call->error));
    if (j->odometry && !joint->log.odometry)
        cli_fail(call, "%s/odometry.csv: it shows no travel", j->run.name);
    cli_require(call, j->odometry ? rcal_joint_search_run(&joint->log, RCAL_ALL_TERMS, NULL, &joint->leader,
                                                          &call->error)
                                  : rcal_joint_estimate_named(&joint->log, j->model, j->options.independent,
                                                              &joint->leader, &call->error));
    rcal_joint_describe(joint, &call->notes);
    size_t count = 0;
    rcal_summary *summaries = j->mode ? rcal_joint_mode(joint, &count) : NULL;
    const cli_exit result =
        j->mode ? present_mode(j, summaries, count, joint->leader->settled) : sample_jointly(j, joint);
    rcal_joint_free(joint);
    return result;
}

static void load(job *j, unsigned parts) {
    const rcal_screen_purpose purpose = !j->odometry            ? RCAL_SCREEN_FOR_RANGE_FIT
                                        : parts == RCAL_RUN_ALL ? RCAL_SCREEN_FOR_CALIBRATION
                                                                : RCAL_SCREEN_FOR_ODOMETRY_FIT;
    rcal_run_free(&j->run);
    rcal_notes_free(&j->call->notes);
    j->run = cli_load_run(j->call, j->call->operands[0], parts, purpose, j->options.tag_height);
}

/* Beside an exact truth a fit reads only what it needs; odometry tells a lever arm which way is forward. */
static cli_exit fit_run(job *j) {
    const rcal_observation_source source = {&j->run, 1, j->options.tag_height,
                                            .geometry = j->odometry || j->model.terms & RCAL_GEOMETRY_TERMS};
    char truth[PATH_MAX];
    snprintf(truth, sizeof truth, "%s/truth.csv", j->call->operands[0]);
    const bool turns = j->model.terms & (RCAL_TERM_LEVER | RCAL_TERM_BEARING);
    for (bool whole = turns || access(truth, F_OK) != 0;; whole = true) {
        rcal_observations rows = {0};
        load(j, whole ? RCAL_RUN_ALL : 0);
        if (!j->odometry)
            cli_require(j->call, rcal_observations_if_exact(&source, &rows, &j->call->error));
        if (j->odometry && rcal_truth_is_dense(&j->run))
            return fit_odometry(j);
        if (rows.count > 0) {
            const cli_exit result = fit_ranges(j, &rows);
            rcal_observations_free(&rows);
            return result;
        }
        if (whole)
            return fit_jointly(j, &source);
    }
}

static cli_exit run(cli_call *call) {
    job j = {.call = call, .name = cli_text(call, "model", NULL), .mode = cli_given(call, "mode")};
    if (!j.name)
        cli_bad_usage("fit needs --model");
    if (j.mode && cli_given(call, "output"))
        cli_bad_usage("--mode samples nothing, so there are no draws for -o");
    j.odometry = strcmp(j.name, "odometry") == 0;
    cli_read_fit_options(call, &j.options);
    if (!j.odometry)
        j.model = cli_parse_model(j.name);
    j.options.sampler.progress = show_progress;
    j.options.sampler.progress_context = &j;
    const cli_exit result = fit_run(&j);
    rcal_run_free(&j.run);

    return result;
}

static const cli_option options[] = {
    {"model", CLI_TEXT, "M",
     "offset, scale, nlos, student or odometry; a range model takes terms, as in student+lag"},
    {"mode", CLI_FLAG, NULL, "prints the mode and Laplace's sds, and samples nothing"},
    {"output", CLI_OUTPUT, "DRAWS.csv", "writes the draws"},
    {0}};

const cli_command cli_command_fit = {
    .name = "fit",
    .operands = "RUN",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "sample one model's posterior",
    .description =
        "Samples one model with NUTS and prints its summary, without LOO or figures. The terms are lag, "
        "lever, curve, rise, heights, outliers, growth, survey, bearing, drift, creep and blocked. "
        "Correlation between errors joins the model where they show it. With no truth, or a poor one, the "
        "track is integrated out and the motion is fitted too.\n\nThe exit status is 3 when the "
        "chains did not converge.",
    .options = {options, cli_fit_options},
    .run = run};
