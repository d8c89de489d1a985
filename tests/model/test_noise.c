/* Each noise is tested for value, gradient, normalisation and agreement with its simulator. */
#include "model/noise.h"
#include "model/numeric/mills.h"
#include "tests/support/support.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_randist.h>
#include <stdlib.h>

static const rcal_noise noises[] = {
    {RCAL_FAMILY_NORMAL, {[RCAL_SIGMA] = 0.3}},
    {RCAL_FAMILY_NLOS, {[RCAL_SIGMA] = 0.3, [RCAL_PI_NLOS] = 0.2, [RCAL_TAU] = 0.9}},
    {RCAL_FAMILY_NLOS, {[RCAL_SIGMA] = 0.3, [RCAL_PI_NLOS] = 0.6, [RCAL_TAU] = 0.01}},
    {RCAL_FAMILY_STUDENT, {[RCAL_SIGMA] = 0.3, [RCAL_NU] = 4.5}},
    {RCAL_FAMILY_STUDENT, {[RCAL_SIGMA] = 0.3, [RCAL_NU] = 60, [RCAL_NOISE_GROWTH] = 0.1}},
    {RCAL_FAMILY_NORMAL, {[RCAL_SIGMA] = 0.3, [RCAL_PI_OUTLIER] = 0.05, [RCAL_OUTLIER_SCALE] = 2}},
    {RCAL_FAMILY_NLOS, {0.3, 0.2, 0.9, 0, 0.05, 2, 0.05}},
    {RCAL_FAMILY_NLOS_DIFFERENCE, {0.3, 0.2, 0.9}},
    {RCAL_FAMILY_NLOS_DIFFERENCE, {0.3, 0.7, 0.2, 0, 0.05, 2}},
};
static const double far = 7; /* the distance of every range */

static double log_density_at(const rcal_noise *noise, double residual, double distance) {
    double value;
    rcal_noise_log_density(noise, 1, &residual, &distance, &value);
    return value;
}

static double cdf_at(const rcal_noise *noise, double residual) {
    double value;
    rcal_noise_cdf(noise, 1, &residual, &far, &value);
    return value;
}

typedef struct {
    double value, d_residual, d[RCAL_NOISE_PARAMETERS];
} partials;

static partials partials_at(const rcal_noise *noise, double residual) {
    const double weight = 1;
    partials p = {0};
    p.value = rcal_noise_gradient(noise, 1, &residual, &weight, &p.d_residual, p.d);
    return p;
}

Test(noise, elementary_functions_match_libm_and_gsl) {
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (int k = 0; k < 20000; k++) {
        const double x = 1400 * (rcal_random_uniform(&random) - 0.5), z = x / 25;
        assert_relative(rcal_exp(x), exp(x), 1e-15);
        assert_close(rcal_log(exp(x)), log(exp(x)), 1e-15 * (1 + fabs(x)));
        assert_relative(rcal_normal_cdf(z), gsl_cdf_ugaussian_P(z), 2e-12);
    }
}

Test(noise, values_match_gsl) {
    for (int k = -40; k <= 40; k++) {
        const double e = 0.11 * k;
        assert_close(log_density_at(&noises[0], e, 0), log(gsl_ran_gaussian_pdf(e, 0.3)), 1e-12);
        const double mixed = 0.95 * gsl_ran_gaussian_pdf(e, 0.3) + 0.05 * gsl_ran_laplace_pdf(e, 2);
        assert_close(log_density_at(&noises[5], e, 0), log(mixed), 1e-12);
        for (int step = 0; step < 8; step++) {
            const double nu = 0.4 * pow(3, step);
            const rcal_noise student = {RCAL_FAMILY_STUDENT, {[RCAL_SIGMA] = 0.3, [RCAL_NU] = nu}};
            assert_close(log_density_at(&student, e, 0), log(gsl_ran_tdist_pdf(e / 0.3, nu) / 0.3), 1e-10);
            assert_close(cdf_at(&student, e), gsl_cdf_tdist_P(e / 0.3, nu), 1e-9);
        }
    }
}

Test(noise, delayed_path_matches_exact_arithmetic) {
    const char *at = strchr(test_read(test_data("reference/exgaussian.csv")), '\n');
    int rows = 0;
    for (; at[1] != '\0'; rows++) {
        double cell[8];
        for (int k = 0; k < 8; k++) {
            char *end;
            cell[k] = strtod(at + 1, &end);
            at = end;
        }
        const rcal_noise noise = {RCAL_FAMILY_NLOS, {cell[2], 1, cell[3]}};
        const partials p = partials_at(&noise, cell[0] - cell[1]);
        assert_relative(p.value, cell[4], 1e-11);
        assert_relative(-p.d_residual, cell[5], 1e-9);
        assert_close(p.d[RCAL_SIGMA], cell[6], 1e-9 * fabs(cell[6]) + 1e-11);
        assert_relative(p.d[RCAL_TAU], cell[7], 1e-9);
    }
    cr_assert_eq(rows, 36);
}

