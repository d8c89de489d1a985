#include "model/faults.h"
#include "tests/support/support.h"

enum { STEPS = 12, AT = 6 };

static void fill(rcal_odometry_step *steps) {
    for (size_t i = 0; i < STEPS; i++)
        steps[i] = (rcal_odometry_step){.time = 0.1 * (double)i, .distance = 0.05};
}

static void delay_from(rcal_odometry_step *steps, size_t first, double seconds) {
    for (size_t i = first; i < STEPS; i++)
        steps[i].time += seconds;
}

Test(faults, rows_are_lost_only_when_nothing_else_holds_their_time) {
    rcal_odometry_step steps[STEPS];
    fill(steps);
    delay_from(steps, AT, 0.2);
    cr_assert_float_eq(rcal_steps_lost(steps, STEPS, AT, 0.1), 2, 1e-9);
    steps[AT].distance *= 3;
    cr_assert_eq(rcal_steps_lost(steps, STEPS, AT, 0.1), 0, "the step holds all of its travel");

    fill(steps);
    steps[AT].time += 0.09;
    cr_assert_eq(rcal_steps_lost(steps, STEPS, AT, 0.1), 0, "a late stamp");

    fill(steps);
    steps[AT - 1].time = steps[AT - 2].time = steps[AT - 3].time;
    cr_assert_eq(rcal_steps_lost(steps, STEPS, AT, 0.1), 0, "repeated stamps");

    fill(steps);
    delay_from(steps, AT, 0.1);
    steps[AT - 1].distance *= 2;
    cr_assert_eq(rcal_steps_lost(steps, STEPS, AT, 0.1), 0, "two rows that were joined");
}

Test(faults, a_wrapped_turn_is_mended_and_a_leap_is_not) {
    double last = 0.05;
    rcal_odometry_step step = {.distance = 0.06, .dheading = 0.01 - 2 * RCAL_PI};
    cr_assert_eq(rcal_step_judge(&step, 0.1, &last), RCAL_STEP_WRAPPED);
    cr_assert_float_eq(step.dheading, 0.01, 1e-12);
    cr_assert_eq(rcal_step_judge(&step, 0.1, &last), RCAL_STEP_SOUND);
    step.distance = 60;
    cr_assert_eq(rcal_step_judge(&step, 0.1, &last), RCAL_STEP_IMPOSSIBLE);
    cr_assert_eq(last, 0.06);
}
