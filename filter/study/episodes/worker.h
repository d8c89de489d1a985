/* Where episodes are played: one seed's view of the run, and one thread's filters. */
#pragma once

#include "filter/replay/player.h"
#include "filter/study/episodes/episodes.h"
#include "model/truth/truth.h"

/* Threads share it. The run borrows all but its ranges and its truth. */
typedef struct {
    const rcal_study *study;
    rcal_run run; /* with contaminated ranges, and when hiding with the body's heading */
    rcal_calibration calibration;
    rcal_truth truth;
} rcal_world;

rcal_status rcal_world_create(rcal_world *world, const rcal_study *study, rcal_error *error);
void rcal_world_free(rcal_world *world);

/* Draws the contamination that belongs to this seed. */
void rcal_world_choose_seed(rcal_world *world, size_t seed);

/* Starts zeroed but for `world`, and equips itself for each trial. */
typedef struct {
    const rcal_world *world;
    int hidden;
    rcal_filter *filters[RCAL_POLICY_COUNT], *branch;
    rcal_scheduler *schedulers[RCAL_POLICY_COUNT];
    rcal_truth truth;
    rcal_example_decision *example; /* null, unless one is wanted */
} rcal_worker;

/* Plays some of one trial: episodes that differ only in their policy. There is at least one. */
rcal_status rcal_worker_play(rcal_worker *worker, rcal_episode *const *episodes, size_t count,
                             rcal_error *error);
void rcal_worker_free(rcal_worker *worker);

/* Adds the decision to the sums in `tally`, if it is a hard one. `chosen` is eig's candidate. */
void rcal_worker_follow_up(rcal_worker *worker, const rcal_decision *decision, size_t chosen,
                           rcal_counterfactuals *tally);
