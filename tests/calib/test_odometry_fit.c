#include "calib/odometry/fit.h"
#include "calib/odometry/turning.h"
#include "tests/support/mistakes.h"
#include "tests/support/simulated.h"

#include <gsl/gsl_statistics_double.h>

static const double degree = RCAL_PI / 180;

typedef struct {
    rcal_odometry_calibration found;
    double mean[RCAL_ODOMETRY_PARAMETERS], sd[RCAL_ODOMETRY_PARAMETERS], gain_sd, bias_sd;
    size_t windows;
    const char *findings, *unseen, *warnings;
} outcome;

/* Frees the runs. */
static outcome fit_runs(rcal_run *runs, size_t count) {
    rcal_sample_options options = rcal_sample_defaults();
    options.seed = test_seed(1);
    rcal_odometry_fit fit;
    rcal_notes notes = {0};
    rcal_error error;
    assert_ok(rcal_odometry_calibrate(runs, count, NULL, &options, &fit, &notes, &error), error);
    cr_assert_leq(fit.sampled.divergences, 20);
    outcome result = {.found = fit.calibration,
                      .gain_sd = fit.turn_gain_sd,
                      .bias_sd = fit.gyro_bias_sd,
                      .windows = fit.window_count,
                      .findings = test_notes(&notes, RCAL_NOTE_FINDING),
                      .unseen = test_notes(&notes, RCAL_NOTE_UNSEEN),
                      .warnings = test_notes(&notes, RCAL_NOTE_WARNING)};
    for (int p = 0; p < RCAL_ODOMETRY_PARAMETERS; p++)
        result.sd[p] =
            gsl_stats_sd(rcal_draws_find(&fit.sampled.draws, rcal_odometry_parameter_name(p)), 1, 4000);
    for (int p = 0; p < RCAL_ODOMETRY_PARAMETERS; p++)
        result.mean[p] = gsl_stats_mean(rcal_draws_column(&fit.sampled.draws, p), 1, 4000);
    double squares = 0;
    const rcal_odometry_evidence *e = &fit.evidence;
    for (size_t k = 0; k < e->window_count; k++)
        squares +=
            pow(hypot(e->residual_along[k], e->grip * e->residual_across[k]) / e->residual_sd[k], 2) / 2;
    assert_close(squares / (double)e->window_count, 1, 0.3);
    rcal_odometry_fit_free(&fit);
    rcal_notes_free(&notes);
    for (size_t r = 0; r < count; r++)
        rcal_run_free(&runs[r]);
    return result;
}

static outcome fit_simulated(const rcal_simulation *simulation) {
    rcal_run run = test_simulate(simulation);
    return fit_runs(&run, 1);
}

static rcal_simulation awkward_robot(void) {
    rcal_simulation s = rcal_simulation_defaults();
    s.seed = test_seed(1);
    s.duration = 1200;
    s.pose_rate = 40; /* the model takes each step along the heading at its start, so they must be short */
    s.speed_variation = 0.8;
    s.reverse_share = 0.25;
    s.odometry = (rcal_odometry_calibration){0.95, 0.04, 0.012, 0.02, 1.08, -0.006, 0.004};
    return s;
}

Test(odometry_fit, the_posterior_is_likelihood_times_prior_and_has_its_gradient) {
    const rcal_odometry_window windows[] = {{0.5, 0.52, 0.01}, {1.2, 1.15, -0.06}, {2, 2.1, 0.03}};
    rcal_odometry_posterior posterior;
    rcal_odometry_posterior_init(&posterior, windows, 3, NULL);
    const rcal_density density = rcal_odometry_density(&posterior);
    double at[] = {1.01, 0.02, -2.5, 0.4}, gradient[4], unused[4];
    density.evaluate(density.context, at, gradient);
    for (int p = 0; p < 4; p++) {
        at[p] += 1e-6;
        const double above = density.evaluate(density.context, at, unused);
        at[p] -= 2e-6;
        assert_close(gradient[p], (above - density.evaluate(density.context, at, unused)) / 2e-6, 1e-5);
        at[p] += 1e-6;
    }

    /* With no data the draws must be the priors, which checks the Jacobian. */
    rcal_odometry_posterior_init(&posterior, NULL, 0, NULL);
    rcal_sample_options options = rcal_sample_defaults();
    options.seed = test_seed(1);
    options.draws = 10000;
    rcal_sample_result result;
    rcal_error error;
    assert_ok(rcal_odometry_sample(&posterior, &options, &result, &error), error);
    for (int p = RCAL_SIG0; p <= RCAL_SIG1; p++)
        assert_relative(gsl_stats_mean(rcal_draws_column(&result.draws, p), 1, 40000),
                        0.1 * sqrt(2 / RCAL_PI), 0.03);
    rcal_sample_result_free(&result);
}

