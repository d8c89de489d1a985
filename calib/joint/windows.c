#include "calib/joint/windows.h"
#include "calib/joint/mapping.h"
#include "model/numeric/circle.h"
#include "model/numeric/order.h"
#include "model/sensor/path.h"
#include "model/truth/truth.h"

#include <stdlib.h>

enum { MOST_ROWS = 32, STEPS = 8, FRESH_STARTS = 3, SAMPLED_WINDOWS = 9, STARTS_IN_A_SAMPLE = 8 };

/* The turn and shift from the reckoning's frame, about the window's middle, to the world. */
typedef struct {
    double pose[3], error;
} placement;

typedef struct {
    size_t begin, end;
    rcal_reckoned middle;
    placement at;
} window;

/* Some of a window's measurements, each with the robot's reckoned displacement from the middle. */
typedef struct {
    size_t count;
    const rcal_range *range[MOST_ROWS]; /* null for a true pose */
    double moved[MOST_ROWS][2], truth[MOST_ROWS][2];
} sample;

typedef struct {
    const rcal_placing *placing;
    double (*value)[RCAL_PATH_END]; /* for each beacon */
    double size;                    /* m; a usual distance to a beacon */
    rcal_truth truth;
    size_t cursor;
} tracker;

static rcal_reckoned reckoned_at(tracker *t, size_t range) {
    const rcal_placing *p = t->placing;
    const double time = p->run->ranges[range].time - p->run->ranges[0].time;
    return p->reckoning.nodes ? rcal_reckoning_at(&p->reckoning, time, &t->cursor)
                              : (rcal_reckoned){.time = time};
}

static void describe_beacon(tracker *t, size_t j) {
    const rcal_rough *rough = t->placing->rough;
    const rcal_beacon *beacon = &rough->beacons[j];
    double *value = t->value[j];
    value[RCAL_BEACON_X] = beacon->x;
    value[RCAL_BEACON_Y] = beacon->y;
    value[RCAL_BEACON_Z] = isnan(beacon->z) ? rough->floor : beacon->z;
    value[RCAL_TAG_HEIGHT] = t->placing->tag_height;
    value[RCAL_BETA] = rough->offsets[j];
}

static bool open_tracker(tracker *t, const rcal_placing *placing) {
    const rcal_run *run = placing->run;
    *t = (tracker){placing, calloc(run->beacon_count, sizeof *t->value),
                   .truth = rcal_truth_over(run->truth, run->truth_count)};
    double sizes[MOST_ROWS];
    for (size_t k = 0; k < MOST_ROWS; k++) {
        const rcal_range *range = &run->ranges[k * run->range_count / MOST_ROWS];
        const rcal_beacon *a = &placing->rough->beacons[range->beacon],
                          *b = &placing->rough->beacons[range->reference];
        sizes[k] = rcal_is_distance(range->kind)
                       ? fabs(range->range - placing->rough->offsets[range->beacon])
                       : fmax(fabs(range->range), hypot(a->x - b->x, a->y - b->y) / 2);
    }
    t->size = fmax(rcal_median(sizes, MOST_ROWS), 1e-3);
    for (size_t j = 0; t->value && j < run->beacon_count; j++)
        describe_beacon(t, j);
    return t->value;
}

/* With odometry a window needs enough travel to show the heading, but ends before a gyro can drift far.
 * Without, it needs a few beacons, and ends before the robot can get far. */
static window window_from(tracker *t, size_t begin) {
    const rcal_run *run = t->placing->run;
    const rcal_reckoned first = reckoned_at(t, begin);
    const bool odometry = t->placing->reckoning.nodes;
    const size_t fewest = odometry ? MOST_ROWS * 3 / 4 : run->beacon_count < 4 ? 6 : 8;
    size_t end = begin + 1;
    for (; end < run->range_count; end++) {
        const rcal_reckoned next = reckoned_at(t, end);
        const double duration = next.time - first.time;
        const bool enough = odometry
                                ? next.travel - first.travel > fmax(0.25 * t->size, 10 * t->placing->error)
                                : duration > 0.3;
        if ((end - begin >= fewest && enough) || duration > (odometry ? 20 : 5) ||
            next.silent > first.silent + 1)
            break;
    }
    return (window){begin, end, reckoned_at(t, (begin + end) / 2), {{NAN, NAN, NAN}, INFINITY}};
}

