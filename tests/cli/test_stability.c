#include "tests/support/support.h"

Test(stability, corridor_reports_the_slip_asked_for) {
    json_t *json = test_run_json("stability", "corridor", "--slip", "0.1", "--trials", "12");
    assert_close(test_number(json, "bound"), 360.0 / 362, 1e-12);
    assert_close(test_number(json, "factor"), 0.857, 0.035);
    assert_between(test_number(json, "largest_update_change"), 0, 1e-12);
}

Test(stability, corridor_takes_its_own_world_and_draws_four_figures) {
    const test_result result =
        test_run("stability", "corridor", "--cells", "15", "--doors", "1,7", "--sensor-error", "0.02",
                 "--trials", "3", "--figures", test_path("figures"));
    cr_assert_eq(result.status, 0, "%s", result.err);
    assert_contains(result.out, "15 cells with doors at 1 7; slip 0.05, sensor error 0.02");
    static const char *const names[] = {"forgetting", "staircase", "two-by-two", "kidnap"};
    for (size_t i = 0; i < RCAL_COUNT(names); i++)
        assert_contains(test_read(test_path(test_format("figures/%s.svg", names[i]))), "</svg>");
}

Test(stability, run_recommends_what_replay_accepts_at_any_thread_count) {
    const char *run = test_path("run"), *calibration = test_path("out/calibration.json");
    test_run_json("simulate", "-o", run, "--duration", "30");
    test_run_json("calibrate", run, "-o", test_path("out"), "--models", "scale", "--no-report");
    json_t *results[2];
    for (int i = 0; i < 2; i++)
        results[i] = test_run_json("stability", "run", calibration, run, "--slip", "0", "--slips", "1e-6",
                                   "--inflations", "1", "--trials", "3", "--threads", i ? "3" : "1",
                                   "--report", test_path("report.html"));
    cr_assert(json_equal(results[0], results[1]));
    cr_assert_eq(test_number(results[0], "recommended.slip"), 1e-6);
    assert_contains(test_read(test_path("report.html")), "Use --slip 1e-06 --inflate 1");
    json_t *replayed = test_run_json("replay", calibration, run, "--slip", "1e-06", "--inflate", "1");
    assert_between(test_number(replayed, "score.median_m"), 0,
                   2 * test_number(results[0], "recommended.rmse_m"));
}

Test(stability, the_default_is_on_the_good_part_of_the_curve_on_plaza) {
    test_run_json("calibrate", test_data("data/plaza/plaza1"), "-o", test_path("out"), "--models", "scale",
                  "--no-report");
    json_t *json =
        test_run_json("stability", "run", test_path("out/calibration.json"), test_data("data/plaza/plaza2"),
                      "--slips", "0,1e-8,1e-4", "--inflations", "0.5,2", "--trials", "6");
    cr_assert(json_is_true(test_at(json, "current.good")));
    assert_between(test_number(json, "current.recovery_s"), 0, 5);
}
