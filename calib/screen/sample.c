#include "calib/screen/sample.h"
#include "calib/fit/estimate.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_ROWS = 8, PART_SERIES = 12 };

/* m; radios round to about this, so a smaller spread says nothing. */
static const double resolution = 0.005;

static double spread_of(double *values, size_t count) {
    return count < LEAST_ROWS ? NAN : rcal_robust_sd(values, count, NULL) + resolution;
}

/* Of the errors in the scratch, about their own offset. A radio may read long by any amount, but none reads
 * short by tens of metres more than its whole range, so that much counts as error. */
static double error_spread(const rcal_row_sample *sample, const rcal_sample_series *series, size_t count) {
    const double slack = 10; /* m */
    const rcal_range *row = &sample->rows[series->begin];
    double offset = 0;
    const double sd = count < LEAST_ROWS ? NAN : rcal_robust_sd(sample->scratch, count, &offset) + resolution;
    return sd + (rcal_is_distance(row->kind) ? fmax(-offset - fabs(row->range) - slack, 0) : 0);
}

static void measure_series(const rcal_row_sample *sample, rcal_sample_series *series) {
    size_t count = 0;
    for (size_t i = series->begin; i < series->end; i++)
        sample->scratch[i - series->begin] = sample->rows[i].range;
    series->range_sd = spread_of(sample->scratch, series->end - series->begin);
    for (size_t i = series->begin; i < series->end; i++)
        if (isfinite(sample->expected[i]))
            sample->scratch[count++] = sample->expected[i];
    series->expected_sd = spread_of(sample->scratch, count);
    count = 0;
    for (size_t i = series->begin; i < series->end; i++)
        if (isfinite(sample->expected[i]))
            sample->scratch[count++] = sample->rows[i].range - sample->expected[i];
    series->error_sd = error_spread(sample, series, count);
}

/* A counting sort by series. `next` has a place for each series and one more. */
static void gather(rcal_row_sample *sample, size_t *next) {
    const rcal_screener *s = sample->s;
    for (size_t k = 0; k < sample->count; k++)
        next[rcal_series_of(s->run, &s->rows[rcal_spread_index(k, sample->count, s->count)]) + 1]++;
    for (size_t id = 0; id < RCAL_SERIES; id++) {
        next[id + 1] += next[id];
        if (next[id + 1] > next[id])
            sample->series[sample->series_count++] =
                (rcal_sample_series){.begin = next[id], .end = next[id + 1]};
    }
    rcal_truth truth = s->truth;
    for (size_t k = 0; k < sample->count; k++) {
        const size_t row = rcal_spread_index(k, sample->count, s->count);
        const size_t i = next[rcal_series_of(s->run, &s->rows[row])]++;
        sample->by_time[k] = i;
        sample->rows[i] = s->rows[row];
        sample->expected[i] = s->expected[row];
        if (!rcal_truth_at(&truth, s->rows[row].time, &sample->poses[i]))
            sample->poses[i] = (rcal_pose){.x = NAN};
    }
}

rcal_status rcal_row_sample_create(const rcal_screener *s, size_t wanted, rcal_row_sample *sample) {
    const size_t count = wanted < s->count ? wanted : s->count;
    RCAL_SCRATCH(size_t, next, RCAL_SERIES + 1, s->error);
    *sample = (rcal_row_sample){.s = s,
                                .count = count,
                                .rows = malloc(count * sizeof *sample->rows),
                                .by_time = malloc(count * sizeof *sample->by_time),
                                .poses = malloc(count * sizeof *sample->poses),
                                .expected = malloc(count * sizeof *sample->expected),
                                .scratch = malloc(count * sizeof *sample->scratch),
                                .series = malloc(count * sizeof *sample->series),
                                .beacons = malloc(s->run->beacon_count * sizeof *sample->beacons)};
    if (!sample->by_time || !sample->rows || !sample->poses || !sample->expected || !sample->scratch ||
        !sample->series || !sample->beacons)
        return RCAL_OUT_OF_MEMORY(s->error);
    gather(sample, next);
    return RCAL_OK;
}

void rcal_row_sample_free(rcal_row_sample *sample) {
    free(sample->rows);
    free(sample->by_time);
    free(sample->poses);
    free(sample->expected);
    free(sample->scratch);
    free(sample->series);
    free(sample->beacons);
    *sample = (rcal_row_sample){0};
}

