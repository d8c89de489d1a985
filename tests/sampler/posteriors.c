#include "tests/sampler/posteriors.h"

#include "tests/support/support.h"

static size_t load_array(json_t *array, double *values) {
    cr_assert_leq(json_array_size(array), MOST_ROWS);
    for (size_t i = 0; i < json_array_size(array); i++)
        values[i] = json_number_value(json_array_get(array, i));
    return json_array_size(array);
}

static double logistic(double x) {
    return 1 / (1 + exp(-x));
}

/* The prior of a positive scale, in its log, with the Jacobian. Adds to the derivative. */
static double log_scale_prior(double log_value, double scale, bool cauchy, double *derivative) {
    const double square = exp(2 * log_value) / (scale * scale);
    *derivative += 1 - (cauchy ? 2 * square / (1 + square) : square);
    return log_value - (cauchy ? log1p(square) : 0.5 * square);
}

/* The coefficients, then log sigma. */
static double regression(const void *context, const double *position, double *gradient) {
    const observations *data = context;
    const size_t last = data->predictors;
    const double precision = exp(-2 * position[last]);
    double residuals[MOST_ROWS], squares = 0, log_density = 0;
    memcpy(residuals, data->y, data->rows * sizeof *residuals);
    for (size_t k = 0; k < last; k++)
        for (size_t i = 0; i < data->rows; i++)
            residuals[i] -= position[k] * data->x[k][i];
    for (size_t i = 0; i < data->rows; i++)
        squares += precision * residuals[i] * residuals[i];
    for (size_t k = 0; k < last; k++) {
        gradient[k] = -position[k] / (data->coefficient_sd * data->coefficient_sd);
        log_density += 0.5 * position[k] * gradient[k];
        for (size_t i = 0; i < data->rows; i++)
            gradient[k] += precision * residuals[i] * data->x[k][i];
    }
    gradient[last] = squares - (double)data->rows;
    return log_density - 0.5 * squares - (double)data->rows * position[last] +
           log_scale_prior(position[last], data->sigma_scale, data->sigma_is_cauchy, &gradient[last]);
}

static void constrain_regression(size_t dimension, double *position) {
    position[dimension - 1] = exp(position[dimension - 1]);
}

static void load_ar_k(json_t *file, observations *data) {
    enum { ORDER = 5 };
    double series[MOST_ROWS];
    *data = (observations){
        .predictors = ORDER + 1, .coefficient_sd = 10, .sigma_scale = 2.5, .sigma_is_cauchy = 1};
    const size_t length = load_array(test_at(file, "y"), series);
    for (size_t t = ORDER; t < length; t++, data->rows++) {
        data->y[data->rows] = series[t];
        for (size_t lag = 0; lag <= ORDER; lag++)
            data->x[lag][data->rows] = lag ? series[t - lag] : 1;
    }
}

static void load_kid_iq(json_t *file, observations *data) {
    *data =
        (observations){.predictors = 2, .coefficient_sd = INFINITY, .sigma_scale = 2.5, .sigma_is_cauchy = 1};
    data->rows = load_array(test_at(file, "kid_score"), data->y);
    load_array(test_at(file, "mom_iq"), data->x[1]);
    for (size_t i = 0; i < data->rows; i++)
        data->x[0][i] = 1;
}

static void load_linear_regression(json_t *file, observations *data) {
    *data = (observations){.predictors = 5, .coefficient_sd = 10, .sigma_scale = 10};
    data->rows = load_array(test_at(file, "y"), data->y);
    for (size_t i = 0; i < data->rows; i++)
        for (size_t k = 0; k < data->predictors; k++)
            data->x[k][i] = json_number_value(json_array_get(json_array_get(test_at(file, "X"), i), k));
}

static void load_series(json_t *file, observations *data) {
    data->rows = load_array(test_at(file, "y"), data->y);
}

enum { SCHOOLS = 8, MU = SCHOOLS, LOG_TAU };

static void load_eight_schools(json_t *file, observations *data) {
    load_series(file, data);
    load_array(test_at(file, "sigma"), data->x[0]);
}

static double eight_schools(const void *context, const double *position, double *gradient) {
    const observations *data = context;
    const double mu = position[MU], tau = exp(position[LOG_TAU]);
    double log_density = -mu * mu / 50;
    gradient[MU] = -mu / 25;
    gradient[LOG_TAU] = 0;
    for (size_t j = 0; j < SCHOOLS; j++) {
        const double z = position[j], miss = data->y[j] - mu - tau * z;
        const double pull = miss / (data->x[0][j] * data->x[0][j]);
        log_density -= 0.5 * (z * z + miss * pull);
        gradient[j] = tau * pull - z;
        gradient[MU] += pull;
        gradient[LOG_TAU] += tau * z * pull;
    }
    return log_density + log_scale_prior(position[LOG_TAU], 5, true, &gradient[LOG_TAU]);
}

static void constrain_eight_schools(size_t dimension, double *position) {
    constrain_regression(dimension, position);
    for (size_t j = 0; j < SCHOOLS; j++)
        position[j] = position[MU] + position[LOG_TAU] * position[j];
}

