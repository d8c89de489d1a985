#include "filter/smooth/smooth.h"

#include "filter/filter_private.h"
#include "filter/smooth/solution.h"

#include <stdlib.h>

typedef struct {
    rcal_forward_pass *pass;
    rcal_pose *start; /* whose times are the fixes', on a clock that never goes back */
    rcal_solution *solution;
} smoother;

/* With no heading the track is the tag's. A tag ahead of the axle swings into each turn, and the body follows
 * as a trailer does, along the tag's mean course over the last two lengths of the arm. That holds as far as
 * the body slips by less than the swing. */
static void trail_the_tag(const smoother *s, rcal_smoothed *at) {
    const double usual_swing = 0.2, longest = 3; /* rad; s to travel the arm's length */
    const rcal_setup *setup = &s->pass->filter->setup;
    const rcal_range_mean *tag = rcal_setup_first_tag(setup);
    const rcal_direction slip = setup->sideslip;
    const double ahead = slip.c * tag->lever_x - slip.s * tag->lever_y;

    const double grip = 1 / (1 + 2 * (1 - hypot(slip.c, slip.s)) / (usual_swing * usual_swing));
    const double span = 2 * grip * ahead / (hypot(at->velocity[0], at->velocity[1]) + fabs(ahead) / longest);
    if (fabs(span) > 0.01) {
        const rcal_pose earlier =
            rcal_problem_at(s->solution->problem, 0, at->pose.time - span, RCAL_KNOWN).pose;
        at->velocity[0] = (at->pose.x - earlier.x) / span;
        at->velocity[1] = (at->pose.y - earlier.y) / span;
    }
}

static rcal_estimate estimate_at(const smoother *s, double time) {
    const rcal_setup *setup = &s->pass->filter->setup;
    const rcal_motion_model *model = &setup->motion;
    rcal_smoothed at = rcal_problem_at(s->solution->problem, 0, time, RCAL_KNOWN);
    if (!model->heading)
        trail_the_tag(s, &at);
    const rcal_box *box = &setup->box;
    const double inflation = s->solution->inflation;
    rcal_moments moments = {
        .state = {at.pose.x - setup->origin_x, at.pose.y - setup->origin_y, at.pose.z - setup->floor.z},
        .covariance = {{0, inflation * at.cov_xy}, {inflation * at.cov_xy}},
        .share = 1,
        .radios_changed = s->solution->priors.departures & RCAL_DEPARTS_IN_RADIOS};
    for (size_t axis = 0; axis < model->axes; axis++) {
        moments.covariance[axis][axis] = inflation * at.variance[axis];
        if (model->velocity < model->core) {
            moments.state[model->velocity + axis] = at.velocity[axis];
            moments.covariance[model->velocity + axis][model->velocity + axis] = at.velocity_variance[axis];
        }
    }
    if (model->heading) {
        moments.state[model->heading] = at.pose.heading;
        moments.state[model->heading + 1] = at.gyro_bias;
    }
    if (setup->box_is_given) {
        moments.state[RCAL_X] = fmin(fmax(moments.state[RCAL_X], box->x0), box->x1);
        moments.state[RCAL_Y] = fmin(fmax(moments.state[RCAL_Y], box->y0), box->y1);
    }
    moments.lost =
        setup->unsurveyed_count == 0 && rcal_setup_is_vague(setup, at.variance[0] + at.variance[1]);
    if (s->solution->priors.leg.turn_gain != RCAL_KNOWN)
        moments.turn_gain_error =
            rcal_problem_unknowns(s->solution->problem)[s->solution->priors.leg.turn_gain];
    return rcal_filter_describe(s->pass->filter, &moments, time);
}

/* The track is one mode, so it may speak for the whole belief only as far as the filter came to rule out the
 * others. Without odometry little is remembered, and a mirror image that was usual is not ruled out. */
static size_t count_resolved(const smoother *s) {
    size_t resolved = 0, ambiguous = 0;
    for (size_t k = 0; k < s->pass->fix_count; k++) {
        const rcal_estimate *estimate = &s->pass->fixes[k].estimate;
        resolved = estimate->lost || estimate->ambiguous ? resolved : k + 1;
        ambiguous += estimate->ambiguous;
    }
    return !s->solution->priors.leg.odometry && 2 * ambiguous > s->pass->fix_count ? 0 : resolved;
}

static void rewrite_rows(const smoother *s) {
    const rcal_forward_pass *pass = s->pass;
    const size_t resolved = count_resolved(s), last = pass->fix_count - 1;
    /* At the end both know the same, but for a height's mirror image in the plane of the beacons. */
    const bool mirrored = pass->fixes[last].estimate.sd_z > 2 * estimate_at(s, s->start[last].time).sd_z;
#pragma omp parallel for if (last > 2 * RCAL_ROWS_A_TASK)
    for (size_t k = 0; k <= last; k++) {
        rcal_fix *fix = &pass->fixes[k];
        const rcal_estimate *filtered = &fix->estimate;
        if (!fix->is_row || fix->ranges == pass->run.range_count || (k >= resolved && filtered->lost) ||
            !rcal_solution_is_supported(s->solution, fix->ranges))
            continue;
        rcal_estimate row = estimate_at(s, s->start[k].time);
        row.time = filtered->time;
        if (k >= resolved && filtered->ambiguous) {
            memcpy(row.covariance, filtered->covariance, sizeof row.covariance);
            row.ambiguous = true;
        }
        if (mirrored)
            row.sd_z = fmax(row.sd_z, filtered->sd_z);
        fix->estimate = row;
        fix->is_smoothed = true;
    }
}

static void rewrite_map(const smoother *s, rcal_mapped_beacon *map) {
    const double *unknowns = rcal_problem_unknowns(s->solution->problem);
    const double inflation = s->solution->inflation;
    for (size_t j = 0; j < s->pass->run.beacon_count; j++) {
        const rcal_link *link = &s->solution->priors.links[j];
        const size_t x = (size_t)link->unknown[RCAL_BEACON_X], y = (size_t)link->unknown[RCAL_BEACON_Y];
        if (map[j].settled)
            map[j] = (rcal_mapped_beacon){link->value[RCAL_BEACON_X] + unknowns[x],
                                          link->value[RCAL_BEACON_Y] + unknowns[y],
                                          inflation * rcal_problem_covariance(s->solution->problem, x, x),
                                          inflation * rcal_problem_covariance(s->solution->problem, x, y),
                                          inflation * rcal_problem_covariance(s->solution->problem, y, y),
                                          true};
    }
}

rcal_status rcal_smooth(rcal_forward_pass *pass, rcal_mapped_beacon *map, rcal_error *error) {
    for (size_t j = 0; map && j < pass->run.beacon_count; j++)
        if (!rcal_filter_mapped(pass->filter, j, &map[j]))
            map[j] = (rcal_mapped_beacon){.x = NAN};
    if (pass->run.range_count < 2)
        return RCAL_OK;
    smoother s = {pass, .start = calloc(pass->fix_count, sizeof(rcal_pose))};
    const rcal_status status =
        s.start ? rcal_solution_find(pass, s.start, &s.solution, error) : RCAL_OUT_OF_MEMORY(error);
    if (status == RCAL_OK && s.solution) {
        rewrite_rows(&s);
        if (map)
            rewrite_map(&s, map);
    }
    rcal_solution_free(s.solution);
    free(s.start);
    return status;
}