void rcal_row_sample_measure(rcal_row_sample *sample) {
    for (size_t k = 0; k < sample->series_count; k++)
        measure_series(sample, &sample->series[k]);
}

rcal_row_sample rcal_row_sample_part(const rcal_row_sample *sample, size_t first) {
    const size_t left = sample->series_count - first;
    const bool whole =
        sample->s->run->beacon_count <= 2 * (size_t)PART_SERIES || left < 2 * (size_t)PART_SERIES;
    rcal_row_sample part = *sample;
    part.series += first;
    part.series_count = whole ? left : PART_SERIES;
    return part;
}

rcal_amendment rcal_no_amendment(const rcal_row_sample *sample) {
    const rcal_run *run = sample->s->run;
    memcpy(sample->beacons, run->beacons, run->beacon_count * sizeof *run->beacons);
    return (rcal_amendment){
        .range_factor = 1, .axes = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, .beacons = sample->beacons};
}

static void amend_pose(const rcal_amendment *amendment, rcal_pose *pose) {
    const double(*m)[3] = amendment->axes, x = pose->x, y = pose->y, z = pose->z;
    pose->x = m[0][0] * x + m[0][1] * y + m[0][2] * z;
    pose->y = m[1][0] * x + m[1][1] * y + m[1][2] * z;
    pose->z = m[2][0] * x + m[2][1] * y + m[2][2] * z + amendment->rise;
}

/* In the unit that the ranges were logged in, so that shrinking them gains nothing by itself. */
static double amended_spread(const rcal_row_sample *sample, const rcal_sample_series *series,
                             const rcal_amendment *amendment) {
    const rcal_screener *s = sample->s;
    rcal_truth truth = s->truth;
    size_t count = 0;
    for (size_t i = series->begin; i < series->end; i++) {
        const rcal_range *row = &sample->rows[i];
        rcal_pose pose = sample->poses[i];
        if (amendment->lag != 0 && !rcal_truth_at(&truth, row->time + amendment->lag, &pose))
            continue;
        amend_pose(amendment, &pose);
        const double expected = s->run->range_count
                                    ? rcal_ideal_reading(row, &pose, amendment->beacons, s->tag_height)
                                    : sample->expected[i];
        sample->scratch[count] = row->range - expected / amendment->range_factor;
        count += isfinite(sample->scratch[count]);
    }
    return error_spread(sample, series, count);
}

double rcal_amendment_gain(const rcal_row_sample *sample, const rcal_amendment *amendment, int a, int b) {
    double sum = 0, rows = 0;
    for (const rcal_sample_series *series = sample->series; series < sample->series + sample->series_count;
         series++) {
        const rcal_range *first = &sample->rows[series->begin];
        if (a >= 0 && rcal_offset_gain(first, a) == 0 && rcal_offset_gain(first, b) == 0)
            continue;
        const double before = isnan(series->error_sd) ? series->range_sd : series->error_sd;
        const double gain = log(before / amended_spread(sample, series, amendment));
        sum += isnan(gain) ? 0 : gain * (double)(series->end - series->begin);
        rows += isnan(gain) ? 0 : (double)(series->end - series->begin);
    }
    return rows > 0 ? sum / rows : 0;
}

rcal_range_model rcal_screening_model(unsigned terms) {
    return (rcal_range_model){RCAL_FAMILY_STUDENT,
                              terms | RCAL_TERM_SCALE | RCAL_TERM_LEVER | RCAL_TERM_RISE | RCAL_TERM_HEIGHTS};
}

/* The run borrows from the sample, but for its ranges, pairs and truth. A range's `line` is its row there. */
static bool amend_run(const rcal_row_sample *sample, const rcal_amendment *amendment, rcal_run *run) {
    const rcal_run *whole = sample->s->run;
    const size_t begin = sample->series->begin, count = sample->series[sample->series_count - 1].end - begin;
    *run = *whole;
    run->beacons = amendment->beacons;
    run->range_count = whole->range_count ? count : 0;
    run->pair_count = count - run->range_count;
    run->ranges = malloc((run->range_count + 1) * sizeof *run->ranges);
    run->pairs = malloc((run->pair_count + 1) * sizeof *run->pairs);
    run->truth = malloc((run->truth_count + 1) * sizeof *run->truth);
    if (!run->ranges || !run->pairs || !run->truth)
        return false;
    for (size_t k = 0, used = 0; used < run->range_count; k++) {
        const size_t i = sample->by_time[k];
        if (i < begin || i >= begin + count)
            continue;
        rcal_range *row = &run->ranges[used++];
        *row = sample->rows[i];
        row->time += amendment->lag;
        row->range *= amendment->range_factor;
        row->line = (int)i;
    }
    for (size_t i = 0; i < run->pair_count; i++) {
        run->pairs[i] = whole->pairs[sample->rows[begin + i].line - 1];
        run->pairs[i].range *= amendment->range_factor;
    }
    for (size_t i = 0; i < run->truth_count; i++) {
        run->truth[i] = whole->truth[i];
        amend_pose(amendment, &run->truth[i]);
    }
    return true;
}

