#include "calib/calibrate.h"

#include "calib/calibrate_private.h"
#include "calib/export/record.h"
#include "calib/fit/predictive.h"
#include "calib/joint/joint.h"
#include "calib/joint/truth.h"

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

/* The search's result, or of the named models the one with most parameters. A joint keeps its own. */
static rcal_status find_leader(rcal_calibrate_result *r, rcal_range_estimate **leader, rcal_error *error) {
    const rcal_calibrate_options *options = &r->options;
    rcal_joint *joint = r->details->joint;
    const rcal_observations *rows = joint ? &joint->log.rows : &r->details->rows;
    rcal_range_model fullest = options->models[0];
    for (size_t k = 1; k < options->model_count; k++)
        if (rcal_range_parameters(rows, options->models[k], NULL, NULL) >
            rcal_range_parameters(rows, fullest, NULL, NULL))
            fullest = options->models[k];
    if (options->model_count > 0)
        return joint ? rcal_joint_estimate_named(&joint->log, fullest, options->independent, &joint->leader,
                                                 error)
                     : rcal_range_estimate_named(rows, fullest, options->independent, &options->priors,
                                                 leader, error);
    stage searching = {options->progress, "searching for terms"};
    report_stage(&searching, 0);
    const unsigned open = options->independent ? RCAL_ALL_TERMS & ~RCAL_MEMORY_TERMS : RCAL_ALL_TERMS;
    const rcal_status status =
        joint ? rcal_joint_search_run(&joint->log, open, &r->details->search, &joint->leader, error)
              : rcal_range_search_run(rows, rcal_range_base(1), open, &options->priors, &r->details->search,
                                      leader, error);
    report_stage(&searching, 1);
    return status;
}

/* The named models, or the published ones and the leader. Returns how many. */
static size_t list_models(const rcal_calibrate_options *options, rcal_range_model leading,
                          rcal_range_model *models) {
    enum { PUBLISHED_BASES = 3 }; /* offset, scale and nlos */
    const size_t named = options->model_count;
    /* Rivals all have the leader's correlation, so that they differ in what their names say alone. Beside a
     * richer result of the search, the published models stand as they were published. */
    const bool rivals = named || (leading.terms & ~(unsigned)RCAL_CORRELATION_TERMS) == RCAL_TERM_SCALE;
    size_t count = 0;
    for (size_t k = 0; k < (named ? named : PUBLISHED_BASES + 1); k++) {
        rcal_range_model model = named                 ? options->models[k]
                                 : k < PUBLISHED_BASES ? rcal_range_base(k)
                                                       : leading;
        model = rivals ? rcal_range_model_like(model, leading) : model;
        model.inflation = leading.inflation;
        model.repeats = leading.repeats;
        size_t same = 0;
        while (same < count && !rcal_range_model_equal(models[same], model))
            same++;
        models[same] = model;
        count += same == count;
    }
    return count;
}

static rcal_status fit_jointly(rcal_calibrate_result *r, rcal_error *error) {
    RCAL_TRY(find_leader(r, NULL, error));
    RCAL_TRY(rcal_joint_lay(r->details->joint, &r->details->rows, error));
    rcal_range_model models[RCAL_MAX_FITS];
    const size_t count = list_models(&r->options, r->details->joint->leader->model.range, models);
    size_t leading = 0;
    for (size_t k = 0; k < count; k++) {
        char name[RCAL_RANGE_NAME_SIZE];
        rcal_range_model_name(models[k], name);
        stage sampling = {r->options.progress, name};
        const rcal_range_fit_options options = {sampler_for(r, &sampling), r->options.may_lengthen};
        const bool leads = rcal_range_model_equal(models[k], r->details->joint->leader->model.range);
        leading = leads ? r->fit_count : leading;
        const rcal_status status = rcal_joint_fit(r->details->joint, &r->details->rows, models[k], &options,
                                                  true, &r->fits[r->fit_count], error);
        r->fit_count += status == RCAL_OK;
        /* Gross errors can leave a published model with no track at all, which is no reason to stop. */
        if (status != RCAL_NUMERIC_FAILURE || leads || r->options.model_count > 0)
            RCAL_TRY(status);
    }
    r->found = r->options.model_count ? RCAL_MAX_FITS : leading;
    RCAL_TRY(rcal_dependence_find(&r->fits[leading].estimate->state, &r->details->dependence, error));
    r->has_odometry = r->details->joint->log.odometry;
    if (!r->has_odometry)
        return RCAL_OK;
    RCAL_TRY(rcal_joint_odometry(r->details->joint, &r->fits[leading], &r->details->odometry, error));
    return rcal_diagnose(&r->details->odometry.sampled.draws, NULL, &r->odometry_diagnosis, error);
}

