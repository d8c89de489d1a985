#include "data/simulate.h"
#include "filter/replay/episodes/arena_private.h"
#include "tests/support/support.h"

typedef struct {
    rcal_run run;
    rcal_beacon_calibration radios[4];
    rcal_calibration calibration;
    rcal_study study;
} fixture;

static void simulate(fixture *f, double duration) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.duration = duration;
    rcal_error error;
    assert_ok(rcal_simulate(&simulation, &f->run, &error), error);
    f->calibration = rcal_simulated_calibration(&simulation, f->radios);
}

static void plan(fixture *f, const rcal_episode_options *options) {
    rcal_error error;
    assert_ok(rcal_study_plan(&f->study, &f->calibration, &f->run, options, &error), error);
}

static void release(fixture *f) {
    rcal_study_free(&f->study);
    rcal_run_free(&f->run);
}

Test(study, lock_time_is_the_end_of_the_last_bad_window) {
    const rcal_study study = {.options = {.window = 2, .duration = 8, .lock_radius = 3}, .windows = 4};
    const rcal_lock relapse = rcal_episode_lock(&study, (double[]){9, 1, 3, 1});
    cr_assert(relapse.lock == 6 && !relapse.never && relapse.worst == 9);
    cr_assert(rcal_episode_lock(&study, (double[]){1, NAN, 2, 1}).lock == 0);
    const rcal_lock never = rcal_episode_lock(&study, (double[]){1, 1, 5, NAN});
    cr_assert(never.lock == 8 && never.never);
}

Test(study, leaves_out_the_starts_that_have_no_truth) {
    fixture f;
    simulate(&f, 200);
    f.run.truth_count /= 2;
    const rcal_episode_options options = rcal_episode_defaults(false);
    plan(&f, &options);
    cr_assert(f.study.start_count == 4 && f.study.starts_left_out == 4);
    assert_close(f.study.starts[3], 65, 0);
    rcal_study_summary summary;
    rcal_error error;
    cr_assert_eq(rcal_study_summarise(&f.study, &summary, &error), RCAL_BAD_INPUT);
    assert_contains(error.message, "48 of the study's 48 episodes are missing");
    release(&f);
}

/* Makes up a study in which each policy locks after its given number of windows, give or take one. */
static rcal_study_summary summarise_locks(const size_t windows[RCAL_POLICY_COUNT]) {
    fixture f;
    simulate(&f, 400);
    const rcal_episode_options options = rcal_episode_defaults(false);
    plan(&f, &options);
    for (rcal_episode *e = f.study.episodes; e < f.study.episodes + f.study.episode_count; e++) {
        e->done = true;
        for (size_t k = 0; k < f.study.windows; k++)
            e->errors[k] = k < windows[e->policy] + (e->start + e->policy) % 2 ? 50 : 0.25;
    }
    rcal_study_summary summary;
    rcal_error error;
    assert_ok(rcal_study_summarise(&f.study, &summary, &error), error);
    release(&f);
    return summary;
}

Test(study, recommends_the_simplest_policy_that_matches_the_best) {
    const rcal_study_summary tie = summarise_locks((size_t[RCAL_POLICY_COUNT]){0, 8, 8, 20, 2, 2});
    cr_assert_eq(tie.recommended, RCAL_POLICY_SPREAD);
    assert_close(tie.policies[1].mean_lock, 17, 1e-12);
    assert_close(tie.policies[3].never_locked, 1, 0);
    assert_close(tie.policies[4].median_error, 0.25, 0);
    const rcal_policy_difference lead =
        rcal_study_difference(&tie, RCAL_POLICY_ROUND_ROBIN, RCAL_POLICY_SPREAD);
    assert_close(lead.mean, 12, 1e-12);
    cr_assert(lead.low > 10 && lead.low < 12 && lead.high > 12);
    assert_contains(tie.recommendation, "12.0 s sooner than round-robin");
    cr_assert_eq(summarise_locks((size_t[RCAL_POLICY_COUNT]){0, 8, 8, 20, 4, 2}).recommended,
                 RCAL_POLICY_EIG);
    assert_contains(summarise_locks((size_t[RCAL_POLICY_COUNT]){0, 20, 20, 20, 20, 20}).recommendation,
                    "No policy");
}

Test(study, contamination_has_the_share_and_the_mean_asked_for) {
    fixture f;
    simulate(&f, 600);
    rcal_episode_options options = rcal_episode_defaults(false);
    options.contamination = (rcal_contamination){.share = 0.2, .delay = 4};
    plan(&f, &options);
    rcal_world world;
    rcal_error error;
    assert_ok(rcal_world_create(&world, &f.study, &error), error);
    rcal_world_choose_seed(&world, 0);
    rcal_world_choose_seed(&world, 1);
    double delayed = 0, delay = 0;
    for (size_t i = 0; i < f.run.range_count; i++) {
        delayed += world.run.ranges[i].range > f.run.ranges[i].range;
        delay += world.run.ranges[i].range - f.run.ranges[i].range;
    }
    assert_close(delayed / (double)f.run.range_count, 0.2, 0.02);
    assert_close(delay / delayed, 4, 0.4);
    cr_assert_eq(world.calibration.noise.family, RCAL_FAMILY_NLOS);
    assert_close(world.calibration.noise.value[RCAL_PI_NLOS], 0.2, 1e-12);
    assert_close(world.calibration.noise.value[RCAL_TAU], 4, 1e-12);
    rcal_world_free(&world);
    release(&f);
}
