/* One filter follows the whole stretch. At each trial's moment copies of it are disturbed, and then get the
 * same measurements. Every setting meets the same moments and disturbances, so that its differences are its
 * own. */
#include "filter/study/stability/trials.h"

#include "filter/replay/belief_points.h"
#include "filter/replay/player.h"
#include "filter/replay/score.h"
#include "filter/replay/track.h"
#include "model/numeric/circle.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"

#include <math.h>

static const double MEMORY_SHARE = 0.01;

/* Errors one range apart are nearly the same. This shares no factor with the period of the bursts. */
enum { SCORED_EVERY = 3 };

typedef enum { KIDNAP, NUDGE, DISTURBANCES } disturbance;

typedef struct {
    rcal_player player; /* its filter is null once it has ended */
    double start, distance;
    double rejoined; /* s after the start since which it has been within the radius, or infinity */
    size_t near_rows;
    bool ends_early; /* once it has recovered, since its curve is not wanted */
    size_t point;    /* the next of its curve */
    double curve[RCAL_SWEEP_POINTS + 1];
} copy;

typedef struct {
    const rcal_sweep_plan *plan;
    size_t kinds;        /* of disturbance */
    bool whole_curves;   /* of the kidnaps */
    copy *copies;        /* [trial][kind] */
    size_t ended, begun; /* all copies before the first have ended, and none from the second on has begun */
    rcal_filter *idle[DISTURBANCES * RCAL_MAX_SWEEP_TRIALS];
    size_t idle_count;
} trials;

static const double FITTED_SHARE = 0.05;

static double determinant(const rcal_blob *blob) {
    return fmax(blob->xx * blob->yy - blob->xy * blob->xy, 0);
}

double rcal_wasserstein_distance(const rcal_blob *a, const rcal_blob *b) {
    /* In two dimensions, tr sqrt(M) = sqrt(tr M + 2 sqrt(det M)); here M = A B. */
    const double trace = a->xx * b->xx + 2 * a->xy * b->xy + a->yy * b->yy;
    const double shared = sqrt(fmax(trace + 2 * sqrt(determinant(a) * determinant(b)), 0));
    const double shapes = fmax(a->xx + a->yy + b->xx + b->yy - 2 * shared, 0);
    const double dx = a->x - b->x, dy = a->y - b->y;
    return sqrt(dx * dx + dy * dy + shapes);
}

double rcal_decay_rate(const double *distance, size_t count, double interval) {
    double moment = 0, spread = 0;
    for (size_t i = 1; i < count && distance[i - 1] > FITTED_SHARE * distance[0]; i++) {
        const double time = (double)i * interval;
        moment -= time * log(fmax(distance[i] / distance[0], FITTED_SHARE * FITTED_SHARE));
        spread += time * time;
    }
    return moment > 0 ? moment / spread : 0;
}

double rcal_draw_jump(const rcal_sweep *sizes, rcal_random *random) {
    return sizes->least_jump * pow(sizes->most_jump / sizes->least_jump, rcal_random_uniform(random));
}

/* Seconds into the stretch. */
static double moment_of(const rcal_sweep *sizes, size_t trial) {
    const double settling = RCAL_SETTLING_SHARE * sizes->horizon;
    return settling +
           ((double)trial + 0.5) / (double)sizes->trials * (sizes->duration - settling - sizes->horizon);
}

