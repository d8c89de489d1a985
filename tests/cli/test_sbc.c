#include "tests/support/support.h"

#define SMALL "sbc", "--models", "scale,odometry", "--replicates", "7", "--observations", "20"

static const char *write_shard(const char *part, const char *seed) {
    const char *path = test_path(test_format("%c-%s.csv", part[0], seed));
    test_run_json(SMALL, "--shard", part, "--seed", seed, "--threads", "1", "-o", path);
    return path;
}

/* The command's own threshold fails one seed in a hundred, so this one is far lower. */
static void assert_uniform(const char *models, const char *replicates, const char *observations) {
    const test_result result = test_run("sbc", "--models", models, "--replicates", replicates,
                                        "--observations", observations, "--json");
    const char *name, *quantity;
    json_t *all = test_at(test_parse_json(result.out), "models"), *model, *p;
    size_t count = 0;
    json_object_foreach(all, name, model) {
        json_object_foreach(test_at(model, "p_values"), quantity, p) {
            cr_assert_gt(json_number_value(p), 1e-6, "%s of %s", quantity, name);
            count++;
        }
    }
    cr_assert_geq(count, 8);
}

Test(sbc, the_four_sensor_models_give_uniform_ranks) {
    test_is_long();
    assert_uniform("offset,scale,nlos,odometry", "40", "24");
}

Test(sbc, the_terms_of_geometry_give_uniform_ranks) {
    test_is_long();
    assert_uniform("scale+lag+lever+bearing,scale+differences+flight", "25", "48");
}

Test(sbc, fits_without_a_truth_give_uniform_ranks) {
    test_is_long();
    assert_uniform("scale+no-truth,nlos+correlated+no-truth", "25", "50");
}

Test(sbc, merged_shards_equal_the_unsharded_result) {
    const test_result whole = test_run(SMALL, "--seed", test_seed_text(5), "-o", test_path("whole.csv"));
    const test_result merged = test_run("sbc", "--merge", write_shard("3/3", test_seed_text(5)), "--merge",
                                        write_shard("1/3", test_seed_text(5)), "--merge",
                                        write_shard("2/3", test_seed_text(5)), "-o", test_path("merged.csv"));
    cr_assert(whole.status == merged.status, "%s%s", whole.err, merged.err);
    assert_contains(whole.out, "The ranks are ");
    cr_assert_str_eq(merged.out, whole.out);
    cr_assert_str_eq(test_read(test_path("merged.csv")), test_read(test_path("whole.csv")));
}

static void assert_refused(test_result result, int status, const char *cause) {
    cr_assert_eq(result.status, status, "%s", result.err);
    assert_contains(result.err, cause);
}

Test(sbc, shards_must_be_whole_distinct_and_of_one_study) {
    const char *first = write_shard("1/2", "1");
    assert_refused(test_run("sbc", "--merge", first), 1, "replicate 2 of scale is missing");
    assert_refused(test_run("sbc", "--merge", first, "--merge", first), 1,
                   "1-1.csv:2: replicate 1 of scale was read");
    assert_refused(test_run("sbc", "--merge", first, "--merge", write_shard("2/2", "2")), 1, "other options");
    assert_refused(test_run("sbc", "--merge", test_write("other.csv", "a,b\n1,2\n")), 1, "other.csv:1");
    const char *text = test_read(first), *last_row = strstr(text, "scale,log_likelihood");
    assert_refused(
        test_run("sbc", "--merge", test_write("cut.csv", test_format("%.*s", (int)(last_row - text), text))),
        1, "ends inside a replicate");
}

Test(sbc, lopsided_ranks_are_a_bad_verdict) {
    static const char *const quantities[] = {"s", "alpha", "sig0", "sig1", "log_likelihood"};
    const char *text =
        "model,quantity,replicate,rank,draws,divergences,replicates,observations,seed,models\n";
    for (int replicate = 1; replicate <= 25; replicate++)
        for (size_t i = 0; i < RCAL_COUNT(quantities); i++)
            text = test_format("%sodometry,%s,%d,%d,1000,0,25,100,1,odometry\n", text, quantities[i],
                               replicate, i == 1 ? replicate : 4 * replicate - 2);
    const test_result result = test_run("sbc", "--merge", test_write("ranks.csv", text), "--json", "--report",
                                        test_path("report.html"));
    cr_assert_eq(result.status, 3, "%s", result.err);
    json_t *verdict = test_parse_json(result.out);
    assert_between(test_number(verdict, "models.odometry.p_values.alpha"), 0, 1e-6);
    assert_between(test_number(verdict, "models.odometry.p_values.s"), 0.5, 1);
    assert_contains(test_read(test_path("report.html")), "not uniform");
}

Test(sbc, unknown_and_repeated_models_are_bad_usage) {
    assert_refused(test_run("sbc", "--models", "scael"), 2, "scael");
    assert_refused(test_run("sbc", "--models", "scale+lag+no-truth"), 2, "+no-truth goes with");
    assert_refused(test_run("sbc", "--models", "scale,scale"), 2, "twice");
}

/* Growth makes the noise many times the prior sd of an offset, where a rough first guess lands far out. */
Test(sbc, noise_far_wider_than_the_priors_leaves_the_ranks_uniform) {
    test_is_long();
    assert_uniform("scale+growth", "80", "16");
}
