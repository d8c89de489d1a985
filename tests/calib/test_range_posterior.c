#include "calib/fit/fit.h"
#include "calib/fit/stored.h"
#include "data/simulate/simulate.h"
#include "tests/calib/loaded_point.h"
#include "tests/support/support.h"

#include <gsl/gsl_blas.h>
#include <gsl/gsl_linalg.h>

typedef struct {
    rcal_run run;
    rcal_observations rows;
    rcal_range_estimate *estimate;
} scene;

/* A model, any terms that its name leaves out, and the kind of run. */
typedef struct {
    const char *name;
    unsigned hidden;
    double difference_share, climb;
    size_t tags;
} variant;

static void set_up(scene *s, const rcal_simulation *simulation, const char *name, unsigned hidden) {
    rcal_error error;
    rcal_range_model model;
    assert_ok(rcal_range_model_parse(name, &model, &error), error);
    model.terms |= hidden;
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

static const variant models[] = {
    {"offset"},
    {"scale"},
    {"nlos"},
    {"student+curve+growth"},
    {"nlos+lag+lever+curve+heights+outliers+growth"},
    {"scale+lag+rise+outliers"},
    {"scale", RCAL_TERM_CORRELATED},
    {"nlos+growth", RCAL_CORRELATION_TERMS},
    {"nlos+blocked"},
    {"nlos+heights"},
    {"nlos+growth+blocked", RCAL_TERM_CORRELATED},
    {"student+lag+lever+survey+bearing+drift+creep", RCAL_TERM_CORRELATED},
    {"nlos+curve", RCAL_TERM_CORRELATED, .difference_share = 1},
    {"nlos+growth+blocked", RCAL_TERM_CORRELATED, .difference_share = 0.5},
    {"student+lag+rise+growth+survey", RCAL_TERM_CORRELATED, .difference_share = 0.5, .climb = 2, .tags = 2}};

static void set_up_sized(scene *s, const variant *v, double duration) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.seed = test_seed(1);
    simulation.duration = duration;
    simulation.range_rate = 20;
    simulation.beacon_height = strstr(v->name, "rise") ? 3 : 0;
    simulation.difference_share = v->difference_share;
    simulation.climb = v->climb;
    simulation.tag_count = v->tags ? v->tags : 1;
    set_up(s, &simulation, v->name, v->hidden);
}

static void set_up_small(scene *s, variant v) {
    set_up_sized(s, &v, 30);
    rcal_range_straighten(&s->estimate->posterior, &s->estimate->mode);
}

enum { MOST = 64 };

static void assert_gradient(const rcal_density *density, const rcal_mode *mode, rcal_random *random) {
    double x[MOST] = {0}, gradient[MOST], unused[MOST];
    for (size_t k = 0; k < density->dimension; k++)
        x[k] = mode->position[k] + 0.02 * fmin(sqrt(mode->covariance[k * (density->dimension + 1)]), 1) *
                                       rcal_random_normal(random);
    cr_assert(isfinite(density->evaluate(density->context, x, gradient)));
    for (size_t k = 0; k < density->dimension; k++) {
        const double sd = fmin(sqrt(mode->covariance[k * (density->dimension + 1)]), 1), h = 1e-6 * sd,
                     middle = x[k];
        x[k] = middle + h;
        const double up = density->evaluate(density->context, x, unused);
        x[k] = middle - h;
        const double down = density->evaluate(density->context, x, unused);
        x[k] = middle;
        assert_close(gradient[k] * sd, (up - down) / (2 * h) * sd, 2e-3 * (1 + fabs(gradient[k] * sd)));
    }
}

Test(range_posterior, gradients_match_finite_differences) {
    rcal_random random = rcal_random_seed(test_seed(5), 0);
    for (size_t m = 0; m < RCAL_COUNT(models); m++) {
        scene s;
        set_up_small(&s, models[m]);
        const rcal_density density = rcal_range_density(&s.estimate->posterior);
        if (!strstr(models[m].name, "outliers")) /* their kink is rounded in the gradient alone */
            assert_gradient(&density, &s.estimate->mode, &random);
        const rcal_expansion expansion = rcal_range_expansion(&s.estimate->posterior);
        cr_assert(expansion.expand(expansion.context, s.estimate->mode.position));
        if (!strstr(models[m].name, "outliers"))
            assert_gradient(&expansion.density, &s.estimate->mode, &random);
        tear_down(&s);
    }
}

