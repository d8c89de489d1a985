/* The search and the intervals, on runs with known parameters. */
#include "calib/details.h"
#include "tests/support/simulated.h"

typedef struct {
    rcal_run run;
    rcal_observations rows;
} observed;

static void observe(const rcal_simulation *simulation, observed *o) {
    rcal_error error;
    assert_ok(rcal_simulate(simulation, &o->run, &error), error);
    assert_ok(
        rcal_observations_create(&(rcal_observation_source){&o->run, 1, .geometry = true}, &o->rows, &error),
        error);
}

static void forget(observed *o) {
    rcal_observations_free(&o->rows);
    rcal_run_free(&o->run);
}

/* The search must find this model, with each of its shared parameters within five sd of the truth. */
static void assert_found(const rcal_simulation *simulation, const char *expected) {
    observed o;
    observe(simulation, &o);
    rcal_range_search search;
    rcal_range_estimate *found;
    rcal_error error;
    assert_ok(
        rcal_range_search_run(&o.rows, rcal_range_base(1), RCAL_ALL_TERMS, NULL, &search, &found, &error),
        error);
    char name[RCAL_RANGE_NAME_SIZE];
    rcal_range_model_name(found->state.model, name);
    cr_assert_str_eq(name, expected, "found %s for %s", name, expected);
    const rcal_range_mean *mean = &simulation->mean;
    double truth[RCAL_BETA] = {[RCAL_KAPPA] = mean->kappa,
                               mean->curve,
                               mean->time_offset,
                               simulation->clock_drift,
                               mean->lever_x,
                               mean->lever_y,
                               [RCAL_TAG_HEIGHT] = mean->tag_height,
                               [RCAL_BEARING_COS] = mean->bearing_cos,
                               mean->bearing_sin,
                               simulation->creep};
    memcpy(truth, simulation->noise.value, sizeof simulation->noise.value);
    double sds[RCAL_MAX_SLOTS];
    rcal_range_estimate_sds(found, sds);
    const bool white = !(found->state.model.terms & RCAL_MEMORY_TERMS);
    for (size_t slot = white ? 0 : RCAL_KAPPA; slot < RCAL_BETA; slot++)
        if (sds[slot] > 0)
            assert_close(found->point[slot], truth[slot], 5 * sds[slot]);
    rcal_range_estimate_free(found);
    forget(&o);
}

Test(search, adds_nothing_to_a_plain_run) {
    rcal_simulation simulation = rcal_simulation_defaults();
    for (simulation.seed = 1; simulation.seed <= 6; simulation.seed++) {
        simulation.correlation = simulation.seed > 3 ? 0.9 : 0;
        assert_found(&simulation, "scale");
    }
}

Test(search, finds_each_kind_of_noise) {
    const struct {
        rcal_noise noise;
        const char *name;
    } cases[] = {{{RCAL_FAMILY_NLOS, {0.1, 0.25, 0.5}}, "nlos"},
                 {{RCAL_FAMILY_STUDENT, {0.1, [RCAL_NU] = 3}}, "student"},
                 {{RCAL_FAMILY_NORMAL, {0.1, [RCAL_PI_OUTLIER] = 0.05, 5}}, "scale+outliers"},
                 {{RCAL_FAMILY_NLOS, {0.1, 0.2, 0.5, [RCAL_PI_OUTLIER] = 0.04, 5}}, "nlos+outliers"},
                 {{RCAL_FAMILY_NORMAL, {0.05, [RCAL_NOISE_GROWTH] = 0.1}}, "scale+growth"}};
    for (size_t k = 0; k < RCAL_COUNT(cases); k++) {
        rcal_simulation simulation = rcal_simulation_defaults();
        simulation.noise = cases[k].noise;
        assert_found(&simulation, cases[k].name);
    }
}