static bool is_placed(const tracker *t, const rcal_range *range) {
    return !isnan(t->value[range->beacon][RCAL_BEACON_X]) &&
           (rcal_is_distance(range->kind) || !isnan(t->value[range->reference][RCAL_BEACON_X]));
}

static void take_sample(tracker *t, const window *w, sample *s) {
    const size_t total = w->end - w->begin, picks = total < MOST_ROWS ? total : MOST_ROWS;
    s->count = 0;
    for (size_t k = 0; k < picks; k++) {
        /* Beacons answer in turn, so an even stride could meet the same one every time. */
        const size_t first = k * total / picks,
                     i = w->begin + first + k * k / 3 % ((k + 1) * total / picks - first);
        const rcal_range *range = &t->placing->run->ranges[i];
        const bool placed = is_placed(t, range);
        rcal_pose pose = {0};
        const bool by_truth = (k % 4 == 0 || !placed) && rcal_truth_at(&t->truth, range->time, &pose) &&
                              !rcal_truth_is_sparse(&t->truth);
        if (!placed && !by_truth)
            continue;
        const rcal_reckoned at = reckoned_at(t, i);
        s->range[s->count] = by_truth ? NULL : range;
        s->truth[s->count][0] = pose.x;
        s->truth[s->count][1] = pose.y;
        s->moved[s->count][0] = at.x - w->middle.x;
        s->moved[s->count++][1] = at.y - w->middle.y;
    }
}

/* Normal equations in x, y and the turn, with the right-hand side as a fourth column. */
typedef struct {
    double m[3][4], error, weight;
} equations;

RCAL_INLINE void add_error(equations *e, const double arm[2], const double by_position[2], double error,
                           double softness) {
    const double slope[4] = {by_position[0], by_position[1],
                             by_position[1] * arm[0] - by_position[0] * arm[1], error};
    const double weight = 1 / (fabs(error) + softness);
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 4; b++)
            e->m[a][b] += weight * slope[a] * slope[b];
    e->error += fabs(error);
    e->weight += weight;
}

RCAL_KERNEL static equations equations_at(const tracker *t, const sample *s, const double pose[3],
                                          double softness) {
    const rcal_direction turn = rcal_direction_of(pose[2]);
    equations e = {0};
    for (size_t i = 0; i < s->count; i++) {
        const double *moved = s->moved[i];
        const double arm[2] = {turn.c * moved[0] - turn.s * moved[1], turn.s * moved[0] + turn.c * moved[1]};
        const rcal_body body =
            rcal_level_body(pose[0] + arm[0], pose[1] + arm[1], t->placing->rough->floor, 1, 0);
        if (!s->range[i]) {
            add_error(&e, arm, (double[]){1, 0}, s->truth[i][0] - body.position[0], softness);
            add_error(&e, arm, (double[]){0, 1}, s->truth[i][1] - body.position[1], softness);
            continue;
        }
        const rcal_paths paths = rcal_paths_of(s->range[i]);
        double error = s->range[i]->range, by_position[2] = {0, 0};
        for (size_t k = 0; k < paths.count; k++) {
            rcal_prediction prediction;
            rcal_path_predict(t->value[paths.beacon[k]], 0, &body, &prediction);
            error -= paths.sign[k] * prediction.range;
            by_position[0] += paths.sign[k] * prediction.by_position[0];
            by_position[1] += paths.sign[k] * prediction.by_position[1];
        }
        add_error(&e, arm, by_position, error, softness);
    }
    return e;
}

static void eliminate(double m[3][4], double step[3]) {
    for (int a = 0; a < 3; a++)
        for (int b = a + 1; b < 3; b++)
            for (int c = 3; c >= a; c--)
                m[b][c] -= m[b][a] / m[a][a] * m[a][c];
    for (int a = 2; a >= 0; a--) {
        step[a] = m[a][3] / m[a][a];
        for (int b = a + 1; b < 3; b++)
            step[a] -= m[a][b] / m[a][a] * step[b];
    }
}

