#include "calib/joint/mapping.h"
#include "calib/joint/windows.h"
#include "filter/replay/align.h"
#include "model/kind.h"
#include "model/layout.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/truth/truth.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void rcal_rough_free(rcal_rough *rough) {
    free(rough->poses);
    free(rough->beacons);
    free(rough->offsets);
    *rough = (rcal_rough){0};
}

/* With no truth, z is counted from the floor unless the beacons are more than a few storeys from it. */
static double floor_of(const rcal_run *run) {
    const double tallest = 12, usual_mounting = 1;
    double sum = 0, lowest = NAN;
    for (size_t i = 0; i < run->truth_count; i++)
        sum += run->truth[i].z;
    for (size_t j = 0; j < run->beacon_count; j++)
        lowest = fmin(lowest, run->beacons[j].z);
    if (run->truth_count > 0)
        return sum / (double)run->truth_count;
    return lowest > tallest || lowest < -usual_mounting ? lowest - usual_mounting : 0;
}

typedef struct {
    size_t heard, placed, ranges;
} census;

static census take_census(const rcal_run *run, const rcal_beacon *beacons) {
    bool heard[RCAL_MAX_BEACONS] = {false};
    census c = {0};
    for (const rcal_range *range = run->ranges; range < run->ranges + run->range_count; range++) {
        heard[range->beacon] = true;
        heard[range->reference] |= !rcal_is_distance(range->kind);
        c.ranges += rcal_is_distance(range->kind);
    }
    for (size_t j = 0; j < run->beacon_count; j++) {
        c.heard += heard[j];
        c.placed += heard[j] && !isnan(beacons[j].x);
    }
    return c;
}

static bool has_dense_truth(const rcal_run *run) {
    const rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    return run->truth_count > 1 && !rcal_truth_is_sparse(&truth);
}

/* Radios whose antenna delay was never set read long by more than the site is wide. A robot that roams among
 * its beacons is in the middle on average, which gives each offset well enough to start from. */
static void try_offsets(rcal_placing *p, double *scratch) {
    const rcal_run *run = p->run;
    const rcal_layout layout = rcal_layout_of(p->rough->beacons, run->beacon_count, NAN);
    const double without = p->error = rcal_windows_sample(p);
    if (without < 0.1 * layout.reach)
        return;
    double total = 0;
    for (size_t j = 0; j < run->beacon_count; j++) {
        const rcal_beacon *beacon = &p->rough->beacons[j];
        size_t count = 0;
        for (const rcal_range *range = run->ranges; range < run->ranges + run->range_count; range++)
            if (range->beacon == (int)j && rcal_is_distance(range->kind))
                scratch[count++] = range->range;
        if (count > 0 && !isnan(beacon->x))
            p->rough->offsets[j] =
                rcal_median(scratch, count) - hypot(beacon->x - layout.x, beacon->y - layout.y);
        total += p->rough->offsets[j];
    }
    p->error = 0;
    const double with =
        total > 0.5 * layout.reach * (double)layout.surveyed ? rcal_windows_sample(p) : INFINITY;
    p->error = with < 0.5 * without ? with : without;
    if (!(with < 0.5 * without))
        memset(p->rough->offsets, 0, run->beacon_count * sizeof *p->rough->offsets);
}

/* Ranges between beacons cannot tell a map from its mirror image, but the turns of the odometry can. */
static void try_mirror(rcal_placing *p) {
    const double before = rcal_windows_sample(p);
    for (int flip = 0; flip < 2; flip++) {
        for (size_t j = 0; j < p->run->beacon_count; j++)
            p->rough->beacons[j].y *= -1;
        if (flip == 0 && rcal_windows_sample(p) < before)
            return;
    }
}

