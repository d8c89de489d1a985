/* Calibration with no exact truth, on runs whose parameters and track are known. */
#include "calib/calibrate.h"
#include "calib/joint/truth.h"
#include "model/numeric/order.h"
#include "model/truth/truth.h"
#include "tests/calib/no_truth.h"

static const char *notes_of(const fitted *f, rcal_note_kind kind) {
    rcal_notes notes = {0};
    rcal_joint_describe(f->joint, &notes);
    const char *text = test_notes(&notes, kind);
    rcal_notes_free(&notes);
    return text;
}

Test(joint, finds_the_radios_the_mounting_and_the_odometry) {
    rcal_simulation s = blind(1);
    s.mean.time_offset = 0.15;
    s.mean.lever_x = 0.3;
    s.sideways_share = 0.2;
    s.offset_mean = 150;
    fitted f = {{test_simulate(&s)}};
    estimate(&f, 1, NULL);
    assert_finds(&f, "kappa", s.mean.kappa, 0.01);
    assert_finds(&f, "beta[2]", rcal_simulated_offset(&s, 1), 0.15);
    assert_finds(&f, "time_offset", 0.15, 0.05);
    assert_finds(&f, "lever_x", 0.3, 0.05);
    assert_finds(&f, "s", s.odometry.s, 0.015);
    assert_finds(&f, "gyro_bias", s.odometry.gyro_bias, 0.003);
    assert_between(track_error(&f, &s, false), 0, 0.1);
    leave(&f);
}

/* Without the determinant's slope, kappa comes out over five sds high in each of these. */
Test(joint, kappa_is_unbiased_where_the_joint_mode_is_not) {
    enum { RUNS = 24 };
    double sum = 0, squares = 0;
    for (size_t k = 0; k < RUNS; k++) {
        rcal_simulation s = blind(10 + k);
        s.has_odometry = false;
        s.noise.value[RCAL_SIGMA] = 0.4;
        s.range_rate = 3;
        s.duration = 400;
        fitted f = {{test_simulate(&s)}};
        estimate(&f, 1, "scale");
        const rcal_summary kappa = mode_of(&f, "kappa");
        assert_between(kappa.sd, 0.005, 0.025);
        sum += (kappa.mean - s.mean.kappa) / kappa.sd;
        squares += pow((kappa.mean - s.mean.kappa) / kappa.sd, 2);
        leave(&f);
    }
    assert_close(sum / RUNS, 0, 4.5 / sqrt(RUNS));
    /* Most of that sd is the offsets' prior, from which these runs do not draw, so the errors may be far
     * smaller. */
    assert_between(squares / RUNS, 0, 2.9);
}

Test(joint, a_wall_is_not_taken_for_a_scale_error) {
    for (int odometry = 0; odometry < 2; odometry++) {
        rcal_simulation s = blind(2);
        s.beacon_count = 6;
        s.duration = 200;
        s.wall = 0.7;
        s.has_odometry = odometry;
        fitted f = {{test_simulate(&s)}};
        cr_assert(estimate(&f, 1, NULL)->model.range.terms & RCAL_TERM_BLOCKED);
        assert_close(mode_of(&f, "kappa").mean, s.mean.kappa, odometry ? 0.02 : 0.03);
        assert_close(mode_of(&f, "tau").mean + mode_of(&f, "blockage_delay").mean,
                     f.joint->leader->value[RCAL_TAU], 1e-9);
        leave(&f);
    }
}

/* The track follows so much of this wall that its delays are hardly longer than the noise. */
Test(joint, a_low_wall_is_found_with_odometry) {
    test_is_long();
    double errors[5];
    for (size_t k = 0; k < RCAL_COUNT(errors); k++) {
        rcal_simulation s = blind(60 + k);
        s.beacon_count = 6;
        s.wall = 0.3;
        fitted f = {{test_simulate(&s)}};
        estimate(&f, 1, NULL);
        errors[k] = fabs(mode_of(&f, "kappa").mean - s.mean.kappa);
        leave(&f);
    }
    assert_between(rcal_median(errors, RCAL_COUNT(errors)), 0, 0.015);
}