Test(search, finds_each_term_of_the_mean) {
    const struct {
        rcal_range_mean mean;
        const char *name;
    } cases[] = {{{0.03, .time_offset = -0.3}, "scale+lag"},
                 {{0.03, .time_offset = 2.5}, "scale+lag"},
                 {{0.03, .lever_x = 0.2, .lever_y = -0.25}, "scale+lever"},
                 {{0.03, .curve = 0.6}, "scale+curve"},
                 {{0.03, .tag_height = 1.5}, "scale+rise"}};
    for (size_t k = 0; k < RCAL_COUNT(cases); k++) {
        rcal_simulation simulation = rcal_simulation_defaults();
        simulation.mean = cases[k].mean;
        simulation.noise.value[RCAL_SIGMA] = 0.05;
        simulation.beacon_height = cases[k].mean.tag_height != 0 ? 5 : 0;
        assert_found(&simulation, cases[k].name);
    }
}

Test(search, bends_no_line_through_three_placements) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.beacon_count = 1;
    simulation.links = 3;
    simulation.link_sd = 0.5;
    for (simulation.seed = 1; simulation.seed <= 3; simulation.seed++) {
        observed o;
        observe(&simulation, &o);
        rcal_range_search search;
        rcal_range_estimate *found;
        cr_assert_eq(
            rcal_range_search_run(&o.rows, rcal_range_base(1), RCAL_ALL_TERMS, NULL, &search, &found, NULL),
            RCAL_OK);
        cr_assert(!(found->state.model.terms & RCAL_TERM_CURVE));
        rcal_range_estimate_free(found);
        forget(&o);
    }
}

/* Adds an error with lag-1 correlation 0.9 along the whole log, which beacons heard together then share. */
static void add_shared_error(rcal_run *run, double sd, uint64_t seed) {
    rcal_random random = rcal_random_seed(seed, 99);
    double error = rcal_random_normal(&random);
    for (size_t i = 0; i < run->range_count; i++) {
        error = 0.9 * error + sqrt(1 - 0.9 * 0.9) * rcal_random_normal(&random);
        run->ranges[i].range += sd * error;
    }
}

/* The share of 200 runs whose 89% interval for kappa holds the truth. */
static double kappa_coverage(rcal_simulation simulation, double shared_sd, bool correlated) {
    enum { RUNS = 200 };
    int covered = 0;
    simulation.has_odometry = false;
    simulation.pose_rate = 2;
    for (simulation.seed = 1; simulation.seed <= RUNS; simulation.seed++) {
        observed o;
        o.run = test_simulate(&simulation);
        add_shared_error(&o.run, shared_sd, simulation.seed);
        rcal_error error;
        assert_ok(rcal_observations_create(&(rcal_observation_source){&o.run, 1, .geometry = false}, &o.rows,
                                           &error),
                  error);
        rcal_range_estimate *estimate;
        rcal_range_fit fit;
        rcal_range_fit_options options = {rcal_sample_defaults()};
        options.sampler.chains = 1;
        options.sampler.warmup = 100;
        options.sampler.draws = 400;
        assert_ok(
            rcal_range_estimate_named(&o.rows, rcal_range_base(1), !correlated, NULL, &estimate, &error),
            error);
        assert_ok(rcal_range_fit_run(estimate, &options, &fit, &error), error);
        const rcal_summary *kappa = rcal_diagnosis_find(&fit.diagnosis, "kappa");
        covered += kappa->eti89_lb < simulation.mean.kappa && simulation.mean.kappa < kappa->eti89_ub;
        rcal_range_fit_free(&fit);
        forget(&o);
    }
    return (double)covered / RUNS;
}

Test(intervals, are_honest_under_correlation_in_time) {
    test_is_long();
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.correlation = 0.9;
    assert_between(kappa_coverage(simulation, 0, true), 0.80, 0.96);
    assert_between(kappa_coverage(simulation, 0, false), 0, 0.5);
}

Test(intervals, are_honest_when_placements_share_errors) {
    test_is_long();
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.links = 30;
    simulation.link_sd = 0.15;
    assert_between(kappa_coverage(simulation, 0, true), 0.80, 0.96);
}

Test(intervals, are_honest_when_placements_share_a_little) {
    test_is_long();
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.links = 30;
    simulation.link_sd = 0.02;
    assert_between(kappa_coverage(simulation, 0, true), 0.80, 0.96);
}