static rcal_status make_map(rcal_placing *p, const census *c, rcal_error *error) {
    const rcal_run *run = p->run;
    rcal_rough *rough = p->rough;
    const bool reckons = p->reckoning.nodes && c->ranges > 0;
    rough->mapped = true;
    if (reckons &&
        rcal_map_from_odometry(run, &p->reckoning, rough->beacons, &rough->turn_gain, &rough->gyro_bias) > 0)
        return RCAL_OK;
    if (rcal_map_from_pairs(run, rough->beacons) > 0) {
        if (p->reckoning.nodes)
            try_mirror(p);
        return RCAL_OK;
    }
    if (reckons)
        return RCAL_FAIL(
            error, RCAL_BAD_INPUT,
            "%s: the robot keeps too near one line or one spot to map the unsurveyed beacons: drive a "
            "loop among them, or survey three",
            run->name);
    return RCAL_FAIL(
        error, RCAL_BAD_INPUT,
        "%s: %zu of the %zu beacons heard are surveyed, and there is no truth%s: survey three, or add "
        "%sranges between the beacons in pairs.csv",
        run->name, c->placed, c->heard,
        p->reckoning.nodes ? ", and time differences alone start no map" : " and no odometry",
        p->reckoning.nodes ? "" : "odometry.csv, or ");
}

static void move_point(const rcal_alignment *motion, double *x, double *y) {
    double moved[3];
    rcal_alignment_apply(motion, (double[]){*x, *y, 0}, moved);
    *x = moved[0], *y = moved[1];
}

static double misfit_of(const rcal_alignment *motion, const rcal_point_pair *pairs, size_t count) {
    double squares = 0, moved[3];
    for (const rcal_point_pair *pair = pairs; pair < pairs + count; pair++) {
        rcal_alignment_apply(motion, pair->from, moved);
        squares += pow(moved[0] - pair->to[0], 2) + pow(moved[1] - pair->to[1], 2);
    }
    return squares;
}

/* Lays the map on whatever is known of the user's frame, and failing that on the robot's first pose. False
 * without memory. */
static bool align_map(rcal_placing *p, const rcal_beacon *known) {
    const rcal_run *run = p->run;
    rcal_beacon *beacons = p->rough->beacons;
    rcal_point_pair *pairs = malloc((run->beacon_count + run->truth_count) * sizeof *pairs);
    if (!pairs)
        return false;
    size_t count = 0;
    *pairs = (rcal_point_pair){{p->places[0][0], p->places[0][1]}};
    for (size_t j = 0; j < run->beacon_count; j++)
        if (!isnan(known[j].x) && !isnan(beacons[j].x))
            pairs[count++] = (rcal_point_pair){{beacons[j].x, beacons[j].y}, {known[j].x, known[j].y}};
    for (size_t k = 0, i = 0; k < run->truth_count; k++) {
        while (i + 1 < run->range_count && run->ranges[i].time < run->truth[k].time)
            i++;
        pairs[count++] =
            (rcal_point_pair){{p->places[i][0], p->places[i][1]}, {run->truth[k].x, run->truth[k].y}};
    }
    p->rough->mapped = count < 2;
    const double facing = p->reckoning.nodes ? p->places[0][2] : 0, c = cos(facing), s = sin(facing);
    rcal_alignment motion = {
        {{c, s}, {-s, c}}, {pairs->from[0], pairs->from[1]}, {pairs->to[0], pairs->to[1]}};
    if (count > 1)
        motion = rcal_align(pairs, count, RCAL_ALIGN_PLANE);
    if (count > 2 && !p->reckoning.nodes) {
        const rcal_alignment mirrored = rcal_align(pairs, count, RCAL_ALIGN_MIRRORED);
        motion = misfit_of(&mirrored, pairs, count) < misfit_of(&motion, pairs, count) ? mirrored : motion;
    }
    free(pairs);
    const double turn = atan2(motion.rotation[1][0], motion.rotation[0][0]);
    for (size_t i = 0; i < run->range_count; i++) {
        move_point(&motion, &p->places[i][0], &p->places[i][1]);
        p->places[i][2] += turn;
    }
    for (size_t j = 0; j < run->beacon_count; j++) {
        move_point(&motion, &beacons[j].x, &beacons[j].y);
        beacons[j] = isnan(known[j].x) ? beacons[j] : known[j];
    }
    return true;
}

