#include "model/truth/truth.h"
#include "tests/calib/screening.h"
#include "tests/support/mistakes.h"

/* Five spots, with 20 s at each and 10 s between. `ends` says which of a stop's times the truth gives. */
static rcal_run stop_and_go(bool both_ends) {
    static const double spots[][2] = {{-10, -10}, {0, -12}, {8, 0}, {3, 9}, {-6, 4}, {-6, 4}};
    rcal_random random = rcal_random_seed(test_seed(both_ends), 0);
    rcal_run run = usual_run();
    run.step_count = run.truth_count = 0;
    run.range_count = 1400;
    for (size_t i = 0; i < run.range_count; i++) {
        rcal_range *row = &run.ranges[i];
        const double *from = spots[i / 300], *to = spots[i / 300 + 1],
                     share = fmax((double)(i % 300) - 200, 0) / 100;
        const rcal_beacon *b = &run.beacons[row->beacon];
        row->time = 0.1 * (double)i;
        row->range =
            hypot(from[0] + share * (to[0] - from[0]) - b->x, from[1] + share * (to[1] - from[1]) - b->y) +
            0.1 * rcal_random_normal(&random) + (i % 97 == 0);
        if (both_ends ? i % 300 == 10 || i % 300 == 190 : i % 300 == 60)
            run.truth[run.truth_count++] =
                (rcal_pose){.time = row->time, .x = from[0], .y = from[1], .heading = NAN};
    }
    return run;
}

Test(screen, the_stops_of_a_stop_and_go_survey_count_as_truth) {
    for (int both_ends = 0; both_ends < 2; both_ends++) {
        rcal_run run = stop_and_go(both_ends);
        cr_assert_str_empty(screen(&run, RCAL_SCREEN_FOR_CALIBRATION).said);
        rcal_truth truth = rcal_truth_over(run.truth, run.truth_count);
        size_t at_rest = 0, moving = 0;
        for (size_t i = 0; i < run.range_count; i++) {
            rcal_pose pose;
            *(i % 300 <= 200 ? &at_rest : &moving) += rcal_truth_at(&truth, run.ranges[i].time, &pose);
        }
        assert_between((double)at_rest, 780, 1005);
        cr_assert_leq(moving, 2);
        rcal_run_free(&run);
    }
}

Test(screen, waypoints_of_a_robot_that_keeps_moving_are_no_stops) {
    rcal_simulation s = usual_site(1);
    for (int slow = 0; slow < 2; slow++) {
        s.speed = slow ? 0.1 : 1;
        rcal_run run = test_simulate(&s);
        test_thin_truth(&run, (size_t)(20 * s.pose_rate));
        const size_t waypoints = run.truth_count;
        cr_assert(!screen(&run, RCAL_SCREEN_FOR_CALIBRATION).refused);
        cr_assert_eq(run.truth_count, waypoints);
        rcal_run_free(&run);
    }
}
