/* The search finds what was simulated, and the estimate holds every true value. */
#include "calib/fit/dependence.h"
#include "calib/select/search.h"
#include "tests/support/simulated.h"

static rcal_simulation simulation_of(uint64_t number) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.seed = simulation.site_seed = test_seed(number);
    simulation.noise.value[RCAL_SIGMA] = 0.05;
    simulation.size = 20;
    simulation.beacon_count = 5;
    simulation.duration = 200;
    return simulation;
}

static double true_value(const rcal_simulation *simulation, const rcal_observations *rows,
                         const rcal_slot *slot) {
    if (slot->id == RCAL_HEIGHT)
        return simulation->beacon_height - simulation->mean.tag_height;
    rcal_beacon_calibration beacons[8];
    rcal_tag_calibration tags[4];
    rcal_calibration exact = rcal_simulated_calibration(simulation, beacons);
    rcal_simulated_tags(simulation, tags, &exact);
    /* The ids are 1, 2, ... and T1, T2, ... */
    const char *id = slot->beacon >= 0                       ? rows->beacons[slot->beacon].id
                     : slot->tag >= 0 && rows->tag_count > 1 ? rows->tags[slot->tag] + 1
                                                             : "1";
    const double value = rcal_simulated_value(simulation, &exact, slot->id, strtoul(id, NULL, 10) - 1);
    /* The first tag's offset is part of each beacon's. */
    const double first = exact.tag_count ? tags[0].mean.tag_offset : 0;
    if (slot->id == RCAL_BETA)
        return value + first - (slot->superseded ? simulation->shift : 0);
    return slot->id == RCAL_TAG_OFFSET ? value - first : value;
}

/* Each fitted value is within five sd of the truth, and each of the mean's is known to half a metre. */
static void assert_recovered(const rcal_simulation *simulation, const rcal_range_estimate *estimate) {
    const rcal_observations *rows = estimate->state.rows;
    const bool white = !(estimate->state.model.terms & RCAL_MEMORY_TERMS);
    double sds[RCAL_MAX_SLOTS];
    rcal_range_estimate_sds(estimate, sds);
    cr_assert(estimate->mode.usable);
    for (size_t k = 0; k < rows->slot_count; k++) {
        const rcal_slot *slot = &rows->slots[k];
        const bool of_mean = slot->id >= RCAL_KAPPA && slot->id < RCAL_PATH_END;
        if (!rcal_slot_is_fitted(rows, estimate->state.model, k) || !(of_mean || white))
            continue;
        const double value = slot->origin + estimate->point[k], truth = true_value(simulation, rows, slot);
        /* Ranges show a height's square, so that is what is Gaussian. */
        const double miss = (value - truth) * (slot->id == RCAL_HEIGHT ? (value + truth) / (2 * value) : 1);
        cr_assert(fabs(miss) <= 5 * sds[k] && (!of_mean || sds[k] < 0.5), "%s is %g +- %g, not %g",
                  slot->name, value, sds[k], truth);
    }
}

/* The estimate points at the rows, and they at the run, so this must not move. */
typedef struct {
    rcal_run run;
    rcal_observations rows;
    rcal_range_estimate *found;
} scene;

static void observe(scene *s) {
    rcal_error error;
    assert_ok(
        rcal_observations_create(&(rcal_observation_source){&s->run, 1, .geometry = true}, &s->rows, &error),
        error);
}

/* From `scale` with the terms in `start`. */
static void run_search(scene *s, unsigned start, unsigned open) {
    const rcal_range_model model = {RCAL_FAMILY_NORMAL, RCAL_TERM_SCALE | start};
    rcal_error error;
    observe(s);
    assert_ok(rcal_range_search_run(&s->rows, model, open, NULL, NULL, &s->found, &error), error);
}

static void leave(scene *s) {
    rcal_range_estimate_free(s->found);
    rcal_observations_free(&s->rows);
    rcal_run_free(&s->run);
}

/* Frees the run. Returns the number of fitted parameters. */
static size_t search(const rcal_simulation *simulation, rcal_run run, const char *expected) {
    scene s = {run};
    run_search(&s, 0, RCAL_ALL_TERMS);
    char name[RCAL_RANGE_NAME_SIZE];
    /* A height or a survey error that the data cannot exclude may stay; a test below bounds how often. */
    rcal_range_model asked = s.found->state.model;
    asked.terms &= ~((strstr(expected, "rise") ? 0U : RCAL_TERM_RISE) |
                     (strstr(expected, "survey") ? 0U : RCAL_TERM_SURVEY));
    rcal_range_model_name(asked, name);
    cr_assert_str_eq(name, expected, "found %s for %s", name, expected);
    /* A few placements give tails that no Gaussian at the mode describes. */
    if (!s.rows.is_static)
        assert_recovered(simulation, s.found);
    const size_t count = rcal_range_parameters(&s.rows, asked, NULL, NULL);
    leave(&s);
    return count;
}

