/* What a smoothed replay may use, and what it may claim. */
#include "filter/replay/track.h"
#include "tests/filter/scene.h"

#include <omp.h>

static const rcal_replay_track *smoothed(const test_scene *scene, rcal_replay_options options) {
    options.smooth = true;
    return test_replay(test_scene_filter(scene), scene, &options);
}

static void assert_same(const rcal_replay_track *a, const rcal_replay_track *b) {
    cr_assert_eq(a->count, b->count);
    cr_assert_arr_eq(a->poses, b->poses, a->count * sizeof *a->poses);
    cr_assert_arr_eq(a->covariances, b->covariances, a->count * sizeof *a->covariances);
}

static size_t first_to_answer(void *context, rcal_filter *filter, const rcal_decision *decision) {
    (void)filter;
    bool *pinged = context;
    const size_t choice = (size_t)decision->end % decision->count;
    pinged[decision->ranges[choice]] = true;
    return choice;
}

Test(smooth, only_ranges_that_were_pinged_in_the_time_asked_for_count) {
    const rcal_simulation simulation = test_simulation(60, 1);
    test_scene *scene = test_scene_of(&simulation);
    bool pinged[600] = {false};
    cr_assert_leq(scene->run.range_count, RCAL_COUNT(pinged));
    const rcal_replay_options options = {10, 40, 1, {.after = NAN}, first_to_answer, .context = pinged};
    const rcal_replay_track *track = smoothed(scene, options);
    for (size_t i = 0; i < scene->run.range_count; i++)
        scene->run.ranges[i].range += pinged[i] ? 0 : 0.2;
    assert_same(track, smoothed(scene, options));
}

Test(smooth, a_line_that_the_intake_refuses_counts_for_nothing) {
    const rcal_simulation simulation = test_simulation(60, 2);
    test_scene *scene = test_scene_of(&simulation);
    rcal_run *run = &scene->run;
    rcal_replay_options options = rcal_replay_defaults();
    options.window = 1;
    run->ranges[301] = run->ranges[300];
    run->steps[200].distance = 1e4;
    const rcal_replay_track *spoilt = smoothed(scene, options);
    memmove(run->ranges + 300, run->ranges + 301, (--run->range_count - 300) * sizeof *run->ranges);
    memmove(run->steps + 200, run->steps + 201, (--run->step_count - 200) * sizeof *run->steps);
    const rcal_replay_track *clean = smoothed(scene, options);
    for (size_t i = 0; i < clean->count; i++)
        assert_close(spoilt->poses[i].x, clean->poses[i].x, 1e-3);
}

Test(smooth, threads_change_nothing) {
    const rcal_simulation simulation = test_simulation(900, 3);
    const test_scene *scene = test_scene_of(&simulation);
    omp_set_num_threads(1);
    const rcal_replay_track *alone = smoothed(scene, rcal_replay_defaults());
    cr_assert_eq(alone->rows_smoothed, alone->count - 1);
    omp_set_num_threads(3);
    assert_same(alone, smoothed(scene, rcal_replay_defaults()));
}

