/* Makes observations from runs: each measurement beside the truth at its time. */
#include "calib/fit/locate.h"
#include "calib/fit/mean.h"
#include "calib/fit/outline.h"
#include "model/numeric/order.h"
#include "model/truth/heading.h"
#include "model/truth/truth.h"

#include <stdlib.h>

enum { SAMPLES = 1024, ROWS_FOR_THREADS = 8000 };

/* Whether some run's height varies by over 3% of its spread in the plane, which is more than a floor or a
 * field slopes. Under 5 cm is a tracker's jitter or a suspension, and over a metre matters on any site. */
static bool changes_height(const rcal_observation_source *source) {
    for (const rcal_run *run = source->runs; run < source->runs + source->run_count; run++) {
        double sum[3] = {0}, squares[3] = {0}, count = 0;
        for (size_t i = 0; i < run->truth_count; i += run->truth_count / SAMPLES + 1) {
            count++;
            const rcal_pose *pose = &run->truth[i], *first = run->truth;
            const double step[] = {pose->x - first->x, pose->y - first->y, pose->z - first->z};
            for (int k = 0; k < 3; k++) {
                sum[k] += step[k];
                squares[k] += step[k] * step[k];
            }
        }
        for (int k = 0; k < 3; k++)
            squares[k] = fmax(0, squares[k] - sum[k] * sum[k] / count) / count;
        if (sqrt(squares[2]) > fmin(fmax(0.03 * sqrt(squares[0] + squares[1]), 0.05), 1))
            return true;
    }
    return false;
}

/* A central difference, because a truth's jitter would swamp the slope between neighbours. */
static void find_rates(rcal_truth truth, const rcal_pose *now, rcal_body *body) {
    const double reach = fmax(truth.period, 0.05);
    rcal_pose before = *now, after = *now;
    rcal_truth_at(&truth, now->time - reach, &before);
    rcal_truth_at(&truth, now->time + reach, &after);
    const double rate = after.time > before.time ? 1 / (after.time - before.time) : 0;
    body->velocity[0] = (after.x - before.x) * rate;
    body->velocity[1] = (after.y - before.y) * rate;
    body->velocity[2] = (after.z - before.z) * rate;
    body->turn_rate = rcal_wrap_angle(after.heading - before.heading) * rate;
}

/* Where the lagged time has no truth, the row stays, by extrapolation. */
static rcal_body body_at(rcal_truth *truth, double time, double lag, bool geometry) {
    rcal_pose pose = {0};
    const double missing = rcal_truth_at(truth, time + lag, &pose) ? 0 : lag;
    if (missing != 0)
        rcal_truth_at(truth, time, &pose);
    if (!geometry)
        return rcal_level_body(pose.x, pose.y, pose.z, 1, 0);
    rcal_body body = rcal_body_of(&pose);
    find_rates(*truth, &pose, &body);
    for (int k = 0; k < 3; k++)
        body.position[k] += missing * body.velocity[k];
    return body;
}

static void store_motion(rcal_observations *rows, size_t row, const rcal_body *body) {
    for (int k = 0; k < 3; k++) {
        rows->column[RCAL_COLUMN_VELOCITY + k][row] = body->velocity[k];
        for (int j = 0; j < 3; j++)
            rows->column[RCAL_COLUMN_ROTATION + 3 * k + j][row] = body->rotation[k][j];
    }
    rows->column[RCAL_COLUMN_TURN_RATE][row] = body->turn_rate;
}

/* In the plane a beacon with no z is level with the floor, whatever the truth's z. Returns whether
 * all are. */
static bool place_paths(rcal_observations *rows, rcal_group *group, double floor) {
    size_t level = 0;
    const size_t paths = rcal_group_paths(group).count;
    for (size_t p = 0; p < paths; p++) {
        for (rcal_parameter_id id = RCAL_BEACON_X; id <= RCAL_BEACON_Z; id++)
            group->base[p][id] = rows->slots[group->slot[p][id]].origin;
        level += !rows->is_spatial && isnan(group->base[p][RCAL_BEACON_Z]);
        for (rcal_parameter_id id = RCAL_TIME_OFFSET; rows->source.lagged && id <= RCAL_CLOCK_DRIFT; id++)
            group->base[p][id] = -rows->source.lagged[group->slot[p][id]];
    }
    for (size_t p = 0; p < paths && !rows->is_spatial; p++)
        if (isnan(group->base[p][RCAL_BEACON_Z]))
            group->base[p][RCAL_BEACON_Z] = level == paths ? 0 : floor + rows->source.tag_height;
    return level == paths;
}

