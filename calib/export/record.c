#include "calib/export/record.h"

#include "calib/export/saved.h"
#include "calib/export/summary_json.h"
#include "calib/joint/joint.h"
#include "data/draws/draws_file.h"
#include "data/json.h"
#include "data/output.h"
#include "data/table/csv_write.h"
#include "model/numeric/hash.h"
#include "model/numeric/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

json_t *rcal_range_fit_json(const rcal_range_fit *fit) {
    json_t *object = rcal_diagnosis_json(&fit->diagnosis);
    const rcal_range_posterior *posterior = &fit->estimate->posterior;
    rcal_json_set_count(object, "gradients", fit->gradients);
    rcal_json_set_count(object, "reruns", (size_t)fit->reruns);
    rcal_json_set_count(object, "ranges", fit->estimate->state.rows->count);
    rcal_json_set_number(object, "efficiency", fit->efficiency);
    for (const rcal_range_parameter *p = posterior->parameters;
         p < posterior->parameters + posterior->dimension; p++) {
        char name[RCAL_NAME_SIZE], prior[64];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(p->name, "["), p->name);
        rcal_prior_describe(&p->prior, prior, sizeof prior);
        rcal_json_set_text(rcal_json_child(object, "priors"), name, prior);
    }
    return object;
}

json_t *rcal_odometry_fit_json(const rcal_odometry_fit *fit, const rcal_diagnosis *diagnosis,
                               const rcal_priors *priors) {
    json_t *object = rcal_diagnosis_json(diagnosis);
    rcal_json_set_count(object, "gradients", fit->sampled.gradients);
    rcal_json_set_count(object, "reruns", (size_t)fit->sampled.reruns);
    rcal_json_set_count(object, "windows", fit->window_count);
    rcal_json_set_number(object, "turn_gain", fit->calibration.turn_gain);
    rcal_json_set_number(object, "turn_gain_sd", fit->turn_gain_sd);
    rcal_json_set_number(object, "gyro_drift_deg_s", RCAL_DEGREES * fit->gyro_drift);
    rcal_json_set_number(object, "gyro_bias_deg_s", RCAL_DEGREES * fit->calibration.gyro_bias);
    rcal_json_set_number(object, "gyro_bias_sd_deg_s", RCAL_DEGREES * fit->gyro_bias_sd);
    rcal_json_set_number(object, "heading_noise", fit->calibration.heading_noise);
    rcal_json_set_number(object, "turning_noise", fit->calibration.turning_noise);
    for (size_t k = 0; k < diagnosis->count; k++) {
        char text[64];
        const rcal_prior prior = rcal_priors_get(priors, diagnosis->parameters[k].name);
        rcal_prior_describe(&prior, text, sizeof text);
        rcal_json_set_text(rcal_json_child(object, "priors"), diagnosis->parameters[k].name, text);
    }
    return object;
}

json_t *rcal_dependence_json(const rcal_dependence *dependence) {
    json_t *object = json_object();
    rcal_json_set(object, "correlated", json_boolean(dependence->correlated));
    rcal_json_set_number(object, "lag_1", dependence->autocorrelation[1]);
    rcal_json_set_number(object, "inflation", dependence->inflation);
    rcal_json_set_number(object, "repeats", dependence->repeats);
    rcal_json_set_number(object, "robust_sd", dependence->robust_sd);
    return object;
}

static json_t *models_json(const rcal_calibrate_result *r) {
    json_t *models = json_object();
    for (size_t k = 0; k < r->fit_count; k++) {
        json_t *model = rcal_range_fit_json(&r->fits[k]);
        rcal_json_set(model, "loo", rcal_loo_json(&r->fits[k].loo, &r->comparison[k]));
        rcal_json_set(model, "ppc", rcal_binned_check_json(&r->fits[k].ppc));
        rcal_json_set(models, r->fits[k].name, model);
    }
    if (r->has_odometry)
        rcal_json_set(
            models, "odometry",
            rcal_odometry_fit_json(&r->details->odometry, &r->odometry_diagnosis, &r->options.priors));
    return models;
}

static json_t *search_json(const rcal_range_search *search) {
    json_t *trials = json_array();
    for (const rcal_range_trial *trial = search->trials; trial < search->trials + search->count; trial++) {
        json_t *object = json_object();
        rcal_json_set_text(object, "from", trial->from);
        rcal_json_set_text(object, "to", trial->name);
        rcal_json_set_number(object, "log_bayes_factor", trial->gain);
        rcal_json_set(object, "taken", json_boolean(trial->taken));
        json_array_append_new(trials, object);
    }
    return trials;
}