Test(odometry_fit, recovers_every_parameter_of_a_robot_that_reverses_while_turning) {
    const rcal_simulation s = awkward_robot();
    const outcome fit = fit_simulated(&s);
    assert_close(fit.found.s, 0.95, 4.5 * fit.sd[RCAL_S]);
    assert_close(fit.found.alpha, 0.04, 4.5 * fit.sd[RCAL_ALPHA]);
    assert_close(fit.found.sig0, 0.012, 4.5 * fit.sd[RCAL_SIG0]);
    assert_close(fit.found.sig1, 0.02, 4.5 * fit.sd[RCAL_SIG1]);
    assert_close(fit.found.turn_gain, 1.08, 4.5 * fit.gain_sd);
    assert_close(fit.found.gyro_bias, -0.006, 4.5 * fit.bias_sd);
    assert_relative(fit.found.heading_noise, 0.004, 0.15);
    cr_assert_str_empty(fit.warnings);
}

Test(odometry_fit, the_errors_of_gain_and_bias_are_as_large_as_it_says) {
    rcal_simulation s = awkward_robot();
    s.duration = 200;
    double gain = 0, bias = 0;
    for (s.seed = test_seed(1); s.seed <= test_seed(30); s.seed++) {
        s.has_truth_heading = s.seed % 2;
        const outcome fit = fit_simulated(&s);
        gain += pow((fit.found.turn_gain - 1.08) / fit.gain_sd, 2) / 30;
        bias += pow((fit.found.gyro_bias + 0.006) / fit.bias_sd, 2) / 30;
    }
    assert_between(sqrt(gain), 0.45, 1.8);
    assert_between(sqrt(bias), 0.45, 1.8);
}

Test(odometry_fit, slip_along_the_path_alone_leaves_s_as_unsure_as_it_is) {
    rcal_simulation s = awkward_robot();
    s.speed_variation = s.reverse_share = 0;
    s.odometry.sig0 = s.odometry.sig1 = s.odometry.heading_noise = 0.001;
    rcal_random random = rcal_random_seed(test_seed(3), 0);
    rcal_run run = test_simulate(&s);
    double travel = 0;
    for (size_t i = 0; i < run.step_count; i++) {
        travel += run.steps[i].distance;
        run.steps[i].distance += 0.02 * sqrt(fabs(run.steps[i].distance)) * rcal_random_normal(&random);
    }
    assert_relative(fit_runs(&run, 1).sd[RCAL_S], 0.95 * 0.02 / sqrt(travel), 0.12);
}

Test(odometry_fit, tells_steps_that_turn_last_from_arcs) {
    rcal_simulation s = awkward_robot();
    s.pose_rate = 2;
    cr_assert_eq(fit_simulated(&s).found.turn_lead, 0);
    rcal_run run = test_simulate(&s);
    for (rcal_odometry_step *step = run.steps; step < run.steps + run.step_count; step++) {
        step->lateral = step->distance * sin(s.odometry.turn_gain * step->dheading / 2);
        step->distance *= cos(s.odometry.turn_gain * step->dheading / 2);
    }
    cr_assert_eq(fit_runs(&run, 1).found.turn_lead, -0.5);
}