Test(joint, odometry_shows_a_bias_by_bearing) {
    rcal_simulation s = blind(65);
    s.size = 10;
    s.duration = 240;
    s.mean.bearing_cos = 0.15;
    fitted f = {{test_simulate(&s)}};
    estimate(&f, 1, NULL);
    assert_finds(&f, "bearing_cos", 0.15, 0.02);
    assert_finds(&f, "kappa", s.mean.kappa, 0.02);
    leave(&f);
}

Test(joint, with_odometry_a_climb_is_found_and_multipath_is_no_climb) {
    test_is_long();
    for (int k = 0; k < 3; k++) {
        rcal_simulation s = blind(66);
        s.beacon_count = 8;
        s.size = 10;
        s.beacon_height = 2;
        s.height_spread = 1;
        s.range_rate = 30;
        s.duration = 80;
        s.climb = k > 0 ? 3 : 0;
        s.multipath = (rcal_correlation){.share = k > 0 ? 0 : 0.8, .length = 1};
        fitted f = {{test_simulate(&s)}};
        cr_assert_eq(estimate(&f, 1, k == 2 ? "scale" : NULL)->model.spatial, k > 0);
        assert_between(track_error(&f, &s, false), 0, 0.25);
        leave(&f);
    }
}

Test(joint, a_flight_is_tracked_in_three_dimensions_from_differences) {
    rcal_simulation s = blind(3);
    s.has_odometry = false;
    s.beacon_count = 8;
    s.size = 10;
    s.beacon_height = 2;
    s.height_spread = 1;
    s.climb = 3;
    s.range_rate = 40;
    s.duration = 60;
    s.difference_share = 0.5;
    fitted f = {{test_simulate(&s)}};
    cr_assert(estimate(&f, 1, "scale")->model.spatial);
    assert_finds(&f, "kappa", s.mean.kappa, 0.02);
    assert_between(track_error(&f, &s, false), 0, 0.25);
    leave(&f);
}

Test(joint, two_tags_give_their_separation_without_odometry) {
    rcal_simulation s = blind(4);
    s.has_odometry = false;
    s.tag_count = 2;
    s.tag_spread = 0.5;
    s.beacon_count = 6;
    s.range_rate = 30;
    s.duration = 60;
    fitted f = {{test_simulate(&s)}};
    estimate(&f, 1, "scale");
    assert_finds(&f, "lever_y[T1]", 0.5, 0.02);
    leave(&f);
}

Test(joint, two_runs_with_no_survey_share_one_map_in_the_first_frame) {
    rcal_simulation s = blind(5), second;
    s.beacon_count = s.unsurveyed = 5;
    s.odometry.s = 1;
    s.odometry.gyro_bias = 0.02;
    second = s;
    second.seed = test_seed(6);
    fitted f = {{test_simulate(&s), test_simulate(&second)}};
    estimate(&f, 2, "scale");
    assert_finds(&f, "kappa", s.mean.kappa, 0.005);
    assert_between(track_error(&f, &s, true), 0, 0.08);
    const rcal_pose start =
        rcal_problem_at(f.joint->leader->problem, 0, f.runs[0].ranges[0].time, RCAL_KNOWN).pose;
    assert_close(hypot(start.x, start.y) + fabs(start.heading), 0, 0.02);
    assert_contains(notes_of(&f, RCAL_NOTE_FINDING), "starts at the origin");
    assert_contains(notes_of(&f, RCAL_NOTE_UNSEEN), "odometry's scale is held at 1");
    leave(&f);
}

