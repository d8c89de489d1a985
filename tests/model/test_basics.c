#include "model/calibration.h"
#include "model/numeric/order.h"
#include "model/numeric/random.h"
#include "model/sensor/path.h"
#include "model/truth/truth.h"
#include "tests/support/support.h"

#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>

Test(order, quantiles_match_a_full_sort) {
    rcal_random random = rcal_random_seed(test_seed(3), 0);
    for (size_t count = 1; count < 200; count++) {
        double values[200], sorted[200];
        for (size_t i = 0; i < count; i++)
            sorted[i] = values[i] =
                count % 2 ? rcal_random_normal(&random) : (double)rcal_random_index(&random, 4);
        gsl_sort(sorted, 1, count);
        const double p = rcal_random_uniform(&random);
        assert_close(rcal_quantile(values, count, p),
                     gsl_stats_quantile_from_sorted_data(sorted, 1, count, p), 1e-14);
    }
}

Test(truth, interpolates_in_any_order_and_never_across_a_gap) {
    rcal_pose poses[100];
    for (int i = 0; i < 100; i++) {
        const double time = i < 50 ? i : i + 30;
        poses[i] = (rcal_pose){time, 2 * time, -time, 0, rcal_wrap_angle(0.3 * time)};
    }
    rcal_truth truth = rcal_truth_over(poses, 100);
    rcal_random random = rcal_random_seed(test_seed(4), 0);
    for (int k = 0; k < 2000; k++) {
        const double time = 140 * rcal_random_uniform(&random) - 5;
        const bool covered = (time >= 0 && time <= 49) || (time >= 80 && time <= 129);
        rcal_pose pose;
        cr_assert_eq(rcal_truth_at(&truth, time, &pose), covered, "at %g", time);
        if (covered) {
            assert_close(pose.x, 2 * time, 1e-12);
            assert_close(rcal_wrap_angle(pose.heading - 0.3 * time), 0, 1e-12);
        }
    }
}

Test(range_mean, inverts) {
    const double value[RCAL_PATH_END] = {[RCAL_KAPPA] = 0.04, [RCAL_CURVE] = 0.3, [RCAL_BETA] = -0.2};
    for (int k = 0; k < 50; k++) {
        const double distance = 0.05 * k * k;
        double gain;
        const double range = rcal_path_range_at(value, RCAL_TERM_CURVE, distance, &gain);
        assert_close(range, 1.04 * distance + 0.3 * log1p(distance) - 0.2, 1e-12);
        assert_close(rcal_path_distance_at(value, range), distance, 1e-10);
    }
}

Test(calibration, validation_names_the_field) {
    rcal_calibration calibration = rcal_calibration_ideal(0.1);
    rcal_error error;
    assert_ok(rcal_calibration_validate(&calibration, &error), error);
    calibration.mean.kappa = NAN;
    cr_assert_eq(rcal_calibration_validate(&calibration, &error), RCAL_BAD_INPUT);
    assert_contains(error.message, "kappa");
    calibration = rcal_calibration_ideal(-1);
    cr_assert_eq(rcal_calibration_validate(&calibration, &error), RCAL_BAD_INPUT);
    assert_contains(error.message, "sigma");
}
