/* A filter's track is wrong while it searches, and for a while after the robot is carried off. Going
 * backwards, what it found later is carried into those stretches by dead reckoning. */
#include "filter/smooth/forward.h"

#include "filter/filter_private.h"
#include "filter/smooth/reckoning.h"

#include <stdlib.h>

enum { FEWEST_SURE = 50 };

/* A squared distance, in variances, past which two poses are of different places. */
static const double disagreement = 25;
/* Nats by which the ranges must favour one of two places before the other is given up. */
static const double decisive = 30;

/* The solver needs only a start, which odometry carries from range to range. So while the filter is sure it
 * is given a range in four, and never none for long. The golden ratio picks them, since beacons answer in
 * turn and a stride could miss some. Walls and a map need them all. */
static bool is_needed(rcal_forward_pass *pass, const rcal_range *range) {
    const rcal_setup *setup = &pass->filter->setup;
    const double longest_rest = 0.5, pick = (double)pass->run.range_count * RCAL_GOLDEN_ANGLE / (2 * RCAL_PI);
    const rcal_estimate *last = pass->fix_count > 0 ? &pass->fixes[pass->fix_count - 1].estimate : NULL;
    const bool easy = pass->may_thin && pass->run.step_count > 0 && setup->unsurveyed_count == 0 &&
                      setup->calibration.noise.family != RCAL_FAMILY_NLOS;
    pass->sure = easy && last && !last->lost && !last->ambiguous && last->misses == 0 ? pass->sure + 1 : 0;
    if (pass->sure > FEWEST_SURE && range->time - pass->last_given < longest_rest &&
        pick - floor(pick) > 0.25)
        return false;
    pass->last_given = range->time;
    return true;
}

static bool hear(void *context, const rcal_input *input) {
    rcal_forward_pass *pass = context;
    rcal_run *run = &pass->run;
    if (input->source == RCAL_SOURCE_ODOMETRY) {
        run->steps[run->step_count++] = input->step;
        return true;
    }
    if (run->range_count == 0)
        pass->prior = rcal_filter_estimate(pass->filter,
                                           input->time + pass->filter->setup.calibration.mean.time_offset);
    run->ranges[run->range_count++] = input->range;
    return is_needed(pass, &input->range);
}

bool rcal_forward_pass_begin(rcal_forward_pass *pass, rcal_filter *filter, size_t ranges, size_t steps,
                             size_t fixes) {
    *pass = (rcal_forward_pass){.filter = filter,
                                .run = {.ranges = malloc((ranges + 1) * sizeof(rcal_range)),
                                        .steps = malloc((steps + 1) * sizeof(rcal_odometry_step)),
                                        .beacon_count = filter->setup.beacon_count,
                                        .tag_count = filter->setup.tag_count},
                                .fixes = malloc((fixes + 1) * sizeof(rcal_fix))};
    filter->listener = (rcal_listener){hear, pass};
    return pass->run.ranges && pass->run.steps && pass->fixes;
}

void rcal_forward_pass_note(rcal_forward_pass *pass, const rcal_estimate *estimate, bool is_row) {
    pass->fixes[pass->fix_count++] =
        (rcal_fix){*estimate, rcal_intake_time(&pass->filter->progress.intake, estimate->time),
                   pass->run.range_count, is_row, false};
}

void rcal_forward_pass_end(rcal_forward_pass *pass) {
    if (pass->filter)
        pass->filter->listener = (rcal_listener){0};
    rcal_run_free(&pass->run);
    free(pass->fixes);
}

/* A pose, with the sum of its position's variances and its heading's. */
typedef struct {
    rcal_pose pose;
    double variance, heading_variance;
} guess;

typedef struct {
    const rcal_forward_pass *pass;
    const rcal_problem_spec *spec;
    rcal_reckoning reckoning; /* empty without odometry */
    size_t cursor;
    rcal_pose *poses;
    bool *suspect;
} retracer;

static double square(double x) {
    return x * x;
}

