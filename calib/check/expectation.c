#include "calib/check/expectation.h"

#include "model/sensor/memory.h"
#include "model/truth/heading.h"

#include <stdlib.h>
#include <string.h>

static bool applies(const rcal_adjustment *adjustment, const rcal_expected_series *series, size_t path) {
    const rcal_repetition each = rcal_parameter_at(adjustment->id)->each;
    return each == RCAL_EACH_BEACON ? adjustment->owner == (size_t)series->paths.beacon[path]
                                    : each != RCAL_EACH_TAG || adjustment->owner == series->group->tag;
}

bool rcal_adjustment_bears_on(const rcal_adjustment *adjustment, const rcal_expected_series *series) {
    return applies(adjustment, series, 0) || (series->paths.count > 1 && applies(adjustment, series, 1));
}

/* A row whose lagged time has no truth takes the pose at its stamp. Velocities are needed for a lag alone. */
static rcal_body body_at(rcal_expectation *e, size_t row, double lag, bool moving) {
    if (e->rows->is_static)
        return rcal_level_body(e->rows->column[RCAL_COLUMN_DISTANCE][row], 0, 0, 1, 0);
    const double stamp = e->rows->column[RCAL_COLUMN_TIME][row], reach = fmax(e->truth.period, 0.05);
    rcal_pose pose = {0};
    if (!rcal_truth_at(&e->truth, stamp + lag, &pose))
        rcal_truth_at(&e->truth, stamp, &pose);
    rcal_body body = rcal_body_of(&pose);
    rcal_pose later;
    rcal_truth ahead = e->truth;
    if (moving && rcal_truth_at(&ahead, pose.time + reach, &later)) {
        body.velocity[0] = (later.x - pose.x) / reach;
        body.velocity[1] = (later.y - pose.y) / reach;
        body.velocity[2] = (later.z - pose.z) / reach;
        body.turn_rate = (later.heading - pose.heading) / reach;
    }
    return body;
}

enum { KNOWN_BODIES = 4093 }; /* a prime, so that rows at any stride fill the table */

struct rcal_known_body {
    size_t row_after; /* 0 while it is empty */
    double lag;
    bool moving;
    rcal_body body;
};

static const rcal_body *known_body(rcal_expectation *e, const rcal_expected_series *series, size_t row,
                                   const double *value, unsigned terms) {
    const double age =
        e->rows->is_static ? 0 : e->rows->column[RCAL_COLUMN_TIME][row] - series->group->last_time;
    const double lag = rcal_path_lag(value, age);
    const bool moving = terms & (RCAL_TERM_LAG | RCAL_TERM_DRIFT);
    struct rcal_known_body *known = &e->known[row % KNOWN_BODIES];
    if (known->row_after != row + 1 || known->lag != lag || known->moving != moving) {
        *known = (struct rcal_known_body){row + 1, lag, moving, body_at(e, row, lag, moving)};
        known->body.age = age;
    }
    return &known->body;
}

static unsigned terms_in_use(const rcal_expectation *e, unsigned terms) {
    return e->rows->is_static ? terms & RCAL_TERM_CURVE : terms;
}

/* Of the part of the mean that an offset cannot be told from. */
static double offset_variance(const rcal_expectation *e, const rcal_path *path,
                              const rcal_prediction *prediction, bool alone) {
    double variance =
        alone ? pow(path->sd[RCAL_KAPPA] * (prediction->distance - e->calibration->pivot_distance), 2) : 0;
    for (rcal_parameter_id id = RCAL_BETA; id < (e->rows->is_static ? RCAL_HEIGHT : RCAL_PATH_END); id++)
        variance += pow(path->sd[id] * prediction->by[id], 2);
    return variance;
}

rcal_expected_row rcal_expect_row(rcal_expectation *e, const rcal_expected_series *series, size_t row) {
    rcal_expected_row expected = {.residual = e->rows->column[RCAL_COLUMN_RANGE][row]};
    const rcal_body *body = known_body(e, series, row, series->path[0].value, series->path[0].terms);
    double variance = 0, shared[RCAL_PATH_END] = {0};
    for (size_t p = 0; p < series->paths.count; p++) {
        const rcal_path *path = &series->path[p];
        rcal_prediction prediction;
        rcal_path_predict(path->value, terms_in_use(e, path->terms), body, &prediction);
        expected.residual -= series->paths.sign[p] * prediction.range;
        expected.distance += prediction.distance / (double)series->paths.count;
        variance += offset_variance(e, path, &prediction, series->paths.count == 1);
        for (rcal_parameter_id id = RCAL_TIME_OFFSET; id <= RCAL_TAG_OFFSET; id++)
            shared[id] += series->paths.sign[p] * prediction.by[id] * path->sd[id];
    }
    expected.offset_sd = sqrt(variance);
    expected.sd = sqrt(variance + (e->rows->is_static ? 0 : rcal_dot(RCAL_PATH_END, shared, shared)));
    return expected;
}

rcal_adjusted_series rcal_adjust_series(const rcal_expected_series *series,
                                        const rcal_adjustments *adjustments) {
    rcal_adjusted_series adjusted = {.series = series, .adjustments = adjustments};
    for (size_t p = 0; p < series->paths.count; p++) {
        adjusted.terms[p] = series->path[p].terms;
        memcpy(adjusted.value[p], series->path[p].value, sizeof adjusted.value[p]);
        for (size_t k = 0; k < adjustments->count; k++) {
            const rcal_adjustment *adjustment = &adjustments->items[k];
            adjusted.terms[p] |= rcal_parameter_at(adjustment->id)->term;
            if (applies(adjustment, series, p)) {
                adjusted.value[p][adjustment->id] += adjustment->value;
                adjusted.sign[p][k] = series->paths.sign[p];
            }
        }
    }
    return adjusted;
}

