#include "filter/smooth/body.h"

#include "model/numeric/circle.h"

#include <stdlib.h>

/* s; a single step's speed is too noisy to give a slope by time. */
static const double velocity_window = 0.25;

size_t rcal_segment_at(const rcal_problem *p, const rcal_leg_state *leg, double time) {
    size_t low = leg->first_keyframe, high = leg->end_keyframe - 1;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        *(p->keyframes[middle].time <= time ? &low : &high) = middle;
    }
    return low;
}

/* Hermite's cubic is the mean of a path with white acceleration, given its ends. Returns the rate. */
RCAL_INLINE double coast(const rcal_problem *p, const double *const ends[2], size_t axis, double duration,
                         rcal_between *out, double *position) {
    const double w = out->share, v = 1 - w;
    const int at = p->states.position[axis], rate = p->states.rate[axis];
    const double change = ends[1][at] - ends[0][at], noise = p->spec.value[rcal_axis_noise(axis)];
    out->by_position[1][axis] = w * w * (3 - 2 * w);
    out->by_position[0][axis] = 1 - out->by_position[1][axis];
    out->by_rate[0][axis] = duration * w * v * v;
    out->by_rate[1][axis] = -duration * w * w * v;
    *position = ends[0][at] + out->by_position[1][axis] * change + out->by_rate[0][axis] * ends[0][rate] +
                out->by_rate[1][axis] * ends[1][rate];
    const double open = fabs(duration * w * v);
    if (axis < RCAL_FACING)
        out->slack[axis] = noise * noise * open * open * open * (1.0 / 3);
    return 6 * w * v * change / duration + v * (1 - 3 * w) * ends[0][rate] + w * (3 * w - 2) * ends[1][rate];
}

/* The odometry's shape, turned to the keyframes' mean heading and sheared to meet both. It slips by distance,
 * so the shear follows its travel. */
static void reckon(const rcal_problem *p, const double *point, const double *const ends[2], double time,
                   bool velocity, rcal_between *out) {
    const rcal_keyframe *from = &p->keyframes[out->keyframe];
    const rcal_leg_state *leg = &p->legs[from->leg];
    const rcal_reckoned *a = &from->reckoned, *b = &from[1].reckoned;
    size_t cursor = from->node + (size_t)(fmax(0, fmin(out->share, 1)) * (double)(from[1].node - from->node));
    const rcal_reckoned now = rcal_reckoning_at(&leg->reckoning, time, &cursor);
    const double pace = leg->reckoning.speed + 1e-9, duration = b->time - a->time;
    const double w = (now.travel - a->travel + pace * (now.silent - a->silent + 0.01 * (time - a->time))) /
                     (b->travel - a->travel + pace * (b->silent - a->silent + 0.01 * duration));
    /* Within a step only the pace is unknown, which is a part of what coasting allows for. */
    const double noise = p->spec.value[RCAL_ACCELERATION_NOISE] / 2;
    const int heading = p->states.position[RCAL_FACING];
    const double first = ends[0][heading] - a->heading, last = ends[1][heading] - b->heading;
    const rcal_direction turn = rcal_direction_of((first + last) / 2);
    const double x = now.x - a->x - w * (b->x - a->x), y = now.y - a->y - w * (b->y - a->y);
    out->scale = rcal_value_at(p, point, p->spec.value[RCAL_ODOMETRY_SCALE], leg->given.scale);
    out->bulge[0] = turn.c * x - turn.s * y;
    out->bulge[1] = turn.s * x + turn.c * y;
    for (size_t axis = 0; axis < 2; axis++) {
        const int at = p->states.position[axis];
        out->by_position[0][axis] = 1 - w;
        out->by_position[1][axis] = w;
        out->body.position[axis] =
            ends[0][at] + w * (ends[1][at] - ends[0][at]) + out->scale * out->bulge[axis];
        out->slack[axis] =
            fabs(w * (1 - w)) * from->slack + noise * noise * now.open * now.open * now.open / 3;
    }
    out->by_position[0][RCAL_FACING] = 1 - out->share;
    out->by_position[1][RCAL_FACING] = out->share;
    out->heading = now.heading + first + out->share * (last - first);
    if (!velocity)
        return;
    const rcal_reckoned early = rcal_reckoning_at(&leg->reckoning, time - velocity_window / 2, &cursor);
    const rcal_reckoned late = rcal_reckoning_at(&leg->reckoning, time + velocity_window / 2, &cursor);
    const double ahead = out->scale * (late.x - early.x) / velocity_window,
                 aside = out->scale * (late.y - early.y) / velocity_window;
    out->body.velocity[0] = turn.c * ahead - turn.s * aside;
    out->body.velocity[1] = turn.s * ahead + turn.c * aside;
    out->body.turn_rate = (late.heading - early.heading) / velocity_window;
}

