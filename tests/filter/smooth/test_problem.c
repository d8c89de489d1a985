#include "filter/smooth/marginal.h"
#include "filter/smooth/rows.h"
#include "model/truth/truth.h"
#include "tests/support/simulated.h"

enum {
    BEACONS = 4,
    KAPPA = 0,
    OFFSETS,
    LAG = OFFSETS + BEACONS,
    LEVER_X,
    LEVER_Y,
    SCALE,
    GAIN,
    BIAS,
    UNKNOWNS
};

typedef struct {
    rcal_simulation simulation;
    rcal_run run;
    rcal_link links[BEACONS];
    rcal_unknown unknowns[UNKNOWNS];
    rcal_leg leg;
    rcal_problem_spec spec;
    rcal_problem *problem;
} scene;

static rcal_simulation drive(uint64_t seed, double duration, bool odometry) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.seed = test_seed(seed);
    simulation.duration = duration;
    simulation.has_odometry = odometry;
    simulation.pose_rate = 100;
    simulation.odometry = (rcal_odometry_calibration){1.02, 0, 0.01, 0.02, 1, 0.003, 0.004, 0, 0, 0};
    return simulation;
}

/* Starts from the truth. */
static void describe(scene *s, const rcal_simulation *simulation) {
    *s = (scene){.simulation = *simulation, .run = test_simulate(simulation)};
    const bool odometry = simulation->has_odometry;
    for (size_t j = 0; j < UNKNOWNS; j++)
        s->unknowns[j] = (rcal_unknown){.sd = j == KAPPA || j >= SCALE ? 0.1 : 0.5};
    for (size_t j = 0; j < BEACONS; j++) {
        const rcal_beacon *beacon = &s->run.beacons[j];
        rcal_link *link = &s->links[j];
        *link = rcal_link_known(
            (double[RCAL_PATH_END]){[RCAL_BEACON_X] = beacon->x, [RCAL_BEACON_Y] = beacon->y});
        link->unknown[RCAL_KAPPA] = KAPPA;
        link->unknown[RCAL_BETA] = OFFSETS + (int)j;
        link->unknown[RCAL_TIME_OFFSET] = odometry ? LAG : RCAL_KNOWN;
        link->unknown[RCAL_LEVER_X] = odometry ? LEVER_X : RCAL_KNOWN;
        link->unknown[RCAL_LEVER_Y] = odometry ? LEVER_Y : RCAL_KNOWN;
    }
    s->leg = (rcal_leg){
        &s->run,        s->links,          s->run.truth,     s->run.truth_count, .odometry = odometry,
        .scale = SCALE, .turn_gain = GAIN, .gyro_bias = BIAS};
    s->spec = (rcal_problem_spec){&s->leg,
                                  s->unknowns,
                                  .leg_count = 1,
                                  .unknown_count = UNKNOWNS,
                                  .terms = odometry ? RCAL_TERM_LEVER : 0,
                                  .family = simulation->noise.family};
    double *value = s->spec.value;
    memcpy(value, simulation->noise.value, sizeof simulation->noise.value);
    value[RCAL_ODOMETRY_SCALE] = value[RCAL_TURN_GAIN] = 1;
    value[RCAL_SLIP_BY_TIME] = simulation->odometry.sig0;
    value[RCAL_SLIP_BY_DISTANCE] = simulation->odometry.sig1;
    value[RCAL_HEADING_NOISE] = simulation->odometry.heading_noise;
    value[RCAL_ACCELERATION_NOISE] = 0.3;
    s->spec.spacing = rcal_problem_spacing(&s->spec);
}

static void solve(scene *s) {
    rcal_error error;
    assert_ok(rcal_problem_create(&s->spec, &s->problem, &error), error);
    cr_assert(rcal_problem_settle(s->problem) > 0);
    double moved = NAN;
    for (int k = 0; k < 12 || (k < 100 && !(moved < 0.05)); k++) {
        moved = rcal_problem_solve(s->problem);
        if (k == 2)
            rcal_problem_correct(s->problem);
    }
    cr_assert(moved < 0.05, "still moving by %g sds", moved);
}

static void leave(scene *s) {
    rcal_problem_free(s->problem);
    rcal_run_free(&s->run);
}

