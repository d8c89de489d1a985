#include "calib/screen/inspect.h"
#include "tests/calib/screening.h"
#include "tests/support/mistakes.h"

static rcal_run spoiled(rcal_run run, test_mistake mistake) {
    test_make_mistake(&run, mistake);
    return run;
}

typedef struct {
    test_mistake mistake;
    double kept; /* 0 for a refusal */
    const char *said;
} expectation;

static void expect_each(const rcal_run *sound, const expectation *each, size_t count,
                        rcal_screen_purpose purpose) {
    for (const expectation *e = each; e < each + count; e++) {
        if (e->mistake >= TEST_DEGREES && sound->step_count == 0)
            continue;
        const verdict got = screen_and_free(spoiled(test_copy_run(sound), e->mistake), purpose);
        cr_expect(got.refused == (e->kept == 0) && strstr(got.said, e->said) &&
                      (got.refused || fabs(got.kept - e->kept) < 0.2 * (1 - e->kept) + 0.005),
                  "%s, mistake %d: kept %.3f and said: %s", sound->name, e->mistake, got.kept, got.said);
    }
}

static const expectation when_calibrating[] = {
    {TEST_CODE_FOR_A_BEACON, 0.75, "reads -4500"},
    {TEST_STUCK_BEACON, 0.75, "stuck at one value"},
    {TEST_CODE_NOW_AND_THEN, 0.91, "read 65.535 whatever the distance"},
    {TEST_WILD_RANGE, 1, "left out 1 range over"},
    {TEST_RANDOM_BEACON, 0.75, "do not follow the truth"},
    {TEST_SWAPPED_IDS, 0, "are swapped"},
    {TEST_MISPLACED_BEACON, 1, ""},
    {TEST_TURNED_FRAME, 0, "another frame"},
    {TEST_UNIX_RANGES, 0, "not on the clock of ranges.csv; they agree when -1"},
    {TEST_LATE_RANGES, 0, "not on the clock of ranges.csv; they agree when -1"},
    {TEST_SHORT_TRUTH, 1, "outside its span"},
    {TEST_GAP_IN_TRUTH, 1, "in its gaps"},
    {TEST_LEAPING_TRUTH, 1, "leap off the track"},
    {TEST_MILLIMETRES, 0, "is the unit millimetres?"},
    {TEST_FEET, 0, "is the unit feet?"},
    {TEST_SURVEY_IN_MILLIMETRES, 0, "beacons.csv: the log fits only if its positions are in millimetres"},
    {TEST_TRUTH_IN_CENTIMETRES, 0, "truth.csv: the log fits only if its positions are in centimetres"},
    {TEST_SHIFT_HALFWAY, 1, "every beacon steps by +0."},
    {TEST_SINGLE_BEACON, 1, "only one beacon"},
    {TEST_THREE_RANGES, 1, "has only 3 ranges"},
    {TEST_DEGREES, 0, "degrees"},
    {TEST_WRONG_WAY, 0, "wrong sign"},
    {TEST_STEPS_IN_CENTIMETRES, 0, "odometry.csv: "},
    {TEST_LATE_STEPS, 0, "on the truth's clock"},
    {TEST_WILD_STEP, 1, "has distance 1e+256"},
    {TEST_WRAPPED_STEP, 1, "took a whole turn off 1 step"}};

static const expectation when_tracking[] = {
    {TEST_CODE_FOR_A_BEACON, 1, ""},  {TEST_STUCK_BEACON, 1, ""},
    {TEST_SWAPPED_IDS, 0, "swapped"}, {TEST_MILLIMETRES, 0, "millimetres"},
    {TEST_FEET, 0, "feet"},           {TEST_UNIX_RANGES, 0, "different clocks"},
    {TEST_DEGREES, 0, "not degrees"}, {TEST_WILD_STEP, 1, ""}};

Test(screen, meets_each_mistake_in_simulated_runs) {
    for (int k = 1; k <= 3; k++) {
        rcal_simulation s = usual_site(k);
        s.origin_y = k == 2 ? 4477000 : 0;
        s.noise.family = k == 3 ? RCAL_FAMILY_NLOS : RCAL_FAMILY_NORMAL;
        s.reverse_share = k == 3 ? 0.2 : 0;
        rcal_run run = test_simulate(&s);
        expect_each(&run, when_calibrating, RCAL_COUNT(when_calibrating), RCAL_SCREEN_FOR_CALIBRATION);
        expect_each(&run, when_tracking, RCAL_COUNT(when_tracking), RCAL_SCREEN_FOR_TRACKING);
        rcal_run_free(&run);
    }
}

