#include "filter/study/episodes/worker.h"

#include "filter/replay/belief_points.h"
#include "model/numeric/scratch.h"

#include <math.h>
#include <string.h>

void rcal_worker_free(rcal_worker *worker) {
    for (size_t p = 0; p < RCAL_POLICY_COUNT; p++) {
        rcal_scheduler_free(worker->schedulers[p]);
        rcal_filter_free(worker->filters[p]);
    }
    rcal_filter_free(worker->branch);
    *worker = (rcal_worker){.world = worker->world, .example = worker->example};
}

/* Planning keeps only the starts that have a truth. */
static rcal_start start_of(rcal_worker *worker, size_t start) {
    const rcal_world *world = worker->world;
    const double time =
        world->run.ranges[0].time + world->study->starts[start] + world->calibration.mean.time_offset;
    rcal_pose pose = {.x = NAN, .y = NAN, .heading = NAN};
    if (world->study->options.hide)
        rcal_truth_at(&worker->truth, time, &pose);
    return (rcal_start){pose.x, pose.y, pose.heading, NAN, NAN};
}

static rcal_status make_filter(rcal_worker *worker, int hidden, rcal_error *error) {
    const rcal_world *world = worker->world;
    const size_t count = world->run.beacon_count;
    rcal_worker_free(worker);
    worker->hidden = hidden;
    worker->truth = world->truth;
    RCAL_SCRATCH(rcal_beacon, beacons, count, error);
    memcpy(beacons, world->run.beacons, count * sizeof *beacons);
    if (hidden >= 0)
        beacons[hidden].x = beacons[hidden].y = NAN;
    rcal_filter_options options = world->study->options.filter;
    options.start = start_of(worker, 0);
    return rcal_filter_create(&worker->filters[0], &world->calibration, beacons, count, &options, error);
}

static rcal_status need_scheduler(rcal_worker *worker, rcal_policy policy, rcal_error *error) {
    if (policy == RCAL_POLICY_ALL || worker->schedulers[policy])
        return RCAL_OK;
    return rcal_scheduler_create(&worker->schedulers[policy], worker->filters[0], policy, error);
}

static rcal_status need_filter(rcal_worker *worker, rcal_filter **filter, rcal_error *error) {
    return *filter ? RCAL_OK : rcal_filter_clone(filter, worker->filters[0], error);
}

static bool follows_up(const rcal_worker *worker, const rcal_episode *episode) {
    return worker->world->study->options.counterfactuals && episode->policy == RCAL_POLICY_EIG;
}

static rcal_status equip(rcal_worker *worker, rcal_episode *const *episodes, size_t count,
                         rcal_error *error) {
    if (!worker->filters[0] || worker->hidden != episodes[0]->hidden)
        RCAL_TRY(make_filter(worker, episodes[0]->hidden, error));
    for (size_t e = 0; e < count; e++) {
        RCAL_TRY(need_filter(worker, &worker->filters[e], error));
        RCAL_TRY(need_scheduler(worker, episodes[e]->policy, error));
        if (follows_up(worker, episodes[e]))
            RCAL_TRY(need_filter(worker, &worker->branch, error));
        for (rcal_policy rival = RCAL_POLICY_NEAREST; worker->branch && rival <= RCAL_POLICY_SPREAD; rival++)
            RCAL_TRY(need_scheduler(worker, rival, error));
    }
    return RCAL_OK;
}

/* The episodes of one trial. Those that have chosen alike so far hold the same belief, so the first of them
 * leads: its player serves them all. */
typedef struct {
    rcal_worker *worker;
    rcal_episode *const *episodes;
    size_t count;
    rcal_player players[RCAL_POLICY_COUNT];
    size_t leader[RCAL_POLICY_COUNT], choice[RCAL_POLICY_COUNT];
    size_t scored; /* windows with a truth */
} trial;

static void begin(trial *played, double start) {
    rcal_worker *worker = played->worker;
    const rcal_study *study = worker->world->study;
    const rcal_episode *first = played->episodes[0];
    /* The policies share a stream, so that their difference is not their luck. */
    const uint64_t stream = (first->seed * study->start_count + first->start) * (RCAL_MAX_BEACONS + 1) +
                            (size_t)(first->hidden + 1);
    const rcal_start pose = start_of(worker, first->start);
    rcal_filter_reset(worker->filters[0], &pose, study->options.filter.seed, stream);
    played->players[0] = rcal_player_at(worker->filters[0], &worker->world->run,
                                        start + worker->world->calibration.mean.time_offset);
    for (size_t p = 0; p < RCAL_POLICY_COUNT; p++)
        if (worker->schedulers[p])
            rcal_scheduler_reset(worker->schedulers[p], study->options.filter.seed, stream);
    for (size_t e = 0; e < played->count; e++) {
        played->episodes[e]->counterfactuals = (rcal_counterfactuals){0};
        played->episodes[e]->wrong_windows = 0;
    }
}

