/* The intervals and the exported calibration, on runs with known parameters. */
#include "calib/details.h"
#include "filter/replay/score.h"
#include "model/sensor/memory.h"
#include "model/sensor/site.h"
#include "tests/support/simulated.h"

#include <pthread.h>

/* Adds an error with lag-1 correlation 0.9 along the whole log, which beacons heard together then share. */
static void add_shared_error(rcal_run *run, double sd, uint64_t seed) {
    rcal_random random = rcal_random_seed(seed, 99);
    double error = rcal_random_normal(&random);
    for (size_t i = 0; i < run->range_count; i++) {
        error = 0.9 * error + sqrt(1 - 0.9 * 0.9) * rcal_random_normal(&random);
        run->ranges[i].range += sd * error;
    }
}

/* Adds a smooth error that is fixed in space: for each beacon, a sum of waves about 2 m long. */
static void add_standing_waves(rcal_run *run, double sd, uint64_t seed) {
    enum { WAVES = 24 };
    for (rcal_range *row = run->ranges; sd > 0 && row < run->ranges + run->range_count; row++) {
        rcal_random random = rcal_random_seed(seed, 100 + (uint64_t)row->beacon);
        const rcal_pose *pose = &run->truth[(size_t)fmin(2 * row->time, (double)run->truth_count - 1)];
        for (size_t k = 0; k < WAVES; k++) {
            double phase = 3 * rcal_random_normal(&random) * pose->x;
            phase += 3 * rcal_random_normal(&random) * pose->y;
            row->range += sd * sqrt(2.0 / WAVES) * cos(phase + 100 * rcal_random_uniform(&random));
        }
    }
}

enum { REPEATS = 80 };

/* The root mean square of kappa's error over its stated sd. Honest sds make it 1, to within 8%. */
static double kappa_misfit(rcal_simulation simulation, double shared_sd, double standing_sd,
                           bool independent) {
    double squares = 0, sds[RCAL_MAX_SLOTS];
    simulation.has_odometry = false;
    simulation.pose_rate = 2;
    for (size_t k = 0; k < REPEATS; k++) {
        simulation.seed = test_seed(k);
        rcal_run run = test_simulate(&simulation);
        add_shared_error(&run, shared_sd, simulation.seed);
        add_standing_waves(&run, standing_sd, simulation.seed);
        rcal_observations rows;
        rcal_range_estimate *estimate;
        rcal_error error;
        assert_ok(rcal_observations_create(&(rcal_observation_source){&run, 1}, &rows, &error), error);
        assert_ok(rcal_range_estimate_named(&rows, rcal_range_base(1), independent, NULL, &estimate, &error),
                  error);
        rcal_range_estimate_sds(estimate, sds);
        squares += pow((estimate->point[RCAL_KAPPA] - simulation.mean.kappa) / sds[RCAL_KAPPA], 2);
        rcal_range_estimate_free(estimate);
        rcal_observations_free(&rows);
        rcal_run_free(&run);
    }
    return sqrt(squares / REPEATS);
}

#define assert_honest(misfit) assert_close(misfit, 1, 4.5 / sqrt(2.0 * REPEATS))

Test(intervals, are_honest_under_correlation_in_time) {
    test_is_long();
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.correlation = 0.9;
    assert_honest(kappa_misfit(simulation, 0, 0, false));
    assert_between(kappa_misfit(simulation, 0, 0, true), 2, INFINITY);
}

/* Taking each lap for new evidence makes the misfit about 3. */
Test(intervals, are_honest_when_multipath_returns_on_every_lap) {
    test_is_long();
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.size = 6;
    simulation.speed = 1;
    simulation.duration = 600;
    simulation.range_rate = 8;
    simulation.noise.value[RCAL_SIGMA] = 0.05;
    assert_between(kappa_misfit(simulation, 0, 0.1, false), 0.6, 1.9);
}

Test(intervals, are_honest_when_placements_share_errors) {
    test_is_long();
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.duration = 100;
    simulation.links = 30;
    simulation.link_sd = 0.15;
    assert_honest(kappa_misfit(simulation, 0, 0, false));
    simulation.link_sd = 0.03;
    assert_honest(kappa_misfit(simulation, 0, 0, false));
}

/* The model takes each beacon's errors as its own, so one that they share counts for too much. */
Test(intervals, err_on_the_wide_side_when_beacons_share_an_error) {
    test_is_long();
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.noise.value[RCAL_SIGMA] = 0.001;
    assert_between(kappa_misfit(simulation, 0.15, 0, false), 0.2, 1);
}

static rcal_calibrate_result *calibrate_scale(const rcal_run *runs, size_t count) {
    rcal_calibrate_options options = rcal_calibrate_defaults();
    options.models[options.model_count++] = rcal_range_base(1);
    options.sampler.draws = 250;
    options.sampler.seed = test_seed(1);
    rcal_calibrate_result *result;
    rcal_error error;
    assert_ok(rcal_calibrate(runs, count, &options, NULL, &result, &error), error);
    return result;
}

