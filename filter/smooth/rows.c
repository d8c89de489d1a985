#include "filter/smooth/rows.h"
#include "filter/smooth/body.h"

enum { CHUNK = 512 }; /* rows that a thread takes at a time */

RCAL_INLINE void link_values(const rcal_problem *p, const rcal_link *link, double value[RCAL_PATH_END]) {
    for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++)
        value[id] = rcal_value_at(p, p->point, link->value[id], link->unknown[id]);
}

/* Drifts are counted back from the end of the run. */
static double age_of(const rcal_run *run, const rcal_range *measurement) {
    return measurement->time - run->ranges[run->range_count - 1].time;
}

static double body_time(const rcal_problem *p, const rcal_leg_state *leg, const rcal_range *measurement) {
    const rcal_link *link = leg->given.links;
    double value[RCAL_PATH_END];
    for (rcal_parameter_id id = RCAL_TIME_OFFSET; id <= RCAL_CLOCK_DRIFT; id++)
        value[id] = rcal_value_at(p, p->point, link->value[id], link->unknown[id]);
    return measurement->time - leg->origin + rcal_path_lag(value, age_of(leg->given.run, measurement));
}

/* A Gauss-Markov error of unit variance inside a segment: its regression on the ends, and what is left. */
typedef struct {
    double weight[2], variance;
} bridge;

RCAL_INLINE bridge bridge_at(double fading, double share) {
    const double w = share < 0 ? 0 : share > 1 ? 1 : share, total = fading < 30 ? fading : 30;
    const double a = rcal_exp(-total * w), b = rcal_exp(-total * (1 - w)), inverse = 1 / (1 - a * a * b * b);
    return (bridge){{a * (1 - b * b) * inverse, b * (1 - a * a) * inverse},
                    (1 - a * a) * (1 - b * b) * inverse};
}

/* Pushes `times` a state's value inside the segment, and returns it. */
RCAL_INLINE double push_bridged(const rcal_problem *p, const bridge *b, int state, double times,
                                rcal_sparse *row) {
    double value = 0;
    for (size_t end = 0; end < 2; end++) {
        rcal_push_state(p, row, end, state, times * b->weight[end]);
        value += b->weight[end] * p->point[(row->keyframe + end) * p->factor.stride + (size_t)state];
    }
    return times * value;
}

/* A link that has no state at both ends of the segment counts its lasting error as noise. */
RCAL_INLINE void add_lasting(const rcal_problem *p, const rcal_run *run, const rcal_range *measurement,
                             double share, double stretch, rcal_row *row) {
    const size_t keyframe = row->jacobian.keyframe;
    const int slots = p->states.count - p->states.lasting, *owner = p->owners + keyframe * (size_t)slots;
    const bridge inside = bridge_at(p->keyframes[keyframe].fading, share);
    const rcal_paths paths = rcal_paths_of(measurement);
    const double sum = rcal_sum(paths.count, paths.sign), common = p->spec.common;
    if (p->states.common != RCAL_NO_STATE)
        row->residual -= push_bridged(p, &inside, p->states.common, sum * stretch, &row->jacobian);
    double variance = common * sum * sum * inside.variance;
    for (size_t k = 0; k < paths.count; k++) {
        const int link = (int)rcal_link_index(run, measurement, paths.beacon[k]);
        int slot = 0;
        while (slot < slots && (owner[slot] != link || owner[slots + slot] != link))
            slot++;
        if (slot < slots)
            row->residual -=
                push_bridged(p, &inside, p->states.lasting + slot, paths.sign[k] * stretch, &row->jacobian);
        variance += (1 - common) * (slot < slots ? inside.variance : 1);
    }
    rcal_row_add_term(row, RCAL_CORRELATED_SIGMA, variance * stretch * stretch);
}