Test(screen, meets_each_mistake_in_recorded_runs) {
    test_is_long();
    const char *const names[] = {"plaza/plaza1", "plaza/plaza2", "labyrinth/first", "hanyang/nlos_b3"};
    for (size_t k = 0; k < RCAL_COUNT(names); k++) {
        rcal_run run = test_recorded(names[k]);
        expect_each(&run, when_calibrating, RCAL_COUNT(when_calibrating), RCAL_SCREEN_FOR_CALIBRATION);
        rcal_run_free(&run);
    }
}

static double number_after(const char *text, const char *lead) {
    assert_contains(text, lead);
    return strtod(strstr(text, lead) + strlen(lead), NULL);
}

Test(screen, names_lines_ids_and_times) {
    const rcal_screen_purpose purpose = RCAL_SCREEN_FOR_CALIBRATION;
    assert_contains(screen_and_free(spoiled(usual_run(), TEST_CODE_FOR_A_BEACON), purpose).said,
                    "ranges.csv: left out 750 ranges in which beacon 2 reads -4500, which cannot be a "
                    "distance (lines 3, 7, 11, 15, 19, 23, ...)");
    assert_contains(screen_and_free(spoiled(usual_run(), TEST_SWAPPED_IDS), purpose).said,
                    "beacons.csv: beacons 1 and 2 are swapped");
    assert_close(
        number_after(screen_and_free(spoiled(usual_run(), TEST_LATE_RANGES), purpose).said, "agree when "),
        -18, 0.25);
}

Test(screen, refuses_a_frame_with_y_up) {
    for (int files = 1; files <= 3; files++) {
        rcal_simulation s = usual_site(files);
        s.beacon_height = 2;
        rcal_run run = test_simulate(&s);
        for (rcal_pose *p = run.truth; files & 1 && p < run.truth + run.truth_count; p++)
            *p = (rcal_pose){.time = p->time, .x = p->x, .y = p->z, .z = -p->y, .heading = NAN};
        for (rcal_beacon *b = run.beacons; files & 2 && b < run.beacons + run.beacon_count; b++) {
            const double up = b->z;
            b->z = -b->y;
            b->y = up;
        }
        const verdict got = screen_and_free(run, RCAL_SCREEN_FOR_CALIBRATION);
        cr_assert(got.refused, "files %d", files);
        assert_contains(got.said, files == 2 ? "beacons.csv" : "truth.csv");
        assert_contains(got.said, "--up y");
    }
}

typedef enum {
    WALL,
    HUGE_OFFSETS,
    ROUGH_SURVEY,
    NO_SURVEY,
    HIGH_CEILING,
    NOISY_TRUTH,
    NO_TRUTH,
    CREEP,
    HARDSHIPS
} hardship;

static void harden(rcal_run *run, hardship kind, rcal_random *random) {
    rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    for (rcal_range *row = run->ranges; row < run->ranges + run->range_count; row++) {
        const rcal_beacon *b = &run->beacons[row->beacon];
        rcal_pose p = {0};
        rcal_truth_at(&truth, row->time, &p);
        /* The wall runs along x = 0, for |y| < 12. */
        const bool blocked = p.x * b->x < 0 && fabs(p.y + (b->y - p.y) * p.x / (p.x - b->x)) < 12;
        const double level = hypot(p.x - b->x, p.y - b->y);
        row->range += kind == WALL && blocked ? 1 - 0.3 * log(rcal_random_uniform(random)) : 0;
        row->range += kind == HUGE_OFFSETS ? 2400 + 40 * row->beacon : 0;
        row->range += kind == HIGH_CEILING ? hypot(level, 30) - level : 0;
        row->range += kind == CREEP ? 0.003 * (row->time - run->ranges->time) : 0;
    }
    for (rcal_beacon *b = run->beacons; b < run->beacons + run->beacon_count; b++) {
        b->x += kind == NO_SURVEY ? NAN : (kind == ROUGH_SURVEY) * 3 * rcal_random_normal(random);
        b->y += kind == NO_SURVEY ? NAN : (kind == ROUGH_SURVEY) * 3 * rcal_random_normal(random);
    }
    for (rcal_pose *p = run->truth; kind == NOISY_TRUTH && p < run->truth + run->truth_count; p++) {
        p->x += 0.3 * rcal_random_normal(random);
        p->y += 0.3 * rcal_random_normal(random);
    }
    run->truth_count = kind == NO_TRUTH ? 0 : run->truth_count;
}

