#include "tests/sampler/targets.h"

#include "tests/support/owned.h"

#include <stdlib.h>

gaussian gaussian_make(size_t dimension, double correlation, double decades, double distance) {
    gaussian target = {.dimension = dimension, .correlation = correlation};
    for (size_t i = 0; i < dimension; i++) {
        target.sd[i] = dimension > 1 ? pow(10, decades * (2.0 * (double)i / (double)(dimension - 1) - 1)) : 1;
        target.mean[i] = (i % 2 ? -distance : distance) * target.sd[i];
    }
    return target;
}

static double gaussian_evaluate(const void *context, const double *x, double *gradient) {
    const gaussian *target = context;
    const size_t n = target->dimension;
    const double rho = target->correlation;
    double z[MOST_COORDINATES + 2], sum = 0, log_density = 0;
    z[0] = z[n + 1] = 0;
    for (size_t i = 0; i < n; i++)
        sum += z[i + 1] = (x[i] - target->mean[i]) / target->sd[i];
    for (size_t i = 0; i < n; i++) {
        const double diagonal = 1 + rho * rho * ((i > 0) + (i + 1 < n) - 1);
        const double pull = target->exchangeable
                                ? (z[i + 1] - rho * sum / (1 + (double)(n - 1) * rho)) / (1 - rho)
                                : (diagonal * z[i + 1] - rho * (z[i] + z[i + 2])) / (1 - rho * rho);
        gradient[i] = -pull / target->sd[i];
        log_density -= 0.5 * z[i + 1] * pull;
    }
    return log_density;
}

rcal_density gaussian_density(const gaussian *target) {
    return (rcal_density){target->dimension, gaussian_evaluate, target};
}

double gaussian_covariance(const gaussian *target, size_t i, size_t j) {
    const double apart = target->exchangeable ? (double)(i != j) : fabs((double)i - (double)j);
    return target->sd[i] * target->sd[j] * pow(target->correlation, apart);
}

enum { FUNNEL_DIMENSION = 10 };

static double funnel_evaluate(const void *context, const double *x, double *gradient) {
    (void)context;
    const double precision = exp(-x[0]), half_count = 0.5 * (FUNNEL_DIMENSION - 1);
    double squares = 0;
    for (size_t i = 1; i < FUNNEL_DIMENSION; i++) {
        squares += x[i] * x[i] * precision;
        gradient[i] = -x[i] * precision;
    }
    gradient[0] = -x[0] / 9 - half_count + 0.5 * squares;
    return -x[0] * x[0] / 18 - half_count * x[0] - 0.5 * squares;
}

rcal_density funnel_density(void) {
    return (rcal_density){FUNNEL_DIMENSION, funnel_evaluate, NULL};
}

static void release_result(void *result) {
    rcal_sample_result_free(result);
    free(result);
}

rcal_sample_result *sample(const rcal_density *density, const rcal_sample_options *options) {
    rcal_sample_result *result = test_own(calloc(1, sizeof *result), release_result);
    rcal_error error;
    rcal_sample_options seeded = *options;
    seeded.seed = test_seed(options->seed);
    assert_ok(rcal_sample(density, &seeded, result, &error), error);
    return result;
}

rcal_summary summarise(const rcal_draws *draws, size_t column) {
    rcal_summary summary = {.column = column};
    rcal_error error;
    assert_ok(rcal_summarise(draws, RCAL_TAIL_PROBABILITY, &summary, 1, &error), error);
    return summary;
}

double mean_statistic(const rcal_sample_result *result, const char *name) {
    const double *values = rcal_draws_find(&result->draws, name);
    const size_t count = result->draws.chains * result->draws.length;
    cr_assert_not_null(values, "no column %s", name);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}
