#include "calib/check/check.h"

#include "calib/check/changes.h"
#include "calib/export/record.h"
#include "calib/joint/truth.h"
#include "diag/pit.h"
#include "filter/replay/enough.h"
#include "filter/replay/replay.h"
#include "filter/replay/track.h"
#include "model/numeric/scratch.h"
#include "model/numeric/text.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { QUANTILES = 16, BATCH = 256, MOST_SUSPECTS = 8 };

typedef struct {
    bool without_truth;
    const char *suspect; /* a beacon that has no say in an estimated track, or null */
} track_choice;

/* Where the filter was lost or in two minds, the track is left with a gap. If it was in two minds throughout,
 * as among two beacons, then either track explains the ranges. */
static rcal_status estimate_track(const rcal_calibration *calibration, const char *suspect, rcal_run *run,
                                  rcal_error *error) {
    rcal_filter_options options = rcal_filter_defaults();
    rcal_replay_options replay = rcal_replay_defaults();
    RCAL_AUTO(rcal_replay_track) track = {0};
    RCAL_AUTO_POINTER(rcal_filter) filter = NULL;
    rcal_filter_options_for(&options, run);
    replay.smooth = true;
    run->truth = NULL; /* from here on it is the check's own */
    RCAL_SCRATCH(rcal_range, rows, run->range_count, error);
    rcal_run trusted = *run;
    trusted.ranges = rows;
    trusted.range_count = 0;
    const int left_out = suspect ? rcal_run_find_beacon(run, suspect) : -1;
    for (const rcal_range *row = run->ranges; row < run->ranges + run->range_count; row++)
        if (left_out < 0 || rcal_offset_gain(row, left_out) == 0)
            rows[trusted.range_count++] = *row;
    RCAL_TRY(rcal_replay_check_beacons(calibration, &trusted, &options, error));
    RCAL_TRY(rcal_filter_create(&filter, calibration, run->beacons, run->beacon_count, &options, error));
    RCAL_TRY(rcal_replay(filter, &trusted, &replay, &track, error));
    const double floor =
        track.z_variances ? 0 : rcal_floor_of(calibration, run->beacons, run->beacon_count).z;
    run->truth = track.poses;
    run->truth_count = 0;
    size_t sure = 0;
    for (size_t i = 0; i < track.count; i++)
        sure += !track.flags[i];
    const unsigned doubts = sure > 1 ? ~0U : RCAL_ROW_LOST;
    for (size_t i = 0; i < track.count; i++) {
        rcal_pose pose = track.poses[i];
        pose.z += floor;
        if (!(track.flags[i] & doubts) &&
            (run->truth_count == 0 || pose.time > run->truth[run->truth_count - 1].time))
            run->truth[run->truth_count++] = pose;
    }
    track.poses = NULL;
    if (run->truth_count < 2)
        return RCAL_FAIL(
            error, RCAL_BAD_INPUT,
            "%s: there is no truth.csv, and with this calibration the filter never finds the robot",
            run->name);
    return RCAL_OK;
}