static rcal_correlation correlation_of(rcal_run *run) {
    rcal_calibrate_result *result = calibrate_scale(run, 1);
    const rcal_correlation found = result->file.calibration.correlation;
    rcal_calibrate_result_free(result);
    rcal_run_free(run);
    return found;
}

static void *calibrate_by_default(void *run) {
    const rcal_calibrate_options options = rcal_calibrate_defaults();
    rcal_calibrate_result *result;
    return rcal_calibrate(run, 1, &options, NULL, &result, NULL) == RCAL_OK ? result : NULL;
}

Test(calibrate, runs_on_the_stack_that_the_manual_asks_for) {
    test_is_long();
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.seed = test_seed(1);
    simulation.duration = 60;
    simulation.correlation = 0.7;
    rcal_run run = test_simulate(&simulation), blind = run;
    blind.truth_count = 0;
    pthread_attr_t small;
    pthread_attr_init(&small);
    cr_assert_eq(pthread_attr_setstacksize(&small, 512 << 10), 0);
    cr_assert_eq(pthread_attr_setguardsize(&small, 1 << 20), 0);
    for (int k = 0; k < 2; k++) {
        pthread_t thread;
        void *result;
        cr_assert_eq(pthread_create(&thread, &small, calibrate_by_default, k ? &blind : &run), 0);
        pthread_join(thread, &result);
        cr_assert_not_null(result);
        rcal_calibrate_result_free(result);
    }
    pthread_attr_destroy(&small);
    rcal_run_free(&run);
}

Test(calibrate, tells_an_error_that_beacons_share_from_their_own) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.seed = test_seed(1);
    simulation.noise.value[RCAL_SIGMA] = 0.05;
    rcal_run run = test_simulate(&simulation);
    add_shared_error(&run, 0.15, simulation.seed);
    assert_between(correlation_of(&run).common, 0.85, 1);
    simulation.correlation = 0.7;
    run = test_simulate(&simulation);
    assert_between(correlation_of(&run).common, 0, 0.25);
}

/* Errors that are sums of two shocks have correlation 1/2 at lag 1 and none beyond, so a mean of many has
 * twice the variance of independent ones. The likeliest exponential makes that 3. */
Test(calibrate, smooth_multipath_is_given_the_sum_of_its_correlations) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.seed = test_seed(1);
    simulation.duration = 1200;
    simulation.speed_variation = 0;
    simulation.noise.value[RCAL_SIGMA] = 0.001;
    rcal_run run = test_simulate(&simulation);
    rcal_random random = rcal_random_seed(test_seed(2), 0);
    double shock[4] = {0};
    for (rcal_range *row = run.ranges; row < run.ranges + run.range_count; row++) {
        row->range += shock[row->beacon];
        row->range += shock[row->beacon] = 0.1 * rcal_random_normal(&random);
    }
    const rcal_correlation found = correlation_of(&run);
    const double kept = rcal_correlation_kept(&found, 0.4, 0.4);
    assert_between(1 + 2 * found.share * kept / (1 - kept), 1.8, 2.5);
    cr_assert_gt(found.share, 0.8, "none of this noise is white, but the share is %g", found.share);
}

Test(calibrate, measures_the_drift_between_runs_and_shrinks_by_it) {
    enum { RUNS = 4 };
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.beacon_count = 12;
    simulation.duration = 100;
    simulation.offset_sd = 0;
    simulation.offset_drift = 0.2;
    rcal_run runs[RUNS];
    for (size_t k = 0; k < RUNS; k++) {
        simulation.seed = test_seed(k);
        runs[k] = test_simulate(&simulation);
    }
    rcal_calibrate_result *result = calibrate_scale(runs, RUNS);
    const rcal_calibration *c = &result->file.calibration;
    /* An sd with 36 degrees of freedom has a standard error of 12%. */
    assert_relative(c->offset_drift, simulation.offset_drift, 4.5 * 0.12);
    double shrunk = 0, fitted = 0;
    for (size_t j = 0; j < c->beacon_count; j++) {
        shrunk += pow(c->beacons[j].offset - c->unseen.offset, 2);
        fitted += pow(
            rcal_diagnosis_find(&result->fits[0].diagnosis, test_format("beta[%s]", c->beacons[j].id))->mean -
                c->unseen.offset,
            2);
        assert_between(c->beacons[j].offset_sd, c->offset_drift, c->unseen.offset_sd);
    }
    assert_between(shrunk, 0, 0.7 * fitted);
    rcal_calibrate_result_free(result);
    for (size_t k = 0; k < RUNS; k++)
        rcal_run_free(&runs[k]);
}

Test(calibrate, with_a_curve_the_slope_is_as_sure_as_a_line_would_make_it) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.seed = test_seed(1);
    rcal_run run = test_simulate(&simulation);
    rcal_calibrate_options options = rcal_calibrate_defaults();
    options.models[options.model_count++] =
        (rcal_range_model){RCAL_FAMILY_NORMAL, RCAL_TERM_SCALE | RCAL_TERM_CURVE};
    options.sampler.draws = 250;
    options.sampler.seed = test_seed(1);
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
    options.sampler.draws = 250;
    options.sampler.seed = test_seed(1);
    for (size_t k = 0; k < 4; k++) {
        simulation.seed = test_seed(k);
        simulation.links = 3 + k % 2;
        rcal_run run = test_simulate(&simulation);
        rcal_calibrate_result *result;
        cr_assert_eq(rcal_calibrate(&run, 1, &options, NULL, &result, NULL), RCAL_OK);
        cr_expect_str_eq(result->file.model, "scale", "seed %d", (int)simulation.seed);
        rcal_calibrate_result_free(result);
        rcal_run_free(&run);
    }
}

