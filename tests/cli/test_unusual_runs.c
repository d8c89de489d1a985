/* A calibration from one kind of run, used on another, and runs that show little. */
#include "tests/support/support.h"

#include <stdio.h>

#define simulate(name, seed, ...)                                                                     \
    (test_run_json("simulate", "-o", test_path(name), "--seed", test_seed_text(seed), "--size", "20", \
                   "--sigma", "0.05", "--duration", "100", __VA_ARGS__),                              \
     test_path(name))

static const char *calibrate(const char *run) {
    const int status = test_run("calibrate", run, "-o", test_path("out"), "--models", "scale", "--draws",
                                "200", "--no-report")
                           .status;
    cr_assert(status == 0 || status == 3);
    return test_path("out/calibration.json");
}

Test(unusual_runs, beacons_that_a_calibration_found_stand_there_in_the_next_run) {
    const char *calibration = calibrate(simulate("first", 1, "--unsurveyed", "4"));
    const char *second = simulate("second", 2, "--unsurveyed", "4");
    json_t *out = test_run_json("replay", calibration, second);
    assert_between(test_number(out, "score.median_m"), 0, 0.2);
    cr_assert_eq(json_object_size(test_at(out, "beacons")), 0);
    cr_assert_eq(
        json_object_size(test_at(test_run_json("replay", calibration, second, "--unknown", "2"), "beacons")),
        1);
    const char *moved = simulate("moved", 2, "--unsurveyed", "4", "--size", "12");
    cr_assert_eq(json_object_size(test_at(test_run_json("replay", calibration, moved), "beacons")), 4);
    const char *elsewhere = simulate("elsewhere", 2, "--unsurveyed", "1", "--site-seed", "2");
    cr_assert_eq(json_object_size(test_at(test_run_json("replay", calibration, elsewhere), "beacons")), 1);
}

Test(unusual_runs, an_unsurveyed_beacon_that_cannot_be_placed_is_left_out) {
    const char *run = simulate("run", 3, "--beacons", "4");
    test_write("run/beacons.csv", test_format("%sstray,,\n", test_read(test_path("run/beacons.csv"))));
    test_write("run/ranges.csv",
               test_format("%s20,stray,9\n60,stray,14\n", test_read(test_path("run/ranges.csv"))));
    const test_result result = test_run("fit", run, "--model", "scale", "--mode");
    cr_assert_eq(result.status, 0);
    assert_contains(result.err, "left out 2 ranges of beacon stray");
    cr_assert_null(strstr(result.out, "stray"));
    const test_result still =
        test_run("fit", simulate("still", 3, "--speed", "0", "--unsurveyed", "4"), "--model", "scale");
    cr_assert_eq(still.status, 1);
    assert_contains(still.err, "moves too little");
}

Test(unusual_runs, a_short_track_does_not_trade_a_beacon_s_distance_for_a_huge_offset) {
    for (int seed = 0; seed < 6; seed++) {
        const char *run = simulate("run", seed, "--unsurveyed", "4", "--duration", "10");
        json_t *out = test_run_json("fit", run, "--model", "scale", "--mode");
        for (int j = 1; j <= 4; j++)
            assert_close(test_number(out, test_format("parameters.beta[%d].mean", j)), 0, 4);
    }
}

Test(unusual_runs, differences_leave_the_shared_offset_to_be_learned_from_ranges) {
    const char *calibration =
        calibrate(simulate("differences", 4, "--beacons", "6", "--offset", "0.4", "--differences", "1"));
    const char *ranges = simulate("ranges", 5, "--beacons", "6", "--offset", "0.4");
    assert_between(test_number(test_run_json("replay", calibration, ranges, "--smooth"), "score.rmse_m"), 0,
                   0.06);
    cr_assert_eq(test_run("check", calibration, ranges).status, 0);
}

Test(unusual_runs, a_sparse_log_with_no_odometry_is_seen_to_move) {
    const char *run = simulate("run", 6, "--beacons", "6", "--rate", "1", "--duration", "300", "--no-truth",
                               "--no-odometry");
    assert_close(
        test_number(test_run_json("fit", run, "--model", "scale", "--mode"), "parameters.kappa.mean"), 0.03,
        0.09);
}

Test(unusual_runs, noise_that_was_fitted_to_few_ranges_is_allowed_its_error) {
    const char *later = simulate("later", 7, "--rate", "10");
    for (int seed = 0; seed < 6; seed++)
        cr_assert_null(strstr(
            test_run("check", calibrate(simulate("brief", 10 + seed, "--rate", "0.2")), later).out, "sigma"));
}