void rcal_between_at(const rcal_problem *p, const double *point, size_t keyframe, double time, bool velocity,
                     rcal_between *out) {
    const rcal_keyframe *from = &p->keyframes[keyframe];
    const rcal_leg_state *leg = &p->legs[from->leg];
    const double *const ends[2] = {point + keyframe * p->factor.stride,
                                   point + (keyframe + 1) * p->factor.stride};
    const double duration = from[1].time - from->time;
    rcal_body *body = &out->body;
    /* rcal_level_body would clear the struct with a string instruction, which is slow to start. */
    for (size_t a = 0; a < 3; a++) {
        body->position[a] = a == 2 ? leg->given.floor : 0;
        body->velocity[a] = 0;
        for (size_t b = 0; b < 3; b++)
            body->rotation[a][b] = a == b;
    }
    body->turn_rate = body->age = 0;
    out->keyframe = keyframe;
    out->share = (time - from->time) / duration;
    out->heading = out->slack[2] = 0;
    for (size_t axis = 0; axis < RCAL_FACING; axis++)
        if (rcal_axis_coasts(p, leg, axis))
            body->velocity[axis] = coast(p, ends, axis, duration, out, &body->position[axis]);
    if (leg->given.odometry)
        reckon(p, point, ends, time, velocity, out);
    else if (p->spec.has_facing)
        body->turn_rate = coast(p, ends, RCAL_FACING, duration, out, &out->heading);
    else
        out->heading = from->course + out->share * (from[1].course - from->course);
    if (p->spec.terms & (RCAL_TERM_LEVER | RCAL_TERM_BEARING)) {
        const rcal_direction facing = rcal_direction_of(out->heading);
        body->rotation[0][0] = body->rotation[1][1] = facing.c;
        body->rotation[0][1] = -facing.s;
        body->rotation[1][0] = facing.s;
    }
}

void rcal_between_push(const rcal_problem *p, const rcal_between *at, const double by_axis[RCAL_AXES],
                       rcal_sparse *row) {
    const rcal_leg_state *leg = &p->legs[p->keyframes[at->keyframe].leg];
    const bool odometry = leg->given.odometry;
    const double swing =
        odometry ? at->scale * (by_axis[1] * at->bulge[0] - by_axis[0] * at->bulge[1]) / 2 : 0;
    for (size_t end = 0; end < 2; end++)
        for (size_t axis = 0; axis < RCAL_AXES; axis++) {
            const bool coasts = rcal_axis_coasts(p, leg, axis);
            if (coasts || (odometry && axis != 2))
                rcal_push_state(p, row, end, p->states.position[axis],
                                by_axis[axis] * at->by_position[end][axis] +
                                    (axis == RCAL_FACING ? swing : 0));
            if (coasts)
                rcal_push_state(p, row, end, p->states.rate[axis], by_axis[axis] * at->by_rate[end][axis]);
        }
    if (odometry)
        rcal_push_unknown(p, row, leg->given.scale, by_axis[0] * at->bulge[0] + by_axis[1] * at->bulge[1]);
}