/* The log of the volume by which the coordinates map to parameters, by finite differences. */
static double numerical_log_jacobian(const rcal_range_posterior *posterior, double *x) {
    const size_t n = posterior->dimension;
    double entries[MOST * MOST], up[128], down[128];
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
    size_t order[MOST];
    int sign;
    gsl_matrix_view matrix = gsl_matrix_view_array(entries, n, n);
    gsl_linalg_LU_decomp(&matrix.matrix, &(gsl_permutation){n, order}, &sign);
    return gsl_linalg_LU_lndet(&matrix.matrix);
}

/* This also tests the Gaussian shortcut against the general path. */
Test(range_posterior, density_is_prior_times_likelihood_times_jacobian) {
    rcal_random random = rcal_random_seed(test_seed(6), 0);
    for (size_t m = 0; m < RCAL_COUNT(models); m++) {
        scene s;
        if (strstr(models[m].name, "survey"))
            continue; /* its prior is not a product over the parameters */
        set_up_small(&s, models[m]);
        const rcal_range_posterior *posterior = &s.estimate->posterior;
        const rcal_density density = rcal_range_density(posterior);
        for (int trial = 0; trial < 4; trial++) {
            double x[MOST] = {0}, back[MOST], point[128], gradient[128] = {0};
            for (size_t k = 0; k < density.dimension; k++)
                x[k] = s.estimate->mode.position[k] +
                       (k < posterior->first_noise ? 0.01 : 0.5) * rcal_random_normal(&random);
            rcal_range_to_point(posterior, x, point);
            rcal_range_to_position(posterior, point, back);
            double expected = rcal_range_total_log_likelihood(
                &(rcal_range_state){posterior->rows, posterior->model, point}, NULL);
            for (size_t k = 0; k < density.dimension; k++) {
                assert_close(back[k], x[k], 1e-9);
                expected += log(
                    rcal_prior_pdf(&posterior->parameters[k].prior, point[posterior->parameters[k].slot]));
            }
            const double gap = expected + numerical_log_jacobian(posterior, x) -
                               density.evaluate(density.context, x, gradient);
            assert_close(gap, rcal_range_log_constant(posterior), 1e-5);
        }
        tear_down(&s);
    }
}

/* With Gaussian noise the Kalman filter is exact, so a short series has the density of its
 * dense covariance. */
Test(range_posterior, correlated_errors_have_the_multivariate_normal_density) {
    scene s;
    set_up_small(&s, (variant){"scale", RCAL_TERM_CORRELATED});
    double point[128], residual[RCAL_MAX_SLOTS];
    memcpy(point, s.estimate->point, s.rows.slot_count * sizeof *point);
    point[RCAL_CORRELATED_SIGMA] = 0.3;
    point[RCAL_CORRELATION_LENGTH] = 2;
    const rcal_range_state state = {&s.rows, s.estimate->state.model, point};
    const size_t n = s.rows.groups[0].end;
    const double *travel = s.rows.column[RCAL_COLUMN_TRAVEL];
    rcal_range_evaluate(&state, 0, n, &(rcal_range_pointwise){.residual = residual});
    gsl_matrix *covariance = gsl_matrix_alloc(n, n);
    for (size_t k = 0; k < n * n; k++)
        covariance->data[k] = 0.09 * exp(-fabs(travel[k / n] - travel[k % n]) / 2) +
                              (k / n == k % n) * point[RCAL_SIGMA] * point[RCAL_SIGMA];
    gsl_linalg_cholesky_decomp1(covariance);
    gsl_vector_view whitened = gsl_vector_view_array(residual, n);
    gsl_blas_dtrsv(CblasLower, CblasNoTrans, CblasNonUnit, covariance, &whitened.vector);
    double expected = 0;
    for (size_t i = 0; i < n; i++)
        expected -= residual[i] * residual[i] / 2 + log(gsl_matrix_get(covariance, i, i)) + RCAL_LOG_ROOT_2PI;
    assert_close(rcal_range_log_likelihood(&state, 0, NULL), expected, 1e-8);
    gsl_matrix_free(covariance);
    tear_down(&s);
}