Test(odometry_fit, tells_heading_noise_in_turns_from_that_in_time) {
    rcal_simulation s = awkward_robot();
    assert_between(fit_simulated(&s).found.turning_noise, 0, 0.01);
    s.odometry.turning_noise = 0.03;
    const outcome fit = fit_simulated(&s);
    assert_relative(fit.found.turning_noise, 0.03, 0.5);
    /* The noise of the steps counts as turning, here as in a filter, so some of the rest goes with it. */
    assert_between(fit.found.heading_noise, 0, 0.007);
}

Test(odometry_fit, works_in_a_maze_with_no_true_heading) {
    rcal_simulation s = awkward_robot();
    s.size = 2;
    s.speed = 0.08;
    s.odometry.sig0 = 0.001;
    s.odometry.sig1 = 0.004;
    s.has_truth_heading = false;
    const outcome fit = fit_simulated(&s);
    cr_assert_gt(fit.windows, 600);
    assert_close(fit.found.s, 0.95, 0.005);
    assert_close(fit.found.turn_gain, 1.08, 0.01);
    assert_close(fit.found.gyro_bias, -0.006, 0.0006);
    assert_contains(fit.unseen, "comes from the course");
}

Test(odometry_fit, pools_runs_and_passes_over_those_without_odometry) {
    rcal_simulation s = awkward_robot();
    const outcome one = fit_simulated(&s);
    rcal_run runs[3];
    for (size_t r = 0; r < 3; r++) {
        s.seed = test_seed(r);
        s.has_odometry = r > 0;
        s.odometry.gyro_bias = 0.004 * (double)r;
        runs[r] = test_simulate(&s);
    }
    const outcome both = fit_runs(runs, 3);
    assert_relative(both.sd[RCAL_S], one.sd[RCAL_S] / sqrt(2), 0.15);
    assert_close(both.found.gyro_bias, 0.006, 4.5 * both.bias_sd);
}

Test(odometry_fit, claims_nothing_of_a_gyro_that_is_the_truth) {
    rcal_simulation s = rcal_simulation_defaults();
    s.odometry.gyro_bias = s.odometry.heading_noise = 0;
    const outcome fit = fit_simulated(&s);
    cr_assert(isnan(fit.found.turn_gain) && isnan(fit.found.gyro_bias) && isnan(fit.found.heading_noise));
    assert_contains(fit.unseen, "says nothing about a gyro");
}

Test(odometry_fit, a_kidnap_and_a_gap_in_the_truth_change_nothing) {
    const rcal_simulation s = awkward_robot();
    const outcome clean = fit_simulated(&s);
    rcal_run run = test_simulate(&s);
    /* Five times, since no window sees a robot that is hardly moving. */
    for (size_t i = 3005; i < run.truth_count; i++)
        run.truth[i].x += 50 * fmin(ceil((double)(i - 3004) / 500), 5);
    memmove(run.truth + 6000, run.truth + 6600, (run.truth_count - 6600) * sizeof *run.truth);
    run.truth_count -= 600;
    const outcome fit = fit_runs(&run, 1);
    assert_close(fit.found.sig1, clean.found.sig1, clean.sd[RCAL_SIG1]);
    assert_close(fit.found.gyro_bias, clean.found.gyro_bias, 1e-4);
    assert_contains(fit.warnings, "in which the odometry misses the truth");
}

Test(odometry_fit, refuses_a_robot_that_never_moves) {
    rcal_simulation s = rcal_simulation_defaults();
    s.speed = 0;
    rcal_run run = test_simulate(&s);
    const rcal_sample_options options = rcal_sample_defaults();
    rcal_odometry_fit fit;
    rcal_error error;
    cr_assert_eq(rcal_odometry_calibrate(&run, 1, NULL, &options, &fit, NULL, &error), RCAL_BAD_INPUT);
    assert_contains(error.message, "odometry.csv: the robot moves in only 0");
    rcal_run_free(&run);
}

