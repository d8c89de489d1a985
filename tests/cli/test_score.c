#include "tests/support/support.h"

static const char *write_run(void) {
    test_write("run/beacons.csv", "beacon,x,y\nA,0,0\n");
    test_write("run/ranges.csv", "time,beacon,range\n1700000000,A,36\n");
    test_write("run/truth.csv", "time,x,y\n1700000000,0,0\n1700000002,2,0\n1700000004,4,0\n");
    return test_path("run");
}

Test(score_command, scores_a_table_in_a_window_on_either_clock) {
    const char *run = write_run();
    const char *track =
        test_write("track.csv", "y,x,time\n4,1,1700000001\n1,2,1700000002\n2,3,1700000003\n0,9,1700000009\n");
    json_t *whole = test_run_json("score", track, run);
    assert_close(test_number(whole, "score.rmse_m"), sqrt(7), 1e-9);
    assert_close(test_number(whole, "score.truth_covered"), 0.75, 0);
    assert_close(test_number(whole, "score.lock_s"), 1, 0);
    json_t *between = test_run_json("score", track, run, "--between", "1700000002,1700000003");
    assert_close(test_number(between, "score.median_m"), 1.5, 1e-9);
    cr_assert(json_equal(between, test_run_json("score", track, run, "--from", "2", "--duration", "1")));
    assert_contains(test_run("score", track, run).out, "covers 3 of the track's 4 points");
}

Test(score_command, reads_tum) {
    const char *track = test_write("track.tum", "1700000001 1 0.5 0 0 0 0 1\n1700000003 3 -0.5 0 0 0 0 1\n");
    assert_close(test_number(test_run_json("score", track, write_run()), "score.max_m"), 0.5, 1e-9);
}

Test(score_command, aligns_a_track_from_another_frame_and_scores_its_height) {
    const char *track = test_write("track.csv", "time,x,y\n1700000000,9,5\n1700000002,9,7\n1700000004,9,9\n");
    assert_contains(test_run("score", track, write_run()).err, "--align");
    json_t *aligned = test_run_json("score", track, write_run(), "--align");
    assert_close(test_number(aligned, "score.rmse_m"), 0, 1e-9);
    assert_close(test_number(aligned, "score.alignment.turn_deg"), -90, 1e-6);
    assert_close(test_number(aligned, "score.alignment.translation_m.1"), 9, 1e-6);
    cr_assert(json_is_null(test_at(aligned, "score.rmse_3d_m")));
    json_t *high =
        test_run_json("score", test_write("high.csv", "time,x,y,z\n1700000001,1,3,4\n"), write_run());
    assert_close(test_number(high, "score.rmse_m"), 3, 1e-9);
    assert_close(test_number(high, "score.rmse_3d_m"), 5, 1e-9);
}

Test(score_command, names_both_clocks_when_they_do_not_overlap) {
    const char *track = test_write("track.csv", "time,x,y\n1,1,0\n2,2,0\n");
    const test_result result = test_run("score", track, write_run());
    cr_assert_eq(result.status, 1);
    assert_contains(result.err, "track.csv: no point to score has a truth");
    assert_contains(result.err, "1700000000.000");
    cr_assert_eq(test_run("score", track, write_run(), "--between", "5,1").status, 2);
}

Test(score_command, checks_the_ellipses_that_a_track_gives) {
    const char *track =
        test_write("track.csv", "time,x,y,sd_x,sd_y,cov_xy\n1700000001,2,1,1,1,0.9\n"
                                "1700000002,3,1,1,1,-0.9\n1700000003,4,1,1,1,\n1700000004,5,1,,,\n");
    assert_close(test_number(test_run_json("score", track, write_run()), "score.coverage_90"), 2.0 / 3,
                 1e-12);
}
