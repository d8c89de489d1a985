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
    const cli_arguments *arguments;
    const char *name;
    rcal_range_model model;
    bool odometry, mode;
    rcal_calibrate_options options;
    rcal_run run;
    rcal_notes notes;
    rcal_error error;
} job;

static void show_progress(void *context, double share) {
    cli_progress(((const job *)context)->name, share);
}

/* Takes over the object. `draws` is null for a mode. */
static cli_exit present(job *j, const rcal_draws *draws, const rcal_diagnosis *diagnosis, json_t *object) {
    const char *path = cli_text(j->arguments, "output", NULL);
    cli_print_warnings(&j->notes);
    rcal_json_set_text(object, "model", j->name);
    rcal_json_set(object, "notes", rcal_json_notes(&j->notes));
    cli_exit result =
        path && draws && rcal_draws_write(path, draws, &j->error) != RCAL_OK ? cli_fail(&j->error) : CLI_DONE;
    if (result == CLI_DONE && j->arguments->json) {
        result = cli_print_json(json_incref(object));
    } else if (result == CLI_DONE) {
        if (draws)
            printf("%s %s.\n", j->name,
                   diagnosis->converged ? "converged" : "did not converge, so do not rely on it");
        else
            puts(diagnosis->verdict);
        cli_print_notes("Found:", &j->notes, RCAL_NOTE_FINDING);
        cli_print_notes("Not shown by this run:", &j->notes, RCAL_NOTE_UNSEEN);
        putchar('\n');
        if (draws)
            cli_print_diagnosis(diagnosis);
        else
            cli_print_modes(diagnosis->parameters, diagnosis->count);
    }
    json_decref(object);
    return result == CLI_DONE && !diagnosis->converged ? CLI_BAD_VERDICT : result;
}

/* The summaries are null when memory ran out. */
static cli_exit present_mode(job *j, rcal_summary *summaries, size_t count, bool found) {
    if (!summaries) {
        rcal_error_set(&j->error, "out of memory");
        return cli_fail(&j->error);
    }
    rcal_diagnosis diagnosis = {.count = count, summaries, .max_r_hat = NAN, NAN, NAN, found};
    snprintf(diagnosis.verdict, sizeof diagnosis.verdict, "%s",
             found
                 ? "Each mean is the mode, and each sd that of Laplace's approximation; nothing was sampled."
                 : "No clear peak was found, so these sds are only rough: sample the posterior instead.");
    json_t *object = rcal_diagnosis_json(&diagnosis);
    rcal_json_set(object, "mode", json_true());
    return present(j, NULL, &diagnosis, object);
}

static cli_exit present_odometry(job *j, const rcal_odometry_fit *fit) {
    rcal_diagnosis diagnosis = {0};
    const cli_exit result = rcal_diagnose(&fit->sampled.draws, NULL, &diagnosis, &j->error) == RCAL_OK
                                ? present(j, &fit->sampled.draws, &diagnosis,
                                          rcal_odometry_fit_json(fit, &diagnosis, &j->options.priors))
                                : cli_fail(&j->error);
    rcal_diagnosis_free(&diagnosis);
    return result;
}

static cli_exit present_ranges(job *j, const rcal_range_fit *fit) {
    rcal_dependence dependence;
    if (rcal_dependence_find(&fit->estimate->state, &dependence, &j->error) != RCAL_OK)
        return cli_fail(&j->error);
    json_t *object = rcal_range_fit_json(fit);
    rcal_json_set(object, "residuals", rcal_dependence_json(&dependence));
    rcal_range_fit_explain(fit, &dependence, &j->notes);
    return present(j, &fit->draws, &fit->diagnosis, object);
}

static cli_exit fit_odometry(job *j) {
    if (j->mode) {
        double value[RCAL_ODOMETRY_PARAMETERS], sd[RCAL_ODOMETRY_PARAMETERS];
        rcal_summary summaries[RCAL_ODOMETRY_PARAMETERS];
        if (rcal_odometry_mode(&j->run, &j->options.priors, value, sd, &j->notes, &j->error) != RCAL_OK)
            return cli_fail(&j->error);
        for (int p = 0; p < RCAL_ODOMETRY_PARAMETERS; p++)
            summaries[p] = rcal_normal_summary(rcal_odometry_parameter_name(p), value[p], sd[p]);
        return present_mode(j, summaries, RCAL_ODOMETRY_PARAMETERS, true);
    }
    rcal_odometry_fit fit;
    if (rcal_odometry_calibrate(&j->run, 1, &j->options.priors, &j->options.sampler, &fit, &j->notes,
                                &j->error) != RCAL_OK)
        return cli_fail(&j->error);
    const cli_exit result = present_odometry(j, &fit);
    rcal_odometry_fit_free(&fit);
    return result;
}

static cli_exit fit_ranges(job *j, const rcal_observations *rows) {
    rcal_range_estimate *estimate;
    if (rcal_range_estimate_named(rows, j->model, j->options.independent, &j->options.priors, &estimate,
                                  &j->error) != RCAL_OK)
        return cli_fail(&j->error);
    if (j->mode) {
        double sds[RCAL_MAX_SLOTS];
        size_t count;
        rcal_range_estimate_sds(estimate, sds);
        rcal_summary *summaries = rcal_range_summarise_mode(&estimate->state, sds, &count);
        const cli_exit result = present_mode(j, summaries, count, estimate->mode.usable);
        free(summaries);
        rcal_range_estimate_free(estimate);
        return result;
    }
    rcal_range_fit fit;
    const rcal_range_fit_options options = {j->options.sampler, j->options.may_lengthen};
    const cli_exit result = rcal_range_fit_run(estimate, &options, &fit, &j->error) == RCAL_OK
                                ? present_ranges(j, &fit)
                                : cli_fail(&j->error);
    rcal_range_fit_free(&fit);
    return result;
}

