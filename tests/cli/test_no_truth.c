/* fit and calibrate on runs with no truth, through the built program. */
#include "tests/support/support.h"

#include <stdio.h>

static const char *simulate(const char *name, int seed, const char *last) {
    cr_assert_eq(
        test_run("simulate", "-o", test_path(name), "--duration", "90", "--seed", test_seed_text(seed), last)
            .status,
        0);
    return test_path(name);
}

Test(no_truth, plaza_gives_the_scale_error_that_its_truth_does) {
    static const char *const files[] = {"beacons.csv", "ranges.csv", "odometry.csv"};
    for (size_t k = 0; k < RCAL_COUNT(files); k++)
        test_write(test_format("run/%s", files[k]),
                   test_read(test_data(test_format("data/plaza/plaza1/%s", files[k]))));
    json_t *out = test_run_json("fit", test_path("run"), "--model", "scale", "--mode");
    assert_between(test_number(out, "parameters.kappa.sd"), 0.0025, 0.0035);
    assert_between(0.0694, test_number(out, "parameters.kappa.eti89_lb"),
                   test_number(out, "parameters.kappa.eti89_ub"));
}

Test(no_truth, each_run_gets_a_track_and_a_later_calibration_removes_them) {
    const char *first = simulate("first", 1, "--no-truth"), *second = simulate("second", 2, "--no-truth");
    const char *exact = simulate("exact", 1, NULL), *folder = test_path("out");
    const test_result result = test_run("calibrate", first, second, "-o", folder, "--models", "scale",
                                        "--draws", "100", "--no-report", "--json");
    json_t *out = test_parse_json(result.out);
    assert_close(test_number(out, "models.scale.parameters.kappa.mean"), 0.03, 0.02);
    assert_close(test_number(out, "models.odometry.parameters.s.mean"), 1.02, 0.03);
    cr_assert(test_exists(test_path("out/estimated_track_2.csv")));
    assert_between(
        test_number(test_run_json("score", test_path("out/estimated_track.csv"), exact), "score.rmse_m"), 0,
        0.2);
    test_run("calibrate", exact, "-o", folder, "--models", "scale", "--draws", "100", "--no-report");
    cr_assert_not(test_exists(test_path("out/estimated_track.csv")));
    cr_assert_not(test_exists(test_path("out/estimated_track_2.csv")));
}

Test(no_truth, the_mode_agrees_with_the_draws) {
    const char *runs[] = {simulate("exact", 3, NULL), simulate("blind", 3, "--no-truth")};
    static const char *const cases[][2] = {{"scale", "kappa"}, {"odometry", "s"}};
    for (size_t k = 0; k < 4; k++) {
        const char *run = runs[k / 2], *model = cases[k % 2][0],
                   *name = test_format("parameters.%s", cases[k % 2][1]);
        json_t *mode = test_at(test_run_json("fit", run, "--model", model, "--mode"), name);
        json_t *drawn = test_at(
            test_parse_json(test_run("fit", run, "--model", model, "--draws", "300", "--json").out), name);
        assert_close(test_number(mode, "mean"), test_number(drawn, "mean"), 0.4 * test_number(drawn, "sd"));
        assert_relative(test_number(mode, "sd"), test_number(drawn, "sd"), 0.25);
    }
    cr_assert_eq(test_run("fit", runs[0], "--model", "scale", "--mode", "-o", test_path("draws.csv")).status,
                 2);
}

Test(no_truth, a_term_that_needs_odometry_is_refused_without_it) {
    const char *run = simulate("run", 4, "--no-truth");
    cr_assert_eq(remove(test_path("run/odometry.csv")), 0);
    const test_result result = test_run("fit", run, "--model", "scale+lag");
    cr_assert_eq(result.status, 1);
    assert_contains(result.err, "+lag needs odometry");
}

Test(no_truth, a_mixture_of_other_causes_leaves_a_truth_exact) {
    test_is_long();
    static const char *const causes[][2] = {{"--misplaced=1", "--shift=0.3"},
                                            {"--curve=0.3", "--correlation-length=4"}};
    for (size_t k = 0; k < RCAL_COUNT(causes); k++) {
        const char *run = test_path(test_format("run%zu", k));
        test_run_json("simulate", "-o", run, "--size=20", "--beacons=6", "--sigma=0.06", "--speed=0.8",
                      "--rate=15", "--wall", k ? "0.2" : "0.5", "--correlation-share=0.6", causes[k][0],
                      causes[k][1], "--seed", test_seed_text(5));
        const test_result result = test_run("fit", run, "--model", "scale", "--independent", "--mode");
        cr_assert(result.status == 0 && !strstr(result.out, "truth_drift"), "case %zu", k);
    }
}

/* With no calibration but the true size of the raw errors, the filter tracks this run to 0.78 m. */
Test(no_truth, clustered_real_radios_are_calibrated_without_harm) {
    test_is_long();
    static const char *const files[] = {"beacons.csv", "ranges.csv"};
    for (size_t k = 0; k < RCAL_COUNT(files); k++)
        test_write(test_format("run/%s", files[k]),
                   test_read(test_data(test_format("data/hanyang/los_a1/%s", files[k]))));
    test_run("calibrate", test_path("run"), "-o", test_path("out"), "--tag-height=1", "--no-report");
    json_t *out =
        test_run_json("replay", test_path("out/calibration.json"), test_data("data/hanyang/nlos_a1"));
    assert_between(test_number(out, "score.rmse_m"), 0, 0.78);
    assert_between(test_number(out, "score.coverage_90"), 0.8, 1);
}
