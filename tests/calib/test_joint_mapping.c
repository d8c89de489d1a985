/* First positions for unsurveyed beacons, against where the simulation put them. */
#include "calib/joint/mapping.h"
#include "calib/joint/rough.h"
#include "tests/calib/no_truth.h"

static rcal_run exact_run(const rcal_simulation *simulation) {
    const rcal_simulation exact = rcal_simulation_exact(simulation);
    return test_simulate(&exact);
}

/* A circle of 5 m on a UTM grid, 3 m below a beacon 10 m away. One range in ten is 4 m long, and the other
 * beacon's ranges and the last 100 rows must not count. */
Test(joint_mapping, one_beacon_is_placed_through_a_height_and_wild_ranges) {
    enum { ROWS = 700, END = 600 };
    static rcal_range ranges[ROWS];
    static double places[ROWS][3];
    const double x = 500008, y = 4499994;
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (size_t i = 0; i < ROWS; i++) {
        const double east = 500000 + 5 * cos((double)i / 90), north = 4500000 + 5 * sin((double)i / 90);
        const double error = 0.02 * rcal_random_normal(&random) + 4 * (i % 22 == 0 || i % 2 || i >= END);
        ranges[i] =
            (rcal_range){.beacon = (int)(i % 2), .range = hypot(hypot(x - east, y - north), 3) + error};
        places[i][0] = i < 20 ? NAN : east;
        places[i][1] = north;
    }
    rcal_beacon placed = {.x = NAN};
    rcal_map_one(&(rcal_run){.ranges = ranges, .range_count = ROWS}, 0, places, END, &placed);
    assert_between(hypot(placed.x - x, placed.y - y), 0, 0.25);
}

Test(joint_mapping, four_surveyed_beacons_place_the_others) {
    for (int odometry = 0; odometry < 2; odometry++) {
        rcal_simulation s = blind(2);
        s.beacon_count = 6;
        s.unsurveyed = 2;
        s.has_odometry = odometry;
        RCAL_AUTO(rcal_run) exact = exact_run(&s);
        fitted f = {{test_simulate(&s)}};
        estimate(&f, 1, "scale");
        for (size_t j = 4; j < 6; j++) {
            assert_finds(&f, test_format("beacon_x[%zu]", j + 1), exact.beacons[j].x, 0.3);
            assert_finds(&f, test_format("beacon_y[%zu]", j + 1), exact.beacons[j].y, 0.3);
        }
        leave(&f);
    }
}

/* m^2; positive when the beacons go round anticlockwise. No rigid motion changes it. */
static double signed_area(const rcal_beacon *beacons, size_t count) {
    double area = 0;
    for (size_t j = 0; j < count; j++)
        area += (beacons[j].x * beacons[(j + 1) % count].y - beacons[j].y * beacons[(j + 1) % count].x) / 2;
    return area;
}

/* Time differences start no map, so the pairs do. The same log with every turn reversed is that of the
 * mirrored site, so one of the two needs the map turned over. */
Test(joint_mapping, the_turns_of_the_odometry_tell_a_map_from_its_mirror_image) {
    rcal_simulation s = blind(3);
    s.beacon_count = s.unsurveyed = 6;
    s.between_beacons = true;
    s.difference_share = 1;
    s.mean.kappa = s.offset_mean = s.offset_sd = 0;
    RCAL_AUTO(rcal_run) exact = exact_run(&s);
    for (int side = -1; side <= 1; side += 2) {
        RCAL_AUTO(rcal_run) run = test_simulate(&s);
        for (size_t i = 0; i < run.step_count; i++)
            run.steps[i].dheading *= side;
        rcal_rough rough;
        rcal_error error;
        assert_ok(rcal_rough_find(&run, 0, NULL, 0, &rough, &error), error);
        assert_relative(signed_area(rough.beacons, 6), side * signed_area(exact.beacons, 6), 0.1);
        rcal_rough_free(&rough);
    }
}