static guess guess_of(const retracer *r, size_t index) {
    const rcal_estimate *e = &r->pass->fixes[index].estimate;
    const bool spatial = r->spec->spatial;
    return (guess){
        {.time = r->poses[index].time, e->x, e->y, spatial ? e->z : r->spec->legs->floor, e->heading},
        e->lost ? INFINITY : e->covariance[0][0] + e->covariance[1][1] + (spatial ? square(e->sd_z) : 0),
        e->lost || r->reckoning.count == 0 ? INFINITY : e->covariance[2][2]};
}

static double squared_gap(const guess *a, const guess *b) {
    return square(a->pose.x - b->pose.x) + square(a->pose.y - b->pose.y) + square(a->pose.z - b->pose.z);
}

/* Takes a guess back to an earlier time. Sds add, as they do for errors that persist. */
static void carry(retracer *r, guess *g, double time) {
    const rcal_setup *setup = &r->pass->filter->setup;
    const double *value = r->spec->value, elapsed = g->pose.time - time;
    double drift = setup->speed_sd * elapsed;
    if (r->reckoning.count > 0) {
        const rcal_reckoned from = rcal_reckoning_at(&r->reckoning, g->pose.time, &r->cursor);
        const rcal_reckoned to = rcal_reckoning_at(&r->reckoning, time, &r->cursor);
        const rcal_direction turn = rcal_direction_of(g->pose.heading - from.heading);
        const double dx = value[RCAL_ODOMETRY_SCALE] * (to.x - from.x),
                     dy = value[RCAL_ODOMETRY_SCALE] * (to.y - from.y);
        const double travel = from.travel - to.travel, silent = from.silent - to.silent;
        g->pose.x += turn.c * dx - turn.s * dy;
        g->pose.y += turn.s * dx + turn.c * dy;
        g->pose.heading += to.heading - from.heading;
        drift = setup->speed_sd * silent + travel * sqrt(fmin(g->heading_variance, 1)) +
                (value[RCAL_CURRENT] + (r->spec->spatial ? setup->motion.velocity_sd[RCAL_Z] : 0)) * elapsed;
        g->variance += 2 * square(value[RCAL_SLIP_BY_DISTANCE]) * travel;
        g->heading_variance += square(value[RCAL_HEADING_NOISE]) * elapsed + silent;
    }
    g->variance = square(sqrt(g->variance) + drift);
    g->pose.time = time;
}

/* Of the ranges that came with a fix, by a Cauchy loss. One that is late by as much as a wall may make it
 * costs little, since a filter that starts behind a wall settles where that range fits. */
static double misfit(const retracer *r, size_t index, const guess *g) {
    const rcal_run *run = &r->pass->run;
    const rcal_fix *fixes = r->pass->fixes;
    const rcal_direction facing = rcal_direction_of(g->pose.heading);
    const rcal_body body = rcal_level_body(g->pose.x, g->pose.y, g->pose.z, facing.c, facing.s);
    double loss = 0;
    for (size_t i = index > 0 ? fixes[index - 1].ranges : 0; i < fixes[index].ranges; i++) {
        const rcal_paths paths = rcal_paths_of(&run->ranges[i]);
        double residual = run->ranges[i].range;
        for (size_t k = 0; k < paths.count; k++) {
            const size_t link = (size_t)run->ranges[i].tag * run->beacon_count + (size_t)paths.beacon[k];
            rcal_prediction prediction;
            rcal_path_predict(r->spec->legs->links[link].value, r->spec->terms, &body, &prediction);
            residual -= paths.sign[k] * prediction.range;
        }
        const double miss = residual / r->pass->filter->setup.mode_radius, cost = log1p(square(2 * miss));
        loss += paths.count == 1 && miss > 0 && miss < 5 ? fmin(cost, 0.2) : cost;
    }
    return loss;
}

