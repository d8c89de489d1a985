#include "data/draws/draws_file.h"
#include "model/numeric/random.h"
#include "tests/support/support.h"

enum { LENGTH = 4000, OBSERVATIONS = 12 };

/* One chain of a normal mean with its log-likelihood and replicates, at observations -1.1, -0.9, ... 1.1. */
static const char *write_chain(const char *name, uint64_t seed, double centre) {
    rcal_draws draws;
    rcal_error error;
    assert_ok(rcal_draws_create(&draws, 1 + 2 * OBSERVATIONS, 1, LENGTH, &error), error);
    rcal_random random = rcal_random_seed(test_seed(seed), 0);
    snprintf(draws.names[0], RCAL_NAME_SIZE, "mu");
    for (size_t draw = 0; draw < LENGTH; draw++)
        draws.values[draw] = centre + 0.1 * rcal_random_normal(&random);
    for (size_t i = 0; i < OBSERVATIONS; i++) {
        const size_t column = OBSERVATIONS - i; /* last observation first */
        snprintf(draws.names[column], RCAL_NAME_SIZE, "log_lik.%zu", i + 1);
        snprintf(draws.names[column + OBSERVATIONS], RCAL_NAME_SIZE, "y_rep[%zu]", i + 1);
        for (size_t draw = 0; draw < LENGTH; draw++) {
            const double mu = draws.values[draw];
            rcal_draws_column(&draws, column)[draw] = -0.5 * pow(0.2 * (double)i - 1.1 - mu, 2);
            rcal_draws_column(&draws, column + OBSERVATIONS)[draw] = mu + rcal_random_normal(&random);
        }
    }
    assert_ok(rcal_draws_write(test_path(name), &draws, &error), error);
    rcal_draws_free(&draws);
    return test_path(name);
}

static void assert_fails(test_result result, int status, const char *message) {
    cr_assert_eq(result.status, status, "%s", result.err);
    assert_contains(result.err, message);
}

Test(diagnose, prints_a_table_a_verdict_and_loo) {
    const test_result result = test_run("diagnose", write_chain("a.csv", 1, 0), write_chain("b.csv", 2, 0));
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    assert_contains(result.out, "eti89_lb  eti89_ub  ess_bulk  ess_tail  r_hat  mcse_mean  mcse_sd\nmu ");
    assert_contains(result.out, "(and 24 pointwise columns");
    assert_contains(result.out, "2 chains of 4000 draws.\nConverged");
    assert_contains(result.out, "LOO: elpd_loo -");
    assert_contains(test_run("diagnose", test_path("a.csv"), "--all").out, "\nlog_lik.12 ");
}

Test(diagnose, a_file_given_twice_is_a_bad_verdict) {
    const char *path = write_chain("a.csv", 1, 0);
    const test_result result = test_run("diagnose", path, path, "--json");
    cr_assert_eq(result.status, 3);
    cr_assert(json_is_true(test_at(test_parse_json(result.out), "parameters.mu.identical_chains")));
}

Test(diagnose, reads_the_sampler_statistics_of_cmdstan) {
    const char *path = test_write("stan.csv", "#   max_depth = 3\nlp__,treedepth__,divergent__,energy__,x,c\n"
                                              "-1,3,0,1,0.5,7\n-2,2,1,2,0.25,7\n-1,3,1,3,1.5,7\n");
    json_t *json = test_parse_json(test_run("diagnose", path, "--json").out);
    cr_assert_eq(json_object_size(test_at(json, "parameters")), 2);
    cr_assert(json_is_null(test_at(json, "parameters.x.r_hat")));
    assert_close(test_number(json, "parameters.x.mean"), 0.75, 1e-15);
    assert_close(test_number(json, "divergences"), 2, 0);
    assert_close(test_number(json, "tree_depth.at_limit"), 2, 0);
    assert_close(test_number(json, "e_bfmi.0"), 1, 1e-15);
}

Test(diagnose, approximations_are_named_and_not_called_converged) {
    static const char *const kinds[][2] = {{"lp__,log_p__,log_g__,mu\n0,0,0,1e6", "variational"},
                                           {"# method = variational\nlp__,a,b,mu", "variational"},
                                           {"lp_approx__,lp__,path__,mu", "Pathfinder"},
                                           {"log_p__,log_q__,a,mu", "Laplace"}};
    for (size_t i = 0; i < RCAL_COUNT(kinds); i++) {
        FILE *stream = fopen(test_write("a.csv", kinds[i][0]), "a");
        rcal_random random = rcal_random_seed(test_seed(1), i);
        for (int draw = 0; draw < LENGTH; draw++)
            fprintf(stream, "\n0,-1,-1,%g", rcal_random_normal(&random));
        fclose(stream);
        const test_result result = test_run("diagnose", test_path("a.csv"), "--json");
        cr_assert_eq(result.status, 3, "%s", result.err);
        json_t *json = test_parse_json(result.out);
        cr_assert_str_eq(test_string(json, "approximation"), kinds[i][1]);
        assert_contains(test_string(json, "verdict"), test_format("Not judged: these are %s", kinds[i][1]));
        assert_close(test_number(json, "parameters.mu.mean"), 0, 5 / sqrt(LENGTH));
    }
}