Test(joint, ranges_between_beacons_make_a_map_without_odometry) {
    rcal_simulation s = blind(7);
    s.beacon_count = s.unsurveyed = 6;
    s.has_odometry = false;
    s.between_beacons = true;
    s.mean.kappa = 0;
    fitted f = {{test_simulate(&s)}};
    estimate(&f, 1, "scale");
    rcal_beacon_calibration beacons[6];
    rcal_simulated_calibration(&s, beacons);
    assert_close(hypot(mode_of(&f, "beacon_x[1]").mean - mode_of(&f, "beacon_x[4]").mean,
                       mode_of(&f, "beacon_y[1]").mean - mode_of(&f, "beacon_y[4]").mean),
                 hypot(beacons[0].x - beacons[3].x, beacons[0].y - beacons[3].y), 0.5);
    assert_contains(notes_of(&f, RCAL_NOTE_UNSEEN), "kappa is held at 0");
    leave(&f);
}

Test(joint, beacons_that_have_a_z_give_one_to_the_others) {
    rcal_simulation s = blind(22);
    s.has_odometry = false;
    s.beacon_count = 8;
    s.size = 10;
    s.beacon_height = 2;
    s.height_spread = 1;
    s.climb = 3;
    s.range_rate = 40;
    s.duration = 80;
    fitted f = {{test_simulate(&s)}};
    const double z = f.runs->beacons[1].z;
    f.runs->beacons[1].z = NAN;
    cr_assert(estimate(&f, 1, "scale")->model.spatial);
    assert_finds(&f, "beacon_z[2]", z, 1);
    assert_between(track_error(&f, &s, false), 0, 0.3);
    leave(&f);
}

Test(joint, a_flight_among_beacons_of_unknown_height_is_said_to_be_fitted_level) {
    rcal_simulation s = blind(21);
    s.has_odometry = false;
    s.beacon_count = 6;
    s.beacon_height = 2;
    s.height_spread = 1;
    s.climb = 3;
    s.duration = 60;
    for (int known = 0; known < 2; known++) {
        s.has_beacon_z = known;
        fitted f = {{test_simulate(&s)}};
        estimate(&f, 1, "scale");
        cr_assert_eq(!strstr(notes_of(&f, RCAL_NOTE_UNSEEN), "taken to be level"), known);
        leave(&f);
    }
}

/* Six beacons that are each 0.03 m off put a position 0.03 sqrt(2 / 6) m off on each axis. */
Test(joint, errors_that_last_leave_the_survey_its_usual_error) {
    rcal_simulation s = blind(22);
    s.beacon_count = 6;
    s.noise.value[RCAL_SIGMA] = 0.03;
    for (int lasting = 0; lasting < 2; lasting++) {
        s.multipath = (rcal_correlation){0.7 * lasting, 500, 1};
        fitted f = {{test_simulate(&s)}};
        estimate(&f, 1, "scale");
        rcal_calibration c = rcal_calibration_ideal(1);
        rcal_joint_amend(f.joint, &c);
        assert_between(c.site.frame_sd, lasting * 0.017, lasting * 0.022);
        leave(&f);
    }
}

Test(joint, ranges_alone_among_faint_delays_do_not_claim_the_scale) {
    rcal_simulation s = blind(23);
    s.has_odometry = false;
    s.beacon_count = 6;
    s.noise.family = RCAL_FAMILY_NLOS;
    s.noise.value[RCAL_PI_NLOS] = 0.35;
    s.noise.value[RCAL_TAU] = 0.3;
    s.blockage.length = 2;
    fitted f = {{test_simulate(&s)}};
    cr_assert_gt(estimate(&f, 1, "nlos+blocked")->model.dispersion, 1);
    assert_finds(&f, "kappa", s.mean.kappa, 0.035);
    leave(&f);
}

