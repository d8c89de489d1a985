/* Tracking accuracy on public logs, each calibrated on another run. */
#include "tests/support/support.h"

/* The model is named to spare each test the search for it. */
static const char *calibrated(const char *run, const char *model, const char *tag_height) {
    const char *folder = test_path(strrchr(run, '/') + 1);
    const test_result result = test_run("calibrate", test_data(run), "-o", folder, "--tag-height", tag_height,
                                        "--models", model, "--no-report");
    /* A tail ESS may fall short by chance, which gives status 3 and the same means. */
    cr_assert(result.status == 0 || result.status == 3, "%s", result.err);
    return test_format("%s/calibration.json", folder);
}

static double distance_between(json_t *result, const char *a, const char *b) {
    return hypot(test_number(result, test_format("beacons.%s.x", a)) -
                     test_number(result, test_format("beacons.%s.x", b)),
                 test_number(result, test_format("beacons.%s.y", a)) -
                     test_number(result, test_format("beacons.%s.y", b)));
}

Test(replay_real, plaza) {
    const char *run = test_data("data/plaza/plaza2"),
               *calibration = calibrated("data/plaza/plaza1", "scale", "0");
    json_t *result = test_run_json("replay", calibration, run);
    assert_between(test_number(result, "score.after_lock.rmse_m"), 0, 0.35);
    assert_between(test_number(result, "score.coverage_90"), 0.8, 0.97);
    result = test_run_json("replay", calibration, run, "--smooth");
    assert_between(test_number(result, "score.rmse_m"), 0, 0.22);
    assert_between(test_number(result, "score.coverage_90"), 0.8, 0.97);
    result = test_run_json("replay", calibration, run, "--policy", "eig", "--from", "5");
    assert_between(test_number(result, "score.lock_s"), 0, 6);
    assert_close(test_number(result, "gyro_bias_deg_s"), 0.3, 0.08);
    result = test_run_json("replay", calibration, run, "--kidnap", "200,30,40,2");
    assert_between(test_number(result, "score.lock_s"), 200, 205);
    result = test_run_json("replay", calibration, run, "--start", "-34.2,45.3,1.12", "--unknown", "0,1,5,6");
    assert_close(distance_between(result, "1", "5"), hypot(70.636, 24.190), 0.5);
    assert_close(distance_between(result, "0", "6"), hypot(3.960, 42.260), 0.5);
}

Test(replay_real, labyrinth) {
    test_is_long();
    const char *calibration = calibrated("data/labyrinth/first", "nlos", "0");
    json_t *result = test_run_json("replay", calibration, test_data("data/labyrinth/second"));
    assert_between(test_number(result, "score.lock_s"), 0, 5);
    assert_between(test_number(result, "score.after_lock.rmse_m"), 0, 0.048);
}

/* The window and the better 2D RMSE are the data set's authors'. */
Test(replay_real, hanyang) {
    test_is_long();
    const char *run = test_data("data/hanyang/nlos_b3"),
               *calibration = calibrated("data/hanyang/los_b3", "scale+lag+outliers", "1");
    const char *window = "1733053312.125406,1733053395.250405";
    const double published = 0.639;
    json_t *result = test_run_json("replay", calibration, run, "--between", window);
    assert_between(test_number(result, "score.rmse_m"), 0, 0.63 * published);
    result = test_run_json("replay", calibration, run, "--between", window, "--smooth");
    assert_between(test_number(result, "score.rmse_m"), 0, 0.53 * published);
}