Test(diagnose, tail_ess_follows_r_unless_told) {
    const char *path = test_data("reference/draws/main.csv");
    json_t *as_r = test_parse_json(test_run("diagnose", path, "--json").out);
    json_t *as_arviz = test_parse_json(test_run("diagnose", path, "--json", "--tail", "0.11").out);
    assert_close(test_number(as_r, "parameters.iid.ess_tail"), 3868.407, 1e-3);
    assert_close(test_number(as_arviz, "parameters.iid.ess_tail"), 3916.132, 1e-3);
}

Test(diagnose, an_infinite_log_likelihood_still_gets_its_summary) {
    const char *path = test_write("a.csv", "mu,log_lik.1\n1,-1\n2,-inf\n");
    assert_fails(test_run("diagnose", path), 3, "log_lik.1 is -inf in draw 2 of chain 1");
    assert_fails(test_run("compare", path), 1, "a.csv: log_lik.1 is -inf");
}

Test(diagnose, loo_pit_pairs_observations_with_indices) {
    const char *observed =
        test_write("y.csv", "y\n-1.1\n-0.9\n-0.7\n-0.5\n-0.3\n-0.1\n0.1\n0.3\n0.5\n0.7\n0.9\n1.1\n");
    const char *report = test_path("report.html");
    json_t *json = test_run_json("diagnose", write_chain("a.csv", 1, 0), write_chain("b.csv", 2, 0),
                                 "--observed", observed, "--report", report);
    assert_close(test_number(json, "loo.pointwise.pit.1"), 0.184, 0.025);
    assert_close(test_number(json, "loo.pointwise.pit.9"), 0.758, 0.025);
    assert_contains(test_read(report), "LOO-PIT");
    assert_fails(test_run("diagnose", test_path("a.csv"), "--observed", test_write("few.csv", "y\n1\n2\n")),
                 1, "as many observed values (2)");
}

Test(compare, ranks_models_named_by_stem_or_by_hand) {
    const char *far = write_chain("far.v2.csv", 3, 30);
    const char *near = test_format("near=%s,%s", write_chain("1.csv", 1, 0), write_chain("2.csv", 2, 0));
    json_t *json = test_run_json("compare", far, near);
    cr_assert_str_eq(test_string(json, "best"), "near");
    assert_close(test_number(json, "models.near.loo.weight"), 1, 0);
    assert_close(test_number(json, "models.near.loo.pseudo_bma_weight"), 1, 1e-9);
    assert_close(test_number(json, "models.near.loo.elpd_diff"), 0, 0);
    json_t *loser = json_object_get(test_at(json, "models"), "far.v2");
    cr_assert_lt(test_number(loser, "loo.elpd_diff"), -5000);
    const char *table = test_run("compare", far, near).out;
    assert_contains(table, "elpd_diff");
    assert_contains(table, "max_k  pseudo_bma\nnear ");
    assert_contains(table, "far.v2: Pareto k is above");
}

Test(compare, takes_r_eff_as_a_number_or_estimates_it) {
    const char *path = test_data("reference/loo/weighted.csv");
    assert_close(test_number(test_run_json("compare", path), "models.weighted.loo.elpd"), -34.4164653, 1e-7);
    assert_close(test_number(test_run_json("compare", path, "--r-eff", "auto"), "models.weighted.loo.elpd"),
                 -34.4149261, 1e-7);
    assert_fails(test_run("compare", path, "--r-eff", "0"), 2, "--r-eff");
}

Test(compare, refuses_models_that_cannot_be_compared) {
    const char *path = write_chain("a.csv", 1, 0);
    assert_fails(test_run("compare", path, test_write("b.csv", "mu,nu\n1,2\n2,3\n")), 1,
                 "b.csv: no columns named log_lik.1");
    assert_fails(test_run("compare", path, test_write("c.csv", "mu,log_lik.1\n1,-1\n2,-2\n")), 1,
                 "c.csv: has 1 observations");
    assert_fails(test_run("compare", path, path), 2, "given twice");
    assert_fails(test_run("compare", path, test_path("absent.csv")), 1, "absent.csv");
}
