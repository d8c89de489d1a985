#include "filter/smooth/smooth_private.h"

#include "filter/filter_private.h"
#include "filter/setup_private.h"
#include "filter/smooth/priors_private.h"

#include <stdlib.h>

enum { MOST_SOLVES = 12, NEIGHBOURS = 8 };

/* The solves end when the estimate moves by less than this many of its sds. */
static const double tolerance = 0.2;
/* The prior sd of the log of a noise scale, about the calibration's. */
static const double log_scale_sd = 0.7;
/* The scales move only for so many nats, and by a factor that makes a difference to the track. */
static const double least_gain = 2, least_factor = 1.15;

typedef struct {
    rcal_forward_pass *pass;
    rcal_smoothing_priors priors;
    rcal_pose *start;
    bool *suspect;
    rcal_problem *problem;
} smoother;

/* A start that the user gave, or that fixes the frame of a map, holds unless the track began elsewhere. */
static void anchor(smoother *s) {
    const rcal_setup *setup = &s->pass->filter->setup;
    const rcal_estimate *prior = &s->pass->prior;
    rcal_leg *leg = &s->priors.leg;
    const double variance = (prior->covariance[0][0] + prior->covariance[1][1]) / 2;
    const double gap = hypot(prior->x - s->start->x, prior->y - s->start->y);
    const bool fixes_frame =
        setup->unsurveyed_count + 1 >= setup->beacon_count && setup->unsurveyed_count > 0;
    if (isnan(setup->options.start.x) || (!fixes_frame && gap > setup->mode_radius + 5 * sqrt(variance)))
        return;
    const double turn = fabs(rcal_principal_angle(prior->heading - s->start->heading));
    const double heading_sd = sqrt(prior->covariance[2][2]) + 1e-4;
    const bool faces =
        leg->odometry && !isnan(setup->options.start.heading) && (fixes_frame || turn < 5 * heading_sd);
    leg->position_sd = sqrt(variance) + 1e-3 * setup->noise_sd;
    leg->heading_sd = faces ? heading_sd : 0;
    for (size_t k = 0; k < leg->start_count && s->start[k].time < s->start->time + 1e-6; k++) {
        s->start[k].x = prior->x;
        s->start[k].y = prior->y;
        s->start[k].heading = faces ? prior->heading : s->start[k].heading;
    }
}

/* This log may be noisier than the calibration's, so each scale takes a step towards its posterior mode. None
 * falls below the calibration's: errors that last look like motion, so a log can show more noise but not
 * less. Returns whether the step was worth taking. */
static bool adapt_noise(const smoother *s) {
    static const rcal_parameter_id adapted[] = {
        RCAL_SIGMA,         RCAL_CORRELATED_SIGMA,      RCAL_SLIP_BY_DISTANCE,
        RCAL_HEADING_NOISE, RCAL_ACCELERATION_NOISE, RCAL_VERTICAL_NOISE};
    const double *given = s->priors.spec.value;
    double *value = rcal_problem_values(s->problem);
    rcal_noise_slopes slopes = {0};
    for (size_t k = 0; k < RCAL_COUNT(adapted); k++)
        if (given[adapted[k]] > 0)
            slopes.id[slopes.count++] = adapted[k];
    if (!rcal_problem_noise_slopes(s->problem, &slopes))
        return false;
    rcal_noise_step step;
    bool held[RCAL_MAX_TUNED];
    for (size_t k = 0; k < slopes.count; k++) {
        const double excess = log(value[slopes.id[k]] / given[slopes.id[k]]);
        held[k] = excess < 1e-9 && slopes.gradient[k] < 0;
        step.prior_curvature[k] = held[k] ? 1e12 : 1 / (log_scale_sd * log_scale_sd);
        step.prior_slope[k] = -excess * step.prior_curvature[k];
    }
    rcal_noise_step_find(&slopes, &step);
    double largest = 1;
    for (size_t k = 0; k < slopes.count; k++) {
        step.factor[k] = held[k] ? 1 : fmax(step.factor[k], given[slopes.id[k]] / value[slopes.id[k]]);
        largest = fmax(largest, fmax(step.factor[k], 1 / step.factor[k]));
    }
    if (step.gain < least_gain || largest < least_factor)
        return false;
    for (size_t k = 0; k < slopes.count; k++)
        value[slopes.id[k]] *= step.factor[k];
    return true;
}

/* False when the equations are singular. */
static bool converge(const smoother *s) {
    for (int k = 0; k < MOST_SOLVES; k++) {
        const double moved = rcal_problem_solve(s->problem);
        if (isnan(moved))
            return false;
        if (k > 0 && k + 1 < MOST_SOLVES && !adapt_noise(s) && moved < tolerance)
            break;
    }
    return true;
}

