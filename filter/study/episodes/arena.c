#include "filter/study/episodes/arena_private.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    rcal_arena *arena;
    rcal_episode *episode;
    size_t window, scored, wrong;
} game;

void rcal_arena_free(rcal_arena *arena) {
    for (size_t p = 0; p < RCAL_POLICY_COUNT; p++)
        rcal_scheduler_free(arena->schedulers[p]);
    rcal_filter_free(arena->filter);
    rcal_filter_free(arena->branch);
    *arena = (rcal_arena){.world = arena->world, .example = arena->example};
}

/* Planning keeps only the starts that have a truth. */
static rcal_start start_of(rcal_arena *arena, size_t start) {
    const rcal_world *world = arena->world;
    const double time =
        world->run.ranges[0].time + world->study->starts[start] + world->calibration.mean.time_offset;
    rcal_pose pose = {.x = NAN, .y = NAN, .heading = NAN};
    if (world->study->options.hide)
        rcal_truth_at(&arena->truth, time, &pose);
    return (rcal_start){pose.x, pose.y, pose.heading, NAN, NAN};
}

static rcal_status make_filter(rcal_arena *arena, int hidden, rcal_error *error) {
    const rcal_world *world = arena->world;
    const size_t count = world->run.beacon_count;
    rcal_arena_free(arena);
    arena->hidden = hidden;
    arena->truth = world->truth;
    rcal_beacon *beacons = malloc(count * sizeof *beacons);
    if (!beacons)
        return RCAL_OUT_OF_MEMORY(error);
    memcpy(beacons, world->run.beacons, count * sizeof *beacons);
    if (hidden >= 0)
        beacons[hidden].x = beacons[hidden].y = NAN;
    rcal_filter_options options = world->study->options.filter;
    options.start = start_of(arena, 0);
    const rcal_status status =
        rcal_filter_create(&arena->filter, &world->calibration, beacons, count, &options, error);
    free(beacons);
    return status;
}

static rcal_status need_scheduler(rcal_arena *arena, rcal_policy policy, rcal_error *error) {
    if (policy == RCAL_POLICY_ALL || arena->schedulers[policy])
        return RCAL_OK;
    return rcal_scheduler_create(&arena->schedulers[policy], arena->filter, policy, error);
}

static bool follows_up(const rcal_arena *arena, const rcal_episode *episode) {
    return arena->world->study->options.counterfactuals && episode->policy == RCAL_POLICY_EIG;
}

static rcal_status equip(rcal_arena *arena, const rcal_episode *episode, rcal_error *error) {
    rcal_status status = RCAL_OK;
    if (!arena->filter || arena->hidden != episode->hidden)
        status = make_filter(arena, episode->hidden, error);
    if (status == RCAL_OK)
        status = need_scheduler(arena, episode->policy, error);
    if (status != RCAL_OK || !follows_up(arena, episode))
        return status;
    status = need_scheduler(arena, RCAL_POLICY_SPREAD, error);
    if (status == RCAL_OK)
        status = need_scheduler(arena, RCAL_POLICY_NEAREST, error);
    if (status == RCAL_OK && !arena->branch)
        status = rcal_filter_clone(&arena->branch, arena->filter, error);
    return status;
}

static size_t choose(void *context, rcal_filter *filter, const rcal_decision *decision) {
    game *played = context;
    const size_t choice = rcal_scheduler_choose(played->arena->schedulers[played->episode->policy], filter,
                                                decision->start, decision->beacons, decision->count);
    if (follows_up(played->arena, played->episode))
        rcal_arena_follow_up(played->arena, decision, choice, &played->episode->counterfactuals);
    return choice;
}

static void observe(void *context, rcal_filter *filter, const rcal_estimate *row) {
    game *played = context;
    rcal_episode *episode = played->episode;
    const rcal_study *study = played->arena->world->study;
    const size_t k = played->window++;
    if (k >= study->windows)
        return;
    rcal_mapped_beacon mapped;
    if (episode->hidden >= 0 && rcal_filter_mapped(filter, (size_t)episode->hidden, &mapped)) {
        const rcal_beacon *surveyed = &study->run->beacons[episode->hidden];
        episode->map_errors[k] = hypot(mapped.x - surveyed->x, mapped.y - surveyed->y);
    }
    rcal_pose truth;
    if (!rcal_truth_at(&played->arena->truth, row->time, &truth))
        return;
    const double error = hypot(row->x - truth.x, row->y - truth.y);
    episode->errors[k] = isnan(error) ? INFINITY : error;
    played->scored++;
    played->wrong +=
        rcal_filter_mass_within(filter, row->time, truth.x, truth.y, study->options.lock_radius) < 0.5;
}

static void begin(rcal_arena *arena, rcal_episode *episode) {
    const rcal_study *study = arena->world->study;
    /* The policies of one trial share a stream, so that their difference is not their luck. */
    const uint64_t trial = (episode->seed * study->start_count + episode->start) * (RCAL_MAX_BEACONS + 1) +
                           (size_t)(episode->hidden + 1);
    const rcal_start start = start_of(arena, episode->start);
    rcal_filter_reset(arena->filter, &start, study->options.filter.seed, trial);
    for (size_t p = 0; p < RCAL_POLICY_COUNT; p++)
        if (arena->schedulers[p])
            rcal_scheduler_reset(arena->schedulers[p], study->options.filter.seed, trial);
    episode->counterfactuals = (rcal_counterfactuals){0};
    for (size_t k = 0; k < study->windows; k++) {
        episode->errors[k] = NAN;
        if (episode->map_errors)
            episode->map_errors[k] = INFINITY;
    }
}

rcal_status rcal_arena_play(rcal_arena *arena, rcal_episode *episode, rcal_error *error) {
    const rcal_study *study = arena->world->study;
    rcal_status status = equip(arena, episode, error);
    if (status != RCAL_OK)
        return status;
    begin(arena, episode);
    game played = {.arena = arena, .episode = episode};
    rcal_replay_options options = rcal_replay_defaults();
    options.from = study->starts[episode->start];
    options.duration = study->options.duration;
    options.window = study->options.window;
    options.choose = episode->policy == RCAL_POLICY_ALL ? NULL : choose;
    options.observe = observe;
    options.context = &played;
    status = rcal_replay(arena->filter, &arena->world->run, &options, NULL, error);
    episode->wrong_windows = played.scored ? (double)played.wrong / (double)played.scored : 0;
    rcal_counterfactuals *tally = &episode->counterfactuals;
    for (size_t m = 0; tally->decisions > 0 && m < RCAL_MISPLACED_COUNT; m++)
        tally->misplaced[m] /= (double)tally->decisions;
    episode->done = status == RCAL_OK;
    return status;
}
