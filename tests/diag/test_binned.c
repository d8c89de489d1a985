#include "diag/binned.h"
#include "model/numeric/random.h"
#include "tests/support/support.h"

enum { COUNT = 3000 };
static double x[COUNT], y[COUNT];

/* x is uniform on 2 to 68 units; y is standard normal about a line through the middle. */
static rcal_bins lay(size_t count, double unit, double slope, uint64_t seed) {
    rcal_random random = rcal_random_seed(test_seed(seed), 0);
    for (size_t i = 0; i < count; i++) {
        const double position = 2 + 66 * rcal_random_uniform(&random);
        x[i] = unit * position;
        y[i] = slope * (position - 35) + rcal_random_normal(&random);
    }
    rcal_bins bins;
    cr_assert_eq(rcal_bins_lay(x, y, count, &bins, NULL), RCAL_OK);
    return bins;
}

static void replicate_standard_normal(const void *context, size_t replicate, double *means) {
    const rcal_bins *bins = context;
    rcal_random random = rcal_random_seed(test_seed(1000), replicate);
    for (size_t bin = 0; bin < bins->count; bin++)
        means[bin] = rcal_random_normal(&random) / sqrt((double)bins->bin[bin].count);
}

static rcal_binned_check run_check(const rcal_bins *bins) {
    const rcal_replicates replicates = {1000, replicate_standard_normal, bins};
    rcal_binned_check check;
    cr_assert_eq(rcal_binned_check_run(bins, &replicates, &check, NULL), RCAL_OK);
    return check;
}

Test(binned, the_width_follows_the_scale_and_ignores_a_stray) {
    assert_close(lay(COUNT, 0.01, 0, 1).width, 0.05, 1e-15);
    assert_close(lay(COUNT, 4, 0, 1).width, 20, 0);
    assert_close(lay(120, 1, 0, 1).width, 20, 0);
    rcal_bins bins = lay(COUNT, 1, 0, 1);
    x[0] = 1e6;
    cr_assert_eq(rcal_bins_lay(x, y, COUNT, &bins, NULL), RCAL_OK);
    cr_assert(bins.width == 5 && bins.count == 14);
    cr_assert(rcal_bins_find(&bins, 5) == 1 && rcal_bins_find(&bins, 4.999) == 0);
    cr_assert(rcal_bins_find(&bins, 1e6) == -1 && rcal_bins_find(&bins, -1) == -1);
}

Test(binned, a_short_log_has_no_bin_and_a_still_robot_one) {
    rcal_bins bins = lay(19, 1, 0, 1);
    cr_assert(bins.count == 0 && run_check(&bins).outside == 0);
    bins = lay(100, 0, 0, 1);
    cr_assert(bins.count == 1 && bins.bin[0].count == 100);
}

Test(binned, a_missing_slope_fails_nearly_every_bin) {
    const rcal_bins bins = lay(COUNT, 1, 0.1, 1);
    const rcal_binned_check check = run_check(&bins);
    cr_assert_geq(check.outside, 11);
    cr_assert_lt(check.p_value, 1e-10);
}

Test(binned, the_right_model_fails_six_percent) {
    double outside = 0, total = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        const rcal_bins bins = lay(COUNT, 1, 0, seed);
        outside += (double)run_check(&bins).outside;
        total += (double)bins.count;
    }
    assert_close(outside / total, 0.06, 0.035);
}
