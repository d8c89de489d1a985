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

/* With no kidnap rate a filter that is carried off seldom comes back. */
Test(stability, run_prints_a_row_for_each_setting_and_its_advice) {
    const char *run = test_path("run");
    test_run_json("simulate", "-o", run, "--duration", "30");
#define SWEEP                                                                                          \
    "stability", "run", test_path("run/true_calibration.json"), run, "--slip", "0", "--slips", "1e-6", \
        "--inflations", "1", "--trials", "3"
    const test_result result = test_run(SWEEP);
    json_t *json = test_run_json(SWEEP);
    cr_assert_eq(result.status, 0, "%s", result.err);
    assert_contains(result.out, "At 3 moments in 30 s of log");
    assert_contains(result.out, "\nUse --slip 1e-06 --inflate 1:");
    static const char *const columns[] = {"slip",     "inflate",     "forgetting_rate_per_s",
                                          "memory_s", "recovery_s",  "stayed_lost",
                                          "rmse_m",   "coverage_90", "wild_rmse_m"};
    static const double rounding[] = {0, 0, 5e-4, 0.05, 0.05, 0, 5e-4, 5e-3, 5e-4};
    char *at = strstr(result.out, "wild_rmse_m\n");
    cr_assert(at, "%s", result.out);
    for (int row = 0; row < 2; row++) {
        at = strchr(at, '\n');
        for (size_t k = 0; k < RCAL_COUNT(columns); k++)
            assert_close(strtod(at, &at), test_number(json, test_format("settings.%d.%s", row, columns[k])),
                         rounding[k] + 1e-12);
        const char *mark = row ? "  good\n" : "  current\n";
        cr_assert_eq(strncmp(at, mark, strlen(mark)), 0, "%s", result.out);
    }
    assert_between(test_number(json, "settings.0.stayed_lost"), 1, 3);
    cr_assert_eq(test_number(json, "settings.1.stayed_lost"), 0);
    /* Averaging many ranges beats one, whose sd is 0.15 m. */
    assert_between(test_number(json, "settings.1.rmse_m"), 0.01, 0.15);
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