static rcal_status begin_copy(trials *all, const rcal_player *original, double time, rcal_error *error) {
    const rcal_sweep *sizes = all->plan->sizes;
    const size_t trial = all->begun / all->kinds;
    const bool kidnap = all->begun % all->kinds == KIDNAP;
    rcal_filter *filter = all->idle_count ? all->idle[--all->idle_count] : NULL;
    if (filter)
        rcal_filter_copy(filter, original->filter);
    else if (rcal_filter_clone(&filter, original->filter, error) != RCAL_OK)
        return RCAL_OUT_OF_MEMORY(error);
    rcal_random random = rcal_random_seed(all->plan->options->filter.seed, trial);
    const double length = kidnap ? rcal_draw_jump(sizes, &random) : sizes->nudge;
    const double angle = RCAL_GOLDEN_ANGLE * (double)trial;
    rcal_filter_displace(filter, length * cos(angle), length * sin(angle),
                         kidnap ? 2 * RCAL_PI * rcal_random_uniform(&random) : 0);
    copy *made = &all->copies[all->begun++];
    *made = (copy){.player = *original, .start = time, .distance = length, .rejoined = INFINITY};
    made->player.filter = filter;
    made->ends_early = kidnap && !all->whole_curves;
    return RCAL_OK;
}

static void extend_curve(copy *own, double horizon, double until) {
    for (; own->point <= RCAL_SWEEP_POINTS && (double)own->point * horizon / RCAL_SWEEP_POINTS < until;
         own->point++)
        own->curve[own->point] = own->distance;
}

static void end_copy(trials *all, copy *own) {
    extend_curve(own, all->plan->sizes->horizon, INFINITY);
    if (own->player.filter)
        all->idle[all->idle_count++] = own->player.filter;
    own->player.filter = NULL;
}

static void follow_copy(trials *all, copy *own, size_t range, double time, const rcal_blob *calm) {
    const rcal_sweep *sizes = all->plan->sizes;
    const double elapsed = time - own->start;
    if (elapsed > sizes->horizon || (own->near_rows >= RCAL_RECOVERED_RANGES && own->ends_early)) {
        end_copy(all, own);
        return;
    }
    extend_curve(own, sizes->horizon, elapsed);
    rcal_player_range(&own->player, range);
    const rcal_blob place = rcal_belief_summary(own->player.filter, time, NULL, 0);
    own->distance = rcal_wasserstein_distance(calm, &place);
    if (own->near_rows >= RCAL_RECOVERED_RANGES)
        return;
    const bool near = hypot(calm->x - place.x, calm->y - place.y) < sizes->radius;
    own->near_rows = near ? own->near_rows + 1 : 0;
    own->rejoined = near ? fmin(own->rejoined, elapsed) : INFINITY;
}

/* From the guide's first pose, for the first `count` ranges of the stretch. `all` may be null. */
static rcal_status follow(const rcal_sweep_plan *plan, const rcal_run *run, rcal_filter *filter, size_t count,
                          trials *all, rcal_replay_track *track, rcal_score *score, rcal_error *error) {
    const rcal_pose *first = plan->guide.poses;
    rcal_filter_reset(filter, &(rcal_start){first->x, first->y, first->heading, NAN, NAN},
                      plan->options->filter.seed, 0);
    rcal_player player = rcal_player_at(filter, run, first->time);
    track->count = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t range = plan->first_range + i;
        const double time = run->ranges[range].time + player.lag;
        rcal_player_range(&player, range);
        if (i % SCORED_EVERY == 0) {
            const rcal_estimate row = rcal_filter_estimate(filter, time);
            rcal_track_set_row(track, track->count++, &row);
        }
        if (!all)
            continue;
        const rcal_blob calm =
            all->ended < all->begun ? rcal_belief_summary(filter, time, NULL, 0) : (rcal_blob){0};
        for (size_t k = all->ended; k < all->begun; k++)
            if (all->copies[k].player.filter)
                follow_copy(all, &all->copies[k], range, time, &calm);
            else
                all->ended += k == all->ended;
        while (all->begun < plan->sizes->trials * all->kinds &&
               time - plan->guide.start >= moment_of(plan->sizes, all->begun / all->kinds))
            RCAL_TRY(begin_copy(all, &player, time, error));
    }
    const rcal_score_options scoring = rcal_score_defaults();
    return rcal_replay_score(track, run, &scoring, score, error);
}