/* Returns the mean distance of its paths. */
RCAL_KERNEL static double measurement_row(const rcal_problem *p, const rcal_range *measurement,
                                          size_t keyframe, double time, rcal_row *row) {
    const rcal_leg_state *leg = &p->legs[p->keyframes[keyframe].leg];
    const rcal_run *run = leg->given.run;
    const bool timed = leg->given.links->unknown[RCAL_TIME_OFFSET] != RCAL_KNOWN;
    rcal_between at;
    rcal_between_at(p, p->point, keyframe, time, timed, &at);
    at.body.age = age_of(run, measurement);
    rcal_row_begin(row, keyframe, true, false);
    row->residual = measurement->range;
    const rcal_paths paths = rcal_paths_of(measurement);
    rcal_prediction predictions[RCAL_MOST_PATHS];
    double by_axis[RCAL_AXES] = {0}, distance = 0, value[RCAL_PATH_END];
    for (size_t k = 0; k < paths.count; k++) {
        link_values(p, &leg->given.links[rcal_link_index(run, measurement, paths.beacon[k])], value);
        if (p->spec.terms & RCAL_TERM_CURVE) /* or the compiler takes its logarithm in any case */
            rcal_path_predict(value, p->spec.terms | RCAL_TERM_CURVE, &at.body, &predictions[k]);
        else
            rcal_path_predict(value, p->spec.terms & ~(unsigned)RCAL_TERM_CURVE, &at.body, &predictions[k]);
        row->residual -= paths.sign[k] * predictions[k].range;
        distance += predictions[k].distance / (double)paths.count;
        for (size_t axis = 0; axis < RCAL_FACING; axis++)
            by_axis[axis] += paths.sign[k] * predictions[k].by_position[axis];
        by_axis[RCAL_FACING] += paths.sign[k] * predictions[k].by_heading;
    }
    rcal_between_push(p, &at, by_axis, &row->jacobian);
    for (size_t axis = 0; axis < RCAL_FACING; axis++)
        row->fixed += by_axis[axis] * by_axis[axis] * at.slack[axis];
    if (p->states.lasting != RCAL_NO_STATE)
        add_lasting(p, run, measurement, at.share, 1 + p->spec.value[RCAL_NOISE_GROWTH] * distance, row);
    for (size_t k = 0; k < paths.count; k++) {
        const rcal_link *link = &leg->given.links[rcal_link_index(run, measurement, paths.beacon[k])];
        for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++)
            rcal_push_unknown(p, &row->jacobian, link->unknown[id], paths.sign[k] * predictions[k].by[id]);
    }
    if (rcal_problem_is_gaussian(p)) {
        const bool own = !rcal_is_distance(measurement->kind) && p->spec.value[RCAL_DIFFERENCE_SIGMA] > 0;
        rcal_row_add_term(row, own ? RCAL_DIFFERENCE_SIGMA : RCAL_SIGMA, own ? 1 : (double)paths.count);
    }
    return distance;
}

/* The mean of a segment's true poses on one axis. They share the error of the track between keyframes, so
 * taken one by one they would seem to say more than they do. */
static void truth_row(const rcal_problem *p, size_t keyframe, size_t axis, rcal_row *row) {
    const rcal_keyframe *from = &p->keyframes[keyframe];
    const rcal_leg_state *leg = &p->legs[from->leg];
    rcal_row_begin(row, keyframe, true, true);
    row->fixed = from->pose_count > 0 ? 1e-10 : 1;
    if (from->pose_count == 0)
        return;
    const double each = 1 / (double)from->pose_count, shared = from->pose_count > 1 ? 0.5 : 1;
    const double fading = (from[1].time - from->time) / p->spec.value[RCAL_TRUTH_DRIFT_TIME];
    double by_axis[RCAL_AXES] = {0}, white = 0, drift = 0;
    by_axis[axis] = each;
    for (size_t i = 0; i < from->pose_count; i++) {
        const rcal_pose *pose = &leg->given.run->truth[from->first_pose + i];
        rcal_between at;
        rcal_between_at(p, p->point, keyframe, pose->time - leg->origin, false, &at);
        rcal_between_push(p, &at, by_axis, &row->jacobian);
        row->residual += each * ((axis == 0   ? pose->x
                                  : axis == 1 ? pose->y
                                              : pose->z) -
                                 at.body.position[axis]);
        row->fixed += each * (shared * at.slack[axis] + each * pose->sd * pose->sd);
        white += pose->sd > 0 ? 0 : each * each;
        if (p->states.truth_drift == RCAL_NO_STATE)
            continue;
        const bridge inside = bridge_at(fading, at.share);
        row->residual -= push_bridged(p, &inside, p->states.truth_drift + (int)axis, each, &row->jacobian);
        drift += each * shared * inside.variance;
    }
    rcal_row_add_term(row, RCAL_TRUTH_NOISE, white);
    rcal_row_add_term(row, RCAL_TRUTH_DRIFT, drift);
}

