#include "filter/blobs.h"
#include "tests/filter/scene.h"

/* Exact odometry, so that only what a test adds is noisy. */
static test_scene *scene_at_origin(void) {
    rcal_simulation simulation = test_simulation(5, 1);
    simulation.odometry = (rcal_odometry_calibration){.s = 1, .turn_gain = 1, .heading_noise = 0.01};
    test_scene *scene = test_scene_of(&simulation);
    scene->options.start = (rcal_start){0, 0, 0, 0, 0};
    return scene;
}

static void drive_arc(rcal_filter *filter, int steps, double speed, double turn_rate) {
    cr_assert(rcal_filter_odometry(filter, 0, 0, 0));
    for (int k = 1; k <= steps; k++)
        cr_assert(rcal_filter_odometry(filter, 0.01 * k, 0.01 * speed, 0.01 * turn_rate));
}

Test(front_end, the_estimate_follows_an_arc_into_the_past_and_the_future) {
    rcal_filter *filter = test_scene_filter(scene_at_origin());
    drive_arc(filter, 250, 2, 0.5);
    const double times[] = {2.5, 2.205, 1.7, 2.6};
    for (size_t k = 0; k < RCAL_COUNT(times); k++) {
        const rcal_estimate estimate = rcal_filter_estimate(filter, times[k]);
        assert_close(estimate.x, 4 * sin(0.5 * times[k]), 1e-4);
        assert_close(estimate.y, 4 * (1 - cos(0.5 * times[k])), 1e-4);
        assert_close(estimate.heading, 0.5 * times[k], 1e-9);
    }
}

Test(front_end, composed_steps_spread_as_simulated_ones_do) {
    enum { STEPS = 300, ROBOTS = 4000 };
    test_scene *scene = scene_at_origin();
    scene->calibration.odometry.sig1 = 0.02;
    scene->calibration.odometry.heading_noise = 0.03;
    rcal_filter *filter = test_scene_filter(scene);
    drive_arc(filter, STEPS, 2, 0.5);
    rcal_filter_displace(filter, 0, 0, 0);
    const rcal_estimate estimate = rcal_filter_estimate(filter, 0.01 * STEPS);
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    double scatter[3][3] = {{0}};
    for (int robot = 0; robot < ROBOTS; robot++) {
        double gap[3] = {-estimate.x, -estimate.y, -estimate.heading}, heading = 0;
        const double length = 0.02 * (1 + 0.005 * rcal_random_normal(&random));
        const double bias = 0.01 * rcal_random_normal(&random);
        for (int k = 0; k < STEPS; k++) {
            const double turn = 0.01 * (0.5 + bias) + 0.03 * sqrt(0.01) * rcal_random_normal(&random);
            gap[0] += length * cos(heading + turn / 2);
            gap[1] += length * sin(heading + turn / 2);
            heading += turn;
        }
        gap[0] += 0.02 * sqrt(0.02 * STEPS) * rcal_random_normal(&random);
        gap[1] += 0.02 * sqrt(0.02 * STEPS) * rcal_random_normal(&random);
        gap[2] += heading;
        for (int i = 0; i < 3; i++)
            for (int j = 0; j < 3; j++)
                scatter[i][j] += gap[i] * gap[j] / ROBOTS;
    }
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            assert_close(estimate.covariance[i][j], scatter[i][j],
                         4.5 * sqrt(2.0 / ROBOTS) * sqrt(scatter[i][i] * scatter[j][j]));
}

Test(front_end, ranges_that_arrive_late_give_the_same_track) {
    const rcal_simulation simulation = test_simulation(40, 2);
    const test_scene *scene = test_scene_of(&simulation);
    const rcal_run *run = &scene->run;
    rcal_filter *prompt = test_scene_filter(scene), *late = test_scene_filter(scene);
    test_replay(prompt, scene, NULL);
    size_t step = 0;
    for (const rcal_range *range = run->ranges; range < run->ranges + run->range_count; range++) {
        for (; step < run->step_count && run->steps[step].time < range->time + 0.8; step++)
            rcal_filter_odometry(late, run->steps[step].time, run->steps[step].distance,
                                 run->steps[step].dheading);
        rcal_filter_range(late, range->time, (size_t)range->beacon, range->range);
    }
    const double end = run->ranges[run->range_count - 1].time;
    const rcal_estimate a = rcal_filter_estimate(prompt, end), b = rcal_filter_estimate(late, end);
    assert_between(hypot(a.x - b.x, a.y - b.y), 0, 0.05);
}

Test(front_end, faulty_measurements_are_refused_and_change_nothing) {
    rcal_filter *filter = test_scene_filter(scene_at_origin());
    drive_arc(filter, 50, 1, 0);
    const rcal_estimate before = rcal_filter_estimate(filter, 0.5);
    cr_assert_not(rcal_filter_odometry(filter, 0.6, 1e256, 0));
    cr_assert_not(rcal_filter_odometry(filter, 0.6, 0, NAN));
    cr_assert_not(rcal_filter_range(filter, 0.6, 4, 10));
    cr_assert_not(rcal_filter_range(filter, 0.6, 0, INFINITY));
    cr_assert_not(rcal_filter_range(filter, NAN, 0, 10));
    const rcal_estimate after = rcal_filter_estimate(filter, 0.5);
    cr_assert_eq(after.x, before.x);
    cr_assert_eq(after.covariance[0][0], before.covariance[0][0]);
}

