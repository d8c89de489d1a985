#include "calib/calibrate.h"

#include "calib/calibrate_private.h"
#include "calib/export/record.h"
#include "calib/fit/predictive.h"

#include <math.h>
#include <stdlib.h>

rcal_calibrate_options rcal_calibrate_defaults(void) {
    rcal_calibrate_options options = {.sampler = rcal_sample_defaults(), .may_lengthen = true};
    options.sampler.target_acceptance = 0;
    options.sampler.max_reruns = 2;
    return options;
}

typedef struct {
    void (*progress)(const char *stage, double share);
    const char *name;
} stage;

static void report_stage(void *context, double share) {
    const stage *s = context;
    if (s->progress)
        s->progress(s->name, share);
}

static rcal_sample_options sampler_for(const rcal_calibrate_result *r, stage *s) {
    rcal_sample_options options = r->options.sampler;
    options.progress = report_stage;
    options.progress_context = s;
    return options;
}

/* An estimate waits in its fit until that is sampled. Every model has the leader's correlation, so that they
 * differ in what their names say alone. */
static rcal_status add_model(rcal_calibrate_result *r, rcal_range_model model, rcal_range_estimate **leader,
                             rcal_range_model leading, rcal_error *error) {
    model.terms |= leading.terms & RCAL_CORRELATION_TERMS;
    for (size_t k = 0; k < r->fit_count; k++)
        if (rcal_range_model_equal(r->fits[k].estimate->state.model, model))
            return RCAL_OK;
    rcal_range_estimate **estimate = &r->fits[r->fit_count].estimate;
    rcal_status status = RCAL_OK;
    if (rcal_range_model_equal(model, leading)) {
        r->found = r->options.model_count ? RCAL_MAX_FITS : r->fit_count;
        *estimate = *leader;
        *leader = NULL;
    } else {
        status = rcal_range_estimate_create(&r->rows, model, &r->options.priors, NULL, estimate, error);
    }
    r->fit_count += status == RCAL_OK;
    return status;
}

/* The search's result, or of the named models the one with most parameters. */
static rcal_status find_leader(rcal_calibrate_result *r, rcal_range_estimate **leader, rcal_error *error) {
    const rcal_calibrate_options *options = &r->options;
    rcal_range_model fullest = options->models[0];
    for (size_t k = 1; k < options->model_count; k++)
        if (rcal_range_parameters(&r->rows, options->models[k], NULL, NULL) >
            rcal_range_parameters(&r->rows, fullest, NULL, NULL))
            fullest = options->models[k];
    if (options->model_count > 0)
        return rcal_range_estimate_named(&r->rows, fullest, options->independent, &options->priors, leader,
                                         error);
    stage searching = {options->progress, "searching for terms"};
    report_stage(&searching, 0);
    const unsigned open = options->independent ? RCAL_ALL_TERMS & ~RCAL_MEMORY_TERMS : RCAL_ALL_TERMS;
    const rcal_status status = rcal_range_search_run(&r->rows, rcal_range_base(1), open, &options->priors,
                                                     &r->search, leader, error);
    report_stage(&searching, 1);
    return status;
}

static rcal_status fit_ranges(rcal_calibrate_result *r, rcal_error *error) {
    enum { PUBLISHED_BASES = 3 }; /* offset, scale and nlos */
    rcal_range_estimate *leader = NULL;
    rcal_status status = find_leader(r, &leader, error);
    if (status != RCAL_OK)
        return status;
    status = rcal_dependence_find(&leader->state, &r->dependence, error);
    const rcal_range_model leading = leader->state.model;
    const size_t named = r->options.model_count;
    for (size_t k = 0; status == RCAL_OK && k < (named ? named : PUBLISHED_BASES + 1); k++)
        status = add_model(r,
                           named                 ? r->options.models[k]
                           : k < PUBLISHED_BASES ? rcal_range_base(k)
                                                 : leading,
                           &leader, leading, error);
    rcal_range_estimate_free(leader);
    for (size_t k = 0; status == RCAL_OK && k < r->fit_count; k++) {
        char name[RCAL_RANGE_NAME_SIZE];
        rcal_range_model_name(r->fits[k].estimate->state.model, name);
        stage sampling = {r->options.progress, name};
        const rcal_range_fit_options options = {sampler_for(r, &sampling), r->options.may_lengthen};
        status = rcal_range_fit_run(r->fits[k].estimate, &options, &r->fits[k], error);
        if (status == RCAL_OK)
            status = rcal_range_assess(&r->fits[k], r->dependence.inflation, options.sampler.seed, error);
    }
    return status;
}