/* An unsurveyed beacon stands where the calibration found it, or else cannot be checked. */
static rcal_status prepare_run(const rcal_calibration *calibration, const rcal_run *given,
                               track_choice choice, rcal_check *check, rcal_error *error) {
    rcal_run *run = &check->run;
    *run = *given;
    run->shift_count = run->range_count = 0;
    run->beacons = calloc(given->beacon_count + 1, sizeof *run->beacons);
    run->ranges = malloc((given->range_count + 1) * sizeof *run->ranges);
    if (!run->beacons || !run->ranges)
        return RCAL_OUT_OF_MEMORY(error);
    for (size_t j = 0; j < run->beacon_count; j++) {
        const rcal_beacon_calibration *entry = rcal_calibration_beacon(calibration, given->beacons[j].id);
        run->beacons[j] = given->beacons[j];
        if (isnan(given->beacons[j].x) && entry != &calibration->unseen && calibration->site.dimensions > 0) {
            run->beacons[j].x = entry->x;
            run->beacons[j].y = entry->y;
        }
    }
    for (const rcal_range *row = given->ranges; row < given->ranges + given->range_count; row++) {
        const rcal_paths paths = rcal_paths_of(row);
        if (!isnan(run->beacons[paths.beacon[0]].x + run->beacons[paths.beacon[paths.count - 1]].x))
            run->ranges[run->range_count++] = *row;
    }
    if (given->range_count > 0 && run->range_count == 0)
        return RCAL_FAIL(
            error, RCAL_BAD_INPUT,
            "%s/beacons.csv: no beacon that has ranges has a position, here or in the calibration",
            run->name);
    check->track_estimated = run->range_count > 0 && (choice.without_truth || !rcal_truth_is_dense(run));
    return check->track_estimated ? estimate_track(calibration, choice.suspect, run, error) : RCAL_OK;
}

/* The noise's distribution function, averaged over quantiles of the mean's own uncertainty. */
static void predict_batch(rcal_expectation *e, const rcal_expected_series *series, size_t begin, size_t count,
                          const double *quantiles, rcal_check *check) {
    double sd[BATCH], shifted[BATCH], cdf[BATCH];
    for (size_t i = 0; i < count; i++) {
        const rcal_expected_row row = rcal_expect_row(e, series, begin + i);
        check->residual[begin + i] = row.residual;
        check->distance[begin + i] = row.distance;
        sd[i] = row.sd;
    }
    for (size_t k = 0; k < QUANTILES; k++) {
        for (size_t i = 0; i < count; i++)
            shifted[i] = check->residual[begin + i] + quantiles[k] * sd[i];
        rcal_noise_cdf(&series->noise, count, shifted, check->distance + begin, cdf);
        for (size_t i = 0; i < count; i++)
            check->pit[begin + i] += (cdf[i] - check->pit[begin + i]) / (double)(k + 1);
    }
}

static rcal_status predict(const rcal_expectation *e, rcal_check *check, rcal_error *error) {
    const size_t count = check->rows.count;
    check->pit = calloc(3 * count, sizeof *check->pit);
    if (!check->pit)
        return RCAL_OUT_OF_MEMORY(error);
    check->residual = check->pit + count;
    check->distance = check->residual + count;
    double quantiles[QUANTILES];
    for (size_t k = 0; k < QUANTILES; k++)
        quantiles[k] = gsl_cdf_ugaussian_Pinv(((double)k + 0.5) / QUANTILES);
#pragma omp parallel for schedule(dynamic)
    for (size_t g = 0; g < check->rows.group_count; g++) {
        rcal_expectation own = *e; /* for its cursor */
        const size_t end = check->rows.groups[g].end;
        for (size_t begin = check->rows.groups[g].begin; begin < end; begin += BATCH)
            predict_batch(&own, &e->series[g], begin, end - begin < BATCH ? end - begin : BATCH, quantiles,
                          check);
    }
    check->coverage_50 = rcal_pit_coverage(check->pit, count, 0.5);
    check->coverage_90 = rcal_pit_coverage(check->pit, count, 0.9);
    return RCAL_OK;
}