Test(range_posterior, the_surrogate_has_the_likelihoods_curvature) {
    for (size_t m = 2; m < RCAL_COUNT(models); m++) {
        scene s;
        set_up_small(&s, models[m]);
        const rcal_expansion expansion = rcal_range_expansion(&s.estimate->posterior);
        const rcal_mode *mode = &s.estimate->mode;
        cr_assert(expansion.expand(expansion.context, mode->position));
        /* A step of 0.01 sd changes the density by 5e-5, and a wrong Hessian would show as a share
         * of that. */
        for (size_t k = 0; mode->usable && !strstr(models[m].name, "outliers") && k < mode->dimension; k++) {
            double x[MOST];
            const double *column = mode->covariance + k * mode->dimension;
            for (size_t j = 0; j < mode->dimension; j++)
                x[j] = mode->position[j] + 0.01 * column[j] / sqrt(column[k]) / fmax(1, sqrt(column[k]));
            double unused[MOST];
            assert_close(rcal_range_log_posterior(&s.estimate->posterior, x),
                         expansion.density.evaluate(expansion.density.context, x, unused), 1e-5);
        }
        tear_down(&s);
    }
}

Test(range_posterior, a_stored_calibration_predicts_as_its_point_did) {
    for (size_t m = 1; m < RCAL_COUNT(models); m++) {
        scene s;
        if (strstr(models[m].name, "drift") || strstr(models[m].name, "blocked") ||
            models[m].difference_share == 0.5)
            continue; /* a file holds no drift, no least delay, and one correlated share for both kinds */
        set_up_small(&s, models[m]);
        const rcal_range_state *state = &s.estimate->state;
        rcal_calibration calibration = rcal_calibration_ideal(1);
        rcal_beacon_calibration beacons[8];
        rcal_tag_calibration tags[2];
        double point[128];
        calibration.pivot_distance = 7;
        rcal_point_store(state, NULL, beacons, tags, &calibration);
        const rcal_range_state loaded = {state->rows, test_load_point(state->rows, &calibration, point),
                                         point};
        assert_close(rcal_range_total_log_likelihood(&loaded, NULL),
                     rcal_range_total_log_likelihood(state, NULL), 1e-6);
        tear_down(&s);
    }
}

/* Errors drawn from the model, with walls that last, have a uniform cdf given those before. */
Test(range_posterior, blocked_differences_have_a_uniform_pit) {
    scene s;
    set_up_sized(&s, &(variant){"nlos+blocked", .difference_share = 1}, 200);
    double point[128];
    memcpy(point, s.estimate->point, s.rows.slot_count * sizeof *point);
    point[RCAL_PI_NLOS] = 0.4;
    point[RCAL_BLOCKAGE_GROWTH] = point[RCAL_BLOCKAGE_LENGTH] = 2;
    point[RCAL_BLOCKAGE_DELAY] = point[RCAL_TAU] = 1;
    const rcal_range_state state = {&s.rows, s.estimate->state.model, point};
    const size_t n = s.rows.count;
    double values[n], tenths[10] = {0};
    rcal_random random = rcal_random_seed(test_seed(7), 0);
    rcal_range_replicate(&state, &random, values);
    memcpy(s.rows.column[RCAL_COLUMN_RANGE], values, sizeof values);
    rcal_range_evaluate(&state, 0, n, &(rcal_range_pointwise){.cdf = values});
    for (size_t i = 0; i < n; i++)
        tenths[(int)fmin(9, 10 * values[i])] += 1 / (double)n;
    for (size_t k = 0; k < RCAL_COUNT(tenths); k++)
        assert_close(tenths[k], 0.1, 5 * 0.3 / sqrt((double)n));
    tear_down(&s);
}

Test(range_model, names_round_trip_and_nonsense_is_refused) {
    for (size_t m = 0; m < RCAL_COUNT(models); m++) {
        rcal_range_model model;
        char name[RCAL_RANGE_NAME_SIZE];
        cr_assert_eq(rcal_range_model_parse(models[m].name, &model, NULL), RCAL_OK);
        rcal_range_model_name(model, name);
        cr_assert_str_eq(name, models[m].name);
    }
    const char *const wrong[] = {"", "lag", "scale+", "scale+nlos", "scales", "student+blocked"};
    for (size_t k = 0; k < RCAL_COUNT(wrong); k++)
        cr_assert_eq(rcal_range_model_parse(wrong[k], &(rcal_range_model){0}, NULL), RCAL_BAD_INPUT, "%s",
                     wrong[k]);
}

