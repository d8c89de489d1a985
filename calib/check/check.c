#include "calib/check/check.h"

#include "calib/check/check_private.h"
#include "calib/fit/stored.h"
#include "diag/pit.h"
#include "model/numeric/vector.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_DRAWS = 200, FEWEST_DRAWS = 8, CDF_BUDGET = 4000000, BATCH = 256 };

double rcal_check_stored_sd(const rcal_calibration_file *file, const char *name) {
    const double *column = rcal_draws_find(&file->draws, name);
    return column && file->draws.length > 1 ? gsl_stats_sd(column, 1, file->draws.length) : 0;
}

/* Points about the calibration's own, whose offsets step through the quantiles of their uncertainty in a new
 * run. */
static void scatter_points(const rcal_calibration_file *file, const rcal_range_state *expected, size_t count,
                           double *points) {
    const rcal_observations *rows = expected->rows;
    for (size_t s = 0; s < count; s++) {
        double *point =
            memcpy(points + s * rows->slot_count, expected->point, rows->slot_count * sizeof *points);
        const double quantile = gsl_cdf_ugaussian_Pinv(((double)s + 0.5) / (double)count);
        point[RCAL_SIGMA] = hypot(point[RCAL_SIGMA], point[RCAL_CORRELATED_SIGMA]);
        for (size_t k = RCAL_RADIO_END; k < rows->slot_count; k++)
            if (rows->slots[k].id == RCAL_BETA)
                point[k] += quantile * rcal_calibration_beacon(&file->calibration,
                                                               rows->beacons[rows->slots[k].beacon].id)
                                           ->offset_sd;
    }
}

static rcal_status find_pit(const rcal_calibration_file *file, const rcal_range_state *expected, double *pit,
                            rcal_error *error) {
    const rcal_observations *rows = expected->rows;
    const size_t slots = rows->slot_count;
    const size_t count = (size_t)fmax(FEWEST_DRAWS, fmin(MOST_DRAWS, CDF_BUDGET / (double)rows->count));
    double *points = malloc(count * slots * sizeof *points);
    if (!points)
        return RCAL_OUT_OF_MEMORY(error);
    scatter_points(file, expected, count, points);
#pragma omp parallel for schedule(dynamic)
    for (size_t begin = 0; begin < rows->count; begin += BATCH) {
        const size_t size = rows->count - begin < BATCH ? rows->count - begin : BATCH;
        for (size_t s = 0; s < count; s++) {
            double cdf[BATCH];
            const rcal_range_state state = {
                rows,
                {expected->model.family, expected->model.terms & ~(unsigned)RCAL_MEMORY_TERMS},
                points + s * slots};
            rcal_range_evaluate(&state, begin, begin + size, &(rcal_range_pointwise){.cdf = cdf});
            for (size_t i = 0; i < size; i++)
                pit[begin + i] += (cdf[i] - pit[begin + i]) / (double)(s + 1);
        }
    }
    free(points);
    return RCAL_OK;
}

bool rcal_check_undercovers(const double *pit, size_t count, double inflation, double mass, double slack) {
    const double chance = 3.5 * sqrt(mass * (1 - mass) * inflation / (double)count);
    return rcal_pit_coverage(pit, count, mass) < mass - fmax(slack, chance);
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
    const size_t others = run->beacon_count - check->rows.beacon_count, used = strlen(check->verdict);
    size_t first = 0;
    while (first < run->beacon_count && checked[first])
        first++;
    if (others > 0)
        snprintf(check->verdict + used, sizeof check->verdict - used,
                 " Beacon %s%s had no usable range, and %s not checked.", run->beacons[first].id,
                 others > 1 ? " and others" : "", others > 1 ? "were" : "was");
}

static void give_verdict(rcal_check *check) {
    const size_t count = check->rows.count;
    char moved[RCAL_MESSAGE_SIZE / 2] = "";
    for (size_t k = 0, used = 0; k < check->movement_count && used < sizeof moved; k++)
        if (check->movements[k].moved)
            used += (size_t)snprintf(moved + used, sizeof moved - used, "%s%s",
                                     used ? ", " : " What has moved: ", check->movements[k].name);
    check->coverage_50 = rcal_pit_coverage(check->pit, count, 0.5);
    check->coverage_90 = rcal_pit_coverage(check->pit, count, 0.9);
    check->holds = !moved[0] && !rcal_check_undercovers(check->pit, count, check->inflation, 0.5, 0.1) &&
                   !rcal_check_undercovers(check->pit, count, check->inflation, 0.9, 0.05);
    snprintf(check->verdict, sizeof check->verdict,
             "The calibration %s: its 50%% and 90%% intervals cover %.1f%% and %.1f%% of %zu ranges.%s%s",
             check->holds ? "holds" : "does not hold", 100 * check->coverage_50, 100 * check->coverage_90,
             count, moved, moved[0] ? "." : "");
}

rcal_status rcal_check_run(const rcal_calibration_file *file, const rcal_run *run, double tag_height,
                           rcal_check *check, rcal_error *error) {
    const rcal_calibration *c = &file->calibration;
    *check = (rcal_check){.inflation = 1};
    double point[RCAL_MAX_SLOTS] = {[RCAL_TIME_OFFSET] = c->mean.time_offset};
    const rcal_observation_source source = {run, 1, isnan(tag_height) ? c->mean.tag_height : tag_height, true,
                                            point};
    rcal_calibration raised = *c;
    raised.mean.tag_height = source.tag_height;
    rcal_status status = rcal_observations_create(&source, &check->rows, error);
    if (status != RCAL_OK)
        return status;
    const size_t count = check->rows.count;
    const rcal_range_state expected = {&check->rows, rcal_point_load(&check->rows, &raised, point, NULL),
                                       point};
    check->pit = calloc(3 * count, sizeof *check->pit);
    status = check->pit ? find_pit(file, &expected, check->pit, error) : RCAL_OUT_OF_MEMORY(error);
    if (status == RCAL_OK) {
        check->residual = check->pit + count;
        check->distance = check->residual + count;
        rcal_range_evaluate(&expected, 0, count, &(rcal_range_pointwise){.residual = check->residual});
        memcpy(check->distance, check->rows.column[RCAL_COLUMN_DISTANCE], count * sizeof *check->distance);
        status = rcal_check_movements(file, &expected, check, error);
    }
    if (status != RCAL_OK) {
        rcal_check_free(check);
        return status;
    }
    note_reach(c, check);
    give_verdict(check);
    name_unchecked(run, check);
    return RCAL_OK;
}

void rcal_check_free(rcal_check *check) {
    if (!check)
        return;
    rcal_observations_free(&check->rows);
    rcal_notes_free(&check->notes);
    free(check->pit);
    free(check->movements);
    *check = (rcal_check){0};
}