/* A choice past the last candidate is of every range. */
static void choose(trial *played, rcal_decision decision) {
    for (size_t e = 0; e < played->count; e++) {
        rcal_episode *episode = played->episodes[e];
        rcal_scheduler *scheduler = played->worker->schedulers[episode->policy];
        decision.player = &played->players[played->leader[e]];
        played->choice[e] = scheduler
                                ? rcal_scheduler_choose(scheduler, decision.player->filter, decision.start,
                                                        decision.beacons, decision.count)
                                : decision.count;
        if (follows_up(played->worker, episode))
            rcal_worker_follow_up(played->worker, &decision, played->choice[e], &episode->counterfactuals);
    }
}

static void part_ways(trial *played) {
    size_t before[RCAL_POLICY_COUNT];
    memcpy(before, played->leader, sizeof before);
    for (size_t e = 0; e < played->count; e++) {
        size_t leader = before[e];
        while (before[leader] != before[e] || played->choice[leader] != played->choice[e])
            leader++;
        played->leader[e] = leader;
        if (leader != e || before[e] == e)
            continue;
        played->players[e] = played->players[before[e]];
        played->players[e].filter = played->worker->filters[e];
        rcal_filter_copy(played->players[e].filter, played->players[before[e]].filter);
    }
}

/* Scores window k for a leader's episodes. `truth` may be null. */
static void score_window(trial *played, size_t leader, size_t k, const rcal_pose *truth) {
    const rcal_study *study = played->worker->world->study;
    rcal_filter *filter = played->players[leader].filter;
    const int hidden = played->worker->hidden;
    double error = NAN, map_error = INFINITY;
    bool wrong = false;
    rcal_mapped_beacon mapped;
    if (hidden >= 0 && rcal_filter_mapped(filter, (size_t)hidden, &mapped))
        map_error = hypot(mapped.x - study->run->beacons[hidden].x, mapped.y - study->run->beacons[hidden].y);
    if (truth) {
        const rcal_blob place = rcal_belief_summary(filter, truth->time, truth, study->options.lock_radius);
        error = fmin(hypot(place.x - truth->x, place.y - truth->y), INFINITY); /* fmin passes over NaN */
        wrong = place.weight < 0.5;
    }
    for (size_t e = leader; e < played->count; e++) {
        rcal_episode *episode = played->episodes[e];
        if (played->leader[e] != leader)
            continue;
        episode->errors[k] = error;
        episode->wrong_windows += wrong;
        if (episode->map_errors)
            episode->map_errors[k] = map_error;
    }
}

static void play_window(trial *played, rcal_window *window, size_t k) {
    const rcal_decision decision = rcal_window_next(window, played->players);
    if (decision.count > 0) {
        choose(played, decision);
        part_ways(played);
    }
    rcal_pose truth;
    const bool has_truth = rcal_truth_at(&played->worker->truth, decision.end, &truth);
    played->scored += has_truth;
    for (size_t e = 0; e < played->count; e++) {
        if (played->leader[e] != e)
            continue;
        const bool pings = played->choice[e] < decision.count;
        if (pings)
            rcal_player_range(&played->players[e], decision.ranges[played->choice[e]]);
        for (size_t i = window->first; !pings && i < window->last; i++)
            rcal_player_range(&played->players[e], i);
        rcal_player_advance(&played->players[e], decision.end);
        score_window(played, e, k, has_truth ? &truth : NULL);
    }
}

rcal_status rcal_worker_play(rcal_worker *worker, rcal_episode *const *episodes, size_t count,
                             rcal_error *error) {
    const rcal_study *study = worker->world->study;
    RCAL_TRY(equip(worker, episodes, count, error));
    const double start = study->run->ranges[0].time + study->starts[episodes[0]->start];
    trial played = {.worker = worker, .episodes = episodes, .count = count};
    begin(&played, start);
    rcal_window window;
    rcal_window_begin(&window, played.players, start, study->options.window);
    for (size_t k = 0; k < study->windows; k++)
        play_window(&played, &window, k);
    for (size_t e = 0; e < count; e++) {
        rcal_counterfactuals *tally = &episodes[e]->counterfactuals;
        for (size_t m = 0; tally->decisions > 0 && m < RCAL_MISPLACED_COUNT; m++)
            tally->misplaced[m] /= (double)tally->decisions;
        episodes[e]->wrong_windows /= fmax((double)played.scored, 1);
        episodes[e]->done = true;
    }
    return RCAL_OK;
}