static void suspect_between(const retracer *r, size_t first_fix, size_t last_fix) {
    const rcal_fix *fixes = r->pass->fixes;
    for (size_t i = first_fix > 0 ? fixes[first_fix - 1].ranges : 0; i < fixes[last_fix].ranges; i++)
        r->suspect[i] = true;
}

/* The filter was sure of another place at this fix. The later guess is carried back as far as the ranges
 * favour it, which is to the kidnap if there was one. There was none if it meets the
 * filter's track or reaches the start. Returns the earliest fix that it replaces. */
static size_t settle_dispute(retracer *r, size_t index, guess later) {
    double lead = 0, best = 0;
    size_t earliest = index + 1;
    for (size_t k = index + 1; k-- > 0 && lead > best - decisive;) {
        carry(r, &later, r->poses[k].time);
        const guess own = guess_of(r, k);
        r->poses[k] = later.pose;
        lead += misfit(r, k, &own) - misfit(r, k, &later);
        if (lead >= best) {
            best = lead;
            earliest = k;
        }
        if ((k == 0 && lead > best - decisive) ||
            squared_gap(&own, &later) < fmin(own.variance, square(r->pass->filter->setup.mode_radius / 2)))
            return k;
    }
    /* Wheels may have slipped all along, and then that moment is the middle of it. */
    const size_t half = r->reckoning.count > 0 && earliest <= index ? index - earliest : 0;
    suspect_between(r, earliest > half ? earliest - half : 0, earliest + half);
    return earliest;
}

static bool is_silent(retracer *r, double time) {
    const double silent = rcal_reckoning_at(&r->reckoning, time, &r->cursor).silent;
    return rcal_reckoning_at(&r->reckoning, time + 1e-3, &r->cursor).silent > silent;
}

static void retrace(retracer *r) {
    const double noise = square(r->pass->filter->setup.noise_sd);
    guess later = {.variance = INFINITY};
    for (size_t k = r->pass->fix_count; k-- > 0;) {
        const guess own = guess_of(r, k);
        if (isinf(later.variance))
            later = own;
        carry(r, &later, own.pose.time);
        if (squared_gap(&own, &later) > disagreement * (own.variance + later.variance + noise)) {
            k = settle_dispute(r, k, later);
            later.variance = INFINITY;
            continue;
        }
        const guess *facing = own.heading_variance <= later.heading_variance ? &own : &later;
        const double heading = facing->pose.heading, heading_variance = facing->heading_variance;
        later = own.variance <= later.variance ? own : later;
        later.pose.heading = heading;
        later.heading_variance = heading_variance;
        r->poses[k] = later.pose;
        if (r->reckoning.count > 0 && is_silent(r, own.pose.time))
            suspect_between(r, k, k);
    }
}

bool rcal_forward_pass_retrace(const rcal_forward_pass *pass, const rcal_problem_spec *spec, rcal_pose *poses,
                               bool *suspect) {
    const rcal_run *run = &pass->run;
    const double lag = pass->filter->setup.calibration.mean.time_offset;
    retracer r = {pass, spec, .poses = poses, .suspect = suspect};
    /* A row may have a stray stamp, and the ranges that it came with do not. */
    double latest = run->ranges[0].time + lag;
    for (size_t k = 0; k < pass->fix_count; k++) {
        const size_t ranges = pass->fixes[k].ranges;
        const double until = run->ranges[ranges < run->range_count ? ranges : ranges - 1].time + lag;
        poses[k].time = latest = fmax(latest, fmin(pass->fixes[k].time, until));
    }
    const bool ready = !spec->legs->odometry || rcal_reckoning_create(&r.reckoning, run, 0);
    r.reckoning.turn_lead = spec->value[RCAL_TURN_LEAD];
    if (ready && spec->legs->odometry)
        rcal_reckoning_integrate(&r.reckoning, spec->value[RCAL_TURN_GAIN], spec->value[RCAL_GYRO_BIAS],
                                 spec->value[RCAL_ODOMETRY_ANGLE]);
    if (ready)
        retrace(&r);
    rcal_reckoning_free(&r.reckoning);
    return ready;
}
