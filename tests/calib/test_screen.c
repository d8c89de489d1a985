#include "calib/screen/inspect.h"
#include "calib/screen/screen.h"
#include "tests/support/mistakes.h"
#include "tests/support/simulated.h"

typedef struct {
    bool refused;
    const char *said; /* the refusal, or else the warnings */
    double kept;      /* the share of the ranges */
} verdict;

static verdict screen(rcal_run *run, rcal_screen_purpose purpose) {
    const double before = (double)(run->range_count + run->pair_count);
    rcal_notes notes = {0};
    rcal_error error;
    const rcal_status status = rcal_screen(run, purpose, 0, &notes, &error);
    cr_assert(status == RCAL_OK || status == RCAL_BAD_INPUT);
    const verdict result = {status != RCAL_OK,
                            status == RCAL_OK ? test_notes(&notes, RCAL_NOTE_WARNING)
                                              : test_format("%s", error.message),
                            (double)(run->range_count + run->pair_count) / before};
    rcal_notes_free(&notes);
    return result;
}

static verdict screen_and_free(rcal_run run, rcal_screen_purpose purpose) {
    const verdict result = screen(&run, purpose);
    rcal_run_free(&run);
    return result;
}

static rcal_run spoiled(rcal_run run, test_mistake mistake) {
    test_make_mistake(&run, mistake);
    return run;
}

static rcal_run usual_run(void) {
    const rcal_simulation simulation = rcal_simulation_defaults();
    return test_simulate(&simulation);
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
    {TEST_WILD_RANGE, 1, "left out 1 range longer than"},
    {TEST_RANDOM_BEACON, 0.75, "do not follow the truth"},
    {TEST_SWAPPED_IDS, 0, "are swapped"},
    {TEST_MISPLACED_BEACON, 0, "but its ranges put it"},
    {TEST_SHIFTED_FRAME, 0, "another frame"},
    {TEST_UNIX_RANGES, 0, "different clocks; they agree when -1"},
    {TEST_LATE_RANGES, 0, "not on the clock of ranges.csv; they agree when -1"},
    {TEST_SHORT_TRUTH, 0.08, "outside the span of truth.csv"},
    {TEST_GAP_IN_TRUTH, 0.72, "in gaps"},
    {TEST_LEAPING_TRUTH, 1, "leap off the track"},
    {TEST_MILLIMETRES, 0, "is the unit millimetres?"},
    {TEST_FEET, 0, "is the unit feet?"},
    {TEST_SHIFT_HALFWAY, 0.5, "before a shift of +0."},
    {TEST_ONE_BEACON_SHIFTS, 0.875, "was it knocked"},
    {TEST_SINGLE_BEACON, 1, "only one beacon"},
    {TEST_THREE_RANGES, 1, "has only 3 ranges"},
    {TEST_DEGREES, 0, "degrees"},
    {TEST_WRONG_WAY, 0, "wrong sign"},
    {TEST_STEPS_IN_CENTIMETRES, 0, "odometry.csv: "},
    {TEST_LATE_STEPS, 0, "on the truth's clock"},
    {TEST_WILD_STEP, 1, "has distance 1e+256"},
    {TEST_WRAPPED_STEP, 1, "took a whole turn off 1 step"}};

static const expectation when_tracking[] = {{TEST_CODE_FOR_A_BEACON, 0.75, "reads -4500"},
                                            {TEST_STUCK_BEACON, 0.76, "stuck at one value"},
                                            {TEST_SWAPPED_IDS, 0, "seem to be swapped"},
                                            {TEST_MILLIMETRES, 0, "not millimetres"},
                                            {TEST_FEET, 0, "in feet"},
                                            {TEST_UNIX_RANGES, 0, "different clocks"},
                                            {TEST_DEGREES, 0, "not degrees"},
                                            {TEST_WILD_STEP, 1, "has distance 1e+256"}};

Test(screen, meets_each_mistake_in_simulated_runs) {
    rcal_simulation s = rcal_simulation_defaults();
    for (s.seed = 1; s.seed <= 3; s.seed++) {
        s.origin_y = s.seed == 2 ? 4477000 : 0;
        s.noise.family = s.seed == 3 ? RCAL_FAMILY_NLOS : RCAL_FAMILY_NORMAL;
        s.reverse_share = s.seed == 3 ? 0.2 : 0;
        rcal_run run = test_simulate(&s);
        expect_each(&run, when_calibrating, RCAL_COUNT(when_calibrating), RCAL_SCREEN_FOR_CALIBRATION);
        expect_each(&run, when_tracking, RCAL_COUNT(when_tracking), RCAL_SCREEN_FOR_TRACKING);
        rcal_run_free(&run);
    }
}

