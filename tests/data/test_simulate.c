#include "model/truth/truth.h"
#include "tests/support/simulated.h"

#include <gsl/gsl_statistics_double.h>
#include <stdlib.h>

static rcal_simulation seeded(void) {
    rcal_simulation s = rcal_simulation_defaults();
    s.seed = test_seed(1);
    s.site_seed = test_seed(2);
    return s;
}

/* Rodrigues' formula for a quaternion, or for its inverse when `sign` is -1. */
static void turn(const rcal_pose *pose, double sign, double v[3]) {
    const bool is_whole = pose->qw != 0 || pose->qz != 0;
    const double u[] = {sign * pose->qx, sign * pose->qy,
                        sign * (is_whole ? pose->qz : sin(pose->heading / 2))};
    const double w = is_whole ? pose->qw : cos(pose->heading / 2);
    const double k = 2 / (u[0] * u[0] + u[1] * u[1] + u[2] * u[2] + w * w);
    double t[3];
    for (int i = 0; i < 3; i++)
        t[i] = k * (u[(i + 1) % 3] * v[(i + 2) % 3] - u[(i + 2) % 3] * v[(i + 1) % 3]);
    for (int i = 0; i < 3; i++)
        v[i] += w * t[i] + u[(i + 1) % 3] * t[(i + 2) % 3] - u[(i + 2) % 3] * t[(i + 1) % 3];
}

static double mean_range(const rcal_simulation *s, const rcal_range_mean *m, const rcal_run *run, int j,
                         const rcal_pose *pose) {
    const rcal_beacon *beacon = &run->beacons[j];
    double arm[] = {m->lever_x, m->lever_y, m->lever_z};
    turn(pose, 1, arm);
    double to[] = {beacon->x - pose->x - arm[0], beacon->y - pose->y - arm[1],
                   (isnan(beacon->z) ? 0 : beacon->z) - pose->z - arm[2] - m->tag_height};
    turn(pose, -1, to);
    const double flat = hypot(to[0], to[1]), d = hypot(flat, to[2]), bearing = atan2(to[1], to[0]);
    return (1 + m->kappa) * d + m->curve * log(1 + d) + rcal_simulated_offset(s, (size_t)j) + m->tag_offset +
           1.05 / (1 + 0.05 * pow(d / flat, 2)) *
               (m->bearing_cos * cos(2 * bearing) + m->bearing_sin * sin(2 * bearing)) +
           s->creep * (pose->time - s->duration);
}

/* Each measurement less a mean worked out here, from the formulas alone. */
static double *residuals_of(const rcal_simulation *s, const rcal_run *run) {
    rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    rcal_tag_calibration tags[RCAL_MAX_TAGS];
    rcal_simulated_tags(s, tags, &(rcal_calibration){0});
    double *residual = malloc(run->range_count * sizeof *residual);
    cr_assert(residual);
    for (size_t i = 0; i < run->range_count; i++) {
        const rcal_range *row = &run->ranges[i];
        const rcal_range_mean *mean = s->tag_count ? &tags[row->tag].mean : &s->mean;
        const double time =
            (row->time + s->mean.time_offset - s->clock_drift * s->duration) / (1 - s->clock_drift);
        rcal_pose pose;
        cr_assert(rcal_truth_at(&truth, time, &pose));
        residual[i] = row->range - mean_range(s, mean, run, row->beacon, &pose);
        if (row->kind == RCAL_KIND_DIFFERENCE)
            residual[i] += mean_range(s, mean, run, row->reference, &pose);
    }
    return residual;
}

Test(simulate, measurements_follow_every_term_of_the_mean) {
    rcal_simulation s = seeded();
    s.mean = (rcal_range_mean){.kappa = -0.02,
                               .curve = 0.3,
                               .time_offset = -0.4,
                               .lever_x = 0.3,
                               .lever_y = -0.2,
                               .lever_z = 0.25,
                               .tag_height = 0.7,
                               .bearing_cos = 0.1,
                               .bearing_sin = -0.06};
    s.beacon_height = 3;
    s.offset_drift = 0.1;
    s.clock_drift = 1e-3;
    s.creep = 2e-3;
    s.noise.value[RCAL_SIGMA] = 1e-6;
    for (size_t flying = 0; flying < 2; flying++) {
        s.climb = 4.0 * (double)flying;
        s.tilt = 0.2 * (double)flying;
        s.difference_share = 0.5 * (double)flying;
        s.tag_count = 3 * flying;
        rcal_run run = test_simulate(&s);
        double *residual = residuals_of(&s, &run), differences = 0, highest = 0;
        cr_assert(run.range_count == 3000 && run.tag_count == s.tag_count);
        for (size_t i = 0; i < run.range_count; i++) {
            assert_close(residual[i], 0, flying ? 1e-3 : 1e-5); /* headings are interpolated apart */
            differences += run.ranges[i].kind == RCAL_KIND_DIFFERENCE;
            highest = fmax(highest, run.truth[i].z);
        }
        assert_close(differences, 3000 * s.difference_share, 12);
        assert_close(highest, 0.9 * s.climb, 0.1 * s.climb);
        free(residual);
        rcal_run_free(&run);
    }
}

