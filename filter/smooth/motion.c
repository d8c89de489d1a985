#include "filter/smooth/body.h"
#include "filter/smooth/rows.h"
#include "model/faults.h"
#include "model/numeric/circle.h"

/* The sd of a state that nothing is known of, in its own unit. It only keeps the equations definite. */
static const double vague = 1e4;

static double square(double x) {
    return x * x;
}

/* Weighted sums of each axis of the swing, and of its square. */
typedef struct {
    double weight, first[2], second[2];
} moments;

static void include(moments *m, double weight, const double swing[2]) {
    m->weight += weight;
    for (size_t axis = 0; axis < 2; axis++) {
        m->first[axis] += weight * swing[axis];
        m->second[axis] += weight * square(swing[axis]);
    }
}

static double scatter(const moments *m, size_t axis, double centre) {
    return fmax(0, m->second[axis] - 2 * centre * m->first[axis] + m->weight * square(centre));
}

/* `nodes` are the `count` that lie between the two ends. */
static rcal_chord chord_of(const double *value, const rcal_reckoned *from, const rcal_reckoned *nodes,
                           size_t count, const rcal_reckoned *to) {
    rcal_chord chord = {.direction = {1, 0},
                        .length = sqrt(square(to->x - from->x) + square(to->y - from->y))};
    if (chord.length > 0) {
        chord.direction[0] = (to->x - from->x) / chord.length;
        chord.direction[1] = (to->y - from->y) / chord.length;
    }
    moments by_time = {0}, by_turn = {0};
    for (size_t i = 0; i <= count; i++) {
        const rcal_reckoned *a = i > 0 ? &nodes[i - 1] : from, *b = i < count ? &nodes[i] : to;
        const double x = to->x - (a->x + b->x) / 2, y = to->y - (a->y + b->y) / 2;
        const double swing[2] = {x * chord.direction[1] - y * chord.direction[0],
                                 x * chord.direction[0] + y * chord.direction[1]};
        include(&by_time, b->time - a->time, swing);
        include(&by_turn, b->swept - a->swept, swing);
        chord.by_gain[0] += (b->turn - a->turn) * swing[0];
        chord.by_gain[1] += (b->turn - a->turn) * swing[1];
    }
    const double timed = square(value[RCAL_HEADING_NOISE]) + 1e-30,
                 turned = square(value[RCAL_TURNING_NOISE]);
    for (size_t axis = 0; axis < 2; axis++) {
        chord.by_bias[axis] = by_time.first[axis];
        chord.swing[axis] = (timed * by_time.first[axis] + turned * by_turn.first[axis]) /
                            (timed * by_time.weight + turned * by_turn.weight);
        chord.bend_by_time[axis] = scatter(&by_time, axis, chord.swing[axis]);
        chord.bend_by_turn[axis] = scatter(&by_turn, axis, chord.swing[axis]);
    }
    return chord;
}

/* Wheels that slip are worth more than silence: their error changes within a quarter of a second. */
static double silence_over(const rcal_keyframe *from) {
    const double silent = from[1].reckoned.silent - from->reckoned.silent;
    return from->suspect ? fmax(silent, (from[1].time - from->time) * 0.25 / RCAL_SILENT_MEMORY) : silent;
}

/* The noise of a segment's displacement, along or across its chord. Even at rest it has a little, for the
 * equations' sake. */
static void add_slip(const rcal_problem *p, const rcal_keyframe *from, size_t axis, rcal_row *row) {
    const rcal_reckoned *a = &from->reckoned, *b = &from[1].reckoned;
    const double speed = p->legs[from->leg].reckoning.speed, silent = silence_over(from);
    const double unseen_speed = speed > 0 ? speed : p->spec.value[RCAL_ACCELERATION_NOISE];
    const double missed =
        (b->missed_travel - a->missed_travel) * (axis == 0 ? 1 : fmin(1, (b->swept - a->swept) / 2));
    row->fixed = square(1e-3 * speed + 1e-5) * 0.1 * (b->time - a->time) +
                 square(unseen_speed) * RCAL_SILENT_MEMORY * silent + square(missed);
    rcal_row_add_term(row, RCAL_SLIP_BY_TIME, b->moving - a->moving);
    rcal_row_add_term(row, RCAL_SLIP_BY_DISTANCE, b->travel - a->travel);
    rcal_row_add_term(row, RCAL_HEADING_NOISE, from->chord.bend_by_time[axis]);
    rcal_row_add_term(row, RCAL_TURNING_NOISE, from->chord.bend_by_turn[axis]);
}