static void compare_slopes(rcal_problem *p, size_t index) {
    const rcal_sparse *jacobian = &p->rows[index].jacobian;
    for (size_t a = 0; a < jacobian->count; a++) {
        const size_t place = rcal_sparse_place(&p->factor, jacobian, a);
        uint16_t columns[RCAL_WIDEST_ROW];
        double slopes[RCAL_WIDEST_ROW], residual[2];
        rcal_row row = {.jacobian = {.column = columns, .slope = slopes}};
        const double held = p->point[place];
        for (int side = 0; side < 2; side++) {
            p->point[place] = held + (side ? 1e-5 : -1e-5);
            rcal_rows_rewrite(p, index, &row);
            residual[side] = row.residual;
        }
        p->point[place] = held;
        /* With odometry the slope by time is smoothed on purpose, and a vague prior follows the point. */
        if (place != rcal_banded_shared_start(&p->factor) + LAG && row.fixed < 1e6)
            assert_close(jacobian->slope[a], (residual[0] - residual[1]) / 2e-5, 1e-5);
    }
}

Test(problem, every_row_has_the_slopes_of_its_residual) {
    for (int odometry = 0; odometry < 2; odometry++) {
        scene s;
        const rcal_simulation simulation = drive(1, 20, odometry);
        describe(&s, &simulation);
        for (size_t i = 0; i < s.run.range_count; i += 3) {
            rcal_range *range = &s.run.ranges[i];
            range->kind = RCAL_KIND_DIFFERENCE;
            range->reference = (short)((range->beacon + 1) % BEACONS);
        }
        const rcal_baseline baselines[] = {{&s.links[0], &s.links[1], NAN, 40}, {&s.links[2], NULL, 5, 5}};
        s.links[1].unknown[RCAL_BEACON_X] = s.links[0].unknown[RCAL_BEACON_Y] = LEVER_Y;
        s.links[0].value[RCAL_LEVER_X] = 0.4 * odometry;
        s.leg.truth = s.spec.spatial = true;
        s.spec.baselines = baselines;
        s.spec.baseline_count = RCAL_COUNT(baselines);
        s.spec.tag_delay = LEVER_X;
        for (rcal_parameter_id id = RCAL_VERTICAL_NOISE; id <= RCAL_TRUTH_DRIFT_TIME; id++)
            s.spec.value[id] = 0.1;
        s.spec.value[RCAL_CORRELATED_SIGMA] = 0.1;
        s.spec.common = 0.5;
        s.spec.value[RCAL_CORRELATION_TIME] = s.spec.value[RCAL_TRUTH_DRIFT_TIME] = 5;
        rcal_error error;
        assert_ok(rcal_problem_create(&s.spec, &s.problem, &error), error);
        rcal_random random = rcal_random_seed(test_seed(1), 0);
        for (size_t i = 0; i < s.problem->factor.length; i++)
            s.problem->point[i] += 0.05 * rcal_random_normal(&random);
        rcal_rows_linearise(s.problem, 0);
        for (size_t index = 0; index < s.problem->row_count; index++)
            compare_slopes(s.problem, index);
        leave(&s);
    }
}

Test(problem, a_left_out_residual_is_that_of_a_solve_without_the_range) {
    scene s;
    const rcal_simulation simulation = drive(2, 60, true);
    describe(&s, &simulation);
    solve(&s);
    rcal_problem *p = s.problem;
    const rcal_left_out left_out = p->left_out[250];
    const double fitted = p->rows[250].fitted;
    /* A range that equals its prediction by the others leaves the fit as it would be without it. */
    s.run.ranges[250].range -= left_out.residual;
    for (int k = 0; k < 4; k++)
        rcal_problem_solve(p);
    assert_close(p->rows[250].fitted, 0, 0.001);
    assert_close(fitted, left_out.residual * (1 - left_out.leverage), 1e-9);
    leave(&s);
}

Test(problem, the_noise_gradient_is_the_slope_of_the_evidence) {
    scene s;
    const rcal_simulation simulation = drive(3, 120, true);
    describe(&s, &simulation);
    s.spec.value[RCAL_SIGMA] *= 1.2;
    s.spec.value[RCAL_HEADING_NOISE] *= 2;
    s.spec.value[RCAL_CORRELATED_SIGMA] = 0.1;
    s.spec.value[RCAL_CORRELATION_TIME] = 5;
    s.spec.spacing = 0.5;
    solve(&s);
    rcal_noise_slopes slopes = {.count = 3, .id = {RCAL_SIGMA, RCAL_HEADING_NOISE, RCAL_CORRELATED_SIGMA}};
    cr_assert(rcal_problem_noise_slopes(s.problem, &slopes));
    for (size_t k = 0; k < slopes.count; k++) {
        double *value = &rcal_problem_values(s.problem)[slopes.id[k]], evidence[2];
        for (int side = 0; side < 2; side++) {
            *value = s.spec.value[slopes.id[k]] * exp(side ? 0.05 : -0.05);
            for (int n = 0; n < 3; n++)
                rcal_problem_solve(s.problem);
            evidence[side] = rcal_problem_evidence(s.problem);
        }
        *value = s.spec.value[slopes.id[k]];
        const double slope = (evidence[1] - evidence[0]) / 0.1;
        assert_close(slopes.gradient[k], slope, 0.5 + 0.02 * fabs(slope));
    }
    leave(&s);
}