Test(simulate, offsets_step_towards_their_last_value) {
    rcal_simulation s = seeded();
    s.noise.value[RCAL_SIGMA] = 1e-6;
    s.shift = 0.4;
    s.shift_count = 2;
    s.shift_beacon = 3;
    rcal_run run = test_simulate(&s);
    double *residual = residuals_of(&s, &run);
    for (size_t i = 0; i < run.range_count; i++)
        assert_close(residual[i], run.ranges[i].beacon == 2 ? -0.4 * ((i < 1000) + (i < 2000)) : 0, 1e-5);
    free(residual);
    rcal_run_free(&run);
}

Test(simulate, multipath_lasts_over_travel_and_a_parked_robot_keeps_it) {
    rcal_simulation s = seeded();
    s.range_rate = 40;
    s.duration = 1000;
    s.speed_variation = 0;
    s.has_odometry = false;
    s.multipath = (rcal_correlation){.share = 0.75, .length = 0.5};
    for (int parked = 0; parked < 2; parked++) {
        s.speed = !parked;
        rcal_run run = test_simulate(&s);
        double *residual = residuals_of(&s, &run);
        assert_relative(gsl_stats_sd(residual, 4, 10000), parked ? 0.075 : 0.15, 0.07);
        assert_close(gsl_stats_lag1_autocorrelation(residual, 4, 10000), parked ? 0 : 0.75 * exp(-0.2), 0.06);
        free(residual);
        rcal_run_free(&run);
    }
}

Test(simulate, a_wall_delays_only_the_paths_that_cross_it) {
    rcal_simulation s = seeded();
    s.noise.value[RCAL_SIGMA] = 1e-6;
    s.wall = 0.5;
    s.duration = 1000;
    rcal_run run = test_simulate(&s);
    double *residual = residuals_of(&s, &run), delayed = 0;
    for (size_t i = 0; i < run.range_count; i++) {
        const double sides = (run.truth[i].x + run.truth[i + 1].x) * run.beacons[run.ranges[i].beacon].x;
        cr_assert(fabs(residual[i]) < 1e-5 || (residual[i] > 0.4999 && sides < 0));
        delayed += residual[i] > 0.4;
    }
    assert_close(delayed / (double)run.range_count, 0.33, 0.2);
    free(residual);
    rcal_run_free(&run);
}

Test(simulate, a_blockage_lasts_and_keeps_its_share) {
    rcal_simulation s = seeded();
    s.noise = (rcal_noise){RCAL_FAMILY_NLOS, {[RCAL_SIGMA] = 1e-9, [RCAL_PI_NLOS] = 0.3, [RCAL_TAU] = 1}};
    s.blockage.length = 2;
    s.speed_variation = 0;
    s.has_odometry = false;
    s.duration = 4000;
    rcal_run run = test_simulate(&s);
    double *blocked = residuals_of(&s, &run);
    for (size_t i = 0; i < run.range_count; i++)
        blocked[i] = blocked[i] > 1e-6;
    assert_close(gsl_stats_mean(blocked, 1, run.range_count), 0.3, 0.035);
    assert_close(gsl_stats_lag1_autocorrelation(blocked, 4, 10000), 0.99 * exp(-0.2), 0.035);
    free(blocked);
    rcal_run_free(&run);
}

Test(simulate, a_poor_truth_and_survey_change_no_range) {
    rcal_simulation s = seeded();
    s.beacon_count = 400;
    s.survey_sd = 0.1;
    s.misplaced = 3;
    s.unsurveyed = 1;
    s.truth_noise = 0.2;
    s.truth_interval = 0.3;
    const rcal_simulation unspoiled = rcal_simulation_exact(&s);
    rcal_run run = test_simulate(&s), exact = test_simulate(&unspoiled);
    for (size_t i = 0; i < run.range_count; i++)
        cr_assert_eq(run.ranges[i].range, exact.ranges[i].range);
    double miss[1001];
    cr_assert_eq(run.truth_count, RCAL_COUNT(miss));
    for (size_t i = 0; i < run.truth_count; i++)
        miss[i] = run.truth[i].y - exact.truth[3 * i].y;
    assert_relative(gsl_stats_sd(miss, 1, run.truth_count), 0.2, 0.11);
    for (size_t j = 0; j < run.beacon_count; j++)
        miss[j] = hypot(run.beacons[j].x - exact.beacons[j].x, run.beacons[j].y - exact.beacons[j].y);
    assert_close(miss[0], 3, 0.5);
    assert_relative(gsl_stats_mean(miss + 1, 1, 398), 0.1 * sqrt(RCAL_PI / 2), 0.12);
    cr_assert(isnan(miss[399]));
    rcal_run_free(&run);
    rcal_run_free(&exact);
}

