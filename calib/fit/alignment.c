/* Makes observations from runs: each range beside the truth at its time. */
#include "calib/fit/observations.h"
#include "model/truth/heading.h"
#include "model/truth/truth.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_observed(const rcal_run *run, rcal_truth *truth, const rcal_range *range, rcal_pose *pose) {
    return !isnan(run->beacons[range->beacon].x) && rcal_truth_at(truth, range->time, pose);
}

static void count_rows(const rcal_run *run, size_t *counts) {
    rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    rcal_pose pose;
    memset(counts, 0, run->beacon_count * sizeof *counts);
    for (size_t i = 0; i < run->pair_count; i++)
        counts[run->pairs[i].beacon]++;
    for (size_t i = 0; i < run->range_count; i++)
        counts[run->ranges[i].beacon] += is_observed(run, &truth, &run->ranges[i], &pose);
}

/* The groups and the beacons, before there is room for the rows. */
typedef struct {
    rcal_group groups[RCAL_MAX_GROUPS];
    size_t beacon_in_run[RCAL_MAX_GROUPS];
    rcal_beacon beacons[RCAL_MAX_BEACONS];
} outline;

static rcal_status add_groups(rcal_observations *rows, size_t index, outline *plan, rcal_error *error) {
    const rcal_run *run = &rows->source.runs[index];
    size_t counts[RCAL_MAX_BEACONS];
    const size_t before = rows->count;
    if (run->beacon_count > RCAL_MAX_BEACONS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%s: more than %d beacons", run->name, RCAL_MAX_BEACONS);
    if ((run->pair_count > 0) != rows->is_static)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s: runs of pairs.csv and runs of ranges.csv cannot be mixed", run->name);
    count_rows(run, counts);
    for (size_t j = 0; j < run->beacon_count; j++) {
        if (counts[j] == 0)
            continue;
        size_t beacon = 0;
        while (beacon < rows->beacon_count && strcmp(plan->beacons[beacon].id, run->beacons[j].id) != 0)
            beacon++;
        if (beacon == RCAL_MAX_BEACONS || rows->group_count == RCAL_MAX_GROUPS)
            return RCAL_FAIL(error, RCAL_PAST_LIMIT,
                             "%s: the runs hold more than %d beacons, or more than %d beacons times runs",
                             run->name, RCAL_MAX_BEACONS, RCAL_MAX_GROUPS);
        if (beacon == rows->beacon_count)
            plan->beacons[rows->beacon_count++] = run->beacons[j];
        plan->beacon_in_run[rows->group_count] = j;
        plan->groups[rows->group_count++] = (rcal_group){index, beacon, rows->count, rows->count + counts[j]};
        rows->count += counts[j];
        if (rows->source.geometry)
            rows->possible_terms |= isnan(run->beacons[j].z) ? RCAL_TERM_HEIGHTS : RCAL_TERM_RISE;
    }
    if (rows->count == before)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s: no range has both a surveyed beacon and a true position at its time",
                         run->name);
    return RCAL_OK;
}

/* A central difference, because a truth's jitter would swamp the slope between neighbours. */
static rcal_pose velocity_at(rcal_truth *truth, const rcal_pose *now) {
    const double reach = fmax(truth->period, 0.05);
    rcal_pose before = *now, after = *now;
    rcal_truth_at(truth, now->time - reach, &before);
    rcal_truth_at(truth, now->time + reach, &after);
    const double rate = after.time > before.time ? 1 / (after.time - before.time) : 0;
    return (rcal_pose){
        .x = (after.x - before.x) * rate, .y = (after.y - before.y) * rate, .z = (after.z - before.z) * rate};
}

static void fill_row(rcal_observations *rows, size_t row, const rcal_beacon *beacon, rcal_truth *truth,
                     rcal_pose pose) {
    double *const *column = rows->column;
    const double lag = rows->source.lag;
    /* Where the lagged time has no truth, the row stays, by extrapolation. */
    const double missing = lag == 0 || rcal_truth_at(truth, pose.time + lag, &pose) ? 0 : lag;
    const rcal_pose velocity = rows->source.geometry ? velocity_at(truth, &pose) : (rcal_pose){0};
    const bool has_z = !isnan(beacon->z);
    const double dx = pose.x + missing * velocity.x - beacon->x,
                 dy = pose.y + missing * velocity.y - beacon->y;
    const double dz = rows->source.tag_height + (has_z ? pose.z - beacon->z : 0);
    column[RCAL_COLUMN_DISTANCE][row] = sqrt(dx * dx + dy * dy + dz * dz);
    if (!rows->source.geometry)
        return;
    column[RCAL_COLUMN_DX][row] = dx;
    column[RCAL_COLUMN_DY][row] = dy;
    column[RCAL_COLUMN_DZ][row] = dz;
    column[RCAL_COLUMN_VX][row] = velocity.x;
    column[RCAL_COLUMN_VY][row] = velocity.y;
    column[RCAL_COLUMN_VZ][row] = has_z ? velocity.z : 0;
    column[RCAL_COLUMN_COS][row] = cos(pose.heading);
    column[RCAL_COLUMN_SIN][row] = sin(pose.heading);
}