/* Each radio has a bias of a few centimetres by direction, which alone speaks to the scale here. */
/* With four beacons and no odometry, a survey's error passes for a scale error, however fine the radios. */
Test(joint, fine_ranges_claim_no_more_than_a_survey_is_good_for) {
    rcal_simulation s = blind(23);
    s.has_odometry = false;
    s.size = 8;
    s.noise.value[RCAL_SIGMA] = 0.004;
    s.survey_sd = 0.03;
    fitted f = {{test_simulate(&s)}};
    cr_assert_gt(estimate(&f, 1, "scale")->model.dispersion, 1);
    assert_finds(&f, "kappa", s.mean.kappa, 0.031);
    leave(&f);
}

Test(joint, clustered_beacons_leave_the_scale_near_its_prior) {
    rcal_simulation s = blind(8);
    s.has_odometry = false;
    s.has_truth = true;
    fitted f = {{test_simulate(&s)}};
    rcal_run *run = f.runs;
    rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    rcal_random random = rcal_random_seed(test_seed(8), 0);
    for (size_t j = 0; j < run->beacon_count; j++)
        run->beacons[j].x = 25 + run->beacons[j].x / 10, run->beacons[j].y /= 10;
    for (rcal_range *range = run->ranges; range < run->ranges + run->range_count; range++) {
        rcal_pose pose = run->truth[0];
        rcal_truth_at(&truth, range->time, &pose);
        const double x = run->beacons[range->beacon].x - pose.x, y = run->beacons[range->beacon].y - pose.y;
        range->range = hypot(x, y) + 0.05 * cos(7 * atan2(y, x) + 2 * range->beacon) +
                       0.01 * rcal_random_normal(&random);
    }
    run->truth_count = 0;
    cr_assert_gt(estimate(&f, 1, "scale")->model.dispersion, 1);
    assert_finds(&f, "kappa", 0, 0.035);
    cr_assert_gt(mode_of(&f, "kappa").sd, 0.01); /* untempered, it is a quarter as wide */
    if (mode_of(&f, "kappa").sd > 0.016)
        assert_contains(notes_of(&f, RCAL_NOTE_UNSEEN), "stay near their priors");
    leave(&f);
}

static bool is_exact(const rcal_run *run) {
    rcal_observations rows;
    rcal_error error;
    assert_ok(
        rcal_observations_if_exact(&(rcal_observation_source){.runs = run, .run_count = 1}, &rows, &error),
        error);
    const bool exact = rows.count > 0;
    rcal_observations_free(&rows);
    return exact;
}

Test(joint, a_truth_is_poor_only_when_the_errors_are_its_own) {
    static const struct {
        double noise, drift, interval, lever, lag;
        bool exact;
    } cases[] = {{0, 0, 0, 0, 0, true},    {0, 0, 0, 0.4, 0.2, true}, {0.005, 0, 0, 0, 0, true},
                 {0.3, 0, 0, 0, 0, false}, {0, 0.5, 0, 0, 0, false},  {0, 0, 30, 0, 0, false}};
    for (size_t k = 0; k < RCAL_COUNT(cases); k++) {
        rcal_simulation s = blind(40 + k);
        s.has_truth = true;
        s.duration = 300;
        s.truth_noise = cases[k].noise;
        s.truth_drift = cases[k].drift;
        s.truth_interval = cases[k].interval;
        s.mean.lever_x = cases[k].lever;
        s.mean.time_offset = cases[k].lag;
        fitted f = {{test_simulate(&s)}};
        cr_assert_eq(is_exact(f.runs), cases[k].exact, "case %zu", k);
        if (!cases[k].exact) {
            estimate(&f, 1, "scale");
            assert_finds(&f, "kappa", s.mean.kappa, 0.005);
            assert_between(track_error(&f, &s, false), 0, 0.08);
        }
        leave(&f);
    }
}

Test(joint, motion_capture_and_rtk_count_as_exact) {
    test_is_long();
    static const char *const names[] = {"plaza/plaza2", "labyrinth/first", "hanyang/nlos_b3", "ntu/first",
                                        "starloc/dwm_3d"};
    for (size_t k = 0; k < RCAL_COUNT(names); k++) {
        rcal_run run = test_recorded(names[k]);
        cr_assert(is_exact(&run), "%s", names[k]);
        rcal_run_free(&run);
    }
}