static rcal_status fit_ranges(rcal_calibrate_result *r, rcal_error *error) {
    RCAL_AUTO_POINTER(rcal_range_estimate) leader = NULL;
    RCAL_TRY(find_leader(r, &leader, error));
    RCAL_TRY(rcal_dependence_find(&leader->state, &r->details->dependence, error));
    const rcal_range_model leading = leader->state.model;
    rcal_range_model models[RCAL_MAX_FITS];
    const size_t count = list_models(&r->options, leading, models);
    /* An estimate waits in its fit until that is sampled. */
    for (size_t k = 0; k < count; k++, r->fit_count++)
        if (rcal_range_model_equal(models[k], leading)) {
            r->found = r->options.model_count ? RCAL_MAX_FITS : k;
            r->fits[k].estimate = leader;
            leader = NULL;
        } else {
            RCAL_TRY(rcal_range_estimate_create(&r->details->rows, models[k], &r->options.priors, NULL,
                                                &r->fits[k].estimate, error));
        }
    for (size_t k = 0; k < r->fit_count; k++) {
        char name[RCAL_RANGE_NAME_SIZE];
        rcal_range_model_name(r->fits[k].estimate->state.model, name);
        stage sampling = {r->options.progress, name};
        const rcal_range_fit_options options = {sampler_for(r, &sampling), r->options.may_lengthen,
                                                r->options.model_count == 0 && k != r->found};
        RCAL_TRY(rcal_range_fit_run(r->fits[k].estimate, &options, &r->fits[k], error));
        RCAL_TRY(rcal_range_assess(&r->fits[k], &options, r->details->dependence.inflation, error));
    }
    return RCAL_OK;
}

static rcal_status fit_odometry(rcal_calibrate_result *r, rcal_notes *notes, rcal_error *error) {
    const rcal_observation_source *source = &r->details->rows.source;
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
                                                       &options, &r->details->odometry, notes, &failure);
    if (status == RCAL_BAD_INPUT) {
        rcal_notes_add(notes, RCAL_NOTE_UNSEEN, "The odometry was not calibrated: %s.", failure.message);
        return RCAL_OK;
    }
    if (status != RCAL_OK)
        return RCAL_FAIL(error, status, "%s", failure.message);
    r->has_odometry = true;
    return rcal_diagnose(&r->details->odometry.sampled.draws, NULL, &r->odometry_diagnosis, error);
}

static rcal_status run_stages(rcal_calibrate_result *r, const rcal_run *runs, size_t run_count,
                              const rcal_notes *earlier, rcal_error *error) {
    const rcal_calibrate_options *options = &r->options;
    rcal_observation_source source = {runs, run_count, options->tag_height, options->model_count == 0};
    for (size_t k = 0; k < options->model_count; k++)
        source.geometry = source.geometry || options->models[k].terms & RCAL_GEOMETRY_TERMS;
    RCAL_AUTO(rcal_notes) of_odometry = {0};
    RCAL_TRY(rcal_observations_if_exact(&source, &r->details->rows, error));
    if (r->details->rows.count == 0)
        RCAL_TRY(rcal_joint_create(&source, &options->priors, &r->details->joint, error));
    RCAL_TRY(r->details->joint ? fit_jointly(r, error) : fit_ranges(r, error));
    if (!r->details->joint)
        RCAL_TRY(fit_odometry(r, &of_odometry, error));
    for (const rcal_run *run = runs; !r->details->joint && run < runs + run_count; run++)
        if (run->range_count > 0 && run->pair_count > 0)
            rcal_notes_add(&r->notes, RCAL_NOTE_WARNING,
                           "%s/pairs.csv: its %zu rows are not used, since the run has an exact truth",
                           run->name, run->pair_count);
    RCAL_TRY(rcal_calibrate_choose(r, error));
    RCAL_TRY(rcal_calibrate_export(r, error));
    if (r->details->joint)
        rcal_joint_describe(r->details->joint, &r->notes);
    rcal_calibrate_describe(r, &r->notes);
    rcal_notes_append(&r->notes, &of_odometry);
    rcal_notes_append(&r->notes, earlier);
    r->file.record = rcal_calibrate_record(r);
    return r->file.record ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
}

rcal_status rcal_calibrate(const rcal_run *runs, size_t run_count, const rcal_calibrate_options *options,
                           const rcal_notes *earlier, rcal_calibrate_result **result, rcal_error *error) {
    *result = NULL;
    if (run_count == 0 || run_count > RCAL_MAX_RUNS || options->model_count > RCAL_MAX_FITS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "a calibration takes 1 to %d runs and at most %d models",
                         RCAL_MAX_RUNS, RCAL_MAX_FITS);
    rcal_calibrate_result *r = calloc(1, sizeof *r);
    rcal_calibrate_details *details = calloc(1, sizeof *details);
    if (!r || !details) {
        free(r);
        free(details);
        return RCAL_OUT_OF_MEMORY(error);
    }
    r->details = details;
    r->options = *options;
    const rcal_status status = run_stages(r, runs, run_count, earlier, error);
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
    rcal_observations_free(&result->details->rows);
    rcal_joint_free(result->details->joint);
    rcal_odometry_fit_free(&result->details->odometry);
    rcal_diagnosis_free(&result->odometry_diagnosis);
    rcal_calibration_file_free(&result->file);
    rcal_notes_free(&result->notes);
    free(result->details);
    free(result);
}
