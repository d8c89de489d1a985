#include "model/motion/odometry.h"
#include "tests/support/support.h"

#include <gsl/gsl_randist.h>

enum { WINDOWS = 300, PARAMETERS = RCAL_ODOMETRY_PARAMETERS };

static double direct_sum(const rcal_odometry_window *windows, size_t count, const double *v) {
    double total = 0;
    for (const rcal_odometry_window *w = windows; w < windows + count; w++) {
        const double sd = sqrt(v[2] * v[2] + v[3] * v[3] * w->length);
        total += log(gsl_ran_gaussian_pdf(w->along - v[0] * cos(v[1]) * w->length, sd)) +
                 log(gsl_ran_gaussian_pdf(w->across - v[0] * sin(v[1]) * w->length, sd));
    }
    return total;
}

static double likelihood_of(const rcal_odometry_window *windows, size_t count, const double *value,
                            double *gradient) {
    rcal_odometry_sums sums;
    rcal_odometry_summarise(windows, count, 1, &sums);
    return rcal_odometry_log_likelihood(&sums, value, gradient);
}

Test(odometry, value_and_gradient_match_the_direct_sum) {
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (int trial = 0; trial < 60; trial++) {
        const double span = (const double[]){1, 100, 10000}[trial % 3];
        double value[PARAMETERS] = {1 + 0.1 * rcal_random_normal(&random), rcal_random_normal(&random),
                                    0.05 * exp(rcal_random_normal(&random)),
                                    0.05 * exp(rcal_random_normal(&random))};
        rcal_odometry_window windows[WINDOWS];
        for (size_t i = 0; i < WINDOWS; i++)
            windows[i] = rcal_odometry_draw(value, 0.01 * pow(span, rcal_random_uniform(&random)), &random);
        double gradient[PARAMETERS];
        assert_close(likelihood_of(windows, WINDOWS, value, gradient), direct_sum(windows, WINDOWS, value),
                     span > 100 ? 1e-3 : 1e-8);
        for (int p = 0; p < PARAMETERS && span <= 100; p++) {
            const double at = value[p], step = 1e-7;
            value[p] = at + step;
            const double above = direct_sum(windows, WINDOWS, value);
            value[p] = at - step;
            const double slope = (above - direct_sum(windows, WINDOWS, value)) / (2 * step);
            value[p] = at;
            assert_close(gradient[p], slope, 1e-4 + 1e-6 * fabs(slope));
        }
    }
}

Test(odometry, the_density_integrates_to_one) {
    const double value[PARAMETERS] = {1.05, 0.1, 0.03, 0.04}, step = 0.02;
    double total = 0, gradient[PARAMETERS];
    for (int i = -30; i <= 30; i++)
        for (int j = -30; j <= 30; j++) {
            const rcal_odometry_window window = {1.5, 1.5 + step * i, step * j};
            total += exp(likelihood_of(&window, 1, value, gradient)) * step * step;
        }
    assert_close(total, 1, 1e-9);
}

Test(odometry, draws_have_the_stated_moments) {
    const double value[PARAMETERS] = {1.05, 0.1, 0.03, 0.04}, count = 40000;
    rcal_random random = rcal_random_seed(test_seed(2), 0);
    double along = 0, squares = 0;
    for (int i = 0; i < (int)count; i++) {
        const rcal_odometry_window window = rcal_odometry_draw(value, 2, &random);
        along += window.along / count;
        squares += pow(window.across - 2.1 * sin(0.1), 2) / count;
    }
    assert_close(along, 2.1 * cos(0.1), 0.0015);
    assert_relative(squares, 0.03 * 0.03 + 2 * 0.04 * 0.04, 0.03);
}