/* A placement that never moves keeps its multipath however long it is measured, so it is worth one range. */
static void baseline_row(const rcal_problem *p, const rcal_baseline *baseline, rcal_row *row) {
    const bool taped = !isnan(baseline->distance);
    double to[RCAL_PATH_END], from[RCAL_PATH_END] = {0};
    link_values(p, baseline->to, to);
    if (baseline->from)
        link_values(p, baseline->from, from);
    const double level = (taped ? to : from)[RCAL_BEACON_Z] - (taped ? to : from)[RCAL_HEIGHT];
    const rcal_body body =
        rcal_level_body(taped ? to[RCAL_BEACON_X] + baseline->distance : from[RCAL_BEACON_X],
                        (taped ? to : from)[RCAL_BEACON_Y], level - to[RCAL_TAG_HEIGHT], 1, 0);
    rcal_prediction prediction;
    rcal_path_predict(to, p->spec.terms & RCAL_TERM_CURVE, &body, &prediction);
    rcal_row_begin(row, 0, false, true);
    rcal_sparse *jacobian = &row->jacobian;
    row->residual = baseline->range - prediction.range;
    static const rcal_parameter_id of_radios[] = {RCAL_KAPPA, RCAL_CURVE, RCAL_BETA};
    for (size_t k = 0; k < RCAL_COUNT(of_radios); k++)
        rcal_push_unknown(p, jacobian, baseline->to->unknown[of_radios[k]], prediction.by[of_radios[k]]);
    for (rcal_parameter_id id = RCAL_HEIGHT; !taped && id <= RCAL_BEACON_Z; id++) {
        rcal_push_unknown(p, jacobian, baseline->to->unknown[id], prediction.by[id]);
        rcal_push_unknown(p, jacobian, baseline->from->unknown[id], -prediction.by[id]);
    }
    if (baseline->from) {
        row->residual -= from[RCAL_BETA] - 2 * rcal_value_at(p, p->point, 0, p->spec.tag_delay);
        rcal_push_unknown(p, jacobian, baseline->from->unknown[RCAL_BETA], 1);
        rcal_push_unknown(p, jacobian, p->spec.tag_delay, -2);
    }
    rcal_row_add_term(row, RCAL_SIGMA, 1);
    rcal_row_add_term(row, RCAL_CORRELATED_SIGMA, 1);
}

static void prior_row(const rcal_problem *p, size_t index, rcal_row *row) {
    const rcal_unknown *unknown = &p->spec.unknowns[index];
    rcal_row_begin(row, 0, false, unknown->yields);
    rcal_push_unknown(p, &row->jacobian, (int)index, 1);
    if (unknown->slope != 0)
        rcal_push_unknown(p, &row->jacobian, unknown->parent, -unknown->slope);
    row->residual = unknown->mean - rcal_sparse_dot(&p->factor, &row->jacobian, p->point);
    row->fixed = unknown->sd * unknown->sd;
    if (unknown->spread)
        rcal_row_add_term(row, unknown->spread, 1);
}

