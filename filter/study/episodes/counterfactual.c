/* What each candidate's real range would have done to a copy of the filter. */
#include "filter/replay/belief_points.h"
#include "filter/study/episodes/worker.h"

#include <math.h>

const char *const rcal_misplaced_names[RCAL_MISPLACED_COUNT] = {"before",  "eig",  "spread", "random",
                                                                "nearest", "best", "worst"};

static double misplaced(const rcal_worker *worker, rcal_filter *filter, const rcal_pose *truth) {
    const double radius = worker->world->study->options.lock_radius;
    return fmax(0, 1 - rcal_filter_mass_within(filter, truth->time, truth->x, truth->y, radius));
}

/* Makes the branch the filter just after a candidate's range, which leaves out the drift until the window's
 * end. Returns the truth then; in a gap of the truth, both are taken at the window's end. */
static rcal_pose ping(rcal_worker *worker, rcal_decision decision, size_t candidate) {
    const rcal_world *world = worker->world;
    rcal_pose truth;
    const double time =
        world->run.ranges[decision.ranges[candidate]].time + world->calibration.mean.time_offset;
    if (!rcal_truth_at(&worker->truth, time, &truth))
        rcal_truth_at(&worker->truth, decision.end, &truth);
    decision.end = truth.time;
    rcal_replay_branch(&decision, candidate, worker->branch);
    return truth;
}

static void sample_belief(const rcal_worker *worker, rcal_filter *filter, const rcal_pose *truth,
                          rcal_belief_sample *sample) {
    const rcal_blob *blobs;
    const size_t count = rcal_filter_belief(filter, truth->time, &blobs);
    sample->count = rcal_belief_points(blobs, count, RCAL_EXAMPLE_POINTS, sample->x, sample->y);
    sample->truth_x = truth->x;
    sample->truth_y = truth->y;
    sample->misplaced = misplaced(worker, filter, truth);
}

static double spread_of(const rcal_example_decision *example) {
    double best = 1, worst = 0;
    for (size_t k = 0; k < example->count; k++) {
        best = fmin(best, example->after[k].misplaced);
        worst = fmax(worst, example->after[k].misplaced);
    }
    return worst - best;
}

/* Of too many candidates it keeps the first, with eig's among them. */
static void keep_example(rcal_worker *worker, const rcal_decision *decision, size_t chosen,
                         const rcal_pose *before) {
    rcal_example_decision *example = worker->example;
    const rcal_world *world = worker->world;
    example->time = decision->start - world->calibration.mean.time_offset - world->run.ranges[0].time;
    example->count = decision->count < RCAL_EXAMPLE_CANDIDATES ? decision->count : RCAL_EXAMPLE_CANDIDATES;
    example->chosen = chosen < example->count ? chosen : example->count - 1;
    sample_belief(worker, decision->player->filter, before, &example->before);
    for (size_t k = 0; k < example->count; k++) {
        const size_t candidate = k == example->chosen ? chosen : k;
        example->beacons[k] = decision->beacons[candidate];
        const rcal_pose truth = ping(worker, *decision, candidate);
        sample_belief(worker, worker->branch, &truth, &example->after[k]);
    }
}

static size_t would_choose(rcal_worker *worker, rcal_policy policy, const rcal_decision *decision) {
    return rcal_scheduler_choose(worker->schedulers[policy], decision->player->filter, decision->start,
                                 decision->beacons, decision->count);
}

void rcal_worker_follow_up(rcal_worker *worker, const rcal_decision *decision, size_t chosen,
                           rcal_counterfactuals *tally) {
    rcal_pose before, at_end;
    if (decision->count < 3 || !rcal_truth_at(&worker->truth, decision->start, &before) ||
        !rcal_truth_at(&worker->truth, decision->end, &at_end))
        return;
    double outcome[RCAL_MISPLACED_COUNT] = {[RCAL_MISPLACED_BEFORE] =
                                                misplaced(worker, decision->player->filter, &before),
                                            [RCAL_MISPLACED_BEST] = 1};
    if (outcome[RCAL_MISPLACED_BEFORE] <= 0.5)
        return;
    const size_t widest = would_choose(worker, RCAL_POLICY_SPREAD, decision);
    const size_t nearest = would_choose(worker, RCAL_POLICY_NEAREST, decision);
    for (size_t k = 0; k < decision->count; k++) {
        const rcal_pose truth = ping(worker, *decision, k);
        const double after = misplaced(worker, worker->branch, &truth);
        outcome[RCAL_MISPLACED_EIG] += k == chosen ? after : 0;
        outcome[RCAL_MISPLACED_SPREAD] += k == widest ? after : 0;
        outcome[RCAL_MISPLACED_NEAREST] += k == nearest ? after : 0;
        outcome[RCAL_MISPLACED_RANDOM] += after / (double)decision->count;
        outcome[RCAL_MISPLACED_BEST] = fmin(outcome[RCAL_MISPLACED_BEST], after);
        outcome[RCAL_MISPLACED_WORST] = fmax(outcome[RCAL_MISPLACED_WORST], after);
    }
    tally->decisions++;
    for (size_t m = 0; m < RCAL_MISPLACED_COUNT; m++)
        tally->misplaced[m] += outcome[m];
    if (worker->example &&
        outcome[RCAL_MISPLACED_WORST] - outcome[RCAL_MISPLACED_BEST] > spread_of(worker->example))
        keep_example(worker, decision, chosen, &before);
}