static void fill_distances(rcal_observations *rows, const rcal_group_values *values, size_t row,
                           const rcal_body *body) {
    rows->column[RCAL_COLUMN_TRUE][row] = rows->column[RCAL_COLUMN_DISTANCE][row] = 0;
    for (size_t p = 0; p < values->paths.count; p++) {
        rcal_prediction prediction;
        rcal_path_predict(values->value[p], 0, body, &prediction);
        rows->column[RCAL_COLUMN_TRUE][row] += values->paths.sign[p] * prediction.distance;
        rows->column[RCAL_COLUMN_DISTANCE][row] += prediction.distance / (double)values->paths.count;
    }
}

static void fill_group(rcal_observations *rows, rcal_group *group, rcal_truth truth) {
    const bool level = place_paths(rows, group, truth.poses[truth.count / 2].z);
    rcal_group_values values;
    rcal_group_values_at(group, rows->rest, &values);
    double *travel = rows->column[RCAL_COLUMN_TRAVEL], last[3] = {0};
    for (size_t i = group->begin; i < group->end; i++) {
        const double time = rows->column[RCAL_COLUMN_TIME][i];
        rcal_body body = body_at(&truth, time, -rcal_path_lag(group->base[0], time - group->last_time),
                                 rows->source.geometry);
        const double step[] = {body.position[0] - last[0], body.position[1] - last[1],
                               body.position[2] - last[2]};
        travel[i] = i > group->begin
                        ? travel[i - 1] + sqrt(rcal_dot(3, step, step)) +
                              RCAL_STANDING_SPEED * (time - rows->column[RCAL_COLUMN_TIME][i - 1])
                        : 0;
        memcpy(last, body.position, sizeof last);
        if (level)
            body.position[2] = body.velocity[2] = 0;
        for (int k = 0; k < 3; k++)
            rows->column[RCAL_COLUMN_POSITION + k][i] = body.position[k];
        if (rows->source.geometry)
            store_motion(rows, i, &body);
        fill_distances(rows, &values, i, &body);
    }
}

/* `poses` has room for the run's truth, or is null without geometry. */
static rcal_status fill_run(rcal_observations *rows, size_t index, rcal_pose *poses, rcal_error *error) {
    const rcal_run *run = &rows->source.runs[index];
    rcal_heading_source source = RCAL_HEADING_UNKNOWN;
    if (poses)
        RCAL_TRY(rcal_heading_along_truth(run, poses, &source, error));
    const rcal_truth truth = rcal_truth_over(poses ? poses : run->truth, run->truth_count);
#pragma omp parallel for schedule(dynamic) if (run->range_count > ROWS_FOR_THREADS)
    for (size_t g = 0; g < rows->group_count; g++)
        if (rows->groups[g].run == index)
            fill_group(rows, &rows->groups[g], truth);
    return RCAL_OK;
}

/* An arm that never swings is the same as a shift of every beacon, and a robot that stands has no lag to
 * show. An axis of the body swings when its direction has an sd of 0.25 or more. */
