#include "calib/odometry/motion.h"
#include "tests/support/support.h"

enum { POSES = 40000 };

/* A constant-velocity track at 20 Hz, seen through jitter. */
static rcal_motion_calibration calibrate_track(double noise, double jitter, size_t stride) {
    static rcal_pose poses[POSES];
    rcal_random random = rcal_random_seed(3, 0);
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
    assert_relative(calibrate_track(0.3, 0, 1).acceleration_noise, 0.3, 0.05);
    assert_relative(calibrate_track(0.3, 0, 40).acceleration_noise, 0.3, 0.08);
    assert_relative(calibrate_track(0.05, 0.1, 1).acceleration_noise, 0.05, 0.15);
}

Test(motion, gives_the_height_even_of_a_robot_at_rest) {
    const rcal_motion_calibration motion = calibrate_track(0, 0, 1);
    cr_assert(isnan(motion.acceleration_noise) && isnan(motion.speed));
    assert_close(motion.height, 2, 0.003);
    assert_relative(motion.height_sd, 0.1, 0.03);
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