/* Each series' offset is left in its residuals, since it may differ from epoch to epoch. */
static void read_estimate(const rcal_row_sample *sample, const rcal_run *run,
                          const rcal_range_estimate *estimate, double *residuals, rcal_beacon *placed) {
    const rcal_observations *rows = estimate->state.rows;
    if (residuals)
        rcal_range_evaluate(&estimate->state, 0, rows->count,
                            &(rcal_range_pointwise){.residual = sample->scratch});
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        const rcal_paths paths = rcal_group_paths(group);
        double offset = 0;
        for (size_t p = 0; p < paths.count; p++) {
            const int *slot = group->slot[p];
            offset += paths.sign[p] * estimate->point[slot[RCAL_BETA]];
            if (!placed)
                continue;
            rcal_beacon *beacon = &placed[rcal_run_find_beacon(run, rows->beacons[paths.beacon[p]].id)];
            beacon->x = group->base[p][RCAL_BEACON_X] + estimate->point[slot[RCAL_BEACON_X]];
            beacon->y = group->base[p][RCAL_BEACON_Y] + estimate->point[slot[RCAL_BEACON_Y]];
        }
        for (size_t i = group->begin; residuals && i < group->end; i++)
            residuals[run->ranges[(size_t)rows->column[RCAL_COLUMN_INDEX][i]].line] =
                sample->scratch[i] + offset;
    }
}

rcal_status rcal_row_sample_fit(const rcal_row_sample *sample, const rcal_amendment *amendment,
                                rcal_range_model model, rcal_sample_fit *fit, double *residuals,
                                rcal_beacon *placed) {
    *fit = (rcal_sample_fit){.log_posterior = -INFINITY};
    for (size_t i = sample->series->begin; residuals && i < sample->series[sample->series_count - 1].end; i++)
        residuals[i] = NAN;
    rcal_run run;
    RCAL_AUTO(rcal_observations) rows = {0};
    RCAL_AUTO_POINTER(rcal_range_estimate) estimate = NULL;
    const rcal_priors priors = {0};
    const rcal_observation_source source = {.runs = &run,
                                            .run_count = 1,
                                            .tag_height = sample->s->tag_height,
                                            .geometry = model.terms & RCAL_GEOMETRY_TERMS};
    rcal_status status =
        amend_run(sample, amendment, &run) ? rcal_observations_create(&source, &rows, NULL) : RCAL_NO_MEMORY;
    model.terms &= rows.possible_terms;
    /* Only a clock's hypothesis needs the lag followed along the path's bends. */
    if (status == RCAL_OK)
        status = (amendment->lag != 0 ? rcal_range_estimate_create : rcal_range_estimate_try)(
            &rows, model, &priors, NULL, &estimate, NULL);
    if (status == RCAL_OK && isfinite(estimate->mode.log_density)) {
        double sds[rows.slot_count];
        sds[RCAL_TIME_OFFSET] = INFINITY;
        if (amendment->lag != 0 && estimate->mode.usable)
            rcal_range_estimate_sds(estimate, sds);
        *fit = (rcal_sample_fit){estimate->mode.log_density + rcal_range_log_constant(&estimate->posterior) +
                                     (double)rows.count * log(fabs(amendment->range_factor)),
                                 estimate->point[RCAL_TIME_OFFSET], sds[RCAL_TIME_OFFSET], rows.count};
        read_estimate(sample, &run, estimate, residuals, placed);
    }
    free(run.ranges);
    free(run.pairs);
    free(run.truth);
    /* A model that cannot be fitted is an answer. */
    return status == RCAL_NO_MEMORY ? RCAL_OUT_OF_MEMORY(sample->s->error) : RCAL_OK;
}
