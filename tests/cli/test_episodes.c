#include "tests/support/support.h"

static const char *run, *calibration;

static void simulate(const char *duration) {
    run = test_path("run");
    calibration = test_path("run/true_calibration.json");
    cr_assert_eq(test_run("simulate", "-o", run, "--duration", duration, "--sigma", "0.3").status, 0);
}

#define episodes(...) test_run("episodes", calibration, run, __VA_ARGS__)
#define SMALL \
    "--engine", "bootstrap", "--particles", "500", "--duration", "20", "--contaminate", "0.1", "--json"

Test(episodes, eig_finds_the_robot_and_nearest_does_not) {
    simulate("170");
    json_t *study =
        test_run_json("episodes", calibration, run, "--seeds", "1", "--report", test_path("r.html"));
    assert_between(test_number(study, "policies.all.mean_lock_s"), 0, 1);
    assert_between(test_number(study, "policies.eig.mean_lock_s"), 2, 6);
    assert_close(test_number(study, "policies.eig.never_locked"), 0, 0);
    assert_between(test_number(study, "policies.nearest.wrong_windows"), 0.5, 1);
    assert_between(test_number(study, "counterfactuals.eig"), test_number(study, "counterfactuals.best"),
                   test_number(study, "counterfactuals.random"));
    assert_contains(test_read(test_path("r.html")), "Use ");
}

static void check_shards(const char *mode) {
    simulate("70");
    const test_result whole = episodes(SMALL, mode, "-o", test_path("whole.csv"), "--threads", "1");
    cr_assert_eq(whole.status, 0, "%s", whole.err);
    const char *parts[] = {test_path("1.csv"), test_path("2.csv"), test_path("3.csv")};
    for (int i = 0; i < 3; i++)
        cr_assert_eq(
            episodes(SMALL, mode, "--shard", test_format("%d/3", i + 1), "-o", parts[i], "--threads", "3")
                .status,
            0);
    const test_result merged = episodes(SMALL, mode, "--merge", parts[2], "--merge", parts[0], "--merge",
                                        parts[1], "-o", test_path("merged.csv"));
    cr_assert_str_eq(merged.out, whole.out, "%s", merged.err);
    cr_assert_str_eq(test_read(test_path("merged.csv")), test_read(test_path("whole.csv")));

    assert_contains(episodes(SMALL, mode, "--merge", parts[0]).err, "episodes are missing");
    assert_contains(episodes(SMALL, mode, "--merge", parts[0], "--merge", parts[0]).err,
                    "1.csv:2: this episode has been merged");
    assert_contains(episodes(SMALL, mode, "--merge", parts[0], "--seed", test_seed_text(2)).err,
                    "another study");
    assert_contains(episodes(SMALL, mode, "--merge", test_path("run/truth.csv")).err, "not a table");
}

Test(episodes, merged_shards_equal_the_whole_at_any_thread_count) {
    check_shards("--unaware");
}

Test(episodes, merged_shards_equal_the_whole_when_hiding) {
    check_shards("--hide");
}

/* A shard that has no first seed to copy must come to the same rows by playing them. */
Test(episodes, repeating_a_seed_equals_playing_it) {
    simulate("30");
#define ONE "--policies", "eig", "--duration", "20"
    cr_assert_eq(episodes(ONE, "-o", test_path("whole.csv")).status, 0);
    cr_assert_eq(episodes(ONE, "--shard", "2/2", "-o", test_path("second.csv")).status, 0);
    const char *row = strchr(test_read(test_path("second.csv")), '\n');
    assert_contains(row, "eig,5,2,");
    assert_contains(test_read(test_path("whole.csv")), row);
}

Test(episodes, hidden_beacons_are_mapped) {
    simulate("110");
    json_t *study = test_run_json("episodes", calibration, run, "--hide", "--seeds", "1");
    assert_close(test_number(study, "policies.eig-then-round-robin.episodes"), 4, 0);
    assert_between(test_number(study, "policies.eig-then-round-robin.median_map_error_m.2"), 0, 0.8);
    assert_close(test_number(study, "policies.eig-then-round-robin.strayed"), 0, 0);
}

Test(episodes, refuses_what_it_cannot_do_and_leaves_the_output_alone) {
    simulate("30");
    const char *kept = test_write("kept.csv", "earlier");
    const test_result too_short = episodes("-o", kept);
    cr_assert_eq(too_short.status, 1);
    assert_contains(too_short.err, "too short for an episode of 40 s");
    assert_contains(episodes("--duration", "20", "--every", "0.000001", "-o", kept).err, "past the limit");
    cr_assert_str_eq(test_read(kept), "earlier");
    const test_result misspelt = episodes("--policies", "eig,sprad");
    cr_assert_eq(misspelt.status, 2);
    assert_contains(misspelt.err, "spread");
    cr_assert_eq(episodes("--shard", "3/2", "-o", kept).status, 2);
    cr_assert_eq(episodes("--shard", "1/2").status, 2);
    cr_assert_eq(episodes("--delay", "3").status, 2);
    cr_assert_eq(episodes("--window", "50").status, 2);
}

static void calibrate_on_plaza(void) {
    run = test_data("data/plaza/plaza2");
    calibration = test_path("out/calibration.json");
    test_run_json("calibrate", test_data("data/plaza/plaza1"), "-o", test_path("out"), "--models", "scale",
                  "--no-report");
}

static double figure(json_t *study, const char *policy, const char *key) {
    return test_number(study, test_format("policies.%s.%s", policy, key));
}

/* Each side's mean lock has about 1.5 s of Monte Carlo error, and each misplaced share 0.02. */
Test(episodes, the_bootstrap_engine_gives_the_published_figures_on_plaza) {
    test_is_long();
    calibrate_on_plaza();
    json_t *study = test_json_of(episodes("--engine", "bootstrap", "--box", "-80,-15,15,80", "--policies",
                                          "round-robin,eig", "--json"));
    assert_close(figure(study, "round-robin", "mean_lock_s"), 18.8, 8);
    assert_close(figure(study, "round-robin", "wrong_windows"), 0.34, 0.12);
    assert_close(figure(study, "eig", "mean_lock_s"), 9.9, 5);
    assert_close(figure(study, "eig", "median_error_m"), 0.79, 0.2);
    const char *rules[] = {"before", "eig", "spread", "random", "nearest", "best", "worst"};
    const double published[] = {0.95, 0.70, 0.69, 0.78, 0.80, 0.59, 0.93};
    for (size_t k = 0; k < RCAL_COUNT(rules); k++)
        assert_close(test_number(study, test_format("counterfactuals.%s", rules[k])), published[k], 0.14);
    cr_assert_lt(test_number(study, "counterfactuals.eig"),
                 test_number(study, "counterfactuals.random") - 0.03);
}

Test(episodes, the_default_engine_halves_the_published_lock_times_on_plaza) {
    calibrate_on_plaza();
    json_t *lost = test_json_of(episodes("--policies", "round-robin,spread,eig", "--json"));
    json_t *mapping = test_json_of(episodes("--hide", "--json"));
    const char *policies[] = {"round-robin", "spread", "eig"};
    for (size_t p = 0; p < RCAL_COUNT(policies); p++) {
        assert_between(figure(lost, policies[p], "mean_lock_s"), 2, p == 0 ? 8.5 : 5);
        assert_close(figure(lost, policies[p], "never_locked"), 0, 0);
        assert_between(figure(mapping, policies[p], "median_map_error_m.2"), 0, 0.6);
        assert_close(figure(mapping, policies[p], "strayed"), 0, 0);
    }
}