static size_t assert_found(const rcal_simulation *simulation, const char *expected) {
    return search(simulation, test_simulate(simulation), expected);
}

Test(search, adds_nothing_to_a_plain_run) {
    for (uint64_t k = 0; k < 4; k++) {
        rcal_simulation simulation = simulation_of(k);
        simulation.correlation = k < 2 ? 0 : 0.7;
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
                 {{RCAL_FAMILY_NORMAL, {0.05, [RCAL_NOISE_GROWTH] = 0.2}}, "scale+growth"}};
    for (size_t k = 0; k < RCAL_COUNT(cases); k++) {
        rcal_simulation simulation = simulation_of(10 + k);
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
                 {{0.03, .tag_height = 1.5}, "scale+rise"},
                 {{0.03, .bearing_cos = 0.08, .bearing_sin = -0.05}, "scale+bearing"}};
    for (size_t k = 0; k < RCAL_COUNT(cases); k++) {
        rcal_simulation simulation = simulation_of(20 + k);
        simulation.mean = cases[k].mean;
        simulation.beacon_height = cases[k].mean.tag_height != 0 ? 5 : 0;
        assert_found(&simulation, cases[k].name);
    }
}

Test(search, finds_a_drifting_clock) {
    rcal_simulation simulation = simulation_of(30);
    simulation.mean.time_offset = 0.3;
    simulation.clock_drift = 1e-3;
    assert_found(&simulation, "scale+lag+drift");
}

Test(search, finds_offsets_that_creep) {
    rcal_simulation simulation = simulation_of(31);
    simulation.creep = 1e-3;
    assert_found(&simulation, "scale+creep");
}

Test(search, fits_an_offset_on_each_side_of_a_step) {
    rcal_simulation simulation = simulation_of(32);
    simulation.shift_count = 1;
    simulation.shift = 0.4;
    simulation.shift_beacon = 2;
    rcal_run run = test_simulate(&simulation);
    free(run.shifts);
    run.shifts =
        test_duplicate(&(rcal_shift){.time = simulation.duration / 2, .beacon = 1}, sizeof(rcal_shift));
    run.shift_count = 1;
    cr_assert_eq(search(&simulation, run, "scale"), 2 + simulation.beacon_count + 1);
}

Test(search, finds_a_misplaced_beacon) {
    rcal_simulation simulation = simulation_of(33);
    simulation.misplaced = 1;
    assert_found(&simulation, "scale+survey");
}

Test(search, locates_unsurveyed_beacons) {
    rcal_simulation simulation = simulation_of(34);
    simulation.unsurveyed = 2;
    cr_assert_eq(assert_found(&simulation, "scale"), 2 + simulation.beacon_count + 2 * simulation.unsurveyed);
}

Test(search, finds_the_height_of_a_ceiling_that_the_survey_omits) {
    rcal_simulation simulation = simulation_of(35);
    simulation.beacon_height = 3;
    simulation.height_spread = 0;
    simulation.has_beacon_z = false;
    assert_found(&simulation, "scale+rise");
}

Test(search, finds_blockages_that_last) {
    rcal_simulation simulation = simulation_of(36);
    simulation.noise = (rcal_noise){RCAL_FAMILY_NLOS, {0.05, 0.25, 0.8}};
    simulation.blockage.length = 5;
    assert_found(&simulation, "nlos+blocked");
}

Test(search, keeps_a_wall_out_of_the_offsets) {
    rcal_simulation simulation = simulation_of(37);
    simulation.wall = 0.5;
    assert_found(&simulation, "nlos+blocked");
}

Test(search, keeps_a_wall_out_of_the_scale_of_time_differences) {
    rcal_simulation simulation = simulation_of(47);
    simulation.beacon_count = 6;
    simulation.difference_share = 1;
    simulation.wall = 1.5;
    scene s = {test_simulate(&simulation)};
    run_search(&s, 0, RCAL_ALL_TERMS);
    cr_assert(s.found->state.model.terms & RCAL_TERM_BLOCKED);
    assert_recovered(&simulation, s.found);
    leave(&s);
}

Test(search, fits_time_differences_beside_ranges) {
    rcal_simulation simulation = simulation_of(38);
    simulation.difference_share = 0.7;
    simulation.mean.time_offset = 0.2;
    assert_found(&simulation, "scale+lag");
}