/* The covariance of the axes, at the end of a lever arm that may be null. The rows share their columns. */
static void find_covariance(const rcal_problem *p, const rcal_between *at, const rcal_link *link,
                            const double arm[2], rcal_smoothed *out) {
    uint16_t column[RCAL_WIDEST_ROW];
    double slope[RCAL_FACING][RCAL_WIDEST_ROW], product[RCAL_WIDEST_ROW];
    for (size_t axis = 0; axis < rcal_problem_dimensions(p); axis++) {
        rcal_sparse row = {.keyframe = (uint32_t)at->keyframe, .column = column, .slope = slope[axis]};
        const double x = axis == 0, y = axis == 1;
        rcal_between_push(p, at, (double[]){x, y, axis == 2, y * arm[0] - x * arm[1]}, &row);
        for (size_t k = 0; link && k < 2; k++)
            rcal_push_unknown(p, &row, link->unknown[RCAL_LEVER_X + k],
                              x * at->body.rotation[0][k] + y * at->body.rotation[1][k]);
        rcal_banded_times(&p->covariance, &row, product);
        out->variance[axis] = rcal_dot(row.count, product, slope[axis]) + at->slack[axis];
        if (axis == 1)
            out->cov_xy = rcal_dot(row.count, product, slope[0]);
    }
}

rcal_smoothed rcal_problem_at(const rcal_problem *p, size_t leg_index, double time, int tag) {
    const rcal_leg_state *leg = &p->legs[leg_index];
    const rcal_link *link =
        tag == RCAL_KNOWN ? NULL : leg->given.links + (size_t)tag * leg->given.run->beacon_count;
    rcal_between at;
    rcal_between_at(p, p->estimate, rcal_segment_at(p, leg, time - leg->origin), time - leg->origin, false,
                    &at);
    if (!leg->given.odometry && !p->spec.has_facing)
        at.heading = atan2(at.body.velocity[1], at.body.velocity[0]);
    double arm[2] = {0, 0};
    for (size_t k = 0; link && p->spec.terms & RCAL_TERM_LEVER && k < 2; k++) {
        const double lever =
            rcal_value_at(p, p->estimate, link->value[RCAL_LEVER_X + k], link->unknown[RCAL_LEVER_X + k]);
        arm[0] += at.body.rotation[0][k] * lever;
        arm[1] += at.body.rotation[1][k] * lever;
    }
    const double *place = at.body.position;
    rcal_smoothed out = {.pose = {.time = time, place[0] + arm[0], place[1] + arm[1], place[2], at.heading}};
    for (size_t axis = 0; axis < rcal_problem_dimensions(p); axis++) {
        out.velocity[axis] = at.body.velocity[axis];
        if (rcal_axis_coasts(p, leg, axis))
            out.velocity_variance[axis] =
                p->covariance.blocks[at.keyframe * p->factor.states * p->factor.width +
                                     (size_t)p->states.rate[axis] * (p->factor.width + 1)];
    }
    find_covariance(p, &at, link, arm, &out);
    out.gyro_bias = rcal_value_at(p, p->estimate, p->spec.value[RCAL_GYRO_BIAS], leg->given.gyro_bias);
    if (p->states.gyro_wander != RCAL_NO_STATE)
        out.gyro_bias += p->estimate[at.keyframe * p->factor.stride + (size_t)p->states.gyro_wander];
    return out;
}

/* Covers each range's stamp and its lagged time. Returns the count; `poses` may be null. */
static size_t trace_track(const rcal_problem *p, const rcal_leg_state *leg, double period, rcal_pose *poses) {
    const rcal_run *run = leg->given.run;
    const double lag = p->keyframes[leg->first_keyframe].time, before = fmin(lag, 0), after = fmax(lag, 0);
    const double longest_gap = 2;
    size_t count = 0;
    double time = -INFINITY;
    for (size_t i = 0; i < run->range_count; i++) {
        const double stamp = run->ranges[i].time - leg->origin;
        if (time < stamp + before - period - longest_gap)
            time = stamp + before - 1.01 * period;
        for (; time <= stamp + after; count++) {
            time += period;
            if (!poses)
                continue;
            rcal_between at;
            rcal_between_at(p, p->estimate, rcal_segment_at(p, leg, time), time, false, &at);
            const double *place = at.body.position;
            poses[count] = (rcal_pose){.time = leg->origin + time,
                                       place[0],
                                       place[1],
                                       place[2],
                                       leg->given.odometry || p->spec.has_facing ? at.heading : NAN};
        }
    }
    return count;
}

rcal_pose *rcal_problem_track(const rcal_problem *p, size_t leg, double period, size_t *count) {
    *count = trace_track(p, &p->legs[leg], period, NULL);
    rcal_pose *poses = malloc((*count + 1) * sizeof *poses);
    if (poses)
        trace_track(p, &p->legs[leg], period, poses);
    return poses;
}
