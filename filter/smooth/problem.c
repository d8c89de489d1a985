/* Lays a problem out: its states, keyframes and rows. */
#include "filter/smooth/body.h"
#include "filter/smooth/rows.h"
#include "model/truth/truth.h"

#include <stdlib.h>

/* Closer keyframes than this many measurements add work and nothing else. */
enum { FEWEST_IN_A_SEGMENT = 3, MOST_IN_A_GAP = 64 };

rcal_link rcal_link_known(const double value[RCAL_PATH_END]) {
    rcal_link link = {0};
    for (rcal_parameter_id id = 0; id < RCAL_PATH_END; id++) {
        link.value[id] = value[id];
        link.unknown[id] = RCAL_KNOWN;
    }
    return link;
}

/* A track remembers its past for the time in which the motion's noise grows to what the ranges can see. */
double rcal_problem_spacing(const rcal_problem_spec *spec) {
    const double *value = spec->value, sigma = value[RCAL_SIGMA];
    double spacing = INFINITY;
    for (const rcal_leg *leg = spec->legs; leg < spec->legs + spec->leg_count; leg++) {
        const rcal_run *run = leg->run;
        const double duration = fmax(run->ranges[run->range_count - 1].time - run->ranges[0].time, 1e-3);
        const double information =
            (double)run->range_count / duration / (spec->spatial ? 3 : 2) / (sigma * sigma);
        double acceleration = spec->spatial ? value[RCAL_VERTICAL_NOISE] : 0, travel = 0, swept = 0;
        for (size_t i = 0; leg->odometry && i < run->step_count; i++) {
            travel += fabs(run->steps[i].distance) + fabs(run->steps[i].lateral);
            swept += fabs(run->steps[i].dheading);
        }
        if (leg->odometry) {
            const double speed = travel / duration;
            const double slip =
                pow(value[RCAL_SLIP_BY_TIME], 2) + pow(value[RCAL_SLIP_BY_DISTANCE], 2) * speed;
            const double turning =
                pow(value[RCAL_HEADING_NOISE], 2) + pow(value[RCAL_TURNING_NOISE], 2) * swept / duration;
            spacing = fmin(spacing, 0.5 / sqrt(slip * information));
            spacing = fmin(spacing, pow(turning * speed * speed * information, -0.25));
            /* The odometry's shape is turned as a whole, which suits a segment of up to a radian. */
            spacing = fmin(spacing, fmin(duration / swept, duration / 8));
        } else {
            acceleration = fmax(acceleration, value[RCAL_ACCELERATION_NOISE]);
        }
        spacing = fmin(spacing, 2 * pow(acceleration * acceleration * information, -0.25));
    }
    return spacing;
}

static int take(int *next, bool wanted, int count) {
    *next += wanted ? count : 0;
    return wanted ? *next - count : RCAL_NO_STATE;
}

static rcal_states states_of(const rcal_problem_spec *spec) {
    bool reckons = false, coasts = false, truth = false;
    size_t links = 0;
    for (const rcal_leg *leg = spec->legs; leg < spec->legs + spec->leg_count; leg++) {
        reckons = reckons || leg->odometry;
        coasts = coasts || !leg->odometry;
        truth = truth || leg->truth;
        links = rcal_link_count(leg->run) > links ? rcal_link_count(leg->run) : links;
    }
    const bool spins = coasts && spec->has_facing;
    const bool placed[RCAL_AXES] = {true, true, spec->spatial, reckons || spins};
    const bool rated[RCAL_AXES] = {coasts, coasts, spec->spatial, spins};
    const double *value = spec->value;
    rcal_states s = {0};
    for (size_t axis = 0; axis < RCAL_AXES; axis++) {
        s.position[axis] = take(&s.count, placed[axis], 1);
        s.rate[axis] = take(&s.count, rated[axis], 1);
    }
    s.moving = s.count;
    s.gyro_wander = take(&s.count, reckons && value[RCAL_GYRO_WANDER] > 0, 1);
    s.current = take(&s.count, reckons && value[RCAL_CURRENT] > 0, 2);
    s.truth_drift = take(&s.count, truth && value[RCAL_TRUTH_DRIFT] > 0, spec->spatial ? 3 : 2);
    s.common = take(&s.count, value[RCAL_CORRELATED_SIGMA] > 0 && spec->common > 0, 1);
    s.lasting = take(&s.count, value[RCAL_CORRELATED_SIGMA] > 0,
                     links < RCAL_MAX_LASTING ? (int)links : RCAL_MAX_LASTING);
    return s;
}