Test(screen, meets_each_mistake_in_recorded_runs) {
    const char *const names[] = {"plaza/plaza1", "plaza/plaza2", "labyrinth/first", "hanyang/nlos_b3"};
    for (size_t k = 0; k < RCAL_COUNT(names); k++) {
        rcal_run run = test_recorded(names[k]);
        expect_each(&run, when_calibrating, RCAL_COUNT(when_calibrating), RCAL_SCREEN_FOR_CALIBRATION);
        rcal_run_free(&run);
    }
}

Test(screen, names_lines_positions_and_times) {
    const rcal_screen_purpose purpose = RCAL_SCREEN_FOR_CALIBRATION;
    assert_contains(screen_and_free(spoiled(usual_run(), TEST_CODE_FOR_A_BEACON), purpose).said,
                    "ranges.csv: left out 750 ranges in which beacon 2 reads -4500, which cannot be a "
                    "distance (lines 3, 7, 11, 15, 19, 23, ...)");
    assert_contains(screen_and_free(spoiled(usual_run(), TEST_GAP_IN_TRUTH), purpose).said,
                    "(lines 902-1802)");
    assert_contains(screen_and_free(spoiled(usual_run(), TEST_SWAPPED_IDS), purpose).said,
                    "beacons.csv: beacons 1 and 2 are swapped");
    assert_contains(screen_and_free(spoiled(usual_run(), TEST_MISPLACED_BEACON), purpose).said,
                    "3.0 m away, near (-10.9");
    assert_contains(screen_and_free(spoiled(usual_run(), TEST_LATE_RANGES), purpose).said,
                    "when -18.00 s is added");
    assert_contains(screen_and_free(spoiled(usual_run(), TEST_SHIFT_HALFWAY), purpose).said,
                    "+0.40 m in every range, about 150 s");
}

Test(screen, keeps_the_later_ranges_of_each_beacon_that_shifts) {
    rcal_run run = usual_run();
    const double from[] = {-1, 100, -1, 200}, start = run.ranges[0].time;
    for (rcal_range *row = run.ranges; row < run.ranges + run.range_count; row++)
        row->range += from[row->beacon] > 0 && row->time - start > from[row->beacon] ? 0.4 : 0;
    const verdict got = screen(&run, RCAL_SCREEN_FOR_CALIBRATION);
    assert_contains(got.said, "of beacon 2 before they shift by +0.");
    assert_contains(got.said, "of beacon 4 before they shift by +0.");
    assert_close(got.kept, 0.75, 0.01);
    for (const rcal_range *row = run.ranges; row < run.ranges + run.range_count; row++)
        cr_assert_gt(row->time - start, from[row->beacon]);
    rcal_run_free(&run);
}

/* How far one truth is from the other, at the times of these ranges. */
static double mean_miss(const rcal_run *ranged, const rcal_run *thinned, const rcal_run *whole) {
    rcal_truth sparse = rcal_truth_over(thinned->truth, thinned->truth_count),
               dense = rcal_truth_over(whole->truth, whole->truth_count);
    double missed = 0;
    for (const rcal_range *row = ranged->ranges; row < ranged->ranges + ranged->range_count; row++) {
        rcal_pose a, b;
        if (rcal_truth_at(&sparse, row->time, &a) && rcal_truth_at(&dense, row->time, &b))
            missed += hypot(a.x - b.x, a.y - b.y);
    }
    return missed / (double)ranged->range_count;
}

Test(screen, leaves_out_ranges_where_a_sparse_truth_cuts_corners) {
    rcal_simulation s = rcal_simulation_defaults();
    s.noise.value[RCAL_SIGMA] = 0.03;
    rcal_run run = test_simulate(&s), whole = test_copy_run(&run);
    test_thin_truth(&run, (size_t)(4 * s.pose_rate));
    const verdict got = screen(&run, RCAL_SCREEN_FOR_CALIBRATION);
    assert_contains(got.said, "with its poses 4 s apart, cuts a corner");
    cr_assert_gt(got.kept, 0.2);
    const double missed = mean_miss(&run, &run, &whole);
    assert_between(missed, 0, 0.4 * mean_miss(&whole, &run, &whole));
    rcal_run_free(&run);
    rcal_run_free(&whole);
}