Test(search, gives_each_tag_its_arm_and_its_offset) {
    rcal_simulation simulation = simulation_of(39);
    simulation.tag_count = 3;
    const size_t arms = 2 * simulation.tag_count,
                 offsets = simulation.beacon_count + simulation.tag_count - 1;
    cr_assert_eq(assert_found(&simulation, "scale"), 2 + arms + offsets);
}

/* Kappa's error in sds, in the search's result or, given a model, in that. */
static double kappa_miss(const rcal_simulation *simulation, const rcal_range_model *model) {
    scene s = {test_simulate(simulation)};
    if (model) {
        rcal_error error;
        observe(&s);
        assert_ok(rcal_range_estimate_create(&s.rows, *model, NULL, NULL, &s.found, &error), error);
    } else {
        run_search(&s, 0, RCAL_TERM_RISE);
    }
    const double miss =
        (s.found->point[RCAL_KAPPA] - simulation->mean.kappa) / sqrt(s.found->mode.covariance[0]);
    leave(&s);
    return miss;
}

/* The evidence for such a height is about even, and leaving it out costs kappa three sds or more. */
Test(search, keeps_a_doubtful_height_that_bears_on_kappa) {
    enum { SITES = 40 };
    double far = 0;
    for (uint64_t k = 0; k < SITES; k++) {
        rcal_simulation simulation = simulation_of(100 + k);
        simulation.size = 60;
        simulation.beacon_height = 1;
        simulation.height_spread = 0;
        simulation.has_beacon_z = false;
        far += fabs(kappa_miss(&simulation, NULL)) > 3;
    }
    cr_assert_leq(far, 0.4 * SITES);
}

Test(search, keeps_a_wall_out_of_the_multipath) {
    enum { SITES = 30 };
    const rcal_range_model model = {RCAL_FAMILY_NLOS,
                                    RCAL_TERM_SCALE | RCAL_TERM_BLOCKED | RCAL_TERM_CORRELATED};
    double squares = 0;
    for (uint64_t k = 0; k < SITES; k++) {
        rcal_simulation simulation = simulation_of(200 + k);
        simulation.wall = 0.5;
        simulation.noise.value[RCAL_SIGMA] = 0.08;
        simulation.multipath = (rcal_correlation){.share = 0.6, .length = 1};
        squares += fmin(pow(kappa_miss(&simulation, &model), 2), 3 * 3);
    }
    cr_assert(sqrt(squares / SITES) > 0.4 && sqrt(squares / SITES) < 1.75, "%g", sqrt(squares / SITES));
}

Test(search, keeps_a_wall_when_rows_count_one_by_one) {
    rcal_simulation simulation = simulation_of(300);
    simulation.wall = 0.5;
    simulation.correlation = 0.8;
    const rcal_range_model composite = {RCAL_FAMILY_NLOS, RCAL_TERM_SCALE | RCAL_TERM_BLOCKED, 20};
    cr_assert_lt(fabs(kappa_miss(&simulation, &composite)), 4.5);
}

/* Half the placements are behind a wall, and the radio's own jitter is tiny. */
Test(search, finds_the_delays_of_placements) {
    for (size_t links = 20; links <= 200; links += 180) {
        rcal_simulation simulation = simulation_of(302);
        simulation.beacon_count = 1;
        simulation.links = links;
        simulation.link_sd = 0.05;
        simulation.noise = (rcal_noise){RCAL_FAMILY_STUDENT, {0.01, [RCAL_NU] = 3}};
        rcal_run run = test_simulate(&simulation);
        for (rcal_pair *pair = run.pairs; pair < run.pairs + run.pair_count; pair++) {
            rcal_random random = rcal_random_seed(simulation.seed, (uint64_t)pair->link);
            pair->range += pair->link % 2 ? 0.8 * rcal_random_exponential(&random) : 0;
        }
        scene s = {run};
        run_search(&s, 0, RCAL_ALL_TERMS & ~RCAL_TERM_CURVE);
        assert_close(s.found->point[RCAL_KAPPA], simulation.mean.kappa,
                     5 * sqrt(s.found->mode.covariance[0]));
        cr_assert_lt(s.found->point[RCAL_CORRELATED_SIGMA], 1.6);
        if (links > 100)
            assert_between(s.found->point[RCAL_PI_NLOS], 0.3, 0.7);
        leave(&s);
    }
}

Test(dependence, counts_a_stop_as_one_place) {
    for (int moving = 0; moving < 2; moving++) {
        rcal_simulation simulation = simulation_of(303);
        simulation.speed = moving;
        scene s = {test_simulate(&simulation)};
        observe(&s);
        assert_close(rcal_rows_of_a_stop(&s.rows),
                     moving ? 1 : (double)s.rows.count / (double)s.rows.group_count, 0.01);
        leave(&s);
    }
}

