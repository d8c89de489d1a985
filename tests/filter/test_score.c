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

enum { POINTS = 4000 };
static rcal_pose points[POINTS];
static double covariances[POINTS][3], z_variances[POINTS];
static rcal_replay_track track = {.poses = points, .covariances = covariances, .z_variances = z_variances};

static void add_point(rcal_pose pose, double xx, double xy, double yy, double zz) {
    memcpy(covariances[track.count], (double[]){xx, xy, yy}, sizeof *covariances);
    z_variances[track.count] = zz;
    points[track.count++] = pose;
}

static void add_off_by(double time, double error, double variance) {
    add_point((rcal_pose){.time = time, .x = time - 100, .y = error}, variance, 0, variance, NAN);
}

static rcal_score score_of(const rcal_run *run, rcal_score_options options) {
    rcal_score score;
    rcal_error error;
    assert_ok(rcal_replay_score(&track, run, &options, &score, &error), error);
    return score;
}

Test(score, matches_sums_done_by_hand) {
    rcal_pose poses[21];
    rcal_range range;
    const rcal_run run = straight_run(poses, &range);
    const double errors[] = {4, 1, -3, 2, 0};
    for (int k = 0; k < 5; k++)
        add_off_by(100.5 + k, errors[k], 1);
    add_off_by(130, 99, 1);
    rcal_score_options options = rcal_score_defaults();
    rcal_score score = score_of(&run, options);
    assert_close(score.all.rmse, sqrt(6), 1e-12);
    assert_close(score.all.median, 2, 1e-12);
    assert_close(score.all.p95, 3.8, 1e-12);
    assert_close(score.all.max, 4, 1e-12);
    assert_close(score.truth_covered, 5.0 / 6, 1e-12);
    assert_close(score.lock_radius, 3, 0);
    assert_close(score.lock_time, 2.5, 1e-12);
    assert_close(score.after_lock.rmse, sqrt(2), 1e-12);
    assert_close(score.coverage_90, 0.6, 1e-12);
    assert_close(score.coverage_90_after_lock, 1, 0);
    cr_assert(score.locked && isnan(score.spatial.rmse));

    options.from = 101.5;
    options.to = 102.5;
    score = score_of(&run, options);
    cr_assert(score.points == 2 && !score.locked && isnan(score.after_lock.rmse));
    assert_close(score.lock_time, 1, 1e-12);
}

Test(score, never_bridges_a_gap_in_the_truth) {
    rcal_pose poses[21];
    rcal_range range;
    const rcal_run run = straight_run(poses, &range);
    poses[20].time = 200;
    add_off_by(150, 1, NAN);
    const rcal_score_options options = rcal_score_defaults();
    rcal_score score;
    rcal_error error;
    cr_assert_eq(rcal_replay_score(&track, &run, &options, &score, &error), RCAL_BAD_INPUT);
    assert_contains(error.message, "no point to score has a truth");
}

/* A climbing spiral at map coordinates, and a track with errors of sd 0.1, 0.3 and 0.2 m, turned about z by
 * `yaw` and then about x by `roll`. */
static rcal_run spiral(double climb, double yaw, double roll) {
    static rcal_pose truth[POINTS];
    rcal_random random = rcal_random_seed(test_seed(3), 0);
    const double c = cos(yaw), s = sin(yaw);
    track.count = 0;
    for (int i = 0; i < POINTS; i++) {
        const double t = 0.01 * i, x = t * cos(t), y = 0.5 * t * sin(t), z = climb * (1 + t);
        truth[i] = (rcal_pose){.time = t, .x = x + 5e5, .y = y + 4e6, .z = z};
        const double u = x + 0.1 * rcal_random_normal(&random), v = y + 0.3 * rcal_random_normal(&random);
        const double w = climb ? z + 0.2 * rcal_random_normal(&random) : 0, level = s * u + c * v;
        add_point((rcal_pose){.time = t,
                              .x = 5e5 + c * u - s * v,
                              .y = 4e6 + cos(roll) * level - sin(roll) * w,
                              .z = climb ? sin(roll) * level + cos(roll) * w : 0},
                  0.01 * c * c + 0.09 * s * s, -0.08 * c * s, 0.01 * s * s + 0.09 * c * c, 0.04);
    }
    return (rcal_run){.truth = truth, .truth_count = POINTS};
}

Test(score, honest_ellipses_and_heights_hold_nine_in_ten_in_any_frame) {
    for (int turned = 0; turned < 2; turned++) {
        const rcal_run run = spiral(0.3, 2.0 * turned, 0);
        rcal_score_options options = rcal_score_defaults();
        options.align = turned;
        const rcal_score score = score_of(&run, options);
        assert_close(score.coverage_90, 0.9, 0.022);
        assert_close(score.height_coverage_90, 0.9, 0.022);
        assert_relative(score.all.rmse, sqrt(0.1), 0.05);
        assert_relative(score.height.rmse, 0.2, 0.05);
        assert_close(score.spatial.rmse, hypot(score.all.rmse, score.height.rmse), 1e-9);
    }
}

Test(score, alignment_undoes_any_rotation_and_a_note_asks_for_it) {
    const double cases[][3] = {{0, RCAL_PI, 0}, {0, -1, 0}, {0.3, 0.5, RCAL_PI / 2}, {0.3, 3, -3}};
    for (size_t k = 0; k < RCAL_COUNT(cases); k++) {
        const rcal_run run = spiral(cases[k][0], cases[k][1], cases[k][2]);
        rcal_notes notes = {0};
        rcal_score_options options = rcal_score_defaults();
        options.notes = &notes;
        cr_assert_gt(score_of(&run, options).all.rmse, 3);
        options.align = true;
        assert_relative(score_of(&run, options).all.rmse, sqrt(0.1), 0.05);
        cr_assert_eq(notes.count, 1);
        assert_contains(notes.items[0].text, "--align");
        rcal_notes_free(&notes);
    }
}

Test(score, a_mirror_image_is_named_and_a_merely_bad_track_is_not) {
    rcal_run run = spiral(0, 0, RCAL_PI);
    rcal_notes notes = {0};
    rcal_score_options options = rcal_score_defaults();
    options.notes = &notes;
    score_of(&run, options);
    run = spiral(0, 0, 0);
    for (int i = 0; i < POINTS; i++)
        points[i].x += 3 * sin(i);
    score_of(&run, options);
    cr_assert_eq(notes.count, 1);
    assert_contains(notes.items[0].text, "mirror image");
    rcal_notes_free(&notes);
}

Test(score, the_lock_radius_follows_the_scale) {
    const double cases[][2] = {{43, 3}, {2.04, 0.2}, {4300, 300}, {11, 1}, {0.6, 0.05}};
    for (size_t k = 0; k < RCAL_COUNT(cases); k++) {
        rcal_range range = {.range = cases[k][0]};
        assert_close(rcal_lock_radius(&(rcal_run){.ranges = &range, .range_count = 1}), cases[k][1], 0);
    }
}