Test(screen, measures_the_lag_of_the_odometry) {
    rcal_simulation s = rcal_simulation_defaults();
    s.speed_variation = 0.8;
    rcal_run run = test_simulate(&s);
    for (size_t i = 0; i < run.step_count; i++)
        run.steps[i].time += 3;
    const verdict got = screen_and_free(run, RCAL_SCREEN_FOR_CALIBRATION);
    const char *lead = "their speeds agree when ";
    cr_assert(got.refused && strstr(got.said, lead), "%s", got.said);
    assert_close(strtod(strstr(got.said, lead) + strlen(lead), NULL), -3, 0.25);
}

static double distance_reported(const rcal_run *run) {
    double total = 0;
    for (size_t i = 0; i < run->step_count; i++)
        total += run->steps[i].distance;
    return total;
}

Test(screen, makes_up_for_lost_steps_but_not_for_late_stamps) {
    rcal_run lossy = usual_run(), late = usual_run();
    const double total = distance_reported(&lossy);
    size_t kept = 0;
    for (size_t i = 0; i < lossy.step_count; i++)
        if (i % 20 != 10)
            lossy.steps[kept++] = lossy.steps[i];
        else
            late.steps[i].time += 0.9 * (late.steps[i + 1].time - late.steps[i].time);
    lossy.step_count = kept;
    assert_contains(screen(&lossy, RCAL_SCREEN_FOR_CALIBRATION).said, "rows are missing before 1");
    assert_relative(distance_reported(&lossy), total, 0.005);
    cr_assert_str_empty(screen_and_free(late, RCAL_SCREEN_FOR_CALIBRATION).said);
    rcal_run_free(&lossy);
}

Test(screen, each_purpose_refuses_only_what_spoils_its_answer) {
    const struct {
        test_mistake mistake;
        rcal_screen_purpose purpose;
        const char *said;
    } passed[] = {{TEST_DEGREES, RCAL_SCREEN_FOR_RANGE_FIT, ""},
                  {TEST_MILLIMETRES, RCAL_SCREEN_FOR_ODOMETRY_FIT, ""},
                  {TEST_MISPLACED_BEACON, RCAL_SCREEN_FOR_CHECK, "beacon 2 is surveyed"},
                  {TEST_SHIFT_HALFWAY, RCAL_SCREEN_FOR_CHECK, ""},
                  {TEST_SHORT_TRUTH, RCAL_SCREEN_FOR_TRACKING, ""},
                  {TEST_MILLIMETRES, RCAL_SCREEN_FOR_INSPECTION, "millimetres"},
                  {TEST_WRONG_WAY, RCAL_SCREEN_FOR_INSPECTION, "wrong sign"}};
    for (size_t k = 0; k < RCAL_COUNT(passed); k++) {
        const verdict got = screen_and_free(spoiled(usual_run(), passed[k].mistake), passed[k].purpose);
        cr_assert(!got.refused && got.kept == 1, "case %zu: %s", k, got.said);
        assert_contains(got.said, passed[k].said);
    }
}

Test(screen, a_robot_that_never_moves_can_be_checked_but_not_calibrated) {
    rcal_simulation s = rcal_simulation_defaults();
    s.speed = 0;
    const verdict got = screen_and_free(test_simulate(&s), RCAL_SCREEN_FOR_CALIBRATION);
    cr_assert(got.refused);
    assert_contains(got.said, "truth.csv: the robot never moves");
    cr_assert_str_empty(screen_and_free(test_simulate(&s), RCAL_SCREEN_FOR_CHECK).said);
    cr_assert_str_empty(screen_and_free(test_simulate(&s), RCAL_SCREEN_FOR_TRACKING).said);
}

Test(screen, reversing_needs_a_negative_distance) {
    rcal_simulation s = rcal_simulation_defaults();
    s.reverse_share = 0.15;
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
    rcal_random random = rcal_random_seed(4, 0);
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
        cr_assert_eq(rcal_inspect(&inspected, 0, &inspection, NULL, NULL), RCAL_OK);
        rcal_inspection_free(&inspection);
        rcal_run_free(&inspected);
        const verdict got = screen(&run, trial % RCAL_SCREEN_FOR_INSPECTION);
        cr_assert(got.refused ? *got.said : got.kept == 1 || strstr(got.said, "left out"), "trial %d", trial);
        rcal_run_free(&run);
    }
    rcal_run_free(&sound);
}