Test(screen, a_log_that_is_merely_hard_keeps_every_row) {
    rcal_random random = rcal_random_seed(test_seed(5), 0);
    size_t shifted = 0;
    for (int k = 0; k < 4 * HARDSHIPS; k++) {
        const rcal_simulation s = usual_site(k);
        rcal_run run = test_simulate(&s);
        harden(&run, k % HARDSHIPS, &random);
        cr_expect_str_empty(screen(&run, RCAL_SCREEN_FOR_TRACKING).said, "hardship %d", k % HARDSHIPS);
        const verdict got = screen(&run, RCAL_SCREEN_FOR_CALIBRATION);
        cr_expect(!got.refused && got.kept == 1, "hardship %d: %s", k % HARDSHIPS, got.said);
        shifted += run.shift_count > 0;
        rcal_run_free(&run);
    }
    cr_assert_leq(shifted, 1);
}

Test(screen, measures_the_lag_of_the_odometry) {
    rcal_simulation s = usual_site(1);
    s.speed_variation = 0.8;
    rcal_run run = test_simulate(&s);
    for (size_t i = 0; i < run.step_count; i++)
        run.steps[i].time += 3;
    const verdict got = screen_and_free(run, RCAL_SCREEN_FOR_CALIBRATION);
    cr_assert(got.refused);
    assert_close(number_after(got.said, "they agree when "), -3, 0.35);
}

Test(screen, each_purpose_refuses_only_what_spoils_its_answer) {
    const struct {
        test_mistake mistake;
        rcal_screen_purpose purpose;
        const char *said;
    } passed[] = {{TEST_DEGREES, RCAL_SCREEN_FOR_RANGE_FIT, ""},
                  {TEST_MILLIMETRES, RCAL_SCREEN_FOR_ODOMETRY_FIT, ""},
                  {TEST_WRONG_WAY, RCAL_SCREEN_FOR_CHECK, ""},
                  {TEST_SHORT_TRUTH, RCAL_SCREEN_FOR_TRACKING, ""},
                  {TEST_MILLIMETRES, RCAL_SCREEN_FOR_INSPECTION, "millimetres"},
                  {TEST_WRONG_WAY, RCAL_SCREEN_FOR_INSPECTION, "wrong sign"}};
    for (size_t k = 0; k < RCAL_COUNT(passed); k++) {
        const verdict got = screen_and_free(spoiled(usual_run(), passed[k].mistake), passed[k].purpose);
        cr_assert(!got.refused && got.kept == 1, "case %zu: %s", k, got.said);
        assert_contains(got.said, passed[k].said);
    }
}

Test(screen, finds_two_swapped_ids_and_a_shared_step_among_many_beacons) {
    const expectation each[] = {{TEST_SWAPPED_IDS, 0, "beacons 1 and 2 are swapped"},
                                {TEST_SHIFT_HALFWAY, 1, "every beacon steps by +0."}};
    rcal_simulation s = usual_site(1);
    s.beacon_count = 40;
    s.size = 60;
    s.range_rate = 20;
    s.mean.kappa = 0;
    rcal_run run = test_simulate(&s);
    expect_each(&run, each, RCAL_COUNT(each), RCAL_SCREEN_FOR_CALIBRATION);
    rcal_run_free(&run);
}

Test(screen, with_no_truth_the_ranges_judge_the_odometry) {
    const expectation each[] = {{TEST_WRONG_WAY, 0, "wrong sign"},
                                {TEST_STEPS_IN_CENTIMETRES, 0, "odometry.csv: "},
                                {TEST_MISPLACED_BEACON, 1, ""}};
    rcal_simulation s = usual_site(1);
    s.size = 20;
    s.beacon_count = 6;
    s.noise.value[RCAL_SIGMA] = 0.05;
    s.has_truth = false;
    rcal_run run = test_simulate(&s);
    expect_each(&run, each, RCAL_COUNT(each), RCAL_SCREEN_FOR_CALIBRATION);
    rcal_run_free(&run);
}