static void replace_in(const char *file, const char *old, const char *same_length) {
    char *text = (char *)test_read(test_path(file));
    for (char *at = text; (at = strstr(at, old)) != NULL; at += strlen(old))
        memcpy(at, same_length, strlen(old));
    test_write(file, text);
}

Test(unusual_runs, tags_are_matched_whatever_their_case_and_strangers_are_named) {
    const char *run = simulate("run", 8, "--tags", "2"), *calibration = calibrate(run);
    const double rmse = test_number(test_run_json("replay", calibration, run), "score.rmse_m");
    replace_in("run/ranges.csv", "T", "t");
    cr_assert_eq(test_number(test_run_json("replay", calibration, run), "score.rmse_m"), rmse);
    replace_in("run/ranges.csv", "t2", "t9");
    assert_contains(test_run("replay", calibration, run).err, "run/ranges.csv:6: unknown tag 't9'");
    assert_contains(test_run("check", calibration, run).err, "run/ranges.csv:6: unknown tag 't9'");
    assert_contains(test_run("replay", calibration, simulate("one", 9, "--rate", "10")).err,
                    "there is no `tag` column");
}

Test(unusual_runs, beacons_that_are_listed_but_never_heard_do_not_count) {
    const char *run = simulate("run", 9, "--differences", "1", "--no-odometry");
    test_write("run/tdoa.csv", "time,beacon,reference,difference\n1,1,2,0.5\n2,2,1,-0.4\n");
    const test_result result = test_run("replay", test_path("run/true_calibration.json"), run);
    cr_assert_eq(result.status, 1);
    assert_contains(
        result.err,
        "run/tdoa.csv: time differences in 2 dimensions need 3 surveyed beacons, and there are 2");
}

Test(unusual_runs, an_unknown_shared_offset_costs_differences_nothing) {
    const char *run =
        simulate("run", 10, "--beacons", "8", "--differences", "1", "--rate", "50", "--no-odometry");
    const char *calibration = calibrate(run);
    const double own =
        test_number(test_run_json("replay", calibration, run, "--between", "5,100"), "score.rmse_m");
    json_t *exact =
        test_run_json("replay", test_path("run/true_calibration.json"), run, "--between", "5,100");
    assert_between(own, 0, 1.15 * test_number(exact, "score.rmse_m"));
}

Test(unusual_runs, a_survey_corrects_the_metre_of_a_map) {
    const char *calibration =
        calibrate(simulate("map", 11, "--unsurveyed", "4", "--no-truth", "--odometry-scale", "1.04"));
    json_t *out = test_run_json("replay", calibration, simulate("surveyed", 12, "--odometry-scale", "1.04"),
                                "--smooth");
    assert_between(test_number(out, "score.rmse_m"), 0, 0.1);
}

Test(unusual_runs, a_tape_from_the_tag_gives_a_map_its_metre) {
    const char *run = simulate("run", 13, "--unsurveyed", "4", "--no-truth", "--odometry-scale", "1.04");
    simulate("tape", 14, "--links", "16");
    test_write("run/pairs.csv", test_read(test_path("tape/pairs.csv")));
    json_t *out = test_run_json("fit", run, "--model", "scale", "--mode");
    assert_close(test_number(out, "parameters.s.mean"), 1.04, 0.015);
}

Test(unusual_runs, a_calibration_among_two_beacons_holds_on_its_own_run) {
    const char *run = simulate("run", 15, "--beacons", "2", "--no-truth", "--no-odometry");
    cr_assert_eq(test_run("check", calibrate(run), run).status, 0);
}

Test(unusual_runs, one_beacon_leaves_the_others_offsets_unknown) {
    json_t *file = test_parse_json(test_read(calibrate(simulate("run", 16, "--beacons", "1"))));
    assert_between(test_number(file, "unseen.offset_sd"), 0.2, 0.3);
}

Test(unusual_runs, a_few_pairs_do_not_loosen_heavy_tailed_noise) {
    const char *run = simulate("run", 17, "--beacons", "6", "--between-beacons", "--no-truth");
    json_t *out = test_parse_json(test_run("fit", run, "--model", "student", "--draws", "300", "--json").out);
    assert_close(test_number(out, "parameters.sigma.mean"), 0.048, 0.008);
    assert_between(test_number(out, "parameters.sigma.sd"), 0.001, 0.003);
}
