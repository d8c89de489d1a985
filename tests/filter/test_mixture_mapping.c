#include "tests/filter/scene.h"

static void hide(test_scene *scene, size_t count) {
    for (size_t j = 0; j < count; j++)
        scene->beacons[j].x = scene->beacons[j].y = NAN;
}

static rcal_mapped_beacon settled_beacon(rcal_filter *filter, size_t j) {
    rcal_mapped_beacon mapped;
    cr_assert(rcal_filter_mapped(filter, j, &mapped) && mapped.settled, "beacon %zu is not mapped", j);
    return mapped;
}

static bool ellipse_holds(const rcal_mapped_beacon *mapped, const rcal_beacon *truth) {
    const double dx = mapped->x - truth->x, dy = mapped->y - truth->y;
    return mapped->yy * dx * dx - 2 * mapped->xy * dx * dy + mapped->xx * dy * dy <
           -2 * log(0.1) * (mapped->xx * mapped->yy - mapped->xy * mapped->xy);
}

/* Distances between beacons need no alignment. */
static void assert_shape(rcal_filter *filter, const rcal_run *run, double tolerance) {
    for (size_t i = 0; i < run->beacon_count; i++)
        for (size_t j = 0; j < i; j++) {
            const rcal_mapped_beacon a = settled_beacon(filter, i), b = settled_beacon(filter, j);
            const rcal_beacon *p = &run->beacons[i], *q = &run->beacons[j];
            assert_close(hypot(a.x - b.x, a.y - b.y), hypot(p->x - q->x, p->y - q->y), tolerance);
        }
}

Test(mixture_mapping, a_hidden_beacon_is_found_from_an_unknown_start) {
    for (uint64_t seed = 1; seed <= 4; seed++) {
        rcal_simulation simulation = test_simulation(150, seed);
        simulation.has_odometry = seed % 2;
        test_scene *scene = test_scene_of(&simulation);
        hide(scene, 1);
        rcal_filter *filter = test_scene_filter(scene);
        rcal_mapped_beacon mapped;
        cr_assert_not(rcal_filter_mapped(filter, 0, &mapped));
        assert_between(test_score_after(test_replay(filter, scene, NULL), scene, 10).all.max, 0, 1);
        mapped = settled_beacon(filter, 0);
        assert_between(hypot(mapped.x - scene->run.beacons[0].x, mapped.y - scene->run.beacons[0].y), 0,
                       0.15);
        cr_assert_not(rcal_filter_mapped(filter, 1, &mapped));
    }
}

Test(mixture_mapping, a_whole_map_has_the_right_shape_and_owns_up_to_its_orientation) {
    int held = 0;
    for (uint64_t seed = 1; seed <= 8; seed++) {
        rcal_simulation simulation = test_simulation(200, seed);
        simulation.noise.value[RCAL_PI_OUTLIER] = seed % 2 ? 0.1 : 0;
        test_scene *scene = test_scene_of(&simulation);
        test_scene_start_at_truth(scene);
        hide(scene, 4);
        rcal_filter *filter = test_scene_filter(scene);
        test_replay(filter, scene, NULL);
        assert_shape(filter, &scene->run, 0.25);
        for (size_t j = 0; j < 4; j++) {
            const rcal_mapped_beacon mapped = settled_beacon(filter, j);
            held += ellipse_holds(&mapped, &scene->run.beacons[j]);
        }
    }
    assert_between(held, 26, 32);
}

Test(mixture_mapping, many_beacons_are_mapped_in_the_frame_of_the_first_pose) {
    rcal_simulation simulation = test_simulation(150, 1);
    simulation.beacon_count = 24;
    simulation.range_rate = 20;
    test_scene *scene = test_scene_of(&simulation);
    hide(scene, simulation.beacon_count);
    rcal_filter *filter = test_scene_filter(scene);
    const rcal_replay_track *track = test_replay(filter, scene, NULL);
    assert_between(hypot(track->poses[0].x, track->poses[0].y), 0, 1e-9);
    assert_shape(filter, &scene->run, 0.3);
}

Test(mixture_mapping, a_robot_that_never_moves_leaves_a_ring) {
    rcal_simulation simulation = test_simulation(60, 1);
    simulation.speed = 0;
    test_scene *scene = test_scene_of(&simulation);
    test_scene_start_at_truth(scene);
    hide(scene, 1);
    rcal_filter *filter = test_scene_filter(scene);
    test_replay(filter, scene, NULL);
    rcal_mapped_beacon mapped;
    cr_assert(rcal_filter_mapped(filter, 0, &mapped));
    cr_assert_not(mapped.settled);
}

Test(mixture_mapping, the_map_survives_a_kidnap) {
    const rcal_simulation simulation = test_simulation(200, 2);
    test_scene *scene = test_scene_of(&simulation);
    test_scene_start_at_truth(scene);
    hide(scene, 2);
    rcal_filter *filter = test_scene_filter(scene);
    rcal_replay_options options = rcal_replay_defaults();
    options.kidnap = (rcal_kidnap){150, -15, 12, 1};
    assert_between(test_score_after(test_replay(filter, scene, &options), scene, 154).all.max, 0, 0.5);
    const rcal_mapped_beacon mapped = settled_beacon(filter, 1);
    assert_between(hypot(mapped.x - scene->run.beacons[1].x, mapped.y - scene->run.beacons[1].y), 0, 0.15);
}
