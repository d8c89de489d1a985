#include "model/layout.h"

#include "model/numeric/random.h"
#include "tests/support/support.h"

Test(layout, a_line_is_a_mirror_in_any_frame_and_one_beacon_off_it_is_not) {
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (int trial = 0; trial < 200; trial++) {
        const double angle = 2 * RCAL_PI * rcal_random_uniform(&random), c = cos(angle), s = sin(angle);
        const double length = exp(6 * rcal_random_uniform(&random)), range_sd = length / 100;
        rcal_beacon beacons[5];
        for (int j = 0; j < 5; j++) {
            const double along = length * j / 4, across = range_sd * (rcal_random_uniform(&random) - 0.5) / 2;
            beacons[j] = (rcal_beacon){.x = 5e5 + c * along - s * across, .y = 4e6 + s * along + c * across};
        }
        const rcal_layout line = rcal_layout_of(beacons, 5, range_sd);
        cr_assert_eq(line.symmetry, RCAL_SYMMETRY_MIRROR);
        assert_close(sin(line.direction - angle), 0, 0.01);
        cr_assert_eq(rcal_layout_of(beacons, 5, NAN).symmetry, RCAL_SYMMETRY_MIRROR);
        beacons[2].x -= s * 5 * range_sd;
        beacons[2].y += c * 5 * range_sd;
        cr_assert_eq(rcal_layout_of(beacons, 5, range_sd).symmetry, RCAL_SYMMETRY_NONE);
    }
}

static const char *warning_of(rcal_layout layout) {
    rcal_notes notes = {0};
    rcal_layout_warn(&layout, &notes);
    const char *text = test_format("%s", notes.count ? notes.items[0].text : "");
    rcal_notes_free(&notes);
    return text;
}

Test(layout, silent_and_unsurveyed_beacons_break_no_symmetry) {
    rcal_beacon beacons[] = {{"a", 0, 0, NAN}, {"b", 10, 0, NAN}, {"c", NAN, NAN, NAN}, {"d", 5, 8, NAN}};
    rcal_range ranges[] = {{.beacon = 0}, {.beacon = 1}, {.beacon = 2}, {.beacon = 3}};
    rcal_run run = {.beacons = beacons, .beacon_count = 4, .ranges = ranges, .range_count = 4};
    cr_assert_str_empty(warning_of(rcal_layout_of_run(&run, 0.1)));
    run.range_count = 3;
    assert_contains(warning_of(rcal_layout_of_run(&run, 0.1)), "only two");
    run.range_count = 1;
    assert_contains(warning_of(rcal_layout_of_run(&run, NAN)), "only one");
    run.range_count = 0;
    cr_assert_str_empty(warning_of(rcal_layout_of_run(&run, 0.1)));
}

Test(layout, beacons_on_one_mast_leave_a_circle) {
    const rcal_beacon beacons[] = {{"a", 3, 4, 1}, {"b", 3.02, 4, 2}, {"c", 3, 4.02, 3}};
    assert_contains(warning_of(rcal_layout_of(beacons, 3, 0.1)), "one spot");
}