static rcal_status fit_odometry(rcal_calibrate_result *r, rcal_notes *notes, rcal_error *error) {
    const rcal_observation_source *source = &r->rows.source;
    size_t steps = 0;
    for (size_t k = 0; k < source->run_count; k++)
        steps += source->runs[k].step_count;
    if (steps == 0) {
        rcal_notes_add(notes, RCAL_NOTE_UNSEEN,
                       "There is no odometry, so nothing is known of wheels or a gyro.");
        return RCAL_OK;
    }
    stage sampling = {r->options.progress, "odometry"};
    const rcal_sample_options options = sampler_for(r, &sampling);
    rcal_error failure;
    const rcal_status status = rcal_odometry_calibrate(source->runs, source->run_count, &r->options.priors,
                                                       &options, &r->odometry, notes, &failure);
    if (status == RCAL_BAD_INPUT) {
        rcal_notes_add(notes, RCAL_NOTE_UNSEEN, "The odometry was not calibrated: %s.", failure.message);
        return RCAL_OK;
    }
    if (status != RCAL_OK)
        return RCAL_FAIL(error, status, "%s", failure.message);
    r->has_odometry = true;
    return rcal_diagnose(&r->odometry.sampled.draws, NULL, &r->odometry_diagnosis, error);
}

rcal_status rcal_calibrate(const rcal_run *runs, size_t run_count, const rcal_calibrate_options *options,
                           const rcal_notes *earlier, rcal_calibrate_result **result, rcal_error *error) {
    *result = NULL;
    if (run_count == 0 || run_count > RCAL_MAX_RUNS || options->model_count > RCAL_MAX_FITS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "a calibration takes 1 to %d runs and at most %d models",
                         RCAL_MAX_RUNS, RCAL_MAX_FITS);
    rcal_calibrate_result *r = calloc(1, sizeof *r);
    if (!r)
        return RCAL_OUT_OF_MEMORY(error);
    r->options = *options;
    rcal_observation_source source = {runs, run_count, options->tag_height, options->model_count == 0};
    for (size_t k = 0; k < options->model_count; k++)
        source.geometry = source.geometry || options->models[k].terms & RCAL_GEOMETRY_TERMS;
    rcal_notes of_odometry = {0};
    rcal_status status = rcal_observations_create(&source, &r->rows, error);
    if (status == RCAL_OK)
        status = fit_ranges(r, error);
    if (status == RCAL_OK)
        status = fit_odometry(r, &of_odometry, error);
    if (status == RCAL_OK)
        status = rcal_calibrate_choose(r, error);
    if (status == RCAL_OK)
        status = rcal_calibrate_export(r, error);
    if (status == RCAL_OK) {
        rcal_calibrate_describe(r, &r->notes);
        rcal_notes_append(&r->notes, &of_odometry);
        rcal_notes_append(&r->notes, earlier);
        r->file.record = rcal_calibrate_record(r);
        status = r->file.record ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
    }
    rcal_notes_free(&of_odometry);
    if (status == RCAL_OK)
        *result = r;
    else
        rcal_calibrate_result_free(r);
    return status;
}

void rcal_calibrate_result_free(rcal_calibrate_result *result) {
    if (!result)
        return;
    for (size_t k = 0; k < result->fit_count; k++)
        rcal_range_fit_free(&result->fits[k]);
    rcal_observations_free(&result->rows);
    rcal_odometry_fit_free(&result->odometry);
    rcal_diagnosis_free(&result->odometry_diagnosis);
    rcal_calibration_file_free(&result->file);
    rcal_notes_free(&result->notes);
    free(result);
}
