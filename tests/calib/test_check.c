#include "calib/calibrate.h"
#include "calib/check/check.h"
#include "calib/screen/screen.h"
#include "model/numeric/random.h"
#include "model/truth/truth.h"
#include "tests/support/mistakes.h"
#include "tests/support/simulated.h"

typedef struct {
    const char *names;    /* of what has changed, each followed by a space */
    double change, since; /* of the first of them; the date is in s from the run's start */
    double coverage_90;
} outcome;

static rcal_simulation site(int number) {
    rcal_simulation s = rcal_simulation_defaults();
    s.seed = test_seed((uint64_t)number);
    s.size = 20;
    s.speed_variation = 0.6;
    s.noise.value[RCAL_SIGMA] = 0.05;
    return s;
}

/* Frees the run. */
static outcome check_against(const rcal_calibration_file *file, rcal_run run) {
    rcal_check check;
    rcal_error error;
    assert_ok(rcal_screen(&run, RCAL_SCREEN_FOR_CHECK, 0, NULL, &error), error);
    assert_ok(rcal_check_run(file, &run, NAN, &check, &error), error);
    outcome found = {.names = "", .coverage_90 = check.coverage_90};
    for (const rcal_parameter_change *c = check.changes; c < check.changes + check.change_count; c++) {
        if (c->changed && !*found.names) {
            found.change = c->change;
            found.since = run.range_count ? c->since - run.ranges[0].time : NAN;
        }
        found.names = c->changed ? test_format("%s%s ", found.names, c->name) : found.names;
    }
    cr_assert_eq(check.holds, !*found.names);
    rcal_check_free(&check);
    rcal_run_free(&run);
    return found;
}

/* Against the calibration that is exactly right for `before`. */
static outcome check_run(const rcal_simulation *before, rcal_run run) {
    rcal_beacon_calibration beacons[8];
    rcal_tag_calibration tags[2];
    rcal_calibration_file file = {.calibration = rcal_simulated_calibration(before, beacons)};
    rcal_simulated_tags(before, tags, &file.calibration);
    return check_against(&file, run);
}

static void assert_change(const rcal_simulation *before, const rcal_simulation *after, const char *names,
                          double change, double tolerance) {
    const outcome found = check_run(before, test_simulate(after));
    cr_assert_str_eq(found.names, names, "found \"%s\", not \"%s\"", found.names, names);
    assert_close(found.change, change, tolerance);
}

Test(check, an_exact_calibration_holds_and_covers) {
    for (int k = 0; k < 6; k++) {
        rcal_simulation s = site(k);
        s.beacon_count = 6;
        s.noise.family = k % RCAL_FAMILY_COUNT;
        s.difference_share = k == 3;
        s.tag_count = k == 4 ? 2 : 0;
        s.climb = k == 5 ? 2 : 0;
        s.beacon_height = k >= 4 ? 2 : 0;
        const outcome found = check_run(&s, test_simulate(&s));
        cr_assert_str_empty(found.names, "case %d: %s", k, found.names);
        assert_close(found.coverage_90, 0.9, 4.5 * sqrt(0.09 / 3000));
    }
}

Test(check, names_the_one_thing_that_changed) {
    rcal_simulation before = site(1);
    before.beacon_height = 2.5;
    rcal_simulation s = before;
    s.mean.kappa += 0.02;
    assert_change(&before, &s, "kappa ", 0.02, 0.002);
    s = before;
    s.noise.value[RCAL_SIGMA] *= 1.6;
    assert_change(&before, &s, "sigma ", log(1.6), 0.12);
    s = before;
    s.offset_mean += 0.1;
    assert_change(&before, &s, "beta[1] beta[2] beta[3] beta[4] ", 0.1, 0.015);
    s = before;
    s.mean.tag_height += 1;
    assert_change(&before, &s, "tag_rise ", 1, 0.2);
    s = before;
    s.mean.time_offset += 0.3;
    assert_change(&before, &s, "time_offset ", 0.3, 0.015);
    s = before;
    s.mean.lever_x += 0.3;
    assert_change(&before, &s, "lever_x ", 0.3, 0.015);
    s.mean.time_offset -= 0.25;
    cr_assert(strstr(check_run(&before, test_simulate(&s)).names, "time_offset"));
}

static rcal_run with_offset_step(const rcal_simulation *s, double size, double from) {
    rcal_run run = test_simulate(s);
    for (rcal_range *row = run.ranges; row < run.ranges + run.range_count; row++) {
        const double sign = (row->beacon == 1) - (row->kind == RCAL_KIND_DIFFERENCE && row->reference == 1);
        row->range += row->time >= run.ranges[0].time + from ? sign * size : 0;
    }
    return run;
}

Test(check, dates_a_step_in_ranges_or_differences) {
    rcal_simulation s = site(2);
    s.beacon_count = 6;
    for (int differences = 0; differences < 2; differences++) {
        s.difference_share = differences;
        const outcome found = check_run(&s, with_offset_step(&s, -0.4, 170));
        cr_assert_str_eq(found.names, "beta[2] ");
        assert_close(found.change, -0.4, 0.04);
        assert_close(found.since, 170, 4);
    }
}

Test(check, with_no_truth_a_step_is_blamed_on_its_own_beacon) {
    size_t alone = 0;
    for (int k = 0; k < 8; k++) {
        rcal_simulation s = site(k);
        s.has_truth = false;
        alone += strcmp(check_run(&s, with_offset_step(&s, 0.4, 100)).names, "beta[2] ") == 0;
    }
    cr_assert_geq(alone, 6, "%zu", alone);
}