static void note_reach(const rcal_calibration *c, rcal_check *check) {
    const rcal_observations *rows = &check->rows;
    for (size_t i = 0; i < rows->count; i++)
        check->extrapolated += check->distance[i] < c->min_distance || check->distance[i] > c->max_distance;
    check->extrapolated /= (double)rows->count;
    if (check->extrapolated > 0.05)
        rcal_notes_add(&check->notes, RCAL_NOTE_UNSEEN,
                       "%.0f%% of these ranges are at distances outside the %.3g to %.3g m that the "
                       "calibration was fitted over.",
                       100 * check->extrapolated, c->min_distance, c->max_distance);
    if (check->fitted_to)
        rcal_notes_add(
            &check->notes, RCAL_NOTE_UNSEEN,
            "The calibration was fitted to this run, so only another run can show that it carries over.");
    if (check->track_estimated)
        rcal_notes_add(
            &check->notes, RCAL_NOTE_UNSEEN,
            "With no exact truth, the ranges are compared with the smoothed one. It takes up part of any "
            "error, so coverage is overstated and a change may be larger than it seems.");
    for (size_t j = 0; j < rows->beacon_count; j++)
        if (rcal_calibration_beacon(c, rows->beacons[j].id) == &c->unseen)
            rcal_notes_add(&check->notes, RCAL_NOTE_WARNING,
                           "The calibration has not seen beacon %s: it gets the population's offset, %.3f m "
                           "with sd %.3f m.",
                           rows->beacons[j].id, c->unseen.offset, c->unseen.offset_sd);
}

/* The verdict must not seem to vouch for a beacon that was silent, or whose ranges were all set aside. */
static void name_unchecked(const rcal_run *run, rcal_check *check) {
    bool checked[RCAL_MAX_BEACONS] = {false};
    for (size_t j = 0; j < check->rows.beacon_count; j++)
        checked[rcal_run_find_beacon(run, check->rows.beacons[j].id)] = true;
    const size_t others = run->beacon_count - check->rows.beacon_count;
    size_t first = 0;
    while (first < run->beacon_count && checked[first])
        first++;
    if (others > 0)
        rcal_append(check->verdict, " ", "Beacon %s%s had no usable range, and %s not checked.",
                    run->beacons[first].id, others > 1 ? " and others" : "", others > 1 ? "were" : "was");
}

static void give_verdict(rcal_check *check) {
    char names[RCAL_MESSAGE_SIZE / 2] = "";
    for (size_t k = 0, used = 0; k < check->change_count && used < sizeof names; k++)
        if (check->changes[k].changed)
            used += (size_t)snprintf(names + used, sizeof names - used, "%s%s",
                                     used ? ", " : " What has changed: ", check->changes[k].name);
    check->holds = !names[0];
    const char *excuse =
        check->coverage_90 < 0.8
            ? " The misses come from chance, or from before the clock or the offsets were as "
              "they are at the run's end."
            : "";
    snprintf(check->verdict, sizeof check->verdict,
             "The calibration %s: its 50%% and 90%% intervals cover %.1f%% and %.1f%% of %zu ranges.%s%s",
             check->holds ? "holds" : "does not hold", 100 * check->coverage_50, 100 * check->coverage_90,
             check->rows.count, names, check->holds ? excuse : ".");
}

static bool was_fitted_to(const rcal_calibration_file *file, const rcal_run *run) {
    const json_t *inputs = json_object_get(json_object_get(file->record, "provenance"), "inputs");
    const rcal_checksum checksum = rcal_run_checksum(run);
    for (size_t k = 0; k < json_array_size(inputs); k++) {
        const char *recorded = json_string_value(json_object_get(json_array_get(inputs, k), "checksum"));
        if (recorded && strcmp(recorded, checksum.text) == 0)
            return true;
    }
    return false;
}

static double log_sigma_sd(const rcal_draws *draws) {
    const double *sigma = rcal_draws_find(draws, "sigma");
    const size_t count = draws->chains * draws->length;
    return sigma && count > 1 ? gsl_stats_sd(sigma, 1, count) / gsl_stats_mean(sigma, 1, count) : 0;
}