static void reckon_leg(rcal_problem *p, rcal_leg_state *leg) {
    const double *value = p->spec.value;
    leg->gain = rcal_value_at(p, p->point, value[RCAL_TURN_GAIN], leg->given.turn_gain);
    leg->bias = rcal_value_at(p, p->point, value[RCAL_GYRO_BIAS], leg->given.gyro_bias);
    leg->reckoning.turn_lead = value[RCAL_TURN_LEAD];
    rcal_reckoning_integrate(&leg->reckoning, leg->gain, leg->bias, value[RCAL_ODOMETRY_ANGLE]);
    size_t cursor = 0;
    for (size_t k = leg->first_keyframe; k < leg->end_keyframe; k++) {
        const size_t before = cursor;
        rcal_keyframe *to = &p->keyframes[k];
        to->reckoned = rcal_reckoning_at(&leg->reckoning, to->time, &cursor);
        to->node = cursor;
        if (k == leg->first_keyframe)
            continue;
        rcal_keyframe *from = to - 1;
        from->chord = chord_of(value, &from->reckoned, leg->reckoning.nodes + before + 1, cursor - before,
                               &to->reckoned);
        from->slack = 0;
        for (size_t axis = 0; axis < 2; axis++) {
            rcal_row slip = {0};
            add_slip(p, from, axis, &slip);
            from->slack += rcal_state_row(p, k, p->states.position[axis])->inflation *
                           rcal_row_gaussian(&slip, value) / 2;
        }
    }
}

static double travel_over(const rcal_problem *p, size_t keyframe) {
    const rcal_keyframe *from = &p->keyframes[keyframe];
    if (p->legs[from->leg].given.odometry)
        return from[1].reckoned.travel - from->reckoned.travel;
    const double *state = p->point + keyframe * p->factor.stride;
    double squares = 0;
    for (size_t axis = 0; axis < rcal_problem_dimensions(p); axis++)
        squares += square(state[p->factor.stride + (size_t)p->states.position[axis]] -
                          state[p->states.position[axis]]);
    return sqrt(squares);
}

void rcal_motion_prepare(rcal_problem *p) {
    const double time = p->spec.value[RCAL_CORRELATION_TIME], length = p->spec.value[RCAL_CORRELATION_LENGTH];
    for (rcal_leg_state *leg = p->legs; leg < p->legs + p->spec.leg_count; leg++) {
        if (leg->given.odometry)
            reckon_leg(p, leg);
        for (size_t k = leg->first_keyframe; k + 1 < leg->end_keyframe; k++) {
            const double duration = p->keyframes[k + 1].time - p->keyframes[k].time;
            const double travel = p->keyframes[k].travel = travel_over(p, k);
            p->keyframes[k].fading =
                1e-5 + (time > 0 ? duration / time : 0) + (length > 0 ? travel / length : 0);
        }
    }
}

/* How far the gain and the bias are from those of the reckoning, as a row of `times` their effects. */
static double push_turning(const rcal_problem *p, size_t keyframe, double by_gain, double by_bias,
                           rcal_sparse *row) {
    const rcal_leg_state *leg = &p->legs[p->keyframes[keyframe].leg];
    const double gain = rcal_value_at(p, p->point, p->spec.value[RCAL_TURN_GAIN], leg->given.turn_gain);
    double bias = rcal_value_at(p, p->point, p->spec.value[RCAL_GYRO_BIAS], leg->given.gyro_bias);
    for (size_t end = 0; p->states.gyro_wander != RCAL_NO_STATE && end < 2; end++) {
        bias += p->point[(keyframe + end) * p->factor.stride + (size_t)p->states.gyro_wander] / 2;
        rcal_push_state(p, row, end, p->states.gyro_wander, by_bias / 2);
    }
    rcal_push_unknown(p, row, leg->given.turn_gain, by_gain);
    rcal_push_unknown(p, row, leg->given.gyro_bias, by_bias);
    return by_gain * (gain - leg->gain) + by_bias * (bias - leg->bias);
}