static void rule_out_unseen(rcal_observations *rows) {
    double swing[3] = {1, 1, 1}, speed = 0;
    const double n = (double)rows->count;
    for (int k = 0; k < 9; k++)
        swing[k % 3] -= pow(rcal_sum(rows->count, rows->column[RCAL_COLUMN_ROTATION + k]) / n, 2);
    for (int k = 0; k < 3; k++)
        speed += rcal_dot(rows->count, rows->column[RCAL_COLUMN_VELOCITY + k],
                          rows->column[RCAL_COLUMN_VELOCITY + k]);
    if (fmax(swing[0], swing[1]) < 0.25 * 0.25)
        rows->possible_terms &= ~(unsigned)(RCAL_TERM_LEVER | RCAL_TERM_BEARING);
    if (speed == 0)
        rows->possible_terms &= ~(unsigned)(RCAL_TERM_LAG | RCAL_TERM_DRIFT | RCAL_TERM_SURVEY);
    for (rcal_slot *slot = rows->slots; slot < rows->slots + rows->slot_count; slot++) {
        /* Tags' heights differ, though a level body cannot tell the first one's from `tag_rise`. */
        if (slot->id == RCAL_LEVER_Z && swing[2] < 0.25 * 0.25 &&
            !(slot->tag > 0 && rows->slots[RCAL_TAG_HEIGHT].name[0]))
            slot->name[0] = '\0';
    }
}

/* The distances of a series that has a beacon which the rows themselves placed. */
static void refill_distances(rcal_observations *rows, const rcal_group *group) {
    rcal_group_values values;
    rcal_group_values_at(group, rows->rest, &values);
    double *const *position = rows->column + RCAL_COLUMN_POSITION;
    for (size_t i = group->begin; i < group->end; i++) {
        const rcal_body body = rcal_level_body(position[0][i], position[1][i], position[2][i], 1, 0);
        fill_distances(rows, &values, i, &body);
    }
}

static rcal_status fill_geometry(rcal_observations *rows, rcal_error *error) {
    size_t longest = 0;
    for (size_t k = 0; k < rows->source.run_count; k++)
        longest = rows->source.runs[k].truth_count > longest ? rows->source.runs[k].truth_count : longest;
    rcal_pose *poses = rows->source.geometry ? malloc((longest + 1) * sizeof *poses) : NULL;
    rcal_status status = poses || !rows->source.geometry ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
    for (size_t k = 0; status == RCAL_OK && k < rows->source.run_count; k++)
        status = fill_run(rows, k, poses, error);
    free(poses);
    if (status != RCAL_OK || !rows->source.geometry) {
        rows->possible_terms &= ~(unsigned)RCAL_GEOMETRY_TERMS;
        return status;
    }
    rule_out_unseen(rows);
    if (rows->forced_terms & RCAL_TERM_SURVEY)
        rcal_locate_beacons(rows);
    for (size_t g = 0; rows->forced_terms & RCAL_TERM_SURVEY && g < rows->group_count; g++)
        refill_distances(rows, &rows->groups[g]);
    return RCAL_OK;
}

static double usual_step(const rcal_observations *rows, rcal_column column) {
    double steps[SAMPLES];
    size_t count = 0;
    for (size_t i = 1; i < rows->count; i += rows->count / SAMPLES + 1)
        if (rows->groups[rcal_observations_group_of(rows, i)].begin < i)
            steps[count++] = rows->column[column][i] - rows->column[column][i - 1];
    return count ? rcal_median(steps, count) : 0;
}

rcal_status rcal_observations_create(const rcal_observation_source *source, rcal_observations *rows,
                                     rcal_error *error) {
    *rows = (rcal_observations){.source = *source, .is_static = source->runs[0].range_count == 0};
    rows->is_spatial = !rows->is_static && changes_height(source);
    rcal_status status = rcal_observations_outline(rows, error);
    if (status == RCAL_OK && !rows->is_static)
        status = fill_geometry(rows, error);
    rows->source.lagged = NULL;
    if (status != RCAL_OK) {
        rcal_observations_free(rows);
        return status;
    }
    rows->usual_distance = rcal_sum(rows->count, rows->column[RCAL_COLUMN_DISTANCE]) / (double)rows->count;
    rows->usual_travel = usual_step(rows, RCAL_COLUMN_TRAVEL);
    rows->usual_period = usual_step(rows, RCAL_COLUMN_TIME);
    if (source->most_rows == 0 || source->most_rows >= rows->count)
        return RCAL_OK;
    rcal_observations all = *rows;
    status = rcal_observations_sample(&all, source->most_rows, rows, error);
    rcal_observations_free(&all);
    return status;
}
