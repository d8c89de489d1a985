#include "calib/verdict/split.h"
#include "calib/verdict/verdict.h"
#include "tests/support/simulated.h"

static rcal_simulation seeded(void) {
    rcal_simulation s = rcal_simulation_defaults();
    s.seed = s.site_seed = test_seed(1);
    s.duration = 100;
    return s;
}

/* Tries the calibration that is true of `believed` on a run of `actual`.  */
static rcal_verdict try_on(const rcal_simulation *believed, const rcal_simulation *actual) {
    rcal_beacon_calibration beacons[8];
    const rcal_calibration calibration = rcal_simulated_calibration(believed, beacons);
    rcal_run run = test_simulate(actual);
    rcal_verdict verdict;
    rcal_error error;
    assert_ok(rcal_verdict_try(&calibration, 0, &run, true, &verdict, &error), error);
    rcal_verdict_free(&verdict);
    rcal_run_free(&run);
    verdict.run = (rcal_run){0};
    return verdict;
}

Test(verdict, a_true_calibration_leaves_the_noise_and_helps) {
    rcal_simulation s = seeded();
    s.mean = (rcal_range_mean){.kappa = 0.05, .time_offset = 0.3, .lever_x = 0.4};
    const rcal_verdict v = try_on(&s, &s);
    assert_relative(v.side[RCAL_CALIBRATED].range_rmse, 0.15, 0.1);
    assert_relative(v.side[RCAL_CALIBRATED].range_median, 0.6745 * 0.15, 0.17);
    cr_assert_gt(v.side[RCAL_RAW].range_median, 0.5);
    cr_assert(v.ranges == RCAL_BENEFIT_BETTER && v.positions == RCAL_BENEFIT_BETTER);
    const rcal_verdict_text text = rcal_verdict_in_words(&v);
    assert_contains(text.headline, "Calibration helps.");
    assert_contains(text.headline, test_format("from %s to %s", text.rows[1].cell[0], text.rows[1].cell[1]));
}

Test(verdict, says_first_that_a_wrong_or_needless_calibration_does_not_help) {
    rcal_simulation perfect = seeded();
    const rcal_simulation wrong = perfect;
    perfect.mean.kappa = perfect.offset_mean = perfect.offset_sd = 0;
    perfect.has_odometry = false;
    const rcal_verdict worse = try_on(&wrong, &perfect), same = try_on(&perfect, &perfect);
    cr_assert_eq(rcal_verdict_benefit(&worse), RCAL_BENEFIT_WORSE);
    cr_assert_eq(rcal_verdict_benefit(&same), RCAL_BENEFIT_NONE);
    cr_assert_eq(strncmp(rcal_verdict_in_words(&worse).headline, "Calibration does not help", 25), 0);
    cr_assert_eq(strncmp(rcal_verdict_in_words(&same).headline, "Calibration does not", 20), 0);
}

Test(verdict, with_no_truth_it_judges_predictions_and_claims_no_position_error) {
    rcal_simulation s = seeded();
    s.has_truth = false;
    s.mean.kappa = 0.05;
    const rcal_verdict v = try_on(&s, &s);
    cr_assert(!v.has_truth && v.ranges == RCAL_BENEFIT_BETTER && v.positions == RCAL_BENEFIT_UNKNOWN);
    /* A prediction has the track's error too, so it cannot beat the noise. */
    assert_between(v.side[RCAL_CALIBRATED].range_median, 0.09, 0.14);
    assert_between(v.track_shift, 0.3, 3);
    assert_contains(rcal_verdict_in_words(&v).method, "position errors are unknown");
}

Test(verdict, pairs_between_radios_carry_both_offsets) {
    rcal_simulation s = seeded();
    s.links = 6;
    s.between_beacons = true;
    const rcal_verdict v = try_on(&s, &s);
    assert_relative(v.side[RCAL_CALIBRATED].range_rmse, 0.15, 0.1);
    cr_assert_eq(v.positions, RCAL_BENEFIT_UNKNOWN);
}

Test(verdict, holds_out_the_end_since_the_last_step_of_the_offsets) {
    const rcal_simulation s = seeded();
    rcal_run run = test_simulate(&s), stepped = run;
    stepped.shifts = &(rcal_shift){.time = 40};
    stepped.shift_count = 1;
    rcal_split split;
    cr_assert_eq(rcal_split_create(&stepped, 1, &split, NULL), RCAL_OK);
    cr_assert(split.fitted->range_count == 800 && split.tried.range_count == 200);
    cr_assert_eq(split.tried.ranges, run.ranges + 800);
    assert_close(split.fitted->steps[split.fitted->step_count - 1].time, 80, 0.1);
    rcal_split_free(&split);
    stepped.shifts->time = 99;
    cr_assert_eq(rcal_split_create(&stepped, 1, &split, NULL), RCAL_BAD_INPUT);
    rcal_split_free(&split);
    rcal_run_free(&run);
}

Test(verdict, holds_out_whole_placements_where_it_can) {
    rcal_simulation s = seeded();
    for (s.links = 4; s.links <= 40; s.links += 36) {
        rcal_run run = test_simulate(&s);
        rcal_split split;
        cr_assert_eq(rcal_split_create(&run, 1, &split, NULL), RCAL_OK);
        cr_assert_eq(split.fitted->pair_count + split.tried.pair_count, 1000);
        cr_assert_eq(split.tried.pair_count, s.links == 4 ? 4 * 83 : 12 * 25);
        bool is_shared = false;
        for (size_t i = 0; i < split.fitted->pair_count; i++)
            is_shared |= split.fitted->pairs[i].link == split.tried.pairs->link;
        cr_assert_eq(is_shared, s.links == 4);
        rcal_split_free(&split);
        rcal_run_free(&run);
    }
}