Test(priors, are_parsed_and_kept_in_their_domain) {
    rcal_priors priors = {0};
    rcal_error error;
    assert_ok(rcal_priors_set(&priors, "sigma = LogNormal(-2, 0.5)", &error), error);
    const rcal_prior sigma = rcal_priors_at(&priors, RCAL_SIGMA, false);
    cr_assert(sigma.kind == RCAL_PRIOR_LOGNORMAL && sigma.a == -2 && sigma.b == 0.5);
    const char *const wrong[] = {"sigma=normal(0,1)", "kappa=normal(0,0)",  "kappa=normal(0)",    "kappa",
                                 "x=normal(0,1)",     "kappa=normal(0,1)x", "pi_nlos=beta(nan,1)"};
    for (size_t k = 0; k < RCAL_COUNT(wrong); k++)
        cr_assert_eq(rcal_priors_set(&priors, wrong[k], &error), RCAL_BAD_INPUT, "%s", wrong[k]);
}

/* Returns the length of chains that were asked for too few draws for a tail ESS of 400. */
static size_t short_fit(uint64_t seed, bool may_lengthen, bool *merely_short) {
    scene s;
    set_up_small(&s, (variant){"scale"});
    rcal_range_fit_options options = {rcal_sample_defaults(), may_lengthen};
    options.sampler.draws = 100;
    options.sampler.seed = seed;
    rcal_range_fit fit;
    cr_assert_eq(rcal_range_fit_run(s.estimate, &options, &fit, NULL), RCAL_OK);
    s.estimate = NULL;
    const size_t length = fit.draws.length;
    *merely_short = rcal_is_merely_short(&fit.diagnosis);
    rcal_range_fit_free(&fit);
    tear_down(&s);
    return length;
}

Test(range_fit, lengthens_chains_that_narrowly_fail_when_allowed) {
    bool merely_short = false;
    uint64_t number = 0;
    while (!merely_short && number < 10)
        cr_assert_eq(short_fit(test_seed(++number), false, &merely_short), 100);
    cr_assert_eq(short_fit(test_seed(number), true, &merely_short), 300);
}

Test(range_fit, samples_a_height_that_the_data_barely_show) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.seed = simulation.site_seed = test_seed(20);
    simulation.noise.value[RCAL_SIGMA] = 0.05;
    simulation.size = 100;
    scene s;
    set_up(&s, &simulation, "scale+rise", 0);
    rcal_range_fit fit;
    cr_assert_eq(
        rcal_range_fit_run(s.estimate, &(rcal_range_fit_options){rcal_sample_defaults()}, &fit, NULL),
        RCAL_OK);
    s.estimate = NULL;
    cr_assert_gt(fit.diagnosis.min_ess_bulk, 1000);
    rcal_range_fit_free(&fit);
    tear_down(&s);
}

/* Where every beacon but one is far off, that one's prior is wide too, and it is still a density. */
Test(range_posterior, a_rough_survey_widens_the_prior_of_every_beacon) {
    scene s;
    set_up_small(&s, (variant){"scale+survey"});
    const rcal_range_posterior *p = &s.estimate->posterior;
    const rcal_range_parameter *x = p->parameters;
    while (x->id != RCAL_BEACON_X)
        x++;
    const size_t count = 2 * s.rows.beacon_count;
    double point[128] = {0}, gradient[128] = {0}, drop[2], mass = 0;
    for (size_t rough = 0; rough < 2; rough++) {
        for (size_t j = 1; j < s.rows.beacon_count; j++)
            point[x[j].slot] = (double)rough;
        point[x->slot] = 0;
        drop[rough] = rcal_parameters_log_prior(x, count, point, gradient);
        point[x->slot] = 0.3;
        drop[rough] -= rcal_parameters_log_prior(x, count, point, gradient);
    }
    assert_close(drop[0], 1.5 * log(1 + 36), 0.1);
    const double scales[] = {0.05, 0.2, 0.8}, shares[] = {0.8, 0.15, 0.05};
    double at_survey = 0, moved = 0;
    for (size_t k = 0; k < RCAL_COUNT(scales); k++) {
        const double b = scales[k],
                     others = shares[k] * pow(b / pow(b * b + 1, 1.5), (double)s.rows.beacon_count - 1);
        at_survey += others / (b * b);
        moved += others * b / pow(b * b + 0.09, 1.5);
    }
    assert_close(drop[1], log(at_survey / moved), 1e-9);
    for (int step = -1000; step < 1000; step++) {
        const double radius = point[x->slot] = exp(step / 100.0);
        mass += exp(rcal_parameters_log_prior(x, 1, point, gradient) + rcal_parameters_log_constant(x, 1)) *
                2 * RCAL_PI * radius * radius / 100;
    }
    assert_close(mass, 1, 1e-3);
    tear_down(&s);
}