static rcal_status place_run(rcal_placing *p, const rcal_beacon *known, rcal_error *error) {
    const rcal_run *run = p->run;
    const census c = take_census(run, known);
    const bool by_truth = has_dense_truth(run), reckons = p->reckoning.nodes;
    const size_t fewest = (reckons ? 1 : 2) + (c.ranges == 0);
    if (!by_truth && c.heard < fewest)
        return RCAL_FAIL(
            error, RCAL_BAD_INPUT,
            "%s: with no truth and no odometry, %s cannot say where the robot is, so nothing can be "
            "calibrated: add beacons or odometry.csv",
            run->name, c.heard == 1 ? "one beacon" : "the differences between two beacons");
    const bool maps = !by_truth && c.placed < 3 && c.placed < c.heard;
    rcal_run blind = *run;
    blind.truth_count = by_truth ? run->truth_count : 0;
    p->run = &blind;
    const rcal_status status = maps ? make_map(p, &c, error) : RCAL_OK;
    if (!maps && c.ranges > 0 && c.placed >= 3)
        try_offsets(p, p->places[0]);
    for (size_t i = 0; i < run->range_count; i++)
        p->places[i][0] = NAN;
    const bool placed = status == RCAL_OK && rcal_windows_place(p);
    p->run = run;
    if (!placed)
        return status == RCAL_OK ? RCAL_OUT_OF_MEMORY(error) : status;
    if (isnan(p->places[0][0]))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: no range meets a surveyed beacon or a true pose",
                         run->name);
    return !maps || align_map(p, known) ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
}

/* A robot on wheels keeps to the floor. Any other takes its height from the truth, if the beacons'
 * are known. */
static void write_poses(const rcal_placing *p) {
    rcal_truth truth = rcal_truth_over(p->run->truth, p->run->truth_count);
    bool climbs = !p->reckoning.nodes;
    for (size_t j = 0; j < p->run->beacon_count; j++)
        climbs &= !isnan(p->run->beacons[j].z);
    rcal_pose pose = {.z = p->rough->floor};
    const rcal_range *ranges = p->run->ranges;
    rcal_rough *rough = p->rough;
    for (size_t i = 0; i < p->run->range_count; i++) {
        if (climbs)
            rcal_truth_at(&truth, ranges[i].time, &pose);
        if (i == 0 || ranges[i].time > ranges[i - 1].time)
            rough->poses[rough->count++] = (rcal_pose){
                .time = ranges[i].time, p->places[i][0], p->places[i][1], pose.z, p->places[i][2]};
    }
}

static void recall_beacons(const rcal_run *run, const rcal_rough *earlier, size_t earlier_count,
                           rcal_beacon *known) {
    memcpy(known, run->beacons, run->beacon_count * sizeof *known);
    for (size_t k = 0; earlier && k < earlier_count; k++) {
        const int j = rcal_run_find_beacon(run, earlier->beacons[k].id);
        if (j >= 0 && isnan(known[j].x)) {
            known[j].x = earlier->beacons[k].x;
            known[j].y = earlier->beacons[k].y;
        }
    }
}

rcal_status rcal_rough_find(const rcal_run *run, double tag_height, const rcal_rough *earlier,
                            size_t earlier_beacons, rcal_rough *rough, rcal_error *error) {
    *rough = (rcal_rough){.floor = floor_of(run), .turn_gain = 1};
    if (run->range_count == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: there are no ranges to place the robot by", run->name);
    RCAL_SCRATCH(rcal_beacon, known, run->beacon_count, error);
    rough->poses = malloc(run->range_count * sizeof *rough->poses);
    rough->beacons = malloc(run->beacon_count * sizeof *rough->beacons);
    rough->offsets = calloc(run->beacon_count, sizeof *rough->offsets);
    rcal_placing p = {run, rough, tag_height, .places = malloc(run->range_count * sizeof *p.places)};
    rcal_status status = RCAL_OK;
    if (!rough->poses || !rough->beacons || !rough->offsets || !p.places ||
        (run->step_count > 0 && !rcal_reckoning_create(&p.reckoning, run, run->ranges[0].time)))
        status = RCAL_OUT_OF_MEMORY(error);
    if (status == RCAL_OK) {
        recall_beacons(run, earlier, earlier_beacons, known);
        memcpy(rough->beacons, known, run->beacon_count * sizeof *known);
        if (p.reckoning.nodes)
            rcal_reckoning_integrate(&p.reckoning, 1, 0, 0);
        status = place_run(&p, known, error);
    }
    if (status == RCAL_OK)
        write_poses(&p);
    else
        rcal_rough_free(rough);
    rcal_reckoning_free(&p.reckoning);
    free(p.places);
    return status;
}