Test(odometry_fit, meets_the_published_figures_on_plaza1_in_any_frame) {
    for (int mapped = 0; mapped < 2; mapped++) {
        rcal_run run = test_recorded("plaza/plaza1");
        for (size_t i = 0; mapped && i < run.truth_count; i++) {
            const rcal_pose p = run.truth[i];
            run.truth[i] =
                (rcal_pose){p.time + 1.7e9, 584000 - p.y, 4477000 + p.x, 0, p.heading + RCAL_PI / 2};
        }
        for (size_t i = 0; mapped && i < run.step_count; i++)
            run.steps[i].time += 1.7e9;
        const outcome fit = fit_runs(&run, 1);
        assert_close(fit.found.s, 0.9968, 0.3 * 0.0009);
        assert_close(fit.found.alpha, -0.0182, 0.3 * 0.0009);
        assert_close(fit.mean[RCAL_SIG0], 0.0269, 0.3 * 0.0013);
        assert_close(fit.mean[RCAL_SIG1], 0.0310, 0.3 * 0.0011);
        cr_assert(isnan(fit.found.gyro_bias) && isnan(fit.found.heading_noise));
    }
}

Test(odometry_fit, finds_the_drift_and_the_reversed_heading_of_plaza2) {
    rcal_run run = test_recorded("plaza/plaza2");
    double turned = 0;
    for (size_t i = 0; i < run.step_count; i++)
        turned += run.steps[i].dheading;
    const double rate = turned / (run.steps[run.step_count - 1].time - run.steps[0].time);
    const outcome fit = fit_runs(&run, 1);
    assert_close(fit.found.gyro_bias + (fit.found.turn_gain - 1) * rate, 0.30 * degree, 0.015 * degree);
    assert_close(fit.found.s, 1, 0.005);
    assert_contains(fit.findings, "drift is 0.30 deg/s");
    assert_contains(fit.findings, "points backwards");
}

Test(odometry_fit, noise_on_a_nearly_straight_run_is_no_turn_gain) {
    enum { POSES = 6000 };
    const double wiggles[] = {0, 0.01}; /* rad */
    for (size_t k = 0; k < RCAL_COUNT(wiggles); k++) {
        rcal_random random = rcal_random_seed(test_seed(k), 0);
        rcal_pose truth[POSES] = {0};
        rcal_odometry_step steps[POSES - 1];
        for (size_t i = 1; i < POSES; i++) {
            const rcal_pose *last = &truth[i - 1];
            const double time = 0.1 * (double)i, heading = wiggles[k] * sin(time);
            truth[i] =
                (rcal_pose){time, last->x + 0.1 * cos(heading), last->y + 0.1 * sin(heading), 0, heading};
            steps[i - 1] = (rcal_odometry_step){
                time, 0.1, heading - last->heading - 0.001 + 0.001 * rcal_random_normal(&random)};
        }
        const rcal_run run = {.truth = truth, .steps = steps, .truth_count = POSES, .step_count = POSES - 1};
        rcal_turning turning;
        cr_assert_eq(rcal_turning_fit(&run, &turning, NULL), RCAL_OK);
        cr_assert(isnan(turning.gain), "gain %g", turning.gain);
        assert_close(turning.bias, 0.01, 0.0005);
        rcal_turning_free(&turning);
    }
}

Test(odometry_fit, windows_end_on_the_poses_of_a_sparse_truth) {
    rcal_simulation s = rcal_simulation_defaults();
    s.seed = test_seed(1);
    s.size = 12;
    s.duration = 900;
    s.odometry.s = 0.97;
    rcal_run run = test_simulate(&s);
    /* The odometry starts half way between two poses. */
    const size_t every = (size_t)(2 * s.pose_rate);
    test_thin_truth(&run, every);
    run.step_count -= every / 2;
    memmove(run.steps, run.steps + every / 2, run.step_count * sizeof *run.steps);
    assert_close(fit_runs(&run, 1).found.s, 0.97, 0.005);
}