/* Whether the track explains most of the ranges on either side of this one better than chance does. */
static bool is_supported(const smoother *s, size_t range) {
    const rcal_left_out *left_out = rcal_problem_left_out(s->problem, 0);
    const size_t count = s->pass->run.range_count, first = range > NEIGHBOURS ? range - NEIGHBOURS : 0;
    const size_t end = range + NEIGHBOURS < count ? range + NEIGHBOURS : count;
    const double chance = log(2 * s->priors.spec.wild_density);
    size_t explained = 0;
    for (size_t i = first; i < end; i++)
        explained += left_out[i].log_density > chance;
    return 2 * explained > end - first;
}

/* Odometry is at fault where it had to yield, and where it has held the track away from the ranges. */
static bool find_faults(const smoother *s) {
    bool found = rcal_problem_find_slips(s->problem, 0, s->suspect);
    for (size_t i = 0; s->priors.leg.odometry && i < s->pass->run.range_count; i++)
        if (!s->suspect[i] && !is_supported(s, i))
            found = s->suspect[i] = true;
    return found;
}

/* Leaves no problem if the equations are singular. */
static rcal_status solve(smoother *s, rcal_error *error) {
    for (int attempt = 0; attempt < 3; attempt++) {
        const rcal_status status = rcal_problem_create(&s->priors.spec, &s->problem, error);
        const bool solved = status == RCAL_OK && converge(s);
        if (solved && (attempt == 2 || !find_faults(s)))
            break;
        rcal_problem_free(s->problem);
        s->problem = NULL;
        if (!solved)
            return status;
    }
    return RCAL_OK;
}

static rcal_estimate estimate_at(const smoother *s, double time) {
    const rcal_setup *setup = &s->pass->filter->setup;
    const rcal_motion_model *model = &setup->motion;
    const rcal_smoothed at = rcal_problem_at(s->problem, 0, time, RCAL_KNOWN);
    const rcal_box *box = &setup->box;
    rcal_moments moments = {
        .state = {at.pose.x - setup->origin_x, at.pose.y - setup->origin_y, at.pose.z - setup->floor.z},
        .covariance = {{0, at.cov_xy}, {at.cov_xy}},
        .share = 1};
    for (size_t axis = 0; axis < model->axes; axis++) {
        moments.covariance[axis][axis] = at.variance[axis];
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
    if (s->priors.leg.turn_gain != RCAL_KNOWN)
        moments.turn_gain_error = rcal_problem_unknowns(s->problem)[s->priors.leg.turn_gain];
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
    return !s->priors.leg.odometry && 2 * ambiguous > s->pass->fix_count ? 0 : resolved;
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
            !is_supported(s, fix->ranges))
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
    }
}

static void rewrite_map(const smoother *s, rcal_mapped_beacon *map) {
    const double *unknowns = rcal_problem_unknowns(s->problem);
    for (size_t j = 0; j < s->pass->run.beacon_count; j++) {
        const rcal_link *link = &s->priors.links[j];
        const size_t x = (size_t)link->unknown[RCAL_BEACON_X], y = (size_t)link->unknown[RCAL_BEACON_Y];
        if (map[j].settled)
            map[j] = (rcal_mapped_beacon){
                link->value[RCAL_BEACON_X] + unknowns[x],  link->value[RCAL_BEACON_Y] + unknowns[y],
                rcal_problem_covariance(s->problem, x, x), rcal_problem_covariance(s->problem, x, y),
                rcal_problem_covariance(s->problem, y, y), true};
    }
}

static rcal_status pose_problem(smoother *s, rcal_error *error) {
    const rcal_forward_pass *pass = s->pass;
    const rcal_status status = rcal_smoothing_priors_create(&s->priors, pass->filter, &pass->run, error);
    if (status != RCAL_OK)
        return status;
    rcal_leg *leg = &s->priors.leg;
    leg->start = s->start = calloc(pass->fix_count, sizeof *s->start);
    leg->suspect = s->suspect = calloc(pass->run.range_count, sizeof *s->suspect);
    leg->start_count = pass->fix_count;
    if (!s->start || !s->suspect || !rcal_forward_pass_retrace(pass, &s->priors.spec, s->start, s->suspect))
        return RCAL_OUT_OF_MEMORY(error);
    anchor(s);
    return solve(s, error);
}

rcal_status rcal_smooth(rcal_forward_pass *pass, rcal_mapped_beacon *map, rcal_error *error) {
    for (size_t j = 0; map && j < pass->run.beacon_count; j++)
        if (!rcal_filter_mapped(pass->filter, j, &map[j]))
            map[j] = (rcal_mapped_beacon){.x = NAN};
    if (pass->run.range_count < 2)
        return RCAL_OK;
    smoother s = {pass};
    const rcal_status status = pose_problem(&s, error);
    if (s.problem) {
        rewrite_rows(&s);
        if (map)
            rewrite_map(&s, map);
    }
    rcal_problem_free(s.problem);
    rcal_smoothing_priors_free(&s.priors);
    free(s.start);
    free(s.suspect);
    return status;
}