static cli_exit sample_jointly(job *j, rcal_joint *joint) {
    rcal_observations rows = {0};
    rcal_range_fit fit = {0};
    rcal_odometry_fit odometry = {0};
    rcal_status status = rcal_joint_lay(joint, &rows, &j->error);
    if (status == RCAL_OK)
        status = rcal_joint_fit(joint, &rows, joint->leader->model.range,
                                &(rcal_range_fit_options){j->options.sampler, j->options.may_lengthen}, false,
                                &fit, &j->error);
    if (status == RCAL_OK && j->odometry)
        status = rcal_joint_odometry(joint, &fit, &odometry, &j->error);
    const cli_exit result = status != RCAL_OK ? cli_fail(&j->error)
                            : j->odometry     ? present_odometry(j, &odometry)
                                              : present_ranges(j, &fit);
    rcal_odometry_fit_free(&odometry);
    rcal_range_fit_free(&fit);
    rcal_observations_free(&rows);
    return result;
}

/* With no exact truth the odometry is fitted beside whichever range model the search finds. */
static cli_exit fit_jointly(job *j, const rcal_observation_source *source) {
    rcal_joint *joint;
    rcal_status status = rcal_joint_create(source, &j->options.priors, &joint, &j->error);
    if (status == RCAL_OK && j->odometry && !joint->log.odometry)
        status = RCAL_FAIL(&j->error, RCAL_BAD_INPUT, "%s/odometry.csv: it shows no travel", j->run.name);
    if (status == RCAL_OK)
        status = j->odometry
                     ? rcal_joint_search_run(&joint->log, RCAL_ALL_TERMS, NULL, &joint->leader, &j->error)
                     : rcal_joint_estimate_named(&joint->log, j->model, j->options.independent,
                                                 &joint->leader, &j->error);
    if (status == RCAL_OK)
        rcal_joint_describe(joint, &j->notes);
    size_t count = 0;
    rcal_summary *summaries = status == RCAL_OK && j->mode ? rcal_joint_mode(joint, &count) : NULL;
    const cli_exit result = status != RCAL_OK ? cli_fail(&j->error)
                            : j->mode         ? present_mode(j, summaries, count, joint->leader->settled)
                                              : sample_jointly(j, joint);
    free(summaries);
    rcal_joint_free(joint);
    return result;
}

static bool load(job *j, unsigned parts) {
    const rcal_screen_purpose purpose = !j->odometry            ? RCAL_SCREEN_FOR_RANGE_FIT
                                        : parts == RCAL_RUN_ALL ? RCAL_SCREEN_FOR_CALIBRATION
                                                                : RCAL_SCREEN_FOR_ODOMETRY_FIT;
    rcal_run_free(&j->run);
    rcal_notes_free(&j->notes);
    return cli_load_run(j->arguments, j->arguments->operands[0], parts, purpose, j->options.tag_height,
                        &j->run, &j->notes, &j->error) == RCAL_OK;
}

/* Beside an exact truth a fit reads only what it needs; odometry tells a lever arm which way is forward. */
static cli_exit fit_run(job *j) {
    const rcal_observation_source source = {&j->run, 1, j->options.tag_height,
                                            .geometry = j->odometry || j->model.terms & RCAL_GEOMETRY_TERMS};
    char truth[PATH_MAX];
    snprintf(truth, sizeof truth, "%s/truth.csv", j->arguments->operands[0]);
    const bool turns = j->model.terms & (RCAL_TERM_LEVER | RCAL_TERM_BEARING);
    for (bool whole = turns || access(truth, F_OK) != 0;; whole = true) {
        rcal_observations rows = {0};
        if (!load(j, whole ? RCAL_RUN_ALL : 0) ||
            (!j->odometry && rcal_observations_if_exact(&source, &rows, &j->error) != RCAL_OK)) {
            cli_print_warnings(&j->notes);
            return cli_fail(&j->error);
        }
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

static cli_exit run(const cli_arguments *arguments) {
    job j = {.arguments = arguments,
             .name = cli_text(arguments, "model", NULL),
             .mode = cli_given(arguments, "mode")};
    if (!j.name)
        return cli_bad_usage("fit needs --model");
    if (j.mode && cli_given(arguments, "output"))
        return cli_bad_usage("--mode samples nothing, so there are no draws for -o");
    j.odometry = strcmp(j.name, "odometry") == 0;
    if (!cli_read_fit_options(arguments, &j.options) || (!j.odometry && !cli_parse_model(j.name, &j.model)))
        return CLI_BAD_USAGE;
    j.options.sampler.progress = show_progress;
    j.options.sampler.progress_context = &j;
    const cli_exit result = fit_run(&j);
    rcal_run_free(&j.run);
    rcal_notes_free(&j.notes);
    return result;
}

static const cli_option options[] = {
    {"model", CLI_TEXT, "M",
     "offset, scale, nlos, student or odometry; a range model takes terms, as in student+lag", 0, 0},
    {"mode", CLI_FLAG, NULL, "prints the mode and Laplace's sds, and samples nothing", 0, 0},
    {"output", CLI_OUTPUT, "DRAWS.csv", "writes the draws", 0, 0},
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