/* Pushes `times` the keyframes' turn less the reckoned one, and returns it. */
static double push_extra_turn(const rcal_problem *p, size_t keyframe, double times, rcal_sparse *row) {
    const int heading = p->states.position[RCAL_FACING];
    const double *state = p->point + keyframe * p->factor.stride + heading;
    const rcal_keyframe *from = &p->keyframes[keyframe];
    rcal_push_state(p, row, 0, heading, -times);
    rcal_push_state(p, row, 1, heading, times);
    return times * (state[p->factor.stride] - state[0] - (from[1].reckoned.heading - from->reckoned.heading));
}

static void turn_row(const rcal_problem *p, size_t keyframe, rcal_row *row) {
    const rcal_reckoned *a = &p->keyframes[keyframe].reckoned, *b = &p->keyframes[keyframe + 1].reckoned;
    rcal_row_begin(row, keyframe, false, true);
    row->residual -= push_extra_turn(p, keyframe, 1, &row->jacobian);
    row->residual -= push_turning(p, keyframe, a->turn - b->turn, a->time - b->time, &row->jacobian);
    row->fixed = 1e-10 * (b->time - a->time) +
                 square(RCAL_SILENT_HEADING_NOISE) * silence_over(&p->keyframes[keyframe]) +
                 square(b->missed_turn - a->missed_turn);
    rcal_row_add_term(row, RCAL_HEADING_NOISE, b->time - a->time);
    rcal_row_add_term(row, RCAL_TURNING_NOISE, b->swept - a->swept);
}

/* The displacement along or across the chord, given the error of the turn, which makes the three rows of a
 * segment independent. */
static void chord_row(const rcal_problem *p, size_t keyframe, size_t axis, rcal_row *row) {
    const rcal_keyframe *from = &p->keyframes[keyframe];
    const rcal_leg_state *leg = &p->legs[from->leg];
    const rcal_chord *chord = &from->chord;
    const int *at = p->states.position, current = p->states.current;
    const double *a = p->point + keyframe * p->factor.stride, *b = a + p->factor.stride;
    const double duration = from[1].time - from->time, turn = from[1].reckoned.turn - from->reckoned.turn;
    const double scale = rcal_value_at(p, p->point, p->spec.value[RCAL_ODOMETRY_SCALE], leg->given.scale);
    const rcal_direction facing = rcal_direction_of(a[at[RCAL_FACING]] - from->reckoned.heading);
    const double c = facing.c * chord->direction[0] - facing.s * chord->direction[1];
    const double s = facing.s * chord->direction[0] + facing.c * chord->direction[1];
    const double unit[2] = {axis == 0 ? c : -s, axis == 0 ? s : c};
    rcal_sparse *jacobian = &row->jacobian;
    rcal_row_begin(row, keyframe, true, true);
    double moved[2];
    for (int k = 0; k < 2; k++) {
        moved[k] = b[at[k]] - a[at[k]];
        rcal_push_state(p, jacobian, 0, at[k], -unit[k]);
        rcal_push_state(p, jacobian, 1, at[k], unit[k]);
        for (size_t end = 0; current != RCAL_NO_STATE && end < 2; end++) {
            moved[k] -= (end ? b : a)[current + k] * duration / 2;
            rcal_push_state(p, jacobian, end, current + k, -unit[k] * duration / 2);
        }
    }
    rcal_push_state(p, jacobian, 0, at[RCAL_FACING], unit[0] * moved[1] - unit[1] * moved[0]);
    const double swing = chord->swing[axis];
    double reckoned = axis == 0 ? scale * chord->length : 0;
    reckoned -= push_extra_turn(p, keyframe, -scale * swing, jacobian);
    reckoned -= push_turning(p, keyframe, -scale * (chord->by_gain[axis] - swing * turn),
                             -scale * (chord->by_bias[axis] - swing * duration), jacobian);
    rcal_push_unknown(p, jacobian, leg->given.scale, -reckoned / scale);
    row->residual = reckoned - unit[0] * moved[0] - unit[1] * moved[1];
    add_slip(p, from, axis, row);
}

