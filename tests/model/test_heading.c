#include "model/truth/heading.h"
#include "tests/support/simulated.h"

#include <stdlib.h>

/* Replaces each true heading h by sign h + turn, and returns the root mean square error of the one found. */
static double heading_error(const rcal_simulation *s, double sign, double turn,
                            rcal_heading_source expected) {
    rcal_run run = test_simulate(s), original = test_simulate(s);
    for (size_t i = 0; i < run.truth_count; i++)
        run.truth[i].heading = sign * run.truth[i].heading + turn;
    rcal_pose *poses = malloc((run.truth_count + 1) * sizeof *poses);
    rcal_heading_source source;
    rcal_error error;
    assert_ok(rcal_heading_along_truth(&run, poses, &source, &error), error);
    cr_assert_eq(source, expected);
    double squares = 0;
    for (size_t i = 0; i < run.truth_count; i++) {
        squares +=
            pow(rcal_wrap_angle(poses[i].heading - original.truth[i].heading), 2) / (double)run.truth_count;
        cr_assert(i == 0 || fabs(poses[i].heading - poses[i - 1].heading) < 0.5, "a jump at pose %zu", i);
    }
    free(poses);
    rcal_run_free(&run);
    rcal_run_free(&original);
    return sqrt(squares);
}

Test(heading, is_kept_or_turned_round_even_when_the_robot_often_reverses) {
    rcal_simulation s = rcal_simulation_defaults();
    s.seed = test_seed(1);
    s.reverse_share = 0.7;
    assert_close(heading_error(&s, 1, 0, RCAL_HEADING_GIVEN), 0, 1e-9);
    assert_close(heading_error(&s, 1, RCAL_PI, RCAL_HEADING_REVERSED), 0, 1e-9);
}

Test(heading, comes_from_course_and_odometry_at_any_scale) {
    for (int k = 0; k < 3; k++) {
        rcal_simulation s = rcal_simulation_defaults();
        s.seed = test_seed(1);
        s.size = 2 * pow(10, k);
        s.speed = s.size / 40;
        s.odometry.sig0 = s.size / 8000;
        s.odometry.sig1 = 0.002 * sqrt(s.size);
        s.odometry.turn_gain = 0.8;
        s.reverse_share = 0.3;
        assert_between(heading_error(&s, 1, NAN, RCAL_HEADING_DERIVED), 0, 0.05);
    }
}

Test(heading, a_compass_or_degrees_give_way_to_the_course) {
    rcal_simulation s = rcal_simulation_defaults();
    s.seed = test_seed(1);
    assert_between(heading_error(&s, -1, RCAL_PI / 2, RCAL_HEADING_REPLACED), 0, 0.05);
    assert_between(heading_error(&s, 180 / RCAL_PI, 0, RCAL_HEADING_REPLACED), 0, 0.05);
}

Test(heading, without_odometry_it_is_the_course_unless_given) {
    rcal_simulation s = rcal_simulation_defaults();
    s.seed = test_seed(1);
    s.has_odometry = false;
    assert_between(heading_error(&s, 1, NAN, RCAL_HEADING_DERIVED), 0, 0.05);
    assert_close(heading_error(&s, 1, RCAL_PI, RCAL_HEADING_REVERSED), 0, 1e-9);
    assert_close(heading_error(&s, 1, RCAL_PI / 2, RCAL_HEADING_GIVEN), RCAL_PI / 2, 1e-9);
    s.speed = 0;
    heading_error(&s, 1, NAN, RCAL_HEADING_UNKNOWN);
}

Test(heading, the_whole_orientation_turns_along_the_great_arc) {
    /* 0.4 rad about the axis (1, 2, 2) / 3, with the later quaternion negated. */
    const double s = sin(0.2) / 3;
    const rcal_pose poses[] = {
        {.time = 0, .qw = 1},
        {.time = 0.1, .qx = -s, .qy = -2 * s, .qz = -2 * s, .qw = -cos(0.2), .heading = 0.3}};
    rcal_truth truth = rcal_truth_over(poses, 2);
    rcal_pose p;
    cr_assert(rcal_truth_at(&truth, 0.025, &p));
    assert_close(p.qw, cos(0.05), 1e-4);
    assert_close(p.qx, sin(0.05) / 3, 1e-4);
    assert_close(p.qz, 2 * sin(0.05) / 3, 1e-4);
    /* Rodrigues' formula gives where the x axis goes. */
    assert_close(p.heading, atan2(2 * sin(0.1) / 3 + 2 * (1 - cos(0.1)) / 9, cos(0.1) + (1 - cos(0.1)) / 9),
                 3e-4);
}
