#include "model/truth/truth.h"
#include "tests/support/simulated.h"

#include <gsl/gsl_statistics_double.h>
#include <stdlib.h>

/* Each range less a mean worked out here, from the formulas alone. */
static double *residuals_of(const rcal_simulation *s, const rcal_run *run) {
    rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    double *residual = malloc(run->range_count * sizeof *residual);
    cr_assert(residual);
    for (size_t i = 0; i < run->range_count; i++) {
        const rcal_range *row = &run->ranges[i];
        const rcal_beacon *beacon = &run->beacons[row->beacon];
        rcal_pose pose;
        cr_assert(rcal_truth_at(&truth, row->time + s->mean.time_offset, &pose));
        const double arm = hypot(s->mean.lever_x, s->mean.lever_y);
        const double angle = pose.heading + atan2(s->mean.lever_y, s->mean.lever_x);
        const double flat =
            hypot(pose.x + arm * cos(angle) - beacon->x, pose.y + arm * sin(angle) - beacon->y);
        const double d = hypot(flat, s->mean.tag_height - (isnan(beacon->z) ? 0 : beacon->z));
        residual[i] = row->range - (1 + s->mean.kappa) * d - s->mean.curve * log(1 + d) -
                      rcal_simulated_offset(s, row->beacon);
    }
    return residual;
}

Test(simulate, ranges_follow_every_term_of_the_mean) {
    rcal_simulation s = rcal_simulation_defaults();
    s.mean = (rcal_range_mean){.kappa = -0.02,
                               .curve = 0.3,
                               .time_offset = -0.4,
                               .lever_x = 0.3,
                               .lever_y = -0.2,
                               .tag_height = 0.7};
    s.beacon_height = 3;
    s.offset_drift = 0.1;
    s.noise.value[RCAL_SIGMA] = 1e-6;
    rcal_run run = test_simulate(&s);
    double *residual = residuals_of(&s, &run);
    cr_assert_eq(run.range_count, 3000);
    for (size_t i = 0; i < run.range_count; i++)
        assert_close(residual[i], 0, 1e-5);
    free(residual);
    rcal_run_free(&run);
}

Test(simulate, correlated_noise_keeps_its_family) {
    rcal_simulation s = rcal_simulation_defaults();
    s.range_rate = 400;
    s.correlation = 0.9;
    for (s.noise.family = RCAL_FAMILY_NORMAL; s.noise.family <= RCAL_FAMILY_NLOS; s.noise.family++) {
        rcal_run run = test_simulate(&s);
        double *residual = residuals_of(&s, &run);
        const double pi = s.noise.family == RCAL_FAMILY_NLOS ? s.noise.value[RCAL_PI_NLOS] : 0,
                     tau = s.noise.value[RCAL_TAU];
        assert_close(gsl_stats_mean(residual, 1, run.range_count), pi * tau, 0.02);
        assert_relative(gsl_stats_variance(residual, 1, run.range_count),
                        0.15 * 0.15 + pi * (2 - pi) * tau * tau, 0.15);
        if (pi == 0)
            assert_close(gsl_stats_lag1_autocorrelation(residual, 4, run.range_count / 4), 0.9, 0.01);
        assert_close(gsl_stats_lag1_autocorrelation(residual, 1, run.range_count), 0, 0.04);
        free(residual);
        rcal_run_free(&run);
    }
}

Test(simulate, the_radios_outlast_the_seed) {
    rcal_simulation first = rcal_simulation_defaults(), second = first;
    second.seed = 2;
    cr_assert_eq(rcal_simulated_offset(&first, 2), rcal_simulated_offset(&second, 2));
    second.offset_drift = 0.1;
    double change[1000];
    for (size_t j = 0; j < RCAL_COUNT(change); j++)
        change[j] = rcal_simulated_offset(&second, j) - rcal_simulated_offset(&first, j);
    assert_relative(gsl_stats_sd(change, 1, RCAL_COUNT(change)), 0.1, 0.1);
    second.offset_drift = 0;
    second.site_seed = 2;
    cr_assert_neq(rcal_simulated_offset(&first, 2), rcal_simulated_offset(&second, 2));
}

