#include "filter/study/stability/sweep.h"

#include "data/simulate/simulate.h"
#include "tests/support/support.h"

static rcal_sweep sweep;

static rcal_simulation short_run(void) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.seed = test_seed(1);
    simulation.duration = 60;
    simulation.range_rate = 5;
    return simulation;
}

/* The current setting alone. */
static rcal_sweep_options one_setting(void) {
    rcal_sweep_options options = rcal_sweep_defaults();
    options.slip_count = options.inflation_count = 0;
    options.trials = 4;
    return options;
}

static rcal_status try_sweep(rcal_simulation simulation, rcal_sweep_options options, bool with_truth,
                             rcal_error *error) {
    rcal_run run;
    assert_ok(rcal_simulate(&simulation, &run, error), *error);
    rcal_beacon_calibration beacons[4];
    const rcal_calibration calibration = rcal_simulated_calibration(&simulation, beacons);
    run.truth_count = with_truth ? run.truth_count : 0;
    options.filter.odometry = simulation.has_odometry;
    const rcal_status status = rcal_sweep_run(&calibration, &run, &options, &sweep, error);
    rcal_run_free(&run);
    return status;
}

static rcal_setting current_of(rcal_simulation simulation, rcal_sweep_options options, bool with_truth) {
    rcal_error error;
    assert_ok(try_sweep(simulation, options, with_truth, &error), error);
    return sweep.settings[sweep.current];
}

Test(sweep, inflation_buys_forgetting_and_slip_buys_recovery) {
    rcal_sweep_options options = one_setting();
    options.slips[options.slip_count++] = 0;
    options.inflations[options.inflation_count++] = 6;
    const rcal_setting current = current_of(short_run(), options, true);
    cr_assert_eq(sweep.current, 2);
    const rcal_setting *rigid = &sweep.settings[0], *inflated = &sweep.settings[3];
    cr_assert_gt(inflated->rate, 1.5 * current.rate);
    cr_assert_gt(inflated->rmse, current.rmse);
    assert_close(exp(-current.rate * current.memory), 0.01, 1e-12);
    cr_assert_eq(current.unrecovered, 0);
    cr_assert_gt(rigid->unrecovered, 0);
    cr_assert_gt(rigid->recovery, 3 * current.recovery);
    cr_assert_eq(sweep.recommended, sweep.current);
}

Test(sweep, much_slip_takes_wild_ranges_for_kidnaps) {
    rcal_sweep_options options = one_setting();
    options.filter.slip = 0.1;
    options.slips[options.slip_count++] = 1e-8;
    const rcal_setting jumpy = current_of(short_run(), options, true);
    cr_assert_gt(jumpy.wild_rmse, 3 * sweep.settings[0].wild_rmse);
    cr_assert_eq(sweep.recommended, 0);
}

Test(sweep, the_truth_changes_the_errors_alone) {
    const rcal_setting with = current_of(short_run(), one_setting(), true);
    cr_assert(sweep.scored_by_truth);
    const rcal_setting without = current_of(short_run(), one_setting(), false);
    cr_assert_not(sweep.scored_by_truth);
    cr_assert(with.rate == without.rate && with.recovery == without.recovery);
    assert_relative(without.rmse, with.rmse, 0.5);
}

Test(sweep, map_coordinates_and_unix_time_change_nothing) {
    rcal_simulation simulation = short_run();
    for (int odometry = 0; odometry < 2; odometry++) {
        simulation.has_odometry = odometry;
        rcal_simulation moved = simulation;
        moved.origin_x = 5e5;
        moved.origin_y = 4e6;
        moved.start_time = 1.7e9;
        const rcal_setting near = current_of(simulation, one_setting(), true),
                           far = current_of(moved, one_setting(), true);
        assert_relative(far.rate, near.rate, 0.1);
        assert_relative(far.rmse, near.rmse, 0.01);
        cr_assert(near.unrecovered == 0 && far.unrecovered == 0);
    }
}

Test(sweep, a_stretch_that_is_too_short_is_refused) {
    rcal_sweep_options options = one_setting();
    rcal_error error;
    options.horizon = 50;
    cr_assert_eq(try_sweep(short_run(), options, true, &error), RCAL_BAD_INPUT);
    assert_contains(error.message, "not 50 s");
    options.from = 55;
    cr_assert_eq(try_sweep(short_run(), options, true, &error), RCAL_BAD_INPUT);
    assert_contains(error.message, "takes 60 ranges");
}
