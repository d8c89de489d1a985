#include "calib/check/onset.h"
#include "model/numeric/random.h"
#include "tests/support/support.h"

enum { LENGTH = 2000, STEP_AT = 1300 };

/* An AR(1) series of sd 1, with a wild value now and then. */
static rcal_onset change_in(uint64_t seed, double rho, double step, size_t count) {
    static double value[LENGTH], work[LENGTH];
    rcal_random random = rcal_random_seed(test_seed(seed), 0);
    double level = rcal_random_normal(&random);
    for (size_t i = 0; i < count; i++) {
        level = rho * level + sqrt(1 - rho * rho) * rcal_random_normal(&random);

        value[i] = level + (i >= STEP_AT ? step : 0) + (rcal_random_uniform(&random) < 0.01 ? -1000 : 0);
    }
    return rcal_onset_find(value, count, work);
}

Test(onset, finds_the_time_and_size_of_a_step) {
    const double steps[] = {-0.8, 2, 50};
    for (size_t k = 0; k < RCAL_COUNT(steps); k++) {
        const rcal_onset change = change_in(k, 0, steps[k], LENGTH);
        assert_close((double)change.index, STEP_AT, 80);
        assert_close(change.size, steps[k], 0.25);
        assert_between(change.sd, 0.04, 0.1);
        cr_assert_lt(change.p_value, 1e-6);
    }
}

Test(onset, seldom_sees_a_step_in_noise_however_correlated) {
    const double rhos[] = {0, 0.9, 0.97};
    for (size_t k = 0; k < RCAL_COUNT(rhos); k++) {
        int alarms = 0;
        for (uint64_t seed = 0; seed < 400; seed++)
            alarms += change_in(seed, rhos[k], 0, LENGTH).p_value < 0.01;
        cr_assert_leq(alarms, 18, "%d alarms at correlation %g", alarms, rhos[k]);
    }
}

Test(onset, says_nothing_of_a_short_or_constant_series) {
    cr_assert_eq(change_in(1, 0, 0, 39).p_value, 1);
    const double zeros[100] = {0};
    const rcal_onset change = rcal_onset_find(zeros, 100, (double[100]){0});
    cr_assert(change.p_value == 1 && change.size == 0);
}