/* The search reads short stretches of such a log, whose rows look far less alike than they are. */
Test(search, weighs_the_rows_of_a_long_log_by_its_whole_correlation) {
    rcal_simulation simulation = simulation_of(304);
    simulation.range_rate = 400;
    simulation.correlation = 0.96;
    scene s = {test_simulate(&simulation)};
    const rcal_range_model composite = {RCAL_FAMILY_NORMAL, RCAL_TERM_SCALE, 10};
    rcal_error error;
    observe(&s);
    assert_ok(rcal_range_search_run(&s.rows, composite, 0, NULL, NULL, &s.found, &error), error);
    assert_between(s.found->state.model.inflation, 0.7 * 1.96 / 0.04, 1.6 * 1.96 / 0.04);
    leave(&s);
}

/* Each error is a shock less the last one, which is worth nothing in a sum, plus a slow part with a third of
 * the variance. The first autocorrelation is then -0.03, and their sum a third of 19. */
Test(dependence, sees_slow_errors_behind_a_stamp_that_is_used_twice) {
    rcal_simulation simulation = simulation_of(305);
    simulation.range_rate = 100;
    simulation.correlation = 0.9;
    scene s = {test_simulate(&simulation)};
    rcal_random random = rcal_random_seed(simulation.seed, 99);
    double shock[5] = {0};
    for (rcal_range *row = s.run.ranges; row < s.run.ranges + s.run.range_count; row++) {
        row->range -= shock[row->beacon];
        row->range += shock[row->beacon] = 0.05 * rcal_random_normal(&random);
    }
    run_search(&s, 0, 0);
    rcal_dependence found;
    rcal_error error;
    assert_ok(rcal_dependence_find(&s.found->state, &found, &error), error);
    cr_assert_lt(found.autocorrelation[1], 0.02);
    assert_between(found.inflation, 0.6 * 19 / 3, 1.6 * 19 / 3);
    leave(&s);
}

static double found_value(const rcal_simulation *simulation, unsigned start, unsigned open,
                          rcal_parameter_id id) {
    scene s = {test_simulate(simulation)};
    run_search(&s, start, open);
    size_t slot = 0;
    while (s.rows.slots[slot].id != id || !s.rows.slots[slot].name[0])
        slot++;
    const double value = s.found->point[slot];
    leave(&s);
    return value;
}

Test(search, keeps_the_lag_that_it_starts_with) {
    rcal_simulation simulation = simulation_of(304);
    simulation.mean.time_offset = 0.3;
    assert_close(found_value(&simulation, RCAL_TERM_LAG, RCAL_TERM_LAG, RCAL_TIME_OFFSET), 0.3, 0.02);
}

Test(search, finds_a_wall_that_a_lag_blurs) {
    for (uint64_t k = 305; k < 308; k++) {
        rcal_simulation simulation = simulation_of(k);
        simulation.noise.value[RCAL_SIGMA] = 0.02;
        simulation.beacon_count = 3;
        simulation.size = 40;
        simulation.wall = 0.4;
        simulation.mean.time_offset = 0.2;
        assert_close(found_value(&simulation, 0, RCAL_ALL_TERMS, RCAL_KAPPA), simulation.mean.kappa, 0.003);
    }
}

/* A prior that held the offsets near zero would pay for a curve and a height that cancel. */
Test(search, adds_no_curve_for_an_offset_that_all_beacons_share) {
    rcal_simulation simulation = simulation_of(301);
    simulation.size = 100;
    simulation.noise.value[RCAL_SIGMA] = 0.2;
    simulation.beacon_count = 8;
    simulation.offset_mean = 4;
    cr_assert_eq(found_value(&simulation, 0, RCAL_ALL_TERMS, RCAL_CURVE), 0);
}

Test(search, bends_no_line_through_three_placements) {
    for (uint64_t k = 40; k < 43; k++) {
        rcal_simulation simulation = simulation_of(k);
        simulation.beacon_count = 1;
        simulation.duration = 30;
        simulation.links = 3;
        simulation.link_sd = 0.1;
        cr_assert_eq(found_value(&simulation, 0, RCAL_ALL_TERMS, RCAL_CURVE), 0);
    }
}

Test(search, seldom_doubts_a_sound_survey_or_a_level_site) {
    enum { SITES = 30 };
    double moved = 0, raised = 0;
    for (uint64_t k = 0; k < SITES; k++) {
        const rcal_simulation simulation = simulation_of(400 + k);
        moved += found_value(&simulation, 0, RCAL_TERM_SURVEY, RCAL_BEACON_X) != 0;
        raised += found_value(&simulation, 0, RCAL_TERM_RISE, RCAL_HEIGHT) != 0;
    }
    cr_assert(moved <= 0.2 * SITES && raised <= 0.6 * SITES, "%g and %g", moved, raised);
}
