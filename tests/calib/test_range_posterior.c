#include "calib/fit/condense.h"
#include "calib/fit/fit.h"
#include "data/simulate/simulate.h"
#include "tests/support/support.h"

#include <gsl/gsl_linalg.h>

typedef struct {
    rcal_run run;
    rcal_observations rows;
    rcal_range_estimate *estimate;
} scene;

static void set_up(scene *s, const rcal_simulation *simulation, const char *name) {
    rcal_error error;
    rcal_range_model model;
    assert_ok(rcal_range_model_parse(name, &model, &error), error);
    assert_ok(rcal_simulate(simulation, &s->run, &error), error);
    assert_ok(
        rcal_observations_create(&(rcal_observation_source){&s->run, 1, .geometry = true}, &s->rows, &error),
        error);
    assert_ok(rcal_range_estimate_create(&s->rows, model, NULL, NULL, &s->estimate, &error), error);
}

static void tear_down(scene *s) {
    rcal_range_estimate_free(s->estimate);
    rcal_observations_free(&s->rows);
    rcal_run_free(&s->run);
}

static const char *const models[] = {"offset",
                                     "scale",
                                     "nlos",
                                     "student+curve+growth",
                                     "nlos+lag+lever+curve+heights+outliers+growth",
                                     "scale+lag+rise+outliers"};

static void set_up_small(scene *s, const char *name) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.duration = 30;
    simulation.beacon_height = strstr(name, "rise") ? 3 : 0;
    set_up(s, &simulation, name);
}

Test(range_posterior, gradients_match_finite_differences) {
    rcal_random random = rcal_random_seed(5, 0);
    for (size_t m = 0; m < RCAL_COUNT(models); m++) {
        scene s;
        set_up_small(&s, models[m]);
        const rcal_density density = rcal_range_density(&s.estimate->posterior);
        for (int trial = 0; trial < 3; trial++) {
            double x[32] = {0}, gradient[32], unused[32];
            for (size_t k = 0; k < density.dimension; k++)
                x[k] = s.estimate->mode.position[k] +
                       sqrt(s.estimate->mode.covariance[k * (density.dimension + 1)]) *
                           rcal_random_normal(&random);
            cr_assert(isfinite(density.evaluate(density.context, x, gradient)));
            for (size_t k = 0; k < density.dimension; k++) {
                const double h = 1e-6, middle = x[k];
                x[k] = middle + h;
                const double up = density.evaluate(density.context, x, unused);
                x[k] = middle - h;
                const double down = density.evaluate(density.context, x, unused);
                x[k] = middle;
                assert_close(gradient[k], (up - down) / (2 * h), 1e-4 * (1 + fabs(gradient[k])));
            }
        }
        tear_down(&s);
    }
}

/* The log of the volume by which the coordinates map to parameters, by finite differences. */
static double numerical_log_jacobian(const rcal_range_posterior *posterior, double *x) {
    const size_t n = posterior->dimension;
    double entries[32 * 32], up[64], down[64];
    for (size_t k = 0; k < n; k++) {
        const double h = 1e-6, middle = x[k];
        x[k] = middle + h;
        rcal_range_to_point(posterior, x, up);
        x[k] = middle - h;
        rcal_range_to_point(posterior, x, down);
        x[k] = middle;
        for (size_t i = 0; i < n; i++)
            entries[i * n + k] =
                (up[posterior->parameters[i].slot] - down[posterior->parameters[i].slot]) / (2 * h);
    }
    size_t order[32];
    int sign;
    gsl_matrix_view matrix = gsl_matrix_view_array(entries, n, n);
    gsl_linalg_LU_decomp(&matrix.matrix, &(gsl_permutation){n, order}, &sign);
    return gsl_linalg_LU_lndet(&matrix.matrix);
}

/* This also tests the Gaussian shortcut against the general path. */
Test(range_posterior, density_is_prior_times_likelihood_times_jacobian) {
    rcal_random random = rcal_random_seed(6, 0);
    for (size_t m = 0; m < RCAL_COUNT(models); m++) {
        scene s;
        set_up_small(&s, models[m]);
        const rcal_range_posterior *posterior = &s.estimate->posterior;
        const rcal_density density = rcal_range_density(posterior);
        double constant = NAN;
        for (int trial = 0; trial < 4; trial++) {
            double x[32] = {0}, back[32], point[64], gradient[64] = {0};
            for (size_t k = 0; k < density.dimension; k++)
                x[k] = s.estimate->mode.position[k] +
                       (k < posterior->first_noise ? 0.01 : 0.5) * rcal_random_normal(&random);
            rcal_range_to_point(posterior, x, point);
            rcal_range_to_position(posterior, point, back);
            double expected = rcal_range_total_log_likelihood(
                &(rcal_range_state){posterior->rows, posterior->model, point}, gradient);
            for (size_t k = 0; k < density.dimension; k++) {
                assert_close(back[k], x[k], 1e-9);
                expected += log(
                    rcal_prior_pdf(&posterior->parameters[k].prior, point[posterior->parameters[k].slot]));
            }
            const double gap = expected + numerical_log_jacobian(posterior, x) -
                               density.evaluate(density.context, x, gradient);
            constant = trial == 0 ? gap : constant;
            assert_close(gap, constant, 1e-5);
        }
        tear_down(&s);
    }
}

