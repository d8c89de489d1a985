/* fit, calibrate and check, through the built program. */
#include "tests/support/support.h"

static double mean_of(json_t *fit, const char *name) {
    return test_number(fit, test_format("parameters.%s.mean", name));
}

Test(calibrate, reproduces_the_published_plaza_figures) {
    test_is_long();
    static const struct {
        const char *model, *name;
        double mean, sd;
    } published[] = {{"offset", "beta[0]", 2.600, 0.039},
                     {"offset", "beta[1]", 2.904, 0.039},
                     {"offset", "beta[5]", 2.791, 0.039},
                     {"offset", "beta[6]", 2.880, 0.039},
                     {"offset", "sigma", 1.141, 0.013},
                     {"scale", "kappa", 0.0694, 0.0006},
                     {"scale", "beta[0]", 0.022, 0.03},
                     {"scale", "beta[1]", 0.058, 0.03},
                     {"scale", "beta[5]", 0.041, 0.03},
                     {"scale", "beta[6]", 0.012, 0.03},
                     {"scale", "sigma", 0.541, 0.006},
                     {"nlos", "kappa", 0.0694, 0.0006},
                     {"nlos", "beta[0]", 0.011, 0.032},
                     {"nlos", "beta[1]", 0.046, 0.032},
                     {"nlos", "beta[5]", 0.030, 0.032},
                     {"nlos", "beta[6]", 0, 0.032},
                     {"nlos", "sigma", 0.536, 0.008},
                     {"nlos", "pi_nlos", 0.060, 0.075},
                     {"nlos", "tau", 0.46, 0.6},
                     {"odometry", "s", 0.9968, 0.0009},
                     {"odometry", "alpha", -0.0182, 0.0009},
                     {"odometry", "sig0", 0.0269, 0.0013},
                     {"odometry", "sig1", 0.0310, 0.0011}};
    json_t *out =
        test_run_json("calibrate", test_data("data/plaza/plaza1"), "-o", test_path("out"), "--no-report");
    cr_assert_str_eq(test_string(out, "chosen"), "scale");
    for (size_t k = 0; k < RCAL_COUNT(published); k++) {
        json_t *fit = test_at(out, test_format("models.%s", published[k].model));
        assert_close(mean_of(fit, published[k].name), published[k].mean, 0.3 * published[k].sd);
        assert_between(test_number(fit, "max_r_hat"), 0.99, 1.01);
        cr_assert_eq(test_number(fit, "divergences"), 0);
    }
    assert_close(test_number(out, "models.offset.loo.elpd"), -5475.3, 0.6);
    assert_close(test_number(out, "models.scale.loo.elpd"), -2840.2, 0.6);
    assert_close(test_number(out, "models.nlos.loo.elpd"), -2840.5, 0.6);
    assert_between(test_number(out, "models.offset.ppc.outside"), 11, 13);
    assert_between(test_number(out, "models.scale.ppc.outside"), 0, 2);
    cr_assert(json_is_null(test_at(out, "models.odometry.gyro_bias_deg_s")));
    json_t *check = test_run_json("check", test_path("out/calibration.json"), test_data("data/plaza/plaza2"));
    assert_close(test_number(check, "coverage_50"), 0.485, 0.01);
    assert_close(test_number(check, "coverage_90"), 0.894, 0.01);
}

Test(fit, finds_the_published_terms_of_real_radios) {
    static const struct {
        const char *run, *model, *height, *name;
        double value, tolerance;
    } cases[] = {{"labyrinth/full", "nlos", "0", "pi_nlos", 0.21, 0.015},
                 {"hanyang/los_b3", "student+lag", "1", "time_offset", -0.175, 0.02},
                 {"cuhksz/mid_tag2", "scale+lever", "0", "lever_x", 0.18, 0.03}};
    for (size_t k = 0; k < RCAL_COUNT(cases); k++) {
        const test_result result = test_run("fit", test_data(test_format("data/%s", cases[k].run)), "--model",
                                            cases[k].model, "--tag-height", cases[k].height, "--chains", "2",
                                            "--warmup", "100", "--draws", "200", "--json");
        assert_close(mean_of(test_parse_json(result.out), cases[k].name), cases[k].value, cases[k].tolerance);
    }
}

static const char *simulated(const char *name) {
    test_run_json("simulate", "-o", test_path(name), "--duration", "60");
    return test_path(name);
}