Test(screen, finds_the_unit_of_ranges_to_unsurveyed_beacons) {
    rcal_simulation s = usual_site(1);
    s.unsurveyed = s.beacon_count;
    rcal_run run = test_simulate(&s);
    expect_each(&run, &(expectation){TEST_MILLIMETRES, 0, "millimetres?"}, 1, RCAL_SCREEN_FOR_CALIBRATION);
    rcal_run_free(&run);
}

Test(screen, a_robot_that_never_moves_is_no_mistake) {
    rcal_simulation s = usual_site(1);
    s.speed = 0;
    for (rcal_screen_purpose purpose = 0; purpose <= RCAL_SCREEN_FOR_INSPECTION; purpose++)
        cr_assert_str_empty(screen_and_free(test_simulate(&s), purpose).said);
}

Test(screen, a_robot_that_reverses_with_a_long_lever_arm_is_on_its_own_clock) {
    for (int k = 0; k < 12; k++) {
        rcal_simulation s = usual_site(k);
        s.mean.lever_x = 1;
        s.size = 15;
        s.noise.value[RCAL_SIGMA] = 0.05;
        s.reverse_share = 0.3;
        s.has_truth_heading = false;
        const verdict got = screen_and_free(test_simulate(&s), RCAL_SCREEN_FOR_CALIBRATION);
        cr_expect(!got.refused, "%s", got.said);
    }
}

Test(screen, reversing_needs_a_negative_distance) {
    rcal_simulation s = usual_site(1);
    s.reverse_share = 0.4;
    s.duration = 900;
    for (int headed = 0; headed < 2; headed++) {
        s.has_truth_heading = headed;
        cr_assert_str_empty(screen_and_free(test_simulate(&s), RCAL_SCREEN_FOR_CALIBRATION).said);
        rcal_run run = test_simulate(&s);
        for (size_t i = 0; i < run.step_count; i++)
            run.steps[i].distance = fabs(run.steps[i].distance);
        assert_contains(screen_and_free(run, RCAL_SCREEN_FOR_CALIBRATION).said,
                        "must be negative in reverse");
    }
}

/* A few rows of each file, some of them absurd: whatever the verdict, it must be one. */
Test(screen, survives_scraps_of_a_log) {
    const double oddities[] = {0, -1e300, 1e300, 1e-300, 1e15};
    rcal_run sound = usual_run();
    rcal_random random = rcal_random_seed(test_seed(4), 0);
    for (int trial = 0; trial < 400; trial++) {
        rcal_run run = test_copy_run(&sound);
        const size_t most = trial % 2 ? 6 : 200;
        run.range_count = 1 + rcal_random_index(&random, most);
        run.truth_count = rcal_random_index(&random, most);
        run.step_count = rcal_random_index(&random, most);
        for (int k = trial % 4; k > 0; k--) {
            const size_t row = rcal_random_index(&random, most);
            double *cells[] = {&run.ranges[row].range,  &run.truth[row].x,        &run.truth[row].z,
                               &run.truth[row].heading, &run.steps[row].distance, &run.steps[row].dheading,
                               &run.beacons[row % 4].x};
            *cells[rcal_random_index(&random, RCAL_COUNT(cells))] =
                oddities[rcal_random_index(&random, RCAL_COUNT(oddities))];
        }
        rcal_run inspected = test_copy_run(&run);
        rcal_inspection inspection;
        cr_assert_eq(rcal_inspect(&inspected, 0, true, &inspection, NULL, NULL), RCAL_OK);
        rcal_inspection_free(&inspection);
        rcal_run_free(&inspected);
        const verdict got = screen(&run, trial % RCAL_SCREEN_FOR_INSPECTION);
        cr_assert(got.refused ? *got.said : got.kept == 1 || strstr(got.said, "left out"), "trial %d", trial);
        rcal_run_free(&run);
    }
    rcal_run_free(&sound);
}

static rcal_run scaled(rcal_run run, double factor) {
    for (size_t i = 0; i < run.pair_count; i++)
        run.pairs[i].range *= factor;
    return run;
}

