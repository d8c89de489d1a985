#include "calib/calibrate.h"
#include "calib/check/check.h"
#include "model/truth/truth.h"
#include "tests/support/mistakes.h"
#include "tests/support/simulated.h"

static rcal_calibrate_result *calibrate_scale(const rcal_run *runs, size_t count) {
    rcal_calibrate_options options = rcal_calibrate_defaults();
    options.models[options.model_count++] = rcal_range_base(1);
    options.sampler.draws = 250;
    rcal_calibrate_result *result;
    rcal_error error;
    assert_ok(rcal_calibrate(runs, count, &options, NULL, &result, &error), error);
    return result;
}

typedef struct {
    double kappa, sigma, lag; /* added to the truth's */
    double shift, from;       /* of the second beacon's ranges, from this time */
    const char *moved;
} fault;

static void assert_check(const rcal_calibration_file *file, uint64_t seed, const fault *f) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.seed = seed;
    simulation.mean.kappa += f->kappa;
    simulation.mean.time_offset += f->lag;
    simulation.noise.value[RCAL_SIGMA] += f->sigma;
    rcal_run run;
    rcal_check check;
    rcal_error error;
    assert_ok(rcal_simulate(&simulation, &run, &error), error);
    for (rcal_range *range = run.ranges; range < run.ranges + run.range_count; range++)
        range->range += range->beacon == 1 && range->time >= simulation.start_time + f->from ? f->shift : 0;
    assert_ok(rcal_check_run(file, &run, NAN, &check, &error), error);
    cr_assert_eq(check.holds, !f->moved, "%s", check.verdict);
    for (const rcal_movement *m = check.movements; m < check.movements + check.movement_count; m++) {
        cr_assert_eq(m->moved, f->moved && strcmp(m->name, f->moved) == 0, "%s", check.verdict);
        if (m->moved && f->from > 0)
            assert_close(m->since, simulation.start_time + f->from, 3);
    }
    if (!f->moved)
        assert_close(check.coverage_90, 0.9, 0.025);
    rcal_check_free(&check);
    rcal_run_free(&run);
}

Test(check, says_what_has_moved_and_since_when) {
    const rcal_simulation simulation = rcal_simulation_defaults();
    rcal_run run;
    cr_assert_eq(rcal_simulate(&simulation, &run, NULL), RCAL_OK);
    rcal_calibrate_result *result = calibrate_scale(&run, 1);
    const fault faults[] = {{.moved = NULL},
                            {.moved = NULL},
                            {.kappa = 0.02, .moved = "kappa"},
                            {.sigma = 0.1, .moved = "sigma"},
                            {.lag = 0.3, .moved = "time_offset"},
                            {.shift = 0.3, .moved = "beta[2]"},
                            {.shift = -0.4, .from = 170, .moved = "beta[2]"}};
    for (size_t k = 0; k < RCAL_COUNT(faults); k++)
        assert_check(&result->file, 10 + k, &faults[k]);
    rcal_calibrate_result_free(result);
    rcal_run_free(&run);
}

/* The names of what has moved, each followed by a space, and the last date among them. Frees the run. */
static const char *moved_in(const rcal_calibration_file *file, rcal_run run, double *since) {
    rcal_check check;
    rcal_error error;
    assert_ok(rcal_check_run(file, &run, NAN, &check, &error), error);
    const char *names = "";
    for (const rcal_movement *m = check.movements; m < check.movements + check.movement_count; m++)
        if (m->moved) {
            names = test_format("%s%s ", names, m->name);
            *since = m->since - run.ranges[0].time;
        }
    rcal_check_free(&check);
    rcal_run_free(&run);
    return names;
}

Test(check, blames_only_the_part_at_fault) {
    rcal_simulation simulation = rcal_simulation_defaults();
    rcal_run run = test_simulate(&simulation);
    rcal_calibrate_result *result = calibrate_scale(&run, 1);
    double since = NAN;
    simulation.seed++;
    rcal_run failed = test_simulate(&simulation), carried = test_simulate(&simulation);
    test_make_mistake(&failed, TEST_RANDOM_BEACON);
    cr_assert_str_eq(moved_in(&result->file, failed, &since), "beta[2] ");

    rcal_truth truth = rcal_truth_over(carried.truth, carried.truth_count);
    for (rcal_range *row = carried.ranges; row < carried.ranges + carried.range_count; row++) {
        const rcal_beacon *beacon = &carried.beacons[1];
        rcal_pose at;
        if (row->beacon == 1 && row->time > carried.ranges[0].time + 60 &&
            rcal_truth_at(&truth, row->time, &at))
            row->range +=
                hypot(at.x + beacon->x, at.y + beacon->y) - hypot(at.x - beacon->x, at.y - beacon->y);
    }
    cr_assert_str_eq(moved_in(&result->file, carried, &since), "beta[2] ");
    assert_close(since, 60, 3);

    simulation.mean.lever_x = 0.3;
    simulation.mean.lever_y = 0.2;
    cr_assert_str_eq(moved_in(&result->file, test_simulate(&simulation), &since), "lever_x lever_y ");
    rcal_calibrate_result_free(result);
    rcal_run_free(&run);
}