rcal_checksum rcal_run_checksum(const rcal_run *run) {
    uint64_t hash = 0xcbf29ce484222325U;
    for (const rcal_range *row = run->ranges; row < run->ranges + run->range_count; row++)
        hash = RCAL_HASH(hash, row->time, row->range, row->beacon);
    for (const rcal_pair *pair = run->pairs; pair < run->pairs + run->pair_count; pair++)
        hash = RCAL_HASH(hash, pair->distance, pair->range, pair->beacon);
    for (const rcal_pose *pose = run->truth; pose < run->truth + run->truth_count; pose++)
        hash = RCAL_HASH(hash, pose->time, pose->heading, 0, pose->x, pose->y, pose->z);
    for (const rcal_beacon *beacon = run->beacons; beacon < run->beacons + run->beacon_count; beacon++)
        hash = RCAL_HASH(hash, beacon->x, beacon->y, beacon->z);
    rcal_checksum checksum;
    snprintf(checksum.text, sizeof checksum.text, "%016llx", (unsigned long long)hash);
    return checksum;
}

static json_t *provenance_json(const rcal_calibrate_result *r) {
    const rcal_calibrate_options *given = &r->options;
    json_t *object = json_object(), *inputs = json_array(), *models = json_array();
    const rcal_run *runs = r->details->joint ? r->details->joint->log.runs : r->details->rows.source.runs;
    for (const rcal_run *run = runs; run < runs + r->details->rows.source.run_count; run++) {
        json_t *input = json_object();
        rcal_json_set_text(input, "run", run->name);
        rcal_json_set_text(input, "checksum", rcal_run_checksum(run).text);
        rcal_json_set_count(input, "ranges", run->range_count + run->pair_count);
        rcal_json_set_count(input, "truth_poses", run->truth_count);
        rcal_json_set_count(input, "odometry_steps", run->step_count);
        rcal_json_set_number(input, "first_time", run->range_count ? run->ranges[0].time : NAN);
        rcal_json_set_number(input, "last_time",
                             run->range_count ? run->ranges[run->range_count - 1].time : NAN);
        json_array_append_new(inputs, input);
    }
    for (size_t k = 0; given->model_count > 0 && k < r->fit_count; k++)
        json_array_append_new(models, rcal_json_text(r->fits[k].name));
    rcal_json_set_text(object, "version", RCAL_VERSION);
    rcal_json_set_count(object, "seed", given->sampler.seed);
    rcal_json_set(object, "inputs", inputs);
    json_t *options = rcal_json_child(object, "options");
    rcal_json_set(options, "models", models);
    rcal_json_set_count(options, "chains", given->sampler.chains);
    rcal_json_set_count(options, "warmup", given->sampler.warmup);
    rcal_json_set_count(options, "draws", given->sampler.draws);
    rcal_json_set_number(options, "target_acceptance",
                         given->sampler.target_acceptance > 0 ? given->sampler.target_acceptance : NAN);
    rcal_json_set_number(options, "tag_height", given->tag_height);
    rcal_json_set(options, "independent", json_boolean(given->independent));
    return object;
}

json_t *rcal_calibrate_record(const rcal_calibrate_result *result) {
    json_t *record = json_object();
    rcal_json_set_text(record, "chosen", result->fits[result->chosen].name);
    rcal_json_set_text(record, "reason", result->reason);
    rcal_json_set_count(record, "estimated_tracks",
                        result->details->joint ? result->details->rows.source.run_count : 0);
    rcal_json_set(record, "notes", rcal_json_notes(&result->notes));
    rcal_json_set(record, "models", models_json(result));
    rcal_json_set(record, "residuals", rcal_dependence_json(&result->details->dependence));
    rcal_json_set(record, "search", search_json(&result->details->search));
    rcal_json_set(record, "provenance", provenance_json(result));
    return record;
}

static rcal_text draws_file(const char *model) {
    return rcal_format("draws/%s.csv", model);
}

static rcal_status stage_draws(rcal_output *output, const char *folder, const char *model,
                               const rcal_draws *draws, rcal_error *error) {
    FILE *stream = NULL;
    RCAL_TRY(rcal_output_add_in(output, folder, draws_file(model).text, &stream, error));
    return rcal_draws_print(stream, draws, error);
}

static bool has_estimated_beacons(const rcal_calibration *calibration) {
    for (const rcal_beacon_calibration *b = calibration->beacons;
         b < calibration->beacons + calibration->beacon_count; b++)
        if (b->x_sd > 0 || b->z_sd > 0 || (calibration->site.dimensions > 0 && b->height != 0))
            return true;
    return false;
}

/* Every beacon of the last run, and those that only earlier runs heard. A fitted height does not say whether
 * its beacon is above or below the tag, so it has a column of its own, which readers pass over. */
