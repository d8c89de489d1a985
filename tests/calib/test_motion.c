#include "calib/odometry/motion.h"
#include "model/numeric/random.h"
#include "tests/support/support.h"

enum { POSES = 40000 };

/* A constant-velocity track at 20 Hz, seen through jitter. */
static rcal_motion_calibration calibrate_track(double noise, double jitter, size_t stride) {
    static rcal_pose poses[POSES];
    rcal_random random = rcal_random_seed(test_seed(3), 0);
    const double dt = 0.05;
    double position[2] = {584000, 4477000}, velocity[2] = {0, 0};
    rcal_run run = {.truth = poses};
    for (size_t i = 0; i < POSES; i++) {
        for (int axis = 0; axis < 2; axis++) {
            velocity[axis] += noise * sqrt(dt) * rcal_random_normal(&random);
            position[axis] += velocity[axis] * dt;
        }
        const double x = position[0] + jitter * rcal_random_normal(&random),
                     y = position[1] + jitter * rcal_random_normal(&random);
        if (i % stride == 0)
            poses[run.truth_count++] =
                (rcal_pose){1.7e9 + dt * (double)i, x, y, 2 + 0.1 * rcal_random_normal(&random), NAN};
    }
    rcal_motion_calibration motion;
    rcal_error error;
    assert_ok(rcal_motion_calibrate(&run, 1, &motion, &error), error);
    return motion;
}

Test(motion, recovers_the_acceleration_noise_through_jitter_and_at_any_rate) {
    assert_relative(calibrate_track(0.3, 0, 1).acceleration_noise, 0.3, 0.07);
    assert_relative(calibrate_track(0.3, 0, 40).acceleration_noise, 0.3, 0.12);
    assert_relative(calibrate_track(0.05, 0.1, 1).acceleration_noise, 0.05, 0.22);
}

Test(motion, gives_the_height_even_of_a_robot_at_rest) {
    const rcal_motion_calibration motion = calibrate_track(0, 0, 1);
    cr_assert(isnan(motion.acceleration_noise) && isnan(motion.speed));
    assert_close(motion.height, 2, 0.003);
    cr_assert_lt(motion.height_sd, 0.06); /* its jitter of 0.1 m is no climb */
}

Test(motion, gives_the_speed_round_a_circle) {
    rcal_pose poses[600];
    for (int i = 0; i < 600; i++)
        poses[i] = (rcal_pose){0.1 * i, 20 * cos(0.01 * i), 20 * sin(0.01 * i), 0, NAN};
    const rcal_run runs[] = {{.truth_count = 0}, {.truth = poses, .truth_count = 600}};
    rcal_motion_calibration motion;
    rcal_error error;
    assert_ok(rcal_motion_calibrate(runs, 2, &motion, &error), error);
    assert_relative(motion.speed, 2, 0.01);
    assert_ok(rcal_motion_calibrate(runs, 1, &motion, &error), error);
    cr_assert(isnan(motion.speed) && isnan(motion.height));
}

Test(motion, a_flight_changes_height_and_two_floors_do_not) {
    static rcal_pose flight[2000], upstairs[2000], downstairs[2000];
    for (int i = 0; i < 2000; i++) {
        downstairs[i] = (rcal_pose){.time = 0.1 * i, .x = 5 * cos(0.01 * i), .y = 5 * sin(0.01 * i)};
        flight[i] = upstairs[i] = downstairs[i];
        upstairs[i].z = 4;
        flight[i].z = 1 + sin(0.02 * i);
    }
    const rcal_run runs[] = {{.truth = flight, .truth_count = 2000},
                             {.truth = upstairs, .truth_count = 2000},
                             {.truth = downstairs, .truth_count = 2000}};
    rcal_motion_calibration motion;
    cr_assert_eq(rcal_motion_calibrate(runs, 1, &motion, NULL), RCAL_OK);
    assert_relative(motion.height_sd, 1 / sqrt(2), 0.03);
    assert_relative(motion.vertical_speed, 0.2 / sqrt(2), 0.03);
    /* The second difference over a second has variance 2 q / 3. */
    assert_relative(motion.vertical_acceleration_noise, sqrt(1.5) * 0.04 / sqrt(2), 0.03);
    cr_assert_eq(rcal_motion_calibrate(runs + 1, 2, &motion, NULL), RCAL_OK);
    cr_assert(motion.height_sd == 0 && isnan(motion.vertical_speed));
}