Test(simulate, a_frame_and_a_clock_change_no_range) {
    rcal_simulation s = rcal_simulation_defaults();
    rcal_run local = test_simulate(&s);
    s.origin_x = 584000;
    s.origin_y = 4477000;
    s.start_time = 1.7e9;
    rcal_run mapped = test_simulate(&s);
    for (size_t i = 0; i < local.range_count; i++)
        cr_assert_eq(local.ranges[i].range, mapped.ranges[i].range);
    assert_close(mapped.truth[9].y - local.truth[9].y, 4477000, 1e-8);
    assert_close(mapped.beacons[1].x - local.beacons[1].x, 584000, 1e-8);
    assert_close(mapped.steps[9].time - local.steps[9].time, 1.7e9, 1e-6);
    rcal_run_free(&local);
    rcal_run_free(&mapped);
}

Test(simulate, noiseless_odometry_retraces_a_path_that_stays_on_site) {
    rcal_simulation s = rcal_simulation_defaults();
    s.duration = 3000;
    s.reverse_share = 0.2;
    s.odometry = (rcal_odometry_calibration){.s = 0.9, .alpha = 0.05, .turn_gain = 1.1, .gyro_bias = 0.01};
    rcal_run run = test_simulate(&s);
    rcal_pose pose = run.truth[0];
    double backwards = 0;
    for (size_t i = 0; i < run.step_count; i++) {
        pose.x += 0.9 * run.steps[i].distance * cos(pose.heading + 0.05);
        pose.y += 0.9 * run.steps[i].distance * sin(pose.heading + 0.05);
        pose.heading += 1.1 * run.steps[i].dheading + 0.01 * 0.1;
        backwards += run.steps[i].distance < 0;
        assert_close(hypot(pose.x - run.truth[i + 1].x, pose.y - run.truth[i + 1].y), 0, 1e-6);
        cr_assert_lt(fmax(fabs(pose.x), fabs(pose.y)), 0.6 * s.size);
    }
    assert_close(backwards / (double)run.step_count, 0.2, 0.07);
    rcal_run_free(&run);
}

Test(simulate, the_pairs_of_a_link_share_an_error) {
    rcal_simulation s = rcal_simulation_defaults();
    enum { LINKS = 300, LENGTH = 10 };
    s.links = LINKS;
    s.link_sd = 0.3;
    s.noise.value[RCAL_SIGMA] = 0.001;
    rcal_run run = test_simulate(&s);
    cr_assert(run.pair_count == (size_t)LINKS * LENGTH && run.range_count == 0 && run.truth_count == 0);
    double shared[LINKS];
    for (size_t k = 0; k < LINKS; k++) {
        const rcal_pair *pair = &run.pairs[k * LENGTH];
        cr_assert(pair->link == (int)k && pair[LENGTH - 1].link == (int)k);
        assert_close(pair[LENGTH - 1].range, pair->range, 0.01);
        shared[k] = pair->range - 1.03 * pair->distance - rcal_simulated_offset(&s, pair->beacon);
    }
    assert_relative(gsl_stats_sd(shared, 1, LINKS), 0.3, 0.15);
    rcal_run_free(&run);
}

Test(simulate, refuses_what_it_cannot_make) {
    rcal_run run;
    rcal_error error;
    rcal_simulation s = rcal_simulation_defaults();
    s.duration = 1e12;
    cr_assert_eq(rcal_simulate(&s, &run, &error), RCAL_PAST_LIMIT);
    s = rcal_simulation_defaults();
    s.noise.value[RCAL_SIGMA] = -1;
    cr_assert_eq(rcal_simulate(&s, &run, &error), RCAL_BAD_INPUT);
    assert_contains(error.message, "sigma");
    s = rcal_simulation_defaults();
    s.links = 5000;
    cr_assert_eq(rcal_simulate(&s, &run, &error), RCAL_BAD_INPUT);
}