void rcal_rows_rewrite(const rcal_problem *p, size_t index, rcal_row *row) {
    const size_t states = (size_t)p->states.count, dimensions = rcal_problem_dimensions(p);
    if (index < p->measurement_count) {
        const size_t keyframe = p->rows[index].jacobian.keyframe;
        const rcal_leg_state *leg = &p->legs[p->keyframes[keyframe].leg];
        const rcal_range *measurement = &leg->given.run->ranges[index - leg->first_row];
        measurement_row(p, measurement, keyframe, body_time(p, leg, measurement), row);
    } else if (index < p->first_truth) {
        const size_t place = index - p->measurement_count;
        rcal_motion_row(p, place / states, (int)(place % states), row);
    } else if (index < p->first_baseline) {
        const size_t keyframe = (index - p->first_truth) / dimensions;
        truth_row(p, keyframe, (index - p->first_truth) % dimensions, row);
    } else if (index < p->first_prior) {
        baseline_row(p, &p->spec.baselines[index - p->first_baseline], row);
    } else {
        prior_row(p, index - p->first_prior, row);
    }
}

/* Whether a step was so short that a segment's measurements are still on their tangents, to a fiftieth of the
 * noise. The others alone are written again, as in iSAM2 (Kaess et al. 2012). */
static bool stays_straight(const rcal_problem *p, size_t index, double share) {
    const rcal_row *row = &p->rows[index];
    const rcal_keyframe *from = &p->keyframes[row->jacobian.keyframe];
    const double shift = share * from->shifted, turn = share * from->turned;
    double along = 0;
    for (size_t a = row->jacobian.states; a < row->jacobian.count; a++)
        along +=
            fabs(share * row->jacobian.slope[a] * p->step[rcal_sparse_place(&p->factor, &row->jacobian, a)]);
    const double moved = fabs(shift) + along + fabs(turn) * from->travel;
    return moved * (moved / p->left_out[index].distance + fabs(turn)) < 0.02 * p->spec.value[RCAL_SIGMA];
}

static void measure_step(rcal_problem *p) {
    for (size_t k = 0; k + 1 < p->factor.keyframes; k++) {
        rcal_keyframe *from = &p->keyframes[k];
        double largest[RCAL_AXES] = {0};
        for (size_t axis = 0; axis < RCAL_AXES; axis++)
            for (size_t end = k; p->states.position[axis] != RCAL_NO_STATE && end < k + 2; end++)
                largest[axis] = fmax(
                    largest[axis], fabs(p->step[end * p->factor.stride + (size_t)p->states.position[axis]]));
        from->shifted = from->suspect ? INFINITY : rcal_sum(RCAL_FACING, largest);
        from->turned = largest[RCAL_FACING];
    }
}

static void linearise_ranges(rcal_problem *p, const rcal_leg_state *leg, size_t first, double share) {
    const rcal_run *run = leg->given.run;
    size_t keyframe = rcal_segment_at(p, leg, body_time(p, leg, &run->ranges[first]));
    for (size_t i = first; i < run->range_count && i < first + CHUNK; i++) {
        rcal_row *row = &p->rows[leg->first_row + i];
        if (share != 0 && stays_straight(p, leg->first_row + i, share)) {
            row->residual -= share * rcal_sparse_dot(&p->factor, &row->jacobian, p->step);
            continue;
        }
        const double time = body_time(p, leg, &run->ranges[i]);
        while (keyframe + 2 < leg->end_keyframe && p->keyframes[keyframe + 1].time <= time)
            keyframe++;
        p->left_out[leg->first_row + i].distance = measurement_row(p, &run->ranges[i], keyframe, time, row);
    }
}

void rcal_rows_linearise(rcal_problem *p, double share) {
    rcal_motion_prepare(p);
    if (share != 0)
        measure_step(p);
#pragma omp parallel if (rcal_problem_parts(p) > 1)
    {
        for (const rcal_leg_state *leg = p->legs; leg < p->legs + p->spec.leg_count; leg++) {
#pragma omp for schedule(dynamic) nowait
            for (size_t first = 0; first < leg->given.run->range_count; first += CHUNK)
                linearise_ranges(p, leg, first, share);
        }
#pragma omp for schedule(dynamic, CHUNK)
        for (size_t index = p->measurement_count; index < p->row_count; index++)
            rcal_rows_rewrite(p, index, &p->rows[index]);
    }
}