/* `next` is each beacon's next free row. */
static rcal_status fill_ranges(rcal_observations *rows, const rcal_run *run, size_t *next,
                               rcal_error *error) {
    rcal_pose *poses = NULL;
    if (rows->source.geometry) {
        rcal_heading_source source = RCAL_HEADING_UNKNOWN;
        poses = malloc(run->truth_count * sizeof *poses);
        const rcal_status status =
            poses ? rcal_heading_along_truth(run, poses, &source, error) : RCAL_OUT_OF_MEMORY(error);
        if (status != RCAL_OK) {
            free(poses);
            return status;
        }
        if (source != RCAL_HEADING_UNKNOWN)
            rows->possible_terms |= RCAL_TERM_LAG | RCAL_TERM_LEVER;
    }
    rcal_truth truth = rcal_truth_over(poses ? poses : run->truth, run->truth_count);
    for (const rcal_range *range = run->ranges; range < run->ranges + run->range_count; range++) {
        rcal_pose pose;
        if (!is_observed(run, &truth, range, &pose))
            continue;
        const size_t row = next[range->beacon]++;
        rows->column[RCAL_COLUMN_TIME][row] = range->time;
        rows->column[RCAL_COLUMN_RANGE][row] = range->range;
        rcal_truth cursor = truth; /* a copy, so that looking back never costs a search from the start */
        fill_row(rows, row, &run->beacons[range->beacon], &cursor, pose);
    }
    free(poses);
    return RCAL_OK;
}

typedef struct {
    double placement;
    size_t index;
} placed_pair;

static int by_placement(const void *a, const void *b) {
    const placed_pair *p = a, *q = b;
    if (p->placement != q->placement)
        return p->placement < q->placement ? -1 : 1;
    return (p->index > q->index) - (p->index < q->index);
}

/* Without a link column, one tape measure is one placement. */
static rcal_status fill_pairs(rcal_observations *rows, const rcal_run *run, size_t *next, rcal_error *error) {
    placed_pair *order = malloc(run->pair_count * sizeof *order);
    if (!order)
        return RCAL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < run->pair_count; i++)
        order[i] =
            (placed_pair){run->pairs[i].link < 0 ? run->pairs[i].distance : -1.0 - run->pairs[i].link, i};
    qsort(order, run->pair_count, sizeof *order, by_placement);
    size_t placement = 0;
    for (size_t i = 0; i < run->pair_count; i++) {
        const rcal_pair *pair = &run->pairs[order[i].index];
        const size_t row = next[pair->beacon]++;
        placement += i > 0 && order[i].placement != order[i - 1].placement;
        rows->column[RCAL_COLUMN_TIME][row] = (double)placement;
        rows->column[RCAL_COLUMN_RANGE][row] = pair->range;
        rows->column[RCAL_COLUMN_DISTANCE][row] = pair->distance;
    }
    free(order);
    return RCAL_OK;
}

static rcal_status fill_all(rcal_observations *rows, const outline *plan, rcal_error *error) {
    memcpy(rows->groups, plan->groups, rows->group_count * sizeof *rows->groups);
    memcpy(rows->beacons, plan->beacons, rows->beacon_count * sizeof *rows->beacons);
    rcal_status status = RCAL_OK;
    for (size_t index = 0, g = 0; status == RCAL_OK && index < rows->source.run_count; index++) {
        size_t next[RCAL_MAX_BEACONS] = {0};
        for (; g < rows->group_count && rows->groups[g].run == index; g++)
            next[plan->beacon_in_run[g]] = rows->groups[g].begin;
        status = (rows->is_static ? fill_pairs : fill_ranges)(rows, &rows->source.runs[index], next, error);
    }
    return status;
}

rcal_status rcal_observations_create(const rcal_observation_source *source, rcal_observations *rows,
                                     rcal_error *error) {
    *rows = (rcal_observations){.source = *source,
                                .is_static = source->runs[0].pair_count > 0,
                                .possible_terms = (RCAL_TERM_SURVEY - 1) & ~(unsigned)RCAL_GEOMETRY_TERMS};
    rows->source.geometry = source->geometry && !rows->is_static;
    outline *plan = calloc(1, sizeof *plan);
    rcal_status status = plan ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
    for (size_t index = 0; status == RCAL_OK && index < source->run_count; index++)
        status = add_groups(rows, index, plan, error);
    if (status == RCAL_OK)
        status = rcal_observations_allocate(rows, error);
    if (status == RCAL_OK)
        status = fill_all(rows, plan, error);
    free(plan);
    if (status != RCAL_OK)
        rcal_observations_free(rows);
    return status;
}