/* Two minutes under a ceiling, with the tag 1 m above the floor. */
static rcal_simulation under_a_ceiling(void) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.seed = simulation.site_seed = test_seed(1);
    simulation.size = 10;
    simulation.duration = 120;
    simulation.noise.value[RCAL_SIGMA] = 0.03;
    simulation.beacon_height = 4;
    simulation.height_spread = 0;
    simulation.mean.tag_height = 1;
    return simulation;
}

static rcal_calibrate_result *calibrate_as(const rcal_run *run, const char *model, double tag_height) {
    rcal_calibrate_options options = rcal_calibrate_defaults();
    rcal_calibrate_result *result;
    rcal_error error;
    assert_ok(rcal_range_model_parse(model, &options.models[options.model_count++], &error), error);
    options.tag_height = tag_height;
    options.sampler.draws = 100;
    options.sampler.seed = test_seed(1);
    options.may_lengthen = false;
    assert_ok(rcal_calibrate(run, 1, &options, NULL, &result, &error), error);
    return result;
}

static double median_error(const rcal_calibration *calibration, const rcal_run *run) {
    const rcal_filter_options options = rcal_filter_defaults();
    const rcal_replay_options whole = rcal_replay_defaults();
    const rcal_score_options all = rcal_score_defaults();
    rcal_filter *filter;
    rcal_replay_track track;
    rcal_score score;
    rcal_error error;
    assert_ok(rcal_filter_create(&filter, calibration, run->beacons, run->beacon_count, &options, &error),
              error);
    assert_ok(rcal_replay(filter, run, &whole, &track, &error), error);
    assert_ok(rcal_replay_score(&track, run, &all, &score, &error), error);
    rcal_replay_track_free(&track);
    rcal_filter_free(filter);
    return score.all.median;
}

Test(calibrate, tracks_as_well_on_another_floor) {
    rcal_simulation simulation = under_a_ceiling();
    rcal_run run = test_simulate(&simulation);
    rcal_calibrate_result *result = calibrate_as(&run, "scale", 1);
    simulation.seed = test_seed(2);
    simulation.duration = 40;
    rcal_run upstairs = test_simulate(&simulation);
    const double at_home = median_error(&result->file.calibration, &upstairs);
    for (size_t j = 0; j < upstairs.beacon_count; j++)
        upstairs.beacons[j].z += 12;
    assert_between(at_home, 0, 0.08);
    assert_relative(median_error(&result->file.calibration, &upstairs), at_home, 0.1);
    rcal_calibrate_result_free(result);
    rcal_run_free(&upstairs);
    rcal_run_free(&run);
}

Test(calibrate, a_fitted_height_is_the_whole_rise_whatever_the_stated_tag_height) {
    rcal_simulation simulation = under_a_ceiling();
    simulation.has_beacon_z = false;
    rcal_run run = test_simulate(&simulation);
    const char *const models[] = {"scale+rise", "scale+heights"};
    for (size_t k = 0; k < 2 * RCAL_COUNT(models); k++) {
        rcal_calibrate_result *result = calibrate_as(&run, models[k / 2], k % 2 ? 1.5 : 0);
        const rcal_calibration *calibration = &result->file.calibration;
        const rcal_floor floor = rcal_floor_of(calibration, run.beacons, run.beacon_count);
        double rise = 0;
        for (size_t j = 0; j < run.beacon_count; j++) {
            const rcal_path path = rcal_path_of(calibration, &floor, NULL, &run.beacons[j]);
            const double *value = path.value;
            rise += fabs(floor.z + value[RCAL_TAG_HEIGHT] + value[RCAL_HEIGHT] - value[RCAL_BEACON_Z]);
        }
        /* In quadrature with the stated height it would be 3.35. */
        assert_close(rise / (double)run.beacon_count, 3, 0.25);
        rcal_calibrate_result_free(result);
    }
    rcal_run_free(&run);
}

Test(calibrate, a_file_of_format_1_tracks_as_well_as_the_exact_calibration) {
    rcal_calibration_file file;
    rcal_error error;
    assert_ok(rcal_calibration_file_read("tests/data/format1.json", &file, &error), error);
    rcal_simulation simulation = rcal_simulation_defaults();
    rcal_simulation_adopt(&simulation, &file.calibration);
    simulation.seed = test_seed(1);
    rcal_run run = test_simulate(&simulation);
    rcal_beacon_calibration beacons[8];
    const rcal_calibration exact = rcal_simulated_calibration(&simulation, beacons);
    const double best = median_error(&exact, &run);
    assert_between(median_error(&file.calibration, &run), 0.5 * best, 1.5 * best);
    rcal_calibration_file_free(&file);
    rcal_run_free(&run);
}