Test(noise, gradients_match_finite_differences) {
    const double h = 1e-6;
    for (const rcal_noise *noise = noises; noise < noises + RCAL_COUNT(noises); noise++)
        for (int step = -10; step < 14; step++) {
            const double e = 0.37 * step + 0.05; /* clear of 0, where the outliers' slope is rounded */
            const partials p = partials_at(noise, e);
            assert_close(p.value, log_density_at(noise, e, 0), 1e-12);
            assert_close(p.d_residual,
                         (log_density_at(noise, e + h, 0) - log_density_at(noise, e - h, 0)) / (2 * h), 1e-6);
            for (int k = 0; k < RCAL_NOISE_PARAMETERS; k++) {
                if (noise->value[k] == 0)
                    continue;
                rcal_noise up = *noise, down = *noise;
                up.value[k] += h;
                down.value[k] -= h;
                assert_close(p.d[k], (log_density_at(&up, e, 0) - log_density_at(&down, e, 0)) / (2 * h),
                             1e-6 * (1 + fabs(p.d[k])));
            }
        }
}

Test(noise, densities_integrate_to_their_cdf_and_to_one) {
    enum { STEPS = 60000 };
    const double low = -60, width = 120.0 / STEPS;
    for (const rcal_noise *noise = noises; noise < noises + RCAL_COUNT(noises); noise++) {
        double mass = 0;
        for (int k = 1; k <= STEPS; k++) {
            mass += width * exp(log_density_at(noise, low + (k - 0.5) * width, far));
            if (k % 250 == 0)
                assert_close(mass, cdf_at(noise, low + k * width), 2e-6);
        }
        assert_close(mass, 1, 2e-6);
    }
}

Test(noise, draws_follow_the_cdf) {
    enum { DRAWS = 40000, BINS = 20 };
    rcal_random random = rcal_random_seed(test_seed(2), 0);
    for (const rcal_noise *noise = noises; noise < noises + RCAL_COUNT(noises); noise++) {
        double counts[BINS + 1] = {0}, chi_square = 0;
        for (int k = 0; k < DRAWS; k++)
            counts[(int)(BINS * cdf_at(noise, rcal_noise_draw(noise, far, &random)))]++;
        for (int b = 0; b < BINS; b++)
            chi_square += pow(counts[b] - (double)DRAWS / BINS, 2) * BINS / DRAWS;
        assert_between(chi_square, 0, gsl_cdf_chisq_Qinv(1e-6, BINS - 1));
    }
}

Test(noise, gaussian_sums_are_close_to_the_cdf) {
    for (const rcal_noise *noise = noises; noise < noises + RCAL_COUNT(noises); noise++) {
        rcal_noise_component parts[RCAL_MAX_NOISE_COMPONENTS];
        const size_t count = rcal_noise_components(noise, parts);
        for (int k = -30; k <= 30; k++) {
            double below = 0;
            for (size_t c = 0; c < count; c++)
                below +=
                    parts[c].weight * gsl_cdf_gaussian_P(0.1 * k - parts[c].mean, sqrt(parts[c].variance));
            assert_close(below, cdf_at(noise, 0.1 * k * rcal_noise_stretch(noise, far)), 0.004);
        }
    }
}

Test(noise, batches_equal_single_rows_and_wild_residuals_stay_finite) {
    enum { COUNT = 301 };
    double residual[COUNT], distance[COUNT], weight[COUNT], out[COUNT];
    for (int i = 0; i < COUNT; i++) {
        residual[i] = sinh(0.1 * (i - 150)); /* out to a million metres */
        distance[i] = i;
        weight[i] = 1 + i % 3;
    }
    for (const rcal_noise *noise = noises; noise < noises + RCAL_COUNT(noises); noise++) {
        double sum = 0, d[RCAL_NOISE_PARAMETERS] = {0};
        rcal_noise_log_density(noise, COUNT, residual, distance, out);
        for (int i = 0; i < COUNT; i++) {
            assert_relative(out[i], log_density_at(noise, residual[i], distance[i]), 1e-12);
            sum += weight[i] * log_density_at(noise, residual[i], 0);
        }
        assert_relative(rcal_noise_gradient(noise, COUNT, residual, weight, out, d), sum, 1e-12);
        for (int k = 0; k < RCAL_NOISE_PARAMETERS; k++)
            cr_assert(isfinite(d[k]));
    }
}

Test(noise, a_vanishing_delay_leaves_the_normal) {
    for (int power = 7; power <= 12; power++) {
        const rcal_noise noise = {RCAL_FAMILY_NLOS, {0.3, 0.5, pow(10, -power)}};
        assert_close(log_density_at(&noise, 0.2, 0), log_density_at(&noises[0], 0.2, 0), 1e-6);
        assert_close(cdf_at(&noise, 0.2), cdf_at(&noises[0], 0.2), 1e-6);
    }
}

Test(noise, a_difference_is_one_range_less_another) {
    enum { DRAWS = 40000, BINS = 20 };
    rcal_random random = rcal_random_seed(test_seed(3), 0);
    for (const rcal_noise *noise = noises; noise < noises + 3; noise++) {
        const rcal_noise difference = rcal_difference_noise(noise);
        double counts[BINS + 1] = {0}, chi_square = 0;
        for (int k = 0; k < DRAWS; k++) {
            const double first = rcal_noise_draw(noise, far, &random);
            counts[(int)(BINS * cdf_at(&difference, first - rcal_noise_draw(noise, far, &random)))]++;
        }
        for (int b = 0; b < BINS; b++)
            chi_square += pow(counts[b] - (double)DRAWS / BINS, 2) * BINS / DRAWS;
        assert_between(chi_square, 0, gsl_cdf_chisq_Qinv(1e-6, BINS - 1));
    }
}