static rcal_status check_once(const rcal_calibration_file *file, const rcal_run *run, double tag_height,
                              track_choice choice, rcal_check *check, rcal_error *error) {
    rcal_calibration calibration = file->calibration;
    rcal_expectation expectation = {0};
    calibration.mean.tag_height = isnan(tag_height) ? calibration.mean.tag_height : tag_height;
    *check = (rcal_check){.inflation = 1,
                          .log_sigma_sd = log_sigma_sd(&file->draws),
                          .fitted_to = was_fitted_to(file, run) &&
                                       calibration.mean.tag_height == file->calibration.mean.tag_height};
    const rcal_observation_source source = {
        .runs = &check->run, .run_count = 1, .tag_height = calibration.mean.tag_height};
    rcal_status status = prepare_run(&calibration, run, choice, check, error);
    if (status == RCAL_OK)
        status = rcal_observations_create(&source, &check->rows, error);
    if (status == RCAL_OK)
        status = rcal_expectation_create(&calibration, &check->rows, &expectation, error);
    if (status == RCAL_OK)
        status = predict(&expectation, check, error);
    if (status == RCAL_OK)
        status = rcal_check_changes(&expectation, run, check, error);
    rcal_expectation_free(&expectation);
    if (status != RCAL_OK) {
        rcal_check_free(check);
        return status;
    }
    note_reach(&calibration, check);
    give_verdict(check);
    name_unchecked(run, check);
    return RCAL_OK;
}

static size_t blamed_beacons(const rcal_check *check) {
    size_t count = 0;
    for (size_t j = 0; j < check->rows.beacon_count; j++)
        count += check->changes[j].changed;
    return count;
}

static bool blames_only(const rcal_check *check, const char *id) {
    const rcal_text own = rcal_format("[%s]", id);
    for (const rcal_parameter_change *c = check->changes; c < check->changes + check->change_count; c++)
        if (c->changed && !strstr(c->name, own.text))
            return false;
    return !check->holds;
}

/* One changed beacon drags an estimated track, and the others then seem changed too. It is the one without
 * which the track clears them all. */
static rcal_status find_culprit(const rcal_calibration_file *file, const rcal_run *run, double tag_height,
                                rcal_check *check, rcal_error *error) {
    const size_t blamed = blamed_beacons(check);
    for (size_t j = 0; blamed > 1 && blamed <= MOST_SUSPECTS && j < check->rows.beacon_count; j++) {
        const track_choice choice = {true,
                                     run->beacons[rcal_run_find_beacon(run, check->rows.beacons[j].id)].id};
        rcal_check trial;
        if (!check->changes[j].changed || check_once(file, run, tag_height, choice, &trial, error) != RCAL_OK)
            continue;
        const bool found = blames_only(&trial, choice.suspect);
        rcal_check_free(&trial);
        if (found) {
            rcal_check_free(check);
            return check_once(file, run, tag_height, choice, check, error);
        }
    }
    return RCAL_OK;
}

/* Errors that no change explains may be the truth's own, and then the estimated track is the better one. */
rcal_status rcal_check_run(const rcal_calibration_file *file, const rcal_run *run, double tag_height,
                           rcal_check *check, rcal_error *error) {
    rcal_status status = check_once(file, run, tag_height, (track_choice){0}, check, error);
    if (status != RCAL_OK || check->holds)
        return status;
    if (check->track_estimated)
        return find_culprit(file, run, tag_height, check, error);
    const rcal_parameter_change *noise = &check->changes[check->change_count - 1];
    if (!noise->changed && noise->change < log(1.25))
        return RCAL_OK;
    rcal_observations rows;
    status = rcal_observations_if_exact(&check->rows.source, &rows, error);
    const bool exact = rows.count > 0;
    rcal_observations_free(&rows);
    if (status == RCAL_OK && exact)
        return RCAL_OK;
    rcal_check_free(check);
    return status == RCAL_OK
               ? check_once(file, run, tag_height, (track_choice){.without_truth = true}, check, error)
               : status;
}

void rcal_check_free(rcal_check *check) {
    if (!check)
        return;
    rcal_observations_free(&check->rows);
    rcal_notes_free(&check->notes);
    free(check->run.beacons);
    free(check->run.ranges);
    if (check->track_estimated)
        free(check->run.truth);
    free(check->pit);
    free(check->changes);
    *check = (rcal_check){0};
}
