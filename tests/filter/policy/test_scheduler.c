#include "filter/policy.h"
#include "tests/support/support.h"

typedef struct {
    rcal_filter *filter;
    rcal_scheduler *scheduler;
} robot;

static robot make_robot(const rcal_beacon beacons[4], rcal_filter_options options, int engine,
                        rcal_policy policy) {
    const rcal_calibration calibration = rcal_calibration_ideal(0.3);
    options.engine = (rcal_engine_kind)engine;
    robot made;
    rcal_error error;
    assert_ok(rcal_filter_create(&made.filter, &calibration, beacons, 4, &options, &error), error);
    assert_ok(rcal_scheduler_create(&made.scheduler, made.filter, policy, &error), error);
    return made;
}

static void free_robot(robot made) {
    rcal_scheduler_free(made.scheduler);
    rcal_filter_free(made.filter);
}

static size_t choose(robot made) {
    return rcal_scheduler_choose(made.scheduler, made.filter, 0, NULL, 4);
}

/* Three in a line cannot tell a place from its mirror image, and the fourth can. */
static const rcal_beacon tee[] = {{"A", 0, 0, NAN}, {"B", 30, 0, NAN}, {"C", 14, 0, NAN}, {"D", 15, 40, NAN}};

Test(scheduler, informed_policies_break_a_mirror_and_nearest_does_not) {
    const rcal_policy policies[] = {RCAL_POLICY_SPREAD, RCAL_POLICY_EIG, RCAL_POLICY_NEAREST};
    rcal_filter_options options = rcal_filter_defaults();
    options.box = (rcal_box){0, -15, 30, 15};
    for (int engine = 0; engine < RCAL_ENGINE_COUNT; engine++)
        for (size_t p = 0; p < RCAL_COUNT(policies); p++) {
            const robot made = make_robot(tee, options, engine, policies[p]);
            for (size_t j = 0; j < 3; j++)
                rcal_filter_range(made.filter, 0, j, hypot(15 - tee[j].x, 10));
            cr_assert_eq(choose(made), policies[p] == RCAL_POLICY_NEAREST ? 2U : 3U, "policy %zu", p);
            free_robot(made);
        }
}

Test(scheduler, looking_ahead_leaves_the_filter_alone_and_breaks_a_mirror_within_two_pings) {
    rcal_filter_options options = rcal_filter_defaults();
    options.box = (rcal_box){0, -15, 30, 15};
    for (int engine = 0; engine < RCAL_ENGINE_COUNT; engine++) {
        const robot made = make_robot(tee, options, engine, RCAL_POLICY_EIG2);
        for (size_t ping = 0; ping < 5; ping++) {
            const double before = rcal_filter_estimate(made.filter, 0).covariance[1][1];
            const size_t j = ping < 3 ? ping : choose(made);
            assert_close(rcal_filter_estimate(made.filter, 0).covariance[1][1], before, 0);
            rcal_filter_range(made.filter, 0, j, hypot(15 - tee[j].x, 10 - tee[j].y));
        }
        assert_between(rcal_filter_mass_within(made.filter, 0, 15, 10, 2), 0.99, 1.001);
        free_robot(made);
    }
}

Test(scheduler, round_robin_takes_the_next_that_answered) {
    const robot made = make_robot(tee, rcal_filter_defaults(), 0, RCAL_POLICY_ROUND_ROBIN);
    const size_t candidates[][2] = {{1, 2}, {0, 3}, {1, 2}, {1, 2}, {0, 1}}, expected[] = {1, 3, 1, 2, 0};
    for (size_t k = 0; k < RCAL_COUNT(expected); k++)
        cr_assert_eq(candidates[k][rcal_scheduler_choose(made.scheduler, made.filter, 0, candidates[k], 2)],
                     expected[k]);
    rcal_scheduler_reset(made.scheduler, 1, 0);
    cr_assert_eq(choose(made), 0);
    free_robot(made);
}

Test(scheduler, random_is_uniform) {
    const robot made = make_robot(tee, rcal_filter_defaults(), 0, RCAL_POLICY_RANDOM);
    double counts[4] = {0};
    for (int i = 0; i < 4000; i++)
        counts[choose(made)]++;
    for (size_t j = 0; j < 4; j++)
        assert_close(counts[j], 1000, 130);
    free_robot(made);
}

Test(scheduler, every_policy_pings_an_unheard_beacon_first_but_is_not_stuck_on_it) {
    const rcal_beacon beacons[] = {tee[0], tee[1], {"C", NAN, NAN, NAN}, tee[3]};
    rcal_filter_options options = rcal_filter_defaults();
    options.start = (rcal_start){10, 10, 0, NAN, NAN};
    for (int engine = 0; engine < RCAL_ENGINE_COUNT; engine++)
        for (rcal_policy policy = RCAL_POLICY_ROUND_ROBIN; policy < RCAL_POLICY_COUNT; policy++) {
            const robot made = make_robot(beacons, options, engine, policy);
            cr_assert_eq(choose(made), 2);
            cr_assert(policy == RCAL_POLICY_RANDOM || choose(made) != 2);
            free_robot(made);
        }
}

