/* The mixture engine in three dimensions, with time differences, several tags and sideways wheels. Every run
 * begins from an unknown start. */
#include "tests/filter/scene.h"

enum { SEEDS = 4 };

static rcal_simulation room(void) {
    rcal_simulation simulation = test_simulation(40, 1);
    simulation.size = 10;
    simulation.speed = 0.6;
    simulation.beacon_count = 8;
    simulation.range_rate = 40;
    simulation.noise.value[RCAL_SIGMA] = 0.05;
    return simulation;
}

static rcal_simulation flight(void) {
    rcal_simulation simulation = room();
    simulation.has_odometry = false;
    simulation.climb = 2.5;
    simulation.beacon_height = 2;
    return simulation;
}

/* The beacons alternate between the floor and the ceiling, as people mount them. */
static rcal_simulation flight_in_a_cuboid(void) {
    rcal_simulation simulation = flight();
    simulation.height_spread = 1;
    return simulation;
}

static void assert_found(test_pooled pooled, double worst_rmse) {
    assert_between(pooled.rmse, 0, worst_rmse);
    assert_between(pooled.coverage, 0.72, 0.995);
    assert_between(pooled.flagged, 0, 0.02);
}

Test(mixture_space, a_drone_is_found_from_spheres) {
    const test_pooled pooled = test_pool(flight_in_a_cuboid(), SEEDS, NULL);
    assert_found(pooled, 0.07);
    assert_between(pooled.height_rmse, 0, 0.25);
    assert_between(pooled.height_coverage, 0.8, 1);
}

Test(mixture_space, beacons_in_the_plane_of_the_flight_leave_two_heights_and_one_place) {
    rcal_simulation simulation = flight();
    simulation.beacon_height = simulation.climb / 2;
    simulation.height_spread = 0;
    const test_pooled pooled = test_pool(simulation, SEEDS, NULL);
    assert_found(pooled, 0.07);
    assert_between(pooled.height_rmse, 0.2, 1);
    assert_between(pooled.height_coverage, 0.75, 1);
}

Test(mixture_space, under_a_ceiling_the_heights_that_were_calibrated_choose_the_side) {
    rcal_simulation simulation = flight();
    simulation.beacon_height = 4;
    simulation.height_spread = 0;
    assert_between(test_pool(simulation, SEEDS, NULL).height_rmse, 0, 0.15);
}

Test(mixture_space, a_robot_with_odometry_follows_a_ramp) {
    rcal_simulation simulation = flight_in_a_cuboid();
    simulation.has_odometry = true;
    const test_pooled pooled = test_pool(simulation, SEEDS, NULL);
    assert_found(pooled, 0.05);
    assert_between(pooled.height_rmse, 0, 0.25);
}

static void spoil_some(test_scene *scene) {
    for (size_t i = 0; i < scene->run.range_count; i += 37)
        scene->run.ranges[i].range += i % 2 ? 200 : -200;
}

Test(mixture_space, time_differences_find_the_robot_through_wild_ones) {
    rcal_simulation simulation = room();
    simulation.difference_share = 1;
    assert_found(test_pool(simulation, SEEDS, spoil_some), 0.05);
    simulation.difference_share = 0.5;
    simulation.noise =
        (rcal_noise){RCAL_FAMILY_NLOS, {[RCAL_SIGMA] = 0.05, [RCAL_PI_NLOS] = 0.1, [RCAL_TAU] = 1}};
    assert_found(test_pool(simulation, SEEDS, NULL), 0.05);
}

Test(mixture_space, time_differences_find_a_drone) {
    rcal_simulation simulation = flight_in_a_cuboid();
    simulation.difference_share = 1;
    const test_pooled pooled = test_pool(simulation, SEEDS, spoil_some);
    assert_found(pooled, 0.12);
    assert_between(pooled.height_coverage, 0.75, 1);
}

Test(mixture_space, two_tags_give_the_heading_of_a_robot_that_moves_sideways_with_no_odometry) {
    rcal_simulation simulation = room();
    simulation.has_odometry = false;
    simulation.sideways_share = 0.5;
    simulation.tag_count = 2;
    simulation.tag_spread = 0.5;
    simulation.mean.lever_x = 0.3;
    assert_found(test_pool(simulation, SEEDS, NULL), 0.09);
    const test_scene *scene = test_scene_of(&simulation);
    rcal_filter *filter = test_scene_filter(scene);
    test_replay(filter, scene, NULL);
    const rcal_pose *last = &scene->run.truth[scene->run.truth_count - 1];
    assert_close(remainder(rcal_filter_estimate(filter, last->time).heading - last->heading, 2 * RCAL_PI), 0,
                 0.6);
}

Test(mixture_space, sideways_wheels_and_several_tags_cost_nothing) {
    rcal_simulation simulation = room();
    simulation.sideways_share = 0.5;
    simulation.tag_count = 3;
    simulation.tag_spread = 0.4;
    simulation.tag_offset_sd = 0.2;
    assert_found(test_pool(simulation, SEEDS, NULL), 0.04);
}

static void assert_refused(const test_scene *scene, size_t beacons, const char *cause) {
    rcal_filter *filter;
    rcal_error error;
    cr_assert_eq(
        rcal_filter_create(&filter, &scene->calibration, scene->beacons, beacons, &scene->options, &error),
        RCAL_BAD_INPUT);
    assert_contains(error.message, cause);
    cr_assert_eq(rcal_filter_size(&scene->calibration, scene->beacons, beacons, &scene->options), 0);
}

Test(mixture_space, what_cannot_be_tracked_is_refused_by_name) {
    rcal_simulation simulation = flight();
    simulation.duration = 1;
    simulation.tag_count = 2;
    simulation.tag_spread = 0.5;
    test_scene *scene = test_scene_of(&simulation);
    assert_refused(scene, 2, "3 dimensions need 3 beacons");
    scene->options.differences = true;
    assert_refused(scene, 3, "need 4 surveyed beacons");
    scene->options.engine = RCAL_ENGINE_BOOTSTRAP;
    assert_refused(scene, 8, "bootstrap engine cannot take time differences");
    scene->options.differences = false;
    assert_refused(scene, 8, "bootstrap engine cannot take 3 dimensions");
    scene->options.dimensions = 2;
    assert_refused(scene, 8, "bootstrap engine cannot take several tags without odometry");
    scene->options.dimensions = 4;
    assert_refused(scene, 8, "not 2 or 3");
}

Test(mixture_space, a_measurement_must_name_radios_that_exist) {
    rcal_simulation simulation = room();
    simulation.duration = 1;
    test_scene *scene = test_scene_of(&simulation);
    scene->beacons[7].x = NAN;
    rcal_filter *filter = test_scene_filter(scene);
    const rcal_range faults[] = {{.range = 3, .tag = 1},
                                 {.range = 3, .kind = RCAL_KIND_DIFFERENCE, .beacon = 2, .reference = 2},
                                 {.range = 3, .kind = RCAL_KIND_DIFFERENCE, .reference = -1},
                                 {.range = 3, .kind = RCAL_KIND_DIFFERENCE, .reference = 7}};
    for (size_t k = 0; k < RCAL_COUNT(faults); k++)
        cr_assert_not(rcal_filter_measure(filter, &faults[k]));
    cr_assert_eq(rcal_filter_intake_counts(filter)->rejected[RCAL_REJECTED_UNSURVEYED], 1);
    cr_assert(isnan(rcal_filter_estimate(filter, 0).z));
}
