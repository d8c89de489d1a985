#include "filter/policy/gain.h"
#include "model/noise.h"
#include "tests/support/owned.h"
#include "tests/support/support.h"

#include <stdlib.h>

/* The definition, by nested Monte Carlo with the noise's own density and the inner sum over fixed draws. */
static double nested_estimate(const rcal_noise *noise, const rcal_forecast *forecasts, size_t count) {
    enum { STATES = 500, REPLIES = 2500 };
    rcal_random random = rcal_random_seed(test_seed(5), 0);
    double states[STATES], residuals[STATES], log_densities[STATES], sum = 0, passed = 0;
    for (size_t i = 0, k = 0; i < STATES; i++) {
        for (; k + 1 < count && passed + forecasts[k].weight < ((double)i + 0.5) / STATES; k++)
            passed += forecasts[k].weight;
        states[i] = forecasts[k].range + sqrt(forecasts[k].variance) * rcal_random_normal(&random);
    }
    for (size_t r = 0; r < REPLIES; r++) {
        const size_t truth = r % STATES;
        const double reply = states[truth] + rcal_noise_draw(noise, states[truth], &random);
        for (size_t i = 0; i < STATES; i++)
            residuals[i] = reply - states[i];
        rcal_noise_log_density(noise, STATES, residuals, states, log_densities);
        double ratio = 0;
        for (size_t i = 0; i < STATES; i++)
            ratio += exp(fmax(-40, log_densities[i] - log_densities[truth])) / STATES;
        sum -= log(ratio) / REPLIES;
    }
    return sum;
}

static const rcal_noise gaussian = {RCAL_FAMILY_NORMAL, {[RCAL_SIGMA] = 0.5}};

static const double plain[RCAL_PATH_END] = {0};

static rcal_gain *gain_of_size(const rcal_noise *noise, size_t hypotheses) {
    rcal_pool pool = {0};
    rcal_gain_create(noise, hypotheses, &pool);
    pool = (rcal_pool){.base = test_own(aligned_alloc(RCAL_POOL_ALIGNMENT, pool.used), free)};
    return rcal_gain_create(noise, hypotheses, &pool);
}

static rcal_gain *gain_for(const rcal_noise *noise) {
    return gain_of_size(noise, 5000);
}

Test(gain, noise_grows_with_the_distance_whatever_the_offset) {
    const rcal_noise growing = {RCAL_FAMILY_NORMAL, {[RCAL_SIGMA] = 0.2, [RCAL_NOISE_GROWTH] = 0.05}};
    const double offsets[] = {0, 2400, -15};
    for (size_t k = 0; k < RCAL_COUNT(offsets); k++) {
        const double path[RCAL_PATH_END] = {[RCAL_BETA] = offsets[k]};
        assert_close(rcal_gain_of(gain_for(&growing), path, &(rcal_forecast){1, 20 + offsets[k], 1}, 1),
                     0.5 * log1p(1 / (0.4 * 0.4)), 1e-9);
    }
}

Test(gain, meets_the_closed_forms) {
    rcal_gain *gain = gain_for(&gaussian);
    for (int power = -6; power <= 8; power++) {
        const double variance = pow(3, power), expected = 0.5 * log1p(variance / 0.25);
        assert_close(rcal_gain_of(gain, plain, &(rcal_forecast){1, 40, variance}, 1), expected, 1e-12);
        /* So many copies of it go through the grid. */
        rcal_forecast copies[32];
        for (size_t i = 0; i < RCAL_COUNT(copies); i++)
            copies[i] = (rcal_forecast){1.0 / 32, 40, variance};
        assert_close(rcal_gain_of(gain, plain, copies, 32), expected, 0.02);
    }
    const rcal_forecast apart[] = {{0.25, 10, 0}, {0.75, 90.13, 0}};
    assert_close(rcal_gain_of(gain, plain, apart, 2), -0.25 * log(0.25) - 0.75 * log(0.75), 0.02);
    assert_close(rcal_gain_of(gain, plain, NULL, 0), 0, 0);
}

Test(gain, agrees_with_nested_monte_carlo_for_every_family) {
    const rcal_noise noises[] = {
        gaussian,
        {RCAL_FAMILY_NORMAL, {[RCAL_SIGMA] = 0.2, [RCAL_NOISE_GROWTH] = 0.05}},
        {RCAL_FAMILY_NORMAL, {[RCAL_SIGMA] = 0.5, [RCAL_PI_OUTLIER] = 0.05, [RCAL_OUTLIER_SCALE] = 10}},
        {RCAL_FAMILY_NLOS, {[RCAL_SIGMA] = 0.5, [RCAL_PI_NLOS] = 0.3, [RCAL_TAU] = 3}},
        {RCAL_FAMILY_STUDENT, {[RCAL_SIGMA] = 0.5, [RCAL_NU] = 3}}};
    const rcal_forecast one[] = {{1, 30, 1}}, three[] = {{0.5, 30, 0.3}, {0.3, 32, 0}, {0.2, 41, 4}};
    for (size_t k = 0; k < RCAL_COUNT(noises); k++) {
        rcal_gain *gain = gain_for(&noises[k]);
        assert_close(rcal_gain_of(gain, plain, one, 1), nested_estimate(&noises[k], one, 1), 0.12);
        assert_close(rcal_gain_of(gain, plain, three, 3), nested_estimate(&noises[k], three, 3), 0.12);
    }
}

/* Under a sanitizer this also proves that no belief reaches outside the grid. */
Test(gain, lies_within_its_bounds_for_any_belief) {
    rcal_gain *gain = gain_of_size(&gaussian, 64);
    rcal_random random = rcal_random_seed(test_seed(2), 0);
    for (int trial = 0; trial < 300; trial++) {
        rcal_forecast forecasts[40];
        const size_t count = 1 + rcal_random_index(&random, RCAL_COUNT(forecasts));
        const double span = pow(10, 8 * rcal_random_uniform(&random) - 3);
        for (size_t i = 0; i < count; i++) {
            const double sd = trial % 3 ? span * pow(rcal_random_uniform(&random), 8) : 0;
            forecasts[i] = (rcal_forecast){1 / (double)count, span * rcal_random_uniform(&random), sd * sd};
        }
        const double most = 0.5 * log1p(rcal_forecast_pool(forecasts, count).variance / 0.25);
        assert_between(rcal_gain_of(gain, plain, forecasts, count), 0, most + 0.02);
    }
}

Test(gain, a_belief_that_has_overflowed_does_no_harm_to_the_next) {
    rcal_gain *gain = gain_for(&gaussian);
    const rcal_forecast apart[] = {{0.5, 10, 0}, {0.5, 20, 1}};
    const double before = rcal_gain_of(gain, plain, apart, 2), ranges[] = {NAN, INFINITY, 1e18};
    for (size_t k = 0; k < RCAL_COUNT(ranges); k++) {
        rcal_forecast forecasts[32];
        for (size_t i = 0; i < RCAL_COUNT(forecasts); i++)
            forecasts[i] = (rcal_forecast){1.0 / 32, i == 7 ? ranges[k] : 1e18, (double)(100 * i)};
        cr_assert(isfinite(rcal_gain_of(gain, plain, forecasts, 32)));
        assert_close(rcal_gain_of(gain, plain, apart, 2), before, 0);
    }
}
