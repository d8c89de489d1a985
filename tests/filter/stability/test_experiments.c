#include "filter/study/stability/experiments.h"

#include "tests/support/support.h"

static rcal_corridor_study study;

static void experiment(rcal_corridor corridor, size_t trials) {
    rcal_error error;
    assert_ok(rcal_corridor_experiments(&corridor, trials, test_seed(1), &study, &error), error);
}

Test(corridor, the_four_experiments_match_the_published_ones) {
    static const double factors[] = {0.911, 0.896, 0.878, 0.857, 0.764, 0.494};
    experiment(rcal_corridor_defaults(40), 48);
    for (size_t i = 0; i < RCAL_CORRIDOR_SLIPS; i++) {
        const rcal_forgetting *row = &study.sweep[i];
        assert_close(row->bound, tanh(2 * log(1 + 40 * (1 - row->slip) / row->slip) / 4), 1e-12);
        assert_close(row->factor, factors[i], i == 0 ? 0.05 : 0.035);
        cr_assert_lt(row->factor, row->bound);
    }
    assert_between(study.largest_update_change, 0, 1e-12);
    for (size_t i = 0; i < RCAL_STAIRS; i++)
        cr_assert_lt(study.stairs[i].predicted, study.stairs[i].before);

    const size_t end = RCAL_CORRIDOR_STEPS;
    for (int world = 0; world < 2; world++) {
        assert_close(study.two_by_two[0][world].hilbert[end], study.two_by_two[0][world].hilbert[0], 1e-10);
        assert_between(study.two_by_two[1][world].hilbert[end], 0, 1e-9);
        assert_between(study.two_by_two[1][world].variation[end], 0, 1e-9);
    }
    assert_between(study.two_by_two[0][0].variation[end], 0.999, 1);
    assert_between(study.two_by_two[0][1].variation[end], 1e-9, 1e-4);

    cr_assert_eq(study.kidnap.jump, 17);
    assert_close(study.kidnap.after.factor, 0.927, 0.02);
    assert_between(study.kidnap.found_share, 0.05, 0.5);
}

Test(corridor, with_a_useless_sensor_the_factor_is_the_chance_of_no_slip) {
    rcal_corridor corridor = rcal_corridor_defaults(40);
    corridor.sensor_error = 0.5;
    experiment(corridor, 1);
    const double *distance = study.chosen.merging.hilbert;
    assert_close(distance[201] / distance[200], 1 - corridor.slip, 1e-4);
}

Test(corridor, no_slip_never_forgets_and_certain_slip_forgets_at_once) {
    rcal_corridor corridor = rcal_corridor_defaults(12);
    corridor.slip = 0;
    experiment(corridor, 2);
    cr_assert_eq(study.chosen.bound, 1);
    assert_close(study.chosen.factor, 1, 1e-12);
    corridor.slip = 1;
    experiment(corridor, 2);
    cr_assert_eq(study.chosen.bound, 0);
    cr_assert_eq(study.chosen.factor, 0);
}

Test(corridor, every_ring_has_a_symmetric_and_an_asymmetric_world) {
    for (size_t cells = RCAL_MIN_CELLS; cells <= RCAL_MAX_CELLS; cells++) {
        const rcal_corridor corridor = rcal_corridor_defaults(cells);
        const rcal_corridor worlds[] = {rcal_corridor_symmetric(&corridor),
                                        rcal_corridor_asymmetric(&corridor)};
        size_t differences[2] = {0};
        for (size_t cell = 0; cell < cells; cell++)
            for (int i = 0; i < 2; i++)
                differences[i] +=
                    worlds[i].door[cell] != worlds[i].door[(cell + rcal_corridor_turn(&corridor)) % cells];
        cr_assert(differences[0] == 0 && differences[1] > 0, "%zu cells", cells);
    }
}