Test(range_posterior, condensed_rows_give_the_whole_logs_posterior) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.range_rate = 200;
    simulation.noise = (rcal_noise){RCAL_FAMILY_NLOS, {0.1, 0.2, 0.3}};
    simulation.mean.lever_x = 0.2;
    scene s;
    set_up(&s, &simulation, "nlos+lever");
    cr_assert_lt(s.estimate->posterior.rows->count, s.rows.count / 5);
    rcal_error error;
    rcal_range_posterior whole;
    rcal_mode exact;
    assert_ok(rcal_range_posterior_create(&s.rows, s.estimate->state.model, NULL,
                                          s.estimate->posterior.noise_scale, &whole, &error),
              error);
    const rcal_density density = rcal_range_density(&whole);
    double position[32];
    rcal_range_to_position(&whole, s.estimate->point, position);
    assert_ok(rcal_mode_find(&density, position, NULL, &exact, &error), error);
    for (size_t k = 0; k < exact.dimension; k++) {
        const double sd = sqrt(exact.covariance[k * (exact.dimension + 1)]);
        assert_close(position[k], exact.position[k], 0.05 * sd);
        assert_relative(sqrt(s.estimate->mode.covariance[k * (exact.dimension + 1)]), sd, 0.05);
    }
    rcal_mode_free(&exact);
    rcal_range_posterior_free(&whole);
    tear_down(&s);
}

Test(range_model, names_round_trip_and_nonsense_is_refused) {
    for (size_t m = 0; m < RCAL_COUNT(models); m++) {
        rcal_range_model model;
        char name[RCAL_RANGE_NAME_SIZE];
        cr_assert_eq(rcal_range_model_parse(models[m], &model, NULL), RCAL_OK);
        rcal_range_model_name(model, name);
        cr_assert_str_eq(name, models[m]);
    }
    const char *const wrong[] = {"", "lag", "scale+", "scale+nlos", "scales"};
    for (size_t k = 0; k < RCAL_COUNT(wrong); k++)
        cr_assert_eq(rcal_range_model_parse(wrong[k], &(rcal_range_model){0}, NULL), RCAL_BAD_INPUT, "%s",
                     wrong[k]);
}

Test(priors, are_parsed_and_kept_in_their_domain) {
    rcal_priors priors = {0};
    rcal_error error;
    assert_ok(rcal_priors_set(&priors, "sigma = LogNormal(-2, 0.5)", &error), error);
    const rcal_prior sigma = rcal_priors_get_unscaled(&priors, "sigma");
    cr_assert(sigma.kind == RCAL_PRIOR_LOGNORMAL && sigma.a == -2 && sigma.b == 0.5);
    const char *const wrong[] = {"sigma=normal(0,1)", "kappa=normal(0,0)",  "kappa=normal(0)",    "kappa",
                                 "x=normal(0,1)",     "kappa=normal(0,1)x", "pi_nlos=beta(nan,1)"};
    for (size_t k = 0; k < RCAL_COUNT(wrong); k++)
        cr_assert_eq(rcal_priors_set(&priors, wrong[k], &error), RCAL_BAD_INPUT, "%s", wrong[k]);
}

Test(range_fit, lengthens_chains_that_narrowly_fail_when_allowed) {
    for (int allowed = 0; allowed < 2; allowed++) {
        scene s;
        set_up_small(&s, "scale");
        rcal_range_fit_options options = {rcal_sample_defaults(), .may_lengthen = allowed};
        options.sampler.draws = 100; /* too few for a tail ESS of 400 */
        rcal_range_fit fit;
        cr_assert_eq(rcal_range_fit_run(s.estimate, &options, &fit, NULL), RCAL_OK);
        s.estimate = NULL;
        cr_assert_eq(fit.draws.length, allowed ? 300 : 100);
        rcal_range_fit_free(&fit);
        tear_down(&s);
    }
}