Test(screen, static_runs_are_screened_too) {
    rcal_simulation s = rcal_simulation_defaults();
    s.links = 30;
    rcal_run run = test_simulate(&s);
    run.pairs[7].range = -4500;
    const rcal_pair next = run.pairs[8];
    assert_contains(screen(&run, RCAL_SCREEN_FOR_CALIBRATION).said, "cannot be a distance (pair 8)");
    cr_assert(run.pair_count == 2999 && run.pairs[7].range == next.range);
    for (size_t i = 0; i < run.pair_count; i++)
        run.pairs[i].range *= 100;
    assert_contains(screen_and_free(run, RCAL_SCREEN_FOR_CALIBRATION).said, "is the unit centimetres?");
    s.links = 1;
    assert_contains(screen_and_free(test_simulate(&s), RCAL_SCREEN_FOR_CALIBRATION).said,
                    "ranged at one distance");
}

Test(screen, for_tracking_it_reads_neither_the_truth_nor_the_future) {
    rcal_run whole = spoiled(spoiled(usual_run(), TEST_STUCK_BEACON), TEST_WILD_STEP),
             cut = test_copy_run(&whole);
    cut.truth_count = 0;
    cut.range_count = cut.step_count = 501;
    cr_assert(!screen(&whole, RCAL_SCREEN_FOR_TRACKING).refused &&
              !screen(&cut, RCAL_SCREEN_FOR_TRACKING).refused);
    cr_assert_lt(cut.range_count, 450);
    for (size_t i = 0; i < cut.range_count; i++)
        cr_assert_eq(cut.ranges[i].line, whole.ranges[i].line);
    cr_assert(cut.steps[500].distance == whole.steps[500].distance &&
              cut.steps[500].distance == cut.steps[499].distance);
    rcal_run_free(&whole);
    rcal_run_free(&cut);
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
    for (uint64_t seed = 1; seed <= 100; seed++) {
        const rcal_simulation s = varied_site(seed);
        rcal_run run = test_simulate(&s);
        cr_expect_str_empty(screen(&run, RCAL_SCREEN_FOR_TRACKING).said, "seed %d", (int)seed);
        const verdict got = screen_and_free(run, RCAL_SCREEN_FOR_CALIBRATION);
        cr_expect(!got.refused && got.kept > 0.997, "seed %d: %s", (int)seed, got.said);
    }
}

Test(screen, a_curved_bias_on_a_slow_run_is_no_shift) {
    rcal_simulation s = rcal_simulation_defaults();
    s.speed = 0.2;
    s.mean.curve = 0.8;
    s.noise.value[RCAL_SIGMA] = 0.05;
    for (s.seed = 1; s.seed <= 20; s.seed++)
        cr_expect_eq(screen_and_free(test_simulate(&s), RCAL_SCREEN_FOR_CALIBRATION).kept, 1, "seed %d",
                     (int)s.seed);
}

Test(screen, a_long_lever_arm_on_a_slow_robot_is_no_wrong_clock) {
    rcal_simulation s = rcal_simulation_defaults();
    s.speed = 0.4;
    s.speed_variation = 0;
    s.mean.lever_x = 1.2;
    for (s.seed = 1; s.seed <= 10; s.seed++)
        cr_expect_str_empty(screen_and_free(test_simulate(&s), RCAL_SCREEN_FOR_CALIBRATION).said, "seed %d",
                            (int)s.seed);
}

Test(screen, a_slow_and_noisy_truth_does_not_condemn_the_odometry) {
    rcal_simulation s = rcal_simulation_defaults();
    s.size = 20;
    s.duration = 120;
    for (s.seed = 1; s.seed <= 40; s.seed++) {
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

Test(screen, raises_no_alarm_on_the_recorded_runs) {
    const char *const names[] = {"plaza/plaza1",    "plaza/plaza2",       "labyrinth/full",
                                 "labyrinth/first", "labyrinth/second",   "hanyang/los_a1",
                                 "hanyang/nlos_a1", "hanyang/los_b3",     "hanyang/nlos_b3",
                                 "cuhksz/mid_tag2", "hanyang_static/los", "hanyang_static/nlos"};
    for (size_t k = 0; k < RCAL_COUNT(names); k++) {
        rcal_run run = test_recorded(names[k]);
        cr_expect_str_empty(screen(&run, RCAL_SCREEN_FOR_TRACKING).said, "%s", names[k]);
        const verdict got = screen_and_free(run, RCAL_SCREEN_FOR_CALIBRATION);
        const bool only_the_ends = strstr(got.said, "covers 99.") && strchr(got.said, '\n')[1] == '\0';
        cr_expect(!got.refused && (!*got.said || only_the_ends), "%s: %s", names[k], got.said);
    }
}