/* Reweighted Gauss-Newton. The start pulls as hard as `trust` measurements, which holds what the window
 * cannot see, such as a parked robot's heading. */
static placement refine(const tracker *t, const sample *s, const double start[3], double trust) {
    placement at = {{start[0], start[1], start[2]}, t->size};
    const double arms[3] = {1, 1, 0.1 * t->size}, count = (double)s->count;
    for (int k = 0; s->count > 0; k++) {
        equations e = equations_at(t, s, at.pose, 0.3 * at.error + 1e-9);
        const bool settled = fabs(e.error / count - at.error) < 0.02 * at.error;
        at.error = e.error / count;
        if (k == STEPS || (k > 1 && settled))
            break;
        for (int a = 0; a < 3; a++) {
            const double unit = e.weight / count * arms[a] * arms[a];
            e.m[a][a] += (trust + 1e-4) * unit;
            e.m[a][3] += trust * unit * (start[a] - at.pose[a]);
        }
        double step[3];
        eliminate(e.m, step);
        const double share = fmin(1, fmin(0.5 * t->size / hypot(step[0], step[1]), 1 / fabs(step[2])));
        for (int a = 0; a < 3; a++)
            at.pose[a] += share * step[a];
    }
    return at;
}

/* Starts on the rings of the window's own ranges, at angles that never repeat. */
static placement place_afresh(const tracker *t, const sample *s, size_t seed, int starts) {
    placement best = {{NAN, NAN, NAN}, INFINITY};
    for (int k = 0; s->count > 0 && k < starts; k++) {
        const size_t turn = (seed * (size_t)starts + (size_t)k) % 1000, row = turn % s->count;
        const rcal_direction out = rcal_direction_of(RCAL_GOLDEN_ANGLE * (double)turn);
        double start[3] = {s->truth[row][0], s->truth[row][1],
                           2 * RCAL_PI * (k + 0.37 * (double)(seed % 8)) / starts};
        if (s->range[row]) {
            const double *value = t->value[s->range[row]->beacon];
            const double radius =
                rcal_is_distance(s->range[row]->kind) ? s->range[row]->range - value[RCAL_BETA] : t->size / 2;
            start[0] = value[RCAL_BEACON_X] + radius * out.c;
            start[1] = value[RCAL_BEACON_Y] + radius * out.s;
        }
        const placement found = refine(t, s, start, 0);
        best = found.error < best.error ? found : best;
    }
    return best;
}

double rcal_windows_sample(const rcal_placing *placing) {
    tracker t;
    double errors[SAMPLED_WINDOWS];
    if (!open_tracker(&t, placing))
        return INFINITY;
    for (size_t k = 0; k < SAMPLED_WINDOWS; k++) {
        const window w = window_from(&t, k * placing->run->range_count / SAMPLED_WINDOWS);
        sample s;
        take_sample(&t, &w, &s);
        errors[k] = fmin(place_afresh(&t, &s, k, STARTS_IN_A_SAMPLE).error, 1e300);
    }
    free(t.value);
    return rcal_median(errors, SAMPLED_WINDOWS);
}

/* Where a window's placement puts the robot at another moment of the reckoning. */
static void carry(const window *from, const rcal_reckoned *to, double pose[3]) {
    const rcal_direction turn = rcal_direction_of(from->at.pose[2]);
    const double x = to->x - from->middle.x, y = to->y - from->middle.y;
    pose[0] = from->at.pose[0] + turn.c * x - turn.s * y;
    pose[1] = from->at.pose[1] + turn.s * x + turn.c * y;
    pose[2] = from->at.pose[2];
}

/* A track that goes on from its neighbour stands unless the rival explains the window far better. */
static void place_window(tracker *t, const window *neighbour, window *w, bool afresh) {
    sample s;
    take_sample(t, w, &s);
    const bool follows = neighbour && !isnan(neighbour->at.pose[0]);
    placement rival = w->at;
    if (afresh)
        rival = place_afresh(t, &s, w->begin, follows ? FRESH_STARTS : 4 * STARTS_IN_A_SAMPLE);
    w->at = rival;
    if (!follows)
        return;
    double start[3];
    carry(neighbour, &w->middle, start);
    const placement onward = refine(t, &s, start, t->placing->reckoning.nodes ? 0.3 : 1e-3);
    /* Three measurements can be met exactly from more than one place. */
    const double margin = s.count > 5 ? 0.6 : 0;
    if (!(rival.error < margin * onward.error - 0.002 * t->size))
        w->at = onward;
}