Test(calibrate, gives_the_same_file_at_any_thread_count) {
    const char *run = simulated("run");
    test_run_json("calibrate", run, "-o", test_path("one"), "--no-report", "--threads", "1");
    test_run_json("calibrate", run, "-o", test_path("three"), "--no-report", "--threads", "3");
    cr_assert_str_eq(test_read(test_path("one/calibration.json")),
                     test_read(test_path("three/calibration.json")));
}

Test(calibrate, replaces_its_own_files_and_only_on_success) {
    const char *run = simulated("run"), *out = test_path("out");
    test_run_json("calibrate", run, "-o", out, "--no-report", "--models", "offset,scale");
    const char *before = test_read(test_path("out/calibration.json")),
               *mine = test_write("out/draws/mine.csv", "x\n");
    test_write("bad/beacons.csv", "beacon,x,y\n1,0,0\n");
    test_write("bad/ranges.csv", "time,beacon,range\n0,1,2\n1,1,far\n2,1,2\n");
    test_write("bad/truth.csv", "time,x,y\n0,1,1\n2,1,2\n");
    const test_result failed = test_run("calibrate", test_path("bad"), "-o", out);
    cr_assert_eq(failed.status, 1);
    assert_contains(failed.err, "ranges.csv:3");
    cr_assert_str_eq(test_read(test_path("out/calibration.json")), before);
    test_run_json("calibrate", run, "-o", out, "--no-report", "--models", "scale");
    cr_assert(test_exists(mine) && test_exists(test_path("out/draws/scale.csv")));
    cr_assert_not(test_exists(test_path("out/draws/offset.csv")));
}

Test(fit, obeys_priors_and_reports_bad_usage_and_bad_verdicts) {
    const char *run = simulated("run");
    json_t *pinned =
        test_run_json("fit", run, "--model", "scale", "--prior", "kappa=normal(0.01,1e-6)", "--independent");
    assert_close(mean_of(pinned, "kappa"), 0.01, 1e-5);
    const test_result mistyped = test_run("fit", run, "--model", "scale+levr");
    cr_assert_eq(mistyped.status, 2);
    assert_contains(mistyped.err, "'lever'");
    cr_assert_eq(test_run("fit", run, "--model", "scale", "--draws", "10").status, 3);
}

Test(check, gives_an_unseen_beacon_the_population_value) {
    test_run_json("calibrate", simulated("run"), "-o", test_path("out"), "--no-report", "--models", "scale");
    test_run_json("simulate", "-o", test_path("more"), "--duration", "60", "--seed", test_seed_text(2),
                  "--beacons", "5");
    const test_result result = test_run("check", test_path("out/calibration.json"), test_path("more"));
    cr_assert_eq(result.status, 0, "%s", result.out);
    assert_contains(result.err, "has not seen beacon 5");
}

Test(fit, an_unset_antenna_delay_does_not_bias_the_scale) {
    test_run_json("simulate", "-o", test_path("far"), "--duration", "60", "--offset", "154");
    json_t *usual = test_run_json("fit", simulated("run"), "--model", "scale");
    json_t *far = test_run_json("fit", test_path("far"), "--model", "scale");
    assert_close(mean_of(far, "kappa"), mean_of(usual, "kappa"),
                 0.2 * test_number(usual, "parameters.kappa.sd"));
}

Test(check, blames_no_beacon_for_a_change_of_scale_under_a_curve) {
    test_run_json("simulate", "-o", test_path("one"), "--curve", "0.5", "--sigma", "0.05");
    test_run_json("simulate", "-o", test_path("two"), "--curve", "0.5", "--sigma", "0.05", "--kappa", "0.04",
                  "--seed", test_seed_text(2));
    test_run_json("calibrate", test_path("one"), "-o", test_path("out"), "--no-report", "--models",
                  "scale+curve");
    json_t *check =
        test_parse_json(test_run("check", test_path("out/calibration.json"), test_path("two"), "--json").out);
    cr_assert_eq(json_array_size(test_at(check, "moved")), 1, "%s", test_string(check, "verdict"));
    assert_close(test_number(check, "movements.kappa.change"), 0.01, 0.001);
}

Test(check, does_not_vouch_for_a_silent_beacon) {
    const char *run = simulated("run");
    test_write("run/beacons.csv", test_format("%sspare,1,2\n", test_read(test_path("run/beacons.csv"))));
    json_t *check = test_run_json("check", test_path("run/true_calibration.json"), run);
    assert_contains(test_string(check, "verdict"), "Beacon spare had no usable range");
}