rcal_expected_row rcal_expect_adjusted(rcal_expectation *e, const rcal_adjusted_series *adjusted, size_t row,
                                       double *slopes) {
    const rcal_paths *paths = &adjusted->series->paths;
    rcal_expected_row expected = {.residual = e->rows->column[RCAL_COLUMN_RANGE][row]};
    const rcal_body *body = known_body(e, adjusted->series, row, adjusted->value[0], adjusted->terms[0]);
    for (size_t p = 0; p < paths->count; p++) {
        rcal_prediction prediction;
        rcal_path_predict(adjusted->value[p], terms_in_use(e, adjusted->terms[p]), body, &prediction);
        expected.residual -= paths->sign[p] * prediction.range;
        expected.distance += prediction.distance / (double)paths->count;
        for (size_t k = 0; slopes && k < adjusted->adjustments->count; k++)
            slopes[k] = (p ? slopes[k] : 0) +
                        adjusted->sign[p][k] * prediction.by[adjusted->adjustments->items[k].id];
    }
    return expected;
}

static double noise_quantile(const rcal_noise *noise, double distance, double share) {
    double high =
               20 * (noise->value[RCAL_SIGMA] + noise->value[RCAL_TAU]) * rcal_noise_stretch(noise, distance),
           low = -high;
    for (int step = 0; step < 24; step++) {
        double middle = (low + high) / 2, below;
        rcal_noise_cdf(noise, 1, &middle, &distance, &below);
        *(below < share ? &low : &high) = middle;
    }
    return (low + high) / 2;
}

/* A tape measure has no geometry: the beacon is at the origin and the tag along x. */
static void lay_tape(const rcal_expectation *e, rcal_expected_series *series) {
    const rcal_run *run = e->rows->source.runs;
    double *value = series->path[0].value;
    value[RCAL_BEACON_X] = value[RCAL_BEACON_Y] = value[RCAL_BEACON_Z] = value[RCAL_HEIGHT] =
        value[RCAL_TAG_HEIGHT] = 0;
    if (!run->pairs[(size_t)e->rows->column[RCAL_COLUMN_INDEX][series->group->begin]].has_from)
        return;
    const size_t from = series->group->reference;
    value[RCAL_TAG_OFFSET] = rcal_calibration_beacon(e->calibration, e->rows->beacons[from].id)->offset;
    series->offsets = (rcal_paths){2, {(int)series->group->beacon, (int)from}, {1, 1}};
}

static void describe_series(rcal_expectation *e, const rcal_group *group, const rcal_floor *floor,
                            rcal_expected_series *series) {
    const rcal_calibration *c = e->calibration;
    const rcal_observations *rows = e->rows;
    *series = (rcal_expected_series){.group = group,
                                     .paths = rcal_group_paths(group),
                                     .offsets = rcal_group_paths(group),
                                     .noise = rcal_noise_of_kind(c, group->kind),

                                     .first = group->begin};
    for (size_t p = 0; p < series->paths.count; p++)
        series->path[p] =
            rcal_path_of(c, floor, rows->tags[group->tag], &rows->beacons[series->paths.beacon[p]]);
    if (rows->is_static)
        lay_tape(e, series);
    const size_t count = group->end - group->begin;
    series->distance = rcal_sum(count, rows->column[RCAL_COLUMN_DISTANCE] + group->begin) / (double)count;
    if (series->noise.family == RCAL_FAMILY_NLOS && c->blockage.length > 0)
        series->noise.value[RCAL_PI_NLOS] =
            rcal_blockage_chance(&c->blockage, series->path[0].blockage, series->distance, c->pivot_distance);
    const double quartiles_apart = 1.349; /* sds */
    series->centre = noise_quantile(&series->noise, series->distance, 0.5);
    series->spread = (noise_quantile(&series->noise, series->distance, 0.75) -
                      noise_quantile(&series->noise, series->distance, 0.25)) /
                     quartiles_apart;
}

rcal_status rcal_expectation_create(const rcal_calibration *calibration, const rcal_observations *rows,
                                    rcal_expectation *e, rcal_error *error) {
    const rcal_run *run = rows->source.runs;
    *e = (rcal_expectation){.calibration = calibration,
                            .rows = rows,
                            .series = malloc(rows->group_count * sizeof *e->series),
                            .poses = malloc((run->truth_count + 1) * sizeof *e->poses),
                            .known = calloc(KNOWN_BODIES, sizeof *e->known)};
    rcal_heading_source source;
    const rcal_status status = e->series && e->poses && e->known
                                   ? rcal_heading_along_truth(run, e->poses, &source, error)
                                   : RCAL_OUT_OF_MEMORY(error);
    if (status != RCAL_OK) {
        rcal_expectation_free(e);
        return status;
    }
    e->truth = rcal_truth_over(e->poses, run->truth_count);
    /* The truth says where the floor is, whichever it was that the calibration saw. */
    rcal_floor floor = {0};
    for (size_t i = 0; i < run->truth_count; i++)
        floor.z += run->truth[i].z / (double)run->truth_count;
    for (size_t g = 0; g < rows->group_count; g++)
        describe_series(e, &rows->groups[g], &floor, &e->series[g]);
    return RCAL_OK;
}

void rcal_expectation_free(rcal_expectation *expectation) {
    free(expectation->series);
    free(expectation->poses);
    free(expectation->known);
    *expectation = (rcal_expectation){0};
}
