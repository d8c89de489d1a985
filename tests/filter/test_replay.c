#include "tests/filter/scene.h"

static size_t choose_by_the_clock(void *context, rcal_filter *filter, const rcal_decision *decision) {
    (void)context;
    (void)filter;
    return decision->ranges[0] / 7 % decision->count;
}

static void cut(rcal_run *run, double time) {
    while (run->ranges[run->range_count - 1].time > time)
        run->range_count--;
    while (run->steps[run->step_count - 1].time > time)
        run->step_count--;
    run->truth_count = 0;
}

Test(replay, cutting_a_log_changes_no_row_before_the_cut) {
    for (int variant = 0; variant < 2 * RCAL_ENGINE_COUNT; variant++) {
        rcal_simulation simulation = test_simulation(30, (uint64_t)variant);
        simulation.mean.time_offset = -0.25;
        test_scene *scene = test_scene_of(&simulation);
        scene->options.engine = (rcal_engine_kind)(variant / 2);
        scene->options.particles = 1000;
        rcal_replay_options options = rcal_replay_defaults();
        options.window = variant % 2;
        options.choose = variant % 2 ? choose_by_the_clock : NULL;
        const rcal_replay_track *whole = test_replay(test_scene_filter(scene), scene, &options);
        cut(&scene->run, 17.33);
        const rcal_replay_track *part = test_replay(test_scene_filter(scene), scene, &options);
        assert_between(part->poses[part->count - 1].time, 16, 17.33);
        cr_assert_arr_eq(part->poses, whole->poses, part->count * sizeof *part->poses);
    }
}

Test(replay, map_coordinates_and_unix_time_give_the_same_track) {
    for (int variant = 0; variant < 4; variant++) {
        rcal_simulation simulation = test_simulation(60, 4);
        simulation.has_odometry = variant % 2;
        rcal_replay_options options = rcal_replay_defaults();
        options.smooth = variant / 2;
        const test_scene *near = test_scene_of(&simulation);
        simulation.origin_x = 584000;
        simulation.origin_y = 4477000;
        simulation.start_time = 1.7e9;
        const test_scene *far = test_scene_of(&simulation);
        const rcal_replay_track *a = test_replay(test_scene_filter(near), near, &options);
        const rcal_replay_track *b = test_replay(test_scene_filter(far), far, &options);
        cr_assert_eq(a->count, b->count);
        for (size_t i = 0; i < a->count; i++) {
            assert_close(b->poses[i].x - simulation.origin_x, a->poses[i].x, 1e-3);
            assert_close(b->poses[i].y - simulation.origin_y, a->poses[i].y, 1e-3);
        }
    }
}

typedef struct {
    rcal_filter *branch;
    rcal_estimate foreseen;
    size_t decisions;
} rehearsal;

static size_t rehearse(void *context, rcal_filter *filter, const rcal_decision *decision) {
    rehearsal *state = context;
    const size_t choice = choose_by_the_clock(NULL, filter, decision);
    cr_assert_eq(decision->count, 4);
    assert_close(decision->end - decision->start, 2, 1e-9);
    rcal_replay_branch(decision, choice, state->branch);
    state->foreseen = rcal_filter_estimate(state->branch, decision->end);
    state->decisions++;
    return choice;
}

static void compare_with_rehearsal(void *context, rcal_filter *filter, const rcal_estimate *row) {
    const rehearsal *state = context;
    (void)filter;
    cr_assert_eq(row->x, state->foreseen.x);
    cr_assert_eq(row->covariance[1][1], state->foreseen.covariance[1][1]);
}

Test(replay, a_branch_is_what_the_filter_becomes) {
    const rcal_simulation simulation = test_simulation(40, 1);
    const test_scene *scene = test_scene_of(&simulation);
    rehearsal state = {.branch = test_scene_filter(scene)};
    const rcal_replay_options options = {.from = 5,
                                         .duration = 20,
                                         .window = 2,
                                         .kidnap = {.after = NAN},
                                         .choose = rehearse,
                                         .observe = compare_with_rehearsal,
                                         .context = &state};
    const rcal_replay_track *track = test_replay(test_scene_filter(scene), scene, &options);
    cr_assert_eq(state.decisions, 10);
    cr_assert_eq(track->ranges_used, 10);
    assert_close(track->poses[9].time, scene->run.ranges[0].time + 25, 1e-9);
}

Test(replay, the_start_is_the_pose_where_the_odometry_begins) {
    const rcal_simulation simulation = test_simulation(30, 1);
    test_scene *scene = test_scene_of(&simulation);
    test_scene_start_at_truth(scene);
    test_scene late = *scene;
    late.run.ranges += late.run.range_count / 3;
    late.run.range_count = 1;
    late.beacons[late.run.ranges->beacon].x = NAN; /* so that the one range cannot place the robot */
    const rcal_replay_track *track = test_replay(test_scene_filter(&late), &late, NULL);
    cr_assert_gt(track->steps_used, scene->run.step_count / 4);
    assert_between(test_score_after(track, &late, -1).all.max, 0, 1);
}

Test(replay, a_stretch_without_rows_is_refused) {
    const rcal_simulation simulation = test_simulation(20, 1);
    const test_scene *scene = test_scene_of(&simulation);
    rcal_replay_options options = rcal_replay_defaults();
    rcal_replay_track track;
    rcal_error error;
    options.from = 21;
    cr_assert_eq(rcal_replay(test_scene_filter(scene), &scene->run, &options, &track, &error),
                 RCAL_BAD_INPUT);
    assert_contains(error.message, "no range falls");
    options.from = 0;
    options.window = 1e-9;
    cr_assert_eq(rcal_replay(test_scene_filter(scene), &scene->run, &options, &track, &error),
                 RCAL_PAST_LIMIT);
    cr_assert_null(track.poses);
}

Test(replay, a_turned_frame_gives_the_turned_track) {
    const rcal_simulation simulation = test_simulation(30, 9);
    test_scene *scene = test_scene_of(&simulation);
    const rcal_replay_track *plain = test_replay(test_scene_filter(scene), scene, NULL);
    const double c = cos(0.7), s = sin(0.7);
    for (size_t j = 0; j < scene->run.beacon_count; j++) {
        scene->beacons[j].x = c * scene->run.beacons[j].x - s * scene->run.beacons[j].y;
        scene->beacons[j].y = s * scene->run.beacons[j].x + c * scene->run.beacons[j].y;
    }
    const rcal_replay_track *turned = test_replay(test_scene_filter(scene), scene, NULL);
    for (size_t i = 1; i < plain->count; i++) {
        assert_close(turned->poses[i].x, c * plain->poses[i].x - s * plain->poses[i].y, 1e-3);
        assert_close(turned->poses[i].y, s * plain->poses[i].x + c * plain->poses[i].y, 1e-3);
    }
}