/* Puts keyframes at ranges, from the first to the last. Returns their count; `out` may be null. */
static size_t place_keyframes(const rcal_leg *leg, double spacing, double lag, rcal_keyframe *out) {
    const rcal_range *ranges = leg->run->ranges;
    const size_t last = leg->run->range_count - 1;
    size_t count = 0;
    for (size_t i = 0, previous = 0; i <= last; i++) {
        const double gap = ranges[i].time - ranges[previous].time;
        const bool suspect = leg->suspect && (leg->suspect[i] || leg->suspect[i < last ? i + 1 : i]);
        const double least = suspect ? spacing / 16 : spacing;
        const bool due =
            gap >= least && (suspect || i >= previous + FEWEST_IN_A_SEGMENT || gap >= 4 * spacing);
        if (out && i > 0)
            out[count - 1].suspect |= leg->suspect && leg->suspect[i];
        /* Dead reckoning through a long gap bends more than one segment can. */
        const bool bridged = leg->odometry && i > 0 && ranges[i].time - ranges[i - 1].time > 8 * spacing;
        const size_t pieces = bridged ? (size_t)fmin(gap / (4 * spacing), MOST_IN_A_GAP) : 1;
        for (size_t piece = 1; piece < pieces; piece++, count++)
            if (out)
                out[count].time =
                    ranges[previous].time - ranges[0].time + gap * (double)piece / (double)pieces + lag;
        if (i > 0 && !((due || bridged) && ranges[last].time - ranges[i].time >= least / 2)) {
            previous = bridged ? i : previous;
            continue;
        }
        if (out)
            out[count].time = ranges[i].time - ranges[0].time + lag;
        count++;
        previous = i;
    }
    if (out)
        out[count].time = fmax(ranges[last].time - ranges[0].time, 1e-3) + lag;
    return count + 1;
}

static void share_out_truth(rcal_problem *p, const rcal_leg_state *leg) {
    const rcal_run *run = leg->given.run;
    for (size_t i = 0, k = leg->first_keyframe; leg->given.truth && i < run->truth_count; i++) {
        const double time = run->truth[i].time - leg->origin;
        while (k + 2 < leg->end_keyframe && p->keyframes[k + 1].time < time)
            k++;
        /* A waypoint may well be noted just before the ranges start or after they stop. */
        const double margin = (p->keyframes[k + 1].time - p->keyframes[k].time) / 2;
        if (time < p->keyframes[k].time - margin || time > p->keyframes[k + 1].time + margin)
            continue;
        if (p->keyframes[k].pose_count++ == 0)
            p->keyframes[k].first_pose = i;
    }
}

/* The rough track at a time, held at its ends. */
static void rough_pose(const rcal_leg *leg, double time, size_t *cursor, double pose[RCAL_AXES]) {
    while (*cursor + 2 < leg->start_count && leg->start[*cursor + 1].time <= time)
        ++*cursor;
    const rcal_pose *a = &leg->start[*cursor], *b = leg->start_count > 1 ? a + 1 : a;
    const double w = b->time > a->time ? fmin(1, fmax(0, (time - a->time) / (b->time - a->time))) : 0;
    pose[0] = a->x + w * (b->x - a->x);
    pose[1] = a->y + w * (b->y - a->y);
    pose[2] = a->z + w * (b->z - a->z);
    pose[RCAL_FACING] = a->heading + w * rcal_wrap_angle(b->heading - a->heading);
}

/* With odometry, the start gives only how the reckoned heading is turned, which changes slowly. */
static double rough_heading(const rcal_leg_state *leg, const rcal_keyframe *keyframe, size_t pose) {
    const rcal_pose *near = &leg->given.start[pose];
    const double time = leg->origin + keyframe->time;
    if (pose + 1 < leg->given.start_count && near[1].time - time < time - near->time)
        near++;
    size_t cursor = 0;
    return near->heading + keyframe->reckoned.heading -
           rcal_reckoning_at(&leg->reckoning, near->time - leg->origin, &cursor).heading;
}