Test(joint, a_log_that_fixes_nothing_is_refused_by_its_cause) {
    static const struct {
        double speed;
        size_t beacons, unsurveyed;
        bool odometry;
        const char *cause;
    } cases[] = {{0, 4, 0, true, "never moves"},
                 {0, 4, 0, false, "never moves"},
                 {1, 1, 0, false, "one beacon"},
                 {1, 4, 4, false, "no odometry"}};
    for (size_t k = 0; k < RCAL_COUNT(cases); k++) {
        rcal_simulation s = blind(50 + k);
        s.speed = cases[k].speed;
        s.beacon_count = cases[k].beacons;
        s.unsurveyed = cases[k].unsurveyed;
        s.has_odometry = cases[k].odometry;
        rcal_run run = test_simulate(&s);
        rcal_calibrate_result *result;
        rcal_error error;
        const rcal_calibrate_options options = rcal_calibrate_defaults();
        cr_assert_eq(rcal_calibrate(&run, 1, &options, NULL, &result, &error), RCAL_BAD_INPUT);
        assert_contains(error.message, cases[k].cause);
        rcal_run_free(&run);
    }
}

static rcal_range_fit sample(fitted *f, rcal_observations *rows) {
    rcal_range_fit fit;
    rcal_error error;
    rcal_range_fit_options options = {.sampler = rcal_sample_defaults()};
    options.sampler.seed = test_seed(9);
    options.sampler.warmup = options.sampler.draws = 150;
    assert_ok(rcal_joint_lay(f->joint, rows, &error), error);
    assert_ok(rcal_joint_fit(f->joint, rows, f->joint->leader->model.range, &options, true, &fit, &error),
              error);
    return fit;
}

/* Here sigma, tau and the noise's growth lie on a ridge, and the wall has next to no least delay. */
Test(joint, draws_keep_to_the_mode_along_a_ridge) {
    test_is_long();
    fitted f = {{test_recorded("labyrinth/second")}};
    f.runs->truth_count = 0;
    estimate(&f, 1, "nlos+lag+lever+growth+blocked");
    RCAL_AUTO(rcal_observations) rows = {0};
    RCAL_AUTO(rcal_range_fit) fit = sample(&f, &rows);
    static const char *const names[] = {"sigma", "tau", "noise_growth", "blockage_delay"};
    for (size_t k = 0; k < RCAL_COUNT(names); k++)
        assert_relative(rcal_diagnosis_find(&fit.diagnosis, names[k])->mean, mode_of(&f, names[k]).mean, 0.5);
    leave(&f);
}

Test(joint, left_out_residuals_give_a_uniform_pit_and_the_expected_score) {
    rcal_simulation s = blind(9);
    fitted f = {{test_simulate(&s)}};
    estimate(&f, 1, "scale");
    RCAL_AUTO(rcal_observations) rows = {0};
    RCAL_AUTO(rcal_range_fit) fit = sample(&f, &rows);
    const double n = (double)rows.count;
    double inside = 0;
    for (size_t i = 0; i < rows.count; i++)
        inside += fabs(fit.loo.pit[i] - 0.5) < 0.25;
    assert_close(inside / n, 0.5, 4.5 * 0.5 / sqrt(n));
    /* A prediction's variance is sigma^2 / (1 - leverage). */
    assert_close(fit.loo.elpd / n, -log(0.06 / sqrt(1 - fit.loo.p_loo / n)) - RCAL_LOG_ROOT_2PI - 0.5,
                 4.5 * sqrt(0.5 / n) + 0.02);
    assert_relative(rcal_diagnosis_find(&fit.diagnosis, "kappa")->sd, mode_of(&f, "kappa").sd, 0.25);

    leave(&f);
}