static void take_medians(const trials *all, disturbance kind, double medians[RCAL_SWEEP_POINTS + 1]) {
    double column[RCAL_MAX_SWEEP_TRIALS];
    const size_t count = all->begun / all->kinds;
    for (size_t point = 0; point <= RCAL_SWEEP_POINTS; point++) {
        for (size_t trial = 0; trial < count; trial++)
            column[trial] = all->copies[trial * all->kinds + kind].curve[point];
        medians[point] = rcal_median(column, count);
    }
}

static void summarise(const trials *all, rcal_setting *setting) {
    const double horizon = all->plan->sizes->horizon;
    for (size_t k = KIDNAP; k < all->begun; k += all->kinds) {
        setting->unrecovered += isinf(all->copies[k].rejoined) ? 1 : 0;
        setting->recovery += fmin(all->copies[k].rejoined, horizon) * (double)all->kinds / (double)all->begun;
    }
    if (all->whole_curves)
        take_medians(all, KIDNAP, setting->kidnapped);
    if (all->kinds > NUDGE) {
        take_medians(all, NUDGE, setting->nudged);
        setting->rate = rcal_decay_rate(setting->nudged, RCAL_SWEEP_POINTS + 1, horizon / RCAL_SWEEP_POINTS);
        setting->memory = setting->rate > 0 ? -log(MEMORY_SHARE) / setting->rate : INFINITY;
    }
}

static rcal_status measure(trials *all, rcal_filter *filter, rcal_replay_track *track, rcal_setting *setting,
                           rcal_error *error) {
    const rcal_sweep_plan *plan = all->plan;
    const rcal_score_options scoring = rcal_score_defaults();
    rcal_score clean, opening, wild;
    const rcal_status status =
        follow(plan, &plan->reference, filter, plan->range_count, all, track, &clean, error);
    for (size_t k = 0; k < all->begun; k++)
        end_copy(all, &all->copies[k]);
    RCAL_TRY(status);
    track->count = (plan->wild_count + SCORED_EVERY - 1) / SCORED_EVERY;
    RCAL_TRY(rcal_replay_score(track, &plan->reference, &scoring, &opening, error));
    RCAL_TRY(follow(plan, &plan->spoiled, filter, plan->wild_count, NULL, track, &wild, error));
    summarise(all, setting);
    setting->rmse = clean.all.rmse;
    setting->coverage = clean.coverage_90;
    /* The squared error that the bursts add to the opening, on top of the whole stretch's. */
    const double added = wild.all.rmse * wild.all.rmse - opening.all.rmse * opening.all.rmse;
    setting->wild_rmse = hypot(clean.all.rmse, sqrt(fmax(added, 0)));
    return RCAL_OK;
}

rcal_status rcal_measure_setting(const rcal_sweep_plan *plan, rcal_setting *setting, rcal_error *error) {
    RCAL_SCRATCH(copy, copies, DISTURBANCES * plan->sizes->trials, error);
    rcal_filter_options options = plan->options->filter;
    trials all = {.plan = plan,
                  .kinds = setting->slip == options.slip ? DISTURBANCES : 1,
                  .whole_curves = setting->inflation == options.inflation,
                  .copies = copies};
    options.slip = setting->slip;
    options.inflation = setting->inflation;
    RCAL_AUTO_POINTER(rcal_filter) filter = NULL;
    RCAL_AUTO(rcal_replay_track) track = {0};
    if (!rcal_track_allocate(&track, plan->range_count / SCORED_EVERY + 1, false))
        return RCAL_OUT_OF_MEMORY(error);
    RCAL_TRY(rcal_filter_create(&filter, plan->calibration, plan->run->beacons, plan->run->beacon_count,
                                &options, error));
    const rcal_status status = measure(&all, filter, &track, setting, error);
    for (size_t k = 0; k < all.idle_count; k++)
        rcal_filter_free(all.idle[k]);
    return status;
}
