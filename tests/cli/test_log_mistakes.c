/* Each mistake, through the program: the right calibration, or a refusal that writes nothing. */
#include "tests/support/mistakes.h"
#include "tests/support/simulated.h"

static rcal_simulation site(void) {
    rcal_simulation s = rcal_simulation_defaults();
    s.seed = test_seed(1);
    s.duration = 200;
    s.range_rate = 6;
    return s;
}

static const char *write_spoiled(test_mistake mistake) {
    const rcal_simulation s = site();
    rcal_run run = test_simulate(&s);
    test_make_mistake(&run, mistake);
    const char *folder = test_path(test_format("run%d", mistake));
    rcal_error error;
    assert_ok(rcal_run_write(folder, &run, &error), error);
    rcal_run_free(&run);
    return folder;
}

static test_result calibrate(const char *folder) {
    return test_run("calibrate", folder, "-o", test_path("out"), "--models", "offset,scale", "--no-report",
                    "--json");
}

static void assert_covers(json_t *result, const char *parameter, double truth) {
    json_t *summary = test_at(result, test_format("models.%s", parameter));
    assert_close(test_number(summary, "mean"), truth, 5 * test_number(summary, "sd"));
}

Test(log_mistakes, rows_set_aside_leave_the_right_calibration) {
    const test_mistake mistakes[] = {TEST_CODE_FOR_A_BEACON, TEST_STUCK_BEACON,  TEST_CODE_NOW_AND_THEN,
                                     TEST_WILD_RANGE,        TEST_SHORT_TRUTH,   TEST_GAP_IN_TRUTH,
                                     TEST_LEAPING_TRUTH,     TEST_SINGLE_BEACON, TEST_THREE_RANGES,
                                     TEST_WILD_STEP};
    const rcal_simulation s = site();
    for (size_t k = 0; k < RCAL_COUNT(mistakes); k++) {
        const test_result result = calibrate(write_spoiled(mistakes[k]));
        assert_contains(result.err, "warning: ");
        json_t *found = test_json_of(result);
        assert_covers(found, "scale.parameters.kappa", s.mean.kappa);
        assert_covers(found, "scale.parameters.sigma", s.noise.value[RCAL_SIGMA]);
        assert_covers(found, "odometry.parameters.s", s.odometry.s);
        const size_t j = mistakes[k] == TEST_SINGLE_BEACON || mistakes[k] == TEST_THREE_RANGES;
        assert_covers(found, test_format("scale.parameters.beta[%zu]", j + 1), rcal_simulated_offset(&s, j));
    }
}

Test(log_mistakes, a_refusal_names_the_file_and_writes_nothing) {
    const struct {
        test_mistake mistake;
        const char *said;
    } cases[] = {{TEST_SWAPPED_IDS, "beacons.csv: beacons 1 and 2 are swapped"},
                 {TEST_UNIX_RANGES, "truth.csv: it is not on the clock"},
                 {TEST_MILLIMETRES, "ranges.csv: the ranges are 1"},
                 {TEST_DEGREES, "odometry.csv: "},
                 {TEST_WRONG_WAY, "odometry.csv: dheading has the wrong sign"}};
    for (size_t k = 0; k < RCAL_COUNT(cases); k++) {
        const test_result result = calibrate(write_spoiled(cases[k].mistake));
        cr_assert_eq(result.status, 1);
        assert_contains(result.err, cases[k].said);
    }
    cr_assert_not(test_exists(test_path("out")));
}

Test(log_mistakes, no_screen_switches_every_refusal_and_repair_off) {
    const char *swapped = write_spoiled(TEST_SWAPPED_IDS), *stuck = write_spoiled(TEST_STUCK_BEACON);
    const char *calibration = test_path("out/calibration.json");
    cr_assert_neq(test_run("calibrate", swapped, "-o", test_path("out"), "--models", "scale", "--no-report",
                           "--no-screen")
                      .status,
                  1);
    cr_assert_neq(test_run("check", calibration, swapped, "--no-screen").status, 1);
    cr_assert_eq(test_run("replay", calibration, swapped, "--no-screen").status, 0);
    assert_contains(test_run("fit", stuck, "--model", "scale").err, "stuck");
    cr_assert_not(strstr(test_run("fit", stuck, "--model", "scale", "--no-screen").err, "stuck"));
    cr_assert_not(strstr(test_run("inspect", stuck, "--no-screen").err, "stuck"));
}

Test(log_mistakes, replay_tracks_through_them_or_says_why_not) {
    test_run_json("simulate", "-o", test_path("sound"), "--duration", "10");
    const char *calibration = test_path("sound/true_calibration.json");
    const test_mistake survived[] = {TEST_CODE_FOR_A_BEACON, TEST_STUCK_BEACON, TEST_WILD_STEP};
    for (size_t k = 0; k < RCAL_COUNT(survived); k++) {
        const test_result result = test_run("replay", calibration, write_spoiled(survived[k]), "--json");
        assert_contains(result.err, "warning: ");
        assert_between(test_number(test_json_of(result), "score.median_m"), 0, 0.15);
    }
    const test_mistake refused[] = {TEST_SWAPPED_IDS, TEST_MILLIMETRES, TEST_DEGREES};
    for (size_t k = 0; k < RCAL_COUNT(refused); k++)
        cr_assert_eq(test_run("replay", calibration, write_spoiled(refused[k])).status, 1, "mistake %d",
                     refused[k]);
}