Test(smooth, a_start_and_a_box_still_hold) {
    const rcal_simulation simulation = test_simulation(40, 4);
    test_scene *scene = test_scene_of(&simulation);
    test_scene_start_at_truth(scene);
    scene->options.start.position_sd = scene->options.start.heading_sd = 0;
    rcal_box *box = &scene->options.box;
    *box = (rcal_box){INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (const rcal_pose *pose = scene->run.truth; pose < scene->run.truth + scene->run.truth_count; pose++)
        *box = (rcal_box){fmin(box->x0, pose->x), fmin(box->y0, pose->y), fmax(box->x1, pose->x),
                          fmax(box->y1, pose->y)};
    const rcal_replay_track *track = smoothed(scene, rcal_replay_defaults());
    for (size_t i = 0; i + 1 < track->count; i++) {
        assert_between(track->poses[i].x, box->x0 - 1e-9, box->x1 + 1e-9);
        assert_between(track->poses[i].y, box->y0 - 1e-9, box->y1 + 1e-9);
    }
    scene->options.start.x = NAN;
    cr_assert_lt(track->covariances[0][0], smoothed(scene, rcal_replay_defaults())->covariances[0][0]);
}

/* Taking the tag's course for the heading made the smoothed track worse than the filtered one. */
Test(smooth, without_odometry_the_body_trails_a_tag_on_a_long_arm) {
    rcal_simulation simulation = test_simulation(200, 9);
    simulation.size = 10;
    simulation.has_odometry = false;
    simulation.noise.value[RCAL_SIGMA] = 0.03;
    simulation.mean.lever_x = 0.5;
    const test_scene *scene = test_scene_of(&simulation);
    const rcal_replay_track *filtered = test_replay(test_scene_filter(scene), scene, NULL);
    assert_between(test_score_after(smoothed(scene, rcal_replay_defaults()), scene, 10).all.rmse, 0,
                   0.7 * test_score_after(filtered, scene, 10).all.rmse);
}

/* One beacon leaves a ring, and two without odometry a mirror image. */
Test(smooth, what_the_log_never_settles_stays_flagged) {
    for (size_t beacons = 1; beacons <= 2; beacons++) {
        rcal_simulation simulation = test_simulation(20, 5);
        simulation.beacon_count = beacons;
        simulation.has_odometry = beacons == 1;
        const test_scene *scene = test_scene_of(&simulation);
        const rcal_replay_track *filtered = test_replay(test_scene_filter(scene), scene, NULL);
        const rcal_replay_track *track = smoothed(scene, rcal_replay_defaults());
        size_t flagged = 0, kept = 0;
        for (size_t i = 0; i < track->count; i++) {
            flagged += filtered->flags[i] != 0;
            kept += track->flags[i] != 0 && track->covariances[i][0] == filtered->covariances[i][0];
        }
        cr_assert(kept >= flagged || 2 * flagged <= track->count, "%zu of %zu", kept, flagged);
    }
}

Test(smooth, the_map_is_smoothed_too_and_its_errors_match_its_sds) {
    enum { RUNS = 12, HIDDEN = 2 };
    double squares = 0;
    for (uint64_t run = 0; run < RUNS; run++) {
        const rcal_simulation simulation = test_simulation(150, 10 + run);
        test_scene *scene = test_scene_of(&simulation);
        scene->beacons[0].x = scene->beacons[1].x = NAN;
        test_scene_start_at_truth(scene);
        const rcal_replay_track *track = smoothed(scene, rcal_replay_defaults());
        rcal_mapped_beacon at;
        cr_assert_not(rcal_track_mapped(track, NULL, HIDDEN, &at));
        for (size_t j = 0; j < HIDDEN; j++) {
            cr_assert(rcal_track_mapped(track, NULL, j, &at));
            const double dx = at.x - scene->run.beacons[j].x, dy = at.y - scene->run.beacons[j].y;
            squares +=
                (at.yy * dx * dx - 2 * at.xy * dx * dy + at.xx * dy * dy) / (at.xx * at.yy - at.xy * at.xy);
        }
    }
    assert_between(squares / (2 * RUNS * HIDDEN), 0.3, 2.4);
}

Test(smooth, the_shortest_logs_give_finite_rows) {
    for (size_t variant = 0; variant < 24; variant++) {
        rcal_simulation simulation = test_simulation(5, 6);
        simulation.has_odometry = variant % 2;
        test_scene *scene = test_scene_of(&simulation);
        scene->run.range_count = 1 + variant / 4;
        for (size_t i = 0; variant % 4 >= 2 && i < scene->run.range_count; i++)
            scene->run.ranges[i].time = 1;
        const rcal_replay_track *track = smoothed(scene, rcal_replay_defaults());
        for (size_t i = 0; i < track->count; i++)
            cr_assert(isfinite(track->poses[i].x + track->poses[i].y) && track->covariances[i][0] > 0);
    }
}