Test(check, dates_a_beacon_moved_in_any_direction) {
    rcal_random random = rcal_random_seed(test_seed(3), 0);
    const double moves[] = {0.7, 5}, times[] = {60, 200};
    size_t placed = 0, dated = 0;
    for (size_t k = 0; k < 12; k++) {
        rcal_simulation s = site((int)k);
        s.site_seed = s.seed;
        rcal_run run = test_simulate(&s);
        rcal_truth truth = rcal_truth_over(run.truth, run.truth_count);
        const rcal_beacon *b = &run.beacons[1];
        const double way = 2 * RCAL_PI * rcal_random_uniform(&random), time = times[k / 2 % 2];
        const double x = b->x + moves[k % 2] * cos(way), y = b->y + moves[k % 2] * sin(way);
        rcal_pose at;
        for (rcal_range *row = run.ranges; row < run.ranges + run.range_count; row++)
            if (row->beacon == 1 && row->time > run.ranges[0].time + time &&
                rcal_truth_at(&truth, row->time, &at))
                row->range += 1.03 * (hypot(at.x - x, at.y - y) - hypot(at.x - b->x, at.y - b->y));
        const outcome found = check_run(&s, run);
        cr_assert(strstr(found.names, "beta[2] ") == found.names, "case %zu: %s", k, found.names);
        cr_assert_not(strpbrk(found.names, "134"), "case %zu: %s", k, found.names);
        dated += fabs(found.since - time) < 15;
        placed += strstr(found.names, "beacon_") != NULL;
    }
    /* Seen from few directions a move may pass for an offset, and one across the line of sight shows late. */
    cr_assert(placed >= 10 && dated >= 11, "%zu placed and %zu dated", placed, dated);
}

Test(check, blames_a_babbling_beacon_alone) {
    const rcal_simulation s = site(4);
    rcal_run run = test_simulate(&s);
    test_make_mistake(&run, TEST_RANDOM_BEACON);
    cr_assert_str_eq(check_run(&s, run).names, "beta[2] ");
}

Test(check, holds_on_another_floor) {
    rcal_simulation s = site(5);
    s.beacon_height = 2;
    for (int truthful = 0; truthful < 2; truthful++) {
        rcal_run run = test_simulate(&s);
        run.truth_count *= (size_t)truthful;
        for (size_t j = 0; j < run.beacon_count; j++)
            run.beacons[j].z += 40;
        for (size_t i = 0; i < run.truth_count; i++)
            run.truth[i].z += 40;
        const outcome found = check_run(&s, run);
        cr_assert_str_empty(found.names, "%s", found.names);
        assert_between(found.coverage_90, 0.87, 0.95);
    }
}

Test(check, finds_a_changed_radio_without_a_truth) {
    rcal_simulation s = site(6);
    s.beacon_count = 6;
    s.has_truth = false;
    cr_assert_str_empty(check_run(&s, test_simulate(&s)).names);
    const outcome found = check_run(&s, with_offset_step(&s, 0.5, 150));
    assert_contains(found.names, "beta[2] ");
    assert_close(found.since, 150, 10);
}

Test(check, does_not_blame_the_radios_for_a_poor_truth) {
    rcal_simulation s = site(7);
    s.beacon_count = 6;
    s.truth_noise = 0.3;
    const outcome found = check_run(&s, test_simulate(&s));
    cr_assert_str_empty(found.names, "%s", found.names);
    assert_between(found.coverage_90, 0.87, 0.97);
}

/* Each run has something that the model named leaves out. A calibration that is spoiled afterwards still
 * fails. */
Test(check, holds_on_the_data_that_it_was_fitted_to) {
    test_is_long();
    for (int k = 0; k < 7; k++) {
        rcal_simulation s = site(k);
        s.wall = k == 0 ? 0.6 : 0;
        s.mean.lever_x = k == 1 ? 0.8 : 0;
        s.misplaced = k == 2 ? 1 : 0;
        s.shift_count = k == 3 ? 2 : 0;
        s.shift = 0.4;
        s.unsurveyed = k == 4 ? 2 : 0;
        s.links = k == 5 ? 8 : 0;
        s.mean.kappa = k == 6 ? 0.15 : 0.03;
        rcal_run run = test_simulate(&s);
        rcal_calibrate_options options = rcal_calibrate_defaults();
        rcal_calibrate_result *result;
        rcal_error error;
        options.sampler.draws = options.sampler.warmup = 100;
        options.sampler.chains = 2;
        options.sampler.seed = test_seed(1);
        options.may_lengthen = false;
        assert_ok(rcal_range_model_parse(k == 6 ? "offset" : "scale", &options.models[options.model_count++],
                                         &error),
                  error);
        assert_ok(rcal_screen(&run, RCAL_SCREEN_FOR_CALIBRATION, 0, NULL, &error), error);
        assert_ok(rcal_calibrate(&run, 1, &options, NULL, &result, &error), error);
        const outcome found = check_against(&result->file, test_simulate(&s));
        cr_expect_str_empty(found.names, "case %d: %s", k, found.names);
        result->file.calibration.mean.kappa += 0.4;
        /* The noise that stands in for a long lever arm or a missing scale may be wide enough for
         * any scale. */
        cr_expect(k == 1 || k == 6 || *check_against(&result->file, test_simulate(&s)).names, "case %d", k);
        rcal_calibrate_result_free(result);
        rcal_run_free(&run);
    }
}