Test(intervals, are_not_too_wide_when_beacons_share_an_error) {
    test_is_long();
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.noise.value[RCAL_SIGMA] = 0.001;
    assert_between(kappa_coverage(simulation, 0.15, true), 0.80, 0.96);
}

static rcal_calibrate_result *calibrate_scale(const rcal_run *runs, size_t count) {
    rcal_calibrate_options options = rcal_calibrate_defaults();
    options.models[options.model_count++] = rcal_range_base(1);
    options.sampler.draws = 250;
    rcal_calibrate_result *result;
    rcal_error error;
    assert_ok(rcal_calibrate(runs, count, &options, NULL, &result, &error), error);
    return result;
}

Test(calibrate, measures_the_drift_between_runs_and_shrinks_by_it) {
    enum { RUNS = 4 };
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.beacon_count = 12;
    simulation.duration = 100;
    simulation.offset_sd = 0;
    simulation.offset_drift = 0.2;
    rcal_run runs[RUNS];
    for (simulation.seed = 0; simulation.seed < RUNS; simulation.seed++)
        cr_assert_eq(rcal_simulate(&simulation, &runs[simulation.seed], NULL), RCAL_OK);
    rcal_calibrate_result *result = calibrate_scale(runs, RUNS);
    const rcal_calibration *c = &result->file.calibration;
    assert_between(c->offset_drift, 0.14, 0.27);
    double shrunk = 0, fitted = 0;
    for (size_t j = 0; j < c->beacon_count; j++) {
        shrunk += pow(c->beacons[j].offset - c->unseen.offset, 2);
        fitted += pow(
            rcal_diagnosis_find(&result->fits[0].diagnosis, test_format("beta[%s]", c->beacons[j].id))->mean -
                c->unseen.offset,
            2);
        assert_between(c->beacons[j].offset_sd, c->offset_drift, c->unseen.offset_sd);
    }
    assert_between(shrunk, 0, 0.4 * fitted);
    rcal_calibrate_result_free(result);
    for (size_t k = 0; k < RUNS; k++)
        rcal_run_free(&runs[k]);
}

Test(calibrate, with_a_curve_the_slope_is_as_sure_as_a_line_would_make_it) {
    const rcal_simulation simulation = rcal_simulation_defaults();
    rcal_run run = test_simulate(&simulation);
    rcal_calibrate_options options = rcal_calibrate_defaults();
    options.models[options.model_count++] =
        (rcal_range_model){RCAL_FAMILY_NORMAL, RCAL_TERM_SCALE | RCAL_TERM_CURVE};
    options.sampler.draws = 250;
    rcal_calibrate_result *line = calibrate_scale(&run, 1), *curved;
    cr_assert_eq(rcal_calibrate(&run, 1, &options, NULL, &curved, NULL), RCAL_OK);
    assert_relative(curved->file.calibration.kappa_sd, line->file.calibration.kappa_sd, 0.3);
    rcal_calibrate_result_free(line);
    rcal_calibrate_result_free(curved);
    rcal_run_free(&run);
}

Test(calibrate, keeps_the_scale_error_of_a_few_placements) {
    test_is_long();
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.beacon_count = 1;
    simulation.duration = 30;
    simulation.link_sd = 0.05;
    simulation.noise.value[RCAL_SIGMA] = 0.02;
    rcal_calibrate_options options = rcal_calibrate_defaults();
    for (; options.model_count < 2; options.model_count++)
        options.models[options.model_count] = rcal_range_base(options.model_count);
    for (simulation.seed = 1; simulation.seed <= 8; simulation.seed++) {
        simulation.links = 3 + simulation.seed % 2;
        rcal_run run = test_simulate(&simulation);
        rcal_calibrate_result *result;
        cr_assert_eq(rcal_calibrate(&run, 1, &options, NULL, &result, NULL), RCAL_OK);
        cr_expect_str_eq(result->file.model, "scale", "seed %d", (int)simulation.seed);
        rcal_calibrate_result_free(result);
        rcal_run_free(&run);
    }
}