static void lay_places(tracker *t, const window *w) {
    for (size_t i = w->begin; i < w->end; i++) {
        const rcal_reckoned at = reckoned_at(t, i);
        carry(w, &at, t->placing->places[i]);
        t->placing->places[i][2] += t->placing->reckoning.nodes ? at.heading : NAN;
    }
}

static void map_further(tracker *t, const window *w, rcal_baseline_sums *sums) {
    const rcal_placing *p = t->placing;
    for (size_t i = w->begin; i < w->end && !isnan(w->at.pose[0]); i++) {
        const int j = p->run->ranges[i].beacon;
        if (!isnan(p->rough->beacons[j].x) || !rcal_is_distance(p->run->ranges[i].kind))
            continue;
        rcal_baseline_add(&sums[j], p->places[i], p->run->ranges[i].range);
        if (!rcal_baseline_is_wide(&sums[j]))
            continue;
        rcal_map_one(p->run, j, p->places, w->end, &p->rough->beacons[j]);
        describe_beacon(t, (size_t)j);
    }
}

/* A robot without odometry is taken along straight lines between the windows' middles. */
static void join_windows(tracker *t, const window *windows, size_t count) {
    for (size_t k = 0, i = 0; k + 1 < count; k++) {
        const window *a = &windows[k], *b = a + 1;
        for (i = k > 0 ? i : (a->begin + a->end) / 2; i < (b->begin + b->end) / 2; i++) {
            const double w =
                (reckoned_at(t, i).time - a->middle.time) / (b->middle.time - a->middle.time + 1e-9);
            for (int axis = 0; axis < 2; axis++)
                t->placing->places[i][axis] = a->at.pose[axis] + w * (b->at.pose[axis] - a->at.pose[axis]);
        }
    }
}

static void place_all(tracker *t, window *windows, size_t count, rcal_baseline_sums *sums, double *errors) {
    /* A map that the odometry made starts in the odometry's frame. */
    const window origin = {.at = {{0, 0, 0}, 0}};
    const bool reckoned = t->placing->rough->mapped && t->placing->reckoning.nodes;
    for (size_t k = 0; k < count; k++) {
        place_window(t, k > 0 ? &windows[k - 1] : reckoned ? &origin : NULL, &windows[k], true);
        lay_places(t, &windows[k]);
        map_further(t, &windows[k], sums);
    }
    /* What was learned late, such as the heading of a robot that started parked, is taken back. */
    for (size_t k = count; k-- > 0;) {
        if (k + 1 < count)
            place_window(t, &windows[k + 1], &windows[k], false);
        lay_places(t, &windows[k]);
        errors[k] = fmin(windows[k].at.error, t->size);
    }
    if (!t->placing->reckoning.nodes)
        join_windows(t, windows, count);
    t->placing->rough->spread = sqrt(RCAL_PI / 2) * rcal_median(errors, count);
}

bool rcal_windows_place(rcal_placing *placing) {
    const rcal_run *run = placing->run;
    tracker t;
    const bool opened = open_tracker(&t, placing);
    size_t count = 0;
    for (size_t begin = 0; begin < run->range_count; count++)
        begin = window_from(&t, begin).end;
    window *windows = calloc(count + 1, sizeof *windows);
    double *errors = calloc(count + 1, sizeof *errors);
    rcal_baseline_sums *sums = calloc(run->beacon_count, sizeof *sums);
    const bool allocated = opened && windows && errors && sums;
    for (size_t k = 0; allocated && k < count; k++)
        windows[k] = window_from(&t, k > 0 ? windows[k - 1].end : 0);
    if (allocated)
        place_all(&t, windows, count, sums, errors);
    free(t.value);
    free(windows);
    free(errors);
    free(sums);
    return allocated;
}
