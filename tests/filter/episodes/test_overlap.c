#include "filter/study/episodes/overlap.h"
#include "model/numeric/random.h"
#include "tests/support/support.h"

Test(overlap, without_any_it_is_students_interval) {
    const double starts[] = {0, 10, 20, 30, 40}, values[] = {1, 2, 3, 4, 5};
    const rcal_overlap_mean found = rcal_mean_with_overlap(starts, values, 5, 10);
    assert_close(found.mean, 3, 1e-12);
    assert_close(found.high - 3, 2.776445 * sqrt(0.5), 1e-5);
    assert_close(3 - found.low, found.high - 3, 1e-12);
}

Test(overlap, too_few_stretches_give_no_interval) {
    const double starts[] = {0, 1, 2}, values[] = {1, 2, 6};
    cr_assert(isnan(rcal_mean_with_overlap(starts, values, 1, 10).low));
    cr_assert(isnan(rcal_mean_with_overlap(starts, values, 3, 10).low));
}

/* Each value is the sum of the shocks in its stretch, so neighbours share all that they can. */
Test(overlap, intervals_cover_about_95_percent) {
    enum { TRIALS = 1000, MOST = 80 };
    const size_t cases[][2] = {{19, 2}, {MOST, 8}, {40, 1}};
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (size_t k = 0; k < RCAL_COUNT(cases); k++) {
        const size_t count = cases[k][0], length = cases[k][1];
        double covered = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            double shocks[2 * MOST], starts[MOST], values[MOST] = {0};
            for (size_t i = 0; i < count + length; i++)
                shocks[i] = rcal_random_normal(&random);
            for (size_t i = 0; i < count; i++) {
                starts[i] = (double)i;
                for (size_t s = 0; s < length; s++)
                    values[i] += shocks[i + s];
            }
            const rcal_overlap_mean found = rcal_mean_with_overlap(starts, values, count, (double)length);
            covered += found.low < 0 && found.high > 0;
        }
        assert_between(covered / TRIALS, 0.91, 0.98);
    }
}
