/* The replay command on simulated runs, with a calibration that states the simulator's own values. */
#include "data/calibration_file.h"
#include "tests/support/owned.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *simulated_run(void) {
    const char *run = test_path("run");
    test_run_json("simulate", "-o", run, "--duration", "120", "--offset", "0", "--offset-sd", "0",
                  "--odometry-scale", "1");
    return run;
}

/* It knows beacons 1 to 3 of the simulator's four. */
static const char *calibration_path(void) {
    static const rcal_beacon_calibration radios[] = {{.id = "1"}, {.id = "2"}, {.id = "3"}};
    rcal_calibration_file file = {.calibration = rcal_calibration_ideal(0.15), .model = "scale"};
    file.calibration.mean.kappa = 0.03;
    file.calibration.unseen.offset_sd = 0.1;
    file.calibration.beacons = radios;
    file.calibration.beacon_count = RCAL_COUNT(radios);
    const char *path = test_path("calibration.json");
    FILE *stream = fopen(path, "w");
    rcal_error error;
    cr_assert_not_null(stream);
    assert_ok(rcal_calibration_file_write(stream, &file, &error), error);
    cr_assert_eq(fclose(stream), 0);
    return path;
}

Test(cli_replay, the_track_is_scored_as_score_would_and_owes_nothing_to_the_truth) {
    const char *run = simulated_run(), *calibration = calibration_path();
    const test_result first =
        test_run("replay", calibration, run, "-o", test_path("a.csv"), "--tum", test_path("a.tum"), "--json");
    json_t *result = test_json_of(first);
    const double median = test_number(result, "score.median_m");
    assert_between(median, 0.01, 0.12);
    assert_contains(first.err, "has not seen beacon 4");
    cr_assert_eq(strncmp(test_read(test_path("a.csv")), "time,x,y,heading,sd_x,sd_y,", 27), 0);
    json_t *scored = test_run_json("score", test_path("a.csv"), run);
    assert_close(test_number(scored, "score.median_m"), median, 1e-9);
    assert_close(test_number(test_run_json("score", test_path("a.tum"), run), "score.median_m"), median,
                 1e-5);
    cr_assert_eq(unlink(test_path("run/truth.csv")), 0);
    cr_assert(
        json_is_null(test_at(test_run_json("replay", calibration, run, "-o", test_path("b.csv")), "score")));
    cr_assert_str_eq(test_read(test_path("a.csv")), test_read(test_path("b.csv")));
}

Test(cli_replay, a_written_map_serves_the_next_run) {
    const char *run = simulated_run(), *calibration = calibration_path();
    json_t *mapped =
        test_run_json("replay", calibration, run, "--unknown", "2", "--map", test_path("map.csv"));
    test_write("run/beacons.csv", test_read(test_path("map.csv")));
    assert_between(test_number(mapped, "beacons.2.error_m"), 1e-6, 0.3);
    json_t *again = test_run_json("replay", calibration, run);
    cr_assert_eq(json_object_size(test_at(again, "beacons")), 0);
    assert_between(test_number(again, "score.median_m"), 0.01, 0.15);
}

Test(cli_replay, a_policy_gives_a_row_and_a_ping_for_each_window) {
    json_t *result = test_run_json("replay", calibration_path(), simulated_run(), "--policy", "eig", "--from",
                                   "10", "--duration", "60", "--smooth");
    assert_close(test_number(result, "rows"), 30, 0);
    assert_close(test_number(result, "ranges"), 30, 0);
    assert_between(test_number(result, "score.max_m"), 0, 1);
}

