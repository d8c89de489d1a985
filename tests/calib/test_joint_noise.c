/* The noise that a fit without a truth finds, and how sure it is of it. */
#include "tests/calib/no_truth.h"

/* The mean of n exponential delays has an sd of tau / sqrt(n), and no fit can know it better. */
Test(joint_noise, the_mean_delay_is_known_as_well_as_its_count_allows) {
    for (int differences = 0; differences < 2; differences++) {
        rcal_simulation s = blind(1);
        s.beacon_count = 6;
        s.range_rate = 30;
        s.difference_share = differences;
        s.noise.family = RCAL_FAMILY_NLOS;
        s.noise.value[RCAL_PI_NLOS] = 0.2;
        s.noise.value[RCAL_TAU] = 1;
        fitted f = {{test_simulate(&s)}};
        estimate(&f, 1, "nlos");
        const double least_sd = 1 / sqrt((differences ? 1 - 0.8 * 0.8 : 0.2) * (double)f.runs->range_count);
        assert_between(mode_of(&f, "tau").sd, 0.65 * least_sd, 1.5 * least_sd);
        assert_close(mode_of(&f, "tau").mean, 1, 4.5 * least_sd);
        leave(&f);
    }
}