static void start_states(rcal_problem *p, rcal_leg_state *leg) {
    const size_t stride = p->factor.stride;
    double heading = 0;
    for (size_t k = leg->first_keyframe, cursor = 0; k < leg->end_keyframe; k++) {
        double pose[RCAL_AXES];
        rough_pose(&leg->given, leg->origin + p->keyframes[k].time, &cursor, pose);
        if (leg->given.odometry) {
            pose[RCAL_FACING] = rough_heading(leg, &p->keyframes[k], cursor);
            if (k > leg->first_keyframe)
                heading += p->keyframes[k].reckoned.heading - p->keyframes[k - 1].reckoned.heading;
        }
        heading += isnan(pose[RCAL_FACING]) ? 0 : rcal_wrap_angle(pose[RCAL_FACING] - heading);
        pose[RCAL_FACING] = p->keyframes[k].course = heading;
        for (size_t axis = 0; axis < RCAL_AXES; axis++)
            if (p->states.position[axis] != RCAL_NO_STATE)
                p->point[k * stride + (size_t)p->states.position[axis]] = pose[axis];
        if (k == leg->first_keyframe)
            memcpy(leg->anchor, pose, sizeof pose);
    }
    for (size_t k = leg->first_keyframe; k < leg->end_keyframe; k++) {
        const size_t a = k - (k > leg->first_keyframe && !p->keyframes[k - 1].suspect);
        const size_t b = k + (k + 1 < leg->end_keyframe && !p->keyframes[k].suspect);
        for (size_t axis = 0; a < b && axis < RCAL_AXES; axis++) {
            if (!rcal_axis_coasts(p, leg, axis))
                continue;
            const double *position = p->point + p->states.position[axis];
            p->point[k * stride + (size_t)p->states.rate[axis]] =
                (position[b * stride] - position[a * stride]) / (p->keyframes[b].time - p->keyframes[a].time);
        }
    }
}

/* Gives a link the state that has gone longest unused, if one is free on both sides of this keyframe. */
static void claim_state(int *owner, size_t *used, size_t slots, size_t keyframe, int link) {
    size_t chosen = 0;
    for (size_t slot = 0; slot < slots; slot++) {
        if (owner[slots + slot] == link) {
            used[slot] = keyframe + 2;
            return;
        }
        chosen = used[slot] < used[chosen] ? slot : chosen;
    }
    if (used[chosen] <= keyframe) {
        owner[chosen] = owner[slots + chosen] = link;
        used[chosen] = keyframe + 2;
    }
}

/* A robot hears few beacons at a time, so a few states carry the lasting errors of any number. */
static void assign_lasting(rcal_problem *p, const rcal_leg_state *leg, double lag) {
    const size_t slots = (size_t)(p->states.count - p->states.lasting);
    const rcal_run *run = leg->given.run;
    size_t used[RCAL_MAX_LASTING] = {0};
    for (size_t slot = 0; slot < slots; slot++)
        p->owners[leg->first_keyframe * slots + slot] = rcal_link_count(run) <= slots ? (int)slot : -1;
    for (size_t k = leg->first_keyframe, i = 0; k + 1 < leg->end_keyframe; k++) {
        int *owner = p->owners + k * slots;
        memcpy(owner + slots, owner, slots * sizeof *owner);
        for (; i < run->range_count && run->ranges[i].time - leg->origin + lag < p->keyframes[k + 1].time;
             i++) {
            const rcal_paths paths = rcal_paths_of(&run->ranges[i]);
            for (size_t n = 0; n < paths.count; n++)
                claim_state(owner, used, slots, k,
                            (int)rcal_link_index(run, &run->ranges[i], paths.beacon[n]));
        }
    }
}

static double start_lag(const rcal_problem_spec *spec, const rcal_leg *leg) {
    const int unknown = leg->links->unknown[RCAL_TIME_OFFSET];
    return leg->links->value[RCAL_TIME_OFFSET] + (unknown == RCAL_KNOWN ? 0 : spec->unknowns[unknown].value);
}