Test(cli_replay, bad_requests_name_their_cause_and_leave_the_track_alone) {
    const char *run = simulated_run(), *calibration = calibration_path(),
               *track = test_write("track.csv", "earlier");
    const struct {
        const char *option, *value, *cause;
        int status;
    } cases[] = {{"--policy", "sprad", "spread", 2},       {"--engine", "mixtur", "mixture", 2},
                 {"--unknown", "1,9", "'9'", 2},           {"--box", "5,0,1,1", "--box", 2},
                 {"--start", "1", "--start", 2},           {"--from", "500", "the run lasts", 1},
                 {"--window", "500", "longer than", 1},    {"--unknown", "1,2,3", "start pose", 1},
                 {"--map", "/absent/map.csv", "absent", 1}};
    for (size_t k = 0; k < RCAL_COUNT(cases); k++) {
        const test_result result =
            test_run("replay", calibration, run, "-o", track, cases[k].option, cases[k].value);
        cr_assert_eq(result.status, cases[k].status, "%s: %s", cases[k].option, result.err);
        assert_contains(result.err, cases[k].cause);
        cr_assert_str_eq(test_read(track), "earlier");
    }
}

Test(cli_replay, a_beacon_that_was_moved_is_named_and_can_be_mapped_again) {
    const char *run = simulated_run(), *calibration = calibration_path();
    char *beacons = test_own(strdup(test_read(test_path("run/beacons.csv"))), free);
    char *row = strstr(beacons, "\n2,") + 3, *rest;
    const double x = strtod(row, &rest);
    *row = '\0';
    test_write("run/beacons.csv", test_format("%s%.17g%s", beacons, x + 8, rest));
    const test_result moved = test_run("replay", calibration, run, "--json");
    assert_between(test_number(test_json_of(moved), "score.median_m"), 0, 1);
    assert_contains(moved.err, "ranges from beacon 2");
    json_t *mapped =
        test_run_json("replay", calibration, run, "--unknown", "2", "--gif", test_path("belief.gif"));
    assert_close(test_number(mapped, "beacons.2.x"), x, 0.3);
    cr_assert_eq(strncmp(test_read(test_path("belief.gif")), "GIF89a", 6), 0);
}

Test(cli_replay, warns_of_ranges_noisier_than_the_calibration) {
    const char *calibration = calibration_path(), *noisy = test_path("noisy");
    cr_assert_null(strstr(test_run("replay", calibration, simulated_run()).err, "sds are too small"));
    test_run_json("simulate", "-o", noisy, "--duration", "120", "--offset", "0", "--offset-sd", "0",
                  "--sigma", "0.4");
    assert_contains(test_run("replay", calibration, noisy).err, "sds are too small");
}

Test(cli_replay, warns_of_radios_that_have_changed_and_tracks_with_them) {
    const char *calibration = test_path("out/calibration.json"), *swapped = test_path("swapped");
    test_run_json("calibrate", simulated_run(), "-o", test_path("out"), "--no-report");
    cr_assert_null(strstr(test_run("replay", calibration, test_path("run")).err, "learnt afresh"));
    test_run_json("simulate", "-o", swapped, "--duration", "240", "--offset", "1.5", "--offset-sd", "0",
                  "--odometry-scale", "1");
    const test_result result = test_run("replay", calibration, swapped, "--smooth", "--json");
    assert_contains(result.err, "learnt afresh");
    assert_between(test_number(test_json_of(result), "score.median_m"), 0, 0.15);
}

Test(cli_replay, says_when_nothing_ties_the_map_to_a_frame) {
    const char *run = simulated_run(), *calibration = calibration_path();
    assert_contains(test_run("replay", calibration, run, "--unknown", "1,2,3,4").err, "start at the origin");
    cr_assert_null(
        strstr(test_run("replay", calibration, run, "--unknown", "1,2,3,4", "--start", "0,0,1").err,
               "No beacon is surveyed, so"));
}

Test(cli_replay, too_few_beacons_for_the_dimensions_are_refused_with_their_file) {
    const char *run = test_path("pair");
    test_run_json("simulate", "-o", run, "--duration", "20", "--beacons", "2");
    const test_result result =
        test_run("replay", calibration_path(), run, "--dimensions", "3", "--no-odometry");
    cr_assert_eq(result.status, 1);
    assert_contains(result.err,
                    "pair/beacons.csv: without odometry 3 dimensions need 3 beacons, and there are 2");
}