Test(problem, at_the_problems_own_noise_the_marginal_draws_as_the_problem_does) {
    enum { DRAWS = 11, MOST_UNKNOWNS = 32 };
    scene s;
    const rcal_simulation simulation = drive(4, 60, true);
    describe(&s, &simulation);
    solve(&s);
    const size_t count = s.spec.unknown_count;
    cr_assert(count > 0 && count <= MOST_UNKNOWNS);
    double values[DRAWS * RCAL_PARAMETER_COUNT], likelihoods[DRAWS], drawn[DRAWS * MOST_UNKNOWNS],
        expected[DRAWS * MOST_UNKNOWNS];
    for (size_t k = 0; k < RCAL_COUNT(values); k++)
        values[k] = rcal_problem_values(s.problem)[k % RCAL_PARAMETER_COUNT];
    for (size_t k = 0; k < DRAWS * count; k++)
        drawn[k] = expected[k] = sin((double)k);
    rcal_marginal *marginal = rcal_marginal_create(s.problem);
    cr_assert(rcal_marginal_at(marginal, DRAWS, (size_t[DRAWS]){3, 1, 4, 5, 9, 2, 6, 8, 7, 0, 10}, values,
                               likelihoods, drawn));
    for (size_t k = 0; k < DRAWS; k++) {
        rcal_problem_draw(s.problem, expected + k * count);
        assert_close(likelihoods[k], likelihoods[0], 1e-9);
        for (size_t j = 0; j < count; j++)
            assert_close(drawn[k * count + j], expected[k * count + j],
                         1e-3 * sqrt(rcal_problem_covariance(s.problem, j, j)));
    }
    rcal_marginal_free(marginal);
    leave(&s);
}

Test(problem, the_marginal_likelihood_changes_as_the_evidence_does) {
    scene s;
    const rcal_simulation simulation = drive(4, 60, true);
    describe(&s, &simulation);
    s.spec.spacing = 0.3;
    solve(&s);
    double *value = rcal_problem_values(s.problem), other[RCAL_PARAMETER_COUNT];
    memcpy(other, value, sizeof other);
    other[RCAL_SIGMA] *= 1.2;
    other[RCAL_SLIP_BY_DISTANCE] *= 2;
    rcal_marginal *marginal = rcal_marginal_create(s.problem);
    double first, second;
    cr_assert(rcal_marginal_at(marginal, 1, &(size_t){0}, value, &first, NULL) &&
              rcal_marginal_at(marginal, 1, &(size_t){0}, other, &second, NULL));
    const double change = second - first;
    const double before = rcal_problem_evidence(s.problem);
    rcal_marginal_free(marginal);
    memcpy(value, other, sizeof other);
    for (int k = 0; k < 4; k++)
        rcal_problem_solve(s.problem);
    assert_close(change, rcal_problem_evidence(s.problem) - before, 1 + 0.05 * fabs(change));
    leave(&s);
}

/* The mean squared error, in variances, of the track and of kappa. */
static void judge(const scene *s, double *track, double *kappa) {
    rcal_truth truth = rcal_truth_over(s->run.truth, s->run.truth_count);
    double sum = 0, count = 0;
    rcal_pose pose;
    for (size_t i = 0; i < s->run.range_count; i += 7) {
        const rcal_smoothed at = rcal_problem_at(s->problem, 0, s->run.ranges[i].time, RCAL_KNOWN);
        if (!rcal_truth_at(&truth, s->run.ranges[i].time, &pose))
            continue;
        sum += pow(at.pose.x - pose.x, 2) / at.variance[0] + pow(at.pose.y - pose.y, 2) / at.variance[1];
        count += 2;
    }
    *track += sum / count;
    *kappa += pow(rcal_problem_unknowns(s->problem)[KAPPA] - s->simulation.mean.kappa, 2) /
              rcal_problem_covariance(s->problem, KAPPA, KAPPA);
}