Test(simulate, a_range_between_beacons_has_both_offsets) {
    rcal_simulation s = seeded();
    s.noise.value[RCAL_SIGMA] = 1e-6;
    s.between_beacons = true;
    s.has_truth = false;
    rcal_run run = test_simulate(&s);
    cr_assert(run.pair_count == 120 && run.range_count == 3000 && run.truth_count == 0);
    for (const rcal_pair *pair = run.pairs; pair < run.pairs + run.pair_count; pair++) {
        const rcal_beacon *a = &run.beacons[pair->from], *b = &run.beacons[pair->beacon];
        cr_assert(pair->has_from && a != b && isnan(pair->distance));
        assert_close(pair->range - 1.03 * hypot(a->x - b->x, a->y - b->y),
                     rcal_simulated_offset(&s, (size_t)pair->from) +
                         rcal_simulated_offset(&s, (size_t)pair->beacon),
                     1e-5);
    }
    rcal_run_free(&run);
}

Test(simulate, correlated_noise_keeps_its_family) {
    rcal_simulation s = seeded();
    s.range_rate = 400;
    s.correlation = 0.9;
    for (s.noise.family = RCAL_FAMILY_NORMAL; s.noise.family <= RCAL_FAMILY_NLOS; s.noise.family++) {
        rcal_run run = test_simulate(&s);
        double *residual = residuals_of(&s, &run);
        const double pi = s.noise.family == RCAL_FAMILY_NLOS ? s.noise.value[RCAL_PI_NLOS] : 0,
                     tau = s.noise.value[RCAL_TAU];
        assert_close(gsl_stats_mean(residual, 1, run.range_count), pi * tau, 0.025);
        assert_relative(gsl_stats_variance(residual, 1, run.range_count),
                        0.15 * 0.15 + pi * (2 - pi) * tau * tau, 0.2);
        if (pi == 0)
            assert_close(gsl_stats_lag1_autocorrelation(residual, 4, run.range_count / 4), 0.9, 0.012);
        assert_close(gsl_stats_lag1_autocorrelation(residual, 1, run.range_count), 0, 0.055);
        free(residual);
        rcal_run_free(&run);
    }
}

Test(simulate, the_radios_outlast_the_seed) {
    rcal_simulation first = seeded(), second = first;
    second.seed = test_seed(3);
    cr_assert_eq(rcal_simulated_offset(&first, 2), rcal_simulated_offset(&second, 2));
    second.offset_drift = 0.1;
    double change[1000];
    for (size_t j = 0; j < RCAL_COUNT(change); j++)
        change[j] = rcal_simulated_offset(&second, j) - rcal_simulated_offset(&first, j);
    assert_relative(gsl_stats_sd(change, 1, RCAL_COUNT(change)), 0.1, 0.11);
    second.offset_drift = 0;
    second.site_seed = test_seed(3);
    cr_assert_neq(rcal_simulated_offset(&first, 2), rcal_simulated_offset(&second, 2));
}

Test(simulate, a_frame_and_a_clock_change_no_range) {
    rcal_simulation s = seeded();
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
    rcal_simulation s = seeded();
    s.duration = 3000;
    s.reverse_share = 0.2;
    s.sideways_share = 0.3;
    s.odometry = (rcal_odometry_calibration){.s = 0.9, .alpha = 0.05, .turn_gain = 1.1, .gyro_bias = 0.01};
    rcal_run run = test_simulate(&s);
    rcal_pose pose = run.truth[0];
    double backwards = 0, sideways = 0;
    for (size_t i = 0; i < run.step_count; i++) {
        const double turned = 1.1 * run.steps[i].dheading + 0.01 * 0.1,
                     course = pose.heading + turned / 2 + 0.05;
        const double along = cos(course), across = sin(course);
        pose.x += 0.9 * (run.steps[i].distance * along - run.steps[i].lateral * across);
        pose.y += 0.9 * (run.steps[i].distance * across + run.steps[i].lateral * along);
        sideways += fabs(run.steps[i].lateral) > fabs(run.steps[i].distance);
        pose.heading += turned;
        backwards += run.steps[i].distance < 0;
        assert_close(hypot(pose.x - run.truth[i + 1].x, pose.y - run.truth[i + 1].y), 0, 1e-6);
        cr_assert_lt(fmax(fabs(pose.x), fabs(pose.y)),
                     s.size); /* a long spell in reverse overshoots the edge */
    }
    assert_close(backwards / (double)run.step_count, 0.2, 0.09);
    assert_close(sideways / (double)run.step_count, 0.3, 0.15);
    rcal_run_free(&run);
}

Test(simulate, the_pairs_of_a_link_share_an_error) {
    rcal_simulation s = seeded();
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
    assert_relative(gsl_stats_sd(shared, 1, LINKS), 0.3, 0.19);
    rcal_run_free(&run);
}

Test(simulate, refuses_what_it_cannot_make) {
    rcal_run run;
    rcal_error error;
    rcal_simulation s = seeded();
    s.duration = 1e12;
    cr_assert_eq(rcal_simulate(&s, &run, &error), RCAL_PAST_LIMIT);
    s = seeded();
    s.noise.value[RCAL_SIGMA] = -1;
    cr_assert_eq(rcal_simulate(&s, &run, &error), RCAL_BAD_INPUT);
    assert_contains(error.message, "sigma");
    s = seeded();
    s.links = 5000;
    cr_assert_eq(rcal_simulate(&s, &run, &error), RCAL_BAD_INPUT);
}
