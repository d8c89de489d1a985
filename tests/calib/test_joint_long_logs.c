/* With no truth, a long log's model is chosen on excerpts and then fitted to every row. */
#include "tests/calib/no_truth.h"

Test(joint_long_logs, a_fast_log_is_thinned_for_the_search_alone) {
    rcal_simulation s = blind(1);
    s.range_rate = 250;
    s.duration = 100;
    s.mean.time_offset = 0.15;
    s.mean.lever_x = 0.3;
    s.sideways_share = 0.2;
    fitted f = {{test_simulate(&s)}};
    const rcal_joint_estimate *found = estimate(&f, 1, NULL);
    cr_assert_eq(found->log, &f.joint->log);
    assert_finds(&f, "kappa", s.mean.kappa, 0.005);
    assert_finds(&f, "time_offset", 0.15, 0.05);
    assert_finds(&f, "lever_x", 0.3, 0.05);
    /* n rows give sigma to a share of 1 / sqrt(2 n), and an excerpt has half of them. */
    assert_finds(&f, "sigma", 0.06, 1.25 * 0.06 / sqrt(2 * 25000));
    leave(&f);
}

/* Each run is longer than its share of the search, and only the second has delays. */
Test(joint_long_logs, every_run_has_a_part_in_the_search) {
    test_is_long();
    rcal_simulation s = blind(2), second;
    s.duration = 500;
    s.range_rate = 13;
    s.speed = 0.3;
    second = s;
    second.seed = test_seed(3);
    second.noise.family = RCAL_FAMILY_NLOS;
    second.noise.value[RCAL_PI_NLOS] = 0.2;
    second.noise.value[RCAL_TAU] = 1;
    fitted f = {{test_simulate(&s), test_simulate(&second)}};
    cr_assert_eq(estimate(&f, 2, NULL)->model.range.family, RCAL_FAMILY_NLOS);
    assert_finds(&f, "kappa", s.mean.kappa, 0.005);
    assert_between(track_error(&f, &s, false), 0, 0.1);
    leave(&f);
}