/* With white acceleration, the change of rate is independent of the position's miss by the mean rate. */
static void coasting_row(const rcal_problem *p, size_t keyframe, size_t axis, bool of_rate, rcal_row *row) {
    const int at = p->states.position[axis], rate = p->states.rate[axis];
    const double duration = p->keyframes[keyframe + 1].time - p->keyframes[keyframe].time;
    rcal_row_begin(row, keyframe, false, true);
    for (size_t end = 0; end < 2; end++) {
        if (!of_rate)
            rcal_push_state(p, &row->jacobian, end, at, end ? 1 : -1);
        rcal_push_state(p, &row->jacobian, end, rate, of_rate ? (end ? 1 : -1) : -duration / 2);
    }
    row->residual = -rcal_sparse_dot(&p->factor, &row->jacobian, p->point);
    row->fixed = p->keyframes[keyframe].suspect && !p->legs[p->keyframes[keyframe].leg].given.odometry
                     ? square(vague / 10)
                     : 1e-12 * duration;
    rcal_row_add_term(row, rcal_axis_noise(axis), of_rate ? duration : duration * square(duration) / 12);
}

/* A Gauss-Markov error keeps some of its value from the keyframe before. */
static void error_row(const rcal_problem *p, size_t keyframe, int state, bool first, rcal_row *row) {
    const rcal_states *states = &p->states;
    const size_t from = first ? keyframe : keyframe - 1;
    const double duration = p->keyframes[keyframe].time - p->keyframes[from].time;
    rcal_parameter_id sd = state == states->gyro_wander ? RCAL_GYRO_WANDER : RCAL_CURRENT;
    double fading = duration / RCAL_WANDER_TIME, share = 1;
    if (state == states->common) {
        sd = RCAL_CORRELATED_SIGMA;
        share = p->spec.common;
        fading = p->keyframes[from].fading;
    } else if (states->lasting != RCAL_NO_STATE && state >= states->lasting) {
        const size_t slots = (size_t)(states->count - states->lasting);
        const int *owner = p->owners + (state - states->lasting);
        sd = RCAL_CORRELATED_SIGMA;
        share = 1 - p->spec.common;
        fading = owner[from * slots] == owner[keyframe * slots] ? p->keyframes[from].fading : INFINITY;
    } else if (states->truth_drift != RCAL_NO_STATE && state >= states->truth_drift) {
        sd = RCAL_TRUTH_DRIFT;
        fading = duration / p->spec.value[RCAL_TRUTH_DRIFT_TIME];
    }
    const double kept = first ? 0 : rcal_exp(-fmin(fading, 30));
    rcal_row_begin(row, from, false, true);
    if (!first)
        rcal_push_state(p, &row->jacobian, 0, state, -kept);
    rcal_push_state(p, &row->jacobian, !first, state, 1);
    row->residual = -rcal_sparse_dot(&p->factor, &row->jacobian, p->point);
    rcal_row_add_term(row, sd, share * (1 - kept * kept));
}

/* A state with no past: a leg's first, or one that this leg has no use for. */
static void opening_row(const rcal_problem *p, size_t keyframe, int state, size_t axis, rcal_row *row) {
    const rcal_leg_state *leg = &p->legs[p->keyframes[keyframe].leg];
    const bool placed = keyframe == leg->first_keyframe && state == p->states.position[axis];
    const double sd = !placed ? 0 : axis == RCAL_FACING ? leg->given.heading_sd : leg->given.position_sd;
    rcal_row_begin(row, keyframe, false, false);
    rcal_push_state(p, &row->jacobian, 0, state, 1);
    row->fixed = square(sd > 0 ? sd : vague);
    if (sd > 0)
        row->residual = leg->anchor[axis] - p->point[keyframe * p->factor.stride + (size_t)state];
}

void rcal_motion_row(const rcal_problem *p, size_t keyframe, int state, rcal_row *row) {
    const rcal_leg_state *leg = &p->legs[p->keyframes[keyframe].leg];
    const bool first = keyframe == leg->first_keyframe;
    if (state >= p->states.moving) {
        error_row(p, keyframe, state, first, row);
        return;
    }
    size_t axis = 0;
    while (p->states.position[axis] != state && p->states.rate[axis] != state)
        axis++;
    const bool of_rate = p->states.rate[axis] == state;
    if (!first && rcal_axis_coasts(p, leg, axis))
        coasting_row(p, keyframe - 1, axis, of_rate, row);
    else if (first || of_rate || !leg->given.odometry)
        opening_row(p, keyframe, state, axis, row);
    else if (axis == RCAL_FACING)
        turn_row(p, keyframe - 1, row);
    else
        chord_row(p, keyframe - 1, axis, row);
}