Test(screen, static_runs_are_screened_too) {
    rcal_simulation s = usual_site(1);
    s.links = 30;
    rcal_run run = test_simulate(&s);
    run.pairs[7].range = -4500;
    const rcal_pair next = run.pairs[8];
    assert_contains(screen(&run, RCAL_SCREEN_FOR_CALIBRATION).said, "cannot be a distance (pair 8)");
    cr_assert(run.pair_count == 2999 && run.pairs[7].range == next.range);
    assert_contains(screen_and_free(scaled(run, 100), RCAL_SCREEN_FOR_CALIBRATION).said,
                    "is the unit centimetres?");
    s.links = 1;
    run = test_simulate(&s);
    cr_assert_str_empty(screen(&run, RCAL_SCREEN_FOR_CALIBRATION).said);
    assert_contains(screen_and_free(scaled(run, 1000), RCAL_SCREEN_FOR_CALIBRATION).said, "millimetres?");
}

static rcal_simulation varied_site(uint64_t seed) {
    rcal_random random = rcal_random_seed(seed, 0);
    rcal_simulation s = rcal_simulation_defaults();
    s.seed = s.site_seed = seed;
    s.size = 3 * pow(60, rcal_random_uniform(&random));
    s.speed = s.size / 40;
    s.beacon_count = 3 + seed % 7;
    s.beacon_height = seed % 2 ? fmin(3, s.size / 4) : 0;
    s.reverse_share = seed % 4 ? 0 : 0.2;
    s.has_truth_heading = seed % 5;
    s.correlation = seed % 6 < 2 ? 0.9 : 0;
    s.noise.family = seed % RCAL_FAMILY_COUNT;
    s.noise.value[RCAL_SIGMA] = fmin(0.03 * pow(15, rcal_random_uniform(&random)), s.size / 40);
    s.noise.value[RCAL_TAU] = 4 * s.noise.value[RCAL_SIGMA];
    s.mean.kappa = 0.16 * rcal_random_uniform(&random) - 0.06;
    s.mean.time_offset = rcal_random_uniform(&random) - 0.5;
    s.mean.lever_x = fmin(0.4, s.size / 20) * rcal_random_uniform(&random);
    s.odometry.sig0 = s.size / 4000;
    return s;
}

Test(screen, raises_no_alarm_on_sound_simulated_runs) {
    test_is_long();
    for (uint64_t seed = 1; seed <= 60; seed++) {
        const rcal_simulation s = varied_site(test_seed(seed));
        rcal_run run = test_simulate(&s);
        cr_expect_str_empty(screen(&run, RCAL_SCREEN_FOR_TRACKING).said, "seed %d", (int)seed);
        run.truth_count *= seed % 3 > 0;
        const verdict got = screen_and_free(run, RCAL_SCREEN_FOR_CALIBRATION);
        cr_expect(!got.refused && got.kept > 0.997, "seed %d: %s", (int)seed, got.said);
    }
}

Test(screen, a_long_lever_arm_on_a_slow_robot_is_no_wrong_clock) {
    rcal_simulation s = rcal_simulation_defaults();
    s.speed = 0.4;
    s.speed_variation = 0;
    s.mean.lever_x = 1.2;
    for (s.seed = test_seed(1); s.seed <= test_seed(10); s.seed++)
        cr_expect_str_empty(screen_and_free(test_simulate(&s), RCAL_SCREEN_FOR_CALIBRATION).said, "seed %d",
                            (int)s.seed);
}

Test(screen, a_slow_and_noisy_truth_does_not_condemn_the_odometry) {
    rcal_simulation s = rcal_simulation_defaults();
    s.size = 20;
    s.duration = 120;
    for (s.seed = test_seed(1); s.seed <= test_seed(40); s.seed++) {
        rcal_run run = test_simulate(&s);
        rcal_random random = rcal_random_seed(s.seed, 9);
        test_thin_truth(&run, (size_t)s.pose_rate);
        for (rcal_pose *pose = run.truth; pose < run.truth + run.truth_count; pose++) {
            pose->x += 0.3 * rcal_random_normal(&random);
            pose->y += 0.3 * rcal_random_normal(&random);
        }
        const verdict got = screen_and_free(run, RCAL_SCREEN_FOR_ODOMETRY_FIT);
        cr_expect(!got.refused, "seed %d: %s", (int)s.seed, got.said);
    }
}