static rcal_status stage_beacons(rcal_output *output, const char *folder, const rcal_calibrate_result *result,
                                 rcal_error *error) {
    const rcal_calibration *c = &result->file.calibration;
    const rcal_run *run = &result->details->rows.source.runs[result->details->rows.source.run_count - 1];
    FILE *stream = NULL;
    if (!has_estimated_beacons(c))
        return RCAL_OK;
    RCAL_TRY(rcal_output_add_in(output, folder, "estimated_beacons.csv", &stream, error));
    fputs("beacon,x,y,z,sd_x,sd_y,sd_z,vertical_gap\n", stream);
    for (size_t j = 0; j < c->beacon_count + run->beacon_count; j++) {
        const rcal_beacon *given = j < c->beacon_count ? NULL : &run->beacons[j - c->beacon_count];
        if (given && rcal_calibration_beacon(c, given->id) != &c->unseen)
            continue;
        const rcal_beacon_calibration b =
            given ? (rcal_beacon_calibration){.x = given->x, given->y, given->z} : c->beacons[j];
        const double sd = isnan(b.x) ? NAN : c->site.survey_sd;
        const double cells[] = {b.x,
                                b.y,
                                b.z,
                                b.x_sd > 0 ? b.x_sd : sd,
                                b.y_sd > 0 ? b.y_sd : sd,
                                b.z_sd > 0 ? b.z_sd : NAN,
                                b.height != 0 ? b.height : NAN};
        rcal_csv_write_text(stream, given ? given->id : b.id, ',');
        rcal_csv_write_numbers(stream, cells, RCAL_COUNT(cells), '\n');
    }
    return RCAL_OK;
}

static rcal_text track_file(size_t run) {
    return rcal_format(run == 0 ? "estimated_track.csv" : "estimated_track_%zu.csv", run + 1);
}

static size_t estimated_tracks(const rcal_calibration_file *file) {
    const json_int_t count = json_integer_value(json_object_get(file->record, "estimated_tracks"));
    return count > 0 && count <= RCAL_MAX_RUNS ? (size_t)count : 0;
}

/* Only files that the folder's earlier calibration names as its own are removed. */
static rcal_status drop_stale_files(rcal_output *output, const char *folder,
                                    const rcal_calibration_file *file, rcal_error *error) {
    RCAL_AUTO(rcal_calibration_file) earlier = {0};
    if (rcal_range_saved_calibration(folder, &earlier, NULL) != RCAL_OK)
        return RCAL_OK;
    RCAL_TRY(rcal_output_remove_in(output, folder, "report.html", error));
    if (has_estimated_beacons(&earlier.calibration) && !has_estimated_beacons(&file->calibration))
        RCAL_TRY(rcal_output_remove_in(output, folder, "estimated_beacons.csv", error));
    for (size_t run = estimated_tracks(file); run < estimated_tracks(&earlier); run++)
        RCAL_TRY(rcal_output_remove_in(output, folder, track_file(run).text, error));
    const json_t *record = file->record;
    json_t *models = json_object_get(earlier.record, "models");
    for (void *at = json_object_iter(models); at; at = json_object_iter_next(models, at)) {
        const char *key = json_object_iter_key(at);
        rcal_range_model model;
        const bool is_model =
            strcmp(key, "odometry") == 0 || rcal_range_model_parse(key, &model, NULL) == RCAL_OK;
        if (is_model && !json_object_get(json_object_get(record, "models"), key))
            RCAL_TRY(rcal_output_remove_in(output, folder, draws_file(key).text, error));
    }
    return RCAL_OK;
}

rcal_status rcal_calibrate_write(const char *folder, const rcal_calibrate_result *result, rcal_error *error) {
    RCAL_AUTO(rcal_output) output = {0};
    FILE *stream = NULL;
    RCAL_TRY(drop_stale_files(&output, folder, &result->file, error));
    for (size_t k = 0; k < result->fit_count; k++)
        RCAL_TRY(stage_draws(&output, folder, result->fits[k].name, &result->fits[k].draws, error));
    if (result->has_odometry)
        RCAL_TRY(stage_draws(&output, folder, "odometry", &result->details->odometry.sampled.draws, error));
    RCAL_TRY(rcal_range_observed_stage(&output, folder, &result->fits[result->chosen], error));
    RCAL_TRY(stage_beacons(&output, folder, result, error));
    for (size_t run = 0; run < estimated_tracks(&result->file); run++) {
        RCAL_TRY(rcal_output_add_in(&output, folder, track_file(run).text, &stream, error));
        rcal_joint_write_track(result->details->joint, run, stream);
    }
    RCAL_TRY(rcal_output_add_in(&output, folder, "calibration.json", &stream, error));
    RCAL_TRY(rcal_calibration_file_write(stream, &result->file, error));
    return rcal_output_finish(&output, RCAL_OK, error);
}