Test(odometry_fit, the_course_of_a_sparse_truth_gives_the_turn_gain) {
    rcal_simulation s = rcal_simulation_defaults();
    s.seed = test_seed(1);
    s.duration = 900;
    s.size = 20;
    s.has_truth_heading = false;
    rcal_run run = test_simulate(&s);
    test_thin_truth(&run, (size_t)s.pose_rate);
    assert_close(fit_runs(&run, 1).found.turn_gain, 1, 0.01);
}

typedef enum { REPEATED_STAMPS, JOINED_STEPS, LATE_STAMPS, LOST_ROWS, STAMP_FAULTS } stamp_fault;

/* Befalls a tenth of the rows. The reader joins rows that share a stamp. */
static void spoil_stamps(rcal_run *run, stamp_fault fault) {
    rcal_random random = rcal_random_seed(test_seed(2), 0);
    size_t kept = 1;
    for (size_t i = 1; i + 1 < run->step_count; i++) {
        rcal_odometry_step step = run->steps[i];
        const bool struck = rcal_random_uniform(&random) < 0.1;
        rcal_odometry_step *joined = fault == REPEATED_STAMPS ? &run->steps[kept - 1] : &run->steps[i + 1];
        if (struck && fault <= JOINED_STEPS) {
            joined->distance += step.distance;
            joined->dheading += step.dheading;
        }
        step.time += struck && fault == LATE_STAMPS ? 0.9 * (run->steps[i + 1].time - step.time) : 0;
        if (!struck || fault == LATE_STAMPS)
            run->steps[kept++] = step;
    }
    run->step_count = kept;
}

Test(odometry_fit, uneven_stamps_add_no_travel_and_lost_rows_add_uncertainty) {
    const rcal_simulation s = awkward_robot();
    for (stamp_fault fault = 0; fault < STAMP_FAULTS; fault++) {
        rcal_run run = test_simulate(&s);
        spoil_stamps(&run, fault);
        const outcome fit = fit_runs(&run, 1);
        cr_expect(fabs(fit.found.s - 0.95) < 4.5 * fit.sd[RCAL_S] + 0.002, "fault %d: %g", fault,
                  fit.found.s);
        cr_expect_eq(strstr(fit.warnings, "rows are missing") != NULL, fault == LOST_ROWS, "fault %d", fault);
        cr_expect(fault == LOST_ROWS || fit.found.turning_noise < 0.008, "fault %d: %g", fault,
                  fit.found.turning_noise);
        assert_close(fit.found.s_sd, fault == LOST_ROWS ? 0.1 : 0, fault == LOST_ROWS ? 0.02 : 0.003);
    }
}

/* Laid along its first heading, a step that joins four would miss by up to 6 cm. */
Test(odometry_fit, joined_steps_in_a_turn_are_not_slip) {
    enum { STEPS = 600 };
    rcal_pose *truth = calloc(STEPS + 1, sizeof *truth);
    rcal_odometry_step *steps = calloc(STEPS, sizeof *steps);
    cr_assert(truth && steps);
    rcal_run run = {.truth = truth, .truth_count = STEPS + 1, .steps = steps};
    for (size_t i = 0; i < STEPS; i++) {
        const rcal_pose *p = &truth[i];
        const double turn = 0.1 * sin((double)i / 15);
        truth[i + 1] = (rcal_pose){.time = 0.1 * (double)(i + 1),
                                   .x = p->x + 0.1 * cos(p->heading),
                                   .y = p->y + 0.1 * sin(p->heading),
                                   .heading = p->heading + turn};
        rcal_odometry_step *step = &steps[run.step_count];
        *step = (rcal_odometry_step){
            .time = p[1].time, .distance = step->distance + 0.1, .dheading = step->dheading + turn};
        run.step_count += i % 12 < 8 || i % 12 == 11;
    }
    const outcome fit = fit_runs(&run, 1);
    cr_assert_lt(hypot(fit.found.sig0, fit.found.sig1), 0.008);
}