static bool lay_out_legs(rcal_problem *p) {
    const rcal_problem_spec *spec = &p->spec;
    size_t keyframes = 0;
    for (size_t n = 0; n < spec->leg_count; n++) {
        rcal_leg_state *leg = &p->legs[n];
        const rcal_run *run = spec->legs[n].run;
        *leg = (rcal_leg_state){spec->legs[n], run->ranges[0].time, keyframes,
                                .first_row = p->measurement_count};
        leg->end_keyframe = keyframes += place_keyframes(&leg->given, spec->spacing, 0, NULL);
        p->measurement_count += run->range_count;
        if (leg->given.odometry && !rcal_reckoning_create(&leg->reckoning, run, leg->origin))
            return false;
    }
    const size_t states = (size_t)p->states.count;
    p->keyframes = calloc(keyframes + 1, sizeof *p->keyframes);
    p->owners = calloc(keyframes * RCAL_MAX_LASTING + 1, sizeof *p->owners);
    if (!p->keyframes || !p->owners ||
        !rcal_banded_create(&p->factor, keyframes, states, spec->unknown_count) ||
        !rcal_banded_create(&p->covariance, keyframes, states, spec->unknown_count))
        return false;
    for (size_t n = 0; n < spec->leg_count; n++) {
        const rcal_leg_state *leg = &p->legs[n];
        const double lag = start_lag(spec, &leg->given);
        place_keyframes(&leg->given, spec->spacing, lag, p->keyframes + leg->first_keyframe);
        for (size_t k = leg->first_keyframe; k < leg->end_keyframe; k++)
            p->keyframes[k].leg = n;
        share_out_truth(p, leg);
        if (p->states.lasting != RCAL_NO_STATE)
            assign_lasting(p, leg, lag);
    }
    return true;
}

/* The most entries that a measurement's row can have. */
static size_t widest_measurement(const rcal_problem *p) {
    size_t unknowns = 0, paths = 1;
    for (const rcal_leg *leg = p->spec.legs; leg < p->spec.legs + p->spec.leg_count; leg++) {
        for (size_t j = 0; j < rcal_link_count(leg->run); j++) {
            size_t count = 0;
            for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++)
                count += leg->links[j].unknown[id] != RCAL_KNOWN;
            unknowns = count > unknowns ? count : unknowns;
        }
        for (size_t i = 0; paths == 1 && i < leg->run->range_count; i++)
            paths = rcal_paths_of(&leg->run->ranges[i]).count;
    }
    return 2 * (size_t)p->states.moving + 1 + (p->states.common == RCAL_NO_STATE ? 0 : 2) +
           paths * (unknowns + (p->states.lasting == RCAL_NO_STATE ? 0 : 2));
}

static size_t row_width(const rcal_problem *p, size_t index, size_t measurement) {
    enum { OF_A_STEP = 16, OF_AN_ERROR = 2 };
    if (index < p->measurement_count)
        return measurement;
    if (index < p->first_truth)
        return (int)((index - p->measurement_count) % (size_t)p->states.count) < p->states.moving
                   ? OF_A_STEP
                   : OF_AN_ERROR;
    return 2 * (size_t)p->states.moving + OF_A_STEP;
}

static bool lay_out_rows(rcal_problem *p) {
    bool truth = false;
    for (size_t n = 0; n < p->spec.leg_count; n++)
        truth = truth || p->spec.legs[n].truth;
    p->first_truth = p->measurement_count + p->factor.keyframes * (size_t)p->states.count;
    p->first_baseline = p->first_truth + (truth ? p->factor.keyframes * rcal_problem_dimensions(p) : 0);
    p->first_prior = p->first_baseline + p->spec.baseline_count;
    p->row_count = p->first_prior + p->spec.unknown_count;
    const size_t widest = widest_measurement(p), length = p->factor.length, width = p->factor.width;
    size_t entries = 1;
    for (size_t index = 0; index < p->row_count; index++)
        entries += row_width(p, index, widest);
    p->rows = calloc(p->row_count + 1, sizeof *p->rows);
    p->left_out = calloc(p->measurement_count + 1, sizeof *p->left_out);
    p->columns = malloc(entries * sizeof *p->columns);
    p->slopes = malloc(entries * sizeof *p->slopes);
    p->point = calloc((3 + 2 * rcal_problem_parts(p)) * length + width + width * width, sizeof *p->point);
    if (!p->rows || !p->left_out || !p->columns || !p->slopes || !p->point)
        return false;
    p->step = p->point + length;
    p->estimate = p->step + length;
    p->tilt = p->estimate + length;
    p->front = p->tilt + width;
    p->spare = p->front + width * width;
    for (size_t index = 0, entry = 0; index < p->row_count; entry += row_width(p, index++, widest))
        p->rows[index] =
            (rcal_row){{.column = p->columns + entry, .slope = p->slopes + entry}, .inflation = 1};
    return true;
}