Test(screen, time_differences_have_the_same_mistakes) {
    const expectation each[] = {{TEST_SWAPPED_IDS, 0, "are swapped"},
                                {TEST_MILLIMETRES, 0, "tdoa.csv: the differences are"},
                                {TEST_LATE_RANGES, 0, "not on the clock of tdoa.csv"},
                                {TEST_ONE_BEACON_SHIFTS, 1, "beacon 2 steps by +0."},
                                {TEST_MISPLACED_BEACON, 1, ""}};
    rcal_simulation s = usual_site(1);
    s.beacon_count = 6;
    s.difference_share = 1;
    rcal_run run = test_simulate(&s);
    cr_assert_str_empty(screen(&run, RCAL_SCREEN_FOR_CALIBRATION).said);
    expect_each(&run, each, RCAL_COUNT(each), RCAL_SCREEN_FOR_CALIBRATION);
    expect_each(&run, &(expectation){TEST_MILLIMETRES, 0, "millimetres"}, 1, RCAL_SCREEN_FOR_TRACKING);
    rcal_run_free(&run);
}

Test(screen, differences_with_the_wrong_sign_or_in_time_are_named_with_or_without_a_truth) {
    static const struct {
        double factor;
        const char *said;
    } cases[] = {{-1, "wrong sign"}, {1 / 0.2998, "nanoseconds"}, {1 / 2.998e8, "speed of light"}};
    for (size_t k = 0; k < 2 * RCAL_COUNT(cases); k++) {
        rcal_simulation s = usual_site(1);
        s.beacon_count = 8;
        s.difference_share = 1;
        s.range_rate = 30;
        s.has_truth = k % 2;
        rcal_run run = test_simulate(&s);
        for (size_t i = 0; i < run.range_count; i++)
            run.ranges[i].range *= cases[k / 2].factor;
        const verdict got = screen_and_free(run, RCAL_SCREEN_FOR_CALIBRATION);
        cr_assert(got.refused && strstr(got.said, cases[k / 2].said), "case %zu: %s", k, got.said);
    }
}

Test(screen, with_no_truth_large_offsets_are_no_swap) {
    for (int k = 0; k < 60; k++) {
        rcal_simulation s = usual_site(k);
        s.site_seed = s.seed;
        s.size = 10;
        s.duration = 60;
        s.offset_mean = 8;
        s.offset_sd = 2;
        s.beacon_count = 6;
        s.difference_share = k % 2;
        s.has_truth = s.has_odometry = false;
        const verdict got = screen_and_free(test_simulate(&s), RCAL_SCREEN_FOR_CALIBRATION);
        cr_assert_not(got.refused, "case %d: %s", k, got.said);
    }
}

Test(screen, refuses_no_recorded_run_and_seldom_finds_a_step) {
    const char *const names[] = {
        "plaza/plaza1",       "plaza/plaza2",        "labyrinth/full",        "hanyang/los_a1",
        "hanyang/nlos_a1",    "hanyang/los_b3",      "hanyang/nlos_b3",       "cuhksz/mid_tag2",
        "intel/office1",      "intel/office2",       "intel/office4",         "isas/walk1",
        "cuboid/run1",        "starloc/fast_s1",     "starloc/dwm_3d",        "ntu/first",
        "phones/poco",        "hanyang_static/nlos", "mrclam/day6_robot2",    "ghent/university",
        "walkers/above_head", "util/tdoa3_trial1",   "util_early/tdoa2_metal"};
    size_t shifted = 0;
    for (size_t k = 0; k < RCAL_COUNT(names); k++) {
        rcal_run run = test_recorded(names[k]);
        cr_expect_str_empty(screen(&run, RCAL_SCREEN_FOR_TRACKING).said, "%s", names[k]);
        const verdict got = screen(&run, RCAL_SCREEN_FOR_CALIBRATION);
        cr_expect(!got.refused && got.kept > 0.99, "%s: %s", names[k], got.said);
        shifted += run.shift_count > 0;
        run.truth_count = 0;
        cr_expect(!screen(&run, RCAL_SCREEN_FOR_CALIBRATION).refused, "%s with no truth", names[k]);
        rcal_run_free(&run);
    }
    cr_assert_leq(shifted, 1); /* in isas/walk1, all ranges shorten as the walk begins */
}
