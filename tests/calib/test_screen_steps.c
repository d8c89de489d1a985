#include "tests/calib/screening.h"

Test(screen, dates_every_step_of_the_offsets_and_drops_no_row) {
    const rcal_shift steps[] = {
        {150, 0.4, -1}, {250, 0.7, 1}, {330, -0.3, -1}, {420, -0.7, 1}, {500, 0.6, 3}};
    rcal_simulation s = usual_site(1);
    s.duration = 600;
    s.speed = 2;
    rcal_run run = test_simulate(&s);
    const double start = run.ranges[0].time;
    for (rcal_range *row = run.ranges; row < run.ranges + run.range_count; row++)
        for (const rcal_shift *step = steps; step < steps + RCAL_COUNT(steps); step++)
            if (row->time - start > step->time && (step->beacon < 0 || step->beacon == row->beacon))
                row->range += step->size;
    const verdict got = screen(&run, RCAL_SCREEN_FOR_CALIBRATION);
    cr_assert(got.kept == 1 && run.shift_count == RCAL_COUNT(steps), "%s", got.said);
    for (size_t k = 0; k < RCAL_COUNT(steps); k++) {
        cr_assert_eq(run.shifts[k].beacon, steps[k].beacon);
        assert_close(run.shifts[k].time - start, steps[k].time, 6);
        assert_close(run.shifts[k].size, steps[k].size, 0.25);
    }
    rcal_run_free(&run);
}

Test(screen, dates_a_staircase_and_a_step_behind_a_wall) {
    size_t found = 0;
    for (int k = 0; k < 6; k++) {
        rcal_simulation s = usual_site(k);
        s.size = 20;
        s.beacon_count = 6;
        s.noise.value[RCAL_SIGMA] = 0.05;
        s.wall = k % 2 ? 0.6 : 0;
        s.shift = k % 2 ? 0.3 : 0.15;
        s.shift_count = k % 2 ? 1 : 5;
        rcal_run run = test_simulate(&s);
        screen(&run, RCAL_SCREEN_FOR_CALIBRATION);
        size_t dated = 0;
        for (size_t j = 0; j < run.shift_count; j++)
            dated += fabs(remainder(run.shifts[j].time - s.start_time,
                                    s.duration / (double)(s.shift_count + 1))) < 6;
        found += dated >= s.shift_count;
        rcal_run_free(&run);
    }
    cr_assert_geq(found, 4);
}

Test(screen, wandering_errors_blockage_and_a_curved_bias_are_seldom_taken_for_steps) {
    test_is_long();
    size_t shifted = 0;
    for (int k = 0; k < 40; k++) {
        rcal_simulation s = usual_site(k);
        s.speed = k % 2 ? 0.2 : 1;
        s.noise.family = k % 4 == 0 ? RCAL_FAMILY_NLOS : RCAL_FAMILY_NORMAL;
        s.blockage.length = k % 4 == 0 ? 10 : 0;
        s.mean.curve = k % 2 ? 0.8 : 0;
        s.correlation = k % 4 == 2 ? 0.95 : 0;
        s.noise.value[RCAL_SIGMA] = 0.05;
        rcal_run run = test_simulate(&s);
        screen(&run, RCAL_SCREEN_FOR_CALIBRATION);
        shifted += run.shift_count > 0;
        rcal_run_free(&run);
    }
    cr_assert_leq(shifted, 3);
}

Test(screen, neither_a_wall_nor_parked_multipath_is_a_step) {
    test_is_long();
    size_t shifted = 0;
    for (int k = 0; k < 80; k++) {
        rcal_simulation s = usual_site(k);
        s.wall = k % 4 == 0;
        s.multipath = (rcal_correlation){.share = k % 4 ? 0.7 : 0, .length = 3};
        s.stop_share = k % 4 ? 0.3 : 0;
        rcal_run run = test_simulate(&s);
        screen(&run, RCAL_SCREEN_FOR_RANGE_FIT);
        shifted += run.shift_count > 0;
        rcal_run_free(&run);
    }
    cr_assert_leq(shifted, 3);
}