static void load_garch(json_t *file, observations *data) {
    load_series(file, data);
    data->first_sd = test_number(file, "sigma1");
}

/* mu, log alpha0, logit alpha1, and the logit of the share that beta1 takes of 1 - alpha1. */
static double garch(const void *context, const double *position, double *gradient) {
    const observations *data = context;
    const double alpha0 = exp(position[1]), alpha1 = logistic(position[2]), share = logistic(position[3]);
    const double beta1 = (1 - alpha1) * share;
    /* Derivatives of the variance and of the likelihood by mu, alpha0, alpha1 and beta1. */
    double variance = data->first_sd * data->first_sd, slopes[4] = {0}, totals[4] = {0}, log_density = 0;
    for (size_t t = 0; t < data->rows; t++) {
        const double miss = data->y[t] - position[0], square = miss * miss;
        const double direct[4] = {-2 * alpha1 * miss, 1, square, variance};
        log_density -= 0.5 * (log(variance) + square / variance);
        totals[0] += miss / variance;
        for (size_t k = 0; k < 4; k++) {
            totals[k] += 0.5 * (square / variance - 1) / variance * slopes[k];
            slopes[k] = direct[k] + beta1 * slopes[k];
        }
        variance = alpha0 + alpha1 * square + beta1 * variance;
    }
    gradient[0] = totals[0];
    gradient[1] = totals[1] * alpha0 + 1;
    gradient[2] = (totals[2] - share * totals[3]) * alpha1 * (1 - alpha1) + 1 - 3 * alpha1;
    gradient[3] = totals[3] * beta1 * (1 - share) + 1 - 2 * share;
    return log_density + position[1] + log(alpha1 * (1 - alpha1) * beta1 * (1 - share));
}

static void constrain_garch(size_t dimension, double *position) {
    (void)dimension;
    position[1] = exp(position[1]);
    position[2] = logistic(position[2]);
    position[3] = (1 - position[2]) * logistic(position[3]);
}

/* mu[1], log (mu[2] - mu[1]), the two log sigmas, and logit theta. */
static double gaussian_mixture(const void *context, const double *position, double *gradient) {
    const observations *data = context;
    const double gap = exp(position[1]), theta = logistic(position[4]);
    const double mu[2] = {position[0], position[0] + gap}, sigma[2] = {exp(position[2]), exp(position[3])};
    const double log_height[2] = {log(theta / sigma[0]), log((1 - theta) / sigma[1])};
    double by_mu[2] = {-mu[0] / 4, -mu[1] / 4};
    double log_density = -(mu[0] * mu[0] + mu[1] * mu[1]) / 8 + position[1] + 5 * log(theta * (1 - theta));
    gradient[2] = gradient[3] = 0;
    gradient[4] = 5 - 10 * theta;
    for (size_t i = 0; i < data->rows; i++) {
        const double z[2] = {(data->y[i] - mu[0]) / sigma[0], (data->y[i] - mu[1]) / sigma[1]};
        const double terms[2] = {log_height[0] - 0.5 * z[0] * z[0], log_height[1] - 0.5 * z[1] * z[1]};
        const size_t top = terms[1] > terms[0];
        const double sum = 1 + exp(terms[1 - top] - terms[top]);
        const double first = top ? 1 - 1 / sum : 1 / sum, shares[2] = {first, 1 - first};
        log_density += terms[top] + log(sum);
        gradient[4] += first - theta;
        for (size_t k = 0; k < 2; k++) {
            by_mu[k] += shares[k] * z[k] / sigma[k];
            gradient[2 + k] += shares[k] * (z[k] * z[k] - 1);
        }
    }
    gradient[0] = by_mu[0] + by_mu[1];
    gradient[1] = by_mu[1] * gap + 1;
    return log_density + log_scale_prior(position[2], 2, false, &gradient[2]) +
           log_scale_prior(position[3], 2, false, &gradient[3]);
}

static void constrain_gaussian_mixture(size_t dimension, double *position) {
    (void)dimension;
    position[1] = position[0] + exp(position[1]);
    position[2] = exp(position[2]);
    position[3] = exp(position[3]);
    position[4] = logistic(position[4]);
}

const posterior AR_K = {"arK-arK", 7, load_ar_k, regression, constrain_regression};
const posterior EIGHT_SCHOOLS = {"eight_schools-eight_schools_noncentered", 10, load_eight_schools,
                                 eight_schools, constrain_eight_schools};
const posterior GARCH = {"garch-garch11", 4, load_garch, garch, constrain_garch};
const posterior KID_IQ = {"kidiq-kidscore_momiq", 3, load_kid_iq, regression, constrain_regression};
const posterior GAUSSIAN_MIXTURE = {"low_dim_gauss_mix-low_dim_gauss_mix", 5, load_series, gaussian_mixture,
                                    constrain_gaussian_mixture};
const posterior LINEAR_REGRESSION = {"sblrc-blr", 6, load_linear_regression, regression,
                                     constrain_regression};