Test(odometry_fit, meets_least_squares_on_the_uneven_stamps_of_mrclam) {
    rcal_run run = test_recorded("mrclam/day6_robot2");
    const outcome fit = fit_runs(&run, 1);
    assert_close(fit.found.s, 0.92, 0.02);
    cr_assert_str_empty(fit.warnings);
}

/* The body swings round by itself as it follows the same path, and its wheels report that. */
static void drive_on_mecanum_wheels(rcal_run *run) {
    const double start = run->truth[0].time;
    double before = 0;
    for (rcal_odometry_step *step = run->steps; step < run->steps + run->step_count; step++) {
        const double swing = 2 * sin((step->time - start) / 20);
        step->lateral = -step->distance * sin(before);
        step->distance *= cos(before);
        step->dheading += swing - before;
        before = swing;
    }
    for (rcal_pose *pose = run->truth; pose < run->truth + run->truth_count; pose++)
        pose->heading += 2 * sin((pose->time - start) / 20);
}

Test(odometry_fit, a_robot_that_moves_sideways_is_not_blamed) {
    rcal_simulation s = awkward_robot();
    s.odometry.turn_gain = 1;
    for (int headed = 0; headed < 2; headed++) {
        s.has_truth_heading = headed;
        rcal_run run = test_simulate(&s);
        drive_on_mecanum_wheels(&run);
        const outcome fit = fit_runs(&run, 1);
        assert_close(fit.found.s, 0.95, 4.5 * fit.sd[RCAL_S]);
        assert_close(fit.found.turn_gain, 1, 0.01);
        assert_between(hypot(fit.found.sig0, fit.found.sig1), 0.018, 0.028);
        cr_assert_str_empty(fit.warnings);
    }
}

Test(odometry_fit, a_current_is_reported_and_spoils_nothing) {
    rcal_simulation s = awkward_robot();
    for (int headed = 0; headed < 2; headed++) {
        s.has_truth_heading = headed;
        const outcome still = fit_simulated(&s);
        rcal_run run = test_simulate(&s);
        for (rcal_pose *pose = run.truth; pose < run.truth + run.truth_count; pose++) {
            pose->x += 0.12 * (pose->time - run.truth->time);
            pose->y -= 0.16 * (pose->time - run.truth->time);
        }
        const outcome fit = fit_runs(&run, 1);
        cr_assert_eq(still.found.current, 0);
        assert_close(fit.found.current, 0.2 / sqrt(2), 0.005);
        assert_close(fit.found.s, still.found.s, still.sd[RCAL_S]);
        assert_relative(fit.sd[RCAL_S], still.sd[RCAL_S], 0.15);
        assert_close(fit.found.gyro_bias, still.found.gyro_bias, still.bias_sd);
    }
}

Test(odometry_fit, errors_that_last_widen_what_the_filter_is_given) {
    rcal_simulation s = awkward_robot();
    s.speed_variation = s.reverse_share = 0;
    s.odometry.sig0 = s.odometry.sig1 = s.odometry.heading_noise = 0.001;
    rcal_random random = rcal_random_seed(test_seed(3), 0);
    rcal_run run = test_simulate(&s);
    double slip = 0, swerve = 0;
    const size_t held = (size_t)(4 * s.pose_rate);
    for (size_t i = 0; i < run.step_count; i++) {
        slip = i % held ? slip : 0.03 * rcal_random_normal(&random);
        swerve = i % held ? swerve : 0.005 * rcal_random_normal(&random);
        run.steps[i].distance *= 1 + slip;
        run.steps[i].dheading += swerve / s.pose_rate;
    }
    const outcome fit = fit_runs(&run, 1);
    /* Errors held for 4 s have 27/8 times the variance over 8 s that independent seconds would have. They are
     * all along the path, and the filter's sd is of both axes. */
    assert_relative(fit.found.sig1 / fit.mean[RCAL_SIG1], sqrt(27.0 / 8 / 2), 0.2);
    assert_relative(fit.found.heading_noise, 1.08 * 0.005 * sqrt(27.0 / 8), 0.25);
}