static void assert_refused(const test_scene *scene, const char *cause) {
    rcal_filter *filter;
    rcal_error error;
    cr_assert_neq(rcal_filter_create(&filter, &scene->calibration, scene->beacons, scene->run.beacon_count,
                                     &scene->options, &error),
                  RCAL_OK);
    cr_assert_null(filter);
    assert_contains(error.message, cause);
}

Test(front_end, creation_names_what_is_wrong) {
    test_scene *scene = scene_at_origin();
    scene->options.particles = RCAL_MAX_PARTICLES + 1;
    assert_refused(scene, "particles");
    scene->options = rcal_filter_defaults();
    scene->options.box = (rcal_box){1, 0, 0, 1};
    assert_refused(scene, "box");
    scene->options = rcal_filter_defaults();
    scene->calibration.noise.value[RCAL_SIGMA] = -1;
    assert_refused(scene, "sigma");
    scene->beacons[1].x = scene->beacons[2].x = scene->beacons[3].x = NAN;
    assert_refused(scene, "start pose");
    scene->beacons[0].y = INFINITY;
    assert_refused(scene, "beacon 1");
}

Test(front_end, a_clone_carries_on_alike_and_a_reset_starts_over) {
    const rcal_simulation simulation = test_simulation(30, 3);
    test_scene *scene = test_scene_of(&simulation);
    scene->beacons[0].x = NAN;
    rcal_filter *filter = test_scene_filter(scene), *clone;
    rcal_replay_options first = rcal_replay_defaults(), rest = first;
    first.duration = rest.from = 4;
    const rcal_replay_track *opening = test_replay(filter, scene, &first);
    rcal_error error;
    assert_ok(rcal_filter_clone(&clone, filter, &error), error);
    const rcal_replay_track *a = test_replay(filter, scene, &rest), *b = test_replay(clone, scene, &rest);
    rcal_filter_free(clone);
    cr_assert_arr_eq(a->poses, b->poses, a->count * sizeof *a->poses);
    rcal_filter_reset(filter, NULL, 1, 0);
    cr_assert(rcal_filter_estimate(filter, 0).lost);
    cr_assert_arr_eq(test_replay(filter, scene, &first)->poses, opening->poses,
                     opening->count * sizeof *opening->poses);
}

Test(front_end, the_mass_near_a_gaussian_is_rayleigh) {
    const rcal_blob blob = {.weight = 1, .x = 3, .y = -2, .xx = 4, .yy = 4};
    for (int radius = 1; radius < 8; radius++)
        assert_close(rcal_blobs_mass_within(&blob, 1, 3, -2, radius), 1 - exp(-radius * radius / 8.0), 0.01);
    assert_close(rcal_blobs_mass_within(&blob, 1, 1003, -2, 1000), 0.5, 0.03);
}

Test(front_end, modes_come_heaviest_first_whatever_the_heaviest_blob) {
    rcal_blob blobs[] = {{.weight = 0.4, .x = 50}, {.weight = 0.3, .x = -1}, {.weight = 0.3, .x = 1}},
              modes[4];
    cr_assert_eq(rcal_blobs_modes(blobs, 3, 3, modes, 4), 2);
    assert_close(modes[0].weight, 0.6, 1e-12);
    assert_close(modes[0].x, 0, 1e-12);
    assert_close(modes[0].xx, 1, 1e-12);
    assert_close(modes[1].x, 50, 1e-12);
    assert_close(rcal_blobs_summary(blobs, 3, 3).xx, 0.6 + 0.4 * 2500, 1e-9);
}

Test(front_end, a_filter_in_the_callers_memory_is_the_same_filter_and_keeps_within_it) {
    enum { GUARD = 64, MARK = 0x5a };
    const rcal_simulation simulation = test_simulation(10, 4);
    test_scene *scene = test_scene_of(&simulation);
    scene->beacons[0].x = NAN;
    scene->options.particles = 300;
    for (scene->options.engine = 0; scene->options.engine < RCAL_ENGINE_COUNT; scene->options.engine++) {
        const size_t size = rcal_filter_size(&scene->calibration, scene->beacons, 4, &scene->options);
        char *memory = malloc(1 + size + GUARD);
        memset(memory, MARK, 1 + size + GUARD);
        rcal_filter *filter;
        rcal_error error;
        cr_assert_eq(rcal_filter_create_in(&filter, memory + 1, size - 1, &scene->calibration, scene->beacons,
                                           4, &scene->options, &error),
                     RCAL_PAST_LIMIT);
        assert_ok(rcal_filter_create_in(&filter, memory + 1, size, &scene->calibration, scene->beacons, 4,
                                        &scene->options, &error),
                  error);
        const rcal_replay_track *own = test_replay(filter, scene, NULL),
                                *usual = test_replay(test_scene_filter(scene), scene, NULL);
        cr_assert_arr_eq(own->poses, usual->poses, own->count * sizeof *own->poses);
        rcal_filter_free(filter);
        for (size_t k = 0; k < GUARD; k++)
            cr_assert(memory[0] == MARK && memory[1 + size + k] == MARK);
        free(memory);
    }
}