static bool lay_out_chains(rcal_problem *p) {
    if (!p->spec.blocks || p->spec.family != RCAL_FAMILY_NLOS)
        return true;
    size_t links = 1;
    for (const rcal_leg *leg = p->spec.legs; leg < p->spec.legs + p->spec.leg_count; leg++)
        links = rcal_link_count(leg->run) > links ? rcal_link_count(leg->run) : links;
    p->chains = malloc(links * sizeof *p->chains);
    p->blocking = malloc((p->measurement_count + 1) * sizeof *p->blocking);
    for (size_t i = 0; p->blocking && i < p->measurement_count; i++)
        p->blocking[i][0] = p->blocking[i][1] = (rcal_blocking){.ratio = 1, .lift = 1};
    return p->chains && p->blocking;
}

rcal_status rcal_problem_create(const rcal_problem_spec *spec, rcal_problem **problem, rcal_error *error) {
    *problem = NULL;
    if (spec->unknown_count > RCAL_MAX_UNKNOWNS)
        return RCAL_FAIL(
            error, RCAL_PAST_LIMIT,
            "%zu offsets, positions and other unknowns is past the limit of %d that can be estimated "
            "with a track",
            spec->unknown_count, RCAL_MAX_UNKNOWNS);
    rcal_problem *p = calloc(1, sizeof *p);
    if (!p)
        return RCAL_OUT_OF_MEMORY(error);
    p->spec = *spec;
    p->states = states_of(spec);
    p->legs = calloc(spec->leg_count, sizeof *p->legs);
    if (!p->legs || !lay_out_legs(p) || !lay_out_rows(p) || !lay_out_chains(p)) {
        rcal_problem_free(p);
        return RCAL_OUT_OF_MEMORY(error);
    }
    for (size_t j = 0; j < spec->unknown_count; j++)
        p->point[rcal_banded_shared_start(&p->factor) + j] = spec->unknowns[j].value;
    rcal_motion_prepare(p);
    for (size_t n = 0; n < spec->leg_count; n++)
        start_states(p, &p->legs[n]);
    memcpy(p->estimate, p->point, p->factor.length * sizeof *p->point);
    rcal_rows_linearise(p, 0);
    *problem = p;
    return RCAL_OK;
}

void rcal_problem_free(rcal_problem *p) {
    if (!p)
        return;
    for (size_t n = 0; p->legs && n < p->spec.leg_count; n++)
        rcal_reckoning_free(&p->legs[n].reckoning);
    rcal_banded_free(&p->factor);
    rcal_banded_free(&p->covariance);
    free(p->legs);
    free(p->keyframes);
    free(p->owners);
    free(p->rows);
    free(p->left_out);
    free(p->blocking);
    free(p->chains);
    free(p->columns);
    free(p->slopes);
    free(p->point);
    free(p);
}

double *rcal_problem_values(rcal_problem *p) {
    return p->spec.value;
}

const double *rcal_problem_unknowns(const rcal_problem *p) {
    return p->estimate + rcal_banded_shared_start(&p->factor);
}

double rcal_problem_covariance(const rcal_problem *p, size_t first, size_t second) {
    return p->covariance.corner[first * p->factor.width + 2 * p->factor.stride + second];
}

const rcal_left_out *rcal_problem_left_out(const rcal_problem *p, size_t leg) {
    return p->left_out + p->legs[leg].first_row;
}
