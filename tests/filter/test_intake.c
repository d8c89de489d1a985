/* Faulty lines and faulty clocks, fed as a robot would feed them. */
#include "filter/intake.h"
#include "tests/filter/scene.h"

/* Changes a line before it is fed, and returns how many times to feed it. */
typedef int (*fault)(rcal_input *line, size_t index);

typedef struct {
    rcal_estimate end;
    rcal_intake_counts counts;
} outcome;

static void feed(rcal_filter *filter, const rcal_input *line) {
    if (line->source == RCAL_SOURCE_ODOMETRY)
        rcal_filter_odometry(filter, line->time, line->step.distance, line->step.dheading);
    else
        rcal_filter_range(filter, line->time, (size_t)line->range.beacon, line->range.range);
}

/* The run's time starts at 0 for `spoil`. */
static outcome drive(bool odometry, fault spoil) {
    rcal_simulation simulation = test_simulation(60, 5);
    simulation.has_odometry = odometry;
    test_scene *scene = test_scene_of(&simulation);
    test_scene_start_at_truth(scene);
    const rcal_run *run = &scene->run;
    rcal_filter *filter = test_scene_filter(scene);
    outcome result = {0};
    for (size_t step = 0, range = 0; range < run->range_count;) {
        const bool is_step = step < run->step_count && run->steps[step].time <= run->ranges[range].time;
        rcal_input line = is_step ? (rcal_input){.source = RCAL_SOURCE_ODOMETRY, .step = run->steps[step++]}
                                  : (rcal_input){.source = RCAL_SOURCE_RADIO, .range = run->ranges[range++]};
        line.time -= run->truth[0].time;
        for (int copies = spoil ? spoil(&line, is_step ? step : range) : 1; copies > 0; copies--)
            feed(filter, &line);
        result.end = rcal_filter_estimate(filter, line.time);
    }
    result.counts = *rcal_filter_intake_counts(filter);
    return result;
}

/* The faulty drive ends within so many sds of the clean one, and about as sure. */
static outcome assert_recovers(bool odometry, fault spoil, double sds) {
    const outcome clean = drive(odometry, NULL), faulty = drive(odometry, spoil);
    const double sd = sqrt(clean.end.covariance[0][0] + clean.end.covariance[1][1]);
    assert_between(hypot(faulty.end.x - clean.end.x, faulty.end.y - clean.end.y), 0, sds * sd);
    assert_between(sqrt(faulty.end.covariance[0][0] + faulty.end.covariance[1][1]), 0.5 * sd, 2 * sd);
    cr_assert_not(faulty.end.lost);
    return faulty;
}

static bool is_step(const rcal_input *line) {
    return line->source == RCAL_SOURCE_ODOMETRY;
}

Test(intake, a_clean_log_is_left_alone) {
    const outcome clean = drive(true, NULL);
    cr_assert_arr_eq(&clean.counts, &(rcal_intake_counts){0}, sizeof clean.counts);
}

static int twice(rcal_input *line, size_t index) {
    (void)line, (void)index;
    return 2;
}

Test(intake, lines_sent_twice_count_once) {
    assert_recovers(false, twice, 0);
    cr_assert_gt(assert_recovers(true, twice, 0).counts.rejected[RCAL_REJECTED_REPEAT], 600);
}

static int wild_steps(rcal_input *line, size_t index) {
    if (is_step(line) && (index == 300 || index == 400))
        line->time += index == 300 ? 1e6 : -1e6;
    return 1;
}

static int wild_ranges(rcal_input *line, size_t index) {
    if (!is_step(line) && (index == 100 || index == 150))
        line->time += index == 100 ? 1e9 : -1e9;
    return 1;
}

static int wild_first(rcal_input *line, size_t index) {
    line->time += index == 1 ? 1e6 : 0;
    return 1;
}

Test(intake, a_wild_stamp_costs_one_range_and_no_travel) {
    cr_assert_eq(assert_recovers(true, wild_steps, 0.2).counts.restamped_steps, 2);
    for (int odometry = 0; odometry < 2; odometry++) {
        cr_assert_eq(assert_recovers(odometry, wild_ranges, 0.5).counts.rejected[RCAL_REJECTED_STAMP], 2);
        assert_recovers(odometry, wild_first, 1);
    }
}

