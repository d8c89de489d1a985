#include "filter/study/episodes/worker.h"
#include "tests/filter/scene.h"

static test_scene *scene_lasting(double duration) {
    const rcal_simulation simulation = test_simulation(duration, 1);
    return test_scene_of(&simulation);
}

static rcal_study plan(const test_scene *scene, const rcal_episode_options *options) {
    rcal_study study;
    rcal_error error;
    assert_ok(rcal_study_plan(&study, &scene->calibration, &scene->run, options, &error), error);
    return study;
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
    test_scene *scene = scene_lasting(200);
    scene->run.truth_count /= 2;
    const rcal_episode_options options = rcal_episode_defaults(false);
    rcal_study study = plan(scene, &options);
    cr_assert(study.start_count == 4 && study.starts_left_out == 4);
    assert_close(study.starts[3], 65, 0);
    rcal_study_summary summary;
    rcal_error error;
    cr_assert_eq(rcal_study_summarise(&study, &summary, &error), RCAL_BAD_INPUT);
    assert_contains(error.message, "48 of the study's 48 episodes are missing");
    rcal_study_free(&study);
}

/* Makes up a study in which each policy locks after its given number of windows, give or take one. */
static rcal_study_summary summarise_locks(const size_t windows[RCAL_POLICY_COUNT]) {
    test_scene *scene = scene_lasting(400);
    const rcal_episode_options options = rcal_episode_defaults(false);
    rcal_study study = plan(scene, &options);
    for (rcal_episode *e = study.episodes; e < study.episodes + study.episode_count; e++) {
        e->done = true;
        for (size_t k = 0; k < study.windows; k++)
            e->errors[k] = k < windows[e->policy] + (e->start + e->policy) % 2 ? 50 : 0.25;
    }
    rcal_study_summary summary;
    rcal_error error;
    assert_ok(rcal_study_summarise(&study, &summary, &error), error);
    rcal_study_free(&study);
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
    assert_contains(tie.recommendation, "12.00 s sooner than round-robin");
    cr_assert_eq(summarise_locks((size_t[RCAL_POLICY_COUNT]){0, 8, 8, 20, 4, 2}).recommended,
                 RCAL_POLICY_EIG);
    assert_contains(summarise_locks((size_t[RCAL_POLICY_COUNT]){0, 20, 20, 20, 20, 20}).recommendation,
                    "No policy");
}

Test(study, contamination_has_the_share_and_the_mean_asked_for) {
    test_scene *scene = scene_lasting(600);
    rcal_episode_options options = rcal_episode_defaults(false);
    options.contamination = (rcal_contamination){.share = 0.2, .delay = 4};
    rcal_study study = plan(scene, &options);
    rcal_world world;
    rcal_error error;
    assert_ok(rcal_world_create(&world, &study, &error), error);
    rcal_world_choose_seed(&world, 0);
    rcal_world_choose_seed(&world, 1);
    double delayed = 0, delay = 0;
    for (size_t i = 0; i < scene->run.range_count; i++) {
        delayed += world.run.ranges[i].range > scene->run.ranges[i].range;
        delay += world.run.ranges[i].range - scene->run.ranges[i].range;
    }
    assert_close(delayed / (double)scene->run.range_count, 0.2, 0.02);
    assert_close(delay / delayed, 4, 0.4);
    cr_assert_eq(world.calibration.noise.family, RCAL_FAMILY_NLOS);
    assert_close(world.calibration.noise.value[RCAL_PI_NLOS], 0.2, 1e-12);
    assert_close(world.calibration.noise.value[RCAL_TAU], 4, 1e-12);
    rcal_world_free(&world);
    rcal_study_free(&study);
}
