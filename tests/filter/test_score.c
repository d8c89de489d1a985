#include "filter/replay/score.h"
#include "model/numeric/random.h"
#include "tests/support/support.h"

/* The truth runs along x at 1 m/s from time 100 to 120, and the ranges are all 36 m. */
static rcal_run straight_run(rcal_pose poses[21], rcal_range *range) {
    for (int i = 0; i <= 20; i++)
        poses[i] = (rcal_pose){.time = 100 + i, .x = i};
    *range = (rcal_range){.time = 100, .range = 36};
    return (rcal_run){.truth = poses, .truth_count = 21, .ranges = range, .range_count = 1};
}

static rcal_scored_point off_by(double time, double error) {
    return (rcal_scored_point){time, time - 100, error, NAN, NAN, 0};
}

Test(score, matches_sums_done_by_hand) {
    rcal_pose poses[21];
    rcal_range range;
    const rcal_run run = straight_run(poses, &range);
    const rcal_scored_point track[] = {off_by(100.5, 4), off_by(101.5, 1), off_by(102.5, -3),
                                       off_by(103.5, 2), off_by(104.5, 0), off_by(130, 99)};
    rcal_score_options options = rcal_score_defaults();
    rcal_score score;
    rcal_error error;
    assert_ok(rcal_score_track(track, 6, &run, &options, &score, &error), error);
    assert_close(score.all.rmse, sqrt(6), 1e-12);
    assert_close(score.all.median, 2, 1e-12);
    assert_close(score.all.p95, 3.8, 1e-12);
    assert_close(score.all.max, 4, 1e-12);
    assert_close(score.truth_covered, 5.0 / 6, 1e-12);
    assert_close(score.lock_radius, 3, 0);
    assert_close(score.lock_time, 2.5, 1e-12);
    assert_close(score.after_lock.rmse, sqrt(2), 1e-12);
    cr_assert(score.locked && isnan(score.coverage_90));

    options.from = 101.5;
    options.to = 102.5;
    assert_ok(rcal_score_track(track, 6, &run, &options, &score, &error), error);
    cr_assert(score.points == 2 && !score.locked && isnan(score.after_lock.rmse));
    assert_close(score.lock_time, 1, 1e-12);
}

Test(score, never_bridges_a_gap_in_the_truth) {
    rcal_pose poses[21];
    rcal_range range;
    const rcal_run run = straight_run(poses, &range);
    poses[20].time = 200;
    const rcal_scored_point track[] = {off_by(150, 1)};
    const rcal_score_options options = rcal_score_defaults();
    rcal_score score;
    rcal_error error;
    cr_assert_eq(rcal_score_track(track, 1, &run, &options, &score, &error), RCAL_BAD_INPUT);
    assert_contains(error.message, "no point to score has a truth");
}

Test(score, honest_ellipses_hold_nine_in_ten) {
    enum { POINTS = 4000 };
    rcal_pose poses[21];
    rcal_range range;
    const rcal_run run = straight_run(poses, &range);
    static rcal_scored_point track[POINTS];
    rcal_random random = rcal_random_seed(3, 0);
    for (int i = 0; i < POINTS; i++) {
        const double a = rcal_random_normal(&random), b = rcal_random_normal(&random), x = 20.0 * i / POINTS;
        track[i] = (rcal_scored_point){100 + x, x + 0.1 * a, 0.3 * (0.8 * a + 0.6 * b), 0.1, 0.3, 0.024};
    }
    const rcal_score_options options = rcal_score_defaults();
    rcal_score score;
    rcal_error error;
    assert_ok(rcal_score_track(track, POINTS, &run, &options, &score, &error), error);
    assert_close(score.coverage_90, 0.9, 0.015);
}

Test(score, the_lock_radius_follows_the_scale) {
    const double cases[][2] = {{43, 3}, {2.04, 0.2}, {4300, 300}, {11, 1}, {0.6, 0.05}};
    for (size_t k = 0; k < RCAL_COUNT(cases); k++) {
        rcal_range range = {.range = cases[k][0]};
        assert_close(rcal_lock_radius(&(rcal_run){.ranges = &range, .range_count = 1}), cases[k][1], 0);
    }
}