static int set_back(rcal_input *line, size_t index) {
    (void)index;
    line->time -= line->time > 50 ? 3600 : 0;
    return 1;
}

static int set_back_a_little(rcal_input *line, size_t index) {
    (void)index;
    line->time -= line->time > 50 ? 2 : 0;
    return 1;
}

static int set_forward(rcal_input *line, size_t index) {
    (void)index;
    line->time += line->time > 20 ? 3600 : 0;
    return 1;
}

static int radio_set_forward(rcal_input *line, size_t index) {
    (void)index;
    line->time += line->time > 30 && !is_step(line) ? 3600 : 0;
    return 1;
}

Test(intake, tracking_goes_on_when_a_clock_is_set) {
    for (int odometry = 0; odometry < 2; odometry++) {
        cr_assert_eq(assert_recovers(odometry, set_back, 1).counts.clock_jumps, 1);
        assert_recovers(odometry, set_back_a_little, 1);
        cr_assert_eq(assert_recovers(odometry, set_forward, 2).counts.rejected[RCAL_REJECTED_STAMP], 0);
    }
    cr_assert_eq(assert_recovers(true, radio_set_forward, 3).counts.clock_jumps, 1);
}

static rcal_random chaos;

/* For five seconds a third of the lines set the clock anew, by anything from 0.1 s to 3,000 years. */
static int erratic_clock(rcal_input *line, size_t index) {
    (void)index;
    static double error;
    if (line->time > 20 && line->time < 25 && rcal_random_uniform(&chaos) < 0.3)
        error = copysign(pow(10, 12 * rcal_random_uniform(&chaos) - 1), rcal_random_normal(&chaos));
    line->time += line->time > 20 && line->time < 25 ? error : 0;
    return 1;
}

Test(intake, no_run_of_wild_stamps_disables_the_filter) {
    chaos = rcal_random_seed(test_seed(1), 0);
    for (int trial = 0; trial < 20; trial++)
        assert_recovers(trial % 2, erratic_clock, 4);
}

static int no_replies(rcal_input *line, size_t index) {
    static const double codes[] = {0, -1, -999.9, 4294967295};
    if (!is_step(line) && index >= 100 && index < 120)
        line->range.range = codes[index % 4];
    return 1;
}

static int stuck(rcal_input *line, size_t index) {
    if (!is_step(line) && line->range.beacon == 1 && index > 10)
        line->range.range = 65.535;
    return 1;
}

static int broken_steps(rcal_input *line, size_t index) {
    if (is_step(line)) {
        line->step.distance += index == 200 ? 1000 : 0;
        line->step.dheading -= index == 300 ? 2 * RCAL_PI : 0;
    }
    return 1;
}

Test(intake, codes_stuck_beacons_and_impossible_steps_are_counted) {
    cr_assert_eq(assert_recovers(true, no_replies, 1).counts.rejected[RCAL_REJECTED_NO_REPLY], 20);
    cr_assert_gt(drive(true, stuck).counts.rejected[RCAL_REJECTED_STUCK], 20);
    const rcal_intake_counts counts = assert_recovers(true, broken_steps, 1).counts;
    cr_assert_eq(counts.rejected[RCAL_REJECTED_IMPOSSIBLE_STEP], 1);
    cr_assert_eq(counts.unwrapped_turns, 1);
}

Test(intake, a_parked_robot_may_repeat_its_ranges_and_a_difference_may_be_zero) {
    rcal_intake intake;
    rcal_streak streaks[3];
    rcal_intake_reset(&intake, streaks, 3, 0);
    rcal_input due[2];
    for (int k = 0; k < 300; k++) {
        const rcal_range row = {.time = 0.1 * k,
                                .beacon = k % 3,
                                .range = k % 3,
                                .kind = k % 3 ? RCAL_KIND_RANGE : RCAL_KIND_DIFFERENCE,
                                .reference = 1};
        cr_assert_eq(rcal_intake_admit(&intake, streaks, (rcal_input){RCAL_SOURCE_RADIO, .range = row}, due),
                     1);
    }
}
