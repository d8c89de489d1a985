#include "tests/support/support.h"

Test(inspect, describes_a_sound_run) {
    test_run_json("simulate", "-o", test_path("run"), "--gyro-bias", "0.01", "--heading-noise", "0.001");
    json_t *found = test_run_json("inspect", test_path("run"));
    assert_close(test_number(found, "ranges"), 3000, 0);
    assert_close(test_number(found, "duration_s"), 299.9, 1e-9);
    assert_close(test_number(found, "truth_coverage"), 1, 0);
    assert_close(test_number(found, "gyro_drift_deg_s"), 0.573, 0.015);
    const test_result text = test_run("inspect", test_path("run"));
    assert_contains(text.out, "Nothing looks wrong");
    cr_assert_str_empty(text.err);
}

Test(inspect, warns_of_what_calibrate_would_refuse) {
    test_run_json("simulate", "-o", test_path("run"), "--turn-gain", "-1", "--kappa", "9");
    const test_result result = test_run("inspect", test_path("run"));
    cr_assert_eq(result.status, 0);
    assert_contains(result.err, "decimetres");
    assert_contains(result.err, "wrong sign");
}

Test(inspect, warns_of_a_mirror_layout_and_needs_no_truth) {
    test_write("run/beacons.csv", "beacon,x,y\na,0,0\nb,10,0\n");
    test_write("run/ranges.csv", "time,beacon,range\n1,a,5\n2,b,7\n");
    const test_result result = test_run("inspect", test_path("run"), "--json");
    assert_contains(result.err, "mirror");
    cr_assert(json_is_null(test_at(test_json_of(result), "gyro_drift_deg_s")));
    cr_assert_eq(test_run("inspect", test_path("absent")).status, 1);
}

Test(inspect, finds_the_drift_of_plaza2_and_claims_none_for_plaza1) {
    json_t *second = test_run_json("inspect", test_data("data/plaza/plaza2"));
    assert_close(test_number(second, "gyro_drift_deg_s"), 0.30, 0.005);
    assert_close(test_number(second, "ranges"), 1816, 0);
    cr_assert_str_eq(test_string(second, "truth_heading"), "reversed");
    cr_assert(
        json_is_null(test_at(test_run_json("inspect", test_data("data/plaza/plaza1")), "gyro_drift_deg_s")));
}

Test(inspect, names_the_sign_and_factor_of_the_documented_labyrinth_odometry) {
    const char *const files[] = {"ranges", "beacons", "truth", "odometry"};
    for (size_t k = 0; k < RCAL_COUNT(files); k++) {
        const char *source =
            test_format("data/labyrinth/full/%s%s.csv", files[k], k == 3 ? "_as_documented" : "");
        test_write(test_format("run/%s.csv", files[k]), test_read(test_data(source)));
    }
    assert_contains(test_run("inspect", test_path("run")).err, "turns the wrong way, at 2.");
}
