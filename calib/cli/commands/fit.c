#include "calib/calibrate_private.h"
#include "calib/cli/fit_options.h"
#include "calib/cli/tables.h"
#include "calib/export/record.h"
#include "data/draws/draws_file.h"
#include "data/json.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const cli_arguments *arguments;
    const char *name;
    rcal_calibrate_options options;
    rcal_run run;
    rcal_notes notes;
    rcal_error error;
} job;

static void show_progress(void *context, double share) {
    cli_progress(((const job *)context)->name, share);
}

/* Takes over the object. */
static cli_exit present(job *j, const rcal_draws *draws, const rcal_diagnosis *diagnosis, json_t *object) {
    const char *path = cli_text(j->arguments, "output", NULL);
    cli_print_warnings(&j->notes);
    rcal_json_set_text(object, "model", j->name);
    rcal_json_set(object, "notes", rcal_json_notes(&j->notes));
    cli_exit result =
        path && rcal_draws_write(path, draws, &j->error) != RCAL_OK ? cli_fail(&j->error) : CLI_DONE;
    if (result == CLI_DONE && j->arguments->json) {
        result = cli_print_json(json_incref(object));
    } else if (result == CLI_DONE) {
        printf("%s %s.\n", j->name,
               diagnosis->converged ? "converged" : "did not converge, so do not rely on it");
        cli_print_notes("Found:", &j->notes, RCAL_NOTE_FINDING);
        cli_print_notes("Not shown by this run:", &j->notes, RCAL_NOTE_UNSEEN);
        putchar('\n');
        cli_print_diagnosis(diagnosis);
    }
    json_decref(object);
    return result == CLI_DONE && !diagnosis->converged ? CLI_BAD_VERDICT : result;
}

static cli_exit fit_odometry(job *j) {
    rcal_odometry_fit fit;
    rcal_diagnosis diagnosis = {0};
    if (rcal_odometry_calibrate(&j->run, 1, &j->options.priors, &j->options.sampler, &fit, &j->notes,
                                &j->error) != RCAL_OK)
        return cli_fail(&j->error);
    const cli_exit result = rcal_diagnose(&fit.sampled.draws, NULL, &diagnosis, &j->error) == RCAL_OK
                                ? present(j, &fit.sampled.draws, &diagnosis,
                                          rcal_odometry_fit_json(&fit, &diagnosis, &j->options.priors))
                                : cli_fail(&j->error);
    rcal_diagnosis_free(&diagnosis);
    rcal_odometry_fit_free(&fit);
    return result;
}

static cli_exit fit_ranges(job *j, rcal_range_model model) {
    const rcal_observation_source source = {&j->run, 1, j->options.tag_height,
                                            .geometry = model.terms & RCAL_GEOMETRY_TERMS};
    rcal_observations rows;
    rcal_range_estimate *estimate = NULL;
    rcal_dependence dependence = {0};
    rcal_range_fit fit = {0};
    rcal_status status = rcal_observations_create(&source, &rows, &j->error);
    if (status == RCAL_OK)
        status = rcal_range_estimate_named(&rows, model, j->options.independent, &j->options.priors,
                                           &estimate, &j->error);
    if (status == RCAL_OK)
        status = rcal_dependence_find(&estimate->state, &dependence, &j->error);
    if (status == RCAL_OK)
        status = rcal_range_fit_run(estimate,
                                    &(rcal_range_fit_options){j->options.sampler, j->options.may_lengthen},
                                    &fit, &j->error);
    else
        rcal_range_estimate_free(estimate);
    cli_exit result;
    if (status == RCAL_OK) {
        json_t *object = rcal_range_fit_json(&fit);
        rcal_json_set(object, "residuals", rcal_dependence_json(&dependence));
        rcal_range_fit_explain(&fit, &dependence, &j->notes);
        result = present(j, &fit.draws, &fit.diagnosis, object);
    } else {
        result = cli_fail(&j->error);
    }
    rcal_range_fit_free(&fit);
    rcal_observations_free(&rows);
    return result;
}

static cli_exit run(const cli_arguments *arguments) {
    job j = {.arguments = arguments, .name = cli_text(arguments, "model", NULL)};
    if (!j.name)
        return cli_bad_usage("fit needs --model");
    const bool odometry = strcmp(j.name, "odometry") == 0;
    rcal_range_model model = {0};
    if (!cli_read_fit_options(arguments, &j.options) || (!odometry && !cli_parse_model(j.name, &model)))
        return CLI_BAD_USAGE;
    j.options.sampler.progress = show_progress;
    j.options.sampler.progress_context = &j;
    /* Odometry tells a lever arm which way is forward. */
    const unsigned parts = model.terms & (RCAL_TERM_LEVER | RCAL_TERM_BEARING) ? RCAL_RUN_ODOMETRY : 0;
    const rcal_screen_purpose purpose = odometry ? RCAL_SCREEN_FOR_ODOMETRY_FIT : RCAL_SCREEN_FOR_RANGE_FIT;
    cli_exit result;
    if (cli_load_run(arguments, arguments->operands[0], parts, purpose, j.options.tag_height, &j.run,
                     &j.notes, &j.error) == RCAL_OK) {
        result = odometry ? fit_odometry(&j) : fit_ranges(&j, model);
    } else {
        cli_print_warnings(&j.notes);
        result = cli_fail(&j.error);
    }
    rcal_run_free(&j.run);
    rcal_notes_free(&j.notes);
    return result;
}

static const cli_option options[] = {
    {"model", CLI_TEXT, "M",
     "offset, scale, nlos, student or odometry; a range model takes terms, as in student+lag", 0, 0},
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
        "Correlation between errors joins the model where they show it.\n\nThe exit status is 3 when the "
        "chains did not converge.",
    .options = {options, cli_fit_options},
    .run = run};
