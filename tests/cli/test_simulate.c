#include "tests/support/support.h"

Test(simulate_command, writes_a_run_and_its_true_parameters) {
    json_t *truth = test_run_json("simulate", "-o", test_path("run"), "--beacons", "6", "--duration", "60",
                                  "--tau", "0.5", "--kappa", "0");
    cr_assert_str_eq(test_string(truth, "noise"), "nlos");
    assert_close(test_number(truth, "parameters.tau"), 0.5, 0);
    json_t *found = test_run_json("inspect", test_path("run"));
    assert_close(test_number(found, "ranges"), 600, 0);
    assert_close(test_number(found, "beacons.6.median_error_m"), test_number(truth, "parameters.beta[6]"),
                 0.1);
    assert_contains(test_read(test_path("run/true_calibration.json")), "beta[6]");
}

Test(simulate_command, a_seed_gives_one_run_and_another_keeps_the_radios) {
    json_t *first = test_run_json("simulate", "-o", test_path("a"), "--duration", "10");
    test_run_json("simulate", "-o", test_path("b"), "--duration", "10", "--threads", "1");
    json_t *other =
        test_run_json("simulate", "-o", test_path("c"), "--duration", "10", "--seed", test_seed_text(2));
    cr_assert_str_eq(test_read(test_path("a/ranges.csv")), test_read(test_path("b/ranges.csv")));
    cr_assert_str_neq(test_read(test_path("a/ranges.csv")), test_read(test_path("c/ranges.csv")));
    cr_assert(json_equal(test_at(first, "parameters"), test_at(other, "parameters")));
}

Test(simulate_command, takes_its_radios_from_a_calibration) {
    json_t *first = test_run_json("simulate", "-o", test_path("a"), "--duration", "10", "--site-seed", "9",
                                  "--beacons", "5", "--nu", "3", "--lever-x", "0.2", "--turn-gain", "1.1");
    json_t *second = test_run_json("simulate", "-o", test_path("b"), "--calibration",
                                   test_path("a/true_calibration.json"), "--duration", "10");
    const char *const names[] = {"beta[1]", "beta[5]", "nu", "lever_x", "turn_gain"};
    for (size_t k = 0; k < RCAL_COUNT(names); k++) {
        const char *path = test_format("parameters.%s", names[k]);
        assert_close(test_number(second, path), test_number(first, path), 0);
    }
}

Test(simulate_command, leaves_no_stale_file) {
    test_run_json("simulate", "-o", test_path("run"), "--duration", "10");
    test_run_json("simulate", "-o", test_path("run"), "--duration", "10", "--links", "10");
    cr_assert(test_exists(test_path("run/pairs.csv")) && !test_exists(test_path("run/ranges.csv")));
    assert_close(test_number(test_run_json("inspect", test_path("run")), "links"), 10, 0);
}

Test(simulate_command, refuses_bad_options_and_writes_nothing) {
    const char *folder = test_path("run");
    cr_assert_eq(test_run("simulate").status, 2);
    assert_contains(test_run("simulate", "-o", folder, "--noise", "nols").err, "nlos");
    cr_assert_eq(test_run("simulate", "-o", folder, "--nu", "3", "--tau", "1").status, 2);
    cr_assert_eq(test_run("simulate", "-o", folder, "--link-sd", "1").status, 2);
    assert_contains(test_run("simulate", "-o", folder, "--duration", "1e8").err, "too many");
    cr_assert_not(test_exists(folder));
}