Test(scheduler, the_mapping_policy_turns_to_round_robin_once_the_map_settles) {
    const rcal_beacon beacons[] = {tee[0], tee[1], {"C", NAN, NAN, NAN}, tee[3]};
    rcal_filter_options options = rcal_filter_defaults();
    options.start = (rcal_start){15, 5, 0, NAN, NAN};
    const robot made = make_robot(beacons, options, RCAL_ENGINE_MIXTURE, RCAL_POLICY_MAP);
    double x = 15, y = 5;
    size_t pings[40];
    for (int t = 0; t < 40; t++) {
        const double step = t > 0;
        x += step * cos(0.15 * (t - 0.5));
        y += step * sin(0.15 * (t - 0.5));
        rcal_filter_odometry(made.filter, t, step, 0.15 * step);
        const size_t j = pings[t] = rcal_scheduler_choose(made.scheduler, made.filter, t, NULL, 4);
        rcal_filter_range(made.filter, t, j, hypot(x - tee[j].x, y - tee[j].y));
    }
    cr_assert(pings[0] == 2 && pings[1] == 2);
    for (int t = 34; t < 40; t++)
        cr_assert_eq(pings[t], (pings[t - 1] + 1) % 4);
    free_robot(made);
}

Test(scheduler, finds_the_one_beacon_in_many_that_breaks_a_mirror) {
    enum { BEACONS = 70, OFF_THE_LINE = 66 };
    rcal_beacon beacons[BEACONS];
    for (size_t j = 0; j < BEACONS; j++)
        beacons[j] = (rcal_beacon){.x = 0.5 * (double)j, .y = j == OFF_THE_LINE ? 40 : 0, .z = NAN};
    const rcal_calibration calibration = rcal_calibration_ideal(0.3);
    const rcal_policy policies[] = {RCAL_POLICY_SPREAD, RCAL_POLICY_EIG, RCAL_POLICY_EIG2};
    rcal_filter_options options = rcal_filter_defaults();
    options.box = (rcal_box){0, -15, 35, 15};
    for (size_t p = 0; p < RCAL_COUNT(policies); p++) {
        robot made;
        rcal_error error;
        assert_ok(rcal_filter_create(&made.filter, &calibration, beacons, BEACONS, &options, &error), error);
        assert_ok(rcal_scheduler_create(&made.scheduler, made.filter, policies[p], &error), error);
        for (size_t j = 0; j < OFF_THE_LINE; j += 5)
            rcal_filter_range(made.filter, 0, j, hypot(15 - beacons[j].x, 10));
        cr_assert_eq(rcal_scheduler_choose(made.scheduler, made.filter, 0, NULL, BEACONS), OFF_THE_LINE);
        const size_t listed[] = {3, 9, 10, 20, 31, 40, 41, 50, 60, OFF_THE_LINE, 69};
        cr_assert_eq(rcal_scheduler_choose(made.scheduler, made.filter, 0, listed, RCAL_COUNT(listed)), 9);
        free_robot(made);
    }
}

/* Among many on a level ring, only the one overhead tells the height. */
Test(scheduler, in_three_dimensions_informed_policies_ask_for_the_height) {
    enum { BEACONS = 12, OVERHEAD = 7 };
    rcal_beacon beacons[BEACONS];
    for (int j = 0; j < BEACONS; j++)
        beacons[j] = (rcal_beacon){.x = 20 * cos(j), .y = 20 * sin(j), .z = 1 + 0.2 * (j % 2)};
    beacons[OVERHEAD] = (rcal_beacon){.x = 1, .y = 2, .z = 30};
    const rcal_calibration calibration = rcal_calibration_ideal(0.1);
    const rcal_policy policies[] = {RCAL_POLICY_SPREAD, RCAL_POLICY_EIG, RCAL_POLICY_EIG2,
                                    RCAL_POLICY_NEAREST};
    rcal_filter_options options = rcal_filter_defaults();
    options.dimensions = 3;
    options.odometry = false;
    for (size_t p = 0; p < RCAL_COUNT(policies); p++) {
        robot made;
        rcal_error error;
        assert_ok(rcal_filter_create(&made.filter, &calibration, beacons, BEACONS, &options, &error), error);
        assert_ok(rcal_scheduler_create(&made.scheduler, made.filter, policies[p], &error), error);
        for (size_t j = 0; j < BEACONS; j++)
            if (j != OVERHEAD)
                rcal_filter_range(made.filter, 0, j,
                                  hypot(hypot(1 - beacons[j].x, 2 - beacons[j].y), 2 - beacons[j].z));
        const size_t choice = rcal_scheduler_choose(made.scheduler, made.filter, 0, NULL, BEACONS);
        cr_assert_eq(choice, policies[p] == RCAL_POLICY_NEAREST ? 1 : OVERHEAD, "policy %zu: %zu", p, choice);
        free_robot(made);
    }
}

Test(scheduler, chooses_alike_in_the_callers_memory_and_refuses_too_little) {
    rcal_filter_options options = rcal_filter_defaults();
    options.particles = 200;
    for (rcal_policy policy = RCAL_POLICY_ROUND_ROBIN; policy < RCAL_POLICY_COUNT; policy++) {
        const robot made = make_robot(tee, options, RCAL_ENGINE_MIXTURE, policy);
        const size_t size = rcal_scheduler_size(made.filter, policy);
        char *memory = malloc(size + 1);
        memset(memory, 0xff, size + 1);
        robot placed = made;
        rcal_error error;
        cr_assert_eq(
            rcal_scheduler_create_in(&placed.scheduler, memory, size - 1, made.filter, policy, &error),
            RCAL_PAST_LIMIT);
        assert_ok(rcal_scheduler_create_in(&placed.scheduler, memory + 1, size, made.filter, policy, &error),
                  error);
        for (int ping = 0; ping < 5; ping++) {
            const size_t j = choose(made);
            cr_assert_eq(choose(placed), j);
            rcal_filter_range(made.filter, 0, j, hypot(15 - tee[j].x, 10 - tee[j].y));
        }
        free(memory);
        free_robot(made);
    }
}