Test(problem, errors_match_their_sds_whatever_the_noise) {
    enum { RUNS = 12 };
    static const rcal_noise noises[] = {{RCAL_FAMILY_NORMAL, {0.15}},
                                        {RCAL_FAMILY_NLOS, {0.15, 0.3, 1.5}},
                                        {RCAL_FAMILY_STUDENT, {0.15, [RCAL_NU] = 3, 0.03, 20}}};
    double kappa = 0;
    for (size_t k = 0; k < RCAL_COUNT(noises); k++) {
        double track = 0;
        for (size_t n = 0; n < RUNS; n++) {
            scene s;
            rcal_simulation simulation = drive(10 + k * RUNS + n, 150, true);
            simulation.noise = noises[k];
            simulation.mean.time_offset = 0.1;
            simulation.mean.lever_x = 0.3;
            describe(&s, &simulation);
            solve(&s);
            judge(&s, &track, &kappa);
            leave(&s);
        }
        assert_between(track / RUNS, 0.55, 1.7);
    }
    assert_between(kappa / (3 * RUNS), 0.25, 2.5);
}

Test(problem, a_dispersion_divides_what_the_log_says_of_the_unknowns) {
    scene s;
    const rcal_simulation simulation = drive(4, 30, true);
    describe(&s, &simulation);
    for (size_t j = 0; j < UNKNOWNS; j++)
        s.unknowns[j].sd = j == KAPPA ? 0.002 : 1e-7;
    solve(&s);
    const double prior = 1 / (0.002 * 0.002),
                 told = 1 / rcal_problem_covariance(s.problem, KAPPA, KAPPA) - prior;
    const double plain = rcal_problem_unknowns(s.problem)[KAPPA] - s.unknowns[KAPPA].mean;
    s.unknowns[KAPPA].dispersion = 9;
    rcal_problem_solve(s.problem);
    const double narrow = rcal_problem_at(s.problem, 0, 11, RCAL_KNOWN).variance[0];
    rcal_problem_widen(s.problem, NULL);
    assert_relative(rcal_problem_covariance(s.problem, KAPPA, KAPPA), 1 / (prior + told / 9), 0.02);
    assert_close(rcal_problem_unknowns(s.problem)[KAPPA] - s.unknowns[KAPPA].mean,
                 plain * (prior + told) / (9 * prior + told), 0.03 * fabs(plain) + 1e-4);
    cr_assert_gt(rcal_problem_at(s.problem, 0, 11, RCAL_KNOWN).variance[0], narrow);
    leave(&s);
}

Test(problem, measurements_that_follow_their_tangents_give_the_same_track) {
    const rcal_simulation simulation = drive(5, 60, true);
    rcal_smoothed at[2];
    for (int near = 0; near < 2; near++) {
        scene s;
        describe(&s, &simulation);
        s.spec.starts_near = near;
        rcal_error error;
        assert_ok(rcal_problem_create(&s.spec, &s.problem, &error), error);
        rcal_problem_settle(s.problem);
        for (int k = 0; k < 12; k++)
            rcal_problem_solve(s.problem);
        at[near] = rcal_problem_at(s.problem, 0, 31, RCAL_KNOWN);
        leave(&s);
    }
    assert_close(at[1].pose.x, at[0].pose.x, 0.2 * sqrt(at[0].variance[0]));
    assert_relative(at[1].variance[0], at[0].variance[0], 0.1);
}

/* Every range gains one error of sd 0.2 that lasts 5 s. */
Test(problem, an_error_that_all_paths_share_lingers_until_it_has_its_state) {
    const rcal_simulation simulation = drive(6, 200, true);
    double evidence[3];
    for (int model = 0; model < 3; model++) {
        scene s;
        describe(&s, &simulation);
        rcal_random random = rcal_random_seed(test_seed(6), 0);
        const double kept = exp(-1 / (5 * simulation.range_rate));
        double shared = 0;
        for (rcal_range *range = s.run.ranges; range < s.run.ranges + s.run.range_count; range++)
            range->range += shared =
                kept * shared + 0.2 * sqrt(1 - kept * kept) * rcal_random_normal(&random);
        s.spec.value[RCAL_CORRELATED_SIGMA] = model > 0 ? 0.2 : 0;
        s.spec.value[RCAL_CORRELATION_TIME] = 5;
        s.spec.common = model == 2 ? 0.99 : 0;
        solve(&s);
        evidence[model] = rcal_problem_evidence(s.problem);
        const double inflation = rcal_problem_inflation(s.problem);
        cr_assert(model == 0 ? inflation > 2 : inflation < 1.3, "model %d: %g", model, inflation);
        leave(&s);
    }
    cr_assert(evidence[2] > evidence[1] + 30 && evidence[1] > evidence[0] + 30);
}
